//! The profile that a compiler is given.
//!
//! A ranking names the likeliest leaders. A compiler must act on every function, and pays for each mistake, so it gets
//! each function's expected count, which is far flatter. The counts conserve flow, and hot and cold follow a budget.

use dynamis_model::{Hotness, Profile, Program};

use crate::budget::{Budget, SMALLEST_COLD, affordable_hot_count, coldest};
use crate::context::Context;
use crate::flow::conserve::conserve;
use crate::local::{Local, rates};
use crate::predict::StaticEstimate;
use crate::rank::{Ranker, USUAL_COST, is_ranked};
use crate::weights::Task;
use crate::{Claims, Weights, Workload, assemble};

const USUAL_SIZE: f64 = 150.0;
/// As parts of the hot count: a function with more calls is never cold, and neither is one with a line that runs more
/// often by a model's counts. A higher line saves text, but slows the workloads that the model was not told of.
const NEVER_COLD: f64 = 0.3;
const COLD_BY_MODEL: f64 = 0.05;
/// In a unit alone, as multiples of the mean function's: the least count of a hot call, the most expected work of a
/// cold function of usual size, and the mean line below which a function is made small when the goal is size.
const HOT_ALONE: f64 = 2.0;
const COLD_ALONE: f64 = 0.3;
const SMALL_ALONE: f64 = 0.3;

pub struct CompilerProfile {
    pub profile: Profile,
    /// `None` if nothing runs.
    pub hotness: Option<Hotness>,
}

pub fn predict_for_compiler(
    program: &Program,
    claims: &Claims,
    workload: &Workload,
    weights: &Weights,
) -> CompilerProfile {
    let has_claims = *claims != Claims::default();
    let mut estimate = StaticEstimate::of(program, workload, weights);
    let mut profile = match has_claims {
        true => estimate.with_claims(program, claims),
        false => from_expected(program, &estimate.locals, &estimate.expected.calls, &estimate.expected.costs),
    };
    if claims.functions.iter().any(|claim| claim.measured) {
        return CompilerProfile { hotness: Hotness::of(&profile), profile };
    }
    let Some(mut hotness) = Hotness::of(&profile) else { return CompilerProfile { profile, hotness: None } };

    let budget = if has_claims { Budget::of_doubted_model(claims.doubt) } else { Budget::OF_ESTIMATE };
    // Without the compiler's help, too many calls are unknown to tell what does not run.
    let shares = estimate.expected.shares.filter(|_| program.from_compiler);
    for at in shares.iter().flat_map(|shares| coldest(program, shares, budget.risk)) {
        let function = &mut profile.functions[at];
        let is_vouched_for = function.is_stated() && function.calls != Some(0.0);
        function.cold = !is_vouched_for && (!has_claims || function.hottest_line() < COLD_BY_MODEL * hotness.hot_count);
    }
    hotness.hot_count = hotness.hot_count.max(affordable_hot_count(program, &profile, budget));
    spare_the_warm(&mut profile, hotness);
    CompilerProfile { profile, hotness: Some(hotness) }
}

/// With no forecast, the unit is all that there is. A count of 1 is then that of the program's mean function.
pub(crate) fn of_unit_alone(context: &Context, locals: &[Local], weights: &Weights) -> CompilerProfile {
    let (unit, ranker) = (context.program, Ranker::of_unit(context, locals));
    let [calls, time] = [Task::UnitCalls, Task::UnitTime].map(|task| ranker.heat(weights, task));
    let mut profile = from_expected(unit, locals, &calls, &Vec::from_iter(time.iter().map(|time| time * USUAL_COST)));
    for (id, function) in unit.own_functions().filter(|_| unit.from_compiler && weights.knows(Task::UnitTime)) {
        let density = (calls[id.index()] + time[id.index()]) / 2.0 / (f64::from(function.size()) / USUAL_SIZE).sqrt();
        profile.functions[id.index()].cold = function.size() >= SMALLEST_COLD && density < COLD_ALONE;
    }
    let affordable = affordable_hot_count(unit, &profile, Budget::OF_ESTIMATE);
    let hotness = Hotness { hot_count: affordable.max(HOT_ALONE), size_count: SMALL_ALONE };
    spare_the_warm(&mut profile, hotness);
    CompilerProfile { profile, hotness: Some(hotness) }
}

/// A function with a long loop has much time for few calls, so it gets the calls that its time implies.
fn from_expected(program: &Program, locals: &[Local], calls: &[f64], costs: &[f64]) -> Profile {
    let per_call = assemble::costs_per_call(program, locals);
    let guess =
        |at: usize| is_ranked(&program.functions[at]).then(|| calls[at].max(costs[at] / per_call[at].max(USUAL_COST)));
    let guesses: Vec<_> = (0..calls.len()).map(guess).collect();
    assemble::from_conserved(program, locals, &conserve(&rates(&program.functions, locals), &guesses))
}

pub(crate) fn spare_the_warm(profile: &mut Profile, hotness: Hotness) {
    for function in &mut profile.functions {
        function.cold &= function.calls.unwrap_or(0.0) < NEVER_COLD * hotness.hot_count;
    }
}
