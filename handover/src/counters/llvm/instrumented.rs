//! The control-flow graphs in IR that was printed just after rustc instrumented it.

use std::path::Path;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use crate::counters::graph::post_order;

/// How the name of a closure ends.
pub const CLOSURE: &str = "{{closure}}";
/// Indirect calls, sizes of copies, and virtual tables.
pub const VALUE_KINDS: usize = 3;
const DEEPEST_INLINING: usize = 256;
/// Where the standard library's sources are said to be.
const STANDARD_LIBRARY: [&str; 3] = ["/rustc/", "/rust/deps/", "/lib/rustlib/"];

/// One codegen unit.
#[derive(Default, Serialize, Deserialize)]
pub struct Module {
    /// The functions of the source that it has code of, those of the standard library apart.
    pub subprograms: Vec<Subprogram>,
    pub graphs: Vec<Graph>,
}

#[derive(Serialize, Deserialize)]
pub struct Subprogram {
    pub file: String,
    pub line: u32,
    pub is_closure: bool,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Graph {
    pub name: String,
    pub hash: u64,
    pub subprogram: Option<usize>,
    pub blocks: Vec<IrBlock>,
    /// In the order of their numbers.
    pub counters: Vec<Counter>,
    pub value_sites: [u32; VALUE_KINDS],
}

#[derive(Serialize, Deserialize)]
pub struct Counter {
    pub block: usize,
    /// It counts the true value of a `select`, and not the block.
    pub is_select: bool,
}

#[derive(Default, Serialize, Deserialize)]
pub struct IrBlock {
    /// With the weight that the compiler gives to each, or 1.
    pub successors: Vec<(u32, f64)>,
    /// For each instruction, the calls that it was inlined through and then its own line.
    pub frames: Vec<InlineFrame>,
    pub is_exceptional: bool,
    pub calls_cold_code: bool,
    /// The symbols that it calls.
    pub callees: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct InlineFrame {
    pub subprogram: usize,
    /// Tells the inlined copies of a subprogram apart. The graph's own body is 0.
    pub copy: u32,
    pub line: u32,
    /// The inlined copy that the line calls, if the instruction is a part of one. Once a graph is read, this is left
    /// only past that copy's first block, where the code may run more or less often than the line.
    pub inside: Option<u32>,
}

impl Module {
    pub fn parse(text: &str) -> Self {
        let mut reader = Reader::new(text);
        let graphs = text.split("\ndefine ").skip(1).filter_map(|definition| reader.graph(definition)).collect();
        Self { subprograms: reader.subprograms, graphs }
    }
}

/// The functions that have counts, in IR that was printed after rustc read a profile.
pub fn symbols_with_counts(text: &str) -> impl Iterator<Item = &str> {
    let heads = text.lines().filter(|line| line.starts_with("define ") && line.contains(" !prof "));
    heads.filter_map(symbol_in).map(|symbol| symbol.trim_matches('"'))
}

impl Graph {
    /// The name of a function that is private to its module has that module's in front.
    pub fn symbol(&self) -> &str {
        self.name.rsplit([';', ':']).next().unwrap_or_default()
    }

    /// The blocks that the entry reaches, each before those that it leads forward to.
    pub fn order(&self) -> Vec<usize> {
        let edges = |block: &IrBlock| block.successors.iter().map(|edge| edge.0).collect();
        post_order(&self.blocks.iter().map(edges).collect::<Vec<_>>()).into_iter().rev().collect()
    }

