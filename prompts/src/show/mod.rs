//! The parts of a prompt, each made to fit the room that it is given. Room is counted in bytes.

pub mod anonymous;
pub mod cases;
pub mod conditions;
pub mod definitions;
pub mod facts;
mod fit;
pub mod instances;
pub mod listing;
pub mod samples;
mod statistics;
pub mod text;

pub use fit::{count, fitting, shortened, wrapped};
