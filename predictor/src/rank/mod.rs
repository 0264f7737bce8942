//! The learned ranking of functions.
//!
//! Flow multiplies a guess for every branch and loop between `main` and a function, so in a large program it is off
//! by many powers of ten, and favours whatever lies deepest. The ranker scores each function from several views of
//! the call graph and from the function itself. It does so in rounds, and each round sees what the last one made of
//! a function's callers and callees. A score is the logarithm of a function's *heat*: how near it is expected to
//! come to the top 15. That is flatter than real calls are, so calls go by its square.

pub mod graph;
pub mod views;

use std::collections::BTreeMap;

use dynamis_model::Function;

pub use crate::context::is_ranked;
use crate::context::{Context, external_calls};
use crate::features::function::{self, Use};
use crate::flow::calls::propagate;
use crate::local::{Local, rates};
use crate::weights::{Features, Task, Weights};
use crate::{Workload, assemble};
use graph::Graph;
use views::{View, Viewer};

pub const ROUNDS: [Task; 3] = [Task::FirstRound, Task::SecondRound, Task::Calls];
/// Up to the first number of reachable functions, paths are short and flow is right; from the second, it is not used.
const SMALL_TO_LARGE: (f64, f64) = (20.0, 60.0);
/// A smaller input, such as a script, says nothing of how long the run is.
pub const BULK_INPUT_BYTES: u64 = 64 << 10;
/// The unoptimised instructions of a usual call, and of a usual function's body.
pub(crate) const USUAL_COST: f64 = 30.0;

pub struct Ranker<'a> {
    context: &'a Context<'a>,
    viewer: Viewer<'a>,
    uses: Vec<Use>,
    /// The views that follow from the last round.
    later: Vec<View>,
    /// Calls when flow is conserved.
    pub flow: Vec<f64>,
    /// The part of those that rests on no guess.
    certain: Vec<f64>,
}

/// Each function's calls and own cost in the whole run.
pub struct Estimate {
    pub calls: Vec<f64>,
    pub costs: Vec<f64>,
}

/// The same as expected values, which are flatter.
pub struct Expectation {
    pub calls: Vec<f64>,
    pub costs: Vec<f64>,
    /// Each function's expected part of the work. `None` in a program that is too small for the ranker.
    pub shares: Option<Vec<f64>>,
}

impl<'a> Ranker<'a> {
    pub fn new(context: &'a Context<'a>, locals: &[Local]) -> Self {
        Self::with_external_calls(context, locals, external_calls(context.program))
    }

    /// For a unit alone, in which any function that other units can reach may be where the work starts.
    /// With no compiler, too many calls are unknown to leave out any function.
    pub fn of_unit(context: &'a Context<'a>, locals: &[Local]) -> Self {
        let is_open = |function: &Function| {
            !function.traits.library
                && (!function.traits.internal || function.traits.address_taken || !context.program.from_compiler)
        };
        let external = context.program.functions.iter().map(|function| f64::from(is_open(function))).collect();
        Self::with_external_calls(context, locals, external)
    }

    fn with_external_calls(context: &'a Context<'a>, locals: &[Local], external: Vec<f64>) -> Self {
        let program = context.program;
        let graph = Graph::of(program, locals);
        let conserved = |rates| propagate(&rates, &external, &vec![false; locals.len()], |_, inflow| inflow);
        let flow = conserved(rates(&program.functions, locals));
        let certain =
            conserved(graph.rates_by(|edge| f64::from(edge.is_certain) * (edge.probability + edge.iterations).exp()));
        let viewer = Viewer::new(context, &graph, &external, &flow);
        let uses = function::uses(program, &graph, &assemble::costs_per_call(program, locals));
        Self { context, viewer, uses, later: Vec::new(), flow, certain }
    }

    pub fn describe(&self, features: &mut dyn Features, at: usize) {
        function::describe(features, self.context, at, &self.uses[at], self.viewer.first.iter().chain(&self.later));
        features.add(&["functions"], (self.flow.len() as f64).ln() / 4.0);
    }

    pub fn heat(&self, weights: &Weights, task: Task) -> Vec<f64> {
        let heat = |at: usize| weights.score(task, |features| self.describe(features, at)).exp();
        (0..self.flow.len()).map(|at| if self.flow[at] > 0.0 { heat(at) } else { 0.0 }).collect()
    }

    /// Scores one round, and shows its result to the next.
    pub fn advance(&mut self, weights: &Weights, round: Task) -> Vec<f64> {
        let heat = self.heat(weights, round);
        self.later = self.viewer.after(&heat);
        heat
    }

