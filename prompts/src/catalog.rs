//! The functions that prompts may mention, as a reader of the source sees them: a template's instances are one.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use dynamis_analyzer::CallGraph;
use dynamis_forecast::{Claims, FunctionIndex, is_delegating_variant};
use dynamis_model::{Function, FunctionId, Program};
use dynamis_predictor::{Workload, predict};

use crate::Clearance;
use crate::show::text::Texts;

/// The estimate is sure of a branch that has an edge less probable than this.
const SURE: f64 = 0.002;

pub struct Catalog<'a> {
    /// What the model sees. It differs from `real` in its names and texts when it is anonymised.
    pub program: &'a Program,
    real: &'a Program,
    pub index: FunctionIndex<'a>,
    pub graph: CallGraph,
    pub texts: Texts<'a>,
    /// In the order of the source. Elsewhere in this crate, a function is a position in this list.
    pub functions: Vec<SourceFunction<'a>>,
    positions: Vec<Option<usize>>,
}

pub struct SourceFunction<'a> {
    pub ids: Vec<FunctionId>,
    /// The longest of its bodies.
    pub body: &'a Function,
    /// Its name without the outer scopes that it does not need, and its line if others share the name.
    pub label: String,
    /// The last part of its name, if no other function has that.
    pub own_word: Option<String>,
    /// Without repeats.
    pub callers: Vec<Caller>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Caller {
    pub function: usize,
    pub line: u32,
    pub indirect: bool,
}

/// A prediction for each of the catalog's functions.
pub struct Outlook {
    pub calls: Vec<f64>,
    pub cost: Vec<f64>,
    /// The calls that it makes.
    pub outgoing: Vec<f64>,
    /// The lines with a branch whose outcome is in doubt.
    pub unsure: Vec<BTreeSet<u32>>,
}

impl<'a> Catalog<'a> {
    pub fn new(real: &'a Program, program: &'a Program, clearance: &Clearance) -> Self {
        let (index, graph) = (FunctionIndex::new(program), CallGraph::of(real));
        let mut groups = BTreeMap::<_, Vec<FunctionId>>::new();
        let mut places_by_word = BTreeMap::<&str, BTreeSet<_>>::new();
        for (id, function) in real.own_functions() {
            let place = (&function.file, function.line);
            let name = index.plain_name(id);
            places_by_word.entry(innermost(name, 1)).or_default().insert((name, place));
            // The function that calls a unit's static initialisers has no source of its own.
            let is_generated = real.initialisers.contains(&id) && function.blocks.iter().all(|it| it.places.is_empty());
            if clearance.admits(&function.file) && !is_generated {
                groups.entry((place, index.plain_name(id))).or_default().push(id);
            }
        }
        let mut positions = vec![None; program.functions.len()];
        let mut functions = Vec::new();
        for (((_, line), name), mut ids) in groups {
            ids.sort_by_key(|&id| (is_delegating_variant(real, id), Reverse(real[id].end_line)));
            ids.iter().for_each(|id| positions[id.index()] = Some(functions.len()));
            let (word, short) = (innermost(name, 1), innermost(name, 2));
            let names = || places_by_word[word].iter().map(|(name, _)| *name);
            let short = if names().any(|other| other != name && innermost(other, 2) == short) { name } else { short };
            let is_shared = names().filter(|&other| other == name).count() > 1;
            let label = if is_shared { format!("{short}:{line}") } else { short.to_owned() };
            let own_word = (names().count() == 1).then(|| word.to_owned());
            functions.push(SourceFunction { body: &program[ids[0]], ids, label, own_word, callers: Vec::new() });
        }
        let with_source = real.ids().filter(|&id| !is_delegating_variant(real, id));
        for (id, function) in with_source.filter_map(|id| Some((id, positions[id.index()]?))) {
            for edge in graph.edges(id) {
                if let Some(callee) = positions[edge.callee.index()] {
                    functions[callee].callers.push(Caller { function, line: edge.line, indirect: edge.indirect });
                }
            }
        }
        for function in &mut functions {
            function.callers.sort();
            function.callers.dedup();
        }
        Self { program, real, index, graph, texts: Texts::new(program), functions, positions }
    }

