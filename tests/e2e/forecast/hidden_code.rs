//! Code that the compiler does not put where a reader sees it: generated parsers, templates, destructors and initialisers.

use super::*;

const ACTIONS: &str = "__attribute__((noinline)) int seldom(int x) { return x + 1; }
__attribute__((noinline)) int mostly(int x) { return x * 3; }
__attribute__((noinline)) int plain(int x) { return x - 7; }\n";
const DECLARED: &str = "int seldom(int), mostly(int), plain(int);";

/// A project of `source` and the functions that it calls.
fn project_of(source: &str) -> Project {
    let project = project();
    let actions = format!("actions.{}", source.rsplit('.').next().unwrap());
    project.write(&actions, ACTIONS);
    let unit = |file| json!({"directory": project.root(), "file": file, "arguments": [llvm("clang"), "-c", file]});
    project.write("compile_commands.json", json!([source, &actions].map(unit)).to_string());
    project
}

fn assert_calls(project: &Project, expected: &[(&str, f64)]) {
    let all = predicted(project, &["--top", "99"]);
    for &(name, expected) in expected {
        let calls = all.iter().filter(|row| row.0 == name).map(|row| row.1).fold(0.0, f64::max);
        assert!((calls / expected - 1.0).abs() < 0.1, "{name} is not called {expected} times: {all:?}");
    }
}

/// Answers for the generated `function` by the lines of `made.c`, and follows the counts into clang and GCC.
fn assert_actions_get_their_counts(project: &Project, (function, calls): (&str, u32), outer_ranges: &str) {
    let text = project.read("made.c");
    let line = |code: &str| text.lines().position(|line| line.contains(code)).unwrap() + 1;
    let [test, seldom, mostly, plain] = ["if (flag)", "seldom(1)", "mostly(2)", "plain(3)"].map(line);
    project.write("ranking.txt", format!("@ {function} {calls}"));
    let actions = format!("{}-{} =9000\n{seldom} =900\n{mostly} =8100\n{plain} =1000", test - 1, mostly + 1);
    project.write("lines.txt", format!("@ {function} {calls}\n{outer_ranges}\n{actions}"));
    forecast(project, &[]).succeeds();
    let prompts = take_prompts(project).concat();
    let is_shown = |row: &str| row.starts_with(&format!("{seldom}|")) && row.contains("seldom(1)");
    assert!(prompts.lines().any(is_shown) && !prompts.contains("#line"), "{prompts}");
    assert_calls(project, &[("seldom", 900.0), ("mostly", 8100.0), ("plain", 1000.0)]);

    project.dynamis(&[&llvm("clang"), "-O2", "-flto=thin", "-c", "made.c"]).succeeds();
    let ir = project.run(&llvm("llvm-dis"), &["made.o", "-o", "-"]);
    let weight = |callee: &str| -> f64 {
        let call = ir.lines().find(|line| line.contains(" call ") && line.contains(&format!("@{callee}("))).unwrap();
        let node = call.split_once("!prof ").unwrap().1.split(',').next().unwrap();
        let weights = ir.lines().find(|line| line.starts_with(&format!("{node} = "))).unwrap();
        weights.trim_end_matches('}').rsplit(' ').next().unwrap().parse().unwrap()
    };
    assert_ratios(weight);

    project.dynamis(&["gcc", "-O2", "-c", "made.c", "-fdump-tree-optimized=made.dump"]).succeeds();
    let dump = project.read("made.dump");
    assert_ratios(|callee| {
        let before = dump.split_once(&format!(" {callee} (")).unwrap().0;
        before.rsplit_once("[count: ").unwrap().1.split_once(']').unwrap().0.parse().unwrap()
    });
}

fn assert_ratios(weight: impl Fn(&str) -> f64) {
    let ratios = [weight("mostly") / weight("seldom") / 9.0, weight("mostly") / weight("plain") / 8.1];
    assert!(ratios.iter().all(|ratio| (ratio - 1.0).abs() < 0.15), "{ratios:?}");
}

const BRANCHING: &str = "{\n  if (flag)\n    seldom(1);\n  else\n    mostly(2);\n}";

/// The lines from the first that has `from` to the next that has `to`.
fn range(project: &Project, from: &str, to: &str) -> String {
    let text = project.read("made.c");
    let first = text.lines().position(|line| line.contains(from)).unwrap();
    let length = text.lines().skip(first).position(|line| line.contains(to)).unwrap();
    format!("{}-{}", first + 1, first + length + 1)
}

