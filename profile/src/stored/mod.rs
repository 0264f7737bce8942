//! Dynamis's own profile file: JSON with a format name and a version. A count that is left out is unknown.

mod contents;
mod records;

use std::path::Path;

use serde::Deserialize;

use crate::Error;
pub use contents::ProfileFile;
use records::Document;

pub const FORMAT: &str = "dynamis-profile";
const VERSION: u32 = 1;

pub fn write_profile(path: &Path, contents: &ProfileFile) -> Result<(), Error> {
    let document = Document::new(FORMAT, VERSION, contents);
    Ok(dynamis_files::write_with(path, |out| {
        serde_json::to_writer(&mut *out, &document)?;
        writeln!(out)
    })?)
}

pub fn read_profile(path: &Path) -> Result<ProfileFile, Error> {
    parse(path, &dynamis_files::read_text(path)?)
}

pub fn parse(path: &Path, text: &str) -> Result<ProfileFile, Error> {
    #[derive(Deserialize)]
    struct Header {
        format: Option<String>,
        version: Option<u32>,
    }

    if text.trim().is_empty() {
        return Err(Error::Empty { path: path.into() });
    }
    let unreadable = |cause: serde_json::Error| match cause.is_eof() {
        true => Error::truncated(path, cause),
        false => Error::damaged(path, cause),
    };
    let header: Header = serde_json::from_str(text).map_err(unreadable)?;
    if header.format.as_deref() != Some(FORMAT) {
        return Err(Error::unusable(path, "is not a Dynamis profile. Make one with `dynamis record`"));
    }
    if let Some(found) = header.version.filter(|&version| version > VERSION) {
        return Err(Error::Newer { path: path.into(), found, known: VERSION });
    }
    let document: Document = serde_json::from_str(text).map_err(unreadable)?;
    document.into_contents().map_err(|cause| Error::damaged(path, cause))
}

#[cfg(test)]
mod tests {
    use dynamis_model::{
        BinaryProfile, BranchCount, CallCount, FunctionProfile, Place, Profile, Transfer, TransferKind,
    };

    use super::*;

    fn saved() -> (ProfileFile, String) {
        let place = Place { line: 7, discriminator: 2 };
        let known = FunctionProfile {
            calls: Some(0.0),
            lines: vec![(place, 2.5)],
            callees: vec![CallCount { place, callee: 1, count: 3.0, indirect: true }],
            branches: vec![BranchCount { line: 7, column: 3, when_true: 1.0, when_false: 3.0, probability: 0.25 }],
            ..FunctionProfile::default()
        };
        let binary = BinaryProfile {
            counts: vec![(u64::MAX - 1, 4.0)],
            transfers: vec![Transfer { from: 1, to: 2, kind: TransferKind::Return, count: 4.0 }],
            ..BinaryProfile::default()
        };
        let profile = Profile { functions: vec![known, FunctionProfile::default()], ..Profile::default() };
        let contents = ProfileFile { profile, binaries: vec![binary] };
        let file = tempfile::NamedTempFile::new().unwrap();
        write_profile(file.path(), &contents).unwrap();
        (contents, dynamis_files::read_text(file.path()).unwrap())
    }

    fn refusal(text: &str) -> String {
        parse(Path::new("p"), text).unwrap_err().to_string()
    }

    #[test]
    fn a_profile_comes_back_with_zero_and_unknown_apart() {
        let (contents, text) = saved();
        assert_eq!(parse(Path::new("p"), &text).unwrap(), contents);
    }

    #[test]
    fn bad_files_are_refused_with_the_cause() {
        let (_, text) = saved();
        assert!(refusal("\n").contains("is empty"));
        assert!(refusal(&text[..text.len() / 2]).contains("is truncated"));
        assert!(refusal(r#"{"format": "dynamis-profile", "version": 2, "other": []}"#).contains("Update Dynamis"));
        assert!(refusal(&text.replace("[7,2,1,3.0", "[7,2,9,3.0")).contains("not listed"));
        assert!(refusal(&text.replace("2.5", "-2.5")).contains("negative"));
    }
}
