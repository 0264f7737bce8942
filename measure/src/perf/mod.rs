//! Samples from Linux `perf`, with or without branch records.
//!
//! A sample says where the program was, which gives each function's share of the time. A branch record lists the last
//! taken branches, newest first; the code from one branch's target to the next branch ran straight through, which
//! gives execution counts, jumps and calls, all in proportion to the true ones.

mod counts;
mod data;
mod events;
mod lengths;
mod sample;
mod script;
mod threads;

pub(super) use data::read as read_data;
pub(super) use script::{is_sample as is_script_sample, read as read_script};
