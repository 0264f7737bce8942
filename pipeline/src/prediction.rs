//! The arguments that say what is known about the run, shared by every command that predicts.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use dynamis_analyzer::{Analysis, run_by_other_programs};
use dynamis_forecast::{ANSWER_LIMIT, Claims, parse_answer};
use dynamis_model::Program;
use dynamis_predictor::{CompilerProfile, Prediction, Weights, Workload, predict_for_compiler};
use dynamis_project::{Settings, forecast_of, weightiest};

use crate::forecast_file::forecast_claims;

#[derive(clap::Args, Clone, Debug, Default)]
pub struct PredictionArgs {
    /// The workload in your own words, such as "compress a 1 MB text file with -9"
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub input: Option<String>,
    /// A file that the workload reads; may be repeated
    #[arg(long = "input-file", value_name = "FILE")]
    pub input_files: Vec<PathBuf>,
    /// What `dynamis forecast` wrote [default: $DYNAMIS_FORECAST, or the project's dynamis.forecast]
    #[arg(long, value_name = "FILE", conflicts_with = "answer")]
    pub forecast: Option<PathBuf>,
    /// Ignore dynamis.forecast, and use the static estimate alone
    #[arg(long, conflicts_with = "forecast")]
    pub no_forecast: bool,
    /// A model's reply: a ranking of functions, or counts for their lines
    #[arg(long, value_name = "FILE")]
    pub answer: Option<PathBuf>,
    /// Weights that `dynamis train` wrote, in place of the built-in ones
    #[arg(long, value_name = "FILE")]
    pub weights: Option<PathBuf>,
}

impl PredictionArgs {
    /// With the weightiest workload in `dynamis.toml`, unless the flags give one. A build machine may lack its files.
    pub fn or_settings(&self, analysis: &Analysis) -> Result<Self> {
        if self.input.is_some() || !self.input_files.is_empty() {
            return Ok(self.clone());
        }
        let Some(main) = weightiest(Settings::load(&analysis.root)?.workloads) else { return Ok(self.clone()) };
        let input_files = main.input_file.into_iter().filter(|path| path.exists()).collect();
        Ok(Self { input: Some(main.input), input_files, ..self.clone() })
    }

    pub fn workload(&self) -> Result<Workload> {
        let mut input_bytes = None;
        for path in &self.input_files {
            let file =
                fs::metadata(path).with_context(|| format!("cannot read the --input-file {}", path.display()))?;
            *input_bytes.get_or_insert(0) += file.len();
        }
        Ok(Workload { description: self.input.clone().unwrap_or_default(), input_bytes })
    }

    pub fn forecast_file(&self, analysis: &Analysis) -> Option<PathBuf> {
        let takes_the_projects = self.answer.is_none() && !self.no_forecast;
        self.forecast.clone().or_else(|| forecast_of(&analysis.root).filter(|_| takes_the_projects))
    }

    /// What the answer or the forecast claims. Tells the user what matched nothing.
    pub fn claims(&self, analysis: &Analysis) -> Result<Claims> {
        let Some(path) = &self.answer else {
            let path = self.forecast_file(analysis);
            return path.map_or(Ok(Claims::default()), |path| forecast_claims(&path, &analysis.program));
        };
        let matched = parse_answer(&dynamis_files::read_text_within(path, ANSWER_LIMIT)?).match_to(&analysis.program);
        matched.report.notes().iter().for_each(|note| eprintln!("note: {}: {note}", path.display()));
        ensure!(
            matched.claims != Claims::default(),
            "{} names no function of this program. An answer is a list of function names, or lines such as \
             `@ table.c lookup 2000000`; check that it was written for these sources",
            path.display()
        );
        Ok(matched.claims)
    }

    pub fn predict(&self, analysis: &Analysis) -> Result<Prediction> {
        self.or_settings(analysis)?.predict_from(&analysis.program, &self.claims(analysis)?)
    }

    pub fn predict_from(&self, program: &Program, claims: &Claims) -> Result<Prediction> {
        Ok(dynamis_predictor::predict_with(program, claims, &self.workload()?, &self.weights()?))
    }

    pub fn for_compiler(&self, analysis: &Analysis, claims: &Claims) -> Result<CompilerProfile> {
        let workload = self.or_settings(analysis)?.workload()?;
        let mut predicted = predict_for_compiler(&analysis.program, claims, &workload, &self.weights()?);
        for id in run_by_other_programs(&analysis.program) {
            predicted.profile.functions[id.index()].cold = false;
        }
        Ok(predicted)
    }

    pub fn weights(&self) -> Result<Weights> {
        self.weights.as_deref().map_or(Ok(Weights::built_in().clone()), dynamis_launcher::read_weights)
    }
}
