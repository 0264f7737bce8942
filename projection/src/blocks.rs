//! Counts on basic blocks, and on the branches and calls between them.

use dynamis_elf::{AddressMap, MappedBlock, MappedFunction};
use dynamis_model::{Basis, BinaryProfile, Transfer, TransferKind};
use dynamis_profile::flow::{Evidence, Flow, as_compiled, infer};
use rustc_hash::FxHashMap;

use crate::copies::{Copies, entries};
use crate::{Projection, Source, SymbolCall};

/// Turns samples a byte into samples an instruction, which is in proportion to executions.
const BYTES_PER_INSTRUCTION: f64 = 4.0;

#[derive(Clone, Debug, PartialEq)]
pub struct CountedFunction {
    /// An index into the binary's symbols.
    pub symbol: usize,
    /// It never ran, or the address map does not have it: `blocks` is then one block that stands for all of it.
    pub whole: bool,
    pub blocks: Vec<MappedBlock>,
    pub counts: Vec<f64>,
    /// From, to, count.
    pub branches: Vec<(u32, u32, f64)>,
    pub calls: Vec<BlockCall>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BlockCall {
    pub block: u32,
    pub site: u64,
    /// An index into the binary's symbols.
    pub callee: usize,
    pub count: f64,
}

impl Projection<'_> {
    /// Every function of the binary, by address.
    pub fn block_counts(&self, map: &AddressMap) -> Vec<CountedFunction> {
        let mut by_function = self.function_counts();
        by_function.calls.sort_by_key(|call| call.site);
        let mut entered = vec![0.0; self.binary.symbols.len()];
        if let Source::Projected(copies) = &self.source {
            for (_, copy, host, function) in copies.placed().filter(|(_, copy, ..)| !copy.inlined) {
                entered[host] += copy.share * entries(function);
            }
        }
        let symbols = self.binary.symbols.iter().enumerate().filter(|(_, symbol)| !symbol.is_fragment());
        let counted = symbols.map(|(index, symbol)| {
            let cost = by_function.costs[index];
            let mapped = map.function_at(symbol.address).filter(|_| cost > 0.0);
            let size = u32::try_from(symbol.size).unwrap_or(u32::MAX);
            let whole = || vec![MappedBlock { address: symbol.address, size, returns: true, ..MappedBlock::default() }];
            let blocks = mapped.map_or_else(whole, |mapped| mapped.blocks.clone());
            let Flow { counts, branches } = match (mapped, &self.source) {
                (None, _) => {
                    let count = cost * BYTES_PER_INSTRUCTION / f64::from(size.max(1));
                    Flow { counts: vec![count], branches: Vec::new() }
                }
                (Some(mapped), Source::Projected(copies)) => {
                    let flow = if self.trusts_compiler { as_compiled } else { infer };
                    flow(&mapped.branches, &projected(mapped, copies, entered[index]))
                }
                (Some(mapped), Source::Measured(own)) if own.basis == Basis::Samples => sampled(mapped, own),
                (Some(mapped), Source::Measured(own)) => executed(mapped, own),
            };
            let calls = self.calls_from(&blocks, &counts, &by_function.calls, mapped.is_some());
            CountedFunction { symbol: index, whole: mapped.is_none(), blocks, counts, branches, calls }
        });
        counted.collect()
    }

    /// A measured call is taken as it is. Otherwise a direct call runs as often as its block.
    fn calls_from(&self, blocks: &[MappedBlock], counts: &[f64], known: &[SymbolCall], mapped: bool) -> Vec<BlockCall> {
        let is_measured = matches!(self.source, Source::Measured(own) if own.basis == Basis::Executions);
        let from_code = mapped && !is_measured;
        let mut calls = Vec::new();
        for ((block, own), &count) in (0..).zip(blocks).zip(counts).filter(|&(_, &count)| count > 0.0) {
            for call in within(known, own, |call| call.site).iter().filter(|call| !(from_code && call.direct)) {
                calls.push(BlockCall { block, site: call.site, callee: call.callee, count: call.count });
            }
            if from_code {
                let found = self.calls.direct_calls(own.addresses());
                calls.extend(found.map(|call| BlockCall { block, site: call.site, callee: call.callee, count }));
            }
        }
        calls
    }
}

