use dynamis_model::{Program, SourceFile};
use proptest::prelude::*;

use crate::{Forecast, FormatError, KeptPiece, LineRange, StatedWorkload, parse_answer, per_line};

const SCAN: &str = "int scan(int n) {\n  if (n < 0) /* rare */\n    return secret(\"/*\");\n  return 1;\n}\n";
const SMALL: &str = "int small(void) {\n  return 2;\n}\n";

/// One file that holds the named texts, after some blank lines.
fn program(file: &str, blank: usize, texts: &[(&str, &str)]) -> Program {
    let (mut text, mut functions) = ("\n".repeat(blank), Vec::new());
    for (name, body) in texts {
        let line = text.lines().count() as u32 + 1;
        text.push_str(body);
        functions.push((file, line, text.lines().count() as u32, *name));
    }
    Program { sources: vec![SourceFile { path: file.into(), text }], ..super::program(&functions) }
}

fn forecast_of(program: &Program, answer: &str) -> Forecast {
    let workloads = vec![StatedWorkload { weight: 1.5, description: "it's # one".into(), samples: vec!["a b".into()] }];
    let claims = parse_answer(answer).match_to(program).claims;
    Forecast { model: "m".into(), strategy: "deep".into(), workloads, ..Forecast::from_claims(program, &claims) }
}

fn sample() -> Forecast {
    let program = program("src/a.c", 0, &[("scan", SCAN), ("small", SMALL)]);
    forecast_of(&program, "{\"calls\": [\"scan\"]}\n@ a.c scan 1000\n3 0.25\n@ a.c small 10")
}

#[test]
fn the_text_reads_back_as_people_save_it_and_holds_no_source() {
    let text = sample().to_string();
    assert!(text.contains("@ src/a.c scan 1000 text=5:") && text.contains("\n+2 0.25\n") && !text.contains("secret"));
    let edited = text.replace("+2 0.25", "  +2-+2\t0,25 # mine\n").replace("doubt", "Doubt").replace('\n', " \r\n");
    for text in [text.replace('\n', "\r"), text, format!("Our forecast\n{edited}")] {
        assert_eq!(Forecast::parse(&text).unwrap(), sample());
    }
}

#[test]
fn a_wrong_or_newer_file_is_refused_with_its_line() {
    assert_eq!(Forecast::parse("@ a.c f 1"), Err(FormatError::NotAForecast));
    assert_eq!(Forecast::parse("dynamis-forecast 4\nnovel"), Err(FormatError::Newer(4)));
    assert_eq!(Forecast::parse("dynamis-forecast 1\n@ a.c f 1\n<<<<<<< HEAD"), Err(FormatError::Conflict(3)));
    for bad in [
        "+1 -3",
        "+5-2 1",
        "41-43 1",
        "@ a.c f nan",
        "@ a.c f text=0:0",
        "doubt 2",
        "+1 edges 1",
        "hot-count 0",
        "line-hashes abc",
        "+1 target a.c g 2",
        "+3-1 estimated",
    ] {
        let error = Forecast::parse(&format!("dynamis-forecast 1\n@ a.c f 1\n{bad}")).unwrap_err();
        assert!(matches!(error, FormatError::Line { line: 3, .. }), "{bad}");
    }
}

#[test]
fn measured_and_frozen_lines_come_back_as_they_were_written() {
    let text = "dynamis-forecast 2\nrun 3 a b.profile\nnever-ran 'my a.c' g 'operator|'\n\
                @ 'my a.c' f 7 text=2:0000000a symbol=_Z1fIiEv measured\n+1 edges 0.25 0.75 | 0 1 2 line=00ab00cd\n\
                hot-count 5\nsize-count 2\ncold-unit b.c text=0000000b\nestimate b.c h 3\ntarget b.c h +4 _Z1gv 0.5\n";
    let forecast = Forecast::parse(text).unwrap();
    assert_eq!(forecast.functions[2].branches[0].edges, [vec![0.25, 0.75], vec![0.0, 1.0, 2.0]]);
    let written = forecast.to_string();
    assert!(text.lines().all(|line| written.lines().any(|it| it == line)), "{written}");
    assert_eq!(Forecast::parse(&written), Ok(forecast));
}

