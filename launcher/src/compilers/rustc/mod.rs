//! Stable rustc takes no sample profile. So a crate is first compiled with instrumentation, to learn where its counters
//! would be, and then with predicted values for them.

mod command;
mod counters;
mod unit;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus};

use anyhow::{Context, Result};
use dynamis_handover::InstrumentedModule;

pub use self::command::Rustc;
use self::counters::{Counters, INSTRUMENTING, LINES_OF_MACROS, USING_COUNTS, WITH_LINES, modules_in, printing_after};
use self::unit::Crate;
use crate::process;
use crate::records::{LayoutOutcome, LinkRecord, NOT_A_RELEASE, OWN_PROFILE, Outcome, Recorder, UnitRecord};
use crate::store::{Store, digest};

/// Cargo does not compile again for a new wrapper, but it keeps apart what different compilers have built.
const VERSION_LINE: &str = "launcher: dynamis";
const OWN_PROFILES: [&str; 4] = ["profile-use", "profile-sample-use", "profile-generate", "instrument-coverage"];

enum Plan {
    Count(Counters),
    Instrument,
    /// It has no code that gets counts, but other crates may make some from its generic functions.
    GenericsOnly,
    Leave(Outcome),
}

impl Rustc {
    pub fn run(&self) -> Result<ExitCode> {
        let (Some(unit), Ok(store)) = (Crate::of(self)?, Store::open()) else {
            let status = status_of(&mut self.as_given())?;
            if self.asks_version() && status.success() {
                process::show(format!("{VERSION_LINE}\n").as_bytes(), &[]);
            }
            return Ok(process::exit_code(status));
        };
        // rustc hashes its flags into the crate, so the folder's name must be the same in every build.
        let (plan, printed) = (self.plan(&unit, &store), unit.depfile.with_extension("dynamis"));
        let _ = fs::remove_dir_all(&printed);
        let status = status_of(&mut self.with_flags(&plan, &printed))?;
        if status.success() {
            self.record(&unit, plan, &printed, &store);
        }
        let _ = fs::remove_dir_all(&printed);
        Ok(process::exit_code(status))
    }

    fn plan(&self, unit: &Crate, store: &Store) -> Plan {
        let plain = |cause: &str| Plan::Leave(Outcome::Plain(cause.into()));
        match () {
            _ if !self.has("opt-level") => plain(NOT_A_RELEASE),
            _ if OWN_PROFILES.iter().any(|option| self.has(option)) => plain(OWN_PROFILE),
            _ if self.has("incremental") => plain("an incremental build keeps old code. Set CARGO_INCREMENTAL=0"),
            _ if unit.inputs.chosen.instrument => Plan::Instrument,
            _ if self.is_fetched() && !unit.runs(&unit.package) => {
                Plan::Leave(if unit.inputs.chosen.forecast.is_some() { Outcome::Cold } else { Outcome::NothingToCount })
            }
            _ => match counters::predict(self, unit, store) {
                Ok(counters) => counters.map_or(Plan::GenericsOnly, Plan::Count),
                Err(cause) => plain(&format!("{cause:#}")),
            },
        }
    }

    fn with_flags(&self, plan: &Plan, printed: &Path) -> Command {
        let mut rustc = self.as_given();
        match plan {
            Plan::Count(counters) => {
                rustc.arg(format!("-Cprofile-use={}", counters.file.display()));
                rustc.arg("-Cllvm-args=-no-pgo-warn-mismatch").args(printing_after(USING_COUNTS, printed));
            }
            Plan::Instrument => {
                // A run outside `dynamis record` leaves its counters in the target folder.
                rustc.arg(format!("-Cprofile-generate={}", printed.with_file_name("").display()));
                rustc.args([WITH_LINES, LINES_OF_MACROS]).args(printing_after(INSTRUMENTING, printed));
            }
            Plan::GenericsOnly | Plan::Leave(_) => {}
        }
        // The crate that defines a macro decides this for all. The user's own debug information is not ours to change.
        if matches!(plan, Plan::Count(_) | Plan::GenericsOnly) && !self.has("debuginfo") {
            rustc.arg(LINES_OF_MACROS);
        }
        rustc
    }

    fn record(&self, unit: &Crate, plan: Plan, printed: &Path, store: &Store) {
        unit.amend_depfile(if let Plan::Count(counters) = &plan { Some(&counters.file) } else { None });
        let (mut origins, mut modules) = (unit.count_sources.origins(), None);
        let outcome = match plan {
            Plan::Count(counters) => {
                let (offered, applied) = (counters.symbols.len(), counters.read_back(printed));
                origins = counters.origins;
                applied.map_or(Outcome::NotReadBack, |applied| Outcome::Counted { offered, applied })
            }
            Plan::Instrument => {
                modules = modules_in(self, printed).ok();
                Outcome::Instrumented
            }
            Plan::GenericsOnly => Outcome::NothingToCount,
            Plan::Leave(outcome) => outcome,
        };
        let stem = unit.depfile.file_stem().unwrap_or_default().display();
        let outputs = [format!("lib{stem}.so"), format!("lib{stem}.a"), stem.to_string(), format!("lib{stem}.rlib")];
        let outputs = outputs.iter().map(|name| unit.depfile.with_file_name(name)).filter(|path| path.is_file());
        let libraries = self.values("--extern").filter_map(|named| Some(Path::new(named.split_once('=')?.1)));
        let libraries: Vec<_> = libraries.map(|path| path.with_extension("rlib")).collect();
        let recorder = Recorder::new(store);
        for output in outputs {
            let record = UnitRecord::new(unit.source.clone(), outcome.clone(), origins.clone(), &unit.inputs);
            let key = recorder.unit(record, &output, None);
            modules.as_ref().inspect(|modules| store.put(format!("counters/{key}"), modules));
            if output.extension().is_some_and(|extension| extension == "rlib") {
                store.put(format!("externs/{key}"), &libraries);
            } else {
                // rustc links a program itself, with an lld that sorts functions by the same counts.
                let units = linked_with(libraries.clone(), store).into_iter().chain([key]).collect();
                let layout = LayoutOutcome::Left("rustc runs the linker".into());
                let link =
                    LinkRecord { output, stamp: None, units, unknown: Vec::new(), libraries: Vec::new(), layout };
                recorder.link(link, &unit.package);
            }
        }
    }
}

/// The keys of the records of `libraries`, and of all that they need in turn.
fn linked_with(mut libraries: Vec<PathBuf>, store: &Store) -> BTreeSet<String> {
    let (mut seen, mut keys) = (BTreeSet::new(), BTreeSet::new());
    while let Some(library) = libraries.pop() {
        let key = seen.insert(library.clone()).then(|| fs::read(library).ok()).flatten().map(digest);
        if let Some(needed) = key.as_ref().and_then(|key| store.get::<Vec<PathBuf>>(format!("externs/{key}"))) {
            libraries.extend(needed);
            keys.extend(key);
        }
    }
    keys
}

/// Where the counters are in the crate whose record has this key.
pub fn instrumented_modules(store: &Store, key: &str) -> Option<Vec<InstrumentedModule>> {
    store.get(format!("counters/{key}"))
}

fn status_of(rustc: &mut Command) -> Result<ExitStatus> {
    rustc.status().with_context(|| process::cannot_run(rustc))
}
