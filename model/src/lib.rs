//! The types that the stages share, and the loops and flow of a control-flow graph. Plain data, no I/O.
//! Internal to Dynamis: not a stable interface.

mod binary_profile;
mod control_flow;
mod hotness;
mod loops;
pub mod markov;
mod profile;
mod program;

pub use binary_profile::*;
pub use control_flow::*;
pub use hotness::*;
pub use loops::*;
pub use profile::*;
pub use program::*;
