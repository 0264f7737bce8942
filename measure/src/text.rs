//! The contents of a profile's file.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use dynamis_profile::Error;

/// The text of a file, which may be compressed with gzip.
pub(crate) fn text_of(path: &Path) -> Result<String, Error> {
    let bytes = start_of(path, dynamis_files::TEXT_LIMIT + 1)?;
    if bytes.len() as u64 > dynamis_files::TEXT_LIMIT {
        return Err(dynamis_files::Error::TooLarge { path: path.into(), limit: dynamis_files::TEXT_LIMIT }.into());
    }
    Ok(dynamis_files::decode(&bytes))
}

pub(crate) fn start_of(path: &Path, length: u64) -> Result<Vec<u8>, Error> {
    let file = File::open(path).map_err(Error::reading(path))?;
    let compressed = path.extension().is_some_and(|extension| extension == "gz");
    let source: Box<dyn Read> = if compressed { Box::new(flate2::read::GzDecoder::new(file)) } else { Box::new(file) };
    let mut bytes = Vec::new();
    source.take(length).read_to_end(&mut bytes).map_err(Error::reading(path))?;
    Ok(bytes)
}

/// The lines of a tool's report, which always ends its last line.
pub(crate) fn whole_text_of(path: &Path) -> Result<String, Error> {
    let text = text_of(path)?;
    if text.ends_with('\n') { Ok(text) } else { Err(Error::truncated(path, "it ends in the middle of a line")) }
}
