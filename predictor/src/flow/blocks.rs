//! How often each block runs for one call of its function.
//!
//! Branch probabilities alone make poor loops: a loop's iterations are the inverse of a small number. So each loop has a
//! trip count of its own, and the odds of its exits are scaled until the loop runs that often.

use dynamis_model::{Function, markov};

const FITTING_ROUNDS: usize = 6;

#[derive(Clone, Debug, Default)]
pub struct BlockFlow {
    /// For each block, one probability for each successor.
    pub probabilities: Vec<Vec<f64>>,
    /// Runs of each block for one call.
    pub frequencies: Vec<f64>,
}

/// The loops around a block, innermost first.
pub fn loops_around(function: &Function, block: usize) -> impl Iterator<Item = usize> + '_ {
    std::iter::successors(function.blocks[block].innermost_loop, |&inner| function.loops[inner as usize].parent)
        .map(|index| index as usize)
}

/// The loops that hold `inside` but not `outside`: those that an edge from one to the other leaves.
pub fn loops_left(function: &Function, inside: usize, outside: usize) -> impl Iterator<Item = usize> + '_ {
    let depth = |index: usize| function.loops[index].depth;
    let mut others = loops_around(function, outside).peekable();
    loops_around(function, inside).take_while(move |&own| {
        while others.next_if(|&other| depth(other) > depth(own)).is_some() {}
        others.peek() != Some(&own)
    })
}

/// Every edge as `(from, position among the successors, to)`.
pub fn edges(function: &Function) -> impl Iterator<Item = (usize, usize, usize)> + '_ {
    function.blocks.iter().enumerate().flat_map(|(from, block)| {
        block.successors.iter().enumerate().map(move |(successor, &to)| (from, successor, to as usize))
    })
}

impl BlockFlow {
    /// `trips[l]` is how often loop `l`'s header should run for each entry; `None` leaves it to the probabilities.
    /// `fixed[b]` keeps block `b`'s probabilities as they are.
    pub fn solve(function: &Function, probabilities: Vec<Vec<f64>>, trips: &[Option<f64>], fixed: &[bool]) -> Self {
        let mut flow = Self { probabilities, frequencies: Vec::new() };
        let exits: Vec<_> = edges(function)
            .filter(|&(from, successor, _)| !fixed[from] && flow.probabilities[from][successor] > 0.0)
            .filter_map(|(from, successor, to)| Some((from, successor, loops_left(function, from, to).last()?)))
            .collect();
        let stops = stops(function, &flow.probabilities, trips);
        for round in 0..=FITTING_ROUNDS {
            let probabilities = edges(function)
                .map(|(from, successor, to)| (from, to, flow.probabilities[from][successor] * (1.0 - stops[from])));
            flow.frequencies = markov::visits(probabilities, stops.clone());
            let factors = flow.exit_factors(function, trips);
            if round == FITTING_ROUNDS || exits.iter().all(|exit| (factors[exit.2] - 1.0).abs() < 1e-3) {
                break;
            }
            for &(from, successor, left) in &exits {
                flow.probabilities[from][successor] *= factors[left];
            }
            for &(from, ..) in &exits {
                normalise(&mut flow.probabilities[from]);
            }
        }
        flow
    }

    /// How often each loop is entered for one call.
    pub fn loop_entries(&self, function: &Function) -> Vec<f64> {
        let mut entries = vec![0.0; function.loops.len()];
        for entered in loops_around(function, 0) {
            entries[entered] += 1.0;
        }
        for (from, successor, to) in edges(function) {
            for entered in loops_left(function, to, from) {
                entries[entered] += self.frequencies[from] * self.probabilities[from][successor];
            }
        }
        entries
    }

    /// By how much to scale the odds of each loop's exits.
    fn exit_factors(&self, function: &Function, trips: &[Option<f64>]) -> Vec<f64> {
        let repeats = |trips: f64| (trips - 1.0).max(0.01);
        let entries = self.loop_entries(function);
        let factor = |index: usize| match trips[index] {
            Some(wanted) if entries[index] > 0.0 => {
                repeats(self.frequencies[function.loops[index].header as usize] / entries[index]) / repeats(wanted)
            }
            _ => 1.0,
        };
        (0..trips.len()).map(factor).collect()
    }
}

/// The probability that the call ends in each block. A loop with no exit ends in a callee, so it stops at its header.
fn stops(function: &Function, probabilities: &[Vec<f64>], trips: &[Option<f64>]) -> Vec<f64> {
    let mut stops: Vec<_> = function.blocks.iter().map(|block| f64::from(block.successors.is_empty())).collect();
    let mut has_exit = vec![false; function.loops.len()];
    for (from, _, to) in edges(function).filter(|&(from, successor, _)| probabilities[from][successor] > 0.0) {
        loops_left(function, from, to).for_each(|left| has_exit[left] = true);
    }
    for (index, endless) in function.loops.iter().enumerate().filter(|(index, _)| !has_exit[*index]) {
        stops[endless.header as usize] = 1.0 / trips[index].unwrap_or(100.0).max(2.0);
    }
    stops
}

/// Scales weights to a sum of 1; weights that are all zero become equal.
pub fn normalise(weights: &mut [f64]) {
    let (total, count) = (weights.iter().sum::<f64>(), weights.len() as f64);
    for weight in weights {
        *weight = if total > 0.0 { *weight / total } else { 1.0 / count };
    }
}