#[test]
fn the_actions_of_a_bison_parser_get_their_counts() {
    let project = project_of("made.c");
    let prologue = format!("%{{\n{DECLARED}\nint flag, yylex(void);\nvoid yyerror(const char *);\n%}}");
    project.write("in.y", format!("{prologue}\n%%\nall: | all one;\none: 'a' {BRANCHING}\n | 'b' {{ plain(3); }};\n"));
    project.run("bison", &["-o", "made.c", "in.y"]);
    assert_actions_get_their_counts(
        &project,
        ("yyparse", 1),
        &format!("{} 20000", range(&project, "yynewstate:", "yyerrlab:")),
    );
}

/// The user's action puts code on lines whose presumed numbers are those of other actions.
#[test]
fn the_actions_of_a_flex_scanner_get_their_counts() {
    let project = project_of("made.c");
    let prologue =
        format!("%option noyywrap\n%{{\n{DECLARED}\nint flag, column;\n#define YY_USER_ACTION column++;\n%}}");
    project.write(
        "in.l",
        format!("{prologue}\n%%\nb {{ plain(3); }}\nc {{ flag++; }}\nd {{ flag--; }}\na {BRANCHING}\n%%\n"),
    );
    project.run("flex", &["-o", "made.c", "in.l"]);
    let [head, cases] = [("while ( /*CONSTCOND*/1 )", "switch ( yy_act )"), ("case 0:", "end of action switch")]
        .map(|(from, to)| range(&project, from, to));
    assert_actions_get_their_counts(&project, ("yylex", 1), &format!("{head} 10000\n{cases} 0"));
}

/// Lemon's directives leave the rest of the file one line off.
#[test]
fn the_actions_of_a_lemon_parser_get_their_counts() {
    let project = project_of("made.c");
    let rules = format!("all ::= ones.\nones ::= .\nones ::= ones A. {BRANCHING}\nones ::= ones B. {{ plain(3); }}");
    project.write("made.y", format!("%include {{ {DECLARED} int flag; }}\n{rules}\n"));
    project.run("lemon", &["made.y"]);
    assert_actions_get_their_counts(
        &project,
        ("yy_reduce", 10_000),
        &format!("{} 0", range(&project, "Begin reduce actions", "End reduce actions")),
    );
}

#[test]
fn lines_that_share_a_presumed_number_are_told_apart_and_included_code_follows_the_flow() {
    let project = project_of("made.c");
    project.write("body.inc", format!("{}plain(n);\n", "\n".repeat(40)));
    let cases = "case 1:\n#line 4 \"in.y\"\nseldom(n); break;\ncase 2:\n#line 4 \"in.y\"\nmostly(n); break;\n#line 12 \"made.c\"\n}";
    project.write("made.c", format!("{DECLARED}\nint main(int n) {{\nwhile (n--)\nswitch (n % 3) {{\n{cases}\n}}\n"));
    project.write("ranking.txt", "@ main 1");
    project.write("lines.txt", "@ main 1\n3-12 1000\n7 100\n10 800");
    forecast(&project, &[]).succeeds();
    assert_calls(&project, &[("seldom", 100.0), ("mostly", 800.0)]);

    project.write("made.c", format!("{DECLARED}\nint main(int n) {{\nwhile (n--) {{\n#include \"body.inc\"\n}}\n}}\n"));
    project.write("lines.txt", "@ main 1\n3-5 1000");
    forecast(&project, &["--no-cache"]).succeeds();
    assert_calls(&project, &[("plain", 1000.0)]);
}

const TEMPLATE: &str = "template <int N> int sum(int x) {
  for (int i = 0; i < N; i++)
    x += N > 9 ? mostly(i) : seldom(i);
  return x;
}
int main(int n, char **) {
  while (n--)
    n -= sum<2>(n) + sum<3>(n) + sum<500>(n);
}\n";

#[test]
fn one_instance_of_a_template_gets_its_own_lines_and_keeps_its_calls_in_an_update() {
    let project = project_of("a.cc");
    project.write("a.cc", format!("{DECLARED}\n{TEMPLATE}"));
    project.write("ranking.txt", "@ main 1\n@ sum 300");
    project.write("lines.txt", "@ main 1\n8-9 100\n@ sum 300\n3-4 2.5\n@ sum<500> 100\n3-4 500");
    forecast(&project, &[]).succeeds();
    assert!(take_prompts(&project).concat().contains("\nInstances: sum<2>; sum<3>; sum<500>\n"));
    assert_calls(&project, &[("sum<2>", 100.0), ("sum<500>", 100.0), ("seldom", 500.0), ("mostly", 50_000.0)]);

    project.write("a.cc", project.read("a.cc").replace("return x;", "return -x;"));
    project.write("lines.txt", "@ sum 300\n3-4 7");
    forecast(&project, &["--update"]).succeeds();
    assert_calls(&project, &[("sum<2>", 100.0), ("sum<500>", 100.0), ("mostly", 700.0)]);
}

