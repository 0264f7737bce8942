//! Which functions are worth reading next.

use dynamis_model::CallKind;

use super::knowledge::Knowledge;
use crate::catalog::{Catalog, Outlook, descending};

/// Below this share of the run, a function's lines do not pay for their tokens.
const WORTH_READING: f64 = 3e-4;
/// A function with no branch is read only to confirm its calls.
const WORTH_CONFIRMING: f64 = 3e-3;
/// The weight of a count that follows from static guesses alone.
const BELIEF_IN_GUESSES: f64 = 0.05;
/// What the top place in a ranking of the survey adds. Lower places add less.
const RANKED: f64 = 0.05;
/// Until a long loop has been read, only the ranking by time knows its cost. So its first places add more.
const LEADING: f64 = 0.2;
const REQUESTED: f64 = 4e-3;

/// Unread functions with their worth, the worthiest first.
pub fn candidates(catalog: &Catalog, knowledge: &Knowledge, outlook: &Outlook) -> Vec<(usize, f64)> {
    let is_founded = |function: usize| {
        let is_called = |caller| knowledge.runs(caller) > Some(0.0);
        knowledge.calls.contains_key(&function) || catalog.functions[function].callers.iter().any(is_called)
    };
    let belief: Vec<f64> =
        catalog.all().map(|function| if is_founded(function) { 1.0 } else { BELIEF_IN_GUESSES }).collect();
    let mut worth = outlook.scores(|function| belief[function]);
    for ranking in &knowledge.rankings {
        ranking.iter().zip(1..).for_each(|(&function, place)| worth[function] += RANKED / f64::from(place));
    }
    knowledge.rankings[1]
        .iter()
        .zip(1..)
        .for_each(|(&function, place)| worth[function] += LEADING / f64::from(place).powi(2));
    knowledge.requested.iter().for_each(|&function| worth[function] += REQUESTED);
    // The survey may have underrated what a caller that was read since calls often.
    let total_calls = outlook.calls.iter().zip(&belief).map(|(calls, belief)| calls * belief).sum::<f64>().max(1.0);
    for (&function, stated) in &knowledge.calls {
        let unexplained = knowledge.implied_calls(catalog, function).unwrap_or(0.0) - stated;
        worth[function] += (0.1 * unexplained / total_calls).clamp(0.0, REQUESTED);
    }
    let is_worth_it = |&function: &usize| {
        let body = catalog.functions[function].body;
        let decides = body.blocks.iter().any(|block| block.successors.len() > 1)
            || body.call_sites().any(|(_, call)| call.kind != CallKind::Direct);
        let least = if decides || knowledge.requested.contains(&function) { WORTH_READING } else { WORTH_CONFIRMING };
        let is_dead = knowledge.calls.get(&function) == Some(&0.0) && !knowledge.requested.contains(&function);
        worth[function] >= least && !is_dead && !knowledge.shown.contains(&function) && !knowledge.is_read(function)
    };
    descending(&worth).into_iter().filter(is_worth_it).map(|function| (function, worth[function])).collect()
}
