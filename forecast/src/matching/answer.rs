//! From an answer to claims about the functions of one program, with an account of what did not fit.

use std::collections::{BTreeMap, BTreeSet};

use dynamis_model::{Function, FunctionId, Program};

use super::index::{longest, ranking};
use crate::{
    Answer, Claim, Claims, Entry, FunctionIndex, FunctionRef, LineBranches, LineRange, LineTarget, MatchReport,
    Matched, per_line, with_instances_apart,
};

/// Up to this share of invalid claims, an answer that the user hands in is taken at its word.
const TOLERATED_SHARE: f64 = 0.5;

impl Answer {
    pub fn match_to(&self, program: &Program) -> Matched {
        self.match_in(&FunctionIndex::new(program))
    }

    pub fn match_in(&self, index: &FunctionIndex) -> Matched {
        let mut report =
            MatchReport { rejected: self.rejected.clone(), cut_off: self.cut_off, ..MatchReport::default() };
        let (mut known, mut unknown) = (BTreeSet::new(), BTreeSet::new());
        let mut find = |reference: &FunctionRef| {
            let found = index.find(reference);
            if let Some(&first) = found.first() {
                known.insert(first);
            } else if unknown.insert(reference.to_string()) {
                report.unmatched.push(reference.to_string());
            }
            found
        };
        let by_calls = ranking(self.by_calls.iter().map(&mut find));
        let by_time = ranking(self.by_time.iter().map(&mut find));
        let mut claims = BTreeMap::<Vec<FunctionId>, Claim>::new();
        for entry in &self.entries {
            let functions = holding_the_ranges(index.program(), find(&entry.function), entry);
            if functions.is_empty() {
                continue;
            }
            let body = longest(index.program(), &functions);
            let claim = claims.entry(functions.clone()).or_insert(Claim { functions, ..Claim::default() });
            claim.calls = entry.calls.or(claim.calls);
            for range in &entry.ranges {
                match clipped(range, body) {
                    Some(range) => claim.ranges.push(range),
                    None => {
                        report.rejected.push(format!("{}-{} is outside {}", range.first, range.last, entry.function))
                    }
                }
            }
            let is_inside = |line: u32| (body.line..=body.end_line).contains(&line);
            let lines = entry.conditions.iter().map(|it| it.0).chain(entry.targets.iter().map(|it| it.0));
            let outside = lines.filter(|&line| !is_inside(line));
            report.rejected.extend(outside.map(|line| format!("{line} is outside {}", entry.function)));
            for (line, conditions) in entry.conditions.iter().filter(|it| is_inside(it.0)) {
                let edges = |stated: &Option<f64>| stated.map_or(vec![0.0; 2], |stated| vec![stated, 1.0 - stated]);
                claim.branches.retain(|earlier| earlier.line != *line);
                claim.branches.push(LineBranches { line: *line, edges: conditions.iter().map(edges).collect() });
            }
            for (line, target, share) in entry.targets.iter().filter(|it| is_inside(it.0)) {
                let target = LineTarget { line: *line, functions: find(target), share: *share };
                claim.targets.extend((!target.functions.is_empty()).then_some(target));
            }
        }
        let mut functions = with_instances_apart(claims.into_values().collect());
        let dropped = drop_if_never_started(index.program(), &mut functions);
        report.never_starts = !dropped.is_empty();
        report.rejected.extend(dropped.iter().map(|&id| format!("{} never runs", index.plain_name(id))));
        report.names =
            known.len().saturating_sub(dropped.len()).max(by_calls.len()).max(by_time.len()).min(known.len());
        report.ranges = functions.iter().map(|claim| claim.ranges.len()).sum();
        let doubt = ((report.invalid_share() - TOLERATED_SHARE) / (1.0 - TOLERATED_SHARE)).max(report.least_doubt());
        Matched { claims: Claims { by_calls, by_time, functions, doubt }, report }
    }
}

/// Some entry point runs in every run. If the claims deny that, drops those that do, and returns their functions.
fn drop_if_never_started(program: &Program, claims: &mut Vec<Claim>) -> Vec<FunctionId> {
    let is_main = |id: &&FunctionId| program[**id].name.rsplit("::").next() == Some("main");
    let mains: BTreeSet<_> = program.entries.iter().filter(is_main).collect();
    let entries = if mains.is_empty() { program.entries.iter().collect() } else { mains };
    let is_idle = |claim: &Claim| never_runs(&program[claim.functions[0]], claim);
    let idle: BTreeSet<_> = claims.iter().filter(|claim| is_idle(claim)).flat_map(|claim| &claim.functions).collect();
    if entries.is_empty() || !entries.is_subset(&idle) {
        return Vec::new();
    }
    // Where nothing runs at all, the other zeros say nothing either.
    let nothing_runs = claims.iter().all(|claim| is_idle(claim) || claim.calls.is_none() && claim.ranges.is_empty());
    let denies = |claim: &mut Claim| nothing_runs || claim.functions.iter().any(|id| entries.contains(id));
    claims.extract_if(.., denies).map(|claim| claim.functions[0]).collect()
}

/// It has no calls, or no line of its first block runs.
fn never_runs(function: &Function, claim: &Claim) -> bool {
    let counts = per_line(&claim.ranges, function.line, function.end_line);
    let places = function.blocks.iter().take(1).flat_map(|block| &block.places);
    let in_body = places.filter_map(|place| place.line.checked_sub(function.line).filter(|&offset| offset > 0));
    let most = in_body.filter_map(|offset| counts.get(offset as usize).copied()).reduce(f64::max);
    claim.calls == Some(0.0) || most == Some(0.0)
}

/// Among overloads, the ranges tell which one is meant.
fn holding_the_ranges(program: &Program, mut candidates: Vec<FunctionId>, entry: &Entry) -> Vec<FunctionId> {
    let held = |id: FunctionId| entry.ranges.iter().filter_map(|range| clipped(range, &program[id])).count();
    if let Some(best) = candidates.iter().copied().rev().max_by_key(|&id| held(id)).filter(|&id| held(id) > 0) {
        candidates.retain(|&id| (&program[id].file, program[id].line) == (&program[best].file, program[best].line));
    }
    candidates
}

fn clipped(range: &LineRange, function: &Function) -> Option<LineRange> {
    let (first, last) = (range.first.max(function.line), range.last.min(function.end_line));
    (first <= last).then_some(LineRange { first, last, ..*range })
}
