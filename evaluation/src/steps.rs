//! The paper's tables 1, 2 and 5, from the steps that `forecast --strategy phased` keeps beside a forecast.

use std::path::PathBuf;

use anyhow::Result;
use dynamis_model::{FunctionKey, FunctionProfile, Metric, Profile};
use dynamis_pipeline::steps_file;
use dynamis_prompts::Step;
use dynamis_sheet::{Row, Style};
use dynamis_spec_harness::score::score_ranking;
use dynamis_spec_harness::statistics::median;
use dynamis_spec_harness::truth::Truth;

/// Step 1 asks for the domain, not for a ranking.
const RANKING_STEPS: std::ops::RangeInclusive<usize> = 2..=11;
/// The steps whose results the paper's table 2 repeats.
const PHASE_ENDS: [usize; 3] = [2, 9, 11];

/// The median over those of the forecasts that have steps. The model's own list is scored, with nothing filled in.
pub fn row(labels: &Row, forecasts: &[PathBuf], truth: &Truth, top: usize) -> Result<Option<Row>> {
    let files = forecasts.iter().map(|forecast| steps_file::beside(forecast)).filter(|file| file.is_file());
    let repeats = files.map(|file| steps_file::read(&file)).collect::<Result<Vec<_>, _>>()?;
    let Some(first) = repeats.first().filter(|_| truth.total(Metric::Calls) > 0.0) else { return Ok(None) };
    let hits = |number: usize| {
        let steps = repeats.iter().flat_map(|repeat| &repeat.steps).filter(|step| step.step == number);
        median(steps.map(|step| score_ranking(&as_profile(step), truth, Metric::Calls, top).hits))
    };
    let steps = RANKING_STEPS.map(|step| ("Step", step, step));
    let phases = PHASE_ENDS.into_iter().zip(1..).map(|(step, phase)| ("Phase", phase, step));
    let row = steps.chain(phases).fold(labels.clone(), |row, (kind, number, step)| {
        row.number(
            &format!("{}_{number}_hits", kind.to_lowercase()),
            &format!("{kind} {number}"),
            Style::Number(1),
            hits(step),
        )
    });
    Ok(Some(row.text("domain", "Deduced domain", &first.domain)))
}

fn as_profile(step: &Step) -> Profile {
    let functions = step.functions.iter().zip(1..).map(|(ranked, rank)| FunctionProfile {
        key: FunctionKey { name: ranked.name.clone(), file: ranked.file.clone(), line: ranked.line, symbol: None },
        calls: Some(1.0 / f64::from(rank)),
        ..FunctionProfile::default()
    });
    Profile { functions: functions.collect(), ..Profile::default() }
}

/// Steps, phases and domains.
pub fn tables(rows: &[Row]) -> [String; 3] {
    let kinds = ["step_", "phase_", "domain"];
    kinds.map(|kind| {
        let is_other = |key: &str| !key.starts_with(kind) && kinds.iter().any(|other| key.starts_with(other));
        let shown = rows.iter().filter(|row| kind != "domain" || !row.text_of("domain").is_empty());
        dynamis_sheet::table(&shown.map(|row| row.without(is_other)).collect::<Vec<_>>())
    })
}
