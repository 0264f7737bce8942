//! Runs the user's commands: with a time limit, and so that they end when Dynamis does.

use std::ffi::OsString;
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, Stdio};

use dynamis_spec_harness::timing::run_timed;
use dynamis_toolchain::end_with_parent;

use crate::Error;
use crate::error::at;

/// How much of a failed command's standard error is shown.
const DIAGNOSTIC_BYTES: u64 = 1500;
/// The exit status by which `timeout` says that time ran out.
const TIMED_OUT: i32 = 124;

pub(crate) struct Limited {
    pub command: Command,
    seconds: u64,
}

impl Limited {
    /// `timeout` gives the command a process group, and passes its own end on to all of that group. 0 is no limit.
    pub fn new(words: &[OsString], seconds: u64) -> Self {
        let mut command = Command::new("timeout");
        command.args(["--kill-after=2", &seconds.to_string()]).args(words).stdin(Stdio::null());
        end_with_parent(&mut command);
        Self { command, seconds }
    }

    /// Copies its standard output to `output`, and returns the CPU seconds that it and its children took.
    /// `what` names it in a message.
    pub fn run(mut self, what: &str, output: &mut impl io::Write) -> Result<f64, Error> {
        let temporary = std::env::temp_dir();
        let failed = at(&temporary);
        // Files, unlike pipes, do not wait for a process that the command left behind.
        let (mut printed, mut diagnostics) =
            (tempfile::tempfile().map_err(&failed)?, tempfile::tempfile().map_err(&failed)?);
        self.command.stdout(printed.try_clone().map_err(&failed)?).stderr(diagnostics.try_clone().map_err(&failed)?);
        let (status, times) = run_timed(&mut self.command).map_err(at(Path::new("timeout")))?;
        if status.success() {
            printed.rewind().and_then(|()| io::copy(&mut printed, output)).map_err(&failed)?;
            return Ok(times.cpu);
        }
        let mut tail = Vec::new();
        let length = diagnostics.metadata().map_err(&failed)?.len();
        diagnostics.seek(SeekFrom::Start(length.saturating_sub(DIAGNOSTIC_BYTES))).map_err(&failed)?;
        diagnostics.read_to_end(&mut tail).map_err(&failed)?;
        let ending = match status.code() {
            Some(TIMED_OUT) => format!("ran for more than {} s (--run-limit)", self.seconds),
            Some(code) => format!("ended with status {code}"),
            None => format!("was ended by signal {}", status.signal().unwrap_or_default()),
        };
        Err(Error::Failed(format!("{what} {ending}\n{}", dynamis_files::decode(&tail)).trim_end().into()))
    }
}

/// Runs `words` behind `runner`, such as `srun`, and returns what they printed. The wait in a queue has no limit.
pub fn run_elsewhere(runner: &[String], words: &[OsString]) -> Result<String, Error> {
    let words: Vec<_> = runner.iter().map(OsString::from).chain(words.iter().cloned()).collect();
    let mut printed = Vec::new();
    match Limited::new(&words, 0).run("the runner", &mut printed) {
        Ok(_) => Ok(dynamis_files::decode(&printed)),
        Err(cause) => Err(Error::Stopped(format!("{cause}\nCheck --runner, and run the same command to go on"))),
    }
}
