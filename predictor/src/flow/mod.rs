//! Turning probabilities into counts: inside a function, then across the call graph.

pub mod blocks;
pub mod branches;
pub mod calls;
pub mod conserve;
pub mod counts;
pub mod dominators;
pub mod lines;
