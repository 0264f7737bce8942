//! One translation unit as a Program of its own, for a compile that knows nothing of the others.

use std::path::{Path, PathBuf};

use dynamis_model::Program;
use dynamis_toolchain::{CompileCommand, IrCommand};

use super::discover::source_files;
use super::{Machine, clang};
use crate::assemble::assemble;
use crate::{Error, syntax};

/// `text` is the IR that `command` printed for `source`.
pub fn unit_from_ir(root: &Path, source: &Path, command: &IrCommand, text: &str) -> Result<Program, Error> {
    Ok(assemble(root, clang::read_one(root, source, command, text)?, &[], &Machine)?.program)
}

/// For a compiler that prints no IR: a C or C++ file with its command, or all the files of a Rust crate.
pub fn unit_from_syntax(root: &Path, paths: &[PathBuf], commands: &[CompileCommand]) -> Result<Program, Error> {
    let draft = syntax::read(syntax::Files::new(root, Machine), &source_files(paths), commands, &[], None)?;
    let mut program = assemble(root, draft, &[], &Machine)?.program;
    program.entries = crate::entries::exported(&program.functions);
    Ok(program)
}
