//! Counts on the functions and basic blocks of one binary, from any kind of profile.
//! Internal to Dynamis: not a stable interface.
//!
//! A profile that was measured on this very binary is taken as it is. Any other is known only at the level of the
//! source, and reaches the machine code through the binary's line table and inline stacks.

mod blocks;
mod copies;
mod fdata;
mod functions;
mod matching;

use dynamis_elf::{Binary, CallFinder};
use dynamis_model::{BinaryProfile, FunctionProfile, Profile};

pub use blocks::{BlockCall, CountedFunction};
use copies::Copies;
pub use fdata::bolt_profile;
pub use functions::{FunctionCounts, SymbolCall};

pub struct Projection<'a> {
    binary: &'a Binary,
    calls: CallFinder<'a>,
    source: Source<'a>,
    trusts_compiler: bool,
}

enum Source<'a> {
    Measured(&'a BinaryProfile),
    Projected(Box<Copies<'a>>),
}

impl<'a> Projection<'a> {
    /// Nothing if none of `measured` is of this build.
    pub fn measured(measured: &'a [BinaryProfile], binary: &'a Binary) -> Result<Option<Self>, dynamis_elf::Error> {
        let Some(own) = measured.iter().find(|counts| counts.build_id == binary.build_id) else { return Ok(None) };
        Ok(Some(Self {
            binary,
            calls: CallFinder::new(binary)?,
            source: Source::Measured(own),
            trusts_compiler: false,
        }))
    }

    pub fn from_source(profile: &'a Profile, binary: &'a Binary) -> Result<Self, dynamis_elf::Error> {
        let calls = CallFinder::new(binary)?;
        let copies = Copies::new(profile, binary, binary.debug_info()?, &calls);
        Ok(Self { binary, calls, source: Source::Projected(Box::new(copies)), trusts_compiler: false })
    }

    /// For a binary that was compiled with this profile. The compiler has carried each branch's probability through
    /// inlining and every other change, which the line table cannot retrace, so lines only say how hot a function is.
    pub fn trusting_compiler(self) -> Self {
        Self { trusts_compiler: true, ..self }
    }

    /// The part of the profile's cost that lies in code which the binary has, from 0 to 1.
    pub fn matched_share(&self) -> f64 {
        match &self.source {
            Source::Measured(_) => 1.0,
            Source::Projected(copies) => copies.matched_share(),
        }
    }

    /// Whether blocks can get counts of their own. If not, the compiler's branch probabilities stand in.
    pub fn knows_blocks(&self) -> bool {
        match &self.source {
            Source::Measured(_) => true,
            Source::Projected(copies) => !copies.debug.spans.is_empty(),
        }
    }
}

/// A function's cost, or failing that its calls.
fn weight(function: &FunctionProfile) -> f64 {
    function.cost.or(function.calls).unwrap_or(0.0)
}
