//! The instances of a template, by names that a reply can use to speak of one.

use std::collections::BTreeSet;

use dynamis_forecast::pattern;

use crate::catalog::Catalog;

const MOST_INSTANCES: usize = 4;
const LONGEST_NAME: usize = 80;

/// Only for a template that branches and has a few instances. Their arguments come from the compiler, which has also
/// seen files that are kept back, so the template's file or a caller's must spell each word and number.
pub fn listed(catalog: &Catalog, function: usize) -> Option<String> {
    let (program, template) = (catalog.program, &catalog.functions[function]);
    let names = template.ids.iter().map(|&id| without_namespaces(&program[id].name));
    let names = Vec::from_iter(names.collect::<Option<BTreeSet<_>>>()?);
    let callers = template.callers.iter().map(|caller| catalog.functions[caller.function].body);
    let files: BTreeSet<_> = callers.chain([template.body]).map(|body| &body.file).collect();
    let sources = || files.iter().filter_map(|file| program.source(file));
    let is_spelled = |word: &str| sources().any(|source| words(&source.text).any(|spelled| spelled == word));
    let is_usable = |name: &&str| name.len() <= LONGEST_NAME && words(name).all(is_spelled);
    let branches = template.body.blocks.iter().any(|block| block.successors.len() > 1);
    (branches && (2..=MOST_INSTANCES).contains(&names.len()) && names.iter().all(is_usable)).then(|| names.join("; "))
}

/// A number is without its suffix, which the compiler adds.
fn words(text: &str) -> impl Iterator<Item = &str> {
    pattern!(r"\w+").find_iter(text).map(|word| word.as_str()).map(|word| match word.as_bytes()[0] {
        b'0'..=b'9' => word.trim_end_matches(['u', 'l', 'U', 'L']),
        _ => word,
    })
}

/// `None` if it has no template arguments.
fn without_namespaces(name: &str) -> Option<&str> {
    Some(&name[name[..name.find('<')?].rfind("::").map_or(0, |at| at + 2)..])
}
