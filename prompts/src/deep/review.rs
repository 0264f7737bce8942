//! The last question of `deep`: the counts that were given apart, in one list, for a final ranking.

use minijinja::context;

use super::callers::callers;
use super::knowledge::Knowledge;
use super::room;
use crate::Error;
use crate::catalog::{Catalog, Outlook, descending};
use crate::question::Question;
use crate::session::Session;
use crate::show::{count, fitting};

const CANDIDATES_OF_A_KIND: usize = 36;
const LONGEST_LIST: usize = 9000;

/// The review on its own, for the repeats, and for a last round that has nothing to read.
pub fn alone(session: &Session, knowledge: &Knowledge, name: &str) -> Result<Question, Error> {
    let room = room::room(session).min(session.spendable() / session.job.repeats);
    let outlook = session.catalog.outlook(&knowledge.counts(session.catalog), &session.workload.for_estimate());
    let common = room::brief(session, room);
    let render = |candidates: &str| {
        session.render("review.txt", &common, context! { candidates, notes => knowledge.notes.as_str() })
    };
    let left = room.saturating_sub(render("")?.len());
    let prompt = render(&candidates(session.catalog, knowledge, &outlook, left))?;
    Ok(Question { is_review: true, ..session.question(name, prompt) })
}

pub fn candidates(catalog: &Catalog, knowledge: &Knowledge, outlook: &Outlook, room: usize) -> String {
    let implied: Vec<Option<f64>> = catalog.all().map(|function| knowledge.implied_calls(catalog, function)).collect();
    let orders = [
        descending(&outlook.calls),
        descending(&outlook.cost),
        descending(&implied.iter().map(|calls| calls.unwrap_or(0.0)).collect::<Vec<_>>()),
        knowledge.rankings[0].clone(),
        knowledge.rankings[1].clone(),
    ];
    let mut seen = std::collections::BTreeSet::new();
    let by_turns =
        (0..CANDIDATES_OF_A_KIND).flat_map(|place| orders.iter().filter_map(move |order| order.get(place).copied()));
    let total_cost = outlook.cost.iter().sum::<f64>().max(f64::MIN_POSITIVE);
    let row = |function: usize| {
        let calls = match knowledge.calls.get(&function) {
            Some(&calls) if knowledge.is_read(function) => format!("stated {}", count(calls)),
            Some(&calls) => format!("stated {} unread", count(calls)),
            None => format!("guessed {}", count(outlook.calls[function])),
        };
        let implied = implied[function].map(|calls| format!(", implied {}", count(calls))).unwrap_or_default();
        let (share, callers) = (100.0 * outlook.cost[function] / total_cost, callers(catalog, knowledge, function));
        format!("{}: {calls}{implied}; {share:.1} % of time. {}", catalog.label(function), callers.unwrap_or_default())
    };
    fitting(by_turns.filter(|&function| seen.insert(function)).map(row), "\n", room.min(LONGEST_LIST))
}
