//! Measures that do not depend on the clock.

use std::ffi::OsString;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::process::Command;

use serde::{Deserialize, Serialize};

use crate::Error;
use crate::corpus::{Binary, CorpusWorkload, Prepared, RunSettings, digest_of, files_in};
use crate::error::at;

/// Fixed caches make the counts the same on every machine.
pub const CACHE_SIMULATION: [&str; 4] = ["--cache-sim=yes", "--I1=32768,8,64", "--D1=32768,8,64", "--LL=8388608,16,64"];
const BRANCH_SIMULATION: [&str; 4] =
    ["--branch-sim=yes", "--separate-recs=1", "--collect-jumps=yes", "--dump-instr=yes"];

/// Rises when `EventCounts` gains a field, so that counts without it are made again.
const COUNTS_VERSION: u32 = 2;

/// For the whole process, libraries included, at scale 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct EventCounts {
    pub instructions: u64,
    pub i1_misses: u64,
    /// The 4 KiB pages of code that ran, without those of libraries.
    pub code_pages: u64,
    /// Jumps, without calls and returns.
    pub taken_branches: u64,
    /// Of conditional and indirect branches, by valgrind's predictor, which is simpler than any processor's.
    pub mispredictions: u64,
}

/// Simulates the workload under callgrind, once for each digest of a binary, whatever its name.
pub fn count(program: &Prepared, workload: &CorpusWorkload, binary: &Binary) -> Result<EventCounts, Error> {
    let stripped = program.without_debug_info(binary)?;
    program.input(workload)?;
    let simulation = [CACHE_SIMULATION, BRANCH_SIMULATION].concat();
    let made_from = (digest_of(&stripped)?, program.workload_key(workload), &simulation, COUNTS_VERSION);
    let kept = program.keep("counts", &made_from, &[], |file| {
        let label = binary.path.file_name().unwrap_or_default().display();
        program.entry.announce(&format!("counting {} with {label}", workload.name));
        let folder = tempfile::tempdir_in(program.cached("bin")).map_err(at(&program.cached("bin")))?;
        let run = program.run_locked(&stripped, workload, &RunSettings::callgrind(folder.path(), &simulation))?;
        let outputs = files_in(folder.path())?;
        let code_pages = dynamis_measure::code_pages(&outputs, &stripped)? as u64;
        let mut counts = EventCounts { code_pages, ..EventCounts::default() };
        for path in &outputs {
            File::open(path).and_then(|file| counts.add(BufReader::new(file))).map_err(at(path))?;
        }
        dynamis_files::write_with(file, |out| Ok(serde_json::to_writer(out, &counts)?))?;
        Ok::<_, Error>(run.cpu_seconds)
    })?;
    serde_json::from_str(&dynamis_files::read_text(&kept.path)?).map_err(std::io::Error::other).map_err(at(&kept.path))
}

impl EventCounts {
    fn add(&mut self, callgrind_output: impl BufRead) -> std::io::Result<()> {
        let mut events = String::new();
        for line in callgrind_output.split(b'\n') {
            let line = line?;
            let line = dynamis_files::decode(&line);
            if let Some(jump) = line.strip_prefix("jump=").or(line.strip_prefix("jcnd=")) {
                self.taken_branches += jump.split([' ', '/']).next().and_then(|taken| taken.parse().ok()).unwrap_or(0);
            } else if let Some(names) = line.strip_prefix("events:") {
                events = names.into();
            } else if let Some(totals) = line.strip_prefix("totals:") {
                for (event, total) in
                    events.split_whitespace().zip(totals.split_whitespace().flat_map(str::parse::<u64>))
                {
                    match event {
                        "Ir" => self.instructions += total,
                        "I1mr" => self.i1_misses += total,
                        "Bcm" | "Bim" => self.mispredictions += total,
                        _ => {}
                    }
                }
            }
        }
        Ok(())
    }
}

/// Cycles in which the front end delivered nothing, in one run. None where `perf` cannot count them.
pub fn front_end_stalls(program: &Prepared, workload: &CorpusWorkload, binary: &Binary) -> Result<Option<u64>, Error> {
    let report = program.cached("stalls");
    let options = ["stat", "-x,", "-e", "stalled-cycles-frontend:u", "--append", "-o"];
    let perf: Vec<_> =
        ["perf"].iter().chain(&options).map(OsString::from).chain([(&report).into(), "--".into()]).collect();
    dynamis_files::write(&report, "")?;
    let probed = Command::new(&perf[0]).args(&perf[1..]).arg("true").output().is_ok();
    if !probed || perf_count(&dynamis_files::read_text(&report)?).is_none() {
        return Ok(None);
    }
    dynamis_files::write(&report, "")?;
    program.run(&binary.path, workload, &RunSettings::under(perf))?;
    Ok(perf_count(&dynamis_files::read_text(&report)?))
}

/// The sum of the counts in the output of `perf stat -x,`, where an event that is not supported has no number.
pub fn perf_count(report: &str) -> Option<u64> {
    report.lines().filter_map(|line| line.split(',').next()?.parse::<u64>().ok()).reduce(|sum, count| sum + count)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_taken_part_of_a_conditional_jump_counts() {
        let output = "events: Ir Dr Dw I1mr Bc Bcm Bi Bim\njcnd=3/10 +8 *\n+2 *\njump=4 -6 *\ncalls=9 0x10 0\ntotals: 500 7 8 12 10 2 9 1\n";
        let mut counts = EventCounts::default();
        counts.add(output.as_bytes()).unwrap();
        let EventCounts { instructions, i1_misses, taken_branches, mispredictions, .. } = counts;
        assert_eq!([instructions, i1_misses, taken_branches, mispredictions], [500, 12, 7, 3]);
    }

    #[test]
    fn cycles_of_both_kinds_of_core_add_up() {
        assert_eq!(
            perf_count("# started\n\n120,,cpu_core/cycles/u,9,100.00,,\n5,,cpu_atom/cycles/u,9,100.00,,\n"),
            Some(125)
        );
        assert_eq!(perf_count("<not supported>,,cycles:u,0,100.00,,\n"), None);
    }
}
