//! The whole prediction: estimate each function, propagate, then let the claims override.

use dynamis_model::{Origin, Profile, Program, Scale};
use rayon::prelude::*;

use crate::context::{Context, external_calls};
use crate::correlations::Correlations;
use crate::flow::calls::propagate;
use crate::local::{Local, rates};
use crate::rank::{Estimate, Expectation, Ranker};
use crate::{Claims, Weights, Workload, assemble, overrides};

#[derive(Clone, Debug)]
pub struct Prediction {
    /// Its functions are in the program's order.
    pub profile: Profile,
    pub(crate) locals: Vec<Local>,
    pub(crate) weights: Weights,
}

pub fn predict(program: &Program, claims: &Claims, workload: &Workload) -> Prediction {
    predict_with(program, claims, workload, Weights::built_in())
}

pub fn predict_with(program: &Program, claims: &Claims, workload: &Workload, weights: &Weights) -> Prediction {
    let mut estimate = StaticEstimate::of(program, workload, weights);
    let profile = estimate.with_claims(program, claims);
    Prediction { profile, locals: estimate.locals, weights: weights.clone() }
}

/// What the weights alone say of a whole program.
pub(crate) struct StaticEstimate {
    pub locals: Vec<Local>,
    pub expected: Expectation,
    ranked: Estimate,
    /// The factor by which the ranker changed each function's conserved calls.
    correction: Vec<f64>,
}

impl StaticEstimate {
    pub fn of(program: &Program, workload: &Workload, weights: &Weights) -> Self {
        let context = Context::new(program, workload);
        let locals = estimate_locals(&context, weights);
        let mut ranker = Ranker::new(&context, &locals);
        let (ranked, expected) = ranker.finish(weights, workload);
        Self { correction: ratios(&ranked.calls, &ranker.flow), locals, expected, ranked }
    }

    /// Leaves the claimed lines and targets in `locals`.
    pub fn with_claims(&mut self, program: &Program, claims: &Claims) -> Profile {
        let Self { locals, ranked: Estimate { calls: estimate, costs: estimated_costs }, correction, .. } = self;
        let external = external_calls(program);
        overrides::claimed_lines(program, claims, locals);
        let pinned = overrides::pinned_calls(program, claims, estimate);
        overrides::claimed_targets(program, &pinned, locals);
        overrides::stated_targets(program, claims, locals);
        let has_claims = *claims != Claims::default();
        let ceiling = overrides::ceiling_of_guesses(claims);
        let mut calls = match has_claims {
            true => overrides::fill_in(program, claims, locals, &pinned, &external, correction, ceiling),
            false => estimate.clone(),
        };
        let counted = claims.functions.iter().filter(|claim| claim.calls.is_some_and(|calls| calls > 0.0));
        let counted: Vec<_> = counted.flat_map(|claim| &claim.functions).map(|id| id.index()).collect();
        overrides::impose_ranking(program, &claims.by_calls, &counted, &mut calls);
        overrides::blend(&mut calls, estimate, claims.doubt);

        let mut profile = assemble::profile(program, locals, &calls, &external);
        let implied: Vec<_> = profile.functions.iter().map(|function| function.cost.unwrap_or(0.0)).collect();
        let mut costs = if has_claims { implied } else { estimated_costs.clone() };
        overrides::impose_ranking(program, &claims.by_time, &[], &mut costs);
        overrides::blend(&mut costs, estimated_costs, claims.doubt);
        for ((function, cost), pinned) in profile.functions.iter_mut().zip(costs).zip(pinned) {
            function.cost = Some(cost);
            function.calls_origin = if pinned.is_some() { Origin::Model } else { Origin::Estimate };
        }
        mark_claims(claims, &mut profile);
        profile
    }
}

/// The profile that follows from the weights that the analysis put on the branches: measured counts, or LLVM's guesses.
pub fn from_weights(program: &Program) -> Profile {
    let mut locals: Vec<_> = program.functions.par_iter().map(Local::from_weights).collect();
    let external = external_calls(program);
    if program.functions.iter().all(|function| function.entry_count.is_none()) {
        return assemble::profile(program, &locals, &conserved_calls(program, &locals, &external), &external);
    }
    let calls: Vec<_> = program.functions.iter().map(|function| function.entry_count.unwrap_or(0) as f64).collect();
    let pinned: Vec<_> = calls.iter().copied().map(Some).collect();
    overrides::claimed_targets(program, &pinned, &mut locals);
    let mut profile = assemble::profile(program, &locals, &calls, &external);
    for function in &mut profile.functions {
        (function.calls_origin, function.lines_origin, function.confidence) = (Origin::Measured, Origin::Measured, 1.0);
    }
    Profile { scale: Scale::Absolute, ..profile }
}

pub fn estimate_locals(context: &Context, weights: &Weights) -> Vec<Local> {
    let (ids, correlations) = (Vec::from_iter(context.program.ids()), Correlations::of(context, weights));
    ids.into_par_iter().map(|id| Local::estimate(context, weights, &correlations, id)).collect()
}

fn conserved_calls(program: &Program, locals: &[Local], external: &[f64]) -> Vec<f64> {
    propagate(&rates(&program.functions, locals), external, &vec![false; locals.len()], |_, inflow| inflow)
}

fn ratios(values: &[f64], bases: &[f64]) -> Vec<f64> {
    values.iter().zip(bases).map(|(value, &base)| if base > 0.0 { value / base } else { 1.0 }).collect()
}

pub(crate) fn mark_claims(claims: &Claims, profile: &mut Profile) {
    for claim in &claims.functions {
        if claim.calls.is_some() {
            profile.scale = Scale::Absolute;
        }
        for id in claim.functions.iter().filter(|_| claim.has_lines() || claim.measured) {
            let function = &mut profile.functions[id.index()];
            function.lines_origin = Origin::Model;
            if claim.measured {
                (function.calls_origin, function.lines_origin) = (Origin::Measured, Origin::Measured);
            }
            function.confidence = 1.0 - claims.doubt * (1.0 - function.confidence);
        }
    }
}
