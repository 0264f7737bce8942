use dynamis_model::{FunctionId, Place, Program};
use proptest::prelude::*;

use crate::{LineRange, Matched, parse_answer};

fn sample() -> Program {
    super::program(&[
        ("lib/table.c", 40, 60, "lookup"),
        ("lib/table.c", 70, 80, "grow"),
        ("lib/table.c", 90, 95, "init"),
        ("main.c", 3, 9, "init"),
        ("vec.h", 88, 92, "ns::Vec<int>::operator[]"),
        ("vec.h", 88, 92, "ns::Vec<std::pair<int, long> >::operator[]"),
        ("vec.h", 100, 110, "ns::(anonymous namespace)::put"),
        ("vec.h", 120, 130, "ns::(anonymous namespace)::put"),
    ])
}

fn matched(reply: &str) -> Matched {
    parse_answer(reply).match_to(&sample())
}

fn ids(ranking: &[Vec<FunctionId>]) -> Vec<Vec<u32>> {
    ranking.iter().map(|place| place.iter().map(|id| id.0).collect()).collect()
}

#[test]
fn every_way_to_write_a_ranking_gives_the_same_one() {
    for reply in [
        r#"{"calls": ["grow", "lookup"], "time": ["lookup"]}"#,
        "Here you are:\n```json\n{\n \"Calls\": [\n  \"grow\",\n  \"lookup\",\n ]\n}\n```\nHope it helps!",
        "{'calls': ['grow', 'lookup']}",
        r#"{"calls": [{"name": "grow", "count": 7}, {"function": "lookup"}]}"#,
        r#"["grow", "lookup"]"#,
        "<think>\n1. init\n</think>\ngrow\nlookup\n",
        "1. init maybe</think>1. grow\n2. lookup",
        "\u{feff}Hot functions:\r\n\r\ngrow\r\n\r\nLOOKUP\r\n",
        "grow, lookup",
        "The hottest are: grow; lookup",
        "Sure\n1. **`grow`** – doubles the table\n   - often\n2) lookup(key, table): finds, or not\n",
        "- grow (table.c)\n- `lookup()` in `lib/table.c`",
        "| Rank | Function | Why |\n|---|---|---|\n| 1 | grow | big |\n| 2 | lookup | often |",
        "rank,name\n1,grow\n2,lookup",
        "By time:\n1. init\n\nBy calls:\n1. table.c:grow\n2. static int *lookup(int key)\n3. grow",
        "table.c grow\ntable.c:45",
    ] {
        let Matched { claims, report } = matched(reply);
        assert_eq!(ids(&claims.by_calls), [[1], [0]], "{reply}");
        assert_eq!(report.notes(), [""; 0], "{reply}");
    }
}

#[test]
fn every_way_to_write_a_line_answer_gives_the_same_one() {
    for reply in [
        "@ table.c lookup 2000000   file, function, calls in the whole run\n41-43 0.01   lines 41 to 43\n50 1.5",
        "So:\r\n```text\r\n@ lib/table.c lookup 2,000,000\r\n41–43: 1e-2 # rare\r\n\r\n50\t1,5\r\n```\r\n- grow is cold",
        "**@ /home/a/lib/table.c:40 2M**\n- 41 - 43 1/100\n- 50 =3M",
        "@lookup 2e6\n41..43 1%; 50 1.5",
        "@ TABLE.C:39 lookup ~2_000_000\n41-43,0.01\n50;1.5",
    ] {
        let Matched { claims, report } = matched(reply);
        let ranges =
            [LineRange { first: 41, last: 43, per_call: 0.01 }, LineRange { first: 50, last: 50, per_call: 1.5 }];
        assert_eq!(claims.functions.len(), 1, "{reply}");
        let claim = &claims.functions[0];
        assert_eq!((&claim.functions[..], claim.calls), (&[FunctionId(0)][..], Some(2e6)), "{reply}");
        assert_eq!(claim.ranges, ranges, "{reply}");
        assert!(report.notes().is_empty() && claims.by_calls.is_empty(), "{reply}");
    }
}

