//! A unit's counts: from a profile, a forecast or an answer where there is one, and else from its own estimate.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use dynamis_forecast::{ANSWER_LIMIT, Answer, Forecast, UnitClaims, parse_answer};
use dynamis_handover::Scaling;
use dynamis_model::{FunctionId, FunctionProfile, Hotness, Origin, Profile, Program};
use dynamis_predictor::{CompilerProfile, Counted, Weights, Workload, claims_of_runs, predict_unit, predict_with};
use dynamis_profile::{FunctionFinder, read_profile};
use dynamis_project::Goal;
use serde::{Deserialize, Serialize};

use crate::inputs::{Inputs, Overrides};

/// What is known of the whole program.
pub struct CountSources {
    forecast: Option<Forecast>,
    answer: Option<Answer>,
    profile: Option<Profile>,
    weights: Option<Weights>,
    workload: Workload,
    goal: Goal,
    origins: Origins,
}

/// Where a unit's counts came from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Origins {
    /// The name of the file that was read, if any.
    pub file: Option<String>,
    /// The symbols or names of the project's functions whose counts a run gave, and those of a model.
    pub measured: BTreeSet<String>,
    pub modelled: BTreeSet<String>,
    /// Functions that have been edited since.
    pub changed: usize,
    /// Measured functions that have no fingerprint, so that an edit would not be seen.
    pub unchecked: usize,
}

#[derive(Default)]
pub struct Counts {
    pub profile: Profile,
    pub scaling: Scaling,
    pub origins: Origins,
}

pub fn read_forecast(path: &Path) -> Result<Forecast> {
    ensure!(path.exists(), "there is no forecast at {}. Make one with `dynamis forecast`", path.display());
    let text = dynamis_files::read_text_within(path, ANSWER_LIMIT)?;
    Forecast::parse(&text).with_context(|| format!("cannot use the forecast {}", path.display()))
}

pub fn read_weights(path: &Path) -> Result<Weights> {
    Weights::parse(&dynamis_files::read_text(path)?)
        .with_context(|| format!("{} is not a file of weights; `dynamis train` writes one", path.display()))
}

/// Finds a damaged file before a build in `folder` has begun.
pub fn check_inputs(folder: &Path, overrides: &Overrides) -> Result<()> {
    let count_sources = CountSources::read(&Inputs::of_folder(folder, overrides)?)?;
    if let (Some(answer), Some(path)) = (count_sources.answer, &overrides.answer) {
        let advice = "An answer is a list of function names, or lines such as `@ table.c lookup 2000000`";
        ensure!(
            !answer.entries.is_empty() || !answer.by_calls.is_empty(),
            "{} names no function. {advice}",
            path.display()
        );
    }
    Ok(())
}

/// The functions of `program` that `profile` has counts of, each with `weight`.
pub fn match_profile<'a>(program: &Program, profile: &'a Profile, weight: f64) -> Vec<Counted<'a>> {
    let finder = FunctionFinder::new(program);
    profile.functions.iter().filter_map(|function| Some((finder.find(&function.key)?, function, weight))).collect()
}

impl CountSources {
    pub fn read(inputs: &Inputs) -> Result<Self> {
        let Overrides { forecast, answer, profile, weights, settings, .. } = &inputs.chosen;
        let name = |path: &Path| path.file_name().unwrap_or_default().display().to_string();
        let file = profile.as_ref().map(|it| it.1.clone()).or(answer.as_deref().or(forecast.as_deref()).map(name));
        let forecast = forecast.as_deref().map(read_forecast).transpose()?;
        let stated = forecast.as_ref().and_then(Forecast::main_workload).map(String::from);
        let read_answer = |path| dynamis_files::read_text_within(path, ANSWER_LIMIT).map(|text| parse_answer(&text));
        Ok(Self {
            workload: Workload {
                description: settings.input.clone().or(stated).unwrap_or_default(),
                input_bytes: None,
            },
            forecast,
            answer: answer.as_deref().map(read_answer).transpose()?,
            profile: profile.as_ref().map(|(path, _)| read_profile(path)).transpose()?.map(|file| file.profile),
            weights: weights.as_deref().map(read_weights).transpose()?,
            goal: inputs.goal(),
            origins: Origins { file, ..Origins::default() },
        })
    }

