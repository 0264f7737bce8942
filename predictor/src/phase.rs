//! Whether a function's name says that it sets up or reports, and so is outside a run's steady state.

use dynamis_model::{Block, Function};
use dynamis_names::unqualified;

use crate::words::for_each_stem;

/// A switch or an indirect call with this many targets, inside a loop, may be what drives the program.
const LEAST_DISPATCH_TARGETS: usize = 12;

const SET_UP_OR_REPORTING: &[&str] = &[
    "init", "initial", "setup", "open", "config", "configu", "option", "regist", "startup", "shutdow", "cleanup",
    "clos", "destroy", "termina", "error", "err", "warn", "fatal", "panic", "usag", "help", "debug", "dump", "log",
    "throw", "fail", "report", "trac",
];

pub fn sets_up_or_reports(function: &Function) -> bool {
    let mut found = false;
    for_each_stem(unqualified(&function.name), |stem| found |= SET_UP_OR_REPORTING.contains(&stem));
    found
}

/// How many ways the block goes, where it is in a loop and they are many; else 0.
pub fn dispatch_width(block: &Block) -> u32 {
    let widest = block.calls.iter().map(|call| call.targets.len()).fold(block.successors.len(), usize::max);
    if block.innermost_loop.is_some() && widest >= LEAST_DISPATCH_TARGETS { widest as u32 } else { 0 }
}
