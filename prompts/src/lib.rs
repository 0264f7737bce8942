//! Questions for a model, and its replies as a Forecast. Internal to Dynamis: not a stable interface.
//!
//! A `job` holds all the text that may be shown, within its `clearance`: nothing here opens a file.
//! `show` makes the parts of prompts, `deep` and `ranking` are the strategies, `session` asks and keeps the budget,
//! and `reliability` decides how far to believe the replies. A reply only ever yields numbers about known functions.

mod catalog;
mod clearance;
mod deep;
mod error;
mod job;
mod merge;
mod question;
mod ranking;
mod reliability;
mod run;
mod session;
mod show;
mod steps;
mod templates;

pub use clearance::{Clearance, Reason};
pub use error::Error;
use job::Finding;
pub use job::{Job, Outcome, SampledWorkload, Strategy};
pub use show::samples::Sample;
pub use steps::{RankedFunction, Step, Steps};
pub use templates::Templates;
