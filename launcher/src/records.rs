//! What each compile and link did. The summary is made from these, and `dynamis forecast` finds the commands here.
//!
//! A unit's record is found by the digest of its object, since between the compile and the link an object may be
//! renamed, archived and unpacked again. An index that mirrors the file system lists the records of each folder.

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use dynamis_toolchain::{CompileCommand, Snapshot};
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

pub use crate::counts::Origins;
use crate::depfile;
use crate::inputs::{Inputs, OVERRIDES_VARIABLE, Overrides};
use crate::store::{Store, digest};

/// Set by `dynamis build`: the file that each entry of this run is appended to, and a name for the build.
pub const JOURNAL_VARIABLE: &str = "DYNAMIS_JOURNAL";
pub const BUILD_VARIABLE: &str = "DYNAMIS_BUILD";

pub const OWN_PROFILE: &str = "the build has a profile, or instrumentation, of its own";
pub const NOT_OPTIMISED: &str = "the build does not optimise: add -O2, or with CMake -DCMAKE_BUILD_TYPE=Release";
pub const NOT_A_RELEASE: &str = "the build does not optimise: add --release";
/// make takes a time of zero for a missing file.
pub(crate) const LONG_AGO: Duration = Duration::from_secs(1_000_000);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Outcome {
    /// By symbol.
    Applied(BTreeMap<String, Effect>),
    /// Of rustc's functions.
    Counted {
        offered: usize,
        applied: usize,
    },
    /// The profile was given, and the user's own flags kept the compiler from reporting on it.
    NotReadBack,
    Cold,
    NothingToCount,
    Instrumented,
    /// With the cause.
    Plain(String),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Effect {
    pub offered: u64,
    pub applied: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct UnitRecord {
    /// A Rust crate's has no arguments.
    pub command: CompileCommand,
    pub outcome: Outcome,
    pub origins: Origins,
    /// Only where the link may compile the unit again.
    pub snapshot: Option<Snapshot>,
    inputs: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LinkRecord {
    pub output: PathBuf,
    pub stamp: Option<Stamp>,
    /// The keys of its units' records.
    pub units: Vec<String>,
    /// Objects and archives that have none.
    pub unknown: Vec<String>,
    /// The other files that it read, such as the shared libraries of the same build.
    pub libraries: Vec<PathBuf>,
    pub layout: LayoutOutcome,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum LayoutOutcome {
    /// `in_order` is `None` for a stripped binary, which cannot be checked. `limit` says why no more was done.
    Ordered { linker: String, moves_blocks: bool, asked: usize, in_order: Option<usize>, limit: Option<String> },
    /// With the cause.
    Left(String),
}

/// A file's size and time, which tell whether it is still the one that was recorded.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stamp(u64, SystemTime);

impl Stamp {
    pub fn of(path: &Path) -> Option<Self> {
        path.metadata().ok().and_then(|about| Some(Self(about.len(), about.modified().ok()?)))
    }

    pub fn time(self) -> SystemTime {
        self.1
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Compiled {
    pub key: String,
    pub output: PathBuf,
    pub stamp: Option<Stamp>,
    pub command: CompileCommand,
    /// The digest of its [`Inputs`], and the `dynamis build` that it was a part of.
    inputs: String,
    build: Option<String>,
    had_flags: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Entry {
    Compiled(Compiled),
    Linked(LinkRecord),
}

impl Compiled {
    pub fn is_intact(&self) -> bool {
        self.stamp.is_some() && self.stamp == Stamp::of(&self.output)
    }

    pub fn is_older_than_its_source(&self) -> bool {
        self.stamp.zip(Stamp::of(&self.command.file)).is_some_and(|(object, source)| source.1 > object.1)
    }
}

impl UnitRecord {
    pub(crate) fn new(command: CompileCommand, outcome: Outcome, origins: Origins, inputs: &Inputs) -> Self {
        Self { command, outcome, origins, snapshot: None, inputs: inputs.digest() }
    }
}

pub struct Recorder<'a> {
    store: &'a Store,
}

impl<'a> Recorder<'a> {
    pub fn new(store: &'a Store) -> Self {
        Self { store }
    }

    /// Returns the record's key. `part` names the source where one command has compiled and linked `output`.
    pub(crate) fn unit(&self, record: UnitRecord, output: &Path, part: Option<&str>) -> String {
        let contents = digest(output.is_file().then(|| fs::read(output).ok()).flatten().unwrap_or_default());
        let key = part.map_or(contents.clone(), |part| digest(contents + part));
        self.store.put(format!("units/{key}"), &record);
        let UnitRecord { command, outcome, inputs, .. } = record;
        if let Outcome::Plain(cause) = &outcome {
            self.say_once(&command, cause);
        }
        let folders = [command.file.parent().unwrap_or(&command.directory).to_owned(), command.directory.clone()];
        let (build, stamp) = (env::var(BUILD_VARIABLE).ok(), Stamp::of(output));
        let had_flags = env::var_os(OVERRIDES_VARIABLE).is_some() && outcome != Outcome::Instrumented;
        let name = format!("{output:?} {:?}", command.file);
        let entry = Entry::Compiled(Compiled {
            key: key.clone(),
            output: output.into(),
            stamp,
            command,
            inputs,
            build,
            had_flags,
        });
        self.enter(&entry, &name, &folders);
        key
    }

    pub(crate) fn link(&self, record: LinkRecord, sources: &Path) {
        let (name, folder) = (format!("link {}", record.output.display()), record.output.with_file_name(""));
        self.enter(
            &Entry::Linked(LinkRecord { stamp: Stamp::of(&record.output), ..record }),
            &name,
            &[sources.into(), folder],
        );
    }

    fn enter(&self, entry: &Entry, name: &str, folders: &[PathBuf]) {
        let folders: BTreeSet<_> = folders.iter().collect();
        folders.into_iter().for_each(|folder| self.store.put(index_of(folder).join(digest(name)), entry));
        if let (Some(journal), Ok(line)) = (env::var_os(JOURNAL_VARIABLE), serde_json::to_string(entry)) {
            let _ = File::options()
                .append(true)
                .open(journal)
                .and_then(|mut file| file.write_all((line + "\n").as_bytes()));
        }
        self.store.trim();
    }

    /// What the user chose themselves needs no word, and `dynamis build` has its summary.
    fn say_once(&self, command: &CompileCommand, cause: &str) {
        let is_chosen = [OWN_PROFILE, "the build does not optimise"].iter().any(|start| cause.starts_with(start));
        let kind = cause.split(':').next().unwrap_or(cause);
        if !is_chosen
            && env::var_os(JOURNAL_VARIABLE).is_none()
            && self.store.is_first_today(&format!("{:?} {kind}", command.directory))
        {
            let file = command.file.display();
            eprintln!("dynamis: {file} is compiled with no profile: {cause}. `dynamis summary` lists all such files");
        }
    }

    pub fn find(&self, key: &str) -> Option<UnitRecord> {
        self.store.get(format!("units/{key}"))
    }

    /// The latest compiles and links whose sources or whose build lie in `folder`, in a fixed order.
    pub fn entries_in(&self, folder: &Path) -> Vec<Entry> {
        let files =
            WalkDir::new(self.store.path(index_of(folder))).into_iter().flatten().filter(|it| it.file_type().is_file());
        let by_name: BTreeMap<_, _> = files.map(|file| (file.file_name().to_owned(), file.into_path())).collect();
        let mut entries: Vec<Entry> = by_name.into_values().filter_map(|path| self.store.get(path)).collect();
        entries.sort_by_cached_key(|entry| {
            (entry.output().to_owned(), entry.compiled().map(|it| it.command.file.clone()))
        });
        entries
    }

    /// Makes each object in `folder` look old that `overrides` and today's files would compile otherwise. No depfile
    /// can do that for a first forecast, or for other flags. With `build`, only that `dynamis build`'s are touched;
    /// with none, only those that had no flags of their own, or were instrumented.
    pub fn outdate(&self, folder: &Path, overrides: &Overrides, build: Option<&str>) -> usize {
        let mut digests = BTreeMap::new();
        let mut is_outdated = |compiled: &&Compiled| {
            let Compiled { command, inputs, .. } = compiled;
            let is_ours = if build.is_some() { compiled.build.as_deref() == build } else { !compiled.had_flags };
            let current = digests.entry((command.file.parent().map(PathBuf::from), command.directory.clone()));
            let current = current.or_insert_with(|| Inputs::of_command(command, overrides).map(|it| it.digest()).ok());
            is_ours && current.as_ref().is_some_and(|current| current != inputs)
        };
        let entries = self.entries_in(folder);
        let intact = entries.iter().filter(|entry| entry.is_intact()).filter_map(Entry::compiled);
        let change = |compiled: &Compiled| match compiled.command.is_crate() {
            true => (depfile::of_crate(&compiled.output), None),
            false => (compiled.output.clone(), Some(SystemTime::UNIX_EPOCH + LONG_AGO)),
        };
        let changes: BTreeSet<_> = intact.filter(&mut is_outdated).map(change).collect();
        let set = |(file, time): &(PathBuf, Option<_>)| {
            File::open(file).and_then(|it| it.set_modified(time.unwrap_or_else(SystemTime::now))).is_ok()
        };
        changes.into_iter().filter(set).count()
    }
}

impl Entry {
    pub fn compiled(&self) -> Option<&Compiled> {
        if let Self::Compiled(compiled) = self { Some(compiled) } else { None }
    }

    pub fn linked(&self) -> Option<&LinkRecord> {
        if let Self::Linked(link) = self { Some(link) } else { None }
    }

    pub fn output(&self) -> &Path {
        match self {
            Self::Compiled(Compiled { output, .. }) | Self::Linked(LinkRecord { output, .. }) => output,
        }
    }

    /// Whether its output is still there, as it was made.
    pub fn is_intact(&self) -> bool {
        let (Self::Compiled(Compiled { stamp, .. }) | Self::Linked(LinkRecord { stamp, .. })) = self;
        stamp.is_some() && *stamp == Stamp::of(self.output())
    }

    pub fn read_journal(text: &str) -> Vec<Self> {
        text.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
    }
}

fn index_of(folder: &Path) -> PathBuf {
    Path::new("folders").join(folder.strip_prefix("/").unwrap_or(folder))
}
