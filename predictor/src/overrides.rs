//! Claims override the estimate where they speak, and the estimate fills in around them.

use std::borrow::Cow;

use dynamis_forecast::{PhysicalLines, is_delegating_variant};
use dynamis_model::{CallKind, FunctionId, Program};

use crate::flow::blocks::normalise;
use crate::flow::{branches, calls, lines};
use crate::local::{Local, rates};
use crate::{Claims, static_locals};

/// An answer with counts for this many functions means to list the hot ones, so guesses stay below its own.
const A_WHOLE_ANSWER: usize = 15;
/// The share of an indirect call that stays with the targets that no claim names.
const UNNAMED_TARGETS: f64 = 0.02;

/// Replaces the flow inside each function that has claimed lines.
pub fn claimed_lines(program: &Program, claims: &Claims, locals: &mut [Local]) {
    let physical = PhysicalLines::new(program);
    for claim in claims.functions.iter().filter(|claim| claim.has_lines()) {
        for &id in &claim.functions {
            let flow = &mut locals[id.index()].flow;
            // The syntax alone gives a line other branches than the compiler does.
            let edges = if program.from_compiler { &claim.branches[..] } else { &[] };
            // A run counts the compiler's lines, and a reader the lines of the file.
            let (function, counts, probabilities) = if claim.measured {
                (Cow::Borrowed(&program[id]), edges, Vec::new())
            } else {
                let mut function = physical.function(&program[id]);
                let guards = static_locals::run_once(&mut function, claim);
                (function, &[][..], [edges, &guards].concat())
            };
            let (mut claimed, is_stated) = branches::steer(&function, flow, &probabilities);
            if !claim.ranges.is_empty() {
                claimed = lines::fit(&function, &claimed, claim, &is_stated);
            }
            if !counts.is_empty() {
                claimed = branches::impose(&function, &claimed, counts);
            }
            let mix = |estimate: &mut f64, claimed: &f64| {
                *estimate = claims.doubt * *estimate + (1.0 - claims.doubt) * claimed
            };
            flow.frequencies.iter_mut().zip(&claimed.frequencies).for_each(|(a, b)| mix(a, b));
            flow.probabilities
                .iter_mut()
                .flatten()
                .zip(claimed.probabilities.iter().flatten())
                .for_each(|(a, b)| mix(a, b));
        }
    }
}

/// The calls that the claims fix. A ranking with no counts gets the counts that the estimate gives its own top places.
pub fn pinned_calls(program: &Program, claims: &Claims, estimate: &[f64]) -> Vec<Option<f64>> {
    let mut pinned = vec![None; estimate.len()];
    let mut pin = |functions: &[FunctionId], total: f64| {
        let mut shares: Vec<_> = functions.iter().map(|id| estimate[id.index()]).collect();
        normalise(&mut shares);
        // A call that passes through a deleting destructor runs the body too.
        let passed_on = functions.iter().zip(&shares).filter(|pair| is_delegating_variant(program, *pair.0));
        let in_bodies = (1.0 - passed_on.map(|pair| pair.1).sum::<f64>()).max(0.5);
        functions
            .iter()
            .zip(shares)
            .for_each(|(id, share)| pinned[id.index()] = Some(total * (share / in_bodies).min(1.0)));
    };
    let counted = claims.functions.iter().filter_map(|claim| Some((&claim.functions, claim.calls?)));
    let highest = counted.clone().map(|claim| claim.1).reduce(f64::max);
    let highest = highest.unwrap_or_else(|| estimate.iter().copied().fold(1e3, f64::max));
    for (place, functions) in claims.by_calls.iter().enumerate().rev() {
        pin(functions, highest / (place + 1) as f64);
    }
    counted.for_each(|(functions, total)| pin(functions, total));
    pinned
}

