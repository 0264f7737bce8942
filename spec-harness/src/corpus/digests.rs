//! What tells one state of an input from another.

use std::fmt::Debug;
use std::fs::File;
use std::path::Path;

use crate::Error;
use crate::error::at;

/// A digest of all that something is made from.
pub(crate) fn key_of(ingredients: &impl Debug) -> String {
    blake3::hash(format!("{ingredients:?}").as_bytes()).to_string()
}

pub(crate) fn digest_of(file: &Path) -> Result<String, Error> {
    let mut hasher = blake3::Hasher::new();
    File::open(file).and_then(|opened| hasher.update_reader(opened).map(drop)).map_err(at(file))?;
    Ok(hasher.finalize().to_string())
}
