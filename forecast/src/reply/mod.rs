//! A model's raw reply. `parse` makes an `answer` of it, from the `lines` and the `ranking` that it holds.

pub mod answer;
mod lines;
pub mod parse;
mod ranking;