/// Sends an indirect call to the targets whose claimed calls no direct call accounts for.
pub fn claimed_targets(program: &Program, pinned: &[Option<f64>], locals: &mut [Local]) {
    let direct = stated_inflow(program, pinned, locals, |_| true);
    let unexplained = |id: &FunctionId| pinned[id.index()].map(|calls| (calls - direct[id.index()]).max(0.05 * calls));
    for (caller, (function, local)) in program.functions.iter().zip(locals).enumerate() {
        let site_rates: Vec<_> = local.sites(function).map(|site| site.rate).collect();
        for (((_, call), shares), rate) in function.call_sites().zip(&mut local.shares).zip(site_rates) {
            let named: f64 = call.targets.iter().filter_map(unexplained).sum();
            if call.targets.len() > 1 && call.targets.iter().any(|target| pinned[target.index()].is_some()) {
                let rest = (pinned[caller].unwrap_or(0.0) * rate - named).max(UNNAMED_TARGETS * named);
                let unnamed = call.targets.iter().zip(&*shares).filter(|pair| unexplained(pair.0).is_none());
                let unnamed_share = unnamed.map(|pair| pair.1).sum::<f64>().max(f64::MIN_POSITIVE);
                for (target, share) in call.targets.iter().zip(shares.iter_mut()) {
                    *share = unexplained(target).unwrap_or_else(|| *share / unnamed_share * rest.max(1e-9));
                }
                normalise(shares);
            }
        }
    }
}

/// Gives the targets that a claim names for an indirect call their shares. The other targets divide what is left.
pub fn stated_targets(program: &Program, claims: &Claims, locals: &mut [Local]) {
    let physical = PhysicalLines::new(program);
    let stating = claims.functions.iter().filter(|claim| !claim.targets.is_empty());
    for (claim, &id) in stating.flat_map(|claim| claim.functions.iter().map(move |id| (claim, id))) {
        let function = physical.function(&program[id]);
        for ((_, call), shares) in function.call_sites().zip(&mut locals[id.index()].shares) {
            let mut stated = vec![0.0; shares.len()];
            for target in claim.targets.iter().filter(|target| target.line == call.place.line) {
                let named = || (0..shares.len()).filter(|&at| target.functions.contains(&call.targets[at]));
                let mut parts: Vec<_> = named().map(|at| shares[at]).collect();
                normalise(&mut parts);
                named().zip(parts).for_each(|(at, part)| stated[at] = (1.0 - claims.doubt) * target.share * part);
            }
            let left = (1.0 - stated.iter().sum::<f64>()).max(0.0);
            let unnamed: f64 = shares.iter().zip(&stated).filter(|pair| *pair.1 == 0.0).map(|pair| pair.0).sum();
            if left < 1.0 {
                for (share, stated) in shares.iter_mut().zip(stated) {
                    *share = if stated > 0.0 { stated } else { left * *share / unnamed.max(f64::MIN_POSITIVE) };
                }
                normalise(shares);
            }
        }
    }
}

/// The direct calls that reach each function from the chosen callers with claimed calls.
fn stated_inflow(
    program: &Program,
    pinned: &[Option<f64>],
    locals: &[Local],
    chosen: impl Fn(usize) -> bool,
) -> Vec<f64> {
    let mut inflow = vec![0.0; pinned.len()];
    for (caller, calls) in
        pinned.iter().enumerate().filter_map(|(at, calls)| Some((at, (*calls)?))).filter(|pin| chosen(pin.0))
    {
        let sites = locals[caller].sites(&program.functions[caller]).filter(|site| site.call.kind == CallKind::Direct);
        sites.flat_map(|site| site.targets()).for_each(|(callee, rate)| inflow[callee] += calls * rate);
    }
    inflow
}

