//! Branch counts that conserve flow, from block counts that are noisy or missing.
//!
//! The compiler's probabilities give a first flow. Each iteration then rescales the branches out of every block, and
//! the branches into it, towards a blend of what was observed there and what now flows through; a block with no
//! evidence simply follows its neighbours. That yields a probability for each branch, and one exact solution of the
//! resulting Markov chain yields counts in which every block's inflow equals its outflow.

use dynamis_elf::Branch;
use dynamis_model::markov::exact_visits;

const ITERATIONS: usize = 100;
/// How far one iteration moves a block towards good evidence.
const DAMPING: f64 = 0.5;
/// Every branch starts with at least this probability, or no evidence could raise it.
const LEAST_PRIOR: f64 = 0.01;
/// A branch taken less often than this, for each call of the function, is dropped, and what it leads to is cold.
const NEGLIGIBLE: f64 = 1e-3;
/// The most that a branch gets against the evidence, as a part of its block's flow.
const LARGEST_REOPENED: f64 = 0.1;
/// The probability of leaving that every block is given, so that an endless loop has a finite count.
const LEAK: f64 = 1e-12;

#[derive(Clone, Copy, Debug)]
pub struct Evidence {
    pub count: f64,
    /// The count that one sample stands for. Counts much below it cannot be told from 0.
    pub resolution: f64,
}

pub struct Flow {
    pub counts: Vec<f64>,
    pub branches: Vec<(u32, u32, f64)>,
}

fn priors(branches: &[Branch]) -> Vec<(u32, u32, f64)> {
    branches.iter().map(|it| (it.from, it.to, f64::from(it.probability).max(LEAST_PRIOR))).collect()
}

/// The flow that the compiler expects. The evidence only sets its scale, and no block is taken never to run.
pub fn as_compiled(branches: &[Branch], evidence: &[Option<Evidence>]) -> Flow {
    scaled(solve(evidence.len(), priors(branches)), evidence)
}

/// Block 0 is the entry.
pub fn infer(branches: &[Branch], evidence: &[Option<Evidence>]) -> Flow {
    let priors = priors(branches);
    let Flow { counts, mut branches } = scaled(solve(evidence.len(), priors.clone()), evidence);
    let mut entered = counts[0];
    for _ in 0..ITERATIONS {
        for outgoing in [true, false] {
            let (inflows, outflows) = sums(evidence.len(), &branches, entered);
            let factor = |block: u32| {
                let (inflow, outflow) = (inflows[block as usize], outflows[block as usize]);
                let flow = if outflow > 0.0 { (inflow + outflow) / 2.0 } else { inflow };
                let wanted = evidence[block as usize].map_or(flow, |Evidence { count, resolution }| {
                    let larger = count.max(flow);
                    flow + (count - flow) * DAMPING * larger / (larger + resolution).max(f64::MIN_POSITIVE)
                });
                (wanted / if outgoing { outflow } else { inflow }.max(f64::MIN_POSITIVE)).min(1e6)
            };
            branches.iter_mut().for_each(|(from, to, count)| *count *= factor(if outgoing { *from } else { *to }));
            entered *= if outgoing { 1.0 } else { factor(0) };
        }
    }
    let mut largest_outflow = vec![0.0f64; evidence.len()];
    for &(from, _, count) in &branches {
        largest_outflow[from as usize] = largest_outflow[from as usize].max(count);
    }
    branches
        .retain(|&(from, _, count)| count > 0.0 && count >= (entered * NEGLIGIBLE).min(largest_outflow[from as usize]));
    branches.extend(exits_of_traps(&priors, &branches, evidence.len(), entered));
    scaled(solve(evidence.len(), branches), evidence)
}

/// Evidence may say that a loop is entered and never left, and it would then run for ever and dwarf all else. The
/// blocks from which no `kept` path ends get their other branches back, with about as much as flows into them.
fn exits_of_traps(
    priors: &[(u32, u32, f64)],
    kept: &[(u32, u32, f64)],
    blocks: usize,
    entered: f64,
) -> Vec<(u32, u32, f64)> {
    let (mut is_trapped, mut predecessors) = (vec![false; blocks], vec![Vec::new(); blocks]);
    priors.iter().for_each(|&(from, ..)| is_trapped[from as usize] = true);
    kept.iter().for_each(|&(from, to, _)| predecessors[to as usize].push(from as usize));
    let mut pending: Vec<_> = (0..blocks).filter(|&block| !is_trapped[block]).collect();
    while let Some(block) = pending.pop() {
        pending.extend(predecessors[block].iter().filter(|&&before| std::mem::take(&mut is_trapped[before])));
    }
    let falling_in = kept.iter().filter(|&&(from, to, _)| !is_trapped[from as usize] && is_trapped[to as usize]);
    let caught = if is_trapped[0] { entered } else { falling_in.map(|branch| branch.2).sum() };
    let (_, outflows) = sums(blocks, kept, 0.0);
    let is_dropped = |from: u32, to: u32| !predecessors[to as usize].contains(&(from as usize));
    let reopened = |&(from, to, prior): &(u32, u32, f64)| match outflows[from as usize] {
        0.0 => (from, to, prior),
        outflow => (from, to, prior * caught.min(outflow * LARGEST_REOPENED)),
    };
    priors.iter().filter(|&&(from, to, _)| is_trapped[from as usize] && is_dropped(from, to)).map(reopened).collect()
}

