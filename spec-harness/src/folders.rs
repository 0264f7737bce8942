//! Listing and emptying folders.

use std::fs;
use std::path::{Path, PathBuf};

use crate::Error;
use crate::error::at;

/// The files directly in `folder`, sorted, without hidden ones.
pub fn files_in(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let entries = fs::read_dir(folder).and_then(Iterator::collect::<Result<Vec<_>, _>>).map_err(at(folder))?;
    let visible = entries.iter().filter(|entry| !entry.file_name().to_string_lossy().starts_with('.'));
    let mut files: Vec<_> = visible.map(fs::DirEntry::path).filter(|path| path.is_file()).collect();
    files.sort();
    Ok(files)
}

pub(crate) fn empty_folder(folder: &Path) -> Result<(), Error> {
    if folder.exists() {
        fs::remove_dir_all(folder).map_err(at(folder))?;
    }
    fs::create_dir_all(folder).map_err(at(folder))
}

/// Sorted. A missing `parent` has none.
pub(crate) fn folders_in(parent: &Path, prefix: &str) -> Vec<PathBuf> {
    let paths = parent.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let mut folders: Vec<_> = paths.filter(|path| path.is_dir() && name_of(path).starts_with(prefix)).collect();
    folders.sort();
    folders
}

pub(crate) fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}
