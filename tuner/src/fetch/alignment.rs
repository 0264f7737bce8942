//! Which blocks LLVM has aligned. One that needed no padding shows no gap in the binary, but gets one when it moves.
//!
//! This is the rule of LLVM's block placement: a block of a loop is aligned if it is not cold, and is seldom fallen into.

use dynamis_elf::MappedFunction;
use dynamis_model::{Block, Function, find_loops};
use dynamis_profile::flow::{Flow, solve};

pub(super) const ALIGNMENT: u64 = 16;
/// What runs less than this part as often as another block is cold beside it.
const COLD_SHARE: f64 = 0.2;

/// For each block. The entry's alignment is its function's, and is not told here.
pub(super) fn aligned_blocks(function: &MappedFunction) -> Vec<bool> {
    let blocks = &function.blocks;
    let mut graph = Function { blocks: vec![Block::default(); blocks.len()], ..Function::default() };
    function.branches.iter().for_each(|branch| graph.blocks[branch.from as usize].successors.push(branch.to));
    find_loops(&mut graph);
    let weights = function.branches.iter().map(|it| (it.from, it.to, f64::from(it.probability.max(f32::EPSILON))));
    let Flow { counts, branches } = solve(blocks.len(), weights.collect());
    let mut fallen_into = vec![0.0; blocks.len()];
    for &(_, to, count) in branches.iter().filter(|&&(from, to, _)| from + 1 == to) {
        fallen_into[to as usize] += count;
    }
    let follows_rule = |at: usize| {
        let header = graph.blocks[at].innermost_loop.map(|own| graph.loops[own as usize].header as usize);
        let is_warm = header.is_some_and(|header| counts[at] >= COLD_SHARE * counts[header].max(1.0));
        is_warm && fallen_into[at] <= COLD_SHARE * counts[at]
    };
    let is_aligned = |at: usize| {
        let has_gap = blocks[at - 1].addresses().end < blocks[at].address;
        has_gap || blocks[at].address.is_multiple_of(ALIGNMENT) && follows_rule(at)
    };
    (0..blocks.len()).map(|at| at > 0 && is_aligned(at)).collect()
}

#[cfg(test)]
mod tests {
    use dynamis_elf::{Branch, MappedBlock};

    use super::*;

    #[test]
    fn with_no_gap_to_show_it_only_the_head_of_a_frequent_loop_is_aligned() {
        let aligned = |back: f32| {
            let block = |at| MappedBlock { address: at * ALIGNMENT, size: ALIGNMENT as u32, ..MappedBlock::default() };
            let branch = |(from, to, probability)| Branch { from, to, probability };
            let branches = [(0, 1, 1.0), (1, 2, 1.0), (2, 1, back), (2, 3, 1.0 - back)].map(branch).into();
            aligned_blocks(&MappedFunction { blocks: (0..4).map(block).collect(), branches })
        };
        assert_eq!(aligned(0.9), [false, true, false, false]);
        assert_eq!(aligned(0.5), [false; 4]);
    }
}
