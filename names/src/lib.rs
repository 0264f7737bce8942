//! The spellings of function names and paths, and a table to look them up. Internal to Dynamis: not a stable interface.
//!
//! A compiler, a parser, a profiler and a person each spell a function in their own way. Every matcher of functions
//! takes its candidates from a `NameTable`, and differs only in how it chooses among them.

mod paths;
mod spelling;
mod table;

pub use paths::{file_name, shared_ending};
pub use spelling::{plain_name, unqualified, without_signature};
pub use table::NameTable;
