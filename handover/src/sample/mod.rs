//! A sample profile, which is how a Profile reaches clang and GCC. `llvm` and `autofdo` write their files.
//!
//! The profile is flat: no function is nested in another, so the compiler decides on inlining from the counts.

mod autofdo;
mod llvm;
mod samples;

pub use autofdo::AutoFdoVersion;
pub(crate) use llvm::{CUTOFFS, HOT_LINES};
pub use samples::{FunctionSamples, LineSamples, SampleProfile};
