//! The examples that one measured run gives: of branches, loops, call targets and hot functions.

use dynamis_model::FunctionId;

use crate::fit::{Example, Examples, Group};
use crate::units::Unit;
use dynamis_predictor::context::Context;
use dynamis_predictor::dominance::Dominance;
use dynamis_predictor::features::branch::Successor;
use dynamis_predictor::features::{loops, target};
use dynamis_predictor::flow::blocks::normalise;
use dynamis_predictor::flow::counts;
use dynamis_predictor::local::{Local, is_choice};
use dynamis_predictor::rank::{Ranker, is_ranked};
use dynamis_predictor::weights::Task;
use dynamis_predictor::{Workload, assemble, overrides};

/// No function counts for more than the one at this place, so that the ranker learns a list and not its leader.
const LEADING_PLACE: usize = 14;
/// The functions of a program compete in groups of about this many, so that one program gives many steps of descent.
const COMPETITORS: usize = 128;
/// A program with many examples counts for more than one with few, but not in proportion.
const PROGRAM_POWER: f64 = 0.7;
/// What runs more often counts for more. With a higher power, a few inner loops drown the rest, and the probabilities
/// of unseen programs are worse, even by executions.
const EXECUTIONS_POWER: f64 = 0.15;
/// What ran less often than this share of the hottest example teaches too little to be worth its time.
const NEGLIGIBLE_SHARE: f64 = 1e-7;

/// A run as it really went.
pub struct Measured<'a> {
    pub program: usize,
    pub context: Context<'a>,
    pub units: Vec<(&'a Unit, Context<'a>)>,
    locals: Vec<Local>,
    pub calls: Vec<f64>,
    costs: Vec<f64>,
}

/// A function as it is seen in the whole program or in one unit, and which of the program's it is.
#[derive(Clone, Copy)]
struct Seen<'a> {
    context: &'a Context<'a>,
    id: FunctionId,
    origin: usize,
}

impl<'a> Measured<'a> {
    pub fn new(program: usize, context: Context<'a>, units: &'a [Unit]) -> Self {
        let functions = &context.program.functions;
        let mut locals: Vec<_> = functions.iter().map(Local::from_weights).collect();
        let calls: Vec<_> = functions.iter().map(|function| function.entry_count.unwrap_or(0) as f64).collect();
        overrides::claimed_targets(context.program, &calls.iter().copied().map(Some).collect::<Vec<_>>(), &mut locals);
        let costs = assemble::costs_per_call(context.program, &locals);
        let costs = costs.iter().zip(&calls).map(|(cost, calls)| cost * calls).collect();
        let units = units.iter().map(|unit| (unit, Context::new(&unit.program, &Workload::default()))).collect();
        Self { program, context, units, locals, calls, costs }
    }

