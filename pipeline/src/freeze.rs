//! The last step of writing any forecast: what needs the whole program is worked out, and kept in it.

use std::path::Path;

use anyhow::{Result, ensure};
use dynamis_analyzer::run_by_other_programs;
use dynamis_forecast::{Claims, Forecast};
use dynamis_launcher::match_profile;
use dynamis_model::{Profile, Program};
use dynamis_predictor::{Weights, Workload, claims_of_runs, frozen_part, predict_for_compiler};

use crate::measured::LEAST_SHARE_FOUND;

pub fn freeze(forecast: &mut Forecast, program: &Program, workload: &Workload, weights: &Weights) {
    let claims = forecast.match_to(program).claims;
    let predicted = predict_for_compiler(program, &claims, workload, weights);
    forecast.frozen = frozen_part(program, &claims, &predicted, &run_by_other_programs(program));
}

/// One measured run.
pub struct Run<'a> {
    pub path: &'a Path,
    pub profile: Profile,
    pub weight: f64,
}

/// `earlier` with the sum of `runs` in place of its counts. It keeps the lines that a model gave for functions that
/// the runs know nothing of. Returns how many functions have changed since they ran, too.
pub fn with_runs(earlier: &Forecast, runs: &[Run], program: &Program, weights: &Weights) -> Result<(Forecast, usize)> {
    let mut counted = Vec::new();
    for Run { path, profile, weight } in runs {
        let matched = match_profile(program, profile, *weight);
        let own = |function: &dynamis_model::FunctionProfile| {
            if function.library { 0.0 } else { function.executions() + function.calls.unwrap_or(0.0) }
        };
        let share = matched.iter().map(|it| own(it.1)).sum::<f64>() / profile.functions.iter().map(own).sum::<f64>();
        ensure!(
            share >= LEAST_SHARE_FOUND,
            "{} seems to be of another program: these sources hold {:.1} % of its counts. Run this in the measured project",
            path.display(),
            100.0 * share.max(0.0)
        );
        counted.extend(matched);
    }
    let measured = claims_of_runs(program, &counted, weights);
    let claims: Claims = measured.claims.filled_from(earlier.match_to(program).claims);
    let mut forecast = earlier.with_claims(program, &claims);
    forecast.runs =
        runs.iter().map(|run| (run.weight, run.path.file_name().unwrap_or_default().display().to_string())).collect();
    if !claims.functions.iter().any(|claim| !claim.measured && claim.has_lines()) {
        (forecast.model, forecast.strategy) = Default::default();
    }
    Ok((forecast, measured.changed))
}
