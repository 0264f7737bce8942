//! Fuzzing of the parsers: real files, damaged at random, give a result or an error and never a panic.
//! `PROPTEST_CASES=20000 PROPTEST_RNG_SEED=N scripts/test damage` searches for longer.

use std::fs;

use dynamis_analyzer::{Options, analyze};
use dynamis_forecast::{Forecast, parse_answer};
use dynamis_handover::{SampleProfile, Scaling, llvm_counters};
use dynamis_measure::read_measured;
use dynamis_model::Metric;
use dynamis_predictor::Weights;
use dynamis_spec_harness::truth::Truth;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::measured::{built, recorded};
use crate::support::{Project, llvm};

const AWKWARD: [&[u8]; 14] = [
    b"",
    b"\n",
    b" ",
    b"\t",
    b"-",
    b"0",
    b":",
    b"(",
    "é".as_bytes(),
    b"4294967295",
    b"18446744073709551615",
    b"1e308",
    b"\0\0\0\0",
    b"\xff\xff\xff\xff",
];

#[derive(Clone, Debug)]
enum Harm {
    Insert(&'static [u8]),
    Overwrite(&'static [u8]),
    ReplaceNumber(&'static [u8]),
    FlipBit(u8),
    Remove(usize),
    Repeat(usize),
}

fn harmed(whole: &[u8], harms: &[(Index, Harm)]) -> Vec<u8> {
    let mut bytes = whole.to_vec();
    for (place, harm) in harms {
        let start = place.index(bytes.len() + 1);
        let part = |length: usize| start..(start + length).min(bytes.len());
        let (range, with) = match *harm {
            Harm::Insert(text) => (part(0), text.to_vec()),
            Harm::Overwrite(text) => (part(text.len()), text.to_vec()),
            Harm::ReplaceNumber(text) => {
                let first = start + bytes[start..].iter().take_while(|byte| !byte.is_ascii_digit()).count();
                (first..first + bytes[first..].iter().take_while(|byte| byte.is_ascii_digit()).count(), text.to_vec())
            }
            Harm::FlipBit(bit) => (part(1), bytes[part(1)].iter().map(|byte| byte ^ 1 << bit).collect()),
            Harm::Remove(length) => (part(length), Vec::new()),
            Harm::Repeat(length) => (part(0), bytes[part(length)].to_vec()),
        };
        bytes.splice(range, with);
    }
    bytes
}

/// `accepts` must accept the whole file, and is then given damaged ones.
#[track_caller]
fn survives(name: &str, whole: &[u8], accepts: impl Fn(&[u8]) -> bool) {
    assert!(accepts(whole), "the undamaged {name} is refused");
    let text = || select(&AWKWARD[..]);
    let harm = prop_oneof![
        text().prop_map(Harm::Insert),
        text().prop_map(Harm::Overwrite),
        text().prop_map(Harm::ReplaceNumber),
        (0..8_u8).prop_map(Harm::FlipBit),
        (1..200_usize).prop_map(Harm::Remove),
        (1..200_usize).prop_map(Harm::Repeat),
    ];
    let mut config = Config { failure_persistence: None, max_shrink_iters: 0, ..Config::default() };
    if config.rng_seed == RngSeed::Random {
        config.rng_seed = RngSeed::Fixed(1);
    }
    let harms = prop::collection::vec((any::<Index>(), harm), 1..4);
    let result = TestRunner::new(config).run(&harms, |harms| Ok(_ = accepts(&harmed(whole, &harms))));
    result.unwrap_or_else(|failure| panic!("{name}: {failure}"));
}

#[track_caller]
fn profile_survives(project: &Project, name: &str, binary: Option<&str>) {
    let (copy, binary) = (project.path(format!("damaged-{name}")), binary.map(|name| project.path(name)));
    survives(name, &fs::read(project.path(name)).unwrap(), |bytes| {
        fs::write(&copy, bytes).unwrap();
        let Ok(read) = read_measured(std::slice::from_ref(&copy), binary.as_deref()) else { return false };
        SampleProfile::new(&read.contents.profile, &Scaling::of_program(&read.contents.profile, false))
            .to_llvm_binary();
        [Metric::Calls, Metric::Time].iter().any(|&metric| !read.contents.profile.ranking(metric).is_empty())
    });
}

#[test]
fn profiles_of_gcov_and_gprof() {
    let project = built("gcc", &["--coverage", "-pg"]);
    project.run("./app", &[]);
    project.run("gcov", &["-b", "app-main.gcda"]);
    project.write("gcov.json", project.run("gcov", &["--json-format", "--stdout", "app-main.gcda"]));
    project.write("report", project.run("gprof", &["-b", "app", "gmon.out"]));
    for name in ["main.c.gcov", "gcov.json", "report"] {
        profile_survives(&project, name, None);
    }
    profile_survives(&project, "gmon.out", Some("app"));
}

#[test]
fn profiles_of_callgrind_and_our_own() {
    let project = built("gcc", &["-g"]);
    let options = ["--tool=callgrind", "--dump-instr=yes", "--collect-jumps=yes", "--callgrind-out-file=run"];
    project.run("valgrind", &[&options[..], &["--toggle-collect=main", "./app"]].concat());
    project.dynamis(&["profile", "--from", "run", "-o", "stored"]).succeeds();
    project.dynamis(&["profile", "--format", "llvm", "-o", "samples"]).succeeds();
    for name in ["run", "stored", "samples"] {
        profile_survives(&project, name, None);
    }
}

#[test]
fn profiles_of_perf() {
    let project = Project::new(&[("a.c", "int main(void) { for (volatile int i = 0; i < 1e8; i++); }")]);
    project.run("gcc", &["-g", "a.c", "-o", "app"]);
    project.run("perf", &["record", "-N", "-F", "200", "-e", "cpu-clock:u", "-o", "data", "./app"]);
    project.write("script", project.run("perf", &["script", "-i", "data"]));
    project.run("sh", &["-c", "perf record -N -F 200 -e cpu-clock:u --buildid-mmap -o - ./app >piped"]);
    for name in ["script", "data", "piped"] {
        profile_survives(&project, name, Some("app"));
    }
    for name in ["data", "piped"] {
        // An event's name follows the count of its ids and its own length, and comes later than the command line.
        let mut bytes = fs::read(project.path(name)).unwrap();
        let listed = bytes.windows(15).rposition(|it| it == b"\x40\0\0\0cpu-clock:u").unwrap();
        bytes[listed - 4..listed].fill(0xff);
        project.write("countless", bytes);
        project.dynamis(&["profile", "--from", "countless", "-o", "out"]).exits(2).says("list of events");
    }
}

#[test]
fn call_traces() {
    let project = built("gcc", &["-g", "-finstrument-functions"]);
    project.dynamis(&["trace", "record", "-o", "trace", "--source", ".", "--", "./app"]).succeeds();
    profile_survives(&project, "trace", None);
}

#[test]
fn instrumented_ir() {
    let project = built("gcc", &["-g"]);
    let profile = recorded(&project, &["--", "./app"]);
    project.clang(&["-g", "-O1", "-Xclang", "-disable-llvm-passes", "-S", "-emit-llvm", "main.c"]);
    let module = project.run(&llvm("opt"), &["-S", "-passes=pgo-instr-gen", "main.ll"]);
    survives("IR", module.as_bytes(), |bytes| {
        !llvm_counters(
            &profile,
            &Scaling::of_program(&profile, false),
            &[crate::counters::module_of_main(&dynamis_files::decode(bytes))],
        )
        .functions
        .is_empty()
    });
}

#[test]
fn files_that_people_edit() {
    let project = built("gcc", &["-g"]);
    let options = Options { paths: vec![project.root()], no_cache: true, ..Options::default() };
    let program = analyze(&options).unwrap().program;
    let predict = |claims| dynamis_predictor::predict(&program, &claims, &Default::default());
    let answer = "{\"calls\": [\"fib\", \"odd\"]}\n@ main.c fib 140\n7 0.5\n8-9 0.5\n@ main.c:10 1\n12-16 12\n19 0\n";
    survives("answer", answer.as_bytes(), |bytes| {
        let answer = parse_answer(&dynamis_files::decode(bytes));
        predict(answer.match_to(&program).claims);
        !answer.is_empty()
    });
    let forecast = Forecast::from_claims(&program, &parse_answer(answer).match_to(&program).claims);
    survives("forecast", forecast.to_string().as_bytes(), |bytes| {
        Forecast::parse(&dynamis_files::decode(bytes)).map(|read| predict(read.match_to(&program).claims)).is_ok()
    });
    let table = Truth::of_profile(&recorded(&project, &["--", "./app"])).to_table();
    survives("truth table", table.as_bytes(), |bytes| {
        Truth::parse("truth".as_ref(), &dynamis_files::decode(bytes)).map(|truth| truth.ranking(Metric::Calls)).is_ok()
    });
    survives("weights", b"# Weights\nbranch never-returns\t-2.5\ntrips bias\t1.25\n", |bytes| {
        Weights::parse(&dynamis_files::decode(bytes)).is_ok()
    });
}