    fn mark_starts_of_calls(&mut self) {
        let mut starts = FxHashMap::default();
        for at in self.order() {
            for frame in &mut self.blocks[at].frames {
                frame.inside = frame.inside.filter(|&copy| *starts.entry(copy).or_insert(at) != at);
            }
            self.blocks[at].frames.dedup();
        }
    }
}

struct Reader<'a> {
    /// What each variable with a function's name holds.
    names: FxHashMap<&'a str, &'a str>,
    metadata: FxHashMap<&'a str, &'a str>,
    cold_functions: FxHashSet<&'a str>,
    subprograms: Vec<Subprogram>,
    subprogram_of_scope: FxHashMap<&'a str, Option<usize>>,
}

impl<'a> Reader<'a> {
    fn new(text: &'a str) -> Self {
        let starting = |mark| text.lines().filter(move |line| line.starts_with(mark));
        let defined = |mark| starting(mark).filter_map(|line| line.split_once(" = "));
        let names = defined("@").filter_map(|(variable, value)| Some((variable, value.split('"').nth(1)?)));
        let cold = defined("attributes ").filter(|(_, listed)| listed.contains(" cold "));
        let cold: FxHashSet<_> = cold.filter_map(|(group, _)| after(group, " #")).collect();
        // A vector's growth is rare, though the standard library does not say so.
        let is_cold = |head: &&str| after(head, " #").is_some_and(|it| cold.contains(it)) || head.contains("8grow_one");
        Self {
            names: names.collect(),
            metadata: defined("!").collect(),
            cold_functions: starting("de").filter(is_cold).filter_map(symbol_in).collect(),
            subprograms: Vec::new(),
            subprogram_of_scope: FxHashMap::default(),
        }
    }

    fn graph(&mut self, definition: &'a str) -> Option<Graph> {
        let (head, body) = definition.split_once('\n')?;
        let lines: Vec<_> = body.lines().take_while(|&line| line != "}").collect();
        let label = |line: &'a str| line.split_once(':').filter(|_| !line.starts_with(' ')).map(|parts| parts.0);
        let labels: FxHashMap<_, _> = lines.iter().skip(1).filter_map(|line| label(line)).zip(1..).collect();
        let subprogram = after(head, "!dbg ").and_then(|scope| self.subprogram(scope));
        let (mut graph, mut counters) =
            (Graph { subprogram, blocks: vec![IrBlock::default()], ..Graph::default() }, vec![]);
        for (number, &line) in lines.iter().enumerate() {
            if number > 0 && label(line).is_some() {
                graph.blocks.push(IrBlock::default());
            } else if let Some((_, call)) = line.split_once("@llvm.instrprof.") {
                self.read_counter(call, &mut graph, &mut counters)?;
            } else {
                self.read_instruction(line.trim_start(), &labels, graph.blocks.last_mut()?);
            }
        }
        counters.sort_by_key(|counter| counter.0);
        graph.counters = counters.into_iter().map(|counter| counter.1).collect();
        graph.mark_starts_of_calls();
        (!graph.counters.is_empty()).then_some(graph)
    }

    fn read_counter(&self, call: &str, graph: &mut Graph, counters: &mut Vec<(usize, Counter)>) -> Option<()> {
        let (kind, arguments) = call.split_once('(')?;
        let arguments: Vec<_> = arguments.split(", ").filter_map(|it| it.split([' ', ')']).nth(1)).collect();
        if graph.name.is_empty() {
            graph.name = self.names.get(arguments.first()?)?.to_string();
            graph.hash = arguments.get(1)?.parse::<i64>().ok()? as u64;
        }
        let (number, block) = (arguments.get(3)?.parse::<usize>().ok()?, graph.blocks.len() - 1);
        match kind {
            "increment" | "increment.step" => {
                counters.push((number, Counter { block, is_select: kind != "increment" }))
            }
            _ => *graph.value_sites.get_mut(number)? += 1,
        }
        Some(())
    }

