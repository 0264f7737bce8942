//! The estimate for one call of one function: its branches, its loops, and the calls that it makes.

use dynamis_model::{Block, CallKind, CallSite, Exit, Function, FunctionId};

use crate::context::Context;
use crate::correlations::Correlations;
use crate::dominance::Dominance;
use crate::features::branch::Successor;
use crate::features::loops::{self, Body};
use crate::features::target;
use crate::flow::blocks::{BlockFlow, loops_around, loops_left, normalise};
use crate::flow::calls::Rates;
use crate::flow::counts;
use crate::static_locals;
use crate::weights::{Task, Weights, softmax};

/// The iterations of a loop that outside code runs around a callback.
const CALLBACK_ITERATIONS: f64 = 50.0;
/// The least and the most that a guessed loop's header runs for each entry.
const TRIPS: (f64, f64) = (3.0, 5000.0);
/// LLVM hardly vectorises a loop that it takes to have under 16 trips, so no such guess is made where it could.
const KERNEL_TRIPS: f64 = 20.0;
/// The weight of a guessed trip count in the odds of its loop's exits.
const SAY_OF_TRIPS: f64 = 0.65;
/// A guessed trip count is too often wrong to make an exit rare. Only the branch's own features can put it below this.
const LEAST_GUESSED_EXIT: f64 = 1.0 / 64.0;
/// The probability of a successor that ends the program, throws or initialises a `static`, beside one that does not.
const ALMOST_NEVER: f64 = 1e-5;
/// The factor on a successor that decodes, beside one that encodes as the workload does, or the other way round. Too
/// few branches choose a mode for this to be learned.
const OTHER_MODE: f64 = 0.01;

#[derive(Clone, Debug, Default)]
pub struct Local {
    pub flow: BlockFlow,
    /// For each call site, each target's share of its calls.
    pub shares: Vec<Vec<f64>>,
}

/// Whether the model chooses among the block's successors.
pub fn is_choice(block: &Block) -> bool {
    block.successors.len() > 1 && block.exit != Exit::Invoke
}

