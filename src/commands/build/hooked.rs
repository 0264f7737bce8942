//! Runs the user's build once, with the launcher in place, and gathers what it recorded.

use std::env;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use dynamis_launcher::hook::Wrappers;
use dynamis_launcher::hook::cmake::Tree;
use dynamis_launcher::records::{BUILD_VARIABLE, Entry, JOURNAL_VARIABLE, Recorder};
use dynamis_launcher::{OVERRIDES_VARIABLE, Overrides, Store};
use dynamis_toolchain::Scratch;
use dynamis_toolchain::end_with_parent;

pub fn run(command: &[String], overrides: &Overrides, store: &Store) -> Result<Vec<Entry>> {
    let recorder = Recorder::new(store);
    let (dynamis, directory) = (env::current_exe()?, env::current_dir().context("cannot find the current folder")?);
    ensure!(directory.to_str().is_some(), "the path of the current folder is not UTF-8. Rename it, or build elsewhere");
    let wrappers = Wrappers::install()?;
    let (environment, words) = (wrappers.environment(&dynamis)?, wrappers.redirect(command)?);
    let cannot_run =
        || format!("cannot run `{}`. Check that it is installed; a command with `&&` needs `sh -c '…'`", command[0]);
    which::which(&command[0]).ok().with_context(cannot_run)?;
    let trees = Tree::built_by(command, &directory);
    trees.iter().for_each(|tree| hook(tree, &dynamis));

    let name = format!("{:?}", trees.first().map_or(&directory, |tree| &tree.folder));
    let folders = trees.iter().map(|tree| &tree.folder).chain([&directory]);
    let outdated: usize = folders.map(|folder| recorder.outdate(folder, overrides, Some(&name))).sum();
    if outdated > 0 {
        eprintln!("note: the flags or the forecast have changed, so {outdated} of the build's files are out of date");
    }
    let journal = Scratch::new().context("cannot make a temporary file. Set TMPDIR to a writable folder")?;
    let mut build = Command::new(&words[0]);
    build
        .args(&words[1..])
        .envs(environment)
        .envs([store.variable()])
        .env(JOURNAL_VARIABLE, journal.path())
        .env(BUILD_VARIABLE, name);
    if *overrides != Overrides::default() {
        build.env(OVERRIDES_VARIABLE, serde_json::to_string(overrides)?);
    }
    let status = end_with_parent(&mut build).status().with_context(cannot_run)?;
    ensure!(status.success(), "the build failed ({status}); its own messages are above");
    Ok(Entry::read_journal(&dynamis_files::decode(&journal.read()?)))
}

fn hook(tree: &Tree, dynamis: &Path) {
    let folder = tree.folder.display();
    match tree.hook(dynamis) {
        Ok(true) => {
            eprintln!("note: {folder} now has Dynamis as its launcher. To undo that: dynamis build --unhook {folder}")
        }
        Ok(false) => {}
        Err(cause) => eprintln!("note: could not give {folder} the launcher: {cause:#}"),
    }
}
