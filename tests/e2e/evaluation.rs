//! `eval` and `bench` on a small program of the user's own.

use serde_json::{Value, json};

use crate::support::{Project, Run, llvm};

const PROGRAM: &str = r#"#include <stdio.h>
#include <stdlib.h>
static int hot(int x) { return x % 64 == 0 ? 1 : x * 3; }
static int warm(int x) { return x + 1; }
static int (*volatile step)(int) = warm;
static void report(unsigned sum) { printf("%u\n", sum); }
int main(int argc, char **argv) {
    unsigned sum = 0;
    for (int i = 0; i < atoi(argv[1]); i++) {
        for (int k = 0; k < 90; k++) sum += hot(k);
        sum += step(i);
    }
    report(sum);
    return 0;
}
"#;

const TRUTH: &str = "name\tcalls\nhot\t900\nwarm\t98\nreport\t1\nmain\t1\n";

const MANIFEST: &str = r#"source = "code"
language = "c"
build = 'compile "" app.c; link'

[[workloads]]
name = "sums"
description = "Add up some numbers"
run = 'program 100'
"#;

fn project() -> Project {
    Project::new(&[("code/app.c", PROGRAM), ("truth.tsv", TRUTH), ("manifest.toml", MANIFEST)])
}

fn dynamis(project: &Project, arguments: &str) -> Run {
    project.dynamis(&arguments.split(' ').collect::<Vec<_>>())
}

fn json(run: Run) -> Value {
    serde_json::from_str(&run.succeeds().stdout).unwrap()
}

fn row<'a>(rows: &'a Value, key: &str, name: &str) -> &'a Value {
    rows.as_array().unwrap().iter().find(|row| row[key] == name).unwrap_or_else(|| panic!("no {name} in {rows:#}"))
}

#[test]
fn an_answer_is_scored_and_checked() {
    let project = project();
    project.write("wrong.txt", "1. warm\n2. report\n");
    let command = "eval code --truth truth.tsv --top 2 --answer wrong.txt";
    let scores = json(dynamis(&project, &format!("{command} --format json --chart hits.svg")));
    let answered = row(&scores["scores"], "predictor", "forecast");
    assert_eq!(
        [&answered["calls_hits"], &answered["calls_coverage"], &answered["calls_best_coverage"]],
        [1.0, 0.099, 0.998]
    );
    assert_eq!(row(&scores["scores"], "predictor", "estimate")["calls_hits"], 2);
    assert!(project.read("hits.svg").contains("1.0 forecast"));

    dynamis(&project, &format!("{command} --min-hits 1 --min-coverage 9% --format csv"))
        .succeeds()
        .says(",forecast,1,0.099,");
    dynamis(&project, &format!("{command} --min-hits 2")).exits(1).says("below --min-hits");
    dynamis(&project, &format!("{command} --min-coverage 0.1")).exits(1).says("below --min-coverage");
}

#[test]
fn repeated_answers_give_their_median() {
    let project = project();
    for (name, answer) in [("1", "hot\nwarm"), ("2", "main\nreport"), ("3", "warm\nhot")] {
        project.write(&format!("replies/{name}.txt"), answer);
    }
    let scores = json(dynamis(&project, "eval code --truth truth.tsv --top 2 --answers replies --format json"));
    let replies = row(&scores["scores"], "predictor", "replies");
    assert_eq!([&replies["calls_hits"], &replies["answers"]], [2, 3]);
}

#[test]
fn a_phased_forecast_is_scored_step_by_step() {
    let project = project();
    let list = |names: [&str; 2]| names.map(|name| json!({"name": name, "file": "app.c", "line": 1}));
    let steps = [(2, ["main", "report"]), (9, ["hot", "main"]), (11, ["warm", "hot"])];
    let steps = steps.map(|(step, names)| json!({"step": step, "functions": list(names)}));
    project.write("replies/1.txt", "hot\nwarm");
    project.write("replies/1.txt.steps.json", json!({"schema": 1, "domain": "Adds |\nup", "steps": steps}).to_string());
    let command = "eval code --truth truth.tsv --top 2 --answers replies --predictors none";
    let scores = &json(dynamis(&project, &format!("{command} --format json")))["steps"][0];
    assert_eq!(
        ["phase_1_hits", "phase_2_hits", "phase_3_hits", "step_9_hits"].map(|key| scores[key].clone()),
        [0, 1, 2, 1]
    );
    dynamis(&project, command).succeeds().says("Step 11").says(r"| Adds \| up");
}

