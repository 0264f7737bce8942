//! Whole-program facts that the features of a single branch, loop or function draw on.

use dynamis_model::{Block, CallKind, CallSite, Exit, Function, FunctionId, Program};
use rustc_hash::FxHashMap;

use crate::phase::{dispatch_width, sets_up_or_reports};
use crate::words::for_each_stem;
use crate::workload::{Vocabulary, Workload};

/// How many calls deep a callee's facts reach its callers.
const REACH: usize = 4;
const CALLS_SUMMARISED: usize = 6;
/// Generated lines can be megabytes long, and their start says enough.
const LONGEST_LINE: usize = 160;

pub struct Context<'a> {
    pub program: &'a Program,
    pub vocabulary: Vocabulary,
    pub facts: Vec<Facts<'a>>,
    lines: FxHashMap<&'a str, Vec<&'a str>>,
}

#[derive(Clone, Debug, Default)]
pub struct Facts<'a> {
    pub size: u32,
    /// Every path ends the program, throws or jumps away.
    pub never_returns: bool,
    /// Direct call sites that name it.
    pub sites: u32,
    /// For each parameter, the constants that those sites pass, sorted.
    pub constants: FxHashMap<u32, Vec<i64>>,
    /// From 0 to 1: how much the workload's words single out its name, and its file's.
    pub relevance: f64,
    pub file_relevance: f64,
    /// The relevance of what it calls, fading with distance.
    pub relevance_below: f64,
    /// Its name or its file's is that of the opposite job, such as decoding where the workload encodes.
    pub opposed: bool,
    /// Its name is that of the workload's mode, such as encoding.
    pub in_mode: bool,
    /// The deepest nest of loops in it and in what it calls directly or through a few calls.
    pub loops_below: u32,
    /// Its part of the program: its size and its share of its callees' parts, over the size of all functions.
    pub inclusive_size: f64,
    pub sets_up_or_reports: bool,
    /// The most targets of a wide switch or indirect call in one of its loops.
    pub dispatch_width: u32,
    /// The first few functions outside the program that it calls, itself or through a small callee.
    pub external_callees: Vec<&'a str>,
}

impl<'a> Context<'a> {
    pub fn new(program: &'a Program, workload: &Workload) -> Self {
        let lines = program.sources.iter().map(|source| (&*source.path, source.text.lines().collect())).collect();
        let facts = program.functions.iter().map(|function| Facts {
            size: function.size(),
            never_returns: function.traits.no_return,
            sets_up_or_reports: sets_up_or_reports(function),
            dispatch_width: function.blocks.iter().map(dispatch_width).max().unwrap_or(0),
            external_callees: external_callees(program, function),
            ..Facts::default()
        });
        let mut context = Self { program, vocabulary: Vocabulary::of(workload), facts: facts.collect(), lines };
        context.count_sites();
        context.match_workload();
        (0..REACH).for_each(|_| context.inherit_from_callees());
        context.weigh_callees();
        context
    }

