//! GCC's own counters (`.gcda`) from a Profile. They put a count on each edge, which a sample profile cannot.
//!
//! Such a file fits one compile command only, so GCC is first asked for its control-flow graphs: `notes` reads which
//! arcs have counters, and `dump` what the blocks hold. `source` finds their lines in the profile, `pairing` finds
//! their branches, `inference` makes a flow of both, and `arcs` turns that into whole numbers.

mod arcs;
mod comparison;
mod dump;
mod inference;
mod notes;
mod pairing;
mod source;

use dynamis_model::{Origin, Profile, Program};
use serde::{Deserialize, Serialize};

pub use self::dump::GCC_GRAPH_DUMP;
use self::notes::{FUNCTION_TAG, Notes, Version};
use self::source::Source;
use crate::Scaling;

const MAGIC: u32 = 0x6763_6461;
const SUMMARY_TAG: u32 = 0xa100_0000;
const ARCS_TAG: u32 = 0x01a1_0000;
const INDIRECT_CALLS_TAG: u32 = 0x01a9_0000;
/// GCC's counts for each one of [`Scaling`], so that rounding does not bend the rare branches.
const COUNTS_PER_SAMPLE: u64 = 1000;
const MOST_TARGETS: usize = 4;

/// The counters of one unit.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct GccCounters {
    version: Version,
    pub functions: Vec<GccFunction>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct GccFunction {
    pub symbol: String,
    /// The sum of its blocks' counts, in the unit of [`Scaling`].
    pub total: u64,
    pub is_measured: bool,
    ident: u32,
    checksum: u32,
    arcs: Vec<u64>,
    /// For each indirect call: its count, the number of its targets, and the identity and count of each.
    indirect_calls: Vec<u64>,
}

impl GccCounters {
    /// `notes` and `dump` are what `-ftest-coverage` and [`GCC_GRAPH_DUMP`] wrote. What `scaling` leaves out gets
    /// counts of 0 if the profile `is_accurate`, and else none. `None` if the notes are in an unknown format.
    pub fn new(
        (program, profile, scaling): (&Program, &Profile, &Scaling),
        is_accurate: bool,
        notes: &[u8],
        dump: &str,
    ) -> Option<Self> {
        let (Notes { version, functions }, source) = (Notes::parse(notes)?, Source::new(program, profile));
        let bodies = dump::bodies(dump);
        let count = |function: notes::Function| {
            let own = source.function_of(&function.symbol, &function.file, function.line);
            let (mut counts, mut indirect_calls) = (vec![0; function.arcs.len()], Vec::new());
            match own.filter(|&own| scaling.includes(own)) {
                Some(own) => {
                    let blocks = dump::blocks(bodies.get(&function.ident)?, function.blocks)?;
                    let scale = scaling.factor(own) * COUNTS_PER_SAMPLE as f64;
                    let flow = inference::flow(&source, own, &blocks);
                    counts = arcs::whole_counts(&function.arcs, &flow, scale)?;
                    for (block, count) in blocks.iter().zip(&flow.counts) {
                        for &call in &block.indirect_calls {
                            indirect_calls.extend(histogram(source.targets(own, call), count * scale));
                        }
                    }
                }
                // A function that the analysis did not see is unknown, unless the whole unit is cold.
                None if is_accurate && (own.is_some() || program.functions.is_empty()) => {}
                None => return None,
            }
            let entering = function.arcs.iter().zip(&counts).filter(|(arc, _)| arc.to >= dump::FIRST_BLOCK);
            Some(GccFunction {
                total: entering.map(|(_, count)| count).sum::<u64>() / COUNTS_PER_SAMPLE,
                is_measured: own.is_some_and(|own| profile.functions[own].lines_origin == Origin::Measured),
                arcs: function.arcs.iter().zip(counts).filter(|(arc, _)| arc.has_counter).map(|it| it.1).collect(),
                symbol: function.symbol,
                ident: function.ident,
                checksum: function.checksum,
                indirect_calls,
            })
        };
        Some(Self { version, functions: functions.into_iter().filter_map(count).collect() })
    }

    /// Blocks that run less than `least_hot`, in the unit of [`Scaling`], are compiled for size. That is stated as
    /// the largest count, so GCC needs `--param=hot-bb-count-fraction=1`.
    ///
    /// The checksum of each function's place is left at 0. It is made from the source's path, which would keep a
    /// compiler cache from hitting in another folder, and GCC only warns of it.
    pub fn to_gcda(&self, least_hot: u64) -> Vec<u8> {
        let mut words = vec![MAGIC, self.version.0, 0];
        words.extend(self.version.has_checksum().then_some(0));
        let mut record = |tag: u32, contents: &[u32]| {
            words.extend([tag, (contents.len() * 4 / self.version.length_unit()) as u32]);
            words.extend(contents);
        };
        let halves = |counts: &[u64]| Vec::from_iter(counts.iter().flat_map(|&it| [it as u32, (it >> 32) as u32]));
        let (runs, largest) = (1, least_hot * COUNTS_PER_SAMPLE);
        record(SUMMARY_TAG, &[runs, largest.try_into().unwrap_or(u32::MAX)]);
        for function in &self.functions {
            record(FUNCTION_TAG, &[function.ident, 0, function.checksum]);
            record(ARCS_TAG, &halves(&function.arcs));
            if !function.indirect_calls.is_empty() {
                record(INDIRECT_CALLS_TAG, &halves(&function.indirect_calls));
            }
        }
        words.into_iter().chain([0]).flat_map(u32::to_le_bytes).collect()
    }
}

fn histogram(mut targets: Vec<(&str, f64)>, calls: f64) -> Vec<u64> {
    targets.sort_by(|a, b| b.1.total_cmp(&a.1));
    targets.truncate(MOST_TARGETS);
    let counted = targets.iter().flat_map(|&(symbol, share)| [profile_id(symbol).into(), (share * calls) as u64]);
    [calls as u64, targets.len() as u64].into_iter().chain(counted).collect()
}

/// How GCC names a public function in a profile: 31 bits of the CRC-32/MPEG-2, from 0, of its symbol as a C string.
fn profile_id(symbol: &str) -> u32 {
    let shift = |crc: u32, _| (crc << 1) ^ if crc >> 31 == 1 { 0x04c1_1db7 } else { 0 };
    let crc = symbol.bytes().chain([0]).fold(0, |crc, byte| (0..8).fold(crc ^ (u32::from(byte) << 24), shift));
    (crc & 0x7fff_ffff).max(1)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_public_function_has_the_identity_that_gcc_gives_it() {
        assert_eq!(super::profile_id("_Z1hP1Ai"), 1_512_851_886);
    }
}
