//! The initialiser of a function's `static` variable runs once, whatever is claimed of its lines.
//!
//! Its guard is a branch that the source does not spell, on a line that runs on every pass. So no range can describe it.

use std::borrow::Cow;

use dynamis_forecast::{Claim, LineBranches, per_line};
use dynamis_model::{Block, Exit, Function};

use crate::flow::branches::by_line;

const ACQUIRE: &str = "__cxa_guard_acquire";

/// Takes the initialisers' code off its lines, and states how rarely each guard lets it run.
pub fn run_once(function: &mut Cow<Function>, claim: &Claim) -> Vec<LineBranches> {
    let Some(calls) = claim.calls else { return Vec::new() };
    let mut stated = Vec::new();
    for (guard, acquire, join) in guards(function) {
        let line = function.blocks[guard].exit_line;
        let passes = calls * per_line(&claim.ranges, line, line)[0].max(1.0);
        let once = 1.0 / passes.max(1.0);
        let (blocks, mut unvisited) = (&mut function.to_mut().blocks, vec![acquire]);
        let mut seen = vec![false; blocks.len()];
        while let Some(at) = unvisited.pop() {
            if at != join && !std::mem::replace(&mut seen[at], true) {
                let block = &mut blocks[at];
                block.places.clear();
                let followed = if block.exit == Exit::Invoke { 1 } else { usize::MAX };
                unvisited.extend(block.successors.iter().take(followed).map(|&next| next as usize));
            }
        }
        blocks[guard].places.retain(|place| place.line != line);
        let edges = |&at: &usize| {
            let to_join = if at == guard { 1.0 - once } else { 0.0 };
            let weight = |&next: &u32| if next as usize == join { to_join } else { 1.0 - to_join };
            let successors = function.blocks[at].successors.iter();
            successors.map(|next| if at == guard || at == acquire { weight(next) } else { 0.0 }).collect()
        };
        let lines = by_line(function).into_iter().filter(|(_, blocks)| blocks.contains(&guard));
        stated.extend(lines.map(|(line, blocks)| LineBranches { line, edges: blocks.iter().map(edges).collect() }));
    }
    stated
}

/// Each block that tests a guard, the block that takes the guard's lock, and the block after the initialiser.
fn guards(function: &Function) -> Vec<(usize, usize, usize)> {
    let blocks = function.blocks.iter().enumerate().filter(|(_, block)| is_guard(function, block));
    blocks.map(|(at, block)| (at, block.successors[0] as usize, block.successors[1] as usize)).collect()
}

/// Whether the block's first successor leads to an initialiser, and its second past it.
pub fn is_guard(function: &Function, block: &Block) -> bool {
    let &[acquire, join] = &block.successors[..] else { return false };
    let next = &function.blocks[acquire as usize];
    next.calls.iter().any(|call| call.external.as_deref() == Some(ACQUIRE)) && next.successors.contains(&join)
}
