//! Reading source files within limits, and the notes on those that could not be used.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use super::word::Word;
use crate::host::Host;

/// Nearly four times SQLite's amalgamation.
const SIZE_LIMIT: u64 = 32 << 20;

pub struct Files {
    pub root: PathBuf,
    pub host: Box<dyn Host>,
    notes: Mutex<BTreeSet<String>>,
}

impl Files {
    pub fn new(root: &Path, host: impl Host + 'static) -> Files {
        Files { root: root.into(), host: Box::new(host), notes: Mutex::default() }
    }

    /// The path as a function names its file.
    pub fn name(&self, path: &Path) -> Word {
        Word::new(&path.strip_prefix(&self.root).unwrap_or(path).to_string_lossy())
    }

    /// With links followed, if it is there.
    pub fn real_path(&self, path: &Path) -> PathBuf {
        self.host.canonical(path).unwrap_or_else(|| path.into())
    }

    /// The file's text, or `None` after a note that says why not.
    pub fn text(&self, path: &Path) -> Option<String> {
        let refusal = match self.host.text(path, SIZE_LIMIT) {
            Ok(text) if text.contains('\0') => "it is a binary file".into(),
            Ok(text) => return Some(text),
            Err(refusal) => refusal,
        };
        self.leave_out(self.name(path), &refusal);
        None
    }

    pub fn leave_out(&self, file: Word, reason: &str) {
        self.note(format!("left out {file}: {reason}"));
    }

    pub fn note(&self, note: String) {
        self.notes.lock().expect("no panic under the lock").insert(note);
    }

    pub fn notes(&self) -> Vec<String> {
        self.notes.lock().expect("no panic under the lock").iter().cloned().collect()
    }
}

/// Greater for a file that is closer to `here`: more shared folders first, then fewer folders of its own.
pub fn nearness(here: &str, file: &str) -> (usize, isize) {
    let shared = here.split('/').zip(file.split('/')).take_while(|(ours, theirs)| ours == theirs).count();
    (shared, -(file.matches('/').count() as isize))
}
