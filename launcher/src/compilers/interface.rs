//! What the launcher asks of a compiler with the command line of `cc`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use dynamis_handover::{GccCounters, SampleProfile};
use dynamis_project::{Goal, LayoutExtent};
use dynamis_toolchain::driver::CodegenOptions;
use serde::{Deserialize, Serialize};

use crate::call::Call;
use crate::inputs::Inputs;
use crate::store::Store;

/// What is asked of one command.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub samples: &'a SampleProfile,
    /// For GCC, in place of the samples.
    pub counters: &'a [&'a UnitCounters],
    /// What has no samples is to be made small.
    pub is_accurate: bool,
    /// Neither a model nor a run has a say in the samples.
    pub is_estimate: bool,
    pub goal: Goal,
    /// `None` unless the user chose.
    pub layout: Option<LayoutExtent>,
    pub choices: CodegenOptions,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct UnitCounters {
    /// As the command spells it.
    pub source: String,
    pub counters: GccCounters,
}

/// What the user's command gains.
#[derive(Default)]
pub struct Handover {
    pub flags: Vec<String>,
    /// They make the compiler tell, on standard output, what it did with the profile.
    pub read_back_flags: Vec<String>,
    /// The file or folder that the compiler finds open as [`PROFILE_DESCRIPTOR`].
    pub open_profile: Option<PathBuf>,
}

pub const PROFILE_DESCRIPTOR: i32 = 197;

pub trait Compiler {
    /// Parts of its file's name, and a part of what `--version` prints.
    fn name_and_banner(&self) -> (&'static [&'static str], &'static str);

    /// Whether it takes clang's flags for printing LLVM IR. For one that does not, an installed clang stands in.
    fn prints_ir(&self) -> bool {
        false
    }

    /// Whether it is to be asked for its graphs as GCC is, and given counters in place of samples.
    fn takes_counters(&self, _: &Call) -> bool {
        false
    }

    fn hand_over(&self, call: &Call, request: &Request, store: &Store) -> Result<Handover>;

    /// The samples that each function took, from what the read-back flags printed.
    fn read_back(&self, printed: &str, samples: &SampleProfile) -> BTreeMap<String, u64>;

    /// The names of the warnings that depend on how the code was optimised.
    fn optimiser_warnings(&self) -> &'static [&'static str];

    /// For compiles and links that count what a run does.
    fn instrumenting_flags(&self) -> &'static [&'static str];

    /// For a link that generates the code of profiled objects.
    fn link_time_flags(&self, _: &Inputs) -> Vec<String> {
        Vec::new()
    }
}

pub(super) fn words(line: &str) -> impl Iterator<Item = String> {
    line.split_ascii_whitespace().map(String::from)
}

impl Request<'_> {
    /// A linker script may collect `*(.text)` and nothing else, and no compile can tell whether one will. So sections
    /// keep the names that the plain command gives them, unless the user has asked for a layout.
    pub(super) fn may_rename_sections(&self) -> bool {
        matches!(self.layout, Some(LayoutExtent::Functions | LayoutExtent::Blocks))
    }
}

/// Changes when another compiler is installed under the same name, also behind a wrapper such as ccache's link.
pub fn identity(compiler: &Path) -> String {
    let same_named = which::which_all(compiler.file_name().unwrap_or_default()).into_iter().flatten();
    let stamp = |file: PathBuf| (file.metadata().ok().map(|about| (about.len(), about.modified().ok())), file);
    format!("{:?}", Vec::from_iter(which::which(compiler).into_iter().chain(same_named).map(stamp)))
}