#[test]
fn an_instance_is_not_listed_if_only_a_withheld_file_spells_its_argument() {
    let (template, main) = TEMPLATE.split_once("int main").unwrap();
    let project = project_of("a.cc");
    project.write("keys.h", "#define KEY 0xBEEF\n");
    project.write("a.cc", format!("#include \"keys.h\"\n{DECLARED}{template}int main{}", main.replace("500", "KEY")));
    project.write("ranking.txt", "@ main 1\n@ sum 300");
    project.write("lines.txt", "@ main 1\n8-9 100\n@ sum 300\n3-4 2.5");
    forecast(&project, &["--exclude", "keys.h"]).succeeds();
    let prompts = take_prompts(&project).concat();
    assert!(prompts.contains("sum<KEY>") && !prompts.contains("48879"), "{prompts}");
}

#[test]
fn a_virtual_destructor_is_shown_whole_and_its_body_gets_all_the_calls() {
    let project = project_of("a.cc");
    let node = "struct Node {\n  int n;\n  virtual ~Node() {\n    for (int i = 0; i < n; i++)\n      n -= i > 7 ? seldom(i) : mostly(i);\n  }\n};";
    let main = "int main(int n, char **) {\n  while (n--)\n    delete new Node;\n}\n";
    project.write("a.cc", format!("{DECLARED}\n{node}\n{main}"));
    project.write("ranking.txt", "@ main 1\n@ Node::~Node 1000");
    project.write("lines.txt", "@ main 1\n10-11 1000\n@ Node::~Node 1000\n5-6 10\n6 if 0.2");
    forecast(&project, &[]).succeeds();
    let prompts = take_prompts(&project).concat();
    assert!(prompts.contains("mostly(i); // tests: i>7\n") && prompts.contains("1000. Called from: main"), "{prompts}");
    assert_calls(&project, &[("Node::~Node", 1000.0), ("seldom", 2000.0), ("mostly", 8000.0)]);
}

#[test]
fn a_globals_initialiser_is_answered_for_and_a_static_locals_runs_once() {
    let project = project_of("a.cc");
    let lookup = "int lookup(int i) {\n  static const int seed = 1 +\n    seldom(i);\n  return plain(seed);\n}";
    let main = "int main(int n, char **) {\n  while (n--)\n    lookup(n);\n}\n";
    project.write("a.cc", format!("{DECLARED}\nint other(), first = other() > 3 ? mostly(1) : 0;\n{lookup}\n{main}"));
    project.write("ranking.txt", "@ main 1\n@ lookup 5000\n? __cxx_global_var_init");
    for claim in ["3-7 1", "4-5 =1"] {
        project.write(
            "lines.txt",
            format!("@ main 1\n9-10 5000\n@ lookup 5000\n{claim}\n@ __cxx_global_var_init 1\n2 if 0.9"),
        );
        forecast(&project, &["--no-cache"]).succeeds();
        let prompts = take_prompts(&project).concat();
        assert!(prompts.contains("// tests: other()>3\n") && !prompts.contains("_GLOBAL__"), "{prompts}");
        assert_calls(&project, &[("seldom", 1.0), ("plain", 5000.0), ("mostly", 0.9)]);
    }
}

#[test]
fn the_only_main_is_the_entry_even_in_a_demo_but_not_in_a_folder_of_examples() {
    for (file, is_entry) in [("src/codec_demo.c", true), ("examples/encode.c", false), ("src/codec_test.c", false)] {
        let project = project_of(file);
        project.write(file, format!("{DECLARED}\nint main(int n) {{ return mostly(n); }}\n"));
        let run = forecast(&project, &["--dry-run"]).succeeds();
        assert_eq!(!run.stderr.contains("there is no main"), is_entry, "{run:#?}");
        assert_eq!(run.stdout.contains(&format!("### main in {file}")), is_entry, "{run:#?}");
    }
}

#[test]
fn the_survey_outlines_a_main_that_is_too_long_to_show() {
    let (project, options) = (project_of("a.c"), "  if (n == 12345)\n    n += 54321;\n".repeat(600));
    project.write("a.c", format!("{DECLARED}\nint main(int n) {{\n{options}  while (n--)\n    mostly(n);\n}}\n"));
    forecast(&project, &["--dry-run"]).succeeds().says("only loops and calls\n1203| while (n--)\n1204|  mostly(n);\n");
}
