//! What to analyse, and how.

use std::path::PathBuf;

use dynamis_toolchain::Trust;

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Folders, source files or one compile database. None means the current folder.
    pub paths: Vec<PathBuf>,
    /// Read the sources alone, even if there is a compile database.
    pub no_build: bool,
    /// Where the work starts, each as `NAME`, `SYMBOL` or `FILE:NAME`. None means `main`, or what a library exports.
    pub entries: Vec<String>,
    pub weights: BlockWeights,
    pub no_cache: bool,
    pub trust: Trust,
}

/// What fills the weights of blocks. Only an analysis of compile commands has any.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum BlockWeights {
    #[default]
    None,
    /// Counts, from the merged profile of a `-fprofile-instr-generate` build.
    Measured(PathBuf),
    /// Probabilities, from LLVM's own heuristics.
    LlvmStatic,
}
