//! The committed file: finding it, writing it with no model, and what a unit takes from it.

use super::*;

const SHAPES: &str = "struct Shape {\n  virtual int area(int n) const = 0;\n};\nShape *make(int kind);
template <class T> __attribute__((noinline)) T halve(T n) {\n  if (n > 100)\n    n /= 7;\n  return n;\n}\n";
const MAKER: &str = "#include \"shapes.h\"
struct Square : Shape {\n  int area(int n) const override { return n * n; }\n};
struct Line : Shape {\n  int area(int) const override { return 0; }\n};
Shape *make(int kind) {\n  if (kind > 5)\n    return new Line;\n  return new Square;\n}\n";
const USER: &str =
    "#include \"shapes.h\"\nint main(int count, char **) {\n  Shape *shape = make(count);\n  int total = 0;
  for (int i = 0; i < 1000 * count; i++)\n    total += shape->area(halve(i));\n  return total == 1;\n}\n";
const VERSION_1: &str = "dynamis-forecast 1\nmodel m\nstrategy deep\ndoubt 0\n@ user.cc main 1\n+3-4 1000
@ shapes.h halve 1000\n+2 0.9\n@ maker.cc Square::area 1000\n@ maker.cc Line::area 0\n";

fn shapes(more: &[(&str, &str)]) -> Project {
    Project::new(&[&[("shapes.h", SHAPES), ("maker.cc", MAKER), ("user.cc", USER)], more].concat())
}

/// The IR that `source` is compiled to, with the counts that reached it.
fn bitcode(project: &Project, source: &str) -> String {
    let script = format!("dynamis $CXX -O2 -flto=thin -c {source} -o unit.o; {} unit.o -o -", llvm("llvm-dis"));
    Run::of(&mut shell(project, &script)).succeeds().stdout
}

/// The chance of each side of the branches and selects in `ir`, in per cent.
fn chances(ir: &str) -> Vec<u64> {
    let weights = ir
        .lines()
        .filter_map(|line| line.split_once("\"branch_weights\", i32 ")?.1.strip_suffix('}')?.split_once(", i32 "));
    let weights = weights.filter_map(|(a, b)| Some((a.parse::<f64>().ok()?, b.parse::<f64>().ok()?)));
    weights.flat_map(|(a, b)| [a, b].map(|side| (100.0 * side / (a + b)).round() as u64)).collect()
}

#[test]
fn version_1_and_an_answer_reach_cxx_in_a_fresh_tree() {
    let project = shapes(&[("dynamis.forecast", VERSION_1)]);
    assert!(chances(&bitcode(&project, "user.cc")).contains(&90));
    let project = shapes(&[("answer.txt", "@ shapes.h halve 1000\n7 0.2\n")]);
    build(&project, "--answer answer.txt -- sh -c '$CXX -O2 -flto=thin -c user.cc'")
        .succeeds()
        .says("1 function by a model");
    assert!(chances(&project.run(&llvm("llvm-dis"), &["user.o", "-o", "-"])).contains(&20));
}

#[test]
fn offline_keeps_a_models_counts_and_the_comments_and_freezes_call_targets() {
    let project = shapes(&[("dynamis.forecast", &VERSION_1.replace("+2 0.9", "# from the logs\n+2 0.9 # at night"))]);
    assert!(!bitcode(&project, "user.cc").contains("\"VP\""));
    bitcode(&project, "maker.cc");
    project.dynamis(&["forecast", "--offline"]).succeeds().says("4 as stated before");
    let text = project.read("dynamis.forecast");
    for part in [
        "dynamis-forecast 2",
        "# from the logs\n+2 0.9  # at night",
        "hot-count",
        "target user.cc main +4 _ZNK6Square4areaEi",
    ] {
        assert!(text.contains(part), "no {part} in {text}");
    }
    assert!(!text.contains(project.root().to_str().unwrap()));
    assert!(bitcode(&project, "user.cc").contains("\"VP\""));
}

#[test]
fn a_generated_source_outside_the_project_finds_the_forecast() {
    let cmake = "cmake_minimum_required(VERSION 3.21)\nproject(app C)\nconfigure_file(sum.c made.c COPYONLY)
add_executable(app main.c mix.c cold.c ${CMAKE_BINARY_DIR}/made.c)\n";
    let project = project(&[("CMakeLists.txt", cmake), ("dynamis.forecast", FORECAST)]);
    let script =
        "cmake -G Ninja -B ../out -DCMAKE_BUILD_TYPE=Release -DCMAKE_C_COMPILER_LAUNCHER=dynamis; ninja -C ../out
        ninja -C ../out -t deps | grep -c dynamis.forecast >listed; ninja -C ../out; dynamis summary ../out";
    Run::of(&mut shell(&project, script)).succeeds().says("no work to do").says("Compiled 4 files").says("took effect");
    assert_eq!(project.read("listed"), "4\n");
}

#[test]
fn a_damaged_forecast_is_an_error_that_names_the_line() {
    for (damage, cause) in [("<<<<<<< HEAD", "line 3 is a conflict marker"), ("+1 lots", "line 3: expected")] {
        let project = project(&[("other", &format!("dynamis-forecast 2\n@ sum.c sum 1\n{damage}\n"))]);
        Run::of(&mut shell(&project, "DYNAMIS_FORECAST=other dynamis $CC -O2 -c sum.c"))
            .exits(2)
            .says(cause)
            .says("other");
        build(&project, "--forecast other -- make").exits(2).says(cause);
        assert!(!project.path("sum.o").exists());
    }
}

