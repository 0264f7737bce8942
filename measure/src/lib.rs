//! Profiles that other tools measured. [`read_measured`] tells the format from the contents.
//! Internal to Dynamis: not a stable interface.

mod attribution;
mod callgrind;
mod calls;
mod detect;
mod error;
mod format;
mod gcov;
mod gprof;
mod llvm;
mod object_counts;
mod objects;
mod perf;
mod record;
mod rustc;

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use dynamis_elf::Binary;
use dynamis_profile::{Error, ProfileFile, stored};

use detect::{INSPECTED_BYTES, Start};

pub use callgrind::read_callgrind;
pub use calls::record_calls;
pub use error::RecordError;
pub use llvm::merge_instrumented;
pub use record::{Profiler, record, run_instrumented};
pub use rustc::measure_llvm;

// A new format is its reader's file and a row here. The first row that knows a file's start decides.
format::formats! {
    PerfData: "a perf.data file", |start| start.has_magic(b"PERFILE2"), perf::read_data;
    Trace: "a call trace", |start| start.has_magic(dynamis_trace::MAGIC), |paths, _| read_traces(paths);
    Gmon: "a gmon.out file", |start| start.has_magic(b"gmon"), gprof::read_gmon;
    /// From `-fprofile-instr-generate`. Until it is read, any instrumented profile counts as this.
    LlvmInstrumented: "an LLVM instrumented profile",
        |start| start.has_magic(b"\x81rforpl") || start.has_magic(b"\xfflprofi") || start.has_heading(&["# Func Hash:"]),
        |paths, _| llvm::read_instrumented(paths);
    /// From `-fprofile-generate`.
    LlvmIrInstrumented: "an LLVM instrumented profile", |_| false, |paths, _| llvm::read_instrumented(paths);
    Dynamis: "a Dynamis profile", |start| start.has_json_key(&[stored::FORMAT]), read_stored;
    Callgrind: "callgrind output", |start| start.has_heading(&["# callgrind format", "events:"]), callgrind::read;
    GprofReport: "a gprof report",
        |start| start.has_heading(&["Flat profile:", "Call graph"]),
        |paths, _| gprof::read_report(paths);
    GcovJson: "gcov's JSON",
        |start| start.has_json_key(&["gcc_version", "format_version", "line_number"]),
        |paths, _| gcov::read(Format::GcovJson, paths);
    GcovText: "a gcov listing",
        |start| gcov::source_named_by(start.first_line()).is_some(),
        |paths, _| gcov::read(Format::GcovText, paths);
    LlvmSample: "an LLVM sample profile",
        |start| llvm::is_binary_sample_profile(&start.bytes) || llvm::sample_header(start.first_line()).is_some(),
        |paths, _| llvm::read_samples(paths);
    PerfScript: "the output of `perf script`", |start| start.lines().any(perf::is_script_sample), perf::read_script;
}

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

#[derive(Clone, Debug, PartialEq)]
pub struct Measurement {
    pub format: Format,
    /// Files are spelled as the measuring tool spelled them: see [`dynamis_profile::relative_to`]. Where a function's own line is 0,
    /// its lines are offsets from that unknown line.
    pub contents: ProfileFile,
    /// What the user should know about gaps in the counts.
    pub notes: Vec<String>,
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

fn read_stored(paths: &[PathBuf], binary: Option<Binary>) -> Result<Measurement, Error> {
    if let Some(second) = paths.get(1) {
        return Err(Error::unusable(second, "is a second Dynamis profile. Record the runs together, from one script"));
    }
    let mut contents = stored::parse(&paths[0], &text_of(&paths[0])?)?;
    if let Some(binary) = binary.filter(|_| !contents.binaries.is_empty()) {
        let Some(index) = contents.binaries.iter().position(|counts| counts.build_id == binary.build_id) else {
            let cause = format!("its build id is {}, not {}", contents.binaries[0].build_id, binary.build_id);
            return Err(Error::OtherBinary { path: paths[0].clone(), binary: binary.path, cause });
        };
        contents.binaries[..=index].rotate_right(1);
    }
    Ok(Measurement { format: Format::Dynamis, contents, notes: Vec::new() })
}

fn read_traces(paths: &[PathBuf]) -> Result<Measurement, Error> {
    Ok(Measurement { format: Format::Trace, contents: dynamis_trace::profile_of(paths)?.into(), notes: Vec::new() })
}

/// The text of a file, which may be compressed with gzip.
fn text_of(path: &Path) -> Result<String, Error> {
    let bytes = start_of(path, dynamis_files::TEXT_LIMIT + 1)?;
    if bytes.len() as u64 > dynamis_files::TEXT_LIMIT {
        return Err(dynamis_files::Error::TooLarge { path: path.into(), limit: dynamis_files::TEXT_LIMIT }.into());
    }
    Ok(dynamis_files::decode(&bytes))
}

fn start_of(path: &Path, length: u64) -> Result<Vec<u8>, Error> {
    let file = File::open(path).map_err(Error::reading(path))?;
    let compressed = path.extension().is_some_and(|extension| extension == "gz");
    let source: Box<dyn Read> = if compressed { Box::new(flate2::read::GzDecoder::new(file)) } else { Box::new(file) };
    let mut bytes = Vec::new();
    source.take(length).read_to_end(&mut bytes).map_err(Error::reading(path))?;
    Ok(bytes)
}

/// The lines of a tool's report, which always ends its last line.
fn whole_text_of(path: &Path) -> Result<String, Error> {
    let text = text_of(path)?;
    if text.ends_with('\n') { Ok(text) } else { Err(Error::truncated(path, "it ends in the middle of a line")) }
}
