//! The forecast as it is kept: claims tied to the text of functions instead of to one analysis of them.

use std::ops::RangeInclusive;

use crate::{Fingerprint, FunctionRef, LineRange};

/// Below this part of the hot count, a function is compiled the same whatever its count, so none is kept.
pub const WORTH_KEEPING: f64 = 0.01;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Forecast {
    pub model: String,
    pub strategy: String,
    pub workloads: Vec<StatedWorkload>,
    /// What was kept from the model, so that an update keeps it back too.
    pub exclude: Vec<String>,
    pub anonymised: bool,
    pub doubt: f64,
    pub by_calls: Vec<StoredKey>,
    pub by_time: Vec<StoredKey>,
    pub functions: Vec<StoredClaim>,
    /// The weight and the name of each profile that the measured counts came from.
    pub runs: Vec<(f64, String)>,
    pub frozen: Frozen,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct StatedWorkload {
    pub weight: f64,
    pub description: String,
    /// The names of the input files that the model saw samples of.
    pub samples: Vec<String>,
}

/// Names a function in the file. It has no line, so that it holds when the function moves.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct StoredKey {
    pub file: String,
    pub name: String,
    /// Singles out one instance of a template. With no text, it names a function of a system header.
    /// An instance sorts after its template, so that its claim stands.
    pub symbol: Option<String>,
    /// Without one, every function of that name in the file is meant, and none counts as changed.
    pub text: Option<Fingerprint>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct StoredClaim {
    pub function: StoredKey,
    pub calls: Option<f64>,
    /// Lines count from that of the function's name, which is 0.
    pub ranges: Vec<LineRange>,
    pub branches: Vec<StoredBranches>,
    pub estimated: Vec<RangeInclusive<u32>>,
    pub targets: Vec<StoredShare>,
    /// One for each line, or none. They find the lines again after the function has been edited.
    pub line_hashes: Vec<u16>,
    pub measured: bool,
}

/// A stated target of the indirect calls on one line.
#[derive(Clone, Debug, PartialEq)]
pub struct StoredShare {
    pub offset: u32,
    pub target: StoredKey,
    pub share: f64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct StoredBranches {
    /// Below the line of the function's name.
    pub offset: u32,
    pub edges: Vec<Vec<f64>>,
    /// Finds the line again after the function has been edited.
    pub mark: Option<u32>,
}

/// What only the whole program can tell, worked out when the forecast is written so that each unit can read it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Frozen {
    pub hot_count: Option<f64>,
    pub size_count: Option<f64>,
    pub cold_units: Vec<ColdUnit>,
    /// The calls of functions that have none from a model or a run. With 0, a function is cold.
    pub estimates: Vec<StoredClaim>,
    pub targets: Vec<StoredTarget>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ColdUnit {
    pub file: String,
    /// Without one, the unit stays cold whatever its text.
    pub text: Option<u32>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct StoredTarget {
    pub caller: StoredKey,
    /// Below the line of the caller's name.
    pub offset: u32,
    pub symbol: String,
    pub share: f64,
}

impl Forecast {
    pub(crate) fn keys(&self) -> impl Iterator<Item = &StoredKey> + Clone {
        self.functions.iter().map(|stored| &stored.function)
    }
}

/// A path outside the root would not hold on another machine.
pub fn stored_path(path: &str) -> &str {
    if path.starts_with('/') { dynamis_names::file_name(path) } else { path }
}

impl StoredKey {
    pub(crate) fn reference(&self) -> FunctionRef {
        FunctionRef { file: Some(self.file.clone()), line: None, name: Some(self.name.clone()) }
    }
}
