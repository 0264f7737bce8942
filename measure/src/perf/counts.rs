//! From the samples and branch records of each object to counts.

use std::collections::BTreeMap;

use dynamis_elf::Binary;
use dynamis_model::{Basis, BinaryProfile, CostUnit, Scale, TransferKind};
use dynamis_profile::tally::Tally;
use dynamis_profile::{Error, ProfileFile};

use crate::attribution::Attribution;
use crate::object_counts::ObjectCounts;
use crate::{Format, Measurement};

/// Samples alone say little about single lines: a timer lands on slow instructions, and misses most others.
const CONFIDENCE_WITHOUT_BRANCHES: f64 = 0.5;

/// What was seen in one executable or library.
#[derive(Default)]
pub(super) struct Samples {
    pub hits: BTreeMap<u64, f64>,
    /// From, to. A branch from another object has no source.
    branches: BTreeMap<(Option<u64>, u64), f64>,
    /// The first and the last instruction of code that ran straight through.
    pub runs: BTreeMap<(u64, u64), f64>,
}

impl Samples {
    /// Adds one branch record, newest first. A place outside this object is `None`.
    pub fn add_branches(&mut self, branches: &[(Option<u64>, Option<u64>)]) {
        for &(from, to) in branches {
            if let Some(to) = to {
                *self.branches.entry((from, to)).or_default() += 1.0;
            }
        }
        for pair in branches.windows(2) {
            if let [(Some(last), _), (_, Some(first))] = *pair {
                *self.runs.entry((first, last)).or_default() += 1.0;
            }
        }
    }

    pub fn translated(&self, address: impl Fn(u64) -> Option<u64>) -> Self {
        let branch =
            |(&(from, to), &count): (&(Option<u64>, u64), _)| Some(((from.and_then(&address), address(to)?), count));
        let run = |(&(first, last), &count): (&(u64, u64), _)| Some(((address(first)?, address(last)?), count));
        Self {
            hits: self.hits.iter().filter_map(|(&at, &count)| Some((address(at)?, count))).collect(),
            branches: self.branches.iter().filter_map(branch).collect(),
            runs: self.runs.iter().filter_map(run).collect(),
        }
    }

    /// Every byte of a run gets its count, as only a disassembler could say where instructions start.
    fn executions(&self, binary: &Binary) -> BinaryProfile {
        let mut changes = BTreeMap::<u64, f64>::new();
        for (&(first, last), &count) in &self.runs {
            // An interrupt can cut a record, and leave a run that never happened.
            if first <= last && binary.symbol_at(first).is_some_and(|symbol| Some(symbol) == binary.symbol_at(last)) {
                *changes.entry(first).or_default() += count;
                *changes.entry(last + 1).or_default() -= count;
            }
        }
        let mut counts = ObjectCounts::default();
        let mut running = 0.0;
        for ((&start, change), &end) in changes.iter().zip(changes.keys().skip(1)) {
            running += change;
            if running > 0.0 {
                (start..end).for_each(|address| counts.count(address, running));
            }
        }
        for (&(from, to), &count) in &self.branches {
            if let Some(from) = from {
                counts.transfer(from, to, kind_of_branch(binary, from, to), count);
            }
        }
        counts.to_profile(&binary.build_id, Basis::Executions)
    }
}

/// A tail call is a call, as it is for callgrind.
fn kind_of_branch(binary: &Binary, from: u64, to: u64) -> TransferKind {
    let [source, target] = [from, to].map(|address| binary.symbol_at(address).map(|symbol| &binary.symbols[symbol]));
    let opcode = binary.code(from..from.saturating_add(2)).or_else(|| binary.code(from..from.saturating_add(1)));
    let opcode = opcode.filter(|_| binary.is_x86_64());
    let in_one_function = source == target || [source, target].iter().flatten().any(|symbol| symbol.is_fragment());
    match opcode {
        Some([0xc2 | 0xc3, ..] | [0xf3, 0xc3]) => TransferKind::Return,
        Some([0xe8, ..]) => TransferKind::Call,
        Some([0x70..=0x7f | 0x0f | 0xe9 | 0xeb, ..]) if in_one_function => TransferKind::Jump,
        _ if target.is_some_and(|target| target.address == to && !target.is_fragment()) => TransferKind::Call,
        None if !in_one_function => TransferKind::Return,
        _ => TransferKind::Jump,
    }
}

/// `objects` hold the addresses of the ELF files.
pub(super) fn measurement(
    format: Format,
    objects: &[(Binary, Samples)],
    mut notes: Vec<String>,
) -> Result<Measurement, Error> {
    let has_branches = objects.iter().any(|(_, samples)| !samples.runs.is_empty());
    let mut tally = Tally::default();
    let mut binaries = Vec::new();
    for (binary, samples) in objects {
        let attribution = Attribution::new(binary, &mut notes)?;
        let hits: Vec<_> = samples.hits.iter().map(|(&address, &count)| (address, count)).collect();
        attribution.add_costs(&mut tally, &hits);
        let counts = if has_branches {
            samples.executions(binary)
        } else {
            let build_id = binary.build_id.clone();
            BinaryProfile { build_id, basis: Basis::Samples, counts: hits, transfers: Vec::new() }
        };
        attribution.add_lines(&mut tally, &counts);
        for (&(from, to), &count) in &samples.branches {
            if from.is_none_or(|from| kind_of_branch(binary, from, to) == TransferKind::Call) {
                attribution.add_call(&mut tally, from.map(|from| (&attribution, from)), to, count);
            }
        }
        binaries.push(counts);
    }
    let confidence = if has_branches { 1.0 } else { CONFIDENCE_WITHOUT_BRANCHES };
    let profile = tally.finish(Scale::Relative, CostUnit::Samples, confidence);
    Ok(Measurement { format, contents: ProfileFile { profile, binaries }, notes })
}

/// Weighs samples by their period, which varies when perf aims at a frequency, and keeps the total in samples.
#[derive(Default)]
pub(super) struct Weights {
    pub samples: f64,
    periods: f64,
}

impl Weights {
    pub fn add(&mut self, period: Option<u64>) -> f64 {
        let period = period.unwrap_or(1).max(1) as f64;
        (self.samples, self.periods) = (self.samples + 1.0, self.periods + period);
        period
    }

    pub fn in_samples(&self, periods: f64) -> f64 {
        periods / (self.periods / self.samples)
    }
}
