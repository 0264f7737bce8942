//! Has clang print the IR of each compile command, in parallel, and hands it to the `ir` front end.

use std::path::{Path, PathBuf};

use dynamis_toolchain::{Clang, CompileCommand, IrCommand, clangs_for, llvm_tool, real_path};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::discover::compiles_c;
use super::unit_cache::UnitLoader;
use crate::assemble::Draft;
use crate::ir::{self, IrWeights, Linker, Start, TranslationUnit};
use crate::paths::relative;
use crate::{BlockWeights, Error, Options};

/// Clang needs about a hundred times a file's size in memory.
const SOURCE_LIMIT: u64 = 64 << 20;

/// Units are linked in batches, so that the repeated templates of only one batch are in memory at a time.
const UNITS_PER_THREAD: usize = 32;

const FAILURES_SHOWN: usize = 5;

struct Job {
    /// The main file, as the Program spells it.
    file: String,
    size: u64,
    command: IrCommand,
    clang: Clang,
}

pub(super) fn read(root: &Path, commands: &[CompileCommand], options: &Options) -> Result<Draft, Error> {
    let mut notes = Vec::new();
    let jobs = jobs(root, commands, options, &mut notes)?;
    let loader = UnitLoader::new(options, &mut notes);
    let mut linker = Linker::default();
    let mut failures = Vec::new();
    for batch in jobs.chunks(UNITS_PER_THREAD * rayon::current_num_threads()) {
        let compile = |job: &Job| match job.size {
            ..=SOURCE_LIMIT => loader.unit(&job.command, &job.clang).map_err(|cause| cause.to_string()),
            _ => Err(format!("it is larger than the limit of {} MB", SOURCE_LIMIT >> 20)),
        };
        let units: Vec<_> = batch.par_iter().with_max_len(1).map(compile).collect();
        for (job, unit) in batch.iter().zip(units) {
            match unit {
                Ok(unit) => linker.add(job.file.clone(), unit),
                Err(cause) => failures.push(format!("{}: {cause}", job.file)),
            }
        }
    }
    if failures.len() == jobs.len() {
        return Err(Error::NothingCompiles(failures.swap_remove(0)));
    }
    notes.extend(failures.iter().take(FAILURES_SHOWN).map(|failure| format!("left out {failure}")));
    if failures.len() > FAILURES_SHOWN {
        notes.push(format!("left out {} more files that clang could not compile", failures.len() - FAILURES_SHOWN));
    }
    let system = system_folders(jobs.iter().map(|job| &job.command));
    ir::draft(linker, root, &system, Start::Named(&options.entries), notes)
}

/// The unit of `source` alone, from the `text` that `command` printed.
pub(super) fn read_one(root: &Path, source: &Path, command: &IrCommand, text: &str) -> Result<Draft, Error> {
    let mut linker = Linker::default();
    linker.add(relative(root, &real_path(source)), TranslationUnit::read(text, &command.directory, IrWeights::None));
    ir::draft(linker, root, &system_folders([command].into_iter()), Start::Exported, Vec::new())
}

fn system_folders<'a>(commands: impl Iterator<Item = &'a IrCommand>) -> Vec<PathBuf> {
    let named: FxHashSet<_> = commands.flat_map(IrCommand::system_folders).collect();
    named.iter().map(|folder| real_path(folder)).collect()
}

/// The distinct commands that compile a C or C++ file which exists, in an order that does not depend on the build's.
fn jobs(
    root: &Path,
    commands: &[CompileCommand],
    options: &Options,
    notes: &mut Vec<String>,
) -> Result<Vec<Job>, Error> {
    let Options { weights, trust, .. } = options;
    let (present, missing): (Vec<_>, Vec<_>) =
        commands.iter().filter(|c| compiles_c(c)).partition(|c| c.file.is_file());
    if present.is_empty() {
        return Err(Error::NoCommands);
    }
    if let Some(first) = missing.first() {
        let (count, first) = (missing.len(), relative(root, &real_path(&first.file)));
        notes.push(format!("left out compile commands whose file is gone ({count}), such as {first}"));
    }
    let counts = match weights {
        BlockWeights::Measured(path) => {
            Some(path.canonicalize().map_err(|cause| dynamis_files::Error::Read { path: path.clone(), cause })?)
        }
        _ => None,
    };
    let job = |(command, clang): (&&CompileCommand, Clang)| Job {
        file: relative(root, &real_path(&command.file)),
        size: command.file.metadata().map_or(0, |about| about.len()),
        command: IrCommand::new(command, &clang.path, *trust, counts.as_deref()),
        clang,
    };
    let mut jobs: Vec<_> = present.iter().zip(clangs_for(&present, root, *trust)?).map(job).collect();
    jobs.sort_by(|a, b| (&a.file, &a.command).cmp(&(&b.file, &b.command)));
    jobs.dedup_by(|a, b| a.command == b.command);
    if *weights == BlockWeights::LlvmStatic {
        llvm_tool(&jobs[0].clang, "opt")?;
    }
    Ok(jobs)
}
