use std::io;
use std::path::{Path, PathBuf};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    File(#[from] dynamis_files::Error),
    #[error(transparent)]
    Tool(#[from] dynamis_toolchain::MissingTool),
    #[error(transparent)]
    Profile(#[from] dynamis_profile::Error),
    #[error("cannot use {}: {cause}", path.display())]
    Io { path: PathBuf, cause: io::Error },
    #[error("{} is not a usable manifest: {cause}\ndocs/evaluation.md describes the format", path.display())]
    Manifest { path: PathBuf, cause: String },
    #[error("{} is not a usable truth table: {cause}", path.display())]
    Truth { path: PathBuf, cause: String },
    #[error("the corpus has no program called {name:?}. It has: {known}")]
    UnknownProgram { name: String, known: String },
    #[error("there is no cache folder. Set HOME or XDG_CACHE_HOME")]
    NoCache,
    #[error("{program} needs Debian packages that are not installed. Run: apt-get install {packages}")]
    MissingPackages { program: String, packages: String },
    #[error("{program}: could not {step} ({status}). The end of {}:\n{tail}", log.display())]
    Script { program: String, step: String, status: String, log: PathBuf, tail: String },
    #[error("{program}: {problem}")]
    Recipe { program: String, problem: String },
    #[error("{} {problem}", path.display())]
    Spec { path: PathBuf, problem: String },
}

/// Names the path in an I/O error: `.map_err(at(path))`.
pub(crate) fn at(path: &Path) -> impl FnOnce(io::Error) -> Error {
    move |cause| Error::Io { path: path.into(), cause }
}

/// About a file or folder of a SPEC tree.
pub(crate) fn unusable(path: &Path, problem: impl Into<String>) -> Error {
    Error::Spec { path: path.into(), problem: problem.into() }
}
