//! Finding and reading headers. Where no include folder is known, the nearest file of that name is the guess.

use std::cmp::Reverse;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, RwLock};

use rustc_hash::FxHashMap;

use super::{Settings, Source};
use crate::platforms::names_other_platform;
use crate::syntax::files::{Files, nearness};
use crate::syntax::word::Word;

/// Projects carry replacements for these, for systems that lack them, so one of that name in the tree is no good guess.
const STANDARD_HEADERS: &str = "alloca assert ctype dirent dlfcn endian errno error fcntl features float getopt glob \
    inttypes limits locale malloc math memory poll pthread regex sched search setjmp signal stdarg stdatomic stdbool \
    stddef stdint stdio stdlib string strings syslog termios threads time unistd wchar";

pub struct Request<'a> {
    pub name: Word,
    pub quoted: bool,
    /// `#include_next`.
    pub next: bool,
    pub from: &'a Source,
}

type Found = Option<Arc<Source>>;
/// Filled by the first unit that needs the header; the others wait.
type Slot = Arc<OnceLock<Found>>;

pub struct Headers {
    files: Arc<Files>,
    /// In lower case.
    by_file_name: FxHashMap<OsString, Vec<PathBuf>>,
    by_real_path: Mutex<FxHashMap<(PathBuf, bool), Slot>>,
    by_folder_and_name: RwLock<FxHashMap<(Word, Word, bool), Found>>,
}

impl Headers {
    pub fn new(files: Arc<Files>, candidates: impl IntoIterator<Item = PathBuf>) -> Headers {
        let mut by_file_name: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for path in candidates {
            by_file_name.entry(path.file_name().unwrap_or_default().to_ascii_lowercase()).or_default().push(path);
        }
        Headers { files, by_file_name, by_real_path: Mutex::default(), by_folder_and_name: RwLock::default() }
    }

    pub fn has_file_named(&self, name: &str) -> bool {
        self.by_file_name.get(&OsString::from(name)).is_some_and(|paths| paths.iter().any(|path| path.ends_with(name)))
    }

    /// Reads a unit's main file, which is not kept.
    pub fn read(&self, path: &Path, system: bool) -> Option<Source> {
        let folder = Word::new(&path.parent()?.to_string_lossy());
        Some(Source::new(self.files.name(path), folder, system, &self.files.text(path)?))
    }

    pub fn find(&self, request: &Request, settings: &Settings) -> Found {
        let Request { name, quoted, next, from } = *request;
        let own_folder = (quoted && !next).then_some(&from.folder);
        let is_other = |header: &Arc<Source>| !next || header.name != from.name;
        let system_folders = &settings.system_folders;
        let passed = system_folders
            .iter()
            .rposition(|folder| next && Path::new(&*from.name) == Path::new(&**folder).join(&*name));
        let in_system = || {
            let folders = &system_folders[passed.map_or(0, |at| at + 1)..];
            folders.iter().filter_map(|&folder| self.look(folder, name, true)).find(is_other)
        };
        own_folder
            .and_then(|&folder| self.look(folder, name, from.system && !folder.is_empty()))
            .or_else(|| settings.folders.iter().filter(|_| !next).find_map(|&folder| self.look(folder, name, false)))
            .or_else(|| self.guess(request).filter(|_| settings.guessed))
            .or_else(in_system)
    }

    fn guess(&self, request: &Request) -> Found {
        let is_standard = |stem| STANDARD_HEADERS.split(' ').any(|standard| standard == stem);
        if request.from.system || request.next {
            return None;
        }
        let name = Path::new(request.name.trim_start_matches(['.', '/']));
        let candidates = self.by_file_name.get(&name.file_name()?.to_ascii_lowercase())?;
        if !request.quoted && (name.starts_with("sys") || request.name.strip_suffix(".h").is_some_and(is_standard)) {
            return None;
        }
        let here = request.from.name;
        // Sources from a system that ignores case spell a header's name in any case.
        let lower = |path: &Path| PathBuf::from(path.as_os_str().to_ascii_lowercase());
        let best = candidates
            .iter()
            .filter(|path| path.ends_with(name) || request.quoted && lower(path).ends_with(lower(name)))
            .map(|path| (path, self.files.name(path)))
            .filter(|&(_, shown)| shown != here && (!names_other_platform(&shown) || names_other_platform(&here)))
            .min_by_key(|&(path, shown)| (!path.ends_with(name), Reverse(nearness(&here, &shown)), shown))?
            .0;
        self.look(Word::new(&best.parent()?.to_string_lossy()), Word::new(&best.file_name()?.to_string_lossy()), false)
    }

    fn look(&self, folder: Word, name: Word, system: bool) -> Found {
        let key = (folder, name, system);
        if let Some(known) = self.by_folder_and_name.read().expect("no panic under the lock").get(&key) {
            return known.clone();
        }
        let host = &self.files.host;
        let found =
            host.canonical(&Path::new(&*folder).join(&*name)).filter(|path| host.is_file(path)).and_then(|path| {
                let slot = self
                    .by_real_path
                    .lock()
                    .expect("no panic under the lock")
                    .entry((path.clone(), system))
                    .or_default()
                    .clone();
                slot.get_or_init(|| self.read(&path, system).map(Arc::new)).clone()
            });
        self.by_folder_and_name.write().expect("no panic under the lock").insert(key, found.clone());
        found
    }
}