    pub fn all(&self) -> std::ops::Range<usize> {
        0..self.functions.len()
    }

    pub fn label(&self, function: usize) -> &str {
        &self.functions[function].label
    }

    /// `None` for library code and files that are kept back.
    pub fn position(&self, id: FunctionId) -> Option<usize> {
        self.positions[id.index()]
    }

    /// Of the functions that one name may mean, the one that is expected to be called most.
    pub fn likeliest(&self, ids: &[FunctionId], outlook: &Outlook) -> Option<usize> {
        let candidates = ids.iter().rev().filter_map(|&id| self.position(id));
        candidates.max_by(|&a, &b| outlook.calls[a].total_cmp(&outlook.calls[b]))
    }

    /// Whether a fact of the call graph holds for any of the function's bodies.
    pub fn any(&self, function: usize, fact: fn(&CallGraph, FunctionId) -> bool) -> bool {
        self.functions[function].ids.iter().any(|&id| fact(&self.graph, id))
    }

    pub fn outlook(&self, claims: &Claims, workload: &Workload) -> Outlook {
        let profile = predict(self.real, claims, workload).profile;
        let total = |value: fn(&dynamis_model::FunctionProfile) -> f64| {
            let of = |function: &SourceFunction| {
                let bodies = function.ids.iter().filter(|&&id| !is_delegating_variant(self.real, id));
                bodies.map(|id| value(&profile.functions[id.index()])).sum()
            };
            self.functions.iter().map(of).collect()
        };
        let unsure = |function: &SourceFunction| {
            let branches = function.ids.iter().flat_map(|id| &profile.functions[id.index()].branches);
            branches.filter(|branch| (SURE..=1.0 - SURE).contains(&branch.probability)).map(|it| it.line).collect()
        };
        Outlook {
            unsure: self.functions.iter().map(unsure).collect(),
            calls: total(|function| function.calls.unwrap_or(0.0)),
            cost: total(|function| function.cost.unwrap_or(0.0)),
            outgoing: total(|function| function.callees.iter().map(|call| call.count).sum()),
        }
    }

    /// Every function, by its part in the predicted time and calls. Those that the entry never reaches come last.
    pub fn by_score(&self, outlook: &Outlook) -> Vec<usize> {
        let scores = outlook.scores(|_| 1.0);
        let mut order = descending(&scores);
        order.sort_by_key(|&function| !self.any(function, CallGraph::is_reachable));
        order
    }
}

impl Outlook {
    /// How much depends on each function's lines: its share of the time, and of the calls that it gets and makes.
    pub fn scores(&self, belief: impl Fn(usize) -> f64) -> Vec<f64> {
        let mut scores = vec![0.0; self.calls.len()];
        for (values, weight) in [(&self.cost, 0.5), (&self.calls, 0.25), (&self.outgoing, 0.25)] {
            let believed: Vec<f64> =
                values.iter().enumerate().map(|(function, value)| value * belief(function)).collect();
            let total = believed.iter().sum::<f64>().max(f64::MIN_POSITIVE);
            scores.iter_mut().zip(believed).for_each(|(score, value)| *score += weight * value / total);
        }
        scores
    }
}

/// The last `parts` of a qualified name. The type in a conversion operator has scopes of its own, so that name stays.
fn innermost(name: &str, parts: usize) -> &str {
    let start = name.rmatch_indices("::").nth(parts - 1).filter(|_| !name.contains("operator "));
    start.map_or(name, |(at, _)| &name[at + 2..])
}

/// Positions, from the largest value down. Ties keep their order.
pub fn descending(values: &[f64]) -> Vec<usize> {
    let mut order: Vec<usize> = (0..values.len()).collect();
    order.sort_by(|&a, &b| values[b].total_cmp(&values[a]));
    order
}
