//! What `eval` and `bench` do differently for SPEC CPU 2017.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use dynamis_analyzer::Analysis;
use dynamis_measure::read_measured;
use dynamis_profile::match_to_program;
use dynamis_sheet::{Row, Style};
use dynamis_spec_harness::corpus::{Entry, Progress};
use dynamis_spec_harness::spec::{benchmarks, paper_score};
use dynamis_spec_harness::truth::Truth;

const PAPER_TOP: usize = 15;

/// The benchmarks of these names or, with no names, all that are set up for `size`.
pub fn entries(tree: &Path, names: &[String], size: &str, progress: Progress) -> Result<Vec<Entry>> {
    let mut found = benchmarks(tree)?;
    for name in names {
        let known = || found.iter().map(|benchmark| benchmark.name.as_str()).collect::<Vec<_>>().join(", ");
        let is_there = found.iter().any(|benchmark| benchmark.is_called(name));
        ensure!(is_there, "{} has no rate benchmark called {name:?}. It has: {}", tree.display(), known());
    }
    found.retain(|benchmark| names.is_empty() || names.iter().any(|name| benchmark.is_called(name)));
    let mut entries = Vec::new();
    for benchmark in &found {
        match benchmark.entry(size, progress) {
            Ok(entry) if names.is_empty() => entries.extend(entry),
            Err(error) if names.is_empty() => eprintln!("warning: skipping {}: {error}", benchmark.name),
            named => entries.push(named?.with_context(|| format!("{} is in Fortran. Leave it out", benchmark.name))?),
        }
    }
    ensure!(!entries.is_empty(), "{} has no C or C++ rate benchmark that is ready for --size {size}", tree.display());
    Ok(entries)
}

/// The calls of the program's own functions, whether or not the analysis found them. Counters say nothing of time.
pub fn calls_of(counters: PathBuf, analysis: &Analysis) -> Result<Truth> {
    let counted = read_measured(&[counters], None)?.contents.profile;
    let mut truth = Truth::of_profile(&match_to_program(&counted, &analysis.program).profile);
    // Counters name no file, so the standard library's functions that the analysis left out are known by name.
    let is_standard = |name: &str| ["std::", "__gnu_cxx::"].iter().any(|namespace| name.starts_with(namespace));
    truth.functions.retain(|function| function.calls > 0.0 && !is_standard(&function.key.name));
    truth.functions.iter_mut().for_each(|function| function.cost = 0.0);
    Ok(truth)
}

pub fn beside_paper(row: Row, top: usize) -> Row {
    let paper = paper_score(row.text_of("program")).filter(|_| top == PAPER_TOP);
    row.number("paper_hits", "Paper: hits", Style::Number(1), paper.map(|paper| paper.hits))
        .number("paper_coverage", "coverage", Style::Percent, paper.map(|paper| paper.coverage))
        .number(
            "paper_functions_for_85_percent",
            "85 % in",
            Style::Number(0),
            paper.map(|it| it.functions_for_85_percent),
        )
        .number("paper_hits_for_85_percent", "hit", Style::Number(1), paper.map(|it| it.hits_for_85_percent))
}
