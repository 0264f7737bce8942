//! A unit as the rest of the crate sees it: something to read, to keep and to link.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::unit::{Unit, WeightSource, read_probabilities, read_unit};

#[derive(Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct TranslationUnit(pub(super) Unit);

/// Where the weights of the blocks are.
pub(crate) enum IrWeights<'a> {
    None,
    /// In the IR's own `!prof` nodes.
    Counts,
    /// In this report of `opt`.
    Probabilities(&'a str),
}

impl TranslationUnit {
    /// `directory` is where the compiler ran.
    pub fn read(text: &str, directory: &Path, weights: IrWeights) -> Self {
        Self(match weights {
            IrWeights::None => read_unit(text, directory, WeightSource::None),
            IrWeights::Counts => read_unit(text, directory, WeightSource::Counts),
            IrWeights::Probabilities(report) => {
                read_unit(text, directory, WeightSource::Probabilities(&read_probabilities(report)))
            }
        })
    }
}
