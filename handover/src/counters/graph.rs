//! Counts on a compiler's blocks and edges, from those of the source lines that the blocks come from.

use std::collections::BTreeMap;

use dynamis_elf::Branch;
use dynamis_model::loop_depths;
use dynamis_profile::flow::{Evidence, Flow, infer, solve};

use super::source::Source;

/// Where nothing else is known, the weight of leaving a loop against that of staying in it.
const LEAVING_A_LOOP: f64 = 0.1;

/// The first block of a function is its entry.
#[derive(Clone, Default)]
pub struct Block {
    /// With the weight that the compiler gives to each, or 1.
    pub successors: Vec<(u32, f64)>,
    /// In the order in which they run.
    pub lines: Vec<Line>,
    /// Only an exception or a failure leads here.
    pub is_exceptional: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Line {
    /// An index into the profile's functions.
    pub function: usize,
    pub number: u32,
    /// False for an inlined copy, which has only an unknown part of the line's count.
    pub is_only_copy: bool,
}

/// `function` is the one whose graph this is, if the profile has it.
pub fn count(source: &Source, function: Option<usize>, blocks: &[Block]) -> Flow {
    let branches = first_guess(source, blocks);
    let guessed = solve(blocks.len(), branches.iter().map(|it| (it.from, it.to, it.probability.into())).collect());
    // A line's count is that of its most often run block. Its other blocks follow from the flow.
    let mut anchors = BTreeMap::new();
    for (at, block) in blocks.iter().enumerate().filter(|&(at, _)| guessed.counts[at] > 0.0) {
        for line in block.lines.iter().filter(|line| line.is_only_copy) {
            let anchor = anchors.entry(line).or_insert(at);
            *anchor = if guessed.counts[at] > guessed.counts[*anchor] * 1.001 { at } else { *anchor };
        }
    }
    let observe = |(at, block): (usize, &Block)| {
        let anchored = block.lines.iter().filter(|line| anchors.get(line) == Some(&at));
        let count = anchored.filter_map(|line| source.line(line.function, line.number)).reduce(f64::min);
        let of_entry = function.filter(|_| at == 0).and_then(|function| source.calls(function));
        let count = of_entry.or(count).filter(|_| guessed.counts[at] > 0.0)?;
        Some(Evidence { count, resolution: 0.0 })
    };
    infer(&branches, &blocks.iter().enumerate().map(observe).collect::<Vec<_>>())
}

/// The flow of one call, for a function whose own lines have no counts.
pub fn guess(source: &Source, blocks: &[Block]) -> Flow {
    solve(blocks.len(), first_guess(source, blocks).iter().map(|it| (it.from, it.to, it.probability.into())).collect())
}

fn first_guess(source: &Source, blocks: &[Block]) -> Vec<Branch> {
    let (fails, depths) = (failing(blocks), loop_depths(successors(blocks)));
    let mut branches = Vec::new();
    for (from, block) in blocks.iter().enumerate() {
        let edges: Vec<_> = block.successors.iter().filter(|edge| fails[from] || !fails[edge.0 as usize]).collect();
        let leaves_loop = |to: u32| depths[to as usize] < depths[from];
        let mut weights: Vec<_> =
            edges.iter().map(|edge| edge.1 * if leaves_loop(edge.0) { LEAVING_A_LOOP } else { 1.0 }).collect();
        let shares: Vec<_> = edges.iter().map(|edge| share(source, block, &blocks[edge.0 as usize])).collect();
        match shares[..] {
            // The more often run successor may be where others join too, so the rarer one decides.
            [Some(first), second] if second.is_none_or(|second| first < second) && first < 1.0 => {
                weights = vec![first, 1.0 - first];
            }
            [_, Some(second)] if second < 1.0 => weights = vec![1.0 - second, second],
            [_, _] => {}
            _ => weights = shares.iter().map(|share| share.unwrap_or(1.0 / shares.len() as f64)).collect(),
        }
        let total: f64 = weights.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        let branch = |(edge, weight): (&&(u32, f64), f64)| Branch {
            from: from as u32,
            to: edge.0,
            probability: (weight / total).max(1e-6) as f32,
        };
        branches.extend(edges.iter().zip(weights).map(branch));
    }
    branches
}

/// How often `to` runs for each run of `from`, if their lines tell.
fn share(source: &Source, from: &Block, to: &Block) -> Option<f64> {
    let last = from.lines.last()?;
    let others = to.lines.iter().filter(|line| line.function == last.function && line.number != last.number);
    let count = others.filter_map(|line| source.line(line.function, line.number)).reduce(f64::min);
    Some(count? / source.line(last.function, last.number)?.max(1.0))
}

/// The blocks from which every path ends in an exceptional one.
fn failing(blocks: &[Block]) -> Vec<bool> {
    let mut fails: Vec<_> = blocks.iter().map(|block| block.is_exceptional).collect();
    for at in post_order(&successors(blocks)) {
        let edges = &blocks[at].successors;
        fails[at] |= !edges.is_empty() && edges.iter().all(|edge| fails[edge.0 as usize]);
    }
    fails
}

fn successors(blocks: &[Block]) -> Vec<Vec<u32>> {
    blocks.iter().map(|block| block.successors.iter().map(|edge| edge.0).collect()).collect()
}

/// The blocks that the entry reaches, each after those that it leads forward to.
pub fn post_order(successors: &[Vec<u32>]) -> Vec<usize> {
    let mut seen = vec![false; successors.len()];
    seen[0] = true;
    let (mut order, mut path) = (Vec::new(), vec![(0, successors[0].iter())]);
    while let Some((block, rest)) = path.last_mut() {
        match rest.next().map(|&next| next as usize) {
            Some(next) if !std::mem::replace(&mut seen[next], true) => path.push((next, successors[next].iter())),
            Some(_) => {}
            None => {
                order.push(*block);
                path.pop();
            }
        }
    }
    order
}
