//! Finding a measured function among a program's: by linker symbol where both sides have one, else by name.

use std::path::Path;

use dynamis_model::{FunctionKey, Profile, Program};
use dynamis_names::{NameTable, plain_name};

pub(super) struct Finder<'a> {
    names: NameTable<'a>,
    /// Each function's file, and whether it has a symbol.
    functions: Vec<(&'a str, bool)>,
}

impl<'a> Finder<'a> {
    pub fn of_program(program: &'a Program) -> Self {
        let functions = program.functions.iter().map(|it| (&*it.file, it.symbol.is_some()));
        Self { names: NameTable::of_program(program), functions: functions.collect() }
    }

    pub fn of_profile(profile: &'a Profile) -> Self {
        let functions = profile.functions.iter().map(|it| (&*it.key.file, it.key.symbol.is_some()));
        Self { names: NameTable::of_profile(profile), functions: functions.collect() }
    }

    /// Several where a name cannot tell overloads or template instances apart.
    pub fn find(&self, key: &FunctionKey) -> Vec<usize> {
        let by_symbol = key.symbol.iter().flat_map(|symbol| self.names.with_symbol(symbol));
        let mut candidates: Vec<_> = by_symbol.map(|id| id.index()).collect();
        if candidates.is_empty() {
            let name = plain_name(&key.name);
            let named = self.names.with_last_part_of(&name).iter().filter(|&&id| self.names.plain_name(id) == name);
            candidates.extend(named.map(|id| id.index()).filter(|&at| key.symbol.is_none() || !self.functions[at].1));
        }
        let in_file: Vec<_> =
            candidates.iter().copied().filter(|&at| same_file(self.functions[at].0, &key.file)).collect();
        // `#line` and generated sources give one function two files, so a lone candidate stands.
        if in_file.is_empty() && candidates.len() == 1 { candidates } else { in_file }
    }
}

/// The two may be relative to different folders. An empty path is unknown, and agrees with any.
fn same_file(left: &str, right: &str) -> bool {
    let [left, right] = [left, right].map(|path| Path::new(path.trim_start_matches("./")));
    left.ends_with(right) || right.ends_with(left)
}
