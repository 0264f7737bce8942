//! `forecast --offline` and `forecast --from`: the ways of writing a forecast that ask no model.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use dynamis_analyzer::Analysis;
use dynamis_forecast::{Forecast, StatedWorkload};
use dynamis_pipeline::forecast_file::read_forecast;
use dynamis_pipeline::freeze::{Run, with_runs};
use dynamis_pipeline::runs;
use dynamis_predictor::Weights;

use super::output;
use super::workloads::WorkloadArgs;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// Write or refresh the forecast with no model, and keep what a model or a run has said
    #[arg(long, conflicts_with_all = ["update", "dry_run", "check", "strategy"])]
    offline: bool,
    /// Take the counts of this measured run, in any format; may be repeated, with one --weight for each
    #[arg(long, value_name = "FILE", conflicts_with_all = ["update", "dry_run", "check", "strategy"])]
    from: Vec<PathBuf>,
    /// The measured program, if the profile does not name it or it has moved
    #[arg(long, value_name = "ELF", requires = "from")]
    binary: Option<PathBuf>,
}

impl Args {
    pub fn is_asked(&self) -> bool {
        self.offline || !self.from.is_empty()
    }

    pub fn run(&self, workloads: &WorkloadArgs, analysis: &Analysis, path: &Path) -> Result<()> {
        let is_there = path.metadata().is_ok_and(|found| found.is_file() && found.len() > 0);
        let mut forecast = if is_there { read_forecast(path)? } else { Forecast::default() };
        if !self.from.is_empty() {
            let changed;
            (forecast, changed) = with_runs(
                &forecast,
                &self.runs(&workloads.weights, &analysis.root)?,
                &analysis.program,
                Weights::built_in(),
            )?;
            if changed > 0 {
                eprintln!("note: functions that have changed since the run keep only their calls: {changed}");
            }
        }
        // A model's counts are about the workload that it was told.
        if !workloads.inputs.is_empty() && forecast.model.is_empty() {
            let stated = |text: &String| StatedWorkload { weight: 1.0, description: text.clone(), samples: Vec::new() };
            forecast.workloads = workloads.inputs.iter().map(stated).collect();
        }
        let ran = forecast.functions.iter().filter(|claim| claim.measured && claim.calls > Some(0.0)).count();
        let kept = forecast.functions.iter().filter(|claim| !claim.measured).count();
        let forecast = output::save(forecast, analysis, path)?;
        let parts = [(ran, "measured"), (kept, "as stated before"), (forecast.frozen.estimates.len(), "estimated")];
        let parts: Vec<_> =
            parts.iter().filter(|part| part.0 > 0).map(|(count, origin)| format!("{count} {origin}")).collect();
        eprintln!(
            "Wrote {}. Functions: {}. Cold files: {}.",
            path.display(),
            parts.join(", "),
            forecast.frozen.cold_units.len()
        );
        Ok(())
    }

    fn runs(&self, weights: &[f64], root: &Path) -> Result<Vec<Run<'_>>> {
        ensure!([0, self.from.len()].contains(&weights.len()), "give one --weight for each --from, or none");
        let weights = weights.iter().copied().chain(std::iter::repeat(1.0));
        let runs = self.from.iter().zip(weights).map(|(path, weight)| {
            ensure!(
                (1e-9..=1e9).contains(&weight),
                "{} has the weight {weight}. Give it a positive one",
                path.display()
            );
            Ok(Run { path, profile: runs::read(path, self.binary.as_deref(), root)?, weight })
        });
        runs.collect()
    }
}
