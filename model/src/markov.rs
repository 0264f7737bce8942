//! The expected visits to each state of an absorbing Markov chain that starts in state 0.
//!
//! States are eliminated one at a time: every path `a → s → b` becomes an edge `a → b`. The visits then follow in
//! the reverse order. This is exact for any graph, irreducible loops included, and takes near-linear time on control
//! flow, because the state with the fewest paths through it goes first. The probability of leaving a state is summed from
//! its edges and never computed as `1 - p`, so loops of a billion iterations lose no precision.
//!
//! Among thousands of tangled jumps every state ends up with an edge to every other, and the time is cubic. So costly
//! eliminations have a budget, and the tangle that is left past it is solved by iteration. That suits it: the more
//! tangled a chain is, the sooner a walk forgets where it started.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::{FxHashMap, FxHashSet};

/// A cycle with no exit is left with this probability, so that its visits stay finite.
const LEAST_ESCAPE: f64 = 1e-15;
/// Loops that nest by the hundred would multiply to infinity.
const MOST_VISITS: f64 = 1e60;
/// A state with at most this many paths through it is always eliminated.
const FEW_PATHS: usize = 32;
/// The paths through all other states that are eliminated: so many, and so many more for each state.
const BUDGET: (usize, usize) = (50_000, 4);
const MOST_SWEEPS: usize = 200;
const SETTLED: f64 = 1e-7;

type Edges = Vec<FxHashMap<usize, f64>>;

/// `edges` are `(from, to, probability)`; `stops[s]` is the probability that the walk ends in `s`.
pub fn visits(edges: impl Iterator<Item = (usize, usize, f64)>, stops: Vec<f64>) -> Vec<f64> {
    let budget = BUDGET.0 + BUDGET.1 * stops.len();
    solve(edges, stops, budget)
}

/// As [`visits`] with no budget, for counts that must conserve flow exactly.
pub fn exact_visits(edges: impl Iterator<Item = (usize, usize, f64)>, stops: Vec<f64>) -> Vec<f64> {
    solve(edges, stops, usize::MAX)
}

fn solve(edges: impl Iterator<Item = (usize, usize, f64)>, mut stops: Vec<f64>, mut budget: usize) -> Vec<f64> {
    let start = stops.len();
    stops.push(0.0);
    let mut out: Edges = vec![FxHashMap::default(); start + 1];
    let mut into = vec![FxHashSet::<usize>::default(); start + 1];
    for (from, to, probability) in edges.chain([(start, 0, 1.0)]).filter(|edge| edge.0 != edge.1 && edge.2 > 0.0) {
        *out[from].entry(to).or_default() += probability;
        into[to].insert(from);
    }

    let mut queue: BinaryHeap<_> = (0..start).map(|s| Reverse((into[s].len() * out[s].len(), s))).collect();
    let mut eliminated = Vec::with_capacity(start);
    let mut tangle = Vec::new();
    while let Some(Reverse((queued_paths, state))) = queue.pop() {
        let paths = into[state].len() * out[state].len();
        if paths > queued_paths {
            queue.push(Reverse((paths, state)));
            continue;
        }
        if paths > FEW_PATHS {
            let Some(left) = budget.checked_sub(paths) else {
                tangle.push(state);
                continue;
            };
            budget = left;
        }
        let onward = std::mem::take(&mut out[state]);
        let escape = (stops[state] + onward.values().sum::<f64>()).max(LEAST_ESCAPE);
        let mut sources = Vec::new();
        for from in std::mem::take(&mut into[state]) {
            let visits_per_source = out[from].remove(&state).unwrap_or(0.0) / escape;
            stops[from] += visits_per_source * stops[state];
            for (&to, probability) in onward.iter().filter(|(to, _)| **to != from) {
                *out[from].entry(to).or_default() += visits_per_source * probability;
                into[to].insert(from);
            }
            sources.push((from, visits_per_source));
        }
        for to in onward.keys() {
            into[*to].remove(&state);
        }
        eliminated.push((state, sources));
    }

    let mut visits = vec![0.0; start + 1];
    visits[start] = 1.0;
    if !tangle.is_empty() {
        tangle.sort_unstable();
        iterate(&tangle, &out, &stops, &mut visits);
    }
    for (state, sources) in eliminated.iter().rev() {
        let sum = sources.iter().map(|(from, rate)| visits[*from] * rate).fold(0.0, |sum, part| sum + part);
        visits[*state] = sum.min(MOST_VISITS);
    }
    visits.pop();
    visits
}

