//! LLVM's counters, as rustc places them: values for them from counts on source lines.

mod indexed;
pub mod instrumented;

use dynamis_elf::Branch;
use dynamis_model::{FunctionProfile, Origin, Profile};
use dynamis_profile::flow::{Evidence, Flow, infer};
use rustc_hash::{FxHashMap, FxHashSet};

pub use self::indexed::name_hash;
pub use self::instrumented::Module as InstrumentedModule;
use self::instrumented::{CLOSURE, Graph, InlineFrame, Module, Subprogram};
use super::graph::{Block, Line, count, guess};
use super::source::Source;
use crate::scaling::{HOT_COUNT, Scaling};

/// Where no line tells, the weight of an edge that leads to a call of cold code.
const TO_COLD_CODE: f64 = 0.01;

/// An instrumented profile.
#[derive(Default)]
pub struct Counters {
    pub contents: Vec<u8>,
    /// The symbols that got counts.
    pub functions: Vec<String>,
}

/// The contents are an indexed profile. `modules` must spell their files as `profile` does.
pub fn llvm_counters(profile: &Profile, scaling: &Scaling, modules: &[Module]) -> Counters {
    let source = Source::new(profile, scaling);
    let owners_in = |module: &Module| module.subprograms.iter().map(|subprogram| owner(&source, subprogram)).collect();
    let owners: Vec<Vec<_>> = modules.iter().map(owners_in).collect();
    let (mut pending, mut seen) = (Vec::new(), FxHashSet::default());
    for (module, owners) in modules.iter().zip(&owners) {
        // The instances of a generic function may be in several modules.
        let graphs = module.graphs.iter().filter(|graph| seen.insert(&graph.name));
        pending.extend(graphs.map(|graph| Counting { source: &source, owners, graph }));
    }
    // The standard library's generic functions and those that macros make have no lines, but their callers may have.
    // Only a run's counts are passed on: a guess on top of a guess makes the code slower.
    let is_measured = profile.functions.iter().any(|function| function.lines_origin == Origin::Measured);
    let (mut functions, mut calls) = (Vec::new(), FxHashMap::<&str, f64>::default());
    loop {
        let (before, known) = (pending.len(), calls.clone());
        pending.retain(|counting| {
            let graph = counting.graph;
            let Some(counts) = counting.block_counts(known.get(graph.symbol()).copied().filter(|_| is_measured)) else {
                return true;
            };
            for (block, count) in graph.blocks.iter().zip(&counts) {
                block.callees.iter().for_each(|callee| *calls.entry(callee).or_default() += count);
            }
            // An even split leaves a `select` as it is.
            let value =
                |it: &instrumented::Counter| (counts[it.block] * if it.is_select { 0.5 } else { 1.0 }).round() as u64;
            functions.push((graph, graph.counters.iter().map(value).collect()));
            false
        });
        if pending.len() == before {
            let symbols = functions.iter().map(|function| function.0.symbol().into()).collect();
            return Counters { contents: indexed::write(&functions), functions: symbols };
        }
    }
}

fn owner(source: &Source, subprogram: &Subprogram) -> Option<usize> {
    let is_it = |function: &FunctionProfile| {
        let key = &function.key;
        (&key.file, key.line, key.name.ends_with(CLOSURE)) == (&subprogram.file, subprogram.line, subprogram.is_closure)
    };
    source.function_at(&subprogram.file, subprogram.line, is_it).filter(|&at| is_it(&source.profile.functions[at]))
}

struct Counting<'a> {
    source: &'a Source<'a>,
    /// The profile's function for each of the module's subprograms.
    owners: &'a [Option<usize>],
    graph: &'a Graph,
}

impl Counting<'_> {
    /// `None` if nothing is known of the function. All zeros make it cold, so only a run may say that.
    fn block_counts(&self, calls: Option<f64>) -> Option<Vec<f64>> {
        let own = self.graph.subprogram.and_then(|subprogram| self.owners[subprogram]);
        let blocks: Vec<_> = self.graph.blocks.iter().map(|block| self.block(block)).collect();
        let mut lines = blocks.iter().flat_map(|block| &block.lines);
        if own.is_none() && !lines.any(|line| line.is_only_copy) {
            let calls = calls.filter(|&calls| calls >= HOT_COUNT as f64)?;
            return Some(guess(self.source, &blocks).counts.iter().map(|count| count * calls).collect());
        }
        let counts = self.fitted_to_inlined_lines(count(self.source, own, &blocks)).counts;
        let is_measured = own.is_some_and(|own| self.source.profile.functions[own].lines_origin == Origin::Measured);
        (is_measured || counts.iter().any(|&count| count >= 1.0)).then_some(counts)
    }

    fn block(&self, block: &instrumented::IrBlock) -> Block {
        let weighed = |&(to, weight): &(u32, f64)| {
            (to, weight * if self.graph.blocks[to as usize].calls_cold_code { TO_COLD_CODE } else { 1.0 })
        };
        let line = |frame: &InlineFrame| {
            let function = self.owners[frame.subprogram]?;
            Some(Line {
                function,
                number: frame.line,
                is_only_copy: frame.inside.is_none() && self.is_only_copy(frame),
            })
        };
        Block {
            successors: block.successors.iter().map(weighed).collect(),
            lines: block.frames.iter().filter_map(line).collect(),
            is_exceptional: block.is_exceptional,
        }
    }

    /// A closure is inlined where it stands, while a function has many callers.
    fn is_only_copy(&self, frame: &InlineFrame) -> bool {
        let is_closure = |owner: usize| self.source.profile.functions[owner].key.name.ends_with(CLOSURE);
        frame.copy == 0 || self.owners[frame.subprogram].is_some_and(is_closure)
    }

    /// Much is inlined before the counters are placed. `first` tells what part of a function's calls each copy of it
    /// has, and the copy's lines then have that part of their counts.
    fn fitted_to_inlined_lines(&self, first: Flow) -> Flow {
        let (mut parts, mut anchors) = (FxHashMap::default(), FxHashMap::default());
        for at in self.graph.order().into_iter().filter(|&at| first.counts[at] > 0.0) {
            for frame in self.graph.blocks[at].frames.iter().filter(|frame| frame.inside.is_none()) {
                let Some(owner) = self.owners[frame.subprogram] else { continue };
                let Some(count) = self.source.line(owner, frame.line) else { continue };
                let part = *parts.entry((owner, frame.copy)).or_insert_with(|| match self.is_only_copy(frame) {
                    true => 1.0,
                    false => first.counts[at] / count.max(1.0),
                });
                let anchor = anchors.entry((owner, frame.copy, frame.line)).or_insert((at, part * count));
                anchor.0 = if first.counts[at] > first.counts[anchor.0] * 1.001 { at } else { anchor.0 };
            }
        }
        let mut evidence = vec![None::<Evidence>; first.counts.len()];
        for (at, count) in anchors.into_values() {
            let count = evidence[at].map_or(count, |other| other.count.min(count));
            evidence[at] = Some(Evidence { count, resolution: 0.0 });
        }
        evidence[0] = Some(Evidence { count: first.counts[0], resolution: 0.0 });
        let branch = |&(from, to, count): &(u32, u32, f64)| Branch {
            from,
            to,
            probability: (count / first.counts[from as usize]) as f32,
        };
        infer(&first.branches.iter().map(branch).collect::<Vec<_>>(), &evidence)
    }
}
