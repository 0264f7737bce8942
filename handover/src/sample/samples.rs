//! From a Profile to samples by symbol and line.

use std::collections::BTreeMap;

use dynamis_model::{FunctionProfile, Place, Profile};
use serde::{Deserialize, Serialize};

use crate::Scaling;

/// Functions by symbol.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SampleProfile(pub BTreeMap<String, FunctionSamples>);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FunctionSamples {
    pub first_line: u32,
    pub calls: u64,
    /// It does not run. Its lines have a count of 1 even so, for formats that take a function with none for unknown.
    pub is_cold: bool,
    /// By distance from the first line, and discriminator. Never empty: clang would ignore the function.
    pub lines: BTreeMap<(u16, u32), LineSamples>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LineSamples {
    pub count: u64,
    /// The symbols that an indirect call reaches.
    pub targets: BTreeMap<String, u64>,
}

impl SampleProfile {
    pub fn new(profile: &Profile, scaling: &Scaling) -> Self {
        let mut samples = Self::default();
        for (at, function) in profile.functions.iter().enumerate() {
            if let Some(symbol) = symbol(function).filter(|_| scaling.includes(at) && !function.lines.is_empty()) {
                samples.add(symbol.into(), function_samples(profile, scaling, at));
            }
        }
        samples
    }

    pub fn running(&self) -> impl Iterator<Item = (&String, &FunctionSamples)> + Clone {
        self.0.iter().filter(|(_, function)| !function.is_cold)
    }

    /// A compiler knows functions by name alone, so of several static functions of one name the hottest stays.
    pub fn add(&mut self, symbol: String, function: FunctionSamples) {
        let heat = |function: &FunctionSamples| (!function.is_cold, function.total());
        if self.0.get(&symbol).is_none_or(|known| heat(&function) > heat(known)) {
            self.0.insert(symbol, function);
        }
    }
}

impl FunctionSamples {
    pub fn total(&self) -> u64 {
        self.lines.values().map(|line| line.count).sum()
    }
}

/// The text format has no quoting, so a symbol with a space, as an `asm` label may have, cannot be written.
fn symbol(function: &FunctionProfile) -> Option<&str> {
    let symbol = function.key.symbol.as_deref();
    symbol.filter(|symbol| !symbol.contains(char::is_whitespace) && !symbol.starts_with(['#', '[']))
}

fn function_samples(profile: &Profile, scaling: &Scaling, at: usize) -> FunctionSamples {
    let function = &profile.functions[at];
    let position = |place: Place| (place.line.wrapping_sub(function.key.line) as u16, place.discriminator);
    let mut lines = BTreeMap::<_, LineSamples>::new();
    for &(place, count) in &function.lines {
        let line = lines.entry(position(place)).or_default();
        line.count = line.count.max(scaling.line(at, count));
    }
    let is_cold = lines.values().all(|line| line.count == 0);
    if is_cold {
        lines.values_mut().for_each(|line| line.count = 1);
    }
    for call in function.callees.iter().filter(|call| call.indirect) {
        if let (Some(line), Some(callee), count @ 1..) =
            (lines.get_mut(&position(call.place)), symbol(&profile.functions[call.callee]), scaling.target(at, call))
        {
            *line.targets.entry(callee.into()).or_default() += count;
        }
    }
    let calls = function.calls.or(function.lines.first().map(|line| line.1)).unwrap_or(0.0);
    FunctionSamples { first_line: function.key.line, calls: scaling.line(at, calls), is_cold, lines }
}
