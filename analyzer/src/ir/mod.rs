//! The front end for compile commands. It reads the IR that the user's own clang emits before any pass has run, in
//! which the blocks are still the source's branches and values still have the source's names.
//!
//! `unit` turns the text of each unit into functions and facts about addresses, `link` joins the units, and `resolve`
//! finds the targets of calls.

mod copies;
mod link;
mod resolve;
mod shapes;
mod translation_unit;
mod unit;

use std::path::{Path, PathBuf};

use dynamis_model::Function;

use crate::Error;
use crate::assemble::Draft;
use crate::paths::relative;
pub(crate) use link::Linker;
pub(crate) use resolve::Start;
pub(crate) use translation_unit::{IrWeights, TranslationUnit};
pub use unit::read_ir;

/// Of the units that `linker` was given. What lies in a `system` folder is library code.
pub(crate) fn draft(
    linker: Linker,
    root: &Path,
    system: &[PathBuf],
    start: Start,
    notes: Vec<String>,
) -> Result<Draft, Error> {
    let mut linked = linker.finish();
    linked.functions.iter_mut().for_each(|function| place_in_project(function, root, system));
    resolve::resolve(linked, start, notes)
}

/// A function with no file is one of the compiler's built-in helpers.
fn place_in_project(function: &mut Function, root: &Path, system: &[PathBuf]) {
    let file = Path::new(&function.file);
    let is_system = !file.starts_with(root) && system.iter().any(|folder| file.starts_with(folder));
    function.traits.library |= is_system || function.file.is_empty();
    function.file = relative(root, file);
}
