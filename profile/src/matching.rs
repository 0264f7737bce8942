//! Matches the functions of a measured profile to those of an analysed program.
//!
//! A measuring tool may know only a symbol, or only a name; its paths may be those of another machine; and it may not
//! know a function's first line, from which a sample profile counts. The program has all of these.

use dynamis_model::{Function, FunctionId, FunctionKey, FunctionProfile, Place, Profile, Program};
use dynamis_names::{NameTable, plain_name, shared_ending};

use crate::tally::Tally;

/// The functions of a program, by each name that a tool may have for them.
pub struct FunctionFinder<'a> {
    program: &'a Program,
    names: NameTable<'a>,
}

impl<'a> FunctionFinder<'a> {
    pub fn new(program: &'a Program) -> Self {
        Self { program, names: NameTable::of_program(program) }
    }

    /// Nothing where several functions fit equally well.
    pub fn find(&self, key: &FunctionKey) -> Option<FunctionId> {
        let by_symbol =
            key.symbol.as_deref().map(|symbol| self.names.with_symbol(symbol)).filter(|ids| !ids.is_empty());
        let is_mangled = |symbol: &Option<String>| symbol.as_ref().is_some_and(|symbol| symbol.starts_with("_Z"));
        let likeness = |function: &Function| {
            let shared = shared_ending(&key.file, &function.file);
            let is_other_overload = by_symbol.is_none() && is_mangled(&key.symbol) && is_mangled(&function.symbol);
            let is_named = by_symbol.is_some() || function.name == key.name;
            let holds_line = shared > 0 && (function.line..=function.end_line).contains(&key.line);
            // A profile that was instrumented names a header's static function by its translation unit.
            let in_unit = function.units.iter().any(|unit| shared_ending(&key.file, unit) > 0);
            let may_be_there = key.file.is_empty() || shared > 0 || in_unit || !function.traits.internal;
            (!is_other_overload && may_be_there && (is_named || holds_line))
                .then_some((shared, in_unit, holds_line, is_named))
        };
        // Debug information has only the last part of the name of a function that was always inlined.
        let candidates = by_symbol.unwrap_or_else(|| self.names.with_last_part_of(&plain_name(&key.name)));
        let mut ranked: Vec<_> = candidates.iter().filter_map(|&id| Some((likeness(&self.program[id])?, id))).collect();
        ranked.sort();
        let (best, id) = ranked.pop()?;
        ranked.last().is_none_or(|(second, _)| *second != best).then_some(id)
    }
}

/// A measured profile in the terms of a program.
pub struct MatchedProfile {
    pub profile: Profile,
    /// The share of the program's own cost, or else of its calls, in functions that the program has.
    pub matched_share: f64,
}

/// Functions that the program lacks are kept as they are.
pub fn match_to_program(measured: &Profile, program: &Program) -> MatchedProfile {
    let finder = FunctionFinder::new(program);
    let mut tally = Tally::default();
    let (mut matched, mut total) = (0.0, 0.0);
    let has_costs = measured.functions.iter().any(|function| function.cost.is_some_and(|cost| cost > 0.0));
    let mut placed = Vec::new();
    for function in &measured.functions {
        let source = finder.find(&function.key).map(|id| &program[id]);
        let weight =
            if has_costs { function.cost } else { function.calls }.filter(|_| !function.library).unwrap_or(0.0);
        (matched, total) = (matched + source.map_or(0.0, |_| weight), total + weight);
        let line_shift = source.filter(|_| function.key.line == 0).map_or(0, |source| source.line);
        placed.push((tally.insert(described(function, source)), line_shift));
    }
    for (function, &(index, line_shift)) in measured.functions.iter().zip(&placed) {
        let shifted = |place: Place| Place { line: place.line.saturating_add(line_shift), ..place };
        function.calls.inspect(|&calls| tally.add_calls(index, calls));
        function.cost.inspect(|&cost| tally.add_cost(index, cost));
        function.lines.iter().for_each(|&(place, count)| tally.add_line(index, shifted(place), count));
        for call in &function.callees {
            let place = if function.lines.is_empty() { call.place } else { shifted(call.place) };
            tally.add_edge(index, place, placed[call.callee].0, call.count);
        }
    }
    let profile = Profile { functions: tally.into_functions(), ..*measured };
    MatchedProfile { profile, matched_share: matched / f64::max(total, f64::MIN_POSITIVE) }
}

/// All but the counts.
fn described(measured: &FunctionProfile, source: Option<&Function>) -> FunctionProfile {
    let mut function =
        FunctionProfile { calls: None, cost: None, lines: Vec::new(), callees: Vec::new(), ..measured.clone() };
    if let Some(source) = source {
        function.key = FunctionKey { symbol: source.symbol.clone().or(function.key.symbol), ..source.into() };
        function.aliases.clone_from(&source.aliases);
        function.units = if source.traits.internal { source.units.clone() } else { Vec::new() };
        (function.library, function.always_inline) = (source.traits.library, source.traits.always_inline);
    }
    function
}
