//! The flow through GCC's blocks, in the profile's own counts.
//!
//! A branch that was paired keeps the profile's probability. The others start from the lines that they lead to or,
//! failing that, from GCC's own guess, and are then fitted to the counts of the function's lines.

use dynamis_elf::Branch;
use dynamis_model::Origin;
use dynamis_profile::flow::{Evidence, Flow, infer, scaled, solve};
use rustc_hash::FxHashMap;

use super::dump::{ENTRY, GimpleBlock};
use super::pairing::{Pairing, pair};
use super::source::Source;

/// GCC moves what never runs out of the function. A prediction is not sure enough for that.
const LEAST_PREDICTED: f64 = 1e-5;
/// Keeps a block within reach while the flow is fitted.
const TRACE: f64 = 1e-9;
/// A pairing that the lines contradict by more than this was wrong.
const CONTRADICTION: f64 = 0.5;
/// Fitting gets near a rare edge but not down to it. A probability of an unknown edge is taken if the fit is this near.
const AGREEMENT: f64 = 0.1;

/// For each block, the probability of each of its edges.
type Probabilities = Vec<Vec<f64>>;

pub fn flow(source: &Source, own: usize, blocks: &[GimpleBlock]) -> Flow {
    let paired = pair(source, own, blocks);
    let prior = |(block, paired): (&GimpleBlock, &Option<Pairing>)| match *paired {
        Some(Pairing::OfTrueEdge(probability)) => {
            block.edges.iter().map(|edge| if edge.is_true_edge { probability } else { 1.0 - probability }).collect()
        }
        _ => normalised(by_lines(source, own, block, blocks)),
    };
    let priors: Probabilities = blocks.iter().zip(&paired).map(prior).collect();
    let first = weighted_edges(blocks, &priors, TRACE);
    let evidence = evidence(source, own, blocks, &solve(blocks.len(), first.clone()).counts);
    let branches = first.iter().map(|&(from, to, probability)| Branch { from, to, probability: probability as f32 });
    let fitted = infer(&Vec::from_iter(branches), &evidence).branches;
    let fitted: FxHashMap<_, _> =
        fitted.iter().map(|&(from, to, count)| ((from as usize, to as usize), count)).collect();

    let settle = |(at, prior): (usize, Vec<f64>)| {
        let counts = blocks[at].edges.iter().map(|edge| fitted.get(&(at, edge.to)).copied().unwrap_or(0.0));
        let is_reached = counts.clone().any(|count| count > 0.0);
        let fitted = normalised(counts.collect());
        let fitted = if is_reached { fitted } else { prior.clone() };
        let is_near = |probability: f64, limit: f64| (fitted[0] - probability).abs() < limit;
        match paired[at] {
            Some(Pairing::OfTrueEdge(_)) if is_near(prior[0], CONTRADICTION) => prior,
            _ if prior.len() == 2 && prior.contains(&0.0) && is_near(prior[0], CONTRADICTION) => prior,
            Some(Pairing::OfOneEdge(probability)) if is_near(probability, AGREEMENT) => {
                vec![probability, 1.0 - probability]
            }
            Some(Pairing::OfOneEdge(probability)) if is_near(1.0 - probability, AGREEMENT) => {
                vec![1.0 - probability, probability]
            }
            _ => fitted,
        }
    };
    let settled: Probabilities = priors.into_iter().enumerate().map(settle).collect();
    let least = if source.profile.functions[own].lines_origin == Origin::Measured { 0.0 } else { LEAST_PREDICTED };
    scaled(solve(blocks.len(), weighted_edges(blocks, &settled, least)), &evidence)
}

/// No edge gets less than `least`, unless GCC too holds that it is never taken.
fn weighted_edges(blocks: &[GimpleBlock], probabilities: &Probabilities, least: f64) -> Vec<(u32, u32, f64)> {
    let mut edges = Vec::new();
    for (from, (block, probabilities)) in blocks.iter().zip(probabilities).enumerate() {
        for (edge, &probability) in block.edges.iter().zip(probabilities) {
            let probability = if edge.guess > 0.0 { probability.max(least) } else { probability };
            edges.extend((probability > 0.0).then_some((from as u32, edge.to as u32, probability)));
        }
    }
    edges
}

fn normalised(weights: Vec<f64>) -> Vec<f64> {
    let total: f64 = weights.iter().sum();
    weights.iter().map(|weight| if total > 0.0 { weight / total } else { 1.0 / weights.len() as f64 }).collect()
}

/// Weights for the edges of `block`.
fn by_lines(source: &Source, own: usize, block: &GimpleBlock, blocks: &[GimpleBlock]) -> Vec<f64> {
    let guesses = Vec::from_iter(block.edges.iter().map(|edge| edge.guess));
    if guesses.len() < 2 || guesses.len() == 2 && guesses.contains(&0.0) {
        return guesses;
    }
    let shares: Vec<_> = block.edges.iter().map(|edge| share(source, own, block, &blocks[edge.to])).collect();
    match shares[..] {
        // The more often run successor may be where others join too, so the rarer one decides.
        [Some(first), second] if second.is_none_or(|second| first < second) && first < 1.0 => vec![first, 1.0 - first],
        [_, Some(second)] if second < 1.0 => vec![1.0 - second, second],
        [_, _] => guesses,
        _ => shares.iter().zip(guesses).map(|(share, guess)| share.unwrap_or(guess)).collect(),
    }
}

/// How often `to` runs for each run of `from`, if their lines tell.
fn share(source: &Source, own: usize, from: &GimpleBlock, to: &GimpleBlock) -> Option<f64> {
    let last = *from.lines.last()?;
    let function = source.owner(own, last)?;
    let others = to.lines.iter().filter(|&&line| line != last && source.owner(own, line) == Some(function));
    let count = others.filter_map(|line| source.count(function, line.number)).reduce(f64::min)?;
    Some(count / source.count(function, last.number).filter(|&count| count > 0.0)?)
}

/// A line's count is that of its most often run block. An inlined line says nothing: it has other copies.
fn evidence(source: &Source, own: usize, blocks: &[GimpleBlock], guessed: &[f64]) -> Vec<Option<Evidence>> {
    let mut anchors = FxHashMap::default();
    for (at, block) in blocks.iter().enumerate().filter(|&(at, _)| guessed[at] > 0.0) {
        for line in block.lines.iter().filter(|&&line| source.owner(own, line) == Some(own)) {
            let anchor = anchors.entry(line.number).or_insert(at);
            *anchor = if guessed[at] > guessed[*anchor] * 1.001 { at } else { *anchor };
        }
    }
    let mut counts = vec![Vec::new(); blocks.len()];
    counts[ENTRY].extend(source.profile.functions[own].calls);
    anchors.into_iter().for_each(|(line, at)| counts[at].extend(source.count(own, line)));
    let median = |mut counts: Vec<f64>| {
        counts.sort_by(f64::total_cmp);
        Some(Evidence { count: *counts.get(counts.len().checked_sub(1)? / 2)?, resolution: 0.0 })
    };
    counts.into_iter().map(median).collect()
}
