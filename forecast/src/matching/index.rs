//! Finds the functions that a name means, however fully it is spelled.

use std::collections::BTreeSet;

use dynamis_model::{CallKind, Function, FunctionId, Program};
use dynamis_names::{NameTable, file_name, plain_name};
use rustc_hash::FxHashMap;

use crate::FunctionRef;

pub struct FunctionIndex<'a> {
    program: &'a Program,
    names: NameTable<'a>,
    /// By the last part of the path, in lower case.
    by_file: FxHashMap<String, Vec<FunctionId>>,
}

impl<'a> FunctionIndex<'a> {
    pub fn new(program: &'a Program) -> Self {
        let mut by_file = FxHashMap::<_, Vec<_>>::default();
        for (id, function) in program.own_functions() {
            by_file.entry(file_name(&function.file).to_lowercase()).or_default().push(id);
        }
        Self { program, names: NameTable::of_program(program), by_file }
    }

    pub fn program(&self) -> &'a Program {
        self.program
    }

    pub fn plain_name(&self, id: FunctionId) -> &str {
        self.names.plain_name(id)
    }

    /// The best matches, in order of id. A wrong file is forgiven where the name leaves no doubt.
    pub fn find(&self, reference: &FunctionRef) -> Vec<FunctionId> {
        let named = reference.name.as_deref().map(|name| self.named(name)).unwrap_or_default();
        let Some(file) = &reference.file else {
            let around = reference.line.map(|line| self.around(&named, line));
            return around.filter(|around| !around.is_empty()).unwrap_or(named);
        };
        let in_file = self.in_file(file);
        let mut found = named.clone();
        found.retain(|id| in_file.binary_search(id).is_ok());
        if let Some(line) = reference.line {
            let around = self.around(if found.is_empty() { &in_file } else { &found }, line);
            if !around.is_empty() && (named.is_empty() || !found.is_empty()) {
                return around;
            }
        }
        let one_file = named.windows(2).all(|pair| self.program[pair[0]].file == self.program[pair[1]].file);
        if found.is_empty() && one_file { named } else { found }
    }

    /// The functions of the files whose path ends as `file` does, or the other way round. An exact path wins.
    pub fn in_file(&self, file: &str) -> Vec<FunctionId> {
        let file = file.replace('\\', "/");
        let file = file.trim_start_matches("./");
        let candidates = self.by_file.get(&file_name(file).to_lowercase()).map_or(&[][..], Vec::as_slice);
        let ends_alike = |path: &str| path.rsplit('/').zip(file.rsplit('/')).all(|(a, b)| a.eq_ignore_ascii_case(b));
        let path = |id: FunctionId| self.program[id].file.as_str();
        first_match(candidates, &[&|id| path(id) == file, &|id| ends_alike(path(id))])
    }

    /// A function of a system header, which only its symbol names.
    pub fn in_library(&self, symbol: &str) -> Option<FunctionId> {
        let is_meant = |function: &Function| function.traits.library && function.symbol.as_deref() == Some(symbol);
        self.names.with_symbol(symbol).iter().copied().rfind(|&id| is_meant(&self.program[id]))
    }

    pub fn named(&self, name: &str) -> Vec<FunctionId> {
        let own =
            |ids: &[FunctionId]| Vec::from_iter(ids.iter().copied().filter(|&id| !self.program[id].traits.library));
        let mut mangled = own(self.names.with_symbol(name));
        mangled.retain(|&id| self.program[id].name != name);
        if !mangled.is_empty() {
            return mangled;
        }
        let plain = plain_name(name);
        let spelled_as = |wanted: &str| {
            let candidates = own(self.names.with_last_part_of(wanted));
            let ends_in = |long: &str, short: &str| long.strip_suffix(short).is_some_and(|rest| rest.ends_with("::"));
            let tests: [&dyn Fn(FunctionId) -> bool; 4] = [
                &|id| name != wanted && (self.program[id].name == name || ends_in(&self.program[id].name, name)),
                &|id| self.plain_name(id) == wanted,
                &|id| ends_in(self.plain_name(id), wanted) || ends_in(wanted, self.plain_name(id)),
                &|id| ends_in(&format!("::{}", self.plain_name(id)).to_lowercase(), &wanted.to_lowercase()),
            ];
            first_match(&candidates, &tests)
        };
        // A signature has its return type first.
        let without_type = plain.rsplit([' ', '*', '&']).next().filter(|_| name.contains('('));
        let found = spelled_as(&plain);
        if found.is_empty() { without_type.map(spelled_as).unwrap_or_default() } else { found }
    }

    /// The innermost of `candidates` that holds `line`, or else one that starts just below, after its return type.
    fn around(&self, candidates: &[FunctionId], line: u32) -> Vec<FunctionId> {
        let functions = || candidates.iter().map(|&id| &self.program[id]);
        let holding = functions().filter(|function| (function.line..=function.end_line).contains(&line));
        let below = functions().map(|function| function.line).filter(|start| start.wrapping_sub(line) <= 2);
        let start = holding.map(|function| function.line).max().or(below.min());
        candidates.iter().copied().filter(|&id| Some(self.program[id].line) == start).collect()
    }
}

/// The candidates that pass the first test that any of them passes.
fn first_match(candidates: &[FunctionId], tests: &[&dyn Fn(FunctionId) -> bool]) -> Vec<FunctionId> {
    let passing = |test: &&dyn Fn(FunctionId) -> bool| candidates.iter().copied().filter(|&id| test(id)).collect();
    tests.iter().map(passing).find(|found: &Vec<_>| !found.is_empty()).unwrap_or_default()
}

/// The variants of a destructor start on one line, but only one of them reaches the end of the body.
pub fn longest<'a>(program: &'a Program, ids: &[FunctionId]) -> &'a Function {
    let first = &program[ids[0]];
    let variants = ids.iter().map(|&id| &program[id]).filter(|it| (&it.file, it.line) == (&first.file, first.line));
    variants.fold(first, |longest, next| if next.end_line > longest.end_line { next } else { longest })
}

/// Whether `id` only calls another variant of its own source function, as a deleting destructor does.
pub fn is_delegating_variant(program: &Program, id: FunctionId) -> bool {
    let function = &program[id];
    let is_variant =
        |other: &Function| (other.line, &other.name, &other.file) == (function.line, &function.name, &function.file);
    let direct = function.call_sites().filter(|(_, call)| call.kind == CallKind::Direct);
    function.name.contains("::~")
        && direct.flat_map(|(_, call)| &call.targets).any(|&callee| callee != id && is_variant(&program[callee]))
}

/// Drops the places that hold no function, or only functions that stand higher up.
pub fn ranking(places: impl Iterator<Item = Vec<FunctionId>>) -> Vec<Vec<FunctionId>> {
    let mut seen = BTreeSet::new();
    let unseen = |place: Vec<FunctionId>| place.into_iter().filter(|&id| seen.insert(id)).collect::<Vec<_>>();
    places.map(unseen).filter(|place| !place.is_empty()).collect()
}