/// Fills in the visits of the sorted `states`, which the last state of `out` leads into, by Gauss-Seidel sweeps. After
/// each sweep the visits are scaled so that as many walks end as start; else long walks would need as many sweeps.
fn iterate(states: &[usize], out: &Edges, stops: &[f64], visits: &mut [f64]) {
    let start = out.len() - 1;
    let mut sources = vec![Vec::new(); out.len()];
    for &from in states.iter().chain([&start]) {
        out[from].iter().for_each(|(&to, &probability)| sources[to].push((from, probability)));
    }
    let escape = |&state: &usize| (stops[state] + out[state].values().sum::<f64>()).max(LEAST_ESCAPE);
    let escapes: Vec<_> = states.iter().map(escape).collect();
    let entering: f64 = out[start].values().sum();
    for _ in 0..MOST_SWEEPS {
        let (mut change, mut total, mut ending) = (0.0, 0.0, 0.0);
        for (&state, escape) in states.iter().zip(&escapes) {
            let inflow: f64 = sources[state].iter().map(|&(from, probability)| visits[from] * probability).sum();
            let next = (inflow / escape).min(MOST_VISITS);
            change += (next - std::mem::replace(&mut visits[state], next)).abs();
            total += next;
            ending += next * stops[state].max(LEAST_ESCAPE * escape);
        }
        let scale = if ending > 0.0 { entering / ending } else { 1.0 };
        states.iter().for_each(|&state| visits[state] *= scale);
        if change <= SETTLED * total {
            break;
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_long_loop_keeps_its_precision() {
        let edges = [(0, 1, 1.0), (1, 2, 1.0 - 1e-12), (1, 3, 1e-12), (2, 1, 1.0)];
        let visits = visits(edges.into_iter(), vec![0.0, 0.0, 0.0, 1.0]);
        assert!((visits[1] / 1e12 - 1.0).abs() < 1e-9 && (visits[3] - 1.0).abs() < 1e-9, "{visits:?}");
    }

    #[test]
    fn a_tangle_conserves_flow_however_long_its_walks_are() {
        let states = 3_000;
        let targets = |from: usize| [from + 1, from * from + 7, 31 * from + 5].map(|to| to % states);
        for stop in [0.01, 1e-9] {
            let edges = || (0..states).flat_map(|from| targets(from).map(|to| (from, to, (1.0 - stop) / 3.0)));
            let visits = visits(edges(), vec![stop; states]);
            let mut inflow = vec![0.0; states];
            inflow[0] = 1.0;
            edges().for_each(|(from, to, probability)| inflow[to] += visits[from] * probability);
            assert!(inflow.iter().zip(&visits).all(|(inflow, visits)| (inflow / visits - 1.0).abs() < 1e-4));
            assert!((visits.iter().sum::<f64>() * stop - 1.0).abs() < 1e-4);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn what_enters_a_state_is_what_it_is_visited(
            targets in prop::collection::vec((0..12usize, 0..12usize, 0.0..0.95f64), 12)
        ) {
            let edges: Vec<_> = targets.iter().enumerate()
                .flat_map(|(from, &(a, b, p))| [(from, a, p), (from, b, 0.95 - p)])
                .collect();
            let visits = visits(edges.iter().copied(), vec![0.05; 12]);
            for state in 0..12 {
                let inflow: f64 = edges.iter().filter(|edge| edge.1 == state).map(|edge| visits[edge.0] * edge.2).sum();
                prop_assert!((inflow + f64::from(state == 0) - visits[state]).abs() < 1e-9);
            }
        }
    }
}
