//! Finds the functions that a forecast's keys stand for, by name and by fingerprint.

use std::collections::BTreeSet;

use dynamis_model::{FunctionId, Program};

use crate::{Fingerprinter, FunctionIndex, StoredKey};

pub enum Found {
    Same(Vec<FunctionId>),
    Changed(Vec<FunctionId>),
    Gone,
}

pub struct KeyMatcher<'a> {
    pub index: FunctionIndex<'a>,
    pub texts: Fingerprinter<'a>,
}

impl<'a> KeyMatcher<'a> {
    pub fn new(program: &'a Program) -> Self {
        Self { index: FunctionIndex::new(program), texts: Fingerprinter::new(program) }
    }

    /// Whether the key may mean a function of this program, which is only one unit of the key's. It does not if
    /// it means another file's static function, or an overload that the unit does not use.
    pub fn may_hold(&self, key: &StoredKey) -> bool {
        let (program, named) = (self.index.program(), self.index.named(&key.name));
        let Some(text) = &key.text else {
            let is_in_file = || !named.is_empty() && self.index.in_file(&key.file).iter().any(|id| named.contains(id));
            return key.symbol.as_deref().map_or_else(is_in_file, |symbol| self.index.in_library(symbol).is_some());
        };
        if named.iter().any(|&id| self.texts.matches(&program[id], text)) {
            return true;
        }
        let in_file = self.index.in_file(&key.file);
        match named.iter().find(|id| in_file.contains(id)).map(|&id| &program[id]) {
            Some(unmangled) if unmangled.symbol.as_ref() == Some(&unmangled.name) => true,
            Some(overload) => !self.texts.is_in_file_of(overload, text),
            None => in_file.iter().any(|&id| self.texts.matches(&program[id], text)),
        }
    }

    pub fn find_all<'b>(&self, keys: impl Iterator<Item = &'b StoredKey> + Clone) -> Vec<Found> {
        let same: Vec<_> = keys.clone().map(|key| self.unchanged(key)).collect();
        let taken: BTreeSet<FunctionId> = same.iter().flatten().copied().collect();
        let program = self.index.program();
        let found = |(key, same): (&StoredKey, Vec<_>)| {
            let is_same = !same.is_empty();
            let mut ids = if is_same { same } else { self.changed(key, &taken).unwrap_or_default() };
            let is_other_instance = |id: &FunctionId| program.from_compiler && program[*id].symbol != key.symbol;
            ids.retain(|id| key.symbol.is_none() || !is_other_instance(id));
            match () {
                _ if ids.is_empty() => Found::Gone,
                _ if is_same => Found::Same(ids),
                _ => Found::Changed(ids),
            }
        };
        keys.zip(same).map(found).collect()
    }

    /// By name and file; then by file alone, as a macro may rename a function; then by name, in any file.
    pub fn unchanged(&self, key: &StoredKey) -> Vec<FunctionId> {
        let Some(text) = &key.text else {
            let in_library = |symbol: &str| Vec::from_iter(self.index.in_library(symbol));
            return key.symbol.as_deref().map_or_else(|| self.index.find(&key.reference()), in_library);
        };
        let searches: [&dyn Fn() -> Vec<FunctionId>; 3] =
            [&|| self.index.find(&key.reference()), &|| self.index.in_file(&key.file), &|| self.index.named(&key.name)];
        let program = self.index.program();
        let with_text = |mut ids: Vec<FunctionId>| {
            ids.retain(|&id| self.texts.matches(&program[id], text));
            let start = program[*ids.first()?].line;
            ids.retain(|&id| program[id].line == start);
            Some(ids)
        };
        searches.iter().find_map(|search| with_text(search())).unwrap_or_default()
    }

    /// Among overloads that nothing else stands for, the one nearest in length.
    fn changed(&self, key: &StoredKey, taken: &BTreeSet<FunctionId>) -> Option<Vec<FunctionId>> {
        let (program, lines) = (self.index.program(), key.text.as_ref()?.lines);
        let mut ids = self.index.find(&key.reference());
        ids.retain(|id| !taken.contains(id));
        let functions = ids.iter().map(|&id| &program[id]);
        let nearest =
            functions.min_by_key(|function| function.end_line.saturating_sub(function.line).abs_diff(lines - 1))?;
        ids.retain(|&id| program[id].line == nearest.line);
        Some(ids)
    }
}
