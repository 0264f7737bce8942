//! The analyzer's edge: it finds the files, runs the compilers and opens the cache.
//!
//! `discover` finds what to read, and `analysis` has a front end read it. `clang` gets the IR of each compile command,
//! through `unit_cache`. `machine` answers what is asked on the way. `single_unit` serves one compile of the launcher.

mod analysis;
mod clang;
mod discover;
mod machine;
mod single_unit;
mod unit_cache;

pub use analysis::{analyze, analyze_commands};
pub use discover::Sources;
pub(crate) use machine::Machine;
pub use single_unit::{unit_from_ir, unit_from_syntax};
