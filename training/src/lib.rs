//! Learns the weights from measured runs. Internal to Dynamis: not a stable interface.

mod examples;
mod fit;
mod units;

use dynamis_model::Program;
use rayon::prelude::*;

use dynamis_predictor::context::Context;
use dynamis_predictor::estimate_locals;
use dynamis_predictor::rank::{BULK_INPUT_BYTES, ROUNDS, Ranker, is_ranked};
use dynamis_predictor::weights::Task;
use dynamis_predictor::{Weights, Workload};
use examples::Measured;
pub use fit::LEAST_PROGRAMS;
use fit::{Examples, Settings};

const BRANCHES: Settings =
    Settings { epochs: 4, rate: 0.05, hidden_rate: 0.03, damping: 100.0, decay: 0.01, dropout: 0.25 };
const TRIPS_AND_TARGETS: Settings =
    Settings { epochs: 10, rate: 0.1, hidden_rate: 0.02, damping: 300.0, decay: 0.01, dropout: 0.2 };
const RANKING: Settings =
    Settings { epochs: 12, rate: 0.1, hidden_rate: 0.002, damping: 10.0, decay: 0.03, dropout: 0.0 };
const UNIT_RANKING: Settings =
    Settings { epochs: 4, rate: 0.1, hidden_rate: 0.003, damping: 100.0, decay: 0.003, dropout: 0.0 };

/// The ranker must learn from flows that are as wrong as those of an unseen program. So the programs are dealt into
/// folds, and each one's flow comes from branch weights that were fitted to the other folds.
const FOLDS: usize = 3;

/// One workload of one program, analysed with measured weights.
pub struct Run {
    pub name: String,
    pub program: Program,
    pub workload: Workload,
    units: Vec<units::Unit>,
}

impl Run {
    pub fn new(name: String, program: Program, workload: Workload) -> Self {
        Self { name, units: units::split(&program), program, workload }
    }
}

pub struct Trainer<'a> {
    runs: &'a [Run],
    measured: Vec<Measured<'a>>,
    /// Branches, trips and targets.
    local: [Examples; 3],
}

impl<'a> Trainer<'a> {
    /// The runs of one program stand together.
    pub fn new(runs: &'a [Run]) -> Self {
        let programs = runs.chunk_by(|a, b| a.name == b.name).enumerate();
        let numbered: Vec<_> =
            programs.flat_map(|(program, runs)| runs.iter().map(move |run| (program, run))).collect();
        let measure = |&(program, run): &(_, &'a Run)| {
            Measured::new(program, Context::new(&run.program, &run.workload), &run.units)
        };
        let measured: Vec<_> = numbered.par_iter().map(measure).collect();
        let mut local = [Task::Branch, Task::Trips, Task::Target].map(Examples::new);
        measured.iter().for_each(|run| run.add_local_examples(&mut local));
        Self { runs, measured, local }
    }

    /// Nothing of a program that `is_left_out` reaches the weights.
    pub fn train(&self, is_left_out: impl Fn(&str) -> bool) -> Weights {
        let (runs, measured): (Vec<_>, Vec<_>) =
            self.runs.iter().zip(&self.measured).filter(|run| !is_left_out(&run.0.name)).unzip();
        let is_chosen = |program: usize| measured.iter().any(|run| run.program == program);
        let fit_without = |fold| self.fit_local(|program| program % FOLDS != fold && is_chosen(program));
        let mut folds: Vec<_> = (0..=FOLDS).into_par_iter().map(fit_without).collect();
        let mut weights = folds.pop().unwrap_or_default();

        let locals = |run: &Measured| estimate_locals(&run.context, &folds[run.program % FOLDS]);
        let mut rankers: Vec<_> = measured.par_iter().map(|run| Ranker::new(&run.context, &locals(run))).collect();
        for task in ROUNDS.into_iter().chain([Task::Time]) {
            let mut examples = Examples::new(task);
            measured.iter().zip(&rankers).for_each(|(run, ranker)| run.add_ranking(ranker, task, &mut examples));
            examples.fit(|_| true, &RANKING, &mut weights);
            if task != Task::Time {
                rankers.par_iter_mut().for_each(|ranker| _ = ranker.advance(&weights, task));
            }
        }
        drop(rankers);
        fit_unit_ranking(&measured, &folds, &mut weights);
        fit_run_length(&runs, &measured, &mut weights);
        weights
    }

    fn fit_local(&self, is_chosen: impl Fn(usize) -> bool) -> Weights {
        let mut weights = Weights::default();
        for (examples, settings) in self.local.iter().zip([BRANCHES, TRIPS_AND_TARGETS, TRIPS_AND_TARGETS]) {
            examples.fit(&is_chosen, &settings, &mut weights);
        }
        weights
    }
}

fn fit_unit_ranking(measured: &[&Measured], folds: &[Weights], weights: &mut Weights) {
    let rankers: Vec<Vec<_>> = measured
        .par_iter()
        .map(|run| {
            let contexts = run.units.iter().map(|(_, context)| context);
            contexts.map(|it| Ranker::of_unit(it, &estimate_locals(it, &folds[run.program % FOLDS]))).collect()
        })
        .collect();
    for task in [Task::UnitCalls, Task::UnitTime] {
        let mut examples = Examples::new(task);
        measured.iter().zip(&rankers).for_each(|(run, rankers)| run.add_unit_ranking(rankers, task, &mut examples));
        examples.fit(|_| true, &UNIT_RANKING, weights);
    }
}

/// The medians of a run's calls, and of its calls for each byte of a bulk input.
fn fit_run_length(runs: &[&Run], measured: &[&Measured], weights: &mut Weights) {
    let (mut calls, mut per_byte) = (Vec::new(), Vec::new());
    for (run, measured) in runs.iter().zip(measured) {
        let own = run.program.functions.iter().zip(&measured.calls).filter(|pair| is_ranked(pair.0));
        let total = own.map(|pair| pair.1).sum::<f64>().max(1.0);
        calls.push(total);
        per_byte.extend(
            run.workload.input_bytes.filter(|&bytes| bytes >= BULK_INPUT_BYTES).map(|bytes| total / bytes as f64),
        );
    }
    for (name, mut values) in [("calls", calls), ("calls-per-byte", per_byte)] {
        values.sort_by(f64::total_cmp);
        if let Some(median) = values.get(values.len() / 2) {
            weights.set(
                &format!("{} {name}", Task::Run.name()),
                std::array::from_fn(|lane| if lane == 0 { median.ln() as f32 } else { 0.0 }),
            );
        }
    }
}

#[cfg(test)]
mod tests;
