//! `dynamis COMPILER ARGS…`: one compile or link, with the forecast applied. Internal to Dynamis: not a stable interface.
//!
//! A compile goes in a straight line. `call` reads the command, and `inputs` finds the forecast and the settings.
//! `unit` has the compiler's front end describe the source, and `counts` predicts its lines. The compiler's own file in
//! `compilers` hands the counts over and reads back what took effect. `compile` joins these steps, and `link` orders
//! the functions. Each call leaves `records` in the `store`, from which `summary` is made. `hook` gets the launcher
//! into a build that was not set up for it.
//!
//! The launcher is a guest. Where it cannot help, it runs the command as it was given.

mod call;
mod compile;
mod compilers;
mod counts;
mod depfile;
pub mod hook;
mod inputs;
mod link;
mod process;
pub mod records;
mod store;
pub mod summary;
mod unit;

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::Result;
use dynamis_toolchain::driver::Action;

pub use compilers::rustc::instrumented_modules;
pub use compilers::{Request, saved_flags};
pub use counts::{check_inputs, match_profile, read_forecast, read_weights};
pub use inputs::{OVERRIDES_VARIABLE, Overrides};
pub use store::Store;

/// Runs `command`. An error is about one of the user's files, such as a damaged forecast, or a missing compiler.
pub fn launch(command: &[OsString]) -> Result<ExitCode> {
    if process::is_nested() {
        return process::exec_unchanged(command);
    }
    // The build runs as many compiles as there are cores, and one thread keeps each cheap to start.
    let _ = rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global();
    if let Some(rustc) = compilers::rustc::Rustc::of(command) {
        return rustc.run();
    }
    let Some(call) = call::Call::read(command)? else { return process::exec_unchanged(command) };
    match call.invocation.action() {
        _ if call.is_probe() => call.run_unchanged().map(process::exit_code),
        Action::Compile => compile::run(&call),
        Action::Link => link::run(&call),
        Action::Other => call.run_unchanged().map(process::exit_code),
    }
}
