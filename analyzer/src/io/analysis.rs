//! The whole analysis, from paths to a Program.

use std::path::Path;

use dynamis_toolchain::{CompileCommand, MissingTool, real_path};

use super::discover::{self, Sources};
use super::unit_cache::open_cache;
use super::{Machine, clang};
use crate::assemble::{Draft, assemble};
use crate::paths::{has_extension, relative};
use crate::{Analysis, BlockWeights, Error, Options, syntax};

/// Analyses `options.paths` by themselves: the program's paths are relative to their folder, whatever project is
/// around it. [`Sources::analyze`] is for a user's project.
pub fn analyze(options: &Options) -> Result<Analysis, Error> {
    let sources = Sources::find(&options.paths, options.no_build)?;
    Sources { root: sources.folder.clone(), ..sources }.analyze(options)
}

/// Analyses what the commands compile. Of the options, `paths` and `no_build` are not used.
pub fn analyze_commands(root: &Path, commands: &[CompileCommand], options: &Options) -> Result<Analysis, Error> {
    let root = real_path(root);
    assemble(&root, clang::read(&root, commands, options)?, &options.entries, &Machine)
}

impl Sources {
    /// Of the options, `paths` is not used.
    pub fn analyze(&self, options: &Options) -> Result<Analysis, Error> {
        let entries = options.entries.iter().map(|entry| self.entry_in_folder(entry)).collect();
        let options = Options { entries, ..options.clone() };
        let mut draft = self.read(&options)?;
        draft.notes.splice(..0, self.notes.clone());
        for function in draft.functions.iter_mut().filter(|_| self.folder != self.root) {
            for file in [&mut function.file].into_iter().chain(&mut function.units).filter(|file| !file.is_empty()) {
                *file = relative(&self.root, &self.folder.join(&file));
            }
        }
        Ok(Analysis { folder: self.folder.clone(), ..assemble(&self.root, draft, &options.entries, &Machine)? })
    }

    /// The draft's paths are relative to the folder.
    fn read(&self, options: &Options) -> Result<Draft, Error> {
        let without_build = || {
            let mut files = discover::source_files(&self.paths);
            files.retain(|file| self.crates.is_empty() || !has_extension(file, &["rs"]));
            files.extend(self.crates.iter().cloned());
            if files.is_empty() {
                return Err(Error::NoSource(self.folder.clone()));
            }
            let (commands, mut notes) = (self.commands.as_deref().unwrap_or_default(), Vec::new());
            let cache = open_cache(options, &mut notes);
            let reader = syntax::Files::new(&self.folder, Machine);
            notes.into_iter().for_each(|note| reader.note(note));
            syntax::read(reader, &files, commands, &options.entries, cache.as_ref())
        };
        let Some(commands) = self.commands.as_ref().filter(|_| !options.no_build) else { return without_build() };
        match clang::read(&self.folder, commands, options) {
            Err(Error::Tool(missing @ MissingTool::Clang)) if options.weights == BlockWeights::None => {
                let mut draft = without_build()?;
                let note = format!("read the sources without their compile database, which is less exact: {missing}");
                draft.notes.insert(0, note);
                Ok(draft)
            }
            result => result,
        }
    }

    /// The file of `FILE:NAME` may be relative to a folder further up, such as that of the settings.
    fn entry_in_folder(&self, entry: &str) -> String {
        let Some((file, name)) = entry.split_once(':') else { return entry.into() };
        let found = self.folder.ancestors().map(|above| above.join(file)).find(|path| path.is_file());
        found.map_or(entry.into(), |path| format!("{}:{name}", relative(&self.folder, &real_path(&path))))
    }
}