#[test]
fn the_analyzer_can_be_scored_alone() {
    let project = project();
    let run = |options: &str| dynamis(&project, &format!("eval code --truth truth.tsv --predictors none {options}"));
    let scores = json(run("--format json"));
    assert_eq!(scores["scores"], json!([]));
    assert_eq!(scores["analyses"][0]["executed_found"], 1.0);
    run("--means").succeeds().says("Executed functions");
    run("--format csv").succeeds().says("executed_found");
    run("--min-hits 1").exits(2).says("need a prediction");
    run("--chart hits.svg").exits(2).says("need a prediction");
}

#[test]
fn held_out_weights_must_exist_for_the_program() {
    dynamis(&project(), "eval --manifest . --held-out weights").exits(2).says("there is no weights/project.tsv");
}

#[test]
fn a_truth_that_cannot_be_this_programs_is_refused() {
    let project = project();
    for (text, cause) in [("name\tcalls\nparse\t900\nmain\t1\n", "another program"), ("", "no header row")] {
        project.write("bad.tsv", text);
        dynamis(&project, "eval code --truth bad.tsv").exits(2).says(cause);
    }
    dynamis(&project, "eval code --truth missing.out").exits(2).says("missing.out");
    dynamis(&project, "eval").exits(2).says("--truth FILE");
    dynamis(&project, "eval --programs nothing").exits(2).says("It has: astyle, bc");
}

#[test]
fn a_manifests_truth_is_measured_down_to_branches_and_edges() {
    let project = project();
    let scores =
        json(dynamis(&project, "eval --manifest . --detailed --edges --measure-truth new --top 2 --format json"));
    assert!(project.read("new/project/sums.tsv").contains("hot\thot\tapp.c\t9000\t"));
    let analysis = &scores["analyses"][0];
    assert_eq!(
        [&analysis["executed_found"], &analysis["call_edges_found"], &analysis["median_indirect_targets"]],
        [1; 3]
    );
    for predictor in ["estimate", "llvm"] {
        let score = row(&scores["scores"], "predictor", predictor);
        assert_eq!(score["calls_hits"], 2);
        assert!(score["line_overlap"].as_f64().unwrap() > 0.5, "{score}");
        // Of 101 + 9100 + 9000 tests, 1 + 100 + 200 go the rarer way.
        assert!((score["branch_best_executions"].as_f64().unwrap() - 17900.0 / 18201.0).abs() < 1e-6, "{score}");
    }
    assert!(!project.path("code/_objects").exists());
}

#[test]
fn a_recorded_profile_serves_as_the_truth() {
    let project = project();
    project.clang(&["-O0", "-gdwarf-4", "code/app.c", "-o", "app"]);
    project.run("valgrind", &["-q", "--tool=callgrind", "--callgrind-out-file=run.out", "./app", "100"]);
    let scores = json(dynamis(&project, "eval code --truth run.out --top 2 --format json"));
    assert_eq!(row(&scores["scores"], "predictor", "estimate")["calls_hits"], 2);
    assert_eq!(scores["analyses"][0]["executed_functions"], 4);

    let whole = project.read("run.out");
    project.write("cut.out", &whole[..whole.len() / 2]);
    dynamis(&project, "eval code --truth cut.out").exits(2).says("cut");
    project.write("other/other.c", "static int twice(int x) { return 2 * x; }\nint start(void) { return twice(1); }\n");
    dynamis(&project, "eval other --truth run.out").exits(2).says("another program");
}

#[test]
fn bench_compares_variants_and_keeps_their_binaries() {
    let project = project();
    let command = "bench --manifest . --variants pgo,estimate --rounds 6 --format json";
    let first = dynamis(&project, command).says("building pgo");
    let results = &json(first)["results"];
    for variant in ["O2", "pgo", "estimate"] {
        for count in ["text_bytes", "instructions", "i1_misses", "taken_branches", "mispredictions"] {
            assert!(row(results, "variant", variant)[count].as_u64().unwrap() > 0, "{variant} {count}");
        }
        // The C library alone runs in dozens of pages.
        let pages = row(results, "variant", variant)["code_pages"].as_u64().unwrap();
        assert!((1..10).contains(&pages), "{variant} ran in {pages} pages");
    }
    assert!(row(results, "variant", "A/A control")["time_change_low"].is_number());
    let second = dynamis(&project, command).succeeds();
    assert!(["building", "counting", "resuming"].iter().all(|step| !second.stderr.contains(step)), "{}", second.stderr);
}

