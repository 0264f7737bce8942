//! One SQLite store for analysis results and model replies. Internal to Dynamis: not a stable interface.
//!
//! Every write is one transaction, so threads and processes can share the store, and a killed run loses nothing
//! that it had stored. Every entry has a checksum, so damage to the file costs entries, and never changes one.

mod keys;
mod store;
#[cfg(test)]
mod tests;

use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use rusqlite::Connection;

pub use keys::{REPLIES, key};

pub const FOLDER_VARIABLE: &str = "DYNAMIS_CACHE_DIR";
const LOCK_WAIT: Duration = Duration::from_secs(60);

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("found no folder for the cache. Set {FOLDER_VARIABLE} to one")]
    NoFolder,
    #[error("cannot create the cache folder {}: {cause}. Set {FOLDER_VARIABLE} to a writable one", path.display())]
    Folder { path: PathBuf, cause: std::io::Error },
    #[error("cannot use the cache {}: {cause}. Delete the file, or set {FOLDER_VARIABLE} to another folder", path.display())]
    Store { path: PathBuf, cause: rusqlite::Error },
    #[error("the cache {} has version {found}, from a newer Dynamis. Upgrade, run `dynamis cache clean`, or set {FOLDER_VARIABLE} to another folder", path.display())]
    Newer { path: PathBuf, found: i64 },
}

pub struct Cache {
    connection: Mutex<Connection>,
    path: PathBuf,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Usage {
    pub namespace: String,
    pub entries: u64,
    pub bytes: u64,
}

/// `DYNAMIS_CACHE_DIR`, or `dynamis` in the user's cache folder.
pub fn folder() -> Result<PathBuf, Error> {
    let chosen = std::env::var_os(FOLDER_VARIABLE).filter(|value| !value.is_empty()).map(PathBuf::from);
    chosen.or_else(|| Some(dirs::cache_dir()?.join("dynamis"))).ok_or(Error::NoFolder)
}

impl Cache {
    pub fn open() -> Result<Self, Error> {
        Self::open_in(&folder()?)
    }

    pub fn open_in(folder: &Path) -> Result<Self, Error> {
        // The entries tell of the user's source, so other users may not read them.
        let created = DirBuilder::new().recursive(true).mode(0o700).create(folder);
        created.map_err(|cause| Error::Folder { path: folder.into(), cause })?;
        let path = folder.join("cache.sqlite");
        let connected = Connection::open(&path).and_then(|it| it.busy_timeout(LOCK_WAIT).map(|()| it));
        let connection = connected.map_err(|cause| Error::Store { path: path.clone(), cause })?;
        let cache = Self { connection: Mutex::new(connection), path };
        match cache.with(store::prepare)? {
            store::VERSION => Ok(cache),
            found => Err(Error::Newer { path: cache.path, found }),
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// A key may have any length: only its hash is stored.
    pub fn get(&self, namespace: &str, key: impl AsRef<[u8]>) -> Result<Option<Vec<u8>>, Error> {
        let key = self::key([key]);
        self.with(|connection| store::get(connection, namespace, &key))
    }

    pub fn put(&self, namespace: &str, key: impl AsRef<[u8]>, value: &[u8]) -> Result<(), Error> {
        let key = self::key([key]);
        self.with(|connection| store::put(connection, namespace, &key, value))
    }

    pub fn remove(&self, namespace: &str, key: impl AsRef<[u8]>) -> Result<(), Error> {
        let (sql, key) = ("DELETE FROM checked_entries WHERE namespace = ?1 AND key = ?2", self::key([key]));
        self.with(|store| store.execute(sql, (namespace, &key)).map(drop))
    }

    /// Empties one namespace, or all. Returns the number of entries removed.
    pub fn clear(&self, namespace: Option<&str>) -> Result<usize, Error> {
        self.with(|store| {
            let removed =
                store.execute("DELETE FROM checked_entries WHERE ?1 IS NULL OR namespace = ?1", [namespace])?;
            store.execute_batch("VACUUM")?;
            Ok(removed)
        })
    }

    pub fn usage(&self) -> Result<Vec<Usage>, Error> {
        let sql = "SELECT namespace, count(*), sum(length(value)) FROM checked_entries GROUP BY 1 ORDER BY 1";
        self.with(|store| {
            let mut statement = store.prepare(sql)?;
            let rows = statement.query_map([], |row| {
                let number = |column| row.get(column).map(i64::unsigned_abs);
                Ok(Usage { namespace: row.get(0)?, entries: number(1)?, bytes: number(2)? })
            })?;
            rows.collect()
        })
    }

    /// Work that meets damage is done again on the repaired store.
    fn with<T>(&self, work: impl Fn(&Connection) -> rusqlite::Result<T>) -> Result<T, Error> {
        let connection = self.connection.lock().unwrap_or_else(PoisonError::into_inner);
        let result = match work(&connection) {
            Err(cause) if store::is_damage(&cause) => store::repair(&connection).and_then(|()| work(&connection)),
            result => result,
        };
        result.map_err(|cause| Error::Store { path: self.path.clone(), cause })
    }
}