    pub fn of(&self, function: FunctionId) -> &Facts<'a> {
        &self.facts[function.index()]
    }

    pub fn line(&self, function: &Function, line: u32) -> &'a str {
        let lines = self.lines.get(&*function.file).filter(|_| line + 8 >= function.line && line <= function.end_line);
        let text = lines.and_then(|lines| lines.get((line as usize).wrapping_sub(1))).map_or("", |text| text.trim());
        &text[..text.floor_char_boundary(LONGEST_LINE)]
    }

    pub fn never_returns(&self, call: &CallSite) -> bool {
        call.kind == CallKind::Direct && call.targets.first().is_some_and(|&callee| self.of(callee).never_returns)
    }

    /// For each block, whether no path from it returns or goes on working in a loop.
    pub fn no_return_blocks(&self, function: &Function) -> Vec<bool> {
        let ends = |block: &Block| block.exit == Exit::Unreachable || block.calls.iter().any(|c| self.never_returns(c));
        let mut no_return: Vec<_> = function.blocks.iter().map(ends).collect();
        let mut predecessors = vec![Vec::new(); no_return.len()];
        let mut open_successors = vec![0; no_return.len()];
        for (from, block) in function.blocks.iter().enumerate() {
            for &to in normal_successors(block) {
                predecessors[to as usize].push(from);
                open_successors[from] += 1;
            }
        }
        let mut pending: Vec<_> = (0..no_return.len()).filter(|&block| no_return[block]).collect();
        while let Some(block) = pending.pop() {
            for &from in &predecessors[block] {
                open_successors[from] -= 1;
                if open_successors[from] == 0 && !std::mem::replace(&mut no_return[from], true) {
                    pending.push(from);
                }
            }
        }
        no_return
    }

    /// Whether the steady state of this run is unlikely to pass through it.
    pub fn is_aside(&self, facts: &Facts) -> bool {
        facts.opposed || facts.sets_up_or_reports
    }

    fn count_sites(&mut self) {
        for (_, call) in self.program.functions.iter().flat_map(Function::call_sites) {
            for callee in call.targets.iter().filter(|_| call.kind == CallKind::Direct) {
                let facts = &mut self.facts[callee.index()];
                facts.sites += 1;
                call.constants.iter().for_each(|&(index, value)| facts.constants.entry(index).or_default().push(value));
            }
        }
        self.facts.iter_mut().flat_map(|facts| facts.constants.values_mut()).for_each(|passed| passed.sort_unstable());
    }

    /// A word that few functions have in their names says more than one that most have.
    fn match_workload(&mut self) {
        let Self { program, vocabulary, facts, .. } = self;
        let matches = |text: &str| {
            let mut found = Vec::new();
            for_each_stem(text, |stem| found.extend(vocabulary.named.get(stem)));
            found.sort();
            found.dedup();
            found
        };
        let file_name = |function: &'a Function| function.file.rsplit('/').next().unwrap_or_default();
        let mut holders = FxHashMap::<&String, f64>::default();
        for (_, function) in program.own_functions() {
            for stem in matches(&format!("{} {}", function.name, file_name(function))) {
                *holders.entry(stem).or_default() += 1.0;
            }
        }
        let functions = program.own_functions().count() as f64 + 1.0;
        let relevance = |text: &str| {
            let rarity: f64 = matches(text).iter().map(|stem| (functions / holders[stem]).ln()).sum();
            1.0 - (-rarity / 3.0).exp()
        };
        for (id, function) in program.own_functions() {
            let facts = &mut facts[id.index()];
            for text in [&function.name, file_name(function)] {
                for_each_stem(text, |stem| facts.opposed |= vocabulary.opposed.contains(stem));
            }
            for_each_stem(&function.name, |stem| facts.in_mode |= vocabulary.mode.contains(stem));
            facts.relevance = relevance(&function.name);
            facts.file_relevance = relevance(file_name(function));
        }
    }

    fn weigh_callees(&mut self) {
        let callees = |(at, function): (usize, &Function)| {
            let mut all: Vec<_> = function.call_sites().flat_map(|site| &site.1.targets).map(|id| id.index()).collect();
            all.sort_unstable();
            all.dedup();
            all.retain(|&callee| callee != at);
            all
        };
        let callees: Vec<_> = self.program.functions.iter().enumerate().map(callees).collect();
        let mut callers = vec![0.0; callees.len()];
        callees.iter().flatten().for_each(|&callee| callers[callee] += 1.0);
        let whole = self.facts.iter().map(|facts| f64::from(facts.size)).sum::<f64>().max(1.0);
        for _ in 0..3 * REACH {
            let below =
                |callees: &Vec<usize>| callees.iter().map(|&at| self.facts[at].inclusive_size / callers[at]).sum();
            let below: Vec<f64> = callees.iter().map(below).collect();
            for (facts, below) in self.facts.iter_mut().zip(below) {
                facts.inclusive_size = (f64::from(facts.size) / whole + below).min(1.0);
            }
        }
    }

    fn inherit_from_callees(&mut self) {
        let inherit = |(id, function): (FunctionId, &Function)| {
            let mut relevance = self.of(id).relevance;
            let mut loops = function.loops.iter().map(|inner| inner.depth).max().unwrap_or(0);
            for (block, call) in function.call_sites().filter(|(_, call)| call.targets.len() <= 3) {
                for callee in call.targets.iter().filter(|&&callee| callee != id).map(|&callee| self.of(callee)) {
                    relevance = relevance.max(0.7 * callee.relevance_below);
                    loops = loops.max(function.loop_depth(block) + callee.loops_below);
                }
            }
            let may_not_return = function.blocks.iter().any(|block| block.exit == Exit::Unreachable)
                || function.call_sites().any(|(_, call)| self.never_returns(call));
            (relevance, loops, may_not_return && self.no_return_blocks(function)[0])
        };
        let inherited: Vec<_> = self.program.ids().zip(&self.program.functions).map(inherit).collect();
        for (facts, (relevance, loops, no_return)) in self.facts.iter_mut().zip(inherited) {
            facts.relevance_below = if facts.opposed { 0.0 } else { relevance };
            facts.loops_below = loops;
            facts.never_returns |= no_return;
        }
    }
}

fn external_callees<'a>(program: &'a Program, function: &'a Function) -> Vec<&'a str> {
    let direct = |function: &'a Function| function.call_sites().map(|site| site.1).take(CALLS_SUMMARISED);
    let below = direct(function).filter(|call| call.kind == CallKind::Direct).flat_map(|call| &call.targets);
    let calls = direct(function).chain(below.flat_map(|&callee| direct(&program[callee]).take(2)));
    let mut names: Vec<_> = calls.filter_map(|call| call.external.as_deref()).collect();
    names.dedup();
    names.truncate(3);
    names
}

/// A block's successors without its exception handler.
pub fn normal_successors(block: &Block) -> &[u32] {
    &block.successors[..if block.exit == Exit::Invoke { block.successors.len().min(1) } else { block.successors.len() }]
}

pub fn external_calls(program: &Program) -> Vec<f64> {
    let mut external = vec![0.0; program.functions.len()];
    program.entries.iter().chain(&program.initialisers).for_each(|root| external[root.index()] = 1.0);
    external
}

/// Whether a profiler could list it.
pub fn is_ranked(function: &Function) -> bool {
    !function.traits.library && !function.traits.always_inline
}