/// Calls of every function, given the pinned ones. What does not come from them is scaled by `correction`.
pub fn fill_in(
    program: &Program,
    claims: &Claims,
    locals: &[Local],
    pinned: &[Option<f64>],
    external: &[f64],
    correction: &[f64],
    ceiling: f64,
) -> Vec<f64> {
    let rates = rates(&program.functions, locals);
    let mut has_lines = vec![false; pinned.len()];
    for claim in claims.functions.iter().filter(|claim| claim.has_lines() || claim.measured) {
        claim.functions.iter().for_each(|id| has_lines[id.index()] = true);
    }
    let stated = stated_inflow(program, pinned, locals, |caller| has_lines[caller]);
    let bounded = |function: usize, calls: f64| {
        // Library code is never listed in an answer, so its absence says nothing.
        if program.functions[function].traits.library {
            return calls;
        }
        stated[function].min(calls) + soft_minimum((calls - stated[function]).max(0.0), ceiling)
    };

    let is_pinned: Vec<_> = pinned.iter().map(Option::is_some).collect();
    let nothing = vec![0.0; pinned.len()];
    let from_claims =
        calls::propagate(&rates, &nothing, &is_pinned, |at, inflow| pinned[at].unwrap_or_else(|| bounded(at, inflow)));
    let from_entry =
        calls::propagate(
            &rates,
            external,
            &is_pinned,
            |at, inflow| if is_pinned[at] { 0.0 } else { bounded(at, inflow) },
        );
    (0..pinned.len()).map(|at| from_claims[at] + soft_minimum(from_entry[at] * correction[at], ceiling)).collect()
}

/// What guessed loops may add to a function that a whole answer leaves out.
pub fn ceiling_of_guesses(claims: &Claims) -> f64 {
    let mut counts: Vec<_> =
        claims.functions.iter().filter_map(|claim| claim.calls).filter(|&calls| calls > 0.0).collect();
    counts.sort_by(f64::total_cmp);
    if counts.len() >= A_WHOLE_ANSWER { counts[counts.len() / 4] } else { f64::INFINITY }
}

/// Stays below `ceiling` and keeps the order of values.
fn soft_minimum(value: f64, ceiling: f64) -> f64 {
    value / (1.0 + value / ceiling)
}

/// Makes `values` agree with a ranking: the ranked functions trade values to stand in order, and all others come after.
/// A guessed value is raised to one that suits its place; a `stated` one is not.
pub fn impose_ranking(program: &Program, ranking: &[Vec<FunctionId>], stated: &[usize], values: &mut [f64]) {
    let mut is_ranked = vec![false; values.len()];
    // Of several functions of one name, the ranking means the hottest.
    let leaders = ranking
        .iter()
        .filter_map(|group| group.iter().map(|id| id.index()).max_by(|&a, &b| values[a].total_cmp(&values[b])));
    let leaders: Vec<_> = leaders.filter(|&leader| !std::mem::replace(&mut is_ranked[leader], true)).collect();
    if leaders.is_empty() {
        return;
    }
    let mut places: Vec<_> = leaders.iter().map(|&leader| values[leader]).collect();
    places.sort_by(|a, b| b.total_cmp(a));
    let highest = places[0].max(1.0);
    let mut previous = f64::INFINITY;
    for (place, (leader, value)) in leaders.into_iter().zip(places).enumerate() {
        let least = if stated.contains(&leader) { 0.0 } else { highest / ((place + 1) as f64).powi(2) };
        previous = value.max(least).min(previous * 0.999);
        values[leader] = previous;
    }
    let knee = previous / 2.0;
    for (id, _) in program.own_functions().filter(|(id, _)| !is_ranked[id.index()]) {
        let value = &mut values[id.index()];
        *value = value.min(knee) + soft_minimum((*value - knee).max(0.0), 0.99 * knee);
    }
}

/// Moves claimed values towards the estimate's, on a logarithmic scale, as far as they are doubted.
pub fn blend(claimed: &mut [f64], estimate: &[f64], doubt: f64) {
    let total = |values: &[f64]| values.iter().sum::<f64>().max(f64::MIN_POSITIVE);
    let (scale, floor) = (total(claimed) / total(estimate), total(claimed) * 1e-9);
    for (claimed, estimate) in claimed.iter_mut().zip(estimate).filter(|pair| doubt > 0.0 && *pair.0 + pair.1 > 0.0) {
        *claimed = (*claimed + floor).powf(1.0 - doubt) * (estimate * scale + floor).powf(doubt);
    }
}
