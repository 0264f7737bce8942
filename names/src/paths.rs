//! Paths that may be relative to different folders, or from another machine.

use std::path::Path;

/// How many trailing parts two paths have in common.
pub fn shared_ending(a: &str, b: &str) -> usize {
    Path::new(a).iter().rev().zip(Path::new(b).iter().rev()).take_while(|(a, b)| a == b).count()
}

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
