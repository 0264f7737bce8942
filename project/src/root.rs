//! The one rule that leads from a path to its project's root, settings and forecast.

use std::env;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::ignore_files::ignored_under;

pub const FORECAST_FILE: &str = "dynamis.forecast";
pub const SETTINGS_FILE: &str = "dynamis.toml";
pub const FORECAST_VARIABLE: &str = "DYNAMIS_FORECAST";
const STICKY_BIT: u32 = 0o1000;

/// The file `name` in `folder`, or in the nearest folder above it that has one.
pub fn nearest(folder: &Path, name: &str) -> Option<PathBuf> {
    upwards(folder).map(|above| above.join(name)).find(|path| path.is_file())
}

/// The root of the project that the absolute `folder` belongs to. A folder in no project is its own root.
pub fn root_of(folder: &Path) -> PathBuf {
    marked_root(folder).unwrap_or_else(|| folder.into())
}

/// The nearest folder with settings or a forecast or, failing that, the top of the repository.
pub fn marked_root(folder: &Path) -> Option<PathBuf> {
    let is_marked = |above: &&Path| [SETTINGS_FILE, FORECAST_FILE].iter().any(|name| above.join(name).is_file());
    upwards(folder).find(is_marked).or_else(|| repository_of(folder)).map(Into::into)
}

/// The forecast that `DYNAMIS_FORECAST` names, which need not exist.
pub fn named_forecast() -> Option<PathBuf> {
    env::var_os(FORECAST_VARIABLE).filter(|path| !path.is_empty()).map(Into::into)
}

/// The forecast for the sources in `folder`, where no flag names one.
pub fn forecast_of(folder: &Path) -> Option<PathBuf> {
    named_forecast().or_else(|| nearest(folder, FORECAST_FILE))
}

/// Whether `folder` holds unrelated things: `/`, the home folder, or one such as `/tmp`, where anybody could plant
/// settings.
pub fn is_common_ground(folder: &Path) -> bool {
    folder.parent().is_none()
        || dirs::home_dir().and_then(|home| home.canonicalize().ok()).is_some_and(|home| home == folder)
        || folder.metadata().is_ok_and(|found| found.permissions().mode() & STICKY_BIT != 0)
}

/// A folder that a repository ignores, such as an unpacked archive, is no part of it.
pub(crate) fn repository_of(folder: &Path) -> Option<&Path> {
    let top = upwards(folder).find(|above| above.join(".git").exists())?;
    (folder == top || ignored_under(top, &[folder]).is_empty()).then_some(top)
}

/// `folder`, and those above it that can be of the same project.
pub(crate) fn upwards(folder: &Path) -> impl Iterator<Item = &Path> {
    [folder].into_iter().chain(folder.ancestors().skip(1).take_while(|above| !is_common_ground(above)))
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn the_root_is_the_nearest_marked_folder_then_the_repository_then_the_folder() {
        let scratch = tempfile::tempdir().unwrap();
        let top = scratch.path().canonicalize().unwrap();
        let add = |name: &str, text: &str| dynamis_files::write(&top.join(name), text).unwrap();
        let (source, unpacked) = (top.join("p/src/core"), top.join("p/out/zlib"));
        [&source, &unpacked].iter().for_each(|folder| fs::create_dir_all(folder).unwrap());
        assert_eq!(root_of(&source), source);
        add("p/.git/HEAD", "");
        add("p/.gitignore", "out/");
        assert_eq!((root_of(&source), root_of(&unpacked)), (top.join("p"), unpacked));
        add("p/src/core/.git", "gitdir: a submodule");
        add("p/dynamis.toml", "");
        assert_eq!(root_of(&source), top.join("p"));
        add("p/src/dynamis.forecast", "");
        assert_eq!(root_of(&source), top.join("p/src"));
        assert_eq!(nearest(&source, SETTINGS_FILE), Some(top.join("p/dynamis.toml")));
        fs::set_permissions(top.join("p"), fs::Permissions::from_mode(0o1777)).unwrap();
        assert_eq!(nearest(&source, SETTINGS_FILE), None);
    }
}