fn within<'a, T>(sorted: &'a [T], block: &MappedBlock, address: impl Fn(&T) -> u64) -> &'a [T] {
    let later = &sorted[sorted.partition_point(|item| address(item) < block.address)..];
    &later[..later.partition_point(|item| address(item) < block.addresses().end)]
}

/// A block runs as often as its first instruction, and falls through as often as it does not jump.
fn executed(function: &MappedFunction, measured: &BinaryProfile) -> Flow {
    let blocks = &function.blocks;
    let first_count = |block: &MappedBlock| {
        let found = measured.counts.binary_search_by_key(&block.address, |&(address, _)| address);
        found.map_or(0.0, |at| measured.counts[at].1)
    };
    // Empty blocks share an address with the next. The compiler knows which of them a jump means.
    let mut starts: FxHashMap<(Option<u32>, u64), u32> =
        (0..).zip(blocks).map(|(index, block)| ((None, block.address), index)).collect();
    starts.extend(function.branches.iter().map(|it| ((Some(it.from), blocks[it.to as usize].address), it.to)));

    let mut branches = Vec::new();
    let mut jumped_in = vec![0.0; blocks.len()];
    let mut left = vec![0.0; blocks.len()];
    for (from, block) in (0..).zip(blocks) {
        for &Transfer { to, kind, count, .. } in within(&measured.transfers, block, |transfer| transfer.from) {
            let target = starts.get(&(Some(from), to)).or(starts.get(&(None, to)));
            if let Some(&to) = target.filter(|_| kind == TransferKind::Jump) {
                branches.push((from, to, count));
                jumped_in[to as usize] += count;
                left[from as usize] += count;
            }
        }
    }
    let mut counts = Vec::new();
    let mut fell_in = 0.0;
    for (index, block) in blocks.iter().enumerate() {
        let count = match (block.size, index) {
            (0, 0) => (first_count(block) - jumped_in.get(1).unwrap_or(&0.0)).max(0.0),
            (0, _) => fell_in + jumped_in[index],
            _ => first_count(block).max(jumped_in[index]),
        };
        // A call that never comes back leaves the block too, which only the next block's count shows.
        let next = blocks.get(index + 1).filter(|_| block.falls_through);
        fell_in = next.map_or(0.0, |next| (count - left[index]).clamp(0.0, first_count(next)));
        branches.extend((fell_in > 0.0).then_some((index as u32, index as u32 + 1, fell_in)));
        counts.push(count);
    }
    Flow { counts, branches }
}

fn sampled(function: &MappedFunction, measured: &BinaryProfile) -> Flow {
    let evidence = function.blocks.iter().map(|block| {
        let samples: f64 = within(&measured.counts, block, |&(address, _)| address).iter().map(|it| it.1).sum();
        let one_sample = (BYTES_PER_INSTRUCTION / f64::from(block.size)).min(1.0);
        (block.size > 0).then_some(Evidence { count: samples * one_sample, resolution: one_sample })
    });
    infer(&function.branches, &evidence.collect::<Vec<_>>())
}

/// An optimiser moves instructions out of loops and branches, so the lines of one block disagree. The count of the
/// block's median byte is taken.
fn projected(function: &MappedFunction, copies: &Copies, entered: f64) -> Vec<Option<Evidence>> {
    let median = |block: &MappedBlock| {
        let spans = copies.debug.spans_in(block.addresses()).iter().filter(|_| block.size > 0);
        let bytes = |start: u64, end: u64| end.min(block.addresses().end) - start.max(block.address);
        let mut known: Vec<_> = spans.filter_map(|it| Some((copies.count(it)?, bytes(it.start, it.end)))).collect();
        known.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut left = known.iter().map(|&(_, bytes)| bytes).sum::<u64>().div_ceil(2);
        let middle = known.into_iter().find(|&(_, bytes)| {
            left = left.saturating_sub(bytes);
            left == 0
        });
        middle.map(|(count, _)| Evidence { count, resolution: 0.0 })
    };
    let mut evidence: Vec<_> = function.blocks.iter().map(median).collect();
    if entered > 0.0 {
        evidence[0] = Some(Evidence { count: entered, resolution: 0.0 });
    }
    evidence
}
