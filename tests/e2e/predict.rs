//! `predict`, `explain` and `profile` on small programs, with and without a compile database.

use serde_json::{Value, json};

use crate::support::{Project, llvm};

const PROGRAM: &str = r#"#include <stdio.h>
#include <stdlib.h>
int total;
void die(const char *why) { fputs(why, stderr); exit(1); }
void inner(int x) { total += x; }
void outer(void) { total ^= 1; }
void odd(void) { total += 3; }
void unused(void) { total = 0; }
void scan(int n) {
  for (int i = 0; i < n; i++) {
    if (total & 1)
      odd();
    total += i;
  }
}
int main(int argc, char **argv) {
  if (argc > 9) die("too many");
  for (int i = 0; i < 100; i++) {
    outer();
    for (int j = 0; j < 50; j++) inner(j);
  }
  scan(argc);
  return total == 7;
}
"#;

fn project() -> Project {
    let project = Project::new(&[("app.c", PROGRAM)]);
    let unit =
        json!({"directory": project.root(), "file": "app.c", "arguments": [llvm("clang"), "-O2", "-c", "app.c"]});
    project.write("compile_commands.json", json!([unit]).to_string());
    project
}

/// Names and calls, hottest first.
fn ranking(project: &Project, options: &[&str]) -> Vec<(String, f64)> {
    let run = project.dynamis(&[&["predict", "--top", "0", "--format", "json"], options].concat()).succeeds();
    let listing: Value = serde_json::from_str(&run.stdout).unwrap();
    let row = |row: &Value| (row["name"].as_str().unwrap().to_owned(), row["calls"].as_f64().unwrap());
    listing["functions"].as_array().unwrap().iter().map(row).collect()
}

#[track_caller]
fn assert_calls(ranking: &[(String, f64)], name: &str, expected: f64) {
    let calls = ranking.iter().find(|row| row.0 == name).unwrap().1;
    assert!((calls - expected).abs() <= 0.01 * expected.max(1.0), "{name}: {calls}, not {expected}\n{ranking:?}");
}

#[test]
fn counted_loops_give_exact_calls_and_error_paths_almost_none() {
    for depth in [&[][..], &["--no-build"]] {
        let ranking = ranking(&project(), depth);
        for (name, calls) in [("inner", 5000.0), ("outer", 100.0), ("scan", 1.0), ("die", 0.0), ("unused", 0.0)] {
            assert_calls(&ranking, name, calls);
        }
    }
}

/// The probability that each two-way branch of `function` goes to its first successor, in the order of the blocks.
fn probabilities(file: &str, source: &str, function: &str) -> Vec<f64> {
    let project = Project::new(&[(file, source)]);
    let unit = json!({"directory": project.root(), "file": file, "arguments": [llvm("clang"), "-O2", "-c", file]});
    project.write("compile_commands.json", json!([unit]).to_string());
    project.dynamis(&["profile", "-o", "predicted.json"]).succeeds();
    let profile = dynamis_profile::read_profile(&project.path("predicted.json")).unwrap().profile;
    let function = profile.functions.iter().find(|it| it.key.name == function).unwrap();
    function.branches.iter().map(|branch| branch.probability).collect()
}

#[test]
fn a_guessed_trip_count_makes_no_exit_rare() {
    let search = "int skip(const char *p, const char *end) {\n  int n = 0;
  while (p < end && *p != ' ' && *p != '\\n' && *p != ',')\n    n += *p++;\n  return n;\n}\n";
    let all = probabilities("search.c", search, "skip");
    assert!(all.len() >= 4 && all.iter().all(|probability| (0.01..0.99).contains(probability)), "{all:?}");
}

#[test]
fn a_static_variable_is_hardly_ever_initialised() {
    let source = "int compute();\nint cached() {\n  static int value = compute();\n  return value;\n}\n";
    assert!(probabilities("cached.cc", source, "cached")[0] < 1e-4);
}

#[test]
fn the_threshold_keeps_only_hot_functions() {
    let ranking = ranking(&project(), &["--min-calls", "4000"]);
    assert_eq!(ranking.iter().map(|row| &row.0).collect::<Vec<_>>(), ["inner"]);
}

#[test]
fn claimed_lines_flow_on_to_callees_and_the_estimate_fills_in() {
    let project = project();
    project.write("answer.txt", "@ app.c scan 1000\n10-13 400\n12 100\n@ app.c invented 5\n");
    for depth in [&[][..], &["--no-build"]] {
        let ranking = ranking(&project, &[&["--answer", "answer.txt"], depth].concat());
        for (name, calls) in [("scan", 1000.0), ("odd", 100_000.0), ("inner", 5000.0)] {
            assert_calls(&ranking, name, calls);
        }
    }
    project.dynamis(&["predict", "--answer", "answer.txt"]).succeeds().says("invented");
}