    /// A forecast is made from the whole program, and a compile sees one unit, so each function is shown both ways.
    fn executed(&self) -> Vec<Seen<'_>> {
        let whole = self.context.program.ids().map(|id| Seen { context: &self.context, id, origin: id.index() });
        let mut is_shown = vec![false; self.calls.len()];
        let in_units = self.units.iter().flat_map(|(unit, context)| {
            unit.program.ids().zip(&unit.origins).map(move |(id, origin)| Seen { context, id, origin: origin.index() })
        });
        let in_units = in_units.filter(|seen| !std::mem::replace(&mut is_shown[seen.origin], true));
        whole.chain(in_units).filter(|seen| self.calls[seen.origin] > 0.0).collect()
    }

    pub fn add_local_examples(&self, [branches, trips, targets]: &mut [Examples; 3]) {
        let firsts = [branches.groups.len(), trips.groups.len(), targets.groups.len()];
        let least = NEGLIGIBLE_SHARE * self.costs.iter().sum::<f64>();
        for seen in self.executed().into_iter().filter(|seen| self.costs[seen.origin] >= least) {
            let dominance = Dominance::of(seen.context, &seen.context.program[seen.id]);
            self.add_branches(seen, &dominance, branches);
            self.add_trips(seen, &dominance, trips);
        }
        self.context.program.own_functions().for_each(|(id, _)| self.add_targets(id, targets));
        for (examples, first) in [branches, trips, targets].into_iter().zip(firsts) {
            let groups = &mut examples.groups[first..];
            let scale =
                (groups.len() as f64).powf(PROGRAM_POWER) / groups.iter().map(|group| group.weight).sum::<f64>();
            groups.iter_mut().for_each(|group| group.weight *= scale);
        }
    }

    fn group(&self, executions: f64, examples: Vec<Example>) -> Group {
        Group { program: self.program, weight: executions.powf(EXECUTIONS_POWER), examples }
    }

    fn add_branches(&self, Seen { context, id, origin }: Seen, dominance: &Dominance, examples: &mut Examples) {
        let flow = &self.locals[origin].flow;
        for (from, block) in context.program[id].blocks.iter().enumerate() {
            let runs = counts::runs(block).unwrap_or(0.0);
            if is_choice(block) && runs >= 1.0 {
                let example = |(successor, &probability)| {
                    examples.example(probability, |features| {
                        Successor { context, id, dominance, from, successor }.describe(features)
                    })
                };
                let successors = flow.probabilities[from].iter().enumerate().map(example).collect();
                examples.groups.push(self.group(runs, successors));
            }
        }
    }

    fn add_trips(&self, Seen { context, id, origin }: Seen, dominance: &Dominance, examples: &mut Examples) {
        let (function, flow) = (&context.program[id], &self.locals[origin].flow);
        let entries = flow.loop_entries(function);
        for (at, body) in loops::bodies(context, function, dominance).iter().enumerate() {
            let iterations = flow.frequencies[function.loops[at].header as usize];
            if entries[at] * self.calls[origin] > 0.5 {
                let trips = (iterations / entries[at]).clamp(1.0, 1e4).ln();
                let example =
                    examples.example(trips, |features| loops::describe(features, context, function, at, body));
                examples.groups.push(self.group(iterations * self.calls[origin], vec![example]));
            }
        }
    }

    /// Counters do not say where an indirect call went, so its targets share it by their calls that no direct call explains.
    fn add_targets(&self, id: FunctionId, examples: &mut Examples) {
        for site in self.locals[id.index()].sites(&self.context.program[id]) {
            let runs = site.rate * self.calls[id.index()];
            if runs > 0.5 && site.call.targets.len() > 1 && site.targets().any(|edge| self.calls[edge.0] > 0.0) {
                let mut shares: Vec<_> = site.targets().map(|edge| edge.1.sqrt()).collect();
                normalise(&mut shares);
                let example = |(&to, share)| {
                    examples.example(share, |features| target::describe(features, &self.context, id, to))
                };
                let targets = site.call.targets.iter().zip(shares).map(example).collect();
                examples.groups.push(self.group(runs, targets));
            }
        }
    }

    /// Each ranked function's share of the calls or of the time, where none counts for more than the leading place's.
    fn capped_shares(&self, task: Task) -> Vec<f64> {
        let truth = if matches!(task, Task::Time | Task::UnitTime) { &self.costs } else { &self.calls };
        let functions = self.context.program.functions.iter().zip(truth);
        let mut shares: Vec<_> = functions.map(|(function, &it)| if is_ranked(function) { it } else { 0.0 }).collect();
        let mut sorted: Vec<_> = shares.iter().copied().filter(|&value| value > 0.0).collect();
        sorted.sort_by(|a, b| b.total_cmp(a));
        let ceiling = sorted.get(LEADING_PLACE).or(sorted.last()).copied().unwrap_or(0.0);
        shares.iter_mut().for_each(|share| *share = share.min(ceiling));
        normalise(&mut shares);
        shares
    }

    pub fn add_ranking(&self, ranker: &Ranker, task: Task, examples: &mut Examples) {
        let (functions, shares) = (&self.context.program.functions, self.capped_shares(task));
        let listed: Vec<_> =
            (0..shares.len()).filter(|&at| is_ranked(&functions[at]) && ranker.flow[at] > 0.0).collect();
        let groups = listed.len().div_ceil(COMPETITORS);
        for first in 0..groups {
            let members = || listed[first..].iter().step_by(groups);
            let weight: f64 = members().map(|&at| shares[at]).sum();
            if weight > 1e-4 {
                let example = |&at: &usize| examples.example(shares[at] / weight, |it| ranker.describe(it, at));
                let competitors = members().map(example).collect();
                examples.groups.push(Group { program: self.program, weight: weight.sqrt(), examples: competitors });
            }
        }
    }

    /// `rankers` are those of the units.
    pub fn add_unit_ranking(&self, rankers: &[Ranker], task: Task, examples: &mut Examples) {
        let (functions, shares) = (&self.context.program.functions, self.capped_shares(task));
        let ranked = functions.iter().filter(|function| is_ranked(function)).count() as f64;
        let (mut is_shown, first) = (vec![false; shares.len()], examples.groups.len());
        for ((unit, _), ranker) in self.units.iter().zip(rankers) {
            for (at, origin) in unit.origins.iter().map(|origin| origin.index()).enumerate() {
                if is_ranked(&functions[origin]) && !std::mem::replace(&mut is_shown[origin], true) {
                    let example = examples.example(shares[origin] * ranked, |features| ranker.describe(features, at));
                    examples.groups.push(Group { program: self.program, weight: 1.0, examples: vec![example] });
                }
            }
        }
        let groups = &mut examples.groups[first..];
        let weight = (groups.len() as f64).powf(PROGRAM_POWER - 1.0);
        groups.iter_mut().for_each(|group| group.weight = weight);
    }
}
