//! The compile commands that builds through the launcher have left behind.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use dynamis_launcher::Store;
use dynamis_launcher::records::{Compiled, Entry, LinkRecord, NOT_A_RELEASE, Outcome, Recorder};
use dynamis_toolchain::driver::CodegenOptions;
use dynamis_toolchain::{CompileCommand, real_path};

/// Those of the sources in `folder`, and of the generated sources of the same builds.
pub fn entries(folder: &Path, recorder: &Recorder) -> Vec<Entry> {
    let mut entries = recorder.entries_in(folder);
    let builds: BTreeSet<_> =
        entries.iter().filter_map(Entry::compiled).map(|it| it.command.directory.clone()).collect();
    for build in builds.iter().filter(|build| !build.starts_with(folder) && !folder.starts_with(build)) {
        let is_generated = |entry: &Entry| entry.compiled().is_some_and(|it| it.command.file.starts_with(build));
        entries.extend(recorder.entries_in(build).into_iter().filter(is_generated));
    }
    entries
}

/// The link that made `target`, a copy of it, or a script of its name such as libtool writes.
pub fn link_of<'a>(target: &Path, entries: &'a [Entry]) -> Result<&'a LinkRecord> {
    let links = || entries.iter().rev().filter_map(Entry::linked);
    let (real, contents) = (real_path(target), std::fs::read(target).ok());
    let is_copy = |link: &&LinkRecord| contents.is_some() && std::fs::read(&link.output).ok() == contents;
    let found = links().find(|link| link.output == real).or_else(|| links().find(is_copy));
    found.or_else(|| links().find(|link| link.output.file_name() == target.file_name())).with_context(|| {
        let linked: BTreeSet<_> = links().map(|link| link.output.display().to_string()).collect();
        let linked = if linked.is_empty() { "none".into() } else { Vec::from_iter(linked).join(", ") };
        format!(
            "the build did not make {}. A target is one of the files that Dynamis saw linked: {linked}",
            target.display()
        )
    })
}

/// The commands of `folder`, or only those of `targets`. Empty unless they can stand for the whole build.
pub fn commands(folder: &Path, targets: &[PathBuf]) -> Result<Vec<CompileCommand>> {
    let Ok(store) = Store::open() else { return Ok(Vec::new()) };
    let entries = entries(folder, &Recorder::new(&store));
    let mut compiled: Vec<_> = entries.iter().filter_map(Entry::compiled).filter(|it| is_present(it)).collect();
    let is_partial =
        entries.iter().filter_map(Entry::linked).flat_map(|link| &link.unknown).any(|file| file.ends_with(".o"));
    if compiled.is_empty() || is_partial && targets.is_empty() || compiled.iter().any(|it| it.command.is_crate()) {
        return Ok(Vec::new());
    }
    if !targets.is_empty() {
        let named: Vec<_> = targets.iter().map(|target| link_of(target, &entries)).collect::<Result<_>>()?;
        // A program's own shared libraries are a part of it.
        let libraries = entries
            .iter()
            .filter_map(Entry::linked)
            .filter(|link| named.iter().any(|it| it.libraries.contains(&link.output)));
        let keys: BTreeSet<_> = libraries.chain(named.iter().copied()).flat_map(|link| &link.units).collect();
        compiled.retain(|it| keys.contains(&it.key));
    }
    // A debug build beside a release build has other code, and would double the work.
    let optimises = |it: &&Compiled| CodegenOptions::of(&it.command.invocation()).optimises;
    let optimised: BTreeSet<_> = compiled.iter().copied().filter(optimises).map(|it| &it.command.file).collect();
    compiled.retain(|it| optimises(it) || !optimised.contains(&it.command.file));
    Ok(compiled.into_iter().map(|it| it.command.clone()).collect())
}

/// The root files of the crates that went into the Rust programs of `folder`, or only into `targets`.
pub fn crates(folder: &Path, targets: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let Ok(store) = Store::open() else { return Ok(Vec::new()) };
    let recorder = Recorder::new(&store);
    let mut entries = recorder.entries_in(folder);
    // The last unit of a link is the program's own crate. Only an optimised build has records of its dependencies.
    let program = |link: &LinkRecord| {
        let own = recorder.find(link.units.last()?).filter(|unit| unit.command.is_crate())?;
        (own.outcome != Outcome::Plain(NOT_A_RELEASE.into()) && own.command.file.is_file()).then_some(own.command.file)
    };
    entries.retain(|entry| entry.linked().and_then(program).is_some());
    entries.sort_by_key(|entry| entry.linked().and_then(|link| link.stamp).map(|stamp| stamp.time()));
    let links: Vec<_> = match targets {
        _ if targets.is_empty() || entries.is_empty() => entries.iter().filter_map(Entry::linked).collect(),
        _ => targets.iter().map(|target| link_of(target, &entries)).collect::<Result<_>>()?,
    };
    let latest: BTreeMap<_, _> = links.into_iter().map(|link| (program(link), link)).collect();
    let units = latest.values().flat_map(|link| &link.units).filter_map(|key| recorder.find(key));
    Ok(Vec::from_iter(units.map(|unit| unit.command.file).filter(|file| file.is_file()).collect::<BTreeSet<_>>()))
}

/// What the latest compiles of `folder` instrumented.
pub fn instrumented(folder: &Path) -> Vec<Compiled> {
    let Ok(store) = Store::open() else { return Vec::new() };
    let recorder = Recorder::new(&store);
    let is_instrumented =
        |it: &&Compiled| recorder.find(&it.key).is_some_and(|unit| unit.outcome == Outcome::Instrumented);
    let entries = entries(folder, &recorder);
    entries.iter().filter_map(Entry::compiled).filter(|it| is_present(it)).filter(is_instrumented).cloned().collect()
}

fn is_present(compiled: &Compiled) -> bool {
    compiled.command.file.is_file() && compiled.command.directory.is_dir()
}