    /// From 0 to 1: how much the ranker counts against flow.
    fn trust(&self) -> f64 {
        let functions = self.context.program.functions.iter().zip(&self.flow);
        let reachable = functions.filter(|(function, calls)| is_ranked(function) && **calls > 0.0).count() as f64;
        ((reachable - SMALL_TO_LARGE.0) / (SMALL_TO_LARGE.1 - SMALL_TO_LARGE.0)).clamp(0.0, 1.0)
    }

    pub fn finish(&mut self, weights: &Weights, workload: &Workload) -> (Estimate, Expectation) {
        let by_calls = ROUNDS.map(|round| self.advance(weights, round)).into_iter().last().unwrap_or_default();
        let (by_time, total) = (self.heat(weights, Task::Time), whole_run(weights, workload));
        (self.estimate(&by_calls, &by_time, total), self.expectation(&by_calls, &by_time, total))
    }

    fn estimate(&self, by_calls: &[f64], by_time: &[f64], total: f64) -> Estimate {
        let squared = |heat: &[f64]| Vec::from_iter(heat.iter().map(|heat| heat * heat));
        let calls = self.calls(&squared(by_calls), total);
        let implied = self.costs(&calls);
        Estimate { calls, costs: self.blend(&implied, &squared(by_time), self.total(&implied)) }
    }

    fn expectation(&self, by_calls: &[f64], by_time: &[f64], total: f64) -> Expectation {
        let calls = self.calls(by_calls, total);
        let costs = self.blend(&self.costs(&calls), by_time, USUAL_COST * self.total(&calls));
        let totals = [&calls, &costs].map(|values| self.total(values).max(f64::MIN_POSITIVE));
        let shares = calls.iter().zip(&costs).map(|(calls, cost)| (calls / totals[0] + cost / totals[1]) / 2.0);
        Expectation { shares: (self.trust() == 1.0).then(|| shares.collect()), calls, costs }
    }

    fn calls(&self, learned: &[f64], total: f64) -> Vec<f64> {
        let guessed: Vec<_> = self.flow.iter().zip(&self.certain).map(|(all, sure)| (all - sure).max(0.0)).collect();
        self.blend(&guessed, learned, total).iter().zip(&self.certain).map(|(guessed, sure)| guessed + sure).collect()
    }

    fn costs(&self, calls: &[f64]) -> Vec<f64> {
        calls.iter().zip(&self.uses).map(|(calls, used)| calls * used.cost_per_call).collect()
    }

    /// For each of `functions`, what each feature adds to its score beyond what it adds to that of the average
    /// reachable function.
    pub fn contributions(mut self, weights: &Weights, functions: &[usize]) -> Vec<BTreeMap<String, f64>> {
        if self.trust() == 0.0 {
            return vec![BTreeMap::new(); functions.len()];
        }
        ROUNDS[..ROUNDS.len() - 1].iter().for_each(|&round| _ = self.advance(weights, round));
        let add = |mut contributions: BTreeMap<String, f64>, function: usize, part: f64| {
            for (name, push) in weights.contributions(Task::Calls, |features| self.describe(features, function)) {
                let view = name.strip_suffix(" place").or(name.strip_suffix(" value"));
                *contributions.entry(view.unwrap_or(&name).to_owned()).or_default() += part * push;
            }
            contributions
        };
        let reachable: Vec<_> = (0..self.flow.len()).filter(|&other| self.flow[other] > 0.0).collect();
        let less_average =
            reachable.iter().fold(BTreeMap::new(), |sum, &at| add(sum, at, -1.0 / reachable.len() as f64));
        let own = |&at: &usize| if self.flow[at] > 0.0 { add(less_average.clone(), at, 1.0) } else { BTreeMap::new() };
        functions.iter().map(own).collect()
    }

    /// A weighted geometric mean of `values` and of `learned`, which is first scaled to `total`.
    fn blend(&self, values: &[f64], learned: &[f64], total: f64) -> Vec<f64> {
        let (scale, trust) = (total / self.total(learned).max(f64::MIN_POSITIVE), self.trust());
        let mean = |(&value, learned): (&f64, &f64)| {
            if value > 0.0 { value.powf(1.0 - trust) * (learned * scale).powf(trust) } else { 0.0 }
        };
        values.iter().zip(learned).map(mean).collect()
    }

    fn total(&self, values: &[f64]) -> f64 {
        self.context.program.functions.iter().zip(values).filter(|pair| is_ranked(pair.0)).map(|pair| pair.1).sum()
    }
}

/// All calls in one run: in proportion to a bulk input, or else as in the runs that the model was trained on.
fn whole_run(weights: &Weights, workload: &Workload) -> f64 {
    let learned = |name| weights.score(Task::Run, |features| features.flag(&[name])).exp();
    match workload.input_bytes {
        Some(bytes @ BULK_INPUT_BYTES..) => bytes as f64 * learned("calls-per-byte"),
        _ => learned("calls"),
    }
}
