//! All that an analysis may ask of the machine. Which file comes next is known only once the last one is read, so
//! files cannot be handed over beforehand.

use std::path::{Path, PathBuf};

/// What a compiler starts each unit with.
pub(crate) struct Predefined {
    /// As `#define` lines.
    pub macros: String,
    pub header_folders: Vec<PathBuf>,
}

pub(crate) trait Host: Send + Sync {
    /// With line feeds for line ends. The error says why the file is left out.
    fn text(&self, path: &Path, limit: u64) -> Result<String, String>;

    fn is_file(&self, path: &Path) -> bool;

    /// With links followed. `None` if nothing is there.
    fn canonical(&self, path: &Path) -> Option<PathBuf>;

    /// The files of the project at `root` that an `#include` may mean.
    fn header_candidates(&self, root: &Path) -> Vec<PathBuf>;

    /// `None` if there is no compiler that takes `flags`.
    fn predefined(&self, flags: &[String]) -> Option<Predefined>;

    /// A name for a Rust file that holds on any machine.
    fn portable_name(&self, root: &Path, file: &Path) -> String;
}
