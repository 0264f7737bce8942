//! What every source of profiles shares: the profile file, matching to a program, and flow inference.
//! Internal to Dynamis: not a stable interface.

mod error;
pub mod flow;
mod matching;
pub mod names;
pub mod stored;
pub mod tally;

pub use error::Error;
pub use matching::{FunctionFinder, MatchedProfile, match_to_program};
pub use stored::{ProfileFile, read_profile, write_profile};
pub use tally::relative_to;
