//! Which file holds a module.

use std::path::{Path, PathBuf};

use super::parse::{Declared, Standing};
use crate::syntax::files::Files;
use crate::syntax::word::Word;

/// A file, as a module of a crate.
pub struct Module {
    pub file: PathBuf,
    pub path: Vec<Word>,
    /// Where the files of the modules that it declares are.
    pub folder: PathBuf,
}

impl Module {
    pub fn owning_its_folder(file: PathBuf, path: Vec<Word>) -> Module {
        Module { folder: file.with_file_name(""), file, path }
    }

    pub fn folder_of(&self, declared: &Declared) -> PathBuf {
        declared.path.iter().fold(self.folder.clone(), |folder, name| folder.join(name.as_str()))
    }

    pub fn child(&self, declared: &Declared, files: &Files) -> Option<Module> {
        let path = [&self.path[..], &declared.path].concat();
        let folder = self.folder_of(declared);
        let real = |file: PathBuf| files.host.canonical(&file);
        if let Some(file) = &declared.file {
            let is_beside = declared.path.len() == 1 || declared.standing == Standing::Included;
            let beside = if is_beside { &self.file } else { &folder };
            return Some(Module::owning_its_folder(real(beside.with_file_name("").join(file))?, path));
        }
        Some(Module { file: real(folder.with_extension("rs")).or_else(|| real(folder.join("mod.rs")))?, path, folder })
    }
}

pub fn stem(file: &Path) -> String {
    file.file_stem().unwrap_or_default().to_string_lossy().into()
}
