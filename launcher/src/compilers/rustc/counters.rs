//! A crate's counters: where rustc puts them, and the values that they are given.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use dynamis_analyzer::unit_from_syntax;
use dynamis_handover::instrumented::symbols_with_counts;
use dynamis_handover::{InstrumentedModule, llvm_counters};
use dynamis_project::{package_of, portable_name};

use super::command::Rustc;
use super::unit::Crate;
use crate::counts::Origins;
use crate::store::Store;

/// LLVM has given the instrumenting pass both names.
pub const INSTRUMENTING: &str = "pgo-instr-gen,ctx-instr-gen";
pub const USING_COUNTS: &str = "pgo-instr-use";
/// Mere line tables would not say where an inlined function is declared.
pub const WITH_LINES: &str = "-Cdebuginfo=limited";
/// A macro's code gets the line where it is used, which is the only one that the analysis knows.
pub const LINES_OF_MACROS: &str = "-Ccollapse-macro-debuginfo=yes";

pub struct Counters {
    pub file: PathBuf,
    pub symbols: BTreeSet<String>,
    pub origins: Origins,
}

/// `None` if no function of the crate has counts.
pub fn predict(rustc: &Rustc, unit: &Crate, store: &Store) -> Result<Option<Counters>> {
    let scratch = store.scratch_folder()?;
    let (printed, mut probe) = (scratch.path().join("printed"), rustc.without_code(scratch.path()));
    probe.args([WITH_LINES, LINES_OF_MACROS, "-Cprofile-generate"]).args(printing_after(INSTRUMENTING, &printed));
    ensure!(probe.output()?.status.success(), "the crate does not compile with -Cprofile-generate");
    let mut modules = modules_in(rustc, &printed).context("this rustc does not print its instrumented IR")?;
    // A crate holds code of others: the instances of their generic functions, and what it has inlined.
    let (mut names, mut packages) = (BTreeMap::new(), BTreeSet::new());
    for subprogram in modules.iter_mut().flat_map(|module| &mut module.subprograms) {
        let name = names.entry(subprogram.file.clone()).or_insert_with_key(|file| {
            packages.extend(package_of(file.as_ref()).map(PathBuf::from));
            portable_name(&unit.root, file.as_ref())
        });
        subprogram.file.clone_from(name);
    }
    packages.retain(|package| !rustc.is_fetched() && *package == unit.package || unit.runs(package));
    let counts = match unit_from_syntax(&unit.root, &Vec::from_iter(packages), &[]) {
        Err(dynamis_analyzer::Error::NoFunctions { .. }) => return Ok(None),
        program => unit.count_sources.counts_of(&program?),
    };
    let made = llvm_counters(&counts.profile, &counts.scaling, &modules);
    if made.functions.is_empty() {
        return Ok(None);
    }
    let file = store.keep(&made.contents, "profdata")?;
    Ok(Some(Counters { file, symbols: made.functions.into_iter().collect(), origins: counts.origins }))
}

impl Counters {
    /// How many of the functions have their counts in the IR in `folder`. `None` if rustc printed none.
    pub fn read_back(&self, folder: &Path) -> Option<usize> {
        let modules = printed(folder).ok()?;
        let symbols = modules.iter().flat_map(|text| symbols_with_counts(text));
        Some(symbols.filter(|&symbol| self.symbols.contains(symbol)).collect::<BTreeSet<_>>().len())
    }
}

pub fn printing_after(pass: &str, folder: &Path) -> [String; 2] {
    [format!("-Cllvm-args=-print-after={pass}"), format!("-Cllvm-args=-ir-dump-directory={}", folder.display())]
}

/// With the real path of each file.
pub fn modules_in(rustc: &Rustc, folder: &Path) -> Result<Vec<InstrumentedModule>> {
    let mut modules: Vec<_> = printed(folder)?.iter().map(|text| InstrumentedModule::parse(text)).collect();
    let mut paths = BTreeMap::new();
    for subprogram in modules.iter_mut().flat_map(|module| &mut module.subprograms) {
        let path = paths.entry(subprogram.file.clone()).or_insert_with_key(|file| rustc.unmapped(file));
        subprogram.file = path.to_string_lossy().into();
    }
    Ok(modules)
}

/// The IR of each module, in an order that does not depend on the threads that printed them.
fn printed(folder: &Path) -> Result<Vec<String>> {
    let read = |entry: std::io::Result<fs::DirEntry>| Ok(dynamis_files::read_text(&entry?.path())?);
    let mut modules = fs::read_dir(folder)?.map(read).collect::<Result<Vec<_>>>()?;
    modules.sort();
    Ok(modules)
}
