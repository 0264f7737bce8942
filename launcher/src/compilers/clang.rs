//! Clang takes a sample profile, and writes a remark for each count that it attaches to an instruction.
//!
//! It needs no `-g` for that. Under link-time optimisation the counts travel in the bitcode, so the link needs no
//! profile.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use dynamis_handover::SampleProfile;
use dynamis_project::{Goal, LayoutExtent};
use dynamis_toolchain as toolchain;

use super::{Compiler, Handover, Request, identity, words};
use crate::call::Call;
use crate::counts::CountSources;
use crate::inputs::Inputs;
use crate::store::{Store, digest};

pub struct Clang;

impl Compiler for Clang {
    fn name_and_banner(&self) -> (&'static [&'static str], &'static str) {
        (&["clang"], "clang")
    }

    fn prints_ir(&self) -> bool {
        true
    }

    fn link_time_flags(&self, inputs: &Inputs) -> Vec<String> {
        link_time_flags(inputs)
    }

    fn hand_over(&self, call: &Call, request: &Request, store: &Store) -> Result<Handover> {
        let profile = store.keep(&request.samples.to_llvm_binary(), "prof")?;
        let has_own_record = call.invocation.flags().any(|flag| flag.contains("optimization-record"));
        // The driver's own flags for a record would add debug information.
        let record = ["-opt-record-file", "-", "-opt-record-passes", "sample-profile"].into_iter();
        let read_back_flags = match call.runs_elsewhere() {
            _ if has_own_record => Vec::new(),
            false => record.flat_map(|word| ["-Xclang".into(), word.into()]).collect(),
            // sccache keeps nothing that has an `-Xclang` it does not know, unless that is one word.
            true if is_at_least(16, call, store) => record.map(|word| format!("-Xclang={word}")).collect(),
            true => Vec::new(),
        };
        let mut flags = flags(request, &profile);
        if is_at_least(19, call, store) {
            // Without an attribute, only the late passes make a cold function small.
            let attribute = if request.goal == Goal::Size && !request.is_estimate { "minsize" } else { "optsize" };
            flags.extend(["-mllvm".into(), format!("-pgo-cold-func-opt={attribute}")]);
        }
        if request.choices.link_time_optimisation && !request.choices.debug_info {
            // Tracking lines puts the folder into the bitcode, whose hash names the static functions that LTO exports.
            flags.push(format!("-fdebug-prefix-map={}=.", call.directory.display()));
        }
        Ok(Handover { flags, read_back_flags, open_profile: None })
    }

    fn read_back(&self, printed: &str, _: &SampleProfile) -> BTreeMap<String, u64> {
        let mut applied = BTreeMap::<String, u64>::new();
        for remark in printed.split("\n---") {
            let field = |name| remark.lines().find_map(|line| line.trim_start_matches([' ', '-']).strip_prefix(name));
            let value = |name| field(name).map(|value| value.trim().trim_matches(['\'', '"']));
            if let (Some("AppliedSamples"), Some(function), Some(Ok(count))) =
                (value("Name:"), value("Function:"), value("NumSamples:").map(str::parse::<u64>))
            {
                *applied.entry(function.into()).or_default() += count;
            }
        }
        applied
    }

    fn optimiser_warnings(&self) -> &'static [&'static str] {
        &["-Wbackend-plugin", "-Wpass-failed", "-Wframe-larger-than", "-Wattribute-warning", "-Wmisexpect"]
    }

    fn instrumenting_flags(&self) -> &'static [&'static str] {
        // The front end's counters stand on the source's own branches.
        &["-fprofile-instr-generate"]
    }
}

fn is_at_least(least: u32, call: &Call, store: &Store) -> bool {
    let key = format!("compilers/version-{}", digest(identity(call.compiler())));
    let asked = || Some(toolchain::Clang::at(call.compiler())?.version).inspect(|version| store.put(&key, version));
    store.get(&key).or_else(asked).is_some_and(|version| version >= least)
}

pub fn flags(request: &Request, profile: &Path) -> Vec<String> {
    let mut flags = vec![format!("-fprofile-sample-use={}", profile.display()), "-fno-crash-diagnostics".into()];
    let mut for_llvm = code_generation(request.goal, request.is_estimate, request.may_rename_sections());
    // Clang 21 made this inference of block counts the default.
    for_llvm.extend(words("-sample-profile-use-profi -no-warn-sample-unused"));
    flags.extend(request.is_accurate.then(|| "-fprofile-sample-accurate".into()));
    if request.may_rename_sections() {
        flags.push("-ffunction-sections".into());
    } else if request.layout != Some(LayoutExtent::None) && !request.choices.function_sections {
        // Each function gets a section, and all are called `.text`. lld can still order them.
        flags.extend(words("-ffunction-sections -fno-unique-section-names"));
    }
    flags.extend(for_llvm.into_iter().flat_map(|flag| ["-mllvm".into(), flag]));
    flags
}

/// Under link-time optimisation, the linker inlines and generates the code. lld takes the LLVM plugin's options too.
fn link_time_flags(inputs: &Inputs) -> Vec<String> {
    let is_estimate = CountSources::read(inputs).is_ok_and(|count_sources| count_sources.is_estimate());
    let may_rename_sections = inputs.layout().is_some_and(|layout| layout != LayoutExtent::None);
    let flags = code_generation(inputs.goal(), is_estimate, may_rename_sections);
    flags.iter().map(|flag| format!("-Wl,-plugin-opt={flag}")).collect()
}

fn code_generation(goal: Goal, is_estimate: bool, may_rename_sections: bool) -> Vec<String> {
    let mut flags = vec!["-enable-ext-tsp-block-placement".to_string()];
    // With a profile, LLVM duplicates tails only in hot code. Code that is neither hot nor cold would lose by it.
    flags.extend((goal == Goal::Speed).then(|| "-tail-dup-profile-percent-threshold=0".into()));
    flags.extend(hot_inlining(goal, is_estimate).map(|cost| format!("-hot-callsite-threshold={cost}")));
    if goal == Goal::Size && !is_estimate {
        // What is hot is known well enough to spend no bytes on any other block or call.
        flags.extend(words("-pgso-lwss-only=false -inlinedefault-threshold=75 -inlinehint-threshold=150"));
    }
    // LLVM peels a loop that it takes to have few trips, which only adds bytes where the count is a guess.
    flags.extend(is_estimate.then(|| "-unroll-peel-max-count=0".into()));
    flags.extend((!may_rename_sections).then(|| "-profile-guided-section-prefix=false".into()));
    flags
}

/// The cost up to which hot calls are inlined, in place of LLVM's 3000. The estimate is often wrong about what is
/// hot, so it spends bytes only on small callees, which gain most for their size.
fn hot_inlining(goal: Goal, is_estimate: bool) -> Option<u32> {
    match (goal, is_estimate) {
        (Goal::Speed, true) => Some(500),
        (Goal::Size, true) => Some(325),
        (Goal::Size, false) => Some(400),
        (Goal::Speed, false) => None,
    }
}
