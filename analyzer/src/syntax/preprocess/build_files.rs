//! Guesses at the macros that the project's build puts on the command line.

use std::collections::BTreeMap;

use regex::Regex;

use super::Headers;
use crate::syntax::files::Files;

const BUILD_FILES: [&str; 6] = ["Makefile", "GNUmakefile", "makefile", "Makefile.am", "CMakeLists.txt", "meson.build"];

/// Returns `#define` lines. A `-DNAME=8` in the root's build file is a size that the code needs. A plain `-DNAME`, or
/// one that is 0 or 1, is a switch that may hold for only some targets, so it is not taken.
pub fn guess_macros(headers: &Headers, files: &Files) -> String {
    let pattern = Regex::new(r"-D([A-Za-z_][A-Za-z0-9_]*)=([2-9]|[1-9][0-9]+)(?-u:\b)").expect("the pattern is valid");
    let mut sizes = BTreeMap::new();
    let present = BUILD_FILES.iter().map(|name| files.root.join(name)).filter(|path| files.host.is_file(path));
    for text in present.filter_map(|path| files.text(&path)) {
        let settings = text
            .lines()
            .filter(|line| !line.trim_start().starts_with('#'))
            .flat_map(|line| pattern.captures_iter(line));
        settings.for_each(|found| _ = sizes.entry(found[1].to_owned()).or_insert(found[2].to_owned()));
    }
    sizes.extend(headers.has_file_named("config.h").then(|| ("HAVE_CONFIG_H".into(), "1".into())));
    sizes.iter().map(|(name, value)| format!("#define {name} {value}\n")).collect()
}