#[test]
fn a_models_conditions_and_targets_are_stored_and_follow_their_lines() {
    let both = |scan: &str| program("a.c", 0, &[("scan", scan), ("small", SMALL)]);
    let mut forecast = forecast_of(&both(SCAN), "@ scan 9\n3 0.25\n2 if 0.25 -\n3 -> small 0.75");
    forecast.functions[0].estimated.push(3..=4);
    let text = forecast.to_string();
    assert!(text.contains("+1 edges 0.25 0.75 | 0 0\n+3-4 estimated\n+2 target a.c small 0.75\n"), "{text}");
    assert!(text.starts_with("dynamis-forecast 3\n") && Forecast::parse(&text).as_ref() == Ok(&forecast));
    let claim = forecast.match_to(&both(&SCAN.replace("{\n", "{\n  added();\n"))).claims.functions.remove(0);
    assert_eq!((claim.branches[0].line, claim.targets[0].line, claim.estimated), (3, 4, vec![2..=2, 5..=6]));
}

#[test]
fn a_branch_is_found_again_by_its_line_and_not_taken_for_a_twin() {
    let (twin, other_twin, unique, edited) = (0x1_0001, 0x1_0002, 0x2_0001, 0x3_0001);
    let today = [0x9_0000, 0x8_0000, twin, 0x2_0007, other_twin];
    let earlier = [(0, twin), (1, unique), (2, other_twin), (3, edited)];
    let moved = crate::fingerprint::moved_lines(earlier.into_iter(), &today);
    assert_eq!(moved, [Some(2), Some(3), Some(4), None]);
}

#[test]
fn lines_follow_a_function_that_moved_was_reformatted_or_is_named_otherwise() {
    let reformatted = SCAN.replace("  ", "\t").replace("rare", "seldom").replace('\n', "\r\n");
    for (file, name) in [("src/a.c", "scan"), ("a.c", "renamed_by_a_macro"), ("other.c", "scan")] {
        let program = program(file, 7, &[("small", SMALL), (name, &reformatted)]);
        let claims = sample().match_to(&program).claims;
        assert_eq!(claims.functions[1].ranges, [LineRange { first: 13, last: 13, per_call: 0.25 }]);
        assert_eq!(sample().staleness(&program).share, 0.0);
    }
}

#[test]
fn a_changed_function_keeps_its_other_lines_and_counts_as_stale_by_its_weight() {
    let edited = program("src/a.c", 0, &[("scan", &SCAN.replace("n < 0", "n > 0")), ("small", SMALL)]);
    let matched = sample().match_to(&edited);
    assert_eq!(matched.report.changed, ["src/a.c scan"]);
    let claim = &matched.claims.functions[0];
    assert_eq!((claim.calls, &claim.estimated[..]), (Some(1000.0), &[2..=2][..]));
    assert_eq!(per_line(&claim.ranges, 3, 4), [0.25, 1.0]);
    let rewritten = program("src/a.c", 0, &[("scan", "int scan(int n) {\n  a();\n  b();\n  c();\n}\n")]);
    assert_eq!(sample().match_to(&rewritten).report.ranges, 0);
    assert_eq!(sample().staleness(&edited).share, 4250.0 / 4350.0);
    assert_eq!(sample().staleness(&program("src/a.c", 0, &[("scan", SCAN)])).share, 100.0 / 4350.0);
}

#[test]
fn an_edit_in_a_long_function_keeps_the_other_pieces() {
    let long: String = (0..500).map(|line| format!("step({line});\n")).collect();
    let forecast = forecast_of(&program("a.c", 0, &[("run", &long)]), "@ a.c run 1\n9 2");
    let edited = program("a.c", 3, &[("run", &long.replace("step(250);", "one();\ntwo();"))]);
    let kept = [KeptPiece { old: 0, new: 0, length: 200 }, KeptPiece { old: 400, new: 401, length: 100 }];
    assert_eq!(forecast.staleness(&edited).changed[0].kept, kept);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn any_names_survive_the_file(file in "[!-~]([ -~]{0,9}[!-~])?", name in "[!-~é]([ -~]{0,9}[!-~])?") {
        let mut forecast = sample();
        (forecast.functions[0].function.file, forecast.functions[0].function.name) = (file, name);
        prop_assert_eq!(Forecast::parse(&forecast.to_string()).unwrap(), forecast);
    }
}
