//! What every program that Dynamis starts for the user has in common.

use std::os::unix::process::CommandExt;
use std::process::Command;

/// Whoever kills Dynamis means to kill what it has started.
pub fn end_with_parent(command: &mut Command) -> &mut Command {
    // SAFETY: `prctl` is safe between fork and exec.
    unsafe {
        command.pre_exec(|| {
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGTERM);
            Ok(())
        })
    }
}