#[test]
fn a_ranking_overrules_the_estimate() {
    let project = project();
    project.write("answer.txt", "Here you are:\n1. unused\n2. `scan`\n3. outer\n");
    for by in ["calls", "time"] {
        let ranking = ranking(&project, &["--answer", "answer.txt", "--by", by]);
        assert_eq!(ranking.iter().take(3).map(|row| &row.0).collect::<Vec<_>>(), ["unused", "scan", "outer"]);
    }
    project.write("answer.txt", "I cannot help with that.");
    project.dynamis(&["predict", "--answer", "answer.txt"]).exits(2).says("answer.txt names no function");
}

#[test]
fn a_ranking_leaves_stated_counts_as_they_are() {
    let project = project();
    project.write("answer.txt", "{\"calls\": [\"inner\", \"outer\"]}\n@ inner 90000\n@ outer 300\n");
    assert_calls(&ranking(&project, &["--answer", "answer.txt"]), "outer", 300.0);
}

#[test]
fn explain_shows_the_path_and_the_reasons() {
    let project = project();
    let explain = |name| project.dynamis(&["explain", "--function", name]);
    explain("inner").succeeds().says("main -> inner (app.c:20): 5000 times").says("loop at line 18: 100 iterations");
    explain("odd").succeeds().says("main -> scan").says("scan -> odd").says("branch at line 11");
    explain("app.c:8").succeeds().says("unreachable");
    explain("iner").exits(2).says("The nearest name is `inner`");
}

#[test]
fn clang_takes_the_claimed_branch_from_the_sample_profile() {
    let project = project();
    let weights_for = |odd_rounds: u32| {
        project.write("answer.txt", format!("@ app.c scan 1000\n10-13 400\n12 {odd_rounds}\n"));
        project.dynamis(&["profile", "--answer", "answer.txt", "--format", "llvm", "-o", "app.prof"]).succeeds();
        project.run(&llvm("llvm-profdata"), &["show", "--sample", "app.prof"]);
        let flags = "-O2 -g -fdebug-info-for-profiling -fprofile-sample-use=app.prof -fno-inline -S -emit-llvm app.c";
        project.clang(&flags.split(' ').collect::<Vec<_>>());
        let ir = project.read("app.ll");
        let call = ir.lines().find(|line| line.contains("call void @odd(")).unwrap();
        let node = call.split_once("!prof ").unwrap().1.split(',').next().unwrap();
        let weight = ir.lines().find_map(|line| line.strip_prefix(&format!("{node} = "))).unwrap();
        weight.trim_end_matches('}').rsplit(' ').next().unwrap().parse::<f64>().unwrap()
    };
    // The weight of the call of `odd` is its count, on the profile's scale.
    let ratio = weights_for(300) / weights_for(4);
    assert!((70.0..80.0).contains(&ratio), "{ratio}");
}

#[test]
fn the_workload_chooses_between_the_two_directions_of_a_job() {
    let source = "int n, mode;\n\
        void encode_byte(void) { n++; }\n\
        void decode_byte(void) { n--; }\n\
        void compress(int size) { for (int i = 0; i < size; i++) encode_byte(); }\n\
        void decompress(int size) { for (int i = 0; i < size; i++) decode_byte(); }\n\
        int main(int argc, char **argv) {\n  if (mode)\n    compress(argc);\n  else\n    decompress(argc);\n}\n";
    let project = Project::new(&[("zip.c", source)]);
    for (input, hottest) in [("compress a file", "encode_byte"), ("decompress a file", "decode_byte")] {
        assert_eq!(ranking(&project, &["--input", input])[0].0, hottest);
    }
}

#[test]
fn a_large_program_is_ranked_by_signals_that_explain_names() {
    let steps: String = (0..80).map(|at| format!("void init_table_{at}(void) {{ n += {at}; }}\n")).collect();
    let set_up: String = (0..80).map(|at| format!("  init_table_{at}();\n")).collect();
    let work = "static int next(int *p) { return *p >> 1; }\n\
        void scan(int *p, int size) { for (int i = 0; i < size; i++) n += next(p + i); }\n";
    let main = format!("int main(int argc, char **argv) {{\n{set_up}  while (n < argc) scan(&n, argc);\n}}\n");
    let project = Project::new(&[("big.c", &format!("int n;\n{steps}{work}{main}"))]);
    assert_eq!(ranking(&project, &[])[0].0, "next");
    project.dynamis(&["explain", "--function", "next"]).succeeds().says("Signals that raise its rank: ");
    project.write("weights.tsv", "branch expected four\n");
    project.dynamis(&["predict", "--weights", "weights.tsv"]).exits(2).says("weights.tsv").says("line 1");
}
