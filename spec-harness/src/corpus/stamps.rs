//! Deciding whether something in the cache is still good.

use std::fmt::Debug;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use super::digests::{digest_of, key_of};
use super::{Entry, Prepared};
use crate::Error;
use crate::error::at;

/// A file or folder in the cache.
#[derive(Clone, Debug)]
pub struct Kept {
    pub path: PathBuf,
    /// The CPU time that it took to make.
    pub seconds: f64,
}

impl Prepared {
    /// Keeps what `make` writes until the program, the settings or one of the files changes. `make` returns its CPU
    /// seconds, and must not ask the cache for anything that is not there yet.
    pub fn keep<E: From<Error>>(
        &self,
        name: &str,
        settings: &impl Debug,
        files: &[PathBuf],
        make: impl FnOnce(&Path) -> Result<f64, E>,
    ) -> Result<Kept, E> {
        let digests = files.iter().map(|file| digest_of(file)).collect::<Result<Vec<_>, _>>()?;
        let key = key_of(&(&self.key, &self.entry.manifest.build, settings, digests));
        let path = self.cached("kept").join(format!("{name}.{}", &key[..8]));
        Ok(Kept { seconds: self.entry.once_or(&path, &key, || make(&path))?, path })
    }
}

impl Entry {
    /// Keeps other Dynamis processes out of the program's folder until the file is dropped.
    pub(super) fn lock(&self) -> Result<File, Error> {
        let path = self.work.join("lock");
        let file = fs::create_dir_all(&self.work).and_then(|()| File::create(&path)).map_err(at(&path))?;
        file.lock().map_err(at(&path))?;
        Ok(file)
    }

    /// Runs `make` unless `product` was last made from `key`. Returns the CPU seconds that it reported then.
    pub(super) fn once(
        &self,
        product: &Path,
        key: &str,
        make: impl FnOnce() -> Result<f64, Error>,
    ) -> Result<f64, Error> {
        self.once_or(product, key, make)
    }

    fn once_or<E: From<Error>>(
        &self,
        product: &Path,
        key: &str,
        make: impl FnOnce() -> Result<f64, E>,
    ) -> Result<f64, E> {
        let stamp = self.work.join("stamps").join(product.strip_prefix(&self.work).unwrap_or(product));
        let recorded = || {
            let text = dynamis_files::read_text(&stamp).ok().filter(|_| product.exists())?;
            text.strip_prefix(key)?.trim().parse().ok()
        };
        if let Some(seconds) = recorded() {
            return Ok(seconds);
        }
        let _lock = self.lock()?;
        // Whoever held the lock may have made it.
        if let Some(seconds) = recorded() {
            return Ok(seconds);
        }
        // An interrupted step must not leave the old stamp on a half-made product.
        dynamis_files::write(&stamp, "").map_err(Error::from)?;
        let seconds = make()?;
        dynamis_files::write(&stamp, format!("{key} {seconds}\n")).map_err(Error::from)?;
        Ok(seconds)
    }
}
