//! A model of a processor's front end, which prices a layout without building it.
//!
//! The trace was recorded on the original binary. Each of its straight runs is cut into steps through single blocks,
//! once. For a layout, the steps are moved to their blocks' new addresses, and the runs are replayed through an
//! instruction cache and a TLB. Code outside the binary stays where it was, and competes for both.

mod alignment;
mod cache;
mod code;

use std::ops::Range;

use dynamis_elf::Binary;
use dynamis_layout::{BlockGraph, Layout};
use dynamis_projection::CountedFunction;
use rustc_hash::FxHashMap;

use crate::Trace;
use crate::trace::Run;
use cache::SetAssociative;
use code::{Code, Position};

/// With eight ways, 32 KiB of instructions and 64 pages.
const CACHE_SETS: usize = 64;
const TLB_SETS: usize = 8;
const LINE_BITS: u32 = 6;
const PAGE_BITS: u32 = 12;
/// Rough prices in cycles, when the next level of the cache or the TLB has the entry.
const CACHE_MISS: f64 = 16.0;
const TLB_MISS: f64 = 8.0;
const TAKEN_BRANCH: f64 = 1.0;
/// After a gap, one part in so many of a window only warms the caches.
const WARM_UP: usize = 4;
/// Keeps the binary's addresses apart from those of a running process.
const OUTSIDE: u64 = 1 << 62;

/// Estimates for the whole workload.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Events {
    pub i1_misses: f64,
    pub tlb_misses: f64,
    /// With calls and returns.
    pub taken_branches: f64,
}

impl Events {
    pub fn cycles(&self) -> f64 {
        self.i1_misses * CACHE_MISS + self.tlb_misses * TLB_MISS + self.taken_branches * TAKEN_BRANCH
    }
}

enum Step {
    Inside { block: u32, bytes: Range<u32> },
    Fixed(Range<u64>),
}

struct Window {
    warm_up: Vec<u32>,
    counted: Vec<u32>,
    weight: f64,
}

pub struct FetchSimulator {
    code: Code,
    /// Each distinct run.
    runs: Vec<Vec<Step>>,
    windows: Vec<Window>,
    /// For each block, how often it left by its conditional jump, and how often otherwise.
    exits: Vec<[f64; 2]>,
    /// The taken branches that no layout changes.
    fixed_branches: f64,
}

impl FetchSimulator {
    /// `functions` are those of `graph`, in its order, and `trace` is of `binary`.
    pub fn new(binary: &Binary, graph: &BlockGraph, functions: &[CountedFunction], trace: &Trace) -> Self {
        let code = Code::new(binary, &binary.address_map().unwrap_or_default(), graph, functions);
        let mut by_address: Vec<u32> =
            (0..code.shapes.len() as u32).filter(|&it| code.shapes[it as usize].size > 0).collect();
        by_address.sort_by_key(|&block| code.shapes[block as usize].address);
        let (mut known, mut spans) = (FxHashMap::default(), Vec::new());
        let mut windows = Vec::new();
        for window in trace.windows() {
            let number = |&word: &u64| {
                *known.entry(word).or_insert_with(|| {
                    spans.push(span(binary, &Run::of(word)));
                    spans.len() as u32 - 1
                })
            };
            let mut warm_up: Vec<u32> = window.runs.iter().map(number).collect();
            let counted = warm_up.split_off(if window.stride > 1 { warm_up.len() / WARM_UP } else { 0 });
            let weight = window.stride as f64 * window.runs.len() as f64 / counted.len().max(1) as f64;
            windows.push(Window { warm_up, counted, weight });
        }
        let runs = spans.iter().map(|span| steps(&code, &by_address, span)).collect();
        let mut this = Self { exits: vec![[0.0; 2]; code.shapes.len()], code, runs, windows, fixed_branches: 0.0 };
        this.count_branches(&spans);
        this.fixed_branches -= this.jumps_taken(&this.code.positions(&Layout::unchanged(graph)));
        this
    }

