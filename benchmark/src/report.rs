//! Comparisons as text, JSON and CSV.

use anyhow::Result;
use dynamis_sheet::{Format, Row, Style};
use dynamis_spec_harness::corpus::Language;
use dynamis_spec_harness::statistics::mean;
use dynamis_spec_harness::timing::{Change, SMALLEST_CLAIM, share_of_gain};
use serde_json::json;

use crate::variant::{Optimisation, Variant};
use crate::{Comparison, Contender};

const CONTROL: &str = "A/A control";

/// Counts have no noise, so a smaller gain than in time can be divided by.
const LEAST_GAIN_IN_INSTRUCTIONS: f64 = 0.01;

pub fn render(comparisons: &[Comparison], format: Format, rounds: Option<usize>) -> Result<String> {
    let rows: Vec<_> = comparisons.iter().flat_map(rows_of).collect();
    let cpp_rows: Vec<_> = comparisons.iter().filter(|it| it.language == Language::Cxx).flat_map(rows_of).collect();
    let (mut means, cpp_means) = (means("mean", &rows), means("C++ mean", &cpp_rows));
    Ok(match format {
        Format::Table if comparisons.len() > 1 => {
            means.extend(cpp_means.into_iter().filter(|_| cpp_rows.len() < rows.len()));
            [dynamis_sheet::table(&rows), dynamis_sheet::table(&means)].join("\n")
        }
        Format::Table => dynamis_sheet::table(&rows),
        Format::Json => {
            let [results, means, cpp_means] = [&rows, &means, &cpp_means].map(|rows| dynamis_sheet::json(rows));
            let all =
                json!({"schema": 1, "rounds": rounds, "results": results, "means": means, "cpp_means": cpp_means});
            format!("{all:#}\n")
        }
        Format::Csv => dynamis_sheet::csv(&rows)?,
    })
}

fn rows_of(comparison: &Comparison) -> Vec<Row> {
    let contenders = comparison.contenders.iter();
    let mut rows: Vec<_> = contenders.map(|it| row(comparison, &it.variant.to_string(), Some(it))).collect();
    if comparison.control.is_some() {
        rows.insert(1, row(comparison, CONTROL, None));
    }
    rows
}

/// A variant's change and PGO's, each against the same build with no profile.
#[derive(Default)]
struct Gains {
    time: Option<(f64, f64)>,
    instructions: Option<(f64, f64)>,
}

/// With `+lto`, both sides have it, and so has the build that they start from, if it was made.
fn gains(comparison: &Comparison, variant: Variant) -> Option<Gains> {
    let index_of = |wanted| comparison.contenders.iter().position(|it| it.variant == wanted);
    let (ours, pgo) = (index_of(variant)?, index_of(variant.peer(Optimisation::Pgo))?);
    let start = index_of(variant.peer(Optimisation::O2)).filter(|_| variant.lto).unwrap_or(0);
    let time = |index| Some(comparison.timing.as_ref()?.change(start, index)?.median);
    let count = |index: usize| Some(comparison.contenders[index].counts?.instructions as f64);
    let instructions = |index| Some(count(index)? / count(start)? - 1.0);
    (ours != start)
        .then(|| Gains { time: time(ours).zip(time(pgo)), instructions: instructions(ours).zip(instructions(pgo)) })
}

