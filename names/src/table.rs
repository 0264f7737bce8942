//! Functions by each of their symbols, and by the last part of their name.

use dynamis_model::{FunctionId, Profile, Program};
use rustc_hash::FxHashMap;

use crate::plain_name;

/// Each list is in order of id.
#[derive(Default)]
pub struct NameTable<'a> {
    plain_names: Vec<String>,
    by_symbol: FxHashMap<&'a str, Vec<FunctionId>>,
    by_last_part: FxHashMap<String, Vec<FunctionId>>,
}

impl<'a> NameTable<'a> {
    pub fn of_program(program: &'a Program) -> Self {
        Self::new(program.functions.iter().map(|it| (&*it.name, it.symbol.iter().chain(&it.aliases))))
    }

    /// An id is a position among the profile's functions.
    pub fn of_profile(profile: &'a Profile) -> Self {
        Self::new(profile.functions.iter().map(|it| (&*it.key.name, it.key.symbol.iter().chain(&it.aliases))))
    }

    fn new(functions: impl Iterator<Item = (&'a str, impl Iterator<Item = &'a String>)>) -> Self {
        let mut table = Self::default();
        for (id, (name, symbols)) in (0..).map(FunctionId).zip(functions) {
            let plain = plain_name(name);
            table.by_last_part.entry(last_part(&plain)).or_default().push(id);
            table.plain_names.push(plain);
            symbols.for_each(|symbol| table.by_symbol.entry(symbol).or_default().push(id));
        }
        table
    }

    pub fn plain_name(&self, id: FunctionId) -> &str {
        &self.plain_names[id.index()]
    }

    /// Several static functions may have one symbol.
    pub fn with_symbol(&self, symbol: &str) -> &[FunctionId] {
        self.by_symbol.get(symbol).map_or(&[], Vec::as_slice)
    }

    /// The functions, in any scope, whose name has the same last part as the `plain` name. Case is ignored.
    pub fn with_last_part_of(&self, plain: &str) -> &[FunctionId] {
        self.by_last_part.get(&last_part(plain)).map_or(&[], Vec::as_slice)
    }
}

fn last_part(plain: &str) -> String {
    plain.rsplit("::").next().unwrap_or(plain).to_lowercase()
}
