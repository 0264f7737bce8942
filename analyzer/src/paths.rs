//! What a path says by its spelling alone.

use std::path::Path;

pub(crate) const COMPILED: &[&str] =
    &["c", "cc", "cp", "cpp", "cxx", "c++", "i", "ii", "cppm", "ccm", "cxxm", "c++m", "ixx"];
const OTHER_SOURCES: &[&str] = &["h", "hh", "hpp", "hxx", "h++", "inl", "ipp", "tcc", "rs"];

/// How a Program spells an absolute path.
pub(crate) fn relative(root: &Path, path: &Path) -> String {
    path.strip_prefix(root).unwrap_or(path).to_string_lossy().into()
}

pub fn is_source(path: &Path) -> bool {
    has_extension(path, COMPILED) || has_extension(path, OTHER_SOURCES)
}

pub(crate) fn has_extension(path: &Path, known: &[&str]) -> bool {
    path.extension().is_some_and(|extension| known.iter().any(|one| extension.eq_ignore_ascii_case(one)))
}