/// The baseline has no change, and the control, which has no `measured`, has nothing else.
fn row(comparison: &Comparison, name: &str, measured: Option<&Contender>) -> Row {
    let baseline = &comparison.contenders[0];
    let variant = measured.filter(|it| it.variant != baseline.variant);
    let change = if measured.is_some() { variant.and_then(|it| it.change) } else { comparison.control };
    let gains = variant.and_then(|it| gains(comparison, it.variant)).unwrap_or_default();
    let verdict = match change.zip(comparison.control).map(|(change, control)| change.verdict(&control)) {
        _ if !measured.map_or(comparison.is_repeatable, |it| it.agrees) => "output differs",
        None if variant.is_some() => "not timed",
        None => "baseline",
        Some(verdict) => verdict.name(),
    };
    let mut row = Row::default()
        .text("program", "Program", &comparison.program)
        .text("workload", "Workload", &comparison.workload)
        .text("variant", "Variant", name)
        .number("seconds", "CPU s", Style::Number(3), measured.and_then(|it| it.seconds))
        .number("paddings", "", Style::Number(0), measured.and_then(|it| it.paddings).map(|count| count as f64));
    row = with_change(row, change)
        .text("verdict", "Verdict", verdict)
        .number("like_time_change", "", Style::Change, gains.time.map(|(ours, _)| ours))
        .number("pgo_time_change", "", Style::Change, gains.time.map(|(_, pgo)| pgo))
        .number("like_instructions_change", "", Style::Change, gains.instructions.map(|(ours, _)| ours))
        .number("pgo_instructions_change", "", Style::Change, gains.instructions.map(|(_, pgo)| pgo));
    row = with_shares(row.clone(), &[&row]);
    for (key, heading, value_of) in COUNTS {
        let value = |contender: Option<&Contender>| contender.and_then(value_of).map(|count| count as f64);
        let ratio = value(variant).zip(value(Some(baseline))).map(|(new, old)| new / old).filter(|it| it.is_finite());
        row = row.number(key, "", Style::Number(0), value(measured));
        row = row.number(&format!("{key}_change"), heading, Style::Change, ratio.map(|ratio| ratio - 1.0));
    }
    row.number("build_seconds", "Build s", Style::Number(1), measured.map(|it| it.build_seconds)).number(
        "profile_seconds",
        "Profile s",
        Style::Number(1),
        measured.and_then(|it| it.profile_seconds),
    )
}

fn with_change(row: Row, change: Option<Change>) -> Row {
    row.number("time_change", "Time", Style::Change, change.map(|change| change.median))
        .number("time_change_low", "95 %: from", Style::Change, change.map(|change| change.low))
        .number("time_change_high", "to", Style::Change, change.map(|change| change.high))
}

fn change_in(row: &Row) -> Option<Change> {
    let [median, low, high] = ["time_change", "time_change_low", "time_change_high"].map(|key| row.number_of(key));
    Some(Change { median: median?, low: low?, high: high? })
}

/// The shares of PGO's gain that `cases` win together.
fn with_shares(row: Row, cases: &[&Row]) -> Row {
    let share = |measure: &str, least_gain| {
        let [ours, pgo] = ["like", "pgo"].map(|side| format!("{side}_{measure}_change"));
        let pairs: Vec<_> = cases.iter().filter_map(|case| case.number_of(&ours).zip(case.number_of(&pgo))).collect();
        share_of_gain(&pairs, least_gain)
    };
    let (time, instructions) = (share("time", SMALLEST_CLAIM), share("instructions", LEAST_GAIN_IN_INSTRUCTIONS));
    row.number("share_of_pgo_gain", "Of PGO's gain", Style::Percent, time).number(
        "share_of_pgo_instruction_gain",
        "Of its instruction gain",
        Style::Percent,
        instructions,
    )
}

type CountOf = fn(&Contender) -> Option<u64>;

const COUNTS: [(&str, &str, CountOf); 7] = [
    ("text_bytes", "Text", |it| Some(it.text_bytes)),
    ("instructions", "Instructions", |it| it.counts.map(|counts| counts.instructions)),
    ("i1_misses", "I1 misses", |it| it.counts.map(|counts| counts.i1_misses)),
    ("code_pages", "Pages", |it| it.counts.map(|counts| counts.code_pages)),
    ("taken_branches", "Taken branches", |it| it.counts.map(|counts| counts.taken_branches)),
    ("mispredictions", "Mispredictions", |it| it.counts.map(|counts| counts.mispredictions)),
    ("front_end_stalls", "Stalls", |it| it.front_end_stalls),
];

/// A row for each variant.
fn means(name: &str, rows: &[Row]) -> Vec<Row> {
    let mean_row = |group: &Vec<&Row>| {
        let changes: Vec<_> = group.iter().filter_map(|row| change_in(row)).collect();
        let worst = changes.iter().map(|change| change.median).reduce(f64::max);
        with_shares(with_change(Row::summarise(group, mean), Change::mean(&changes)), group)
            .text("program", "Program", name)
            .text("workload", "", "")
            .text("verdict", "", "")
            .number("worst_time_change", "Worst time", Style::Change, worst)
            .number("cases", "Cases", Style::Number(0), group.len() as f64)
    };
    dynamis_sheet::grouped(rows, "variant").iter().map(mean_row).collect()
}
