//! Source to Program. Internal to Dynamis: not a stable interface.
//!
//! A front end (`ir` with compile commands, `syntax` without) reads the sources, and `assemble` makes a Program of
//! either's functions. `graph` derives facts from a Program. `io` drives them, and is the one module that runs a
//! process, reads a file or opens the cache. The others ask a `host::Host` for what they need.

mod assemble;
mod control;
mod entries;
mod error;
mod flow;
pub mod fuzzing;
mod graph;
mod host;
mod io;
mod ir;
mod options;
mod paths;
mod platforms;
mod syntax;
mod targets;

pub use assemble::Analysis;
pub use entries::run_by_other_programs;
pub use error::Error;
pub use graph::{CallGraph, Edge, Fact, Facts, compressible_regions};
pub use io::{Sources, analyze, analyze_commands, unit_from_ir, unit_from_syntax};
pub use options::{BlockWeights, Options};
pub use paths::is_source;