#[test]
fn factors_conditions_and_targets_are_read() {
    let reply = "@ lookup 10\n41-50 x4\n43-44 x 0.5\n42 if 0.75 - 50%\n43 -> grow 0.5, put:120 0.25\n44: -> grow\n\
                 45 if 2\n99 if 1\n46 -> grow 7\n47 -> invented";
    let Matched { claims, report } = matched(reply);
    let claim = &claims.functions[0];
    assert_eq!(Vec::from_iter(claim.ranges.iter().map(|range| range.per_call)), [4.0, 2.0]);
    assert_eq!((claim.branches.len(), claim.branches[0].edges.concat()), (1, vec![0.75, 0.25, 0.0, 0.0, 0.5, 0.5]));
    let targets = claim.targets.iter().map(|target| (target.line, target.functions[0].0, target.share));
    assert_eq!(Vec::from_iter(targets), [(43, 1, 0.5), (43, 7, 0.25), (44, 1, 1.0)]);
    assert_eq!((report.rejected.len(), report.unmatched.len()), (3, 1));
}

#[test]
fn a_count_is_read_to_its_end() {
    let two_million = "2 million|2million|2 Million calls|2.0 millions|2-million|2 mil|2 Mio.|2 M|2m|2M+|2 M calls|\
        2 000 000|2\u{202f}000\u{202f}000|2\u{a0}000\u{a0}000|2.000.000|2'000'000|2’000’000|20,00,000|2,000k|2 000 K|\
        2,000 thousand|20 hundred thousand|0.002 billion|0,002 bn|two million|about 2 million|~ 2 million|>2e6|2 e6|\
        2.e6|2 x 10^6|2×10⁶|2*10**6|$2 \\times 10^{6}$|2 * 1,000,000|**2** million|`2 million`|4M / 2|\
        2 million (one for each row)|2000000 mostly misses|2000000x";
    let hundredth = "1 %|1 percent|1 / 100|1 in 100|1 out of 100|10^-2|10⁻²|.01|0,01|0.01 - rare";
    let others = [("1.5 billion", 1.5e9), ("a million", 1e6), ("half a million", 5e5), ("never", 0.0), ("2.000", 2.0)];
    let spellings = two_million.split('|').map(|it| (it, 2e6)).chain(hundredth.split('|').map(|it| (it, 0.01)));
    for (count, value) in spellings.chain(others) {
        let as_calls = matched(&format!("@ table.c lookup {count}")).claims.functions.pop().and_then(|it| it.calls);
        let as_runs = matched(&format!("@ lookup 1\n41-43 {count}")).claims.functions[0].ranges.pop();
        assert_eq!((as_calls, as_runs.map(|range| range.per_call)), (Some(value), Some(value)), "{count}");
    }
    assert_eq!(matched("@ lookup 10\n41 3 thousand in total").claims.functions[0].ranges[0].per_call, 300.0);
    assert_eq!(parse_answer("@ a.c once").entries[0].function.name.as_deref(), Some("once"));
    assert_eq!(parse_answer("@ Grid<1, 2, 3>::at 5").entries[0].calls, Some(5.0));
}

#[test]
fn a_count_that_goes_on_in_an_unknown_way_is_reported_and_never_taken_in_part() {
    let counts = "2 Millionen|2 lakh|200万|2 млн|2 quadrillion|2 00 00|2, 000, 000|2 0000|1-2 million|2 to 3 million|\
        2 + 3|2 times 1000|2 million 500 thousand|2 and a half million|2ms|0x10|2 k each|1.5 in 3 loops|millions|\
        10 per thousand|2 (million)";
    for count in counts.split('|') {
        let Matched { claims, report } = matched(&format!("@ lookup 1\n41-43 {count}\n@ table.c grow {count}"));
        assert_eq!((claims.functions.len(), claims.functions[0].ranges.len()), (1, 0), "{count}");
        assert_eq!(report.rejected.len(), 2, "{count}");
    }
    assert_eq!(matched("@ lookup 1\n41-43 rarely\n41-43 are the error path").report.rejected, ["41-43 rarely"]);
}

#[test]
fn a_reply_that_is_cut_off_loses_what_the_cut_may_have_changed() {
    for reply in [
        r#"{"calls": ["grow", "lookup", "ini"#,
        r#"{"calls": ["grow", "lookup"], "ti"#,
        r#"["grow", "lookup","#,
        "```\n1. grow\n2. lookup\n3. init",
    ] {
        let Matched { claims, report } = matched(reply);
        assert_eq!(ids(&claims.by_calls), [[1], [0]], "{reply}");
        assert!(report.notes().concat().contains("cut off"), "{reply}");
    }
    let entries = matched("```\n@ grow 5\n@ lookup 20").claims.functions;
    assert_eq!(Vec::from_iter(entries.iter().map(|claim| claim.calls)), [Some(5.0)]);
}

