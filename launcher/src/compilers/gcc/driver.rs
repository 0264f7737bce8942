//! What each hand-over to GCC needs to know of its driver.

use std::path::Path;

use crate::compilers::Request;

pub fn section_flag(request: &Request) -> String {
    if request.may_rename_sections() { "-ffunction-sections" } else { "-fno-reorder-functions" }.into()
}

/// GCC reads `--dump` as `-fdump`. ccache keeps nothing that has the usual spelling, since that may write a file.
pub fn dump_flag(pass: &str) -> String {
    format!("--dump-ipa-{pass}=stdout")
}

/// Changes when another GCC is installed under the same name.
pub fn identity(compiler: &Path) -> String {
    let file = which::which(compiler).ok();
    let stamp = file.as_ref().and_then(|file| file.metadata().ok()).map(|about| (about.len(), about.modified().ok()));
    format!("{file:?} {stamp:?}")
}
