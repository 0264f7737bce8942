//! `forecast --check`: whether the forecast still fits the source.

use std::fmt::Write as _;
use std::io::{self, Write};

use anyhow::{Result, ensure};
use dynamis_forecast::{Forecast, StaleFunction};
use dynamis_model::Program;
use dynamis_project::Settings;

use crate::commands::Outcome;

const MAX_STALE: f64 = 10.0;
const LISTED: usize = 20;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// Ask nothing, and exit with 1 if too much of the forecast is about code that has changed
    #[arg(long, conflicts_with_all = ["update", "dry_run"])]
    pub check: bool,
    /// The stale share of the predicted weight that --check accepts [default: 10]
    #[arg(long, value_name = "PERCENT", requires = "check", value_parser = |text: &str| text.trim_end_matches('%').parse::<f64>())]
    max_stale: Option<f64>,
    /// How --check reports [default: text]
    #[arg(long, value_enum, requires = "check")]
    format: Option<Format>,
}

#[derive(clap::ValueEnum, Clone, Copy, PartialEq)]
enum Format {
    Text,
    /// For a CI job's summary or a pull request
    Markdown,
}

pub fn run(args: &Args, settings: &Settings, forecast: &Forecast, program: &Program) -> Result<Outcome> {
    let limit = args.max_stale.or(settings.max_stale).unwrap_or(MAX_STALE);
    ensure!((0.0..=100.0).contains(&limit), "max-stale is {limit}. Give a percentage from 0 to 100");
    let staleness = forecast.staleness(program);
    let stale = (100.0 * staleness.share).min(100.0);
    let is_markdown = args.format == Some(Format::Markdown);
    let verdict = if stale > limit { "The forecast is stale" } else { "The forecast holds" };
    let measure = format!("{stale:.1} % of its predicted weight is in code that has changed (limit: {limit} %).");
    let mut report =
        if is_markdown { format!("### {verdict}\n\n{measure}\n") } else { format!("{verdict}: {measure}\n") };
    if is_markdown && !staleness.functions.is_empty() {
        report += "\n| Weight | Function | File | State |\n|---:|---|---|---|\n";
    }
    for StaleFunction { name, file, share, is_gone } in staleness.functions.iter().take(LISTED) {
        let (share, state) = (100.0 * share, if *is_gone { "gone" } else { "changed" });
        let [name, file] = [name, file].map(|text| text.replace(char::is_control, " "));
        match is_markdown {
            true => writeln!(report, "| {share:.1} % | {} | {} | {state} |", markdown(&name), markdown(&file))?,
            false => writeln!(report, "{share:7.1} %  {state:7}  {name} ({file})")?,
        }
    }
    if staleness.functions.len() > LISTED {
        writeln!(report, "\nAnd {} more.", staleness.functions.len() - LISTED)?;
    }
    if !staleness.functions.is_empty() {
        report += match forecast.is_measured() {
            true => "\nTo measure again: `dynamis build --instrument`, `dynamis record`, `dynamis forecast --from`.\n",
            false => "\nRun `dynamis forecast --update` to ask about these alone.\n",
        };
    }
    io::stdout().write_all(report.as_bytes())?;
    Ok(if stale > limit { Outcome::CheckFailed } else { Outcome::Done })
}

/// Names such as `operator|` and `find<T>` stay text.
fn markdown(text: &str) -> String {
    let escaped = |letter: char| r"\`*_[]<>|&~$@#!".contains(letter).then_some('\\').into_iter().chain([letter]);
    text.chars().flat_map(escaped).collect()
}
