//! What a forecast or an answer says about one translation unit, when the rest of the program is not at hand.

use std::collections::BTreeSet;
use std::path::Path;

use dynamis_model::{Hotness, Program};

use super::keys::KeyMatcher;
use crate::{
    Answer, Claims, Entry, Forecast, FunctionIndex, FunctionRef, IndirectTarget, StoredClaim, StoredKey, UnitClaims,
    WORTH_KEEPING, file_fingerprint, per_line,
};

/// The calls of the first function in a ranking that has no counts.
const TOP_OF_A_RANKING: f64 = 1e6;
/// What a function whose length is unknown is taken to have.
const USUAL_LINES: usize = 10;

impl Forecast {
    /// A forecast of version 1 has none frozen, so its own counts stand for the program's.
    pub fn hotness(&self) -> Option<Hotness> {
        if let Some(hot_count) = self.frozen.hot_count {
            return Some(Hotness { hot_count, size_count: self.frozen.size_count.unwrap_or(hot_count) });
        }
        Hotness::of_lines(&self.with_ranking_as_calls().iter().map(line_counts).collect::<Vec<_>>(), self.is_estimate())
    }

    /// Neither a model nor a run has a say in it.
    pub fn is_estimate(&self) -> bool {
        self.functions.is_empty() && self.by_calls.is_empty() && self.by_time.is_empty()
    }

    /// The description of the first workload among those that weigh most.
    pub fn main_workload(&self) -> Option<&str> {
        self.workloads.iter().rev().max_by(|a, b| a.weight.total_cmp(&b.weight)).map(|workload| &*workload.description)
    }

    pub fn is_measured(&self) -> bool {
        self.functions.iter().any(|claim| claim.measured)
    }

    /// Whether the unit whose main file is `file` hardly runs. A hot count that somebody has written in since prevails.
    pub fn is_cold_unit(&self, file: &Path, text: &str) -> bool {
        let named = self.frozen.cold_units.iter().filter(|unit| file.ends_with(&unit.file));
        let Some(unit) = named.max_by_key(|unit| unit.file.len()) else { return false };
        let is_hot = |count: f64| self.frozen.hot_count.is_some_and(|hot| count >= 2.0 * hot);
        let mut claims = self.functions.iter().filter(|claim| claim.function.file == unit.file);
        unit.text.is_none_or(|known| known == file_fingerprint(text))
            && !claims.any(|claim| line_counts(claim).into_iter().any(is_hot))
    }

    /// Whether a function that runs enough to matter is in a file whose name starts with `folder`.
    pub fn runs_under(&self, folder: &str) -> bool {
        let least = self.hotness().map_or(f64::INFINITY, |hotness| WORTH_KEEPING * hotness.hot_count);
        let is_there = |claim: &StoredClaim| claim.function.file.starts_with(folder);
        let matters = |claim: &StoredClaim| line_counts(claim).into_iter().any(|count| count >= least);
        self.frozen.estimates.iter().any(|claim| is_there(claim) && claim.calls != Some(0.0))
            || self.with_ranking_as_calls().iter().any(|claim| is_there(claim) && matters(claim))
    }

    pub fn for_unit(&self, unit: &Program) -> UnitClaims {
        let matcher = KeyMatcher::new(unit);
        let here = |mut functions: Vec<StoredClaim>| {
            functions.retain(|claim| matcher.may_hold(&claim.function));
            Self { functions, doubt: self.doubt, ..Self::default() }.match_to(unit)
        };
        let stated = here(self.with_ranking_as_calls());
        let targets = self.frozen.targets.iter().filter(|target| matcher.may_hold(&target.caller)).flat_map(|target| {
            matcher.unchanged(&target.caller).into_iter().map(|caller| IndirectTarget {
                caller,
                line: unit[caller].line.saturating_add(target.offset),
                symbol: target.symbol.clone(),
                share: target.share,
            })
        });
        UnitClaims {
            changed: stated.report.changed.len(),
            stated: stated.claims,
            estimates: here(self.frozen.estimates.clone()).claims.functions,
            targets: targets.collect(),
        }
    }

