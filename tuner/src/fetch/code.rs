//! Where each block would stand under a layout, worked out as the assembler and the linker would.
//!
//! A block keeps its body, and gets the jumps that its new neighbour calls for. A jump is short if it stays in its
//! cluster and within a byte's reach. Functions and loop heads keep their alignment.
//!
//! Code that no layout names must be exact too, since a workload that the layout was not made for runs much of it,
//! and one line's shift changes which lines compete for a set of the cache.

use std::ops::Range;

use dynamis_elf::{AddressMap, Binary, MappedFunction, trailing_jumps};
use dynamis_layout::{BlockGraph, Layout};
use dynamis_projection::CountedFunction;
use rustc_hash::FxHashMap;

use super::alignment::{ALIGNMENT, aligned_blocks};

/// Any page will do, but one that the original does not use: padding is left where it was.
const START: u64 = 1 << 40;
/// What lld puts after the functions, in this order.
const LAST_SECTIONS: [&str; 3] = [".init", ".fini", ".plt"];
const SHORT_JUMP: u32 = 2;
/// A conditional jump, and an unconditional one.
const LONG_JUMPS: [u32; 2] = [6, 5];

/// A block of the graph as it stands in the binary.
#[derive(Clone, Copy, Default)]
pub(super) struct Shape {
    pub address: u64,
    pub size: u32,
    /// Its size without the jumps that end it.
    pub body: u32,
    aligned: bool,
    /// Where its conditional jump leads.
    pub branch: Option<u32>,
    /// Where it goes otherwise, by a jump or by falling through.
    pub next: Option<u32>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Position {
    pub address: u64,
    pub size: u32,
    /// The targets of its conditional and its unconditional jump.
    pub jumps: [Option<u32>; 2],
    cluster: usize,
}

pub(super) struct Code {
    pub shapes: Vec<Shape>,
    /// The blocks of each function, in the linker's order. The C runtime's code and the stubs count as functions.
    functions: Vec<Range<u32>>,
}

impl Code {
    /// `functions` are those of `graph`, in its order.
    pub fn new(binary: &Binary, map: &AddressMap, graph: &BlockGraph, functions: &[CountedFunction]) -> Self {
        let mut ranges: Vec<_> = (0..functions.len() as u32).map(|function| graph.blocks_of(function)).collect();
        let mut shapes = Vec::new();
        for (function, range) in functions.iter().zip(&ranges) {
            let address = function.blocks[0].address;
            match map.function_at(address).filter(|_| range.len() > 1) {
                Some(mapped) => shapes.extend(shapes_of(binary, mapped, range.start)),
                None => {
                    shapes.push(Shape::whole(address..address + u64::from(graph.blocks[range.start as usize].size)))
                }
            }
            shapes[range.start as usize].aligned = address.is_multiple_of(ALIGNMENT);
        }
        let mut add = |addresses, aligned| {
            shapes.push(Shape { aligned, ..Shape::whole(addresses) });
            shapes.len() as u32 - 1..shapes.len() as u32
        };
        ranges.splice(0..0, start_up_code(binary, functions).map(|addresses| add(addresses, true)));
        let sections = LAST_SECTIONS.into_iter().filter_map(|name| binary.section_range(name));
        ranges.extend(sections.map(|(addresses, alignment)| add(addresses, alignment >= ALIGNMENT)));
        Self { shapes, functions: ranges }
    }

