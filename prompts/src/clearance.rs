//! Which files the prompts may show. The caller decides that, and hands in their text.

use std::collections::BTreeMap;
use std::path::PathBuf;

use dynamis_model::{Program, SourceFile};

pub struct Clearance {
    /// The user's patterns, for the forecast to record.
    pub exclude: Vec<String>,
    /// Files that define no function, but may define macros.
    pub headers: Vec<SourceFile>,
    /// The files that are kept back, as the program spells them.
    pub withheld: BTreeMap<String, Reason>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
pub enum Reason {
    #[error("excluded by `{pattern}`{}", stated_in.as_ref().map(|file| format!(" in {}", file.display())).unwrap_or_default())]
    Excluded { pattern: String, stated_in: Option<PathBuf> },
    #[error("outside the project")]
    Outside,
    #[error("a dependency that is not from the public registry")]
    Private,
    #[error("hidden")]
    Hidden,
    #[error("ignored by version control")]
    Ignored,
}

impl Clearance {
    pub(crate) fn admits(&self, file: &str) -> bool {
        !self.withheld.contains_key(file)
    }

    pub fn files<'a>(&'a self, program: &'a Program) -> impl Iterator<Item = &'a SourceFile> {
        program.sources.iter().chain(&self.headers).filter(|file| self.admits(&file.path))
    }

    /// The files that are kept back, without the ignored headers that come and go with a build.
    pub fn lasting_omissions(&self, program: &Program) -> Vec<String> {
        let lasts = |(file, reason): &(&String, &Reason)| **reason != Reason::Ignored || program.source(file).is_some();
        self.withheld.iter().filter(lasts).map(|(file, _)| file.clone()).collect()
    }
}