/// Where `main` lies in a binary and in each of its paddings, from the first.
fn shifts_of_main(project: &Project, binary: &str) -> Vec<u64> {
    let address = |ending: &str| {
        let symbols = project.run(&llvm("llvm-nm"), &[&format!("{binary}{ending}")]);
        u64::from_str_radix(symbols.lines().find_map(|line| line.strip_suffix(" T main")).unwrap(), 16).unwrap()
    };
    [".padded-1040", ".padded-2080", ".padded-3120"].map(|ending| address(ending) - address("")).into()
}

#[test]
fn paddings_take_the_code_through_a_cache_line_whatever_its_order() {
    let project = project();
    for options in ["--variants pgo+flags,pgo+lto,O2+cdsort,estimate,measured+lto", "--gcc --variants pgo+flags"] {
        for binary in dynamis(&project, &format!("bench --manifest . --build-only {options}")).succeeds().stdout.lines()
        {
            let places: Vec<_> = shifts_of_main(&project, binary).iter().map(|shift| shift % 64).collect();
            assert_eq!(places, [16, 32, 48], "{binary}");
        }
    }
}

#[test]
fn a_set_has_means_with_intervals_and_lto_is_compared_with_lto() {
    let project = project();
    let manifest = MANIFEST.replace("\"code\"", "\"../code\"").replace("program 100", "program 3000");
    project.write("c/manifest.toml", &manifest);
    project.write("cpp/manifest.toml", manifest.replace("\"c\"", "\"c++\""));
    project.write("broken/manifest.toml", manifest.replace("app.c", "absent.c"));
    let command = "bench --manifest c --manifest broken --manifest cpp --variants O2+lto,pgo,pgo+lto --jobs 2";
    let run = dynamis(&project, &format!("{command} --rounds 12 --format json")).exits(2).says("leave out broken");
    let all: Value = serde_json::from_str(&run.says("absent.c").stdout).unwrap();
    let [mean, cpp_mean] = ["means", "cpp_means"].map(|rows| row(&all[rows], "variant", "pgo+lto"));
    assert_eq!([&mean["cases"], &cpp_mean["cases"], &mean["paddings"]], [2, 1, 2]);
    let number = |row: &Value, key: &str| row[key].as_f64().unwrap();
    assert!(
        (number(mean, "time_change_low")..=number(mean, "time_change_high")).contains(&number(mean, "time_change"))
    );

    let [plain, pgo] = ["O2+lto", "pgo+lto"].map(|name| row(&all["results"], "variant", name));
    let gain = number(pgo, "instructions") / number(plain, "instructions") - 1.0;
    assert!((number(pgo, "pgo_instructions_change") - gain).abs() < 1e-12, "{pgo}");
    assert!(plain["pgo_instructions_change"].is_null());
}

#[test]
fn bench_lays_out_from_a_measured_profile_and_builds_from_an_answer() {
    let project = project();
    project.write("replies/project.txt", "@ app.c hot 9000\n");
    let variants = ["O2+bolt", "O2+interprocedural", "pgo-lto+ablation", "forecast+size"];
    let command =
        format!("bench --manifest . --variants {} --answers replies --no-timing --no-counts", variants.join(","));
    let results = &json(dynamis(&project, &format!("{command} --format json")))["results"];
    for variant in variants {
        let result = row(results, "variant", variant);
        assert!(result["verdict"] == "not timed" && result["time_change"].is_null(), "{result}");
    }
    dynamis(&project, "bench --variants pgo+size").exits(2).says("no such variant");
}

#[test]
fn bench_fails_when_a_variant_prints_something_else() {
    let project = project();
    project.write("code/app.c", PROGRAM.replace("    report(", "#ifdef __OPTIMIZE_SIZE__\nsum++;\n#endif\nreport("));
    dynamis(&project, "bench --manifest . --variants Os --rounds 6 --no-counts")
        .exits(1)
        .says("`Os` prints something other");
}

#[test]
fn bench_resumes_after_a_failure() {
    let project = project();
    let tally = project.path("code/.runs").display().to_string();
    let run = format!("echo >>{tally}; [ $(wc -l <{tally}) != 9 ]; program 100");
    project.write("manifest.toml", MANIFEST.replace("program 100", &run));
    let command = "bench --manifest . --variants O2 --rounds 6 --no-counts";
    dynamis(&project, command).exits(2).says("could not run sums");
    // One warm-up run, then two runs a round.
    dynamis(&project, command).succeeds().says("resuming after 3");
}
