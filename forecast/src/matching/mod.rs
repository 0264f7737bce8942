//! Ties answers and forecasts to the functions of one program.
//!
//! `index` finds functions by name, and `keys` by name and fingerprint. `answer` and `load` make claims, with a `report`
//! of what did not fit, and `store` makes a forecast of claims. `alignment` finds the lines of an edited function again,
//! `staleness` says how much has changed, and `unit` takes the part that is about one translation unit.

mod alignment;
mod answer;
pub mod index;
mod keys;
mod load;
pub mod report;
pub mod staleness;
mod store;
mod unit;