    /// Blocks that the layout leaves out follow it, function by function.
    pub fn positions(&self, layout: &Layout) -> Vec<Position> {
        let mut positions = vec![Position::default(); self.shapes.len()];
        let mut clusters: Vec<&[u32]> = layout.clusters.iter().map(|cluster| &cluster.blocks[..]).collect();
        let mut placed = vec![false; positions.len()];
        clusters.iter().copied().flatten().for_each(|&block| placed[block as usize] = true);
        let left_out = |blocks: &Range<u32>| blocks.clone().filter(|&it| !placed[it as usize]).collect();
        let rest: Vec<Vec<u32>> = self.functions.iter().map(left_out).collect();
        clusters.extend(rest.iter().map(Vec::as_slice).filter(|blocks| !blocks.is_empty()));
        for (cluster, blocks) in clusters.iter().enumerate() {
            for (at, &block) in blocks.iter().enumerate() {
                let jumps = self.shapes[block as usize].jumps_before(blocks.get(at + 1).copied());
                let size = self.shapes[block as usize].body + SHORT_JUMP * jumps.iter().flatten().count() as u32;
                positions[block as usize] = Position { address: 0, size, jumps, cluster };
            }
        }
        clusters.iter().fold(START, |start, blocks| self.assemble(blocks, start, &mut positions));
        positions
    }

    /// Lengthens jumps until all reach, and returns the cluster's end.
    fn assemble(&self, blocks: &[u32], start: u64, positions: &mut [Position]) -> u64 {
        let align = |address: u64, aligned: bool| if aligned { address.next_multiple_of(ALIGNMENT) } else { address };
        let start = align(start, blocks.iter().any(|&block| self.shapes[block as usize].aligned));
        loop {
            let mut end = start;
            for &block in blocks {
                let position = &mut positions[block as usize];
                position.address = align(end, self.shapes[block as usize].aligned);
                end = position.address + u64::from(position.size);
            }
            let mut grew = false;
            for &block in blocks {
                let position = positions[block as usize];
                let mut size = self.shapes[block as usize].body;
                for (target, long) in position.jumps.into_iter().zip(LONG_JUMPS) {
                    let Some(target) = target.map(|target| &positions[target as usize]) else { continue };
                    let distance = target.address as i64 - (position.address + u64::from(size + SHORT_JUMP)) as i64;
                    size += if target.cluster == position.cluster && i8::try_from(distance).is_ok() {
                        SHORT_JUMP
                    } else {
                        long
                    };
                }
                grew |= size > position.size;
                positions[block as usize].size = size.max(position.size);
            }
            if !grew {
                return end;
            }
        }
    }
}

impl Shape {
    fn whole(addresses: Range<u64>) -> Self {
        let size = u32::try_from(addresses.end - addresses.start).unwrap_or(u32::MAX);
        Self { address: addresses.start, size, body: size, ..Self::default() }
    }

    fn jumps_before(&self, following: Option<u32>) -> [Option<u32>; 2] {
        match self.branch {
            _ if self.next == following => [self.branch, None],
            Some(_) if self.branch == following => [self.next, None],
            _ => [self.branch, self.next],
        }
    }
}

/// The entry point and its unsized helpers, which come from the first objects of a link.
fn start_up_code(binary: &Binary, functions: &[CountedFunction]) -> Option<Range<u64>> {
    let start = binary.symbols.iter().find(|symbol| symbol.name == "_start")?.address;
    Some(start..functions.iter().map(|function| function.blocks[0].address).find(|&address| address > start)?)
}

/// `first` is the index of the function's entry among all blocks.
fn shapes_of(binary: &Binary, function: &MappedFunction, first: u32) -> Vec<Shape> {
    let blocks = &function.blocks;
    let starts: FxHashMap<u64, u32> = blocks.iter().map(|block| block.address).zip(first..).collect();
    let mut shapes: Vec<Shape> = Vec::new();
    for ((index, block), aligned) in (first..).zip(blocks).zip(aligned_blocks(function)) {
        let mut jumps = trailing_jumps(binary, block, |target| starts.contains_key(&target));
        let mut body = block.size;
        let mut take_jump = || {
            jumps.next().inspect(|jump| body = (jump.address - block.address) as u32).map(|jump| starts[&jump.target])
        };
        let is_last = (index - first) as usize + 1 == blocks.len();
        let next = if block.falls_through && !is_last { Some(index + 1) } else { take_jump() };
        let branch = take_jump();
        shapes.push(Shape { address: block.address, size: block.size, body, aligned, branch, next });
    }
    shapes
}
