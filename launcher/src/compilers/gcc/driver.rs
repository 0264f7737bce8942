//! What each hand-over to GCC needs to know of its driver.

use crate::compilers::Request;

pub fn section_flag(request: &Request) -> String {
    if request.may_rename_sections() { "-ffunction-sections" } else { "-fno-reorder-functions" }.into()
}

/// GCC reads `--dump` as `-fdump`. ccache keeps nothing that has the usual spelling, since that may write a file.
pub fn dump_flag(pass: &str) -> String {
    format!("--dump-ipa-{pass}=stdout")
}
