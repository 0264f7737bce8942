//! Reads the files that prompts draw on beside the program: headers, samples of the input, and templates.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Result, ensure};
use dynamis_forecast::pattern;
use dynamis_model::{Program, SourceFile};
use dynamis_prompts::{Sample, Templates};

const LARGEST_HEADER: u64 = 2 << 20;
const MOST_HEADERS: usize = 5000;
const TEMPLATE_LIMIT: u64 = 1 << 20;

/// The headers under `folder` that define no function, named from `root`. One that cannot be read only costs its macros.
pub(crate) fn read_headers(root: &Path, folder: &Path, program: &Program) -> Vec<SourceFile> {
    let mut walk = ignore::WalkBuilder::new(folder);
    let files = walk.standard_filters(false).hidden(true).sort_by_file_name(Ord::cmp).build().flatten();
    let header = |entry: ignore::DirEntry| {
        let path = entry.path().strip_prefix(root).ok()?.to_str()?;
        let is_header = entry.file_type()?.is_file() && pattern!(r"(?i)\.h(h|pp|xx)?$").is_match(path);
        let text = || dynamis_files::read_text_within(entry.path(), LARGEST_HEADER).ok();
        Some(SourceFile { path: path.into(), text: (is_header && program.source(path).is_none()).then(text)?? })
    };
    files.filter_map(header).take(MOST_HEADERS).collect()
}

pub(crate) fn read_sample(path: &Path, name: String) -> Result<Sample> {
    let read = || {
        let found = fs::metadata(path)?;
        if !found.is_file() {
            return Err(io::Error::other("it is not an ordinary file"));
        }
        let mut start = Vec::new();
        File::open(path)?.take(Sample::READ_LIMIT).read_to_end(&mut start)?;
        Ok(Sample { name, size: found.len(), start })
    };
    Ok(read().map_err(|cause| dynamis_files::Error::Read { path: path.into(), cause })?)
}

/// The built-in templates, with those in `folder` in their place.
pub fn read_templates(folder: Option<&Path>) -> Result<Templates> {
    let mut overrides = Vec::new();
    if let Some(folder) = folder {
        // A link could put a file from anywhere into a prompt.
        let is_file = |name: &&str| fs::symlink_metadata(folder.join(name)).is_ok_and(|found| found.is_file());
        for name in Templates::names().into_iter().filter(is_file) {
            let text = dynamis_files::read_text_within(&folder.join(name), TEMPLATE_LIMIT)?;
            overrides.push((name, text.replace("\r\n", "\n")));
        }
        let names = Templates::names().join(", ");
        ensure!(!overrides.is_empty(), "{} holds no prompt template. Their names are: {names}", folder.display());
    }
    Ok(Templates::new(overrides)?)
}
