//! Several guesses at each function's hotness. Each is wrong in its own way, and the ranker learns how to mix them.

use dynamis_model::Program;
use rustc_hash::FxHashMap;

use super::graph::{Exponents, Graph, fading_flow, reach, step_down, step_up, strongest_step, walk};
use crate::context::{Context, is_ranked};
use crate::flow::calls::{Rates, propagate};

/// Values are compared with that of this place, the edge of the paper's list.
const REFERENCE_PLACE: usize = 15;
/// What is left of a call that leads away from the steady state.
const ASIDE: f64 = 0.02;

pub struct View {
    pub name: &'static str,
    /// For each function, the logarithms of its value over the reference's, and of the reference's place over its own.
    pub standing: Vec<(f64, f64)>,
}

impl View {
    pub fn new(name: &'static str, program: &Program, values: &[f64]) -> Self {
        let ranked =
            program.functions.iter().zip(values).filter(|(function, value)| is_ranked(function) && **value > 0.0);
        let mut sorted: Vec<_> = ranked.map(|pair| *pair.1).collect();
        sorted.sort_by(|a, b| b.total_cmp(a));
        let reference = sorted.get(REFERENCE_PLACE).or(sorted.last()).copied().unwrap_or(1.0);
        if sorted.is_empty() {
            return Self { name, standing: vec![(0.0, 0.0); values.len()] };
        }
        let standing = |&value: &f64| {
            let place =
                (sorted.partition_point(|&other| other > value) + sorted.partition_point(|&other| other >= value)) / 2;
            ((value / reference).ln().clamp(-16.0, 6.0), ((REFERENCE_PLACE + 4) as f64 / (place + 4) as f64).ln())
        };
        Self { name, standing: values.iter().map(standing).collect() }
    }
}

pub struct Viewer<'a> {
    program: &'a Program,
    plain: Rates,
    soft: Rates,
    steady: Rates,
    capped: Rates,
    /// The views that need no earlier ranking.
    pub first: Vec<View>,
}

impl<'a> Viewer<'a> {
    pub fn new(context: &Context<'a>, graph: &Graph, external: &[f64], flow: &[f64]) -> Self {
        let program = context.program;
        let (plain, soft) = (graph.rates(Exponents(1.0, 1.0, 1.0)), graph.rates(Exponents(0.6, 0.5, 0.6)));
        let conserved =
            |exponents| propagate(&graph.rates(exponents), external, &vec![false; flow.len()], |_, inflow| inflow);
        let reached = reach(&graph.rates(Exponents(0.5, 0.1, 0.3)), external);
        let named: Vec<_> = reached.iter().zip(&context.facts).map(|(reach, facts)| reach * facts.relevance).collect();
        let aside: Vec<_> = context.facts.iter().map(|facts| context.is_aside(facts)).collect();
        let without_asides = |mut rates: Rates| {
            rates.iter_mut().flatten().filter(|edge| aside[edge.0]).for_each(|edge| edge.1 = edge.1.min(1.0) * ASIDE);
            rates
        };
        let steady = reach(&without_asides(graph.rates(Exponents(0.3, 0.1, 0.2))), external);
        let dispatchers =
            steady.iter().zip(&context.facts).map(|(reach, facts)| reach * f64::from(facts.dispatch_width).powi(2));
        let dispatchers: Vec<_> = dispatchers.collect();
        let views = [
            ("steady-fading-flow", fading_flow(&without_asides(plain.clone()), &steady, 0.7)),
            ("steady-walk", walk(&without_asides(soft.clone()), &steady)),
            ("walk-from-dispatch", walk(&without_asides(soft.clone()), &dispatchers)),
            ("steady-reach", steady),
            ("flow", flow.to_vec()),
            ("flow-with-short-loops", conserved(Exponents(1.0, 0.5, 0.8))),
            ("flow-on-likely-paths", conserved(Exponents(2.0, 1.0, 1.0))),
            ("fading-flow", fading_flow(&plain, &reached, 0.7)),
            ("likely-callers", step_down(&plain, &reached)),
            ("walk-from-entry", walk(&soft, external)),
            ("walk-from-anywhere", walk(&plain, &reached)),
            ("walk-from-workload-words", walk(&soft, &named)),
            ("reach", reached),
        ];
        let first = views.iter().map(|(name, values)| View::new(name, program, values)).collect();
        Self {
            program,
            steady: without_asides(plain.clone()),
            capped: graph.rates(Exponents(1.0, 0.3, 0.5)),
            plain,
            soft,
            first,
        }
    }

    /// What an earlier round's `heat` says of each function through its neighbours.
    pub fn after(&self, heat: &[f64]) -> Vec<View> {
        let calls: Vec<_> = heat.iter().map(|heat| heat * heat).collect();
        let views = [
            ("earlier-round", heat.to_vec()),
            ("hot-callers", step_down(&self.soft, heat)),
            ("hottest-callers", step_down(&self.plain, &calls)),
            ("hot-paths", fading_flow(&self.plain, &calls, 0.7)),
            ("hot-callees", step_up(&self.soft, heat)),
            ("hot-file", self.mean_by_file(heat)),
            ("hot-walk", walk(&self.steady, &calls)),
            ("hot-siblings", step_down(&self.soft, &step_up(&self.soft, heat))),
            ("hottest-caller", strongest_step(&self.capped, heat)),
        ];
        views.iter().map(|(name, values)| View::new(name, self.program, values)).collect()
    }

    fn mean_by_file(&self, values: &[f64]) -> Vec<f64> {
        let mut sums = FxHashMap::<&str, (f64, f64)>::default();
        for (function, value) in self.program.functions.iter().zip(values) {
            let sum = sums.entry(&function.file).or_default();
            *sum = (sum.0 + value, sum.1 + 1.0);
        }
        self.program.functions.iter().map(|function| sums[&*function.file]).map(|sum| sum.0 / (sum.1 + 3.0)).collect()
    }
}