fn sums(blocks: usize, branches: &[(u32, u32, f64)], entered: f64) -> (Vec<f64>, Vec<f64>) {
    let (mut inflows, mut outflows) = (vec![0.0; blocks], vec![0.0; blocks]);
    inflows[0] = entered;
    for &(from, to, count) in branches {
        outflows[from as usize] += count;
        inflows[to as usize] += count;
    }
    (inflows, outflows)
}

/// Makes the observed blocks run as much in all as they were seen to. Precise evidence weighs more.
pub fn scaled(mut flow: Flow, evidence: &[Option<Evidence>]) -> Flow {
    let (mut seen, mut modelled) = (0.0, 0.0);
    for (evidence, count) in evidence.iter().zip(&flow.counts) {
        if let Some(evidence) = evidence {
            let weight = if evidence.resolution > 0.0 { 1.0 / evidence.resolution } else { 1.0 };
            (seen, modelled) = (seen + evidence.count * weight, modelled + count * weight);
        }
    }
    let factor = if modelled > 0.0 { seen / modelled } else { 0.0 };
    flow.counts.iter_mut().for_each(|count| *count *= factor);
    flow.branches.iter_mut().for_each(|(.., count)| *count *= factor);
    flow
}

/// The flow of one call, when each block's branches are taken in proportion to their weights.
pub fn solve(blocks: usize, mut branches: Vec<(u32, u32, f64)>) -> Flow {
    let (_, totals) = sums(blocks, &branches, 0.0);
    branches.iter_mut().for_each(|(from, _, weight)| *weight /= totals[*from as usize]);
    let stops = totals.iter().map(|&total| if total > 0.0 { LEAK } else { 1.0 }).collect();
    let counts = exact_visits(branches.iter().map(|&(from, to, share)| (from as usize, to as usize, share)), stops);
    branches.iter_mut().for_each(|(from, _, probability)| *probability *= counts[*from as usize]);
    branches.retain(|&(.., count)| count > 0.0);
    Flow { counts, branches }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn even(pairs: &[(u32, u32)]) -> Vec<Branch> {
        pairs.iter().map(|&(from, to)| Branch { from, to, probability: 0.5 }).collect()
    }

    #[test]
    fn an_unobserved_arm_gets_what_the_other_leaves() {
        // A loop around an if-else: 1 tests, 2 and 3 are the arms, 4 goes back or on to 5.
        let branches = even(&[(0, 1), (1, 2), (1, 3), (2, 4), (3, 4), (4, 1), (4, 5)]);
        let seen = [Some(10.0), Some(1000.0), Some(900.0), None, Some(1000.0), Some(10.0)];
        let flow = infer(&branches, &seen.map(|count| count.map(|count| Evidence { count, resolution: 0.0 })));
        for (count, expected) in flow.counts.iter().zip([10.0, 1000.0, 900.0, 100.0, 1000.0, 10.0]) {
            assert!((count / expected - 1.0).abs() < 0.15, "{:?}", flow.counts);
        }
    }

    #[test]
    fn as_compiled_the_evidence_sets_the_scale_but_no_branch() {
        let branches = even(&[(0, 1), (0, 2), (1, 3), (2, 3)]);
        let seen = [100.0, 100.0, 0.0, 100.0].map(|count| Some(Evidence { count, resolution: 0.0 }));
        assert_eq!(
            as_compiled(&branches, &seen).counts.iter().map(|it| it.round()).collect::<Vec<_>>(),
            [100.0, 50.0, 50.0, 100.0]
        );
    }

    #[test]
    fn a_loop_whose_exit_was_never_seen_still_ends() {
        // Half of the calls go to the loop 1, which only block 2 leaves.
        let branches = even(&[(0, 1), (0, 3), (1, 1), (1, 2), (2, 3)]);
        let seen = [Some(100.0), None, Some(0.0), Some(50.0)];
        let flow = infer(&branches, &seen.map(|count| count.map(|count| Evidence { count, resolution: 0.0 })));
        assert!(flow.counts[1] < 1e5 && flow.counts[0] > 50.0, "{:?}", flow.counts);
    }

    proptest! {
        #[test]
        fn flow_is_conserved_in_any_graph(
            pairs in prop::collection::vec((0u32..12, 1u32..12), 0..30),
            seen in prop::collection::vec(prop::option::of((0u32..1000, 0u32..3)), 12),
        ) {
            let known = |(count, resolution): (u32, u32)| Evidence { count: count.into(), resolution: resolution.into() };
            let evidence: Vec<_> = seen.into_iter().map(|seen| seen.map(known)).collect();
            let flow = infer(&even(&pairs), &evidence);
            let (inflows, outflows) = sums(12, &flow.branches, flow.counts[0]);
            for (block, &count) in flow.counts.iter().enumerate() {
                let is_exit = pairs.iter().all(|&(from, _)| from as usize != block);
                prop_assert!(count.is_finite() && (inflows[block] - count).abs() <= count * 1e-6);
                prop_assert!(is_exit || (outflows[block] - count).abs() <= count * 1e-6);
            }
        }
    }
}
