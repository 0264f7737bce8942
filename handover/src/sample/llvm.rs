//! LLVM's sample profile, as text and in the extensible binary format.
//!
//! From text, LLVM works out what is hot by the file's own counts, which suits a whole program only. The binary format
//! states its summary, so each unit's file can state the same one. Link-time optimisation refuses to join any others.

use std::collections::{BTreeMap, BTreeSet};

use super::SampleProfile;
use crate::scaling::{COLD_COUNT, HOT_COUNT};

const MAGIC: u64 = u64::from_be_bytes(*b"SPROF42\x04");
const VERSION: u64 = 103;
const SUMMARY: u64 = 1;
const NAMES: u64 = 2;
const SYMBOL_LIST: u64 = 3;
const OFFSETS: u64 = 4;
const FUNCTIONS: u64 = 32;

/// Millionths of all counts, and the least count that it takes to reach them. LLVM finds hot at 990,000 and cold at
/// 999,999; a look-up in between takes the next entry.
pub(crate) const CUTOFFS: [(u64, u64); 3] = [(990_000, HOT_COUNT), (999_950, 5 * COLD_COUNT), (999_999, COLD_COUNT)];
/// Above 12,500 hot lines, LLVM would make all other code small.
pub(crate) const HOT_LINES: u64 = 1000;

impl SampleProfile {
    pub fn to_llvm_text(&self) -> String {
        let mut text = String::new();
        for (symbol, function) in &self.0 {
            text += &format!("{symbol}:{}:{}\n", function.total(), function.calls);
            for (&(offset, discriminator), line) in &function.lines {
                let discriminator = if discriminator == 0 { String::new() } else { format!(".{discriminator}") };
                let targets: String = line.targets.iter().map(|(callee, count)| format!(" {callee}:{count}")).collect();
                text += &format!(" {offset}{discriminator}: {}{targets}\n", line.count);
            }
        }
        text
    }

    /// A cold function is only named, in the list of symbols, and LLVM then gives it a count of 0. Counts of 1 would
    /// not do: fitted to a loop, they can leave its exit with none, and the loop then seems to run billions of times.
    pub fn to_llvm_binary(&self) -> Vec<u8> {
        let cold = self.0.iter().filter(|(_, function)| function.is_cold);
        let cold = cold.flat_map(|(symbol, _)| symbol.bytes().chain([0])).collect();
        let lines = self.running().flat_map(|(_, function)| function.lines.values());
        let targets = lines.flat_map(|line| line.targets.keys());
        let symbols: BTreeSet<&String> = self.running().map(|(symbol, _)| symbol).chain(targets).collect();
        let index: BTreeMap<&String, u64> = symbols.iter().copied().zip(0..).collect();
        let mut names = numbers([symbols.len() as u64]);
        symbols.iter().for_each(|symbol| names.extend(symbol.bytes().chain([0])));

        let (mut functions, mut offsets) = (Vec::new(), numbers([self.running().count() as u64]));
        for (symbol, function) in self.running() {
            offsets.extend(numbers([index[symbol], functions.len() as u64]));
            functions.extend(numbers([function.calls, index[symbol], function.total(), function.lines.len() as u64]));
            for (&(offset, discriminator), line) in &function.lines {
                functions.extend(numbers([offset.into(), discriminator.into(), line.count, line.targets.len() as u64]));
                functions.extend(numbers(line.targets.iter().flat_map(|(callee, &count)| [index[callee], count])));
            }
            let inlined_callees = 0;
            functions.push(inlined_callees);
        }
        with_section_table(&[
            (SUMMARY, summary()),
            (NAMES, names),
            (OFFSETS, offsets),
            (FUNCTIONS, functions),
            (SYMBOL_LIST, cold),
        ])
    }
}

fn summary() -> Vec<u8> {
    let (largest, counts, functions) = (u64::from(u32::MAX), 10 * HOT_LINES, HOT_LINES);
    let totals = [largest * HOT_LINES, largest, largest, counts, functions, CUTOFFS.len() as u64];
    numbers(totals.into_iter().chain(CUTOFFS.into_iter().flat_map(|(cutoff, least)| [cutoff, least, HOT_LINES])))
}

fn with_section_table(sections: &[(u64, Vec<u8>)]) -> Vec<u8> {
    let mut out = numbers([MAGIC, VERSION]);
    out.extend((sections.len() as u64).to_le_bytes());
    let mut start = (out.len() + sections.len() * 4 * size_of::<u64>()) as u64;
    for (kind, contents) in sections {
        let (flags, size) = (0, contents.len() as u64);
        out.extend([*kind, flags, start, size].into_iter().flat_map(u64::to_le_bytes));
        start += size;
    }
    out.extend(sections.iter().flat_map(|(_, contents)| contents));
    out
}

fn numbers(values: impl IntoIterator<Item = u64>) -> Vec<u8> {
    let mut out = Vec::new();
    for value in values {
        leb128::write::unsigned(&mut out, value).expect("a vector takes any bytes");
    }
    out
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use dynamis_toolchain::{find_clang, llvm_tool};

    use super::*;
    use crate::sample::{FunctionSamples, LineSamples};

    #[test]
    fn llvm_reads_from_the_binary_form_what_the_text_says() {
        let calling = LineSamples { count: 3_000_000_000, targets: BTreeMap::from([("far".into(), 200)]) };
        let lines = BTreeMap::from([((1, 0), LineSamples { count: 7, ..LineSamples::default() }), ((2, 300), calling)]);
        let profile = SampleProfile(BTreeMap::from([(
            "f".into(),
            FunctionSamples { first_line: 4, calls: 7, is_cold: false, lines },
        )]));
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, profile.to_llvm_binary()).unwrap();
        let mut profdata = Command::new(llvm_tool(&find_clang().unwrap(), "llvm-profdata").unwrap());
        let output = profdata.args(["merge", "--sample", "--text", "-o", "-"]).arg(file.path()).output().unwrap();
        assert_eq!(dynamis_files::decode(&output.stdout), profile.to_llvm_text(), "{output:?}");
    }
}
