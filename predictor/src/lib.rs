//! Program and Forecast to Profile, with reasons. Internal to Dynamis: not a stable interface.
//!
//! `features` describes each branch, loop and call target, `weights` scores them, and `local` makes the scores one
//! function's flow. `flow` turns probabilities into counts, `rank` corrects them, `overrides` applies a forecast's
//! claims, and `assemble` writes the Profile. `expected` makes the counts that a compiler gets, within `budget`, and
//! `unit` those of one translation unit. `measured` turns a run's counts into claims, and `frozen` works out
//! the part of a forecast that needs the whole program. The public modules are what training needs.

pub mod assemble;
mod budget;
pub mod context;
mod correlations;
pub mod dominance;
mod expected;
mod explain;
pub mod features;
pub mod flow;
mod frozen;
pub mod local;
mod measured;
pub mod overrides;
mod phase;
mod predict;
pub mod rank;
mod static_locals;
mod unit;
pub mod weights;
mod words;
mod workload;

use dynamis_forecast::{Claim, Claims, LineBranches, LineRange};
pub use expected::{CompilerProfile, predict_for_compiler};
pub use explain::{Explanation, Reason, Step};
pub use flow::branches::by_line as branches_by_line;
pub use frozen::frozen_part;
pub use measured::{Counted, Measured, claims_of_runs};
pub use predict::{Prediction, estimate_locals, from_weights, predict, predict_with};
pub use unit::predict_unit;
pub use weights::{Weights, WeightsError};
pub use workload::Workload;