    /// For a unit that is not analysed.
    pub fn origins(&self) -> Origins {
        self.origins.clone()
    }

    /// Neither a model nor a run has a say.
    pub fn is_estimate(&self) -> bool {
        self.answer.is_none()
            && self.forecast.as_ref().is_none_or(Forecast::is_estimate)
            && self.profile.as_ref().is_none_or(Profile::is_estimate)
    }

    pub fn is_cold_unit(&self, source: &Path, text: &str) -> bool {
        self.profile.is_none() && self.forecast.as_ref().is_some_and(|forecast| forecast.is_cold_unit(source, text))
    }

    /// Whether code that matters runs in the files whose names start with `folder`.
    pub fn runs_under(&self, folder: &str) -> bool {
        let mut measured = self.profile.iter().flat_map(|profile| &profile.functions);
        measured.any(|function| function.key.file.starts_with(folder) && function.executions() > 0.0)
            || self.forecast.as_ref().is_some_and(|forecast| forecast.runs_under(folder))
    }

    fn weights(&self) -> &Weights {
        self.weights.as_ref().unwrap_or_else(|| Weights::built_in())
    }

    /// Unlike a unit's counts, these tell code that runs once, as at start-up, from code that never runs.
    pub fn profile_of_program(&self, program: &Program) -> Profile {
        let mut claims = match (&self.answer, &self.forecast) {
            (Some(answer), _) => answer.match_to(program).claims,
            (_, Some(forecast)) => forecast.match_to(program).claims,
            _ => Default::default(),
        };
        if let Some(profile) = &self.profile {
            let measured = claims_of_runs(program, &match_profile(program, profile, 1.0), self.weights());
            claims = measured.claims.filled_from(claims);
        }
        predict_with(program, &claims, &self.workload, self.weights()).profile
    }

    pub fn counts_of(&self, unit: &Program) -> Counts {
        let weights = self.weights();
        let (mut claims, mut hotness) = match (&self.answer, &self.forecast) {
            (Some(answer), _) => (answer.for_unit(unit), answer.hotness()),
            (_, Some(forecast)) => (forecast.for_unit(unit), forecast.hotness()),
            _ => Default::default(),
        };
        let mut unchecked = 0;
        if let Some(profile) = &self.profile {
            let counted = match_profile(unit, profile, 1.0);
            let lacks_text =
                |(id, old, _): &&Counted| old.text.is_none() && old.executions() > 0.0 && !unit[*id].traits.library;
            unchecked = counted.iter().filter(lacks_text).count();
            let measured = claims_of_runs(unit, &counted, weights);
            let (stated, changed) = (measured.claims.filled_from(claims.stated), measured.changed);
            (claims, hotness) = (UnitClaims { stated, changed, ..UnitClaims::default() }, Hotness::of(profile));
        }
        let CompilerProfile { profile, hotness } =
            predict_unit(unit, &claims, self.is_estimate(), hotness, &self.workload, weights);
        let named = |origin: Origin| {
            let own = unit.own_functions().map(|(id, _): (FunctionId, _)| &profile.functions[id.index()]);
            let is_from =
                |it: &&FunctionProfile| it.calls_origin.max(it.lines_origin) == origin && it.calls > Some(0.0);
            own.filter(is_from)
                .map(|it| format!("{}:{}", it.key.file, it.key.symbol.as_ref().unwrap_or(&it.key.name)))
                .collect()
        };
        let modelled = if self.is_estimate() { BTreeSet::new() } else { named(Origin::Model) };
        let origins = Origins {
            measured: named(Origin::Measured),
            modelled,
            changed: claims.changed,
            unchecked,
            ..self.origins()
        };
        Counts { scaling: Scaling::new(&profile, hotness, self.goal == Goal::Size), profile, origins }
    }
}
