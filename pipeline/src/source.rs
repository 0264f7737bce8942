//! The arguments that say which program to read, shared by every command that reads one.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use dynamis_analyzer::{Analysis, BlockWeights, Error, Options, Sources};
use dynamis_project::Settings;
use dynamis_toolchain::Trust;

use crate::recorded;

#[derive(clap::Args, Clone, Debug, Default)]
pub struct SourceArgs {
    /// A source folder, source files, or a compile_commands.json
    #[arg(value_name = "PATH", default_value = ".")]
    pub paths: Vec<PathBuf>,
    /// Read the sources alone, even if the folder has a compile database
    #[arg(long)]
    pub no_build: bool,
    /// Where the work starts, as NAME or FILE:NAME; may be repeated [default: main, or a library's exported functions]
    #[arg(long = "entry", value_name = "NAME")]
    pub entries: Vec<String>,
    /// Neither use nor store results of earlier runs
    #[arg(long)]
    pub no_cache: bool,
    /// Read only what went into this program or library, in a build through Dynamis; may be repeated
    #[arg(long = "target", value_name = "FILE", conflicts_with = "no_build")]
    pub targets: Vec<PathBuf>,
}

impl SourceArgs {
    pub fn options(&self) -> Options {
        let Self { paths, no_build, entries, no_cache, .. } = self.clone();
        Options { paths, no_build, entries, no_cache, ..Options::default() }
    }

    /// Reads the program, and tells the user what was chosen or left out.
    pub fn analyze(&self) -> Result<Analysis> {
        let analysis = self.analyze_with(BlockWeights::None)?;
        analysis.notes.iter().for_each(|note| eprintln!("note: {note}"));
        Ok(analysis)
    }

    /// Without `--entry`, the entries are those of the project's settings.
    pub fn analyze_with(&self, weights: BlockWeights) -> Result<Analysis> {
        let mut sources = Sources::find(&self.paths, self.no_build)?;
        let mut options = Options { weights, ..self.options() };
        let settings = Settings::load(&sources.root)?;
        if self.entries.is_empty() {
            options.entries = settings.entries;
        }
        let targets = if self.targets.is_empty() { &settings.targets } else { &self.targets };
        if let Some(folder) =
            sources.named_folder().filter(|_| !self.no_build && (!sources.has_commands() || !targets.is_empty()))
        {
            let commands = recorded::commands(folder, targets)?;
            let crates = recorded::crates(folder, targets)?;
            ensure!(
                !commands.is_empty() || !crates.is_empty() || self.targets.is_empty(),
                "--target needs a build through Dynamis. Run `dynamis build` first"
            );
            if !commands.is_empty() {
                (sources, options.trust) = (sources.with_recorded(commands), Trust::RanBefore);
            } else {
                sources = sources.with_crates(crates);
            }
        }
        match sources.analyze(&options) {
            result @ Err(Error::UnknownEntry { .. }) if self.entries.is_empty() => {
                result.context("cannot use `entry` of dynamis.toml for these sources. Correct it, or give --entry")
            }
            result => Ok(result?),
        }
    }
}
