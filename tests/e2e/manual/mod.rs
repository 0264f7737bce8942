//! The commands that the README and the manual show, run as a reader would type them.
//!
//! A page's test lists its examples in order, each with what it must print or write. An example that is added,
//! moved or removed fails the test until the list follows.

mod reader;

use self::reader::{example, follow, follow_in};
use crate::layout::MAP_FLAGS;
use crate::spec;
use crate::support::Project;

const MEASURED: &str = "clang -g -gdwarf-4 main.c -o app; cp app app.plain; dynamis record -o run.profile -- ./app";
const DATABASE: &str = r#"mkdir build
    printf '[{"directory": "%s", "file": "main.c", "command": "cc -c main.c"}]' "$PWD" >build/compile_commands.json"#;
const PROJECT_FILES: &str = r#"printf 'cmake_minimum_required(VERSION 3.21)\nproject(app C)\nadd_executable(app main.c)\n' >CMakeLists.txt
    printf "project('app', 'c')\nexecutable('app', 'main.c')\n" >meson.build"#;
const CLEAN: &str = "CC=clang; rm -f app *.o";

#[test]
fn readme() {
    follow(
        "README.md",
        &[
            example("clang\" make").prints("dynamis clang -O2"),
            example("--instrument").after("cp app app.old; rm main.o; CC=clang").prints("Instrumented"),
            example("record").prints("the counts of 3 functions"),
            example("--from").writes("dynamis.forecast", "@ main.c mix 800"),
            example("forecast --input")
                .after("rm dynamis.forecast")
                .with("URL", "$MODEL")
                .writes("dynamis.forecast", "model NAME"),
            example("clang\" make").prints("dynamis clang -O2"),
            example("summary").prints("Optimised").prints("by a model"),
            example("compare")
                .with("compare app.old app", "compare app app")
                .with("input.txt", "input.txt || [ $? = 1 ]")
                .prints("Output    the same"),
        ],
    );
}

#[test]
fn build() {
    let completions = "../.local/share/bash-completion/completions/dynamis";
    follow(
        "docs/build.md",
        &[
            example("clang\" make").prints("dynamis clang -O2"),
            example("CMAKE_C_COMPILER_LAUNCHER")
                .after(PROJECT_FILES)
                .writes("../variables", "LINKER_LAUNCHER=\"dynamis"),
            example("cmake -B").with("--build out", "--build out; dynamis summary out").prints("Optimised"),
            example("meson setup").with("-C builddir", "-C builddir; dynamis summary builddir").prints("Optimised"),
            example("build -- make").after(CLEAN).prints("Optimised"),
            example("--unhook").prints("did not have the launcher"),
            example("summary --strict").prints("took effect"),
            example("--save").writes("saved/dynamis.profile", "next_token").prints("-fprofile-sample-use"),
            example("completions")
                .after("mkdir -p ~/.local/share/bash-completion/completions")
                .writes(completions, "forecast"),
            example("man -o").writes("../.local/share/man/man1/dynamis-build.1", ".TH"),
        ],
    );
}

#[test]
fn analysis() {
    follow(
        "docs/analysis.md",
        &[
            example("-o facts").after(DATABASE).writes("facts/callgraph.txt", "main: next_token, mix"),
            example("--format json").prints("next_token").prints("\"schema\""),
            example("--format dot").writes("calls.svg", "\"main\" -> \"mix\" [label=1]"),
        ],
    );
    follow(
        "docs/no-build.md",
        &[
            example("predict").with("path/to/project", ".").prints("next_token"),
            example("--no-build").after(DATABASE).with("path/to/project", ".").prints("next_token: 1"),
        ],
    );
}

#[test]
fn prediction() {
    let here = |words| example(words).with("PATH", ".");
    let five_programs = "for name in a b c d e; do cp -r ../lua5.4 ../$name; done";
    follow(
        "docs/prediction.md",
        &[
            here("predict PATH").after(DATABASE).prints("next_token"),
            here("--format json").prints("\"name\": \"next_token\""),
            here("--min-calls")
                .after("printf 'dynamis-forecast 1\\n@ main.c next_token 500000\\n' >dynamis.forecast")
                .prints("next_token"),
            here("explain").prints("next_token").prints("main"),
            here("--format llvm").writes("app.prof", "next_token:"),
            example("train")
                .after(five_programs)
                .with("train", "train --manifest=../{a,b,c,d,e} --workload first")
                .prints("from 5 runs")
                .writes("target/held-out/e.tsv", "Written by"),
        ],
    );
}

#[test]
fn forecast() {
    follow(
        "docs/forecast.md",
        &[
            example("--dry-run").with("| less", "").prints("> load 20,000 orders").prints("Nothing was sent"),
            example("--base-url")
                .with("https://api.openai.com/v1", "$MODEL")
                .writes("dynamis.forecast", "sample job.sql"),
            example("dynamis build").after(CLEAN).prints("by a model"),
            example("--offline").prints("3 as stated before"),
            example("--update").after("sed -i 's/31/33/' main.c").with("URL", "$MODEL").prints("1-update: 1 prompt"),
            example("--check").prints("The forecast holds: 0.0 %"),
            example("markdown").after("GITHUB_STEP_SUMMARY=summary").writes("summary", "### The forecast holds"),
        ],
    );
}

