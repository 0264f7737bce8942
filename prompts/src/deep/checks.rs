//! Holds the counts claimed for a function's lines against its control flow.

use std::collections::BTreeMap;

use dynamis_forecast::{LineRange, per_line};
use dynamis_model::{Block, Function};

use crate::catalog::Catalog;

/// Rounding may take a line a little above once per call.
const CLEARLY_REPEATED: f64 = 1.5;
/// Asking again is worth its cost when this share of the ranges, or of the lines run, is impossible.
const WORTH_ASKING_AGAIN: f64 = 0.2;

#[derive(Default)]
pub struct Verdict {
    pub contradictions: usize,
    /// For the model, if it should answer again.
    pub diagnostic: Option<String>,
}

/// Lowers counts that only a loop could give, and finds lines that are said to run while no path to them does.
pub fn repair(catalog: &Catalog, function: usize, ranges: &mut [LineRange], is_whole: bool) -> Verdict {
    // Without a build, a macro may hide a loop or a jump.
    if !catalog.program.from_compiler || ranges.is_empty() {
        return Verdict::default();
    }
    let bodies = catalog.functions[function].ids.iter().map(|&id| &catalog.program[id]);
    let mut in_loop = BTreeMap::<u32, bool>::new();
    for block in bodies.clone().flat_map(|body| &body.blocks) {
        lines_of(block).for_each(|line| *in_loop.entry(line).or_default() |= block.innermost_loop.is_some());
    }
    let mut lowered = Vec::new();
    for range in ranges.iter_mut().filter(|range| range.per_call > CLEARLY_REPEATED) {
        if in_loop.range(range.first..=range.last).map(|(_, &in_loop)| in_loop).max() == Some(false) {
            lowered.push(range.first);
            range.per_call = 1.0;
        }
    }
    let diagnostic = if lowered.len() as f64 > WORTH_ASKING_AGAIN * ranges.len() as f64 {
        Some(format!("Your last reply had line {} run more than once per call, but it is in no loop.", lowered[0]))
    } else {
        let stranded: Option<Vec<u32>> = bodies.filter(|_| is_whole).map(|body| stranded_line(body, ranges)).collect();
        stranded.and_then(|lines| lines.first().copied()).map(|line| {
            format!("In your last reply line {line} runs, but every path to it passes a line with 0. A line in no range counts as 1.")
        })
    };
    Verdict { contradictions: lowered.len().max(usize::from(diagnostic.is_some())), diagnostic }
}

fn lines_of(block: &Block) -> impl Iterator<Item = u32> {
    block.places.iter().map(|place| place.line)
}

/// The most often run line that cannot be reached, if much of the function is so.
fn stranded_line(body: &Function, ranges: &[LineRange]) -> Option<u32> {
    let counts = per_line(ranges, body.line, body.end_line);
    let count = |line: u32| counts.get(line.wrapping_sub(body.line) as usize).copied().unwrap_or(1.0);
    let (mut reached, mut unvisited) = (vec![false; body.blocks.len()], vec![0]);
    while let Some(at) = unvisited.pop() {
        let block = &body.blocks[at];
        let runs = block.places.is_empty() || lines_of(block).any(|line| count(line) > 0.0);
        if !std::mem::replace(&mut reached[at], true) && runs {
            unvisited.extend(block.successors.iter().map(|&next| next as usize));
        }
    }
    let mut is_reached = BTreeMap::<u32, bool>::new();
    for (block, reached) in body.blocks.iter().zip(reached) {
        lines_of(block).for_each(|line| *is_reached.entry(line).or_default() |= reached);
    }
    let stranded = || is_reached.iter().filter(|(_, reached)| !**reached).map(|(&line, _)| line);
    let total: f64 = is_reached.keys().map(|&line| count(line)).sum();
    let worst = stranded().rev().max_by(|&a, &b| count(a).total_cmp(&count(b)));
    worst.filter(|_| stranded().map(count).sum::<f64>() > WORTH_ASKING_AGAIN * total)
}
