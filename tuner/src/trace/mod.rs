//! Sampled windows of the code that a workload runs, in the order in which it runs.
//!
//! Valgrind's own `lackey` prints such a trace with one system call for each block. A tool of our own, compiled
//! against the installed valgrind, keeps the windows in memory instead, and also tells how long each run is.

use std::fs;
use std::path::Path;
use std::process::Command;

use dynamis_toolchain::find_clang;

use crate::error::at;
use crate::workload::{files_named, valgrind};
use crate::{Error, WorkloadCommand};

const TRACER: &str = include_str!("tracer.c");
/// Of all processes together.
const MOST_WINDOWS: usize = 256;
const OWN: u64 = 1 << 63;
const LENGTH_SHIFT: u32 = 48;

/// Words as `tracer.c` describes them.
pub struct Trace(Vec<u64>);

pub(crate) struct Window<'a> {
    /// One window was kept of this many.
    pub stride: u64,
    pub runs: &'a [u64],
}

/// Instructions that ran one after the other.
pub(crate) struct Run {
    /// In the binary, an offset in its file; elsewhere, an address.
    pub start: u64,
    pub length: u32,
    pub in_binary: bool,
}

impl Run {
    pub fn of(word: u64) -> Self {
        let length = ((word & !OWN) >> LENGTH_SHIFT) as u32;
        Self { start: word & ((1 << LENGTH_SHIFT) - 1), length, in_binary: word & OWN != 0 }
    }
}

impl Trace {
    pub fn record(workload: &WorkloadCommand) -> Result<Self, Error> {
        let scratch = tempfile::tempdir().map_err(at(&std::env::temp_dir()))?;
        let folder = scratch.path().canonicalize().map_err(at(scratch.path()))?;
        compile_tracer(&folder)?;
        // Valgrind looks for a tool below its own folder only, so the name climbs out of there.
        let tool = format!("{}{}/tracer", ["../"; 16].concat(), folder.display());
        let options = [format!("--binary={}", workload.binary.display()), format!("--folder={}", folder.display())];
        workload.run(&valgrind(&tool, &folder, &options), &workload.binary)?;
        let mut words = Vec::new();
        for path in files_named(&folder, "windows") {
            words.append(&mut Self::read(&path)?.0);
        }
        if words.is_empty() { Err(workload.misses_binary()) } else { Ok(Self(words).thinned()) }
    }

    pub fn read(path: &Path) -> Result<Self, Error> {
        let bytes = fs::read(path).map_err(at(path))?;
        Ok(Self(bytes.as_chunks().0.iter().map(|&word| u64::from_ne_bytes(word)).collect()))
    }

    pub fn write(&self, path: &Path) -> Result<(), Error> {
        Ok(dynamis_files::write_with(path, |out| {
            self.0.iter().try_for_each(|word| out.write_all(&word.to_ne_bytes()))
        })?)
    }

    pub(crate) fn windows(&self) -> impl Iterator<Item = Window<'_>> {
        let mut rest = &self.0[..];
        std::iter::from_fn(move || {
            let (&[stride, length], after) = rest.split_first_chunk()?;
            let runs;
            (runs, rest) = after.split_at_checked(usize::try_from(length).ok()?)?;
            Some(Window { stride, runs })
        })
    }

    fn thinned(self) -> Self {
        let step = self.windows().count().div_ceil(MOST_WINDOWS).max(1);
        let mut words = Vec::new();
        for window in self.windows().step_by(step) {
            words.extend([window.stride * step as u64, window.runs.len() as u64]);
            words.extend(window.runs);
        }
        Self(words)
    }
}

fn compile_tracer(folder: &Path) -> Result<(), Error> {
    let ask = |question: &str| {
        let answer = Command::new("pkg-config").args([question, "valgrind"]).output().ok();
        let answer = answer.filter(|answer| answer.status.success()).map(|it| dynamis_files::decode(&it.stdout));
        answer.map(|text| text.trim().to_owned()).ok_or_else(|| {
            Error::Stopped(
                "pkg-config does not find valgrind's headers, which the simulated reward needs. \
                 Install them (apt-get install pkgconf valgrind), or choose another --reward"
                    .into(),
            )
        })
    };
    let (machine, source) = (ask("--variable=arch")?, folder.join("tracer.c"));
    dynamis_files::write(&source, TRACER)?;
    let clang = find_clang().map_err(|cause| Error::Stopped(cause.to_string()))?.path;
    let compiled = Command::new(&clang)
        .args(["-O2", "-fno-builtin", "-fno-pie", "-fno-stack-protector", "-DVGO_linux=1"])
        .args([format!("-DVGA_{machine}=1"), format!("-DVGP_{machine}_linux=1")])
        .args(shlex::split(&ask("--cflags")?).unwrap_or_default())
        .arg(&source)
        .args(["-static", "-nodefaultlibs", "-nostartfiles", "-u", "_start", "-Wl,--build-id=none"])
        .arg(format!("-Wl,-Ttext-segment={}", ask("--variable=valt_load_address")?))
        .args(shlex::split(&ask("--libs")?).unwrap_or_default())
        .arg("-o")
        .arg(folder.join(format!("tracer-{machine}-linux")))
        .output()
        .map_err(at(&clang))?;
    compiled.status.success().then_some(()).ok_or_else(|| {
        let diagnostic = dynamis_files::decode(&compiled.stderr);
        Error::Stopped(format!("cannot build the tracer against this valgrind. Choose another --reward\n{diagnostic}"))
    })
}