impl Local {
    pub fn estimate<'a>(
        context: &Context<'a>,
        weights: &Weights,
        correlations: &Correlations<'a>,
        id: FunctionId,
    ) -> Self {
        let function = &context.program[id];
        let mut probabilities: Vec<_> = function.blocks.iter().map(without_choice).collect();
        let mut fixed = vec![false; function.blocks.len()];
        let mut trips: Vec<Trips> = Vec::new();
        if function.blocks.iter().any(is_choice) || !function.loops.is_empty() {
            let dominance = Dominance::of(context, function);
            let bodies = loops::bodies(context, function, &dominance);
            for (from, block) in function.blocks.iter().enumerate().filter(|(_, block)| is_choice(block)) {
                let successors: Vec<_> = (0..block.successors.len())
                    .map(|successor| Successor { context, id, dominance: &dominance, from, successor })
                    .collect();
                (probabilities[from], fixed[from]) = choose(weights, correlations, &successors, block);
            }
            trips.extend(bodies.iter().enumerate().map(|(at, body)| loop_trips(context, weights, function, at, body)));
        }
        let shares = |(_, call): (_, &CallSite)| match call.targets[..] {
            [] | [_] => vec![1.0; call.targets.len()],
            _ => {
                let score = |&to| weights.score(Task::Target, |features| target::describe(features, context, id, to));
                let mut scores: Vec<_> = call.targets.iter().map(score).collect();
                softmax(&mut scores);
                scores
            }
        };
        Self {
            flow: flow_with_loops(function, probabilities, &trips, &fixed),
            shares: function.call_sites().map(shares).collect(),
        }
    }

    /// Follows the weights that the analysis put on the blocks. Indirect calls are shared evenly.
    pub fn from_weights(function: &Function) -> Self {
        let probabilities = function.blocks.iter().map(|block| {
            let is_weighted = counts::runs(block).is_some_and(|runs| runs > 0.0);
            let mut probabilities = if is_weighted { block.weights.clone() } else { without_choice(block) };
            normalise(&mut probabilities);
            probabilities
        });
        let (trips, fixed) = (vec![None; function.loops.len()], vec![true; function.blocks.len()]);
        let mut flow = BlockFlow::solve(function, probabilities.collect(), &trips, &fixed);
        if let Some(calls @ 1..) = function.entry_count {
            counts::follow(function, calls as f64, &mut flow);
        }
        Self {
            flow,
            shares: function
                .call_sites()
                .map(|(_, call)| vec![1.0 / call.targets.len() as f64; call.targets.len()])
                .collect(),
        }
    }

    /// Gives the cases of each switch equal probabilities, as a compiler would with no profile: which case is usual
    /// depends on the input. Cases that leave a loop or never return keep theirs.
    pub fn abstain_on_switches(&mut self, function: &Function) {
        let mut probabilities = self.flow.probabilities.clone();
        for (from, block) in function.blocks.iter().enumerate().filter(|(_, block)| block.successors.len() > 2) {
            let stays = |to: u32| loops_left(function, from, to as usize).next().is_none();
            let cases = probabilities[from].iter_mut().zip(&block.successors);
            let ordinary = cases.filter(|(probability, to)| **probability > 10.0 * ALMOST_NEVER && stays(**to));
            let ordinary: Vec<_> = ordinary.map(|(probability, _)| probability).collect();
            let mean = ordinary.iter().map(|probability| **probability).sum::<f64>() / ordinary.len() as f64;
            ordinary.into_iter().for_each(|probability| *probability = mean);
        }
        if probabilities != self.flow.probabilities {
            let (trips, fixed) = (vec![None; function.loops.len()], vec![true; function.blocks.len()]);
            self.flow = BlockFlow::solve(function, probabilities, &trips, &fixed);
        }
    }

    /// Each call site with its block, how often it calls for one call of the function, and its targets' shares.
    pub fn sites<'a>(&'a self, function: &'a Function) -> impl Iterator<Item = Site<'a>> {
        let calls =
            function.blocks.iter().enumerate().flat_map(|(at, block)| block.calls.iter().map(move |call| (at, call)));
        calls.zip(&self.shares).map(|((block, call), shares)| {
            let iterations = if call.kind == CallKind::CallbackLoop { CALLBACK_ITERATIONS } else { 1.0 };
            Site { block, call, rate: self.flow.frequencies[block] * iterations, shares }
        })
    }

    /// The function's own instructions for one call.
    pub fn cost(&self, function: &Function) -> f64 {
        function.blocks.iter().zip(&self.flow.frequencies).map(|(block, runs)| f64::from(block.size) * runs).sum()
    }
}

pub struct Site<'a> {
    pub block: usize,
    pub call: &'a CallSite,
    pub rate: f64,
    shares: &'a [f64],
}

impl<'a> Site<'a> {
    /// Whether it runs on every round of the loops around it, all of which are counted.
    pub fn is_certain(&self, function: &Function) -> bool {
        let iterations =
            loops_around(function, self.block).map(|at| function.loops[at].trip_count.map(|count| count as f64));
        iterations.product::<Option<f64>>().is_some_and(|iterations| (self.rate / iterations - 1.0).abs() < 0.01)
    }

    /// Each target with its calls for one call of the caller.
    pub fn targets(&self) -> impl Iterator<Item = (usize, f64)> + use<'a> {
        let rate = self.rate;
        self.call.targets.iter().zip(self.shares).map(move |(target, share)| (target.index(), rate * share))
    }
}

pub fn rates(functions: &[Function], locals: &[Local]) -> Rates {
    let callees = |(function, local): (_, &Local)| local.sites(function).flat_map(|site| site.targets()).collect();
    functions.iter().zip(locals).map(callees).collect()
}

fn without_choice(block: &Block) -> Vec<f64> {
    let successors = block.successors.len();
    (0..successors)
        .map(|successor| if block.exit == Exit::Invoke { f64::from(successor == 0) } else { 1.0 / successors as f64 })
        .collect()
}

