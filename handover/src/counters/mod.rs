//! An instrumented profile (`-Cprofile-use`) from counts on source lines, for rustc, which takes no sample profile.
//!
//! Such a profile has a number for each of the compiler's own counters, so it fits one compile command only. The
//! compiler is first asked for its control-flow graphs. Their blocks get counts from their source lines, the counts
//! are made to conserve flow, and those of the counted blocks are written down.

mod graph;
mod llvm;
mod source;

pub use llvm::{Counters, InstrumentedModule, instrumented, llvm_counters, name_hash};