    /// A unit sees too few of the ranked functions to tell their places, so each place becomes a number of calls.
    fn with_ranking_as_calls(&self) -> Vec<StoredClaim> {
        let mut functions = self.functions.clone();
        let is_same = |a: &StoredKey, b: &StoredKey| {
            (&a.file, &a.name) == (&b.file, &b.name) && (a.text.is_none() || b.text.is_none() || a.text == b.text)
        };
        let highest = functions.iter().chain(&self.frozen.estimates).filter_map(|claim| claim.calls).reduce(f64::max);
        let ranking = if self.by_calls.is_empty() && functions.is_empty() { &self.by_time } else { &self.by_calls };
        let mut ranked = Vec::new();
        for (place, key) in ranking.iter().enumerate() {
            let at = functions.iter().position(|claim| is_same(&claim.function, key)).unwrap_or_else(|| {
                functions.push(StoredClaim { function: key.clone(), ..StoredClaim::default() });
                functions.len() - 1
            });
            let frozen = self.frozen.estimates.iter().find(|claim| is_same(&claim.function, key));
            let by_place = highest.unwrap_or(TOP_OF_A_RANKING) / (place + 1) as f64;
            let calls = functions[at].calls.or(frozen.and_then(|claim| claim.calls)).unwrap_or(by_place);
            ranked.push((at, calls));
        }
        // The ranking prevails: its functions trade their calls to stand in order.
        let mut calls: Vec<_> = ranked.iter().map(|&(_, calls)| calls).collect();
        calls.sort_by(|a, b| b.total_cmp(a));
        ranked.into_iter().zip(calls).for_each(|((at, _), calls)| functions[at].calls = Some(calls));
        functions
    }
}

fn line_counts(claim: &StoredClaim) -> Vec<f64> {
    let per_call = match &claim.function.text {
        Some(text) => per_line(&claim.ranges, 0, text.lines - 1),
        None => claim.ranges.iter().map(|range| range.per_call).chain([1.0; USUAL_LINES]).collect(),
    };
    per_call.into_iter().map(|runs| runs * claim.calls.unwrap_or(0.0)).collect()
}

impl Answer {
    pub fn hotness(&self) -> Option<Hotness> {
        let counts = |entry: &Entry| {
            let lines = entry.ranges.iter().flat_map(|range| {
                std::iter::repeat_n(
                    range.per_call,
                    USUAL_LINES.min(range.last.saturating_sub(range.first) as usize + 1),
                )
            });
            lines.chain([1.0; USUAL_LINES]).map(|runs| runs * entry.calls.unwrap_or(0.0)).collect()
        };
        Hotness::of_lines(&self.with_ranking_as_calls().iter().map(counts).collect::<Vec<_>>(), false)
    }

    pub fn for_unit(&self, unit: &Program) -> UnitClaims {
        let index = FunctionIndex::new(unit);
        let mut entries = self.with_ranking_as_calls();
        // Another file's static function of the same name is not meant.
        let is_here = |reference: &FunctionRef| {
            let is_exported = || index.find(reference).iter().any(|&id| !unit[id].traits.internal);
            reference.file.as_ref().is_none_or(|file| !index.in_file(file).is_empty() || is_exported())
        };
        entries.retain(|entry| is_here(&entry.function));
        let claims = Self { entries, ..Self::default() }.match_in(&index).claims;
        UnitClaims { stated: Claims { doubt: 0.0, ..claims }, ..UnitClaims::default() }
    }

    fn with_ranking_as_calls(&self) -> Vec<Entry> {
        let counted: BTreeSet<_> =
            self.entries.iter().filter(|it| it.calls.is_some()).map(|it| &it.function.name).collect();
        let highest = self.entries.iter().filter_map(|entry| entry.calls).reduce(f64::max).unwrap_or(TOP_OF_A_RANKING);
        let places = self.by_calls.iter().zip(1..).filter(|(reference, _)| !counted.contains(&reference.name));
        let ranked = places.map(|(reference, place)| Entry {
            function: reference.clone(),
            calls: Some(highest / f64::from(place)),
            ..Entry::default()
        });
        ranked.chain(self.entries.iter().cloned()).collect()
    }
}
