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
mod measurement;
mod object_counts;
mod objects;
mod own;
mod perf;
mod read;
mod record;
mod rustc;
mod text;

use std::path::PathBuf;

use detect::Start;
use dynamis_elf::Binary;
use dynamis_profile::{Error, stored};
use text::{start_of, text_of, whole_text_of};

pub use callgrind::{code_pages, read_callgrind};
pub use calls::record_calls;
pub use error::RecordError;
pub use llvm::merge_instrumented;
pub use measurement::Measurement;
pub use read::read_measured;
pub use record::{Profiler, record, run_instrumented};
pub use rustc::measure_llvm;

// A new format is its reader's file and a row here. The first row that knows a file's start decides.
format::formats! {
    PerfData: "a perf.data file", |start| start.has_magic(b"PERFILE2"), perf::read_data;
    Trace: "a call trace", |start| start.has_magic(dynamis_trace::MAGIC), |paths, _| own::read_traces(paths);
    Gmon: "a gmon.out file", |start| start.has_magic(b"gmon"), gprof::read_gmon;
    /// From `-fprofile-instr-generate`. Until it is read, any instrumented profile counts as this.
    LlvmInstrumented: "an LLVM instrumented profile",
        |start| start.has_magic(b"\x81rforpl") || start.has_magic(b"\xfflprofi") || start.has_heading(&["# Func Hash:"]),
        |paths, _| llvm::read_instrumented(paths);
    /// From `-fprofile-generate`.
    LlvmIrInstrumented: "an LLVM instrumented profile", |_| false, |paths, _| llvm::read_instrumented(paths);
    Dynamis: "a Dynamis profile", |start| start.has_json_key(&[stored::FORMAT]), own::read_stored;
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