/// The probabilities of a block's successors, and whether they come from a rule that loop fitting must leave alone.
fn choose<'a>(
    weights: &Weights,
    correlations: &Correlations<'a>,
    successors: &[Successor],
    block: &'a Block,
) -> (Vec<f64>, bool) {
    let first = &successors[0];
    let function = &first.context.program[first.id];
    let all_callers_known = !function.traits.address_taken && !first.context.program.entries.contains(&first.id);
    if let Some((share, 1.0)) = first.share_of_callers().filter(|_| all_callers_known)
        && (share == 0.0 || share == 1.0)
    {
        let probability = share.clamp(ALMOST_NEVER, 1.0 - ALMOST_NEVER);
        return (vec![probability, 1.0 - probability], true);
    }
    if static_locals::is_guard(function, block) {
        return (vec![ALMOST_NEVER, 1.0 - ALMOST_NEVER], true);
    }
    let mut probabilities: Vec<_> = successors.iter().map(|successor| successor.score(weights)).collect();
    if !function.traits.library {
        correlations.draw(&block.exit, &mut probabilities);
    }
    let regions = || block.successors.iter().map(|&to| first.dominance.regions[to as usize]);
    if regions().any(|region| region.in_mode && !region.opposed) {
        let others = probabilities.iter_mut().zip(regions()).filter(|(_, region)| region.opposed && !region.in_mode);
        others.for_each(|(score, _)| *score += OTHER_MODE.ln());
    }
    softmax(&mut probabilities);
    let never_returns = |to: &u32| first.dominance.no_return[*to as usize];
    // In a function that always ends the program, such as a `main` that calls `exit`, no loop's exit returns.
    if first.dominance.can_return && !block.successors.iter().all(never_returns) {
        probabilities
            .iter_mut()
            .zip(&block.successors)
            .filter(|successor| never_returns(successor.1))
            .for_each(|successor| *successor.0 = ALMOST_NEVER);
        normalise(&mut probabilities);
        return (probabilities, block.successors.len() == 2 && block.successors.iter().any(never_returns));
    }
    (probabilities, matches!(&block.exit, Exit::Branch(condition) if condition.expected.is_some()))
}

/// How often a loop's header runs for each entry.
#[derive(Clone, Copy)]
enum Trips {
    Imposed(f64),
    /// A second opinion, beside the probabilities of the loop's exits.
    Guessed(f64),
}

fn loop_trips(context: &Context, weights: &Weights, function: &Function, index: usize, body: &Body) -> Trips {
    let this = &function.loops[index];
    let is_tested_first = body.exits.iter().any(|exit| exit.0 == this.header as usize)
        && function.blocks[this.header as usize].calls.is_empty();
    let bound = this.trip_count.map(|count| count as f64 + f64::from(is_tested_first));
    if let (Some(bound), 0..=1) = (bound, body.exits.len()) {
        return Trips::Imposed(bound);
    }
    let guess = weights.score(Task::Trips, |features| loops::describe(features, context, function, index, body)).exp();
    let within = |least: f64, most: f64| guess.clamp(least, most).min(bound.unwrap_or(f64::MAX));
    match body.exits.len() {
        0 => Trips::Imposed(within(TRIPS.0, TRIPS.1)),
        1 if body.is_kernel() => Trips::Imposed(within(KERNEL_TRIPS, 1.0 / LEAST_GUESSED_EXIT)),
        _ => Trips::Guessed(within(TRIPS.0, TRIPS.1)),
    }
}

/// The odds of an exit are a geometric mean of its branch's own and of those that its loop's guessed trip count
/// implies. That is better calibrated than either.
fn flow_with_loops(function: &Function, own: Vec<Vec<f64>>, trips: &[Trips], fixed: &[bool]) -> BlockFlow {
    let all: Vec<_> = trips.iter().map(|&(Trips::Imposed(trips) | Trips::Guessed(trips))| Some(trips)).collect();
    let imposed: Vec<_> =
        trips.iter().map(|it| if let Trips::Imposed(trips) = *it { Some(trips) } else { None }).collect();
    if all == imposed {
        return BlockFlow::solve(function, own, &all, fixed);
    }
    let mut probabilities = BlockFlow::solve(function, own.clone(), &all, fixed).probabilities;
    for (fitted, own) in probabilities.iter_mut().zip(&own).filter(|(fitted, own)| fitted != own) {
        fitted
            .iter_mut()
            .zip(own)
            .for_each(|(fitted, own)| *fitted = fitted.powf(SAY_OF_TRIPS) * own.powf(1.0 - SAY_OF_TRIPS));
        normalise(fitted);
        fitted.iter_mut().zip(own).for_each(|(fitted, own)| *fitted = fitted.max(own.min(LEAST_GUESSED_EXIT)));
        normalise(fitted);
    }
    BlockFlow::solve(function, probabilities, &imposed, fixed)
}
