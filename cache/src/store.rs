//! The layout of the SQLite file: its checksums, its upgrade from earlier versions, and its repair.

use std::collections::BTreeMap;

use rusqlite::config::DbConfig;
use rusqlite::{Connection, Error, ErrorCode, OptionalExtension, Result, Transaction, TransactionBehavior};

use crate::keys::{self, REPLIES};

pub const VERSION: i64 = 2;

/// Version 1 called its table `entries`. The names differ, so a damaged version number cannot skip the checksums.
const SCHEMA: &str = "CREATE TABLE IF NOT EXISTS checked_entries
                      (namespace TEXT, key TEXT, value BLOB, checksum TEXT, PRIMARY KEY (namespace, key))";

/// SQLite does not notice a changed value. The key is covered too, since a damaged index can lead to another row.
fn checksum(namespace: &str, key: &str, value: &[u8]) -> String {
    keys::key([namespace.as_bytes(), key.as_bytes(), value])
}

/// A damaged entry counts as absent.
pub fn get(store: &Connection, namespace: &str, key: &str) -> Result<Option<Vec<u8>>> {
    let sql = "SELECT value, checksum FROM checked_entries WHERE namespace = ?1 AND key = ?2";
    let found: Option<(Vec<u8>, String)> = store.query_row(sql, (namespace, key), |row| row.try_into()).optional()?;
    Ok(found.filter(|(value, sum)| *sum == checksum(namespace, key, value)).map(|(value, _)| value))
}

pub fn put(store: &Connection, namespace: &str, key: &str, value: &[u8]) -> Result<()> {
    let sql = "INSERT OR REPLACE INTO checked_entries VALUES (?1, ?2, ?3, ?4)";
    store.execute(sql, (namespace, key, value, checksum(namespace, key, value))).map(drop)
}

/// Brings a new or an older store to this version, and returns the version that it then has.
///
/// The rollback journal is kept: switching to a write-ahead log races between processes, and fails on network folders.
pub fn prepare(store: &Connection) -> Result<i64> {
    store.pragma_update(None, "synchronous", "NORMAL")?;
    let version = store.pragma_query_value(None, "user_version", |row| row.get(0))?;
    if version >= VERSION {
        return Ok(version);
    }
    let transaction = Transaction::new_unchecked(store, TransactionBehavior::Immediate)?;
    store.execute_batch(SCHEMA)?;
    if store.table_exists(None, "entries")? {
        // Nothing vouches for these entries, so all that can be computed again is dropped.
        for (key, value) in readable_replies(store, Table::Unchecked) {
            put(store, REPLIES, &key, &value)?;
        }
        store.execute_batch("DROP TABLE entries")?;
    }
    store.pragma_update(None, "user_version", VERSION)?;
    transaction.commit().map(|()| VERSION)
}

/// Whether the fault lies in the file's contents, and not in the disk, the permissions or another process.
pub fn is_damage(error: &Error) -> bool {
    use ErrorCode::*;
    // A damaged header can say that the file is read-only. One that really is cannot be repaired, and stays as it is.
    error.sqlite_error_code().is_none_or(|code| {
        matches!(code, DatabaseCorrupt | NotADatabase | Unknown | ConstraintViolation | TooBig | ReadOnly)
    })
}

/// Starts the store afresh with the replies that are still sound. It works in place, so other processes' locks hold.
pub fn repair(store: &Connection) -> Result<()> {
    let mut replies = readable_replies(store, Table::Unchecked);
    replies.extend(readable_replies(store, Table::Checked));
    store.set_db_config(DbConfig::SQLITE_DBCONFIG_RESET_DATABASE, true)?;
    let emptied = store.execute_batch("VACUUM");
    store.set_db_config(DbConfig::SQLITE_DBCONFIG_RESET_DATABASE, false)?;
    emptied?;
    prepare(store)?;
    let transaction = Transaction::new_unchecked(store, TransactionBehavior::Immediate)?;
    replies.iter().try_for_each(|(key, value)| put(store, REPLIES, key, value))?;
    transaction.commit()
}

#[derive(PartialEq)]
enum Table {
    /// Of version 1.
    Unchecked,
    Checked,
}

/// A scan ends at a damaged page, so one is made from each end.
fn readable_replies(store: &Connection, table: Table) -> BTreeMap<String, Vec<u8>> {
    let source = match table {
        Table::Unchecked => "key, value, '' FROM entries",
        Table::Checked => "key, value, checksum FROM checked_entries",
    };
    let mut replies = BTreeMap::new();
    for order in ["ASC", "DESC"] {
        let sql = format!("SELECT {source} NOT INDEXED WHERE namespace = ?1 ORDER BY rowid {order}");
        let Ok(mut statement) = store.prepare(&sql) else { break };
        let Ok(mut rows) = statement.query([REPLIES]) else { break };
        while let Ok(Some(row)) = rows.next() {
            if let Ok((key, value, sum)) = <(String, Vec<u8>, String)>::try_from(row)
                && (table == Table::Unchecked || sum == checksum(REPLIES, &key, &value))
            {
                replies.insert(key, value);
            }
        }
    }
    replies
}
