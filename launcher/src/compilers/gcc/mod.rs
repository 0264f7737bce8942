//! GCC takes the counters of its own PGO, made to fit the `graphs` that it is first asked for. Where a compile runs
//! elsewhere, or GCC gives no graphs, it takes `samples`. A dump tells which counts its blocks got.

mod counters;
mod driver;
mod graphs;
mod samples;

use std::collections::BTreeMap;

use anyhow::Result;
use dynamis_handover::SampleProfile;

pub use self::graphs::GraphCommand;
pub use self::samples::flags as sample_flags;
use super::{Compiler, Handover, Request};
use crate::call::Call;
use crate::store::Store;

pub struct Gcc;

impl Compiler for Gcc {
    fn name_and_banner(&self) -> (&'static [&'static str], &'static str) {
        (&["gcc", "g++"], "Free Software Foundation")
    }

    /// sccache keeps nothing that is compiled with counters, and distcc sends it nowhere.
    fn takes_counters(&self, call: &Call) -> bool {
        !call.runs_elsewhere()
    }

    fn hand_over(&self, call: &Call, request: &Request, store: &Store) -> Result<Handover> {
        match request.counters {
            [] => samples::hand_over(call, request, store),
            _ => counters::hand_over(call, request, store),
        }
    }

    fn read_back(&self, printed: &str, samples: &SampleProfile) -> BTreeMap<String, u64> {
        if samples.0.is_empty() { counters::read_back(printed) } else { samples::read_back(printed, samples) }
    }

    fn optimiser_warnings(&self) -> &'static [&'static str] {
        &[
            "uninitialized]",
            "-Waggressive-loop",
            "-Walloc",
            "-Warray-bounds",
            "-Wattribute-warning",
            "-Wclobbered",
            "-Wdangling-pointer",
            "-Wformat-overflow",
            "-Wformat-truncation",
            "-Wframe-larger-than",
            "-Wfree-nonheap",
            "-Winline",
            "-Wnonnull",
            "-Wnull-dereference",
            "-Wrestrict",
            "-Wstack-usage",
            "-Wstrict-overflow",
            "-Wstringop",
            "-Wsuggest-",
            "-Wuse-after-free",
        ]
    }

    fn instrumenting_flags(&self) -> &'static [&'static str] {
        &["--coverage"]
    }
}
