//! Real binaries: built by the user's command, read back, run, and checked against the original's output.

use std::path::{Path, PathBuf};
use std::process::Command;

use dynamis_elf::Binary;
use dynamis_placement::{Linker, Placement};
use dynamis_spec_harness::timing::{CACHE_SIMULATION, Duel, Rounds, perf_count};
use tempfile::TempDir;

use crate::error::at;
use crate::process::Limited;
use crate::workload::{BINARY_VARIABLE, files_named, valgrind};
use crate::{Error, WorkloadCommand};

const CYCLES: [&str; 5] = ["perf", "stat", "-x,", "-e", "cycles:u"];

/// A binary in a folder of its own. All have paths of one length, since even that moves a program's timing.
pub struct Candidate {
    folder: TempDir,
    path: PathBuf,
}

impl Candidate {
    fn named_like(original: &Path) -> Result<Self, Error> {
        let folder = scratch()?;
        Ok(Self { path: folder.path().join(original.file_name().unwrap_or_default()), folder })
    }

    pub fn copy_of(original: &Path) -> Result<Self, Error> {
        let copy = Self::named_like(original)?;
        // A file that this process holds open for writing cannot be run by a child of another thread.
        let words = [Path::new("cp"), original, &copy.path].map(Into::into);
        Limited::new(&words, 0).run("cp", &mut std::io::sink())?;
        Ok(copy)
    }
}

fn scratch() -> Result<TempDir, Error> {
    tempfile::tempdir().map_err(at(&std::env::temp_dir()))
}

/// Runs the shell command `recipe`, and checks that the code is placed as `placement` asks.
pub fn build(recipe: &str, placement: &Placement, workload: &WorkloadCommand) -> Result<Candidate, Error> {
    let candidate = Candidate::named_like(&workload.binary)?;
    let folder = candidate.folder.path().join("layout.d");
    placement.write(&folder)?;
    let mut process = Limited::new(&["sh", "-c", recipe].map(Into::into), workload.seconds_allowed);
    process.command.env(BINARY_VARIABLE, &candidate.path);
    process.command.env("DYNAMIS_CFLAGS", placement.compile_flags(&folder).join(" "));
    process.command.env("DYNAMIS_LDFLAGS", placement.link_flags(&folder, Linker::Lld).join(" "));
    process.run("the --build command", &mut std::io::sink())?;
    if !candidate.path.exists() {
        return Err(Error::Stopped(format!("the --build command must leave its binary at \"${BINARY_VARIABLE}\"")));
    }
    let check = Binary::open(&candidate.path).and_then(|binary| placement.read_back(&binary));
    match check.map_err(|cause| Error::Failed(cause.to_string()))?.problems.first() {
        None => Ok(candidate),
        Some(problem) => Err(Error::Failed(format!(
            "the --build command did not apply the layout: {problem}. It must compile everything again with the \
             original flags and $DYNAMIS_CFLAGS, and link with lld and $DYNAMIS_LDFLAGS"
        ))),
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Clock {
    CpuTime,
    Cycles,
}

impl Clock {
    pub fn check(self) -> Result<(), Error> {
        let probe = || Command::new(CYCLES[0]).args(&CYCLES[1..]).arg("true").output().ok();
        if self == Self::CpuTime || probe().and_then(|it| perf_count(&dynamis_files::decode(&it.stderr))).is_some() {
            return Ok(());
        }
        Err(Error::Stopped(
            "perf cannot count cycles here: it is not installed, kernel.perf_event_paranoid forbids it, or this is a \
             virtual machine without hardware counters. Use --reward simulated, cachegrind or time"
                .into(),
        ))
    }
}

/// Of the processes that ran the binary, with their libraries.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct CacheCounts {
    pub instructions: f64,
    pub i1_misses: f64,
}

/// Runs of one workload, each of which must print what the original binary prints.
pub struct Runs {
    workload: WorkloadCommand,
    expected: blake3::Hash,
}

impl Runs {
    pub fn new(workload: &WorkloadCommand) -> Result<Self, Error> {
        let output = || workload.run(&[], &Candidate::copy_of(&workload.binary)?.path).map(|run| run.output);
        let expected = output()?;
        if output()? != expected {
            return Err(Error::Stopped(
                "the workload prints something else on each run, so a candidate's output cannot be checked. \
                 Have it leave out times, addresses and the binary's path"
                    .into(),
            ));
        }
        Ok(Self { workload: workload.clone(), expected })
    }

    fn run(&self, tool: &[String], candidate: &Candidate) -> Result<f64, Error> {
        let run = self.workload.run(tool, &candidate.path)?;
        let differs = || Error::Failed("the workload printed something else than with the original binary".into());
        (run.output == self.expected).then_some(run.cpu_seconds).ok_or_else(differs)
    }

    pub fn cachegrind(&self, candidate: &Candidate) -> Result<CacheCounts, Error> {
        let folder = scratch()?;
        let output = format!("--cachegrind-out-file={}/counts.%p", folder.path().display());
        let options: Vec<_> = CACHE_SIMULATION.map(String::from).into_iter().chain([output]).collect();
        self.run(&valgrind("cachegrind", folder.path(), &options), candidate)?;
        let mut counts = CacheCounts::default();
        for path in files_named(folder.path(), "counts") {
            let text = dynamis_files::read_text(&path)?;
            let field = |name| text.lines().find_map(|line| line.strip_prefix(name)).unwrap_or_default().trim();
            if field("cmd:").starts_with(&*candidate.path.to_string_lossy()) {
                let totals = || field("events:").split_whitespace().zip(field("summary:").split_whitespace());
                let total = |event| totals().find(|it| it.0 == event).and_then(|it| it.1.parse().ok()).unwrap_or(0.0);
                counts.instructions += total("Ir");
                counts.i1_misses += total("I1mr");
            }
        }
        if counts.instructions > 0.0 { Ok(counts) } else { Err(self.workload.misses_binary()) }
    }

    fn read(&self, clock: Clock, candidate: &Candidate) -> Result<f64, Error> {
        if clock == Clock::CpuTime {
            return self.run(&[], candidate);
        }
        let folder = scratch()?;
        let report = folder.path().join("report");
        let tool: Vec<_> =
            CYCLES.into_iter().chain(["-o", &report.to_string_lossy(), "--"]).map(String::from).collect();
        self.run(&tool, candidate)?;
        let cycles = perf_count(&dynamis_files::read_text(&report)?);
        cycles.map(|cycles| cycles as f64).ok_or_else(|| Error::Failed("perf counted no cycles".into()))
    }

    /// Each of at least six rounds runs the baseline, its copy and the candidate, in a shuffled order.
    pub fn paired(
        &self,
        clock: Clock,
        baseline: &Candidate,
        candidate: &Candidate,
        count: usize,
    ) -> Result<Duel, Error> {
        let contenders = [baseline, candidate, &Candidate::copy_of(&baseline.path)?];
        let mut rounds = Rounds::default();
        for _ in 0..count {
            rounds.play(Duel::CONTENDERS, |index| self.read(clock, contenders[index]))?;
        }
        Ok(Duel::of(&rounds).expect("there are six rounds"))
    }
}
