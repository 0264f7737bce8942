//! How far to doubt a model, going by how much of what it said was usable and agreed with the program.

use dynamis_analyzer::CallGraph;
use dynamis_forecast::{Answer, MatchReport};

use crate::catalog::Catalog;

/// Good models slip too: up to this share of faults costs nothing, and from the second on nothing is believed.
const FAULT_SHARES: (f64, f64) = (0.15, 0.6);
/// Counted as sound beforehand, so that one slip in a tiny answer does not condemn it.
const BENEFIT_OF_THE_DOUBT: usize = 10;
/// The doubt of an answer that only repeats the prompt's list or gives one number throughout.
const DEGENERATE: f64 = 0.9;
const ENOUGH_TO_TELL: usize = 8;
/// The fewest names that a ranking is asked for.
const ASKED_FOR: usize = 15;
/// A ranking with less than this share of the names asked for, or in common with its repeats, is doubted.
const ENOUGH_NAMES: f64 = 0.4;

#[derive(Default)]
pub struct Reliability {
    claims: usize,
    faults: usize,
    replies: usize,
    failed_replies: usize,
    degenerate_replies: usize,
    /// Of the ranking that the forecast keeps.
    ranking_doubt: f64,
    /// Every name and line that was left out.
    pub report: MatchReport,
}

impl Reliability {
    pub fn weigh_reply(&mut self, answer: &Answer, report: &MatchReport, is_complete: bool) {
        let faults = report.unmatched.len() + report.rejected.len();
        self.claims += report.names + report.ranges + faults;
        self.faults += faults;
        self.replies += 1;
        self.failed_replies += usize::from(!is_complete);
        self.report.unmatched.extend(
            report.unmatched.iter().filter(|name| !self.report.unmatched.contains(name)).cloned().collect::<Vec<_>>(),
        );
        self.report.never_starts |= report.never_starts;
        self.report.rejected.extend(report.rejected.iter().cloned());
        let mut counts = answer.entries.iter().filter_map(|entry| entry.calls).filter(|&calls| calls > 0.0);
        let first = counts.next();
        self.degenerate_replies +=
            usize::from(counts.clone().count() >= 2 * ENOUGH_TO_TELL && counts.all(|calls| Some(calls) == first));
    }

    /// A function that no loop or recursion leads to cannot stand above those that one does.
    pub fn weigh_ranking(&mut self, catalog: &Catalog, ranking: &[usize]) {
        let last_repeating = ranking.iter().rposition(|&function| may_repeat(catalog, function));
        let any_repeats = catalog.all().filter(|&function| may_repeat(catalog, function)).count() >= ranking.len();
        let judged = if any_repeats { ranking.len() } else { last_repeating.unwrap_or(0) };
        self.faults += ranking[..judged].iter().filter(|&&function| !may_repeat(catalog, function)).count();
        let in_listed_order = ranking.windows(2).filter(|pair| pair[0] < pair[1]).count();
        self.degenerate_replies +=
            usize::from(ranking.len() >= ENOUGH_TO_TELL && in_listed_order * 10 >= (ranking.len() - 1) * 9);
    }

    /// For a ranking that stands alone, with no counts to check it by.
    pub fn weigh_repeats(&mut self, catalog: &Catalog, repeats: &[Vec<usize>]) {
        let repeats: Vec<_> = repeats.iter().filter(|ranking| !ranking.is_empty()).collect();
        let Some(longest) = repeats.iter().map(|ranking| ranking.len()).max() else { return };
        let worth_naming = catalog.all().filter(|&function| may_repeat(catalog, function)).count();
        let fullness = longest as f64 / (worth_naming / 4).clamp(1, ASKED_FOR) as f64;
        let shared = |pair: &[&Vec<usize>]| {
            let common = pair[0].iter().filter(|function| pair[1].contains(function)).count();
            common as f64 / pair[0].len().min(pair[1].len()) as f64 / (repeats.len() - 1) as f64
        };
        let agreement = if repeats.len() > 1 { repeats.windows(2).map(shared).sum() } else { 1.0 };
        self.ranking_doubt = 1.0 - fullness.min(agreement) / ENOUGH_NAMES;
    }

    /// Claims that were counted as usable, but that the control flow contradicts.
    pub fn contradict(&mut self, claims: usize) {
        self.faults += claims;
    }

    pub fn doubt(&self) -> f64 {
        let (harmless, fatal) = FAULT_SHARES;
        let from_faults =
            (self.faults as f64 / (self.claims + BENEFIT_OF_THE_DOUBT) as f64 - harmless) / (fatal - harmless);
        let share = |replies: usize| (replies as f64 / self.replies.max(1) as f64).min(1.0);
        let from_failures = (share(self.failed_replies) - harmless) / 2.0;
        let from_degeneracy = (2.0 * share(self.degenerate_replies) - 2.0 * harmless).min(DEGENERATE);
        from_faults
            .max(from_failures)
            .max(from_degeneracy)
            .max(self.ranking_doubt)
            .clamp(self.report.least_doubt(), 1.0)
    }
}

/// Whether the function can be called more than a few times. The callers of a library, or of a function whose
/// address is taken, may be out of sight; and without a build, so may loops.
pub fn may_repeat(catalog: &Catalog, function: usize) -> bool {
    let program = catalog.program;
    let is_closed = program.from_compiler && matches!(program.entries[..], [entry] if program[entry].name == "main");
    let facts = [CallGraph::in_loop_closure, CallGraph::is_recursive];
    let repeats = |function: usize| {
        catalog.functions[function].body.traits.address_taken || facts.iter().any(|&fact| catalog.any(function, fact))
    };
    let (mut seen, mut unvisited) = (std::collections::BTreeSet::from([function]), vec![function]);
    while let Some(next) = unvisited.pop() {
        if !is_closed || repeats(next) {
            return true;
        }
        unvisited.extend(
            catalog.functions[next].callers.iter().map(|caller| caller.function).filter(|&caller| seen.insert(caller)),
        );
    }
    false
}
