//! Getting a unit: from the cache if the compiler, the flags and every file that it read are as they were, else from
//! clang.

use dynamis_cache::Cache;
use dynamis_toolchain::{Clang, Disk, Ir, IrCommand, IrError, Snapshot, branch_probability_report};

use crate::ir::{IrWeights, TranslationUnit};
use crate::{BlockWeights, Options};

const NAMESPACE: &str = "units";

/// Changes with the code that makes a unit; see `build.rs`.
const READER_VERSION: &str = env!("DYNAMIS_READER_VERSION");

pub(super) fn open_cache(options: &Options, notes: &mut Vec<String>) -> Option<Cache> {
    let open = || Cache::open().map_err(|cause| notes.push(format!("working without the cache: {cause}"))).ok();
    (!options.no_cache).then(open).flatten()
}

pub(super) struct UnitLoader<'a> {
    weights: &'a BlockWeights,
    cache: Option<Cache>,
    disk: Disk,
}

impl<'a> UnitLoader<'a> {
    pub fn new(options: &'a Options, notes: &mut Vec<String>) -> Self {
        Self { weights: &options.weights, cache: open_cache(options, notes), disk: Disk::default() }
    }

    pub fn unit(&self, command: &IrCommand, clang: &Clang) -> Result<TranslationUnit, IrError> {
        let key = self.key(command);
        if let Some(unit) = self.cached(&key) {
            return Ok(unit);
        }
        let Ir { text, mut inputs } = command.run(None)?;
        let read = |weights| TranslationUnit::read(&text, &command.directory, weights);
        let unit = match self.weights {
            BlockWeights::None => read(IrWeights::None),
            BlockWeights::Measured(profile) => {
                inputs.push(profile.clone());
                read(IrWeights::Counts)
            }
            BlockWeights::LlvmStatic => read(IrWeights::Probabilities(&branch_probability_report(clang, &text)?)),
        };
        let search_path = command.search_path(&inputs);
        self.store(&key, self.disk.snapshot(inputs, search_path), &unit);
        Ok(unit)
    }

    /// A unit has one entry, which an edit replaces, so the cache does not grow with the project's history.
    fn key(&self, command: &IrCommand) -> String {
        format!("{READER_VERSION} {} {:?}", command.identity(), self.weights)
    }

    fn cached(&self, key: &str) -> Option<TranslationUnit> {
        let entry = self.cache.as_ref()?.get(NAMESPACE, key).ok()??;
        let (snapshot, unit): (Snapshot, _) = postcard::take_from_bytes(&entry).ok()?;
        self.disk.still_holds(&snapshot).then(|| postcard::from_bytes(unit).ok())?
    }

    /// Failing to store costs only time, so it is no error.
    fn store(&self, key: &str, snapshot: Option<Snapshot>, unit: &TranslationUnit) -> Option<()> {
        self.cache.as_ref()?.put(NAMESPACE, key, &postcard::to_stdvec(&(snapshot?, unit)).ok()?).ok()
    }
}