    fn count_branches(&mut self, spans: &[Range<u64>]) {
        let mut pairs = FxHashMap::<_, f64>::default();
        for window in &self.windows {
            window.counted.windows(2).for_each(|pair| *pairs.entry((pair[0], pair[1])).or_default() += window.weight);
        }
        let mut pairs: Vec<_> = pairs.into_iter().collect();
        pairs.sort_by_key(|&(pair, _)| pair);
        for ((run, following), count) in pairs {
            let (steps, end, to) = (&self.runs[run as usize], spans[run as usize].end, spans[following as usize].start);
            self.fixed_branches += if end == to { 0.0 } else { count };
            for (at, step) in steps.iter().enumerate() {
                let Step::Inside { block, bytes } = step else { continue };
                let (shape, exits) = (&self.code.shapes[*block as usize], &mut self.exits[*block as usize]);
                let ends_run = at + 1 == steps.len() && bytes.end > shape.body && bytes.start <= shape.body;
                let branches = ends_run && shape.branch.is_some_and(|it| self.code.shapes[it as usize].address == to);
                exits[0] += if branches { count } else { 0.0 };
                exits[1] += if bytes.start == 0 { count } else { 0.0 } - if branches { count } else { 0.0 };
            }
        }
    }

    fn jumps_taken(&self, positions: &[Position]) -> f64 {
        let blocks = self.code.shapes.iter().zip(positions).zip(&self.exits);
        let taken = blocks.flat_map(|((shape, position), &exits)| {
            let successors = [shape.branch, shape.next].into_iter().zip(exits);
            successors.filter(|(to, _)| to.is_some() && position.jumps.contains(to)).map(|(_, count)| count)
        });
        taken.sum()
    }

    pub fn replay(&self, layout: &Layout) -> Events {
        let positions = self.code.positions(layout);
        let (mut lines, mut starts) = (Vec::new(), vec![0]);
        for steps in &self.runs {
            let first = lines.len();
            for bytes in steps.iter().map(|step| self.moved(step, &positions)).filter(|bytes| !bytes.is_empty()) {
                for line in bytes.start >> LINE_BITS..=(bytes.end - 1) >> LINE_BITS {
                    lines.extend((lines[first..].last() != Some(&line)).then_some(line));
                }
            }
            starts.push(lines.len());
        }
        let mut fetcher =
            Fetcher { lines: &lines, starts: &starts, cache: SetAssociative::new(), tlb: SetAssociative::new() };
        let mut events =
            Events { taken_branches: self.fixed_branches + self.jumps_taken(&positions), ..Events::default() };
        for window in &self.windows {
            fetcher.fetch(&window.warm_up);
            let (i1_misses, tlb_misses) = fetcher.fetch(&window.counted);
            events.i1_misses += window.weight * f64::from(i1_misses);
            events.tlb_misses += window.weight * f64::from(tlb_misses);
        }
        events
    }

    fn moved(&self, step: &Step, positions: &[Position]) -> Range<u64> {
        match step {
            Step::Fixed(addresses) => addresses.clone(),
            Step::Inside { block, bytes } => {
                let (body, position) = (self.code.shapes[*block as usize].body, positions[*block as usize]);
                let end = if bytes.end < body { bytes.end } else { position.size };
                position.address + u64::from(bytes.start.min(body))..position.address + u64::from(end)
            }
        }
    }
}

fn span(binary: &Binary, run: &Run) -> Range<u64> {
    let start = run.in_binary.then(|| binary.address_of_offset(run.start)).flatten().unwrap_or(run.start | OUTSIDE);
    start..start + u64::from(run.length)
}

/// Padding between blocks is dropped.
fn steps(code: &Code, by_address: &[u32], span: &Range<u64>) -> Vec<Step> {
    let shape = |block: u32| &code.shapes[block as usize];
    let first = by_address.partition_point(|&it| shape(it).address + u64::from(shape(it).size) <= span.start);
    let inside = by_address[first..].iter().take_while(|&&block| shape(block).address < span.end).map(|&block| {
        let offset = |address: u64| address.saturating_sub(shape(block).address).min(shape(block).size.into()) as u32;
        Step::Inside { block, bytes: offset(span.start)..offset(span.end) }
    });
    let steps: Vec<_> = inside.collect();
    if steps.is_empty() { vec![Step::Fixed(span.clone())] } else { steps }
}

struct Fetcher<'a> {
    /// The cache lines of each run, one run after the other.
    lines: &'a [u64],
    starts: &'a [usize],
    cache: SetAssociative<CACHE_SETS>,
    tlb: SetAssociative<TLB_SETS>,
}

impl Fetcher<'_> {
    /// The misses of the cache and of the TLB.
    fn fetch(&mut self, runs: &[u32]) -> (u32, u32) {
        let (mut cache_misses, mut tlb_misses) = (0, 0);
        for &run in runs {
            for &line in &self.lines[self.starts[run as usize]..self.starts[run as usize + 1]] {
                cache_misses += u32::from(self.cache.misses(line));
                tlb_misses += u32::from(self.tlb.misses(line >> (PAGE_BITS - LINE_BITS)));
            }
        }
        (cache_misses, tlb_misses)
    }
}
