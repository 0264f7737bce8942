//! The real file system, and the installed compiler.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::host::{Host, Predefined};

const USUAL_COMPILERS: [&str; 3] = ["cc", "clang", "gcc"];
/// The search for headers stops after this many files, as the root may be a home folder.
const HEADER_SEARCH_LIMIT: usize = 500_000;

pub(crate) struct Machine;

impl Host for Machine {
    fn text(&self, path: &Path, limit: u64) -> Result<String, String> {
        match path.metadata() {
            // Reading a pipe or a device may never end. Nor may reading a kernel's file, which states no size.
            Ok(facts) if !facts.is_file() => Err("it is not a regular file".into()),
            Ok(facts) if facts.len() == 0 => Ok(String::new()),
            Ok(facts) if facts.len() > limit => Err(format!("it is larger than the limit of {} MB", limit >> 20)),
            _ => dynamis_files::read_text_within(path, limit).map(with_line_feeds).map_err(|cause| cause.to_string()),
        }
    }

    fn is_file(&self, path: &Path) -> bool {
        path.is_file()
    }

    fn canonical(&self, path: &Path) -> Option<PathBuf> {
        path.canonicalize().ok()
    }

    /// Ignored files count too, since generated headers usually are.
    fn header_candidates(&self, root: &Path) -> Vec<PathBuf> {
        let mut walk = ignore::WalkBuilder::new(root);
        if root.ends_with("src") {
            walk.add(root.with_file_name("include"));
        }
        let found = walk.standard_filters(false).hidden(true).build().flatten().take(HEADER_SEARCH_LIMIT);
        found.map(ignore::DirEntry::into_path).collect()
    }

    fn predefined(&self, flags: &[String]) -> Option<Predefined> {
        USUAL_COMPILERS.iter().find_map(|compiler| preprocess_empty_file(compiler, flags))
    }

    fn portable_name(&self, root: &Path, file: &Path) -> String {
        dynamis_project::portable_name(root, file)
    }
}

fn preprocess_empty_file(compiler: &str, flags: &[String]) -> Option<Predefined> {
    let mut command = Command::new(compiler);
    command.args(flags).args(["-E", "-dM", "-v", "-"]).env("LC_ALL", "C").stdin(Stdio::null());
    let output = command.output().ok().filter(|output| output.status.success() && !output.stdout.is_empty())?;
    let log = dynamis_files::decode(&output.stderr);
    let listed =
        log.lines().skip_while(|line| !line.starts_with("#include <")).skip(1).map_while(|line| line.strip_prefix(' '));
    let header_folders = listed.filter_map(|folder| Path::new(folder).canonicalize().ok()).collect();
    Some(Predefined { macros: dynamis_files::decode(&output.stdout), header_folders })
}

/// A compiler ends a line at a bare carriage return too, and all that counts lines must agree with it.
fn with_line_feeds(text: String) -> String {
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text }
}