#[test]
fn a_reply_by_which_the_program_never_starts_is_doubted() {
    let mut program = super::program(&[("a.c", 1, 9, "main"), ("b.c", 1, 9, "main"), ("a.c", 20, 30, "work")]);
    program.functions[0].blocks[0].places = [1, 2].map(|line| Place { line, discriminator: 0 }).into();
    program.entries = vec![FunctionId(0), FunctionId(1)];
    let outcome = |reply| {
        let claims = parse_answer(reply).match_to(&program).claims;
        (claims.functions.len(), claims.doubt)
    };
    assert_eq!(outcome("@ a.c main 0\n@ b.c main 0\n@ work 0"), (0, 1.0));
    assert_eq!(outcome("@ a.c main 0\n@ b.c main 0\n@ work 9"), (1, 0.5));
    assert_eq!(outcome("@ a.c main 1\n2-9 0\n@ b.c main 0\n@ work 9"), (1, 0.5));
    assert_eq!(outcome("@ a.c main 1\n3-9 0\n@ b.c main 0\n@ work 0"), (3, 0.0));
}

#[test]
fn names_are_told_apart_by_file_line_and_ranges() {
    let functions = |reply| matched(reply).claims.functions[0].functions.iter().map(|id| id.0).collect::<Vec<_>>();
    assert_eq!(functions("@ main.c init 1"), [3]);
    assert_eq!(functions("@ vec.h:88 5"), [4, 5]);
    assert_eq!(functions("@ vec.h Vec::operator [] 5"), [4, 5]);
    assert_eq!(functions("@ vec.h ns::Vec<int>::operator[] 5"), [4]);
    assert_eq!(functions("@ vec.h ns::put 5\n121,123-124 0"), [7]);
    assert_eq!(functions("@ wrong.c grow 5"), [1]);
    assert_eq!(matched("@ wrong.c init 5").report.unmatched, ["wrong.c init"]);
}

#[test]
fn impossible_claims_are_reported_and_left_out() {
    let reply = "@ table.c lookup 10\n41 -1\n42 nan\n43 1e300\n50-45 1\n200-210 1\n44 2\n\
                 @ table.c grow -5\n45 9\n@ table.c grow inf\n@ a.c invented 3\n1 1";
    let Matched { claims, report } = matched(reply);
    assert_eq!(claims.functions.len(), 1);
    assert_eq!(claims.functions[0].ranges, [LineRange { first: 44, last: 44, per_call: 2.0 }]);
    assert_eq!((report.rejected.len(), &report.unmatched[..]), (7, &["a.c invented".to_owned()][..]));
    assert!(claims.doubt > 0.5);
}

#[test]
fn refusals_and_unfinished_thinking_claim_nothing() {
    for reply in ["", "I'm sorry, but I cannot run programs.", "Sorry.", "<think>\n1. grow\n2. lookup"] {
        assert!(parse_answer(reply).is_empty(), "{reply}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn any_reply_yields_only_possible_claims(
        reply in r#"(@ |\? |table\.c|lookup|operator|[0-9]{1,11}|4[0-9]|\n4[0-9] (if |-> |x)|0\.5|-|e|million| x 10\^|[ \n]|[ \n]|[,.:;=/<>()`é–]|"calls":\[|"|</?think>){0,60}"#
    ) {
        let program = sample();
        for claim in matched(&reply).claims.functions {
            let function = &program[claim.functions[0]];
            prop_assert!(claim.calls.is_none_or(|calls| calls.is_finite() && calls >= 0.0));
            let shares = claim.targets.iter().map(|target| target.share);
            let mut shares = claim.branches.iter().flat_map(|line| line.edges.concat()).chain(shares);
            prop_assert!(shares.all(|share| (0.0..=1.0).contains(&share)));
            for LineRange { first, last, per_call } in claim.ranges {
                prop_assert!(function.line <= first && first <= last && last <= function.end_line);
                prop_assert!(per_call.is_finite() && per_call >= 0.0);
            }
        }
    }
}
