//! Starting the user's compiler, so that it behaves as if the build had started it.

use std::env;
use std::ffi::OsString;
use std::io::{Write, stderr, stdout};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitCode, ExitStatus, Output};

use anyhow::{Context, Result};
use dynamis_toolchain::end_with_parent;

use crate::hook;

/// Set for all that the launcher starts. A second launcher further in, such as a wrapper on `PATH`, stands aside.
const NESTED_VARIABLE: &str = "DYNAMIS_NESTED";

pub fn is_nested() -> bool {
    env::var_os(NESTED_VARIABLE).is_some()
}

pub fn command(program: impl Into<OsString>) -> Command {
    let mut command = Command::new(program.into());
    command.env(NESTED_VARIABLE, "1");
    hook::leave_wrappers(&mut command);
    end_with_parent(&mut command);
    command
}

/// Becomes `words`. Returns only if the program cannot be started.
pub fn exec_unchanged(words: &[OsString]) -> Result<ExitCode> {
    let mut command = Command::new(&words[0]);
    hook::leave_wrappers(command.args(&words[1..]));
    Err(command.exec()).with_context(|| cannot_run(&command))
}

pub fn cannot_run(command: &Command) -> String {
    format!("cannot run `{}`. Check that it is installed", command.get_program().display())
}

/// If a signal ended the compiler, the same one ends the launcher.
pub fn exit_code(status: ExitStatus) -> ExitCode {
    if let Some(signal) = status.signal() {
        // SAFETY: neither call touches memory.
        unsafe {
            libc::signal(signal, libc::SIG_DFL);
            libc::raise(signal);
        }
    }
    ExitCode::from(status.code().unwrap_or(1) as u8)
}

/// Whether somebody stopped the command, as opposed to its failing.
pub fn was_interrupted(status: ExitStatus) -> bool {
    matches!(status.signal(), Some(libc::SIGINT | libc::SIGTERM | libc::SIGHUP))
}

pub fn show(printed: &[u8], diagnostics: &[u8]) {
    // The build may have closed either stream, and the compiler's work is done all the same.
    let _ = stdout().write_all(printed).and_then(|()| stdout().flush());
    let _ = stderr().write_all(diagnostics);
}

/// The first line of a failed command's messages that names an error.
pub fn diagnostic(output: &Output) -> String {
    let said = dynamis_files::decode(&output.stderr);
    let is_telling = |line: &&str| {
        line.contains("error") && !line.contains("linker command failed") && !line.starts_with("collect2")
    };
    said.lines().find(is_telling).or(said.lines().next()).map_or(output.status.to_string(), String::from)
}
