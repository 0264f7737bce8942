//! The prediction for one translation unit. What it needs of other units, the forecast has frozen.

use dynamis_forecast::{IndirectTarget, UnitClaims};
use dynamis_model::{CallCount, CallKind, FunctionKey, FunctionProfile, Hotness, Origin, Profile, Program};

use crate::context::Context;
use crate::expected::{CompilerProfile, of_unit_alone, spare_the_warm};
use crate::flow::calls::propagate;
use crate::flow::conserve::conserve;
use crate::local::{Local, rates};
use crate::predict::{estimate_locals, mark_claims};
use crate::{Claims, Weights, Workload, assemble, overrides};

/// As parts of the hot count: the calls that other units are taken to make of each function, which is too few to
/// matter; the most that guesses can add; and where doubted calls are drawn to.
const FROM_OTHER_UNITS: f64 = 1e-9;
const CEILING_OF_GUESSES: f64 = 0.5;
const UNREMARKABLE: f64 = 0.01;

/// With `is_estimate`, neither a model nor a run has a say in any unit.
pub fn predict_unit(
    unit: &Program,
    claims: &UnitClaims,
    is_estimate: bool,
    hotness: Option<Hotness>,
    workload: &Workload,
    weights: &Weights,
) -> CompilerProfile {
    let context = Context::new(unit, workload);
    let mut locals = estimate_locals(&context, weights);
    if is_estimate {
        locals.iter_mut().zip(&unit.functions).for_each(|(local, function)| local.abstain_on_switches(function));
    }
    overrides::claimed_lines(unit, &claims.stated, &mut locals);
    let Some(hotness @ Hotness { hot_count, .. }) = hotness else {
        let mut alone = of_unit_alone(&context, &locals, weights);
        mark_claims(&claims.stated, &mut alone.profile);
        return alone;
    };
    let external = vec![FROM_OTHER_UNITS * hot_count; locals.len()];
    let calls = calls(unit, claims, hot_count, &external, &mut locals);
    let mut profile = match claims.stated.functions.is_empty() {
        true => assemble::from_conserved(unit, &locals, &conserved(unit, claims, &locals, &calls, &external)),
        false => assemble::profile(unit, &locals, &calls, &external),
    };
    let cold = claims.estimates.iter().filter(|claim| claim.calls == Some(0.0));
    cold.flat_map(|claim| &claim.functions).for_each(|id| profile.functions[id.index()].cold = true);
    for claim in claims.stated.functions.iter().filter(|claim| claim.calls.is_some()) {
        claim.functions.iter().for_each(|id| profile.functions[id.index()].calls_origin = Origin::Model);
    }
    mark_claims(&claims.stated, &mut profile);
    add_targets(unit, &claims.targets, &locals, &mut profile);
    spare_the_warm(&mut profile, hotness);
    CompilerProfile { profile, hotness: Some(hotness) }
}

/// The unit's branches are estimated without the other units, so the frozen calls no longer conserve flow exactly.
fn conserved(unit: &Program, claims: &UnitClaims, locals: &[Local], calls: &[f64], external: &[f64]) -> Vec<f64> {
    let mut guesses = vec![None; calls.len()];
    let counted = claims.estimates.iter().filter(|claim| claim.calls != Some(0.0));
    counted.flat_map(|claim| &claim.functions).for_each(|id| guesses[id.index()] = Some(calls[id.index()]));
    // A trickle into every function gives each of them its branch probabilities.
    conserve(&rates(&unit.functions, locals), &guesses).iter().zip(external).map(|(calls, more)| calls + more).collect()
}

fn calls(unit: &Program, claims: &UnitClaims, hot_count: f64, external: &[f64], locals: &mut [Local]) -> Vec<f64> {
    let estimates = claims.estimates.iter().filter(|claim| claim.calls != Some(0.0));
    let functions = estimates.chain(&claims.stated.functions).cloned().collect();
    let (counted, doubt) = (Claims { functions, ..Claims::default() }, claims.stated.doubt);
    let mut inflow = propagate(&rates(&unit.functions, locals), external, &vec![false; locals.len()], |_, flow| flow);
    if counted.functions.is_empty() {
        return inflow;
    }
    let blended = |calls: f64| calls.powf(1.0 - doubt) * (UNREMARKABLE * hot_count).powf(doubt);
    let mut calls = Vec::new();
    // A template's instances share its calls by what flows into each, which is better known the second time.
    for is_first in [true, false] {
        let pinned = overrides::pinned_calls(unit, &counted, &inflow);
        let pinned: Vec<_> = pinned.into_iter().map(|calls| calls.map(blended)).collect();
        if is_first {
            overrides::claimed_targets(unit, &pinned, locals);
        }
        let (unscaled, ceiling) = (vec![1.0; locals.len()], CEILING_OF_GUESSES * hot_count);
        calls = overrides::fill_in(unit, &counted, locals, &pinned, external, &unscaled, ceiling);
        inflow = external.to_vec();
        for (callees, calls) in rates(&unit.functions, locals).iter().zip(&calls) {
            callees.iter().for_each(|&(callee, rate)| inflow[callee] += calls * rate);
        }
    }
    calls
}

/// The whole program's targets replace those that the unit found, which are only its own functions.
fn add_targets(unit: &Program, targets: &[IndirectTarget], locals: &[Local], profile: &mut Profile) {
    for IndirectTarget { caller, line, .. } in targets {
        profile.functions[caller.index()].callees.retain(|call| !call.indirect || call.place.line != *line);
    }
    for IndirectTarget { caller, line, symbol, share } in targets {
        let key = FunctionKey { name: symbol.clone(), symbol: Some(symbol.clone()), ..FunctionKey::default() };
        let callee = profile.functions.len();
        profile.functions.push(FunctionProfile { key, library: true, ..FunctionProfile::default() });
        let function = &mut profile.functions[caller.index()];
        for site in locals[caller.index()].sites(&unit[*caller]) {
            if site.call.place.line == *line && matches!(site.call.kind, CallKind::Pointer | CallKind::Virtual) {
                let count = function.calls.unwrap_or(0.0) * site.rate * share;
                function.callees.push(CallCount { place: site.call.place, callee, count, indirect: true });
            }
        }
    }
}
