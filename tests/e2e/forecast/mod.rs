//! `forecast` and `cache`. The replies are scripted, except in `real_server`.

mod bad_replies;
mod hidden_code;
mod life;
mod privacy;
mod reading;
mod real_server;
mod settings;
mod strategies;

use std::fs;

use serde_json::{Value, json};

use crate::support::{Project, Run, llvm};

const MAIN: &str = r#"/* Acmetool tallies the widgets of a warehouse, shelf by shelf. */
#include "tally.h"
int scan(int n) {
  int total = 0;
  for (int i = 0; i < n; i++) {
    if (IS_RARE(i))
      total += rare(i);
    else
      total += often(i);
  }
#ifdef TRACING
  total = traced_total;
#endif
  return total;
}
int (*volatile handler)(int) = scan;
int main(int argc, char **argv) {
  for (int round = 0; round < argc; round++)
    handler(argc * 1000);
  return "confidential"[argc];
}
"#;
const HELPERS: &str = "int rare(int x) {
  if (x > 5)
    return x * 31337;
  return 0;
}
int often(int x) {
  if (x & 1)
    return 1;
  return 2;
}
";
const HEADER: &str = "#define IS_RARE(i) ((i) > 777 && (i) % 2)\nint rare(int), often(int);\n";

const RANKING: &str = r#"{"calls": ["often", "rare", "scan"], "time": ["scan", "often"]}"#;
const LINES: &str = "@ main 1\n18-19 10\n@ scan 10\n5-9 1000\n7 =100\n@ rare 100\n3 0.9\n4 0.1\n@ often 9900\n8-9 0.5";
/// Keeps each prompt, and tells a question about lines by its heading.
const MODEL: &str = r#"#!/bin/sh
mkdir -p prompts
prompt=$(mktemp prompts/XXXXXX)
cat >"$prompt"
if grep -q '^# The functions to predict' "$prompt"; then cat lines.txt; else cat ranking.txt; fi
"#;

fn project() -> Project {
    let sources = [("app.c", MAIN), ("lib/helpers.c", HELPERS), ("tally.h", HEADER)];
    let project =
        Project::new(&[&sources[..], &[("model", MODEL), ("ranking.txt", RANKING), ("lines.txt", LINES)]].concat());
    let unit = |file| json!({"directory": project.root(), "file": file, "arguments": [llvm("clang"), "-c", file]});
    project.write("compile_commands.json", json!(["app.c", "lib/helpers.c"].map(unit)).to_string());
    project
}

fn forecast(project: &Project, options: &[&str]) -> Run {
    project.dynamis(&[&["forecast", "--llm-command", "./model"], options].concat())
}

/// The prompts since the last look.
fn take_prompts(project: &Project) -> Vec<String> {
    let files = fs::read_dir(project.path("prompts")).into_iter().flatten().flatten();
    let prompts = files.map(|file| fs::read_to_string(file.path()).unwrap()).collect();
    _ = fs::remove_dir_all(project.path("prompts"));
    prompts
}

/// Names and calls, hottest first.
fn predicted(project: &Project, options: &[&str]) -> Vec<(String, f64)> {
    let run = project.dynamis(&[&["predict", "--format", "json"], options].concat()).succeeds();
    let listing: Value = serde_json::from_str(&run.stdout).unwrap();
    let row = |row: &Value| (row["name"].as_str().unwrap().to_owned(), row["calls"].as_f64().unwrap());
    listing["functions"].as_array().unwrap().iter().map(row).collect()
}

/// Sixty functions in a loop, of which `step7` is in a second one.
fn crowded_project() -> Project {
    let steps: String = (0..60).map(|n| format!("void step{n}(void) {{ if (total & {n}) total++; }}\n")).collect();
    let calls: String = (0..60).map(|n| format!("    step{n}();\n")).collect();
    let inner = "    for (int j = 0; j < 99; j++) step7();\n";
    let project = project();
    project.write(
        "app.c",
        format!("int total;\n{steps}int main(void) {{\n  for (int i = 0; i < 99; i++) {{\n{calls}{inner}  }}\n}}\n"),
    );
    project
}
