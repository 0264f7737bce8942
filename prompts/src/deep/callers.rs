//! A function's callers, as a heading or the review lists them.

use super::knowledge::Knowledge;
use crate::catalog::Catalog;
use crate::show::{count, fitting};

const LONGEST_CALLERS: usize = 150;

/// What has been said of the function's callers, the most telling first.
pub fn callers(catalog: &Catalog, knowledge: &Knowledge, function: usize) -> Option<String> {
    let mut told = Vec::new();
    for calls in catalog.functions[function].callers.chunk_by(|a, b| a.function == b.function) {
        let name = catalog.label(calls[0].function);
        let runs = calls.iter().filter_map(|caller| knowledge.runs(caller)).reduce(|a, b| a + b);
        let how = if calls.iter().all(|caller| caller.indirect) { " among other indirect targets" } else { "" };
        told.extend(match (runs, knowledge.calls.get(&calls[0].function)) {
            (Some(runs), _) => Some((runs, format!("{name} {}{how}", count(runs)))),
            (None, Some(&own)) => Some((own, format!("{name} ({} calls itself){how}", count(own)))),
            (None, None) => how.is_empty().then(|| (0.5, name.to_owned())),
        });
    }
    told.retain(|(weight, _)| *weight > 0.0);
    told.sort_by(|a, b| b.0.total_cmp(&a.0));
    let total = told.len();
    let list = fitting(told.into_iter().map(|(_, text)| text).take(4), "; ", LONGEST_CALLERS);
    let more = if list.split("; ").count() < total { "; and others" } else { "" };
    (!list.is_empty()).then(|| format!("Called from: {list}{more}."))
}
