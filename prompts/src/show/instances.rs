//! The instances of a template, by names that a reply can use to speak of one.

use std::collections::BTreeSet;

use dynamis_forecast::pattern;

use crate::catalog::Catalog;

const MOST_INSTANCES: usize = 4;
const LONGEST_NAME: usize = 80;

/// Only for a template that branches and has a few instances. Their arguments come from the compiler, which has also
/// seen files that are kept back, so the template's file or a caller's must spell each word.
pub fn listed(catalog: &Catalog, function: usize) -> Option<String> {
    let (program, template) = (catalog.program, &catalog.functions[function]);
    let names = template.ids.iter().map(|&id| without_namespaces(&program[id].name));
    let names = Vec::from_iter(names.collect::<Option<BTreeSet<_>>>()?);
    let callers = template.callers.iter().map(|caller| catalog.functions[caller.function].body);
    let files: BTreeSet<_> = callers.chain([template.body]).map(|body| &body.file).collect();
    let is_spelled = |word: regex::Match| {
        files.iter().filter_map(|file| program.source(file)).any(|source| source.text.contains(word.as_str()))
    };
    let is_usable =
        |name: &&str| name.len() <= LONGEST_NAME && pattern!(r"\b[A-Za-z_]\w*").find_iter(name).all(is_spelled);
    let branches = template.body.blocks.iter().any(|block| block.successors.len() > 1);
    (branches && (2..=MOST_INSTANCES).contains(&names.len()) && names.iter().all(is_usable)).then(|| names.join("; "))
}

/// `None` if it has no template arguments.
fn without_namespaces(name: &str) -> Option<&str> {
    Some(&name[name[..name.find('<')?].rfind("::").map_or(0, |at| at + 2)..])
}
