//! A run of crates that `dynamis build --instrument` compiled, as counts on the lines of their sources.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use dynamis_analyzer::BlockWeights;
use dynamis_launcher::records::{Compiled, Stamp};
use dynamis_launcher::{Store, instrumented_modules};
use dynamis_measure::{measure_llvm, run_instrumented};
use dynamis_model::Profile;
use dynamis_project::{dependency_of, portable_name};

use crate::runs;
use crate::source::SourceArgs;

const ADVICE: &str = "Run `dynamis build --instrument` again";

pub fn measure(command: &[OsString], root: &Path, crates: &[&Compiled]) -> Result<Profile> {
    let (store, mut modules, mut names) = (Store::open()?, Vec::new(), BTreeMap::new());
    for compiled in crates {
        let lost = || format!("the cache no longer says where the counters of {} are", compiled.output.display());
        modules
            .extend(instrumented_modules(&store, &compiled.key).with_context(|| lost() + ". Clean, and build again")?);
    }
    for subprogram in modules.iter_mut().flat_map(|module| &mut module.subprograms) {
        let name = names.entry(subprogram.file.clone()).or_insert_with_key(|file| portable_name(root, file.as_ref()));
        subprogram.file.clone_from(name);
    }
    let built = crates.iter().filter_map(|compiled| compiled.stamp).map(Stamp::time).max();
    for file in names.keys() {
        ensure!(
            Stamp::of(file.as_ref()).map(Stamp::time) <= built,
            "{file} has changed since it was instrumented. {ADVICE}"
        );
    }
    let scratch = tempfile::tempdir()?;
    let counters = run_instrumented(command, scratch.path(), Path::new("gcov"))?;
    let program =
        SourceArgs { paths: vec![root.into()], ..SourceArgs::default() }.analyze_with(BlockWeights::None)?.program;
    let mut profile = measure_llvm(&program, &modules, &counters)?;
    runs::fingerprint_from(&program, &mut profile);
    let ran = profile.functions.iter().filter(|function| function.cost > Some(0.0));
    let packages: BTreeSet<_> = ran.map(|function| dependency_of(&function.key.file).map(String::from)).collect();
    ensure!(!packages.is_empty(), "the counters fit no function that was built in {}. {ADVICE}", root.display());
    // A dependency that never ran is compiled as it would be anyway, so its functions need no mention.
    profile.functions.retain(|function| {
        function.calls.is_some()
            && dependency_of(&function.key.file).is_none_or(|it| packages.contains(&Some(it.into())))
    });
    Ok(profile)
}