    fn read_instruction(&mut self, line: &'a str, labels: &FxHashMap<&str, u32>, block: &mut IrBlock) {
        block.is_exceptional |= line.starts_with("unreachable") || line.contains("= landingpad ");
        if let Some(callee) = symbol_in(line).filter(|callee| !callee.starts_with("llvm.")) {
            block.calls_cold_code |= self.cold_functions.contains(callee);
            block.callees.push(callee.trim_matches('"').into());
        }
        let targets = line.split("label %").skip(1).filter_map(|rest| labels.get(rest.split([',', ' ']).next()?));
        for &target in targets {
            if block.successors.iter().all(|edge| edge.0 != target) {
                block.successors.push((target, 1.0));
            }
        }
        let weights = after(line, "!prof ").and_then(|node| self.metadata.get(node));
        if let Some(weights) = weights.filter(|_| line.starts_with("br ")) {
            let weights = weights.split("i32 ").filter_map(|it| it.trim_end_matches([',', ' ', '}']).parse().ok());
            block.successors.iter_mut().zip(weights).for_each(|(edge, weight)| edge.1 = weight);
        }
        // These carry the line of code that ran somewhere else, or no code at all.
        let is_work =
            !["= phi ", "@llvm.lifetime", "@llvm.assume", "noalias.scope.decl"].iter().any(|it| line.contains(it));
        let (mut location, mut inside, first) = (after(line, "!dbg "), None, block.frames.len());
        for _ in 0..DEEPEST_INLINING {
            let Some(&node) = location.filter(|_| is_work).and_then(|it| self.metadata.get(it)) else { break };
            location = after(node, "inlinedAt: ");
            let copy = location
                .and_then(|call| call.trim_start_matches('!').parse::<u32>().ok())
                .map_or(0, |it| it.saturating_add(1));
            let subprogram = after(node, "scope: ").and_then(|scope| self.subprogram(scope));
            let number = after(node, "line: ").and_then(|it| it.parse().ok()).filter(|&line| line > 0);
            let frames =
                subprogram.zip(number).map(|(subprogram, line)| InlineFrame { subprogram, copy, line, inside });
            block.frames.extend(frames.filter(|_| !line.starts_with("br label")));
            inside = Some(copy);
        }
        block.frames[first..].reverse();
    }

    fn subprogram(&mut self, scope: &'a str) -> Option<usize> {
        if let Some(&known) = self.subprogram_of_scope.get(scope) {
            return known;
        }
        // Damaged text may lead round in a circle.
        self.subprogram_of_scope.insert(scope, None);
        let node = *self.metadata.get(scope)?;
        let found = match node.contains("!DISubprogram(") {
            true => self.add_subprogram(node),
            false => self.subprogram(after(node, "scope: ")?),
        };
        self.subprogram_of_scope.insert(scope, found);
        found
    }

    fn add_subprogram(&mut self, node: &str) -> Option<usize> {
        let mut quoted = self.metadata.get(after(node, "file: ")?)?.split('"').skip(1).step_by(2).map(unescaped);
        let (name, folder) = (quoted.next()?, quoted.next()?);
        let file = Path::new(&folder).join(name).to_str()?.to_owned();
        STANDARD_LIBRARY.iter().all(|folder| !file.contains(folder)).then_some(())?;
        let (line, is_closure) = (after(node, " line: ")?.parse().ok()?, node.contains("(name: \"{closure"));
        self.subprograms.push(Subprogram { file, line, is_closure });
        Some(self.subprograms.len() - 1)
    }
}

/// The function that a line declares, defines or calls.
fn symbol_in(line: &str) -> Option<&str> {
    Some(line.split_once('@')?.1.split_once('(')?.0)
}

/// The word that follows the last `mark`.
fn after<'a>(text: &'a str, mark: &str) -> Option<&'a str> {
    text.rsplit_once(mark)?.1.split([',', ' ', ')']).next()
}

/// LLVM prints a byte outside ASCII as `\C3`.
fn unescaped(text: &str) -> String {
    let mut parts = text.split('\\');
    let mut bytes = Vec::from(parts.next().unwrap_or_default());
    for part in parts {
        let escaped =
            part.split_at_checked(2).and_then(|(code, rest)| Some((u8::from_str_radix(code, 16).ok()?, rest)));
        let (byte, rest) = escaped.unwrap_or((b'\\', part));
        bytes.extend([byte].into_iter().chain(rest.bytes()));
    }
    String::from_utf8_lossy(&bytes).into()
}
