//! Where each block would stand under a layout, worked out as the assembler and the linker would.
//!
//! A block keeps its body, and gets the jumps that its new neighbour calls for. A jump is short if it stays in its
//! cluster and within a byte's reach. Functions and loop heads keep their alignment.

use dynamis_elf::{Binary, MappedBlock, trailing_jumps};
use dynamis_layout::{BlockGraph, Layout};
use dynamis_projection::CountedFunction;
use rustc_hash::FxHashMap;

/// Any page will do, but one that the original does not use: stubs and padding are left where they were.
const START: u64 = 1 << 40;
const ALIGNMENT: u64 = 16;
/// In blocks.
const SHORT_LOOP: u32 = 3;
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
    /// The blocks of each function, as a range.
    functions: Vec<std::ops::Range<u32>>,
}

impl Code {
    /// `functions` are those of `graph`, in its order.
    pub fn new(binary: &Binary, graph: &BlockGraph, functions: &[CountedFunction]) -> Self {
        let ranges: Vec<_> = (0..functions.len() as u32).map(|function| graph.blocks_of(function)).collect();
        let mut shapes = Vec::new();
        for (function, range) in functions.iter().zip(&ranges) {
            if range.len() == 1 {
                let (address, size) = (function.blocks[0].address, graph.blocks[range.start as usize].size);
                shapes.push(Shape { address, size, body: size, ..Shape::default() });
            } else {
                shapes.extend(shapes_of(binary, &function.blocks, range.start));
            }
            let entry = &mut shapes[range.start as usize];
            entry.aligned = entry.address.is_multiple_of(ALIGNMENT);
        }
        Self { shapes, functions: ranges }
    }

    /// Blocks that the layout leaves out follow it, function by function.
    pub fn positions(&self, layout: &Layout) -> Vec<Position> {
        let mut positions = vec![Position::default(); self.shapes.len()];
        let mut clusters: Vec<&[u32]> = layout.clusters.iter().map(|cluster| &cluster.blocks[..]).collect();
        let mut placed = vec![false; positions.len()];
        clusters.iter().copied().flatten().for_each(|&block| placed[block as usize] = true);
        let left_out = |blocks: &std::ops::Range<u32>| blocks.clone().filter(|&it| !placed[it as usize]).collect();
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
    fn jumps_before(&self, following: Option<u32>) -> [Option<u32>; 2] {
        match self.branch {
            _ if self.next == following => [self.branch, None],
            Some(_) if self.branch == following => [self.next, None],
            _ => [self.branch, self.next],
        }
    }
}

/// `first` is the index of the function's entry among all blocks.
fn shapes_of(binary: &Binary, blocks: &[MappedBlock], first: u32) -> Vec<Shape> {
    let starts: FxHashMap<u64, u32> = blocks.iter().map(|block| block.address).zip(first..).collect();
    let mut shapes: Vec<Shape> = Vec::new();
    for (index, block) in (first..).zip(blocks) {
        let mut jumps = trailing_jumps(binary, block, |target| starts.contains_key(&target));
        let mut body = block.size;
        let mut take_jump = || {
            jumps.next().inspect(|jump| body = (jump.address - block.address) as u32).map(|jump| starts[&jump.target])
        };
        let is_last = (index - first) as usize + 1 == blocks.len();
        let next = if block.falls_through && !is_last { Some(index + 1) } else { take_jump() };
        let branch = take_jump();
        let aligned = shapes.last().is_some_and(|last| last.address + u64::from(last.size) < block.address);
        shapes.push(Shape { address: block.address, size: block.size, body, aligned, branch, next });
    }
    // A loop head that needed no padding shows no gap. Longer jumps back are mostly not loops.
    for (index, Shape { branch, next, .. }) in (first..).zip(shapes.clone()) {
        for head in
            [branch, next].into_iter().flatten().filter(|&target| (target..target + SHORT_LOOP).contains(&index))
        {
            let head = &mut shapes[(head - first) as usize];
            head.aligned |= head.address.is_multiple_of(ALIGNMENT);
        }
    }
    shapes
}
