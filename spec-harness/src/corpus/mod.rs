//! The open corpus: programs that are described by manifests, and fetched, built and measured in a cache.
//!
//! A program's folder in the cache holds `src/`, `compile_commands.json`, `bin/LABEL`, `input/WORKLOAD/` and the
//! measurements `WORKLOAD.profdata` and `WORKLOAD.callgrind/`. Each is made when first asked for, and again when
//! something that it was made from has changed.

mod bolt;
mod build;
mod digests;
mod entry;
mod manifest;
mod measure;
mod padding;
mod run_settings;
mod script;
mod source;
mod stamps;

pub use build::{Binary, BuildSettings};
pub(crate) use digests::{digest_of, key_of};
pub use entry::{Entry, Prepared, Progress, bundled, select};
pub use manifest::{CorpusWorkload, Language, Manifest};
pub use measure::Run;
pub use run_settings::RunSettings;
pub use stamps::Kept;

pub use crate::folders::files_in;
pub use crate::timing::cpu_seconds;
