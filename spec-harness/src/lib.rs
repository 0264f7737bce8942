//! Benchmark suites, ground truth, scoring and timing. Internal to Dynamis: not a stable interface.

pub mod chart;
pub mod corpus;
mod error;
mod folders;
pub mod score;
pub mod spec;
pub mod statistics;
pub mod timing;
pub mod truth;

pub use error::Error;