#[test]
fn layout() {
    let flags = r"$(sed -n 's/^  \(compile\|link with lld\) //p' ../printed | xargs)";
    follow(
        "docs/layout.md",
        &[
            example("FLAGS=").writes("../variables", "-fbasic-block-address-map"),
            example("clang $FLAGS").writes("app", ".llvm_bb_addr_map"),
            example("record").prints("Wrote the counts").writes("run.json", "next_token"),
            example("--profile").prints("clusters").writes("out/order.txt", "main"),
            example("PRINTED_FLAGS").with("PRINTED_FLAGS", flags).writes("app", ".llvm_bb_addr_map"),
            example("--check").prints("landed as asked"),
        ],
    );
}

#[test]
fn tuning() {
    let project = Project::new(&[("../flags", &format!("-O1 {MAP_FLAGS}"))]);
    let built = "FLAGS=$(cat ../flags); clang $FLAGS -fuse-ld=lld main.c -o app";
    follow_in(
        &project,
        "docs/tuning.md",
        &[
            example("tune --binary").after(built).prints("trials scored").writes("app.policy", "version = 1"),
            example("--confirm").prints("Resuming").prints("The best is trial"),
            example("--runner")
                .after("rm -r app.policy.study")
                .with("tune", "tune --trials 8")
                .prints(" of 8 trials scored"),
            example("evolve").exits(1).prints("Give each prompt to a model").prints("talk/"),
        ],
    );
}

#[test]
fn profiles() {
    let sampled = "clang -g -gdwarf-4 main.c -o app
        yes word | head -5000000 >long.txt || true; perf record -o perf.data -N -e cpu-clock:u ./app long.txt";
    let counted = "valgrind --tool=callgrind --callgrind-out-file=callgrind.out.4711 ./app";
    follow(
        "docs/profiles.md",
        &[
            example("--instrument").after(CLEAN).prints("Instrumented"),
            example("record").prints("the counts of 3 functions"),
            example("--from").prints("3 measured"),
            example("build -- make").prints("which is fresh: 3 functions measured"),
            example("--fallback").prints("from run.profile"),
            example("perf.data").after(sampled).prints("functions to run.profile").writes("run.profile", "next_token"),
            example("callgrind.out").after(counted).writes("app.samples", "next_token:"),
        ],
    );
}

#[test]
fn traces() {
    follow(
        "docs/traces.md",
        &[
            example("-finstrument-functions").writes("app", "__cyg_profile_func_enter"),
            example("trace record").prints("Wrote 1602 calls"),
            example("trace stats").prints("801  next_token"),
            example("trace expand").prints("mix\tmain\n"),
            example("trace compact").after("printf 'main\\nmix\\nmix\\n' >calls.txt").prints("Wrote 3 lines"),
            example("--from run.trace").prints("Wrote 3 functions").writes("run.profile", "next_token"),
        ],
    );
}

#[test]
fn evaluation() {
    follow(
        "docs/evaluation.md",
        &[
            example("record").after(MEASURED).prints("the counts of 3 functions"),
            example("--truth").prints("| estimate").prints("100.0"),
            example("--min-hits 8").exits(1).prints("hits by calls 3.0, below --min-hits 8"),
            example("--corpus").prints("lua5.4").prints("| forecast"),
            example("--workload all").prints("short").prints("long"),
            example("--answers").after("mkdir replies; cp ../reply replies/lua5.4.txt").prints("| replies/"),
            example("bench").prints("| O3").prints("| Os").prints("| pgo").prints("| estimate").prints("| forecast"),
            example("--quick").prints("| pgo").prints("| estimate"),
            example("+lto").prints("| pgo+lto").prints("| forecast+lto"),
            example("--workload second").prints("long").prints("| pgo").prints("| forecast"),
        ],
    );
}

#[test]
fn report() {
    follow(
        "docs/report.md",
        &[
            example("-o report.html").writes("report.html", "next_token"),
            example("--truth")
                .after(MEASURED)
                .writes("report.html", ">Measured<")
                .writes("report.html", "id=\"binary\""),
            example("folded").writes("stacks.folded", "main;next_token "),
        ],
    );
}

#[test]
fn spec() {
    let project = spec::tree();
    spec::set_up(&project, "train", [50, 50]);
    follow_in(
        &project,
        "docs/spec.md",
        &[
            example("eval --spec").after("mv cpu2017 ~").prints("505.mcf_r").prints("| estimate"),
            example("bench --spec").with("mcf,xz", "mcf").prints("| pgo").prints("| estimate"),
        ],
    );
}

#[test]
fn results() {
    let inputs = r#"mkdir -p target/held-out; cp "$SOURCE/predictor/weights.tsv" target/held-out/lua5.4.tsv
        for kind in $(ls "$SOURCE/corpus/forecasts"); do install -D ../reply corpus/forecasts/$kind/lua5.4.txt; done"#;
    follow(
        "docs/results.md",
        &[
            example("estimate+size").after(inputs).prints("| no-file").prints("| estimate+size").prints("| measured"),
            example("--workload second").with("--workload second", "--workload first").prints("| forecast"),
            example("--predictors estimate").prints("| estimate").prints("Less likely successor"),
            example("--predictors forecast").prints("| forecast"),
            example("anonymised").prints("| corpus/forecasts/anonymised").prints("| corpus/forecasts/phased"),
            example("anonymised-deep").prints("| forecast"),
            example("--edges").prints("Executed functions"),
            example("--no-build").prints("Executed functions"),
            example("--gcc").after(r#"gcc=gcc-12; ln -s "$SOURCE/scripts" ."#).prints("-pgo\n").prints("-forecast."),
            example("O2+bolt").prints("| O2+bolt").prints("| O2+interprocedural"),
            example("pgo-lto").prints("| pgo-lto+cdsort").prints("| pgo-lto+ablation"),
            example("pgo-lto+bolt").with("--rounds 144", "--rounds 24").prints("| pgo-lto+bolt"),
        ],
    );
}
