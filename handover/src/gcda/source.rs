//! A profile, looked up by what GCC says of its own code: symbols, files and lines.

use std::collections::BTreeMap;

use dynamis_model::{Profile, Program};
use dynamis_names::{file_name, shared_ending};
use rustc_hash::FxHashMap;

use super::dump::Line;

/// The profile's functions are in the order of the program's, and those of other units follow.
pub struct Source<'a> {
    pub program: &'a Program,
    pub profile: &'a Profile,
    by_symbol: FxHashMap<&'a str, usize>,
    by_file_name: FxHashMap<&'a str, Vec<usize>>,
}

impl<'a> Source<'a> {
    pub fn new(program: &'a Program, profile: &'a Profile) -> Self {
        let (mut by_symbol, mut by_file_name) = (FxHashMap::default(), FxHashMap::<_, Vec<_>>::default());
        let own = profile.functions.iter().take(program.functions.len());
        for (at, function) in own.enumerate().filter(|(_, it)| !it.lines.is_empty()) {
            by_symbol.extend(function.key.symbol.iter().chain(&function.aliases).map(|symbol| (symbol.as_str(), at)));
            by_file_name.entry(file_name(&function.key.file)).or_default().push(at);
        }
        Self { program, profile, by_symbol, by_file_name }
    }

    /// By its place if need be: the syntax alone gives C++ no symbols, and compilers mangle some names differently.
    pub fn function_of(&self, symbol: &str, file: &str, number: u32) -> Option<usize> {
        let original = symbol.trim_start_matches('*').split('.').next()?;
        self.by_symbol.get(original).copied().or_else(|| self.function_at(Line { file, number }))
    }

    /// The function that a line in the body of `own` comes from, which may be an inlined one.
    pub fn owner(&self, own: usize, line: Line) -> Option<usize> {
        let (function, is_counted) = (&self.program.functions[own], self.count(own, line.number).is_some());
        if is_counted && file_name(line.file) == file_name(&function.file) {
            return Some(own);
        }
        // `#line` and `#include` put a function's own code in another file.
        let is_elsewhere = is_counted && !(function.line..=function.end_line).contains(&line.number);
        self.function_at(line).or(is_elsewhere.then_some(own))
    }

    /// The innermost function that holds the line. Of a template's instances, the one that is called most.
    fn function_at(&self, line: Line) -> Option<usize> {
        let fitness = |&at: &usize| {
            let (function, calls) = (&self.program.functions[at], self.profile.functions[at].calls.unwrap_or(0.0));
            (function.line..=function.end_line)
                .contains(&line.number)
                .then(|| (shared_ending(line.file, &function.file), function.line, calls.to_bits(), at))
        };
        self.by_file_name.get(file_name(line.file))?.iter().filter_map(fitness).max().map(|(.., at)| at)
    }

    /// How often the most often run part of the line runs.
    pub fn count(&self, function: usize, line: u32) -> Option<f64> {
        self.profile.functions[function].line_count(line)
    }

    /// The public functions that the line calls through a pointer, each with its share of the calls. What GCC calls a
    /// static function in a profile depends on the paths of the source and the object, so those are left out.
    pub fn targets(&self, own: usize, line: Line) -> Vec<(&'a str, f64)> {
        let Some(caller) = self.owner(own, line) else { return Vec::new() };
        let calls = self.profile.functions[caller].callees.iter();
        let calls = calls.filter(|call| call.indirect && call.place.line == line.number && call.count > 0.0);
        let all = calls.clone().map(|call| call.count).sum::<f64>().max(self.count(caller, line.number).unwrap_or(0.0));
        let mut shares = BTreeMap::<_, f64>::new();
        for call in calls {
            let is_static = self.program.functions.get(call.callee).is_some_and(|callee| callee.traits.internal);
            if let Some(symbol) = self.profile.functions[call.callee].key.symbol.as_deref().filter(|_| !is_static) {
                *shares.entry(symbol).or_default() += call.count / all;
            }
        }
        shares.into_iter().collect()
    }
}