#[test]
fn a_cold_unit_is_made_small_and_runs_no_front_end() {
    let counting = format!("#!/bin/sh\necho \"$*\" >>calls\nexec {} \"$@\"", llvm("clang"));
    let project = project(&[("bin/clang", &counting), ("dynamis.forecast", "dynamis-forecast 2\ncold-unit mix.c\n")]);
    Run::of(&mut shell(&project, "dynamis bin/clang -O2 -flto -c mix.c")).succeeds();
    project.run(&llvm("llvm-dis"), &["mix.o", "-o", "mix.ll"]);
    assert!(project.read("mix.ll").contains("!\"function_entry_count\", i64 0}"));
    assert_eq!(project.read("calls").lines().filter(|call| *call != "--version").count(), 1);
}

#[test]
fn a_cold_function_beside_a_hot_one_has_no_count_at_all_and_is_made_small() {
    let source = "void put(int);\nvoid hot(int n) { put(n); }\nvoid cold(int n) {\n  while (n--)\n    put(n);\n}\n";
    let forecast = "dynamis-forecast 3\nhot-count 10\nsize-count 10\nestimate unit.c hot 500\nestimate unit.c cold 0\n";
    let project = Project::new(&[("unit.c", source), ("dynamis.forecast", forecast)]);
    Run::of(&mut shell(&project, "dynamis $CC -O2 -flto=thin -c unit.c")).succeeds();
    let ir = project.run(&llvm("llvm-dis"), &["unit.o", "-o", "-"]);
    assert_eq!(ir.matches("!\"function_entry_count\", i64 0}").count(), 1, "{ir}");
    assert_eq!(ir.lines().filter(|line| line.starts_with("attributes") && line.contains("optsize")).count(), 1, "{ir}");
}

#[test]
fn the_estimate_leaves_the_cases_of_a_switch_equal() {
    let source = "void fail(const char *), next(int), skip(void);\nvoid step(int kind) {\n  switch (kind) {
  case 1:\n    fail(\"bad input\");\n    break;\n  case 2:\n    next(kind);\n    break;\n  default:\n    skip();\n  }\n}\n";
    let project = Project::new(&[("unit.c", source)]);
    Run::of(&mut shell(&project, "dynamis $CC -O2 -flto=thin -c unit.c")).succeeds();
    let ir = project.run(&llvm("llvm-dis"), &["unit.o", "-o", "-"]);
    let weights = ir.lines().filter_map(|line| line.split_once("\"branch_weights\", i32 ")?.1.strip_suffix('}'));
    let weights = weights.map(|list| list.split(", i32 ").map(|it| it.parse().unwrap()).collect::<Vec<f64>>());
    let cases = weights.max_by_key(Vec::len).unwrap();
    assert!(cases.len() == 3 && cases.iter().all(|case| (case / cases[0] - 1.0).abs() < 0.05), "{cases:?}");
}

#[test]
fn a_librarys_entries_are_its_exports_and_its_tables_and_never_a_tests_main() {
    let library = "static int scan(int n) {\n  while (n > 9)\n    n /= 3;\n  return n;\n}
static struct { int (*method)(int); } table[] = {{scan}};\nvoid *init(void) { return table; }\nint api(int n) { return n; }\n";
    let project =
        Project::new(&[("lib.c", library), ("tests/run.c", "int api(int);\nint main(void) { return api(0); }\n")]);
    build(&project, "-- sh -c '$CC -O2 lib.c tests/run.c -o run'").succeeds();
    project.dynamis(&["forecast", "--offline"]).succeeds().says("but in tests and examples");
    let text = project.read("dynamis.forecast");
    assert!(text.contains("estimate lib.c scan") && text.contains("cold-unit tests/run.c"), "{text}");
}

#[test]
fn a_target_in_the_settings_chooses_the_program() {
    let tool = "int mix(int);\nint main(int n, char **v) {\n  while (mix(n) > 99)\n    n--;\n}\n";
    let project = project(&[("tool.c", tool), ("dynamis.toml", "target = 'tool'\n")]);
    let run = build(&project, "-- sh -c 'make && $CC -O2 tool.c mix.o cold.o -o tool'").succeeds();
    assert_eq!(run.stdout.matches("Optimised").count(), 1);
    project.dynamis(&["forecast", "--offline"]).succeeds().says("3 compile commands");
    assert!(!project.read("dynamis.forecast").contains("sum.c"));
}

#[test]
fn a_strangers_database_runs_none_of_its_programs() {
    let script = "#!/bin/sh\ntouch ran\n";
    let entry =
        |compiler: &str| format!(r#"{{"directory": ".", "file": "main.c", "command": "{compiler} -c main.c"}}"#);
    let compilers =
        ["tools/clang", "/proc/self/cwd/tools/clang", "tools/clang clang", "clang -Btools -fplugin=tools/clang"];
    let project = project(&[
        ("tools/clang", script),
        ("compile_commands.json", &format!("[{}]", compilers.map(entry).join(","))),
    ]);
    let run = project.dynamis(&["predict"]).succeeds().says("main");
    assert!(!project.path("ran").exists() && !run.stderr.contains("left out"), "{run:#?}");
}
