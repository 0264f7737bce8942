//! Hands each profile to the reader of its format.

use std::fs;
use std::path::{Path, PathBuf};

use dynamis_elf::Binary;
use dynamis_profile::Error;

use crate::detect::{INSPECTED_BYTES, Start};
use crate::{Format, Measurement, start_of};

impl Format {
    pub fn of(path: &Path) -> Result<Self, Error> {
        if path.metadata().is_ok_and(|metadata| !metadata.is_file()) {
            return Err(Error::unusable(path, "is not a regular file. Save the profile to a file, and name that"));
        }
        let start = Start::new(start_of(path, INSPECTED_BYTES)?);
        if start.is_blank() {
            return Err(Error::Empty { path: path.into() });
        }
        if start.has_magic(b"adcg") || start.has_magic(b"oncg") {
            let problem = "is gcov's raw data. Run `gcov --json-format` on it, and name the .gcov.json.gz file";
            return Err(Error::unusable(path, problem));
        }
        Self::of_start(&start).ok_or_else(|| {
            let problem = "is not a profile, or has lost its start. Dynamis reads its own profiles, and those of \
                           callgrind, perf, gprof, gcov and LLVM; `dynamis record` makes one";
            Error::unusable(path, problem)
        })
    }
}

/// Reads and adds up profiles of one format. A folder stands for the profiles in it. `binary` is the measured program,
/// where the profile does not name it or it has moved; a profile of another binary is refused.
pub fn read_measured(paths: &[PathBuf], binary: Option<&Path>) -> Result<Measurement, Error> {
    let (format, paths) = profiles_among(paths)?;
    let binary = binary.map(Binary::open).transpose()?;
    let measurement = format.reader()(&paths, binary)?;
    let functions = &measurement.contents.profile.functions;
    if !functions.iter().any(|function| [function.calls, function.cost].iter().flatten().any(|&count| count > 0.0)) {
        let problem = "has no counts on any function. Check that the program ran long enough, and is not stripped";
        return Err(Error::unusable(&paths[0], problem));
    }
    Ok(measurement)
}

/// The files that `paths` stand for, and their one format.
fn profiles_among(paths: &[PathBuf]) -> Result<(Format, Vec<PathBuf>), Error> {
    let mut found = Vec::new();
    for path in paths {
        if !path.is_dir() {
            found.push((Format::of(path)?, path.clone()));
            continue;
        }
        let entries = fs::read_dir(path).map_err(Error::reading(path))?.flatten().map(|entry| entry.path());
        let mut inside: Vec<_> =
            entries.filter(|path| path.is_file()).filter_map(|path| Some((Format::of(&path).ok()?, path))).collect();
        if inside.is_empty() {
            return Err(Error::unusable(path, "is a folder with no profile in it. Name the profile's file"));
        }
        inside.sort();
        found.append(&mut inside);
    }
    let (format, first) = found.first().ok_or(Error::NoFiles)?;
    if let Some((other, path)) = found.iter().find(|(other, _)| other != format) {
        let problem = format!("is {other}, but {} is {format}. Name profiles of one format", first.display());
        return Err(Error::unusable(path, problem));
    }
    Ok((*format, found.into_iter().map(|(_, path)| path).collect()))
}
