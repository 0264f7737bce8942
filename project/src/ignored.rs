//! What `.gitignore`, `.ignore` and Git's own exclusion files leave out of a project.

use std::collections::HashSet;
use std::path::Path;

use crate::ignore_files::ignored_under;
use crate::root::repository_of;
use crate::{SETTINGS_FILE, nearest};

/// Those of `paths` under `root` that exist and are ignored, themselves or by a folder.
pub fn ignored_among<'a>(root: &Path, paths: &[&'a Path]) -> HashSet<&'a Path> {
    let below: Vec<&Path> = paths.iter().copied().filter(|&path| path != root && path.starts_with(root)).collect();
    if below.is_empty() {
        return HashSet::new();
    }
    // A root that only an old forecast marks may lie below the settings.
    let settings = nearest(root, SETTINGS_FILE).filter(|_| !root.join(".git").exists());
    let top = repository_of(root).or(settings.as_deref().and_then(Path::parent)).unwrap_or(root);
    ignored_under(top, &below)
}
