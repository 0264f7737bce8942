//! The parsers that no other public function reaches without a compiler or a whole analysis.

use std::path::Path;

use crate::io::Machine;
pub use crate::ir::read_ir;
use crate::syntax::{self, Files};

pub fn read_declarations(path: &Path) -> usize {
    syntax::read_declarations(Files::new(path.parent().unwrap_or(path), Machine), path)
}
