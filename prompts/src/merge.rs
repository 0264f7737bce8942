//! Several workloads as one: the counts of a run that is their weighted mean.

use std::collections::BTreeMap;

use dynamis_forecast::{Claim, Claims, LineRange, per_line, with_instances_apart};
use dynamis_model::{FunctionId, Program};

pub struct Weighted {
    pub weight: f64,
    pub claims: Claims,
    /// The predicted calls of every function, for those that this workload's claims do not mention.
    pub calls: Vec<f64>,
}

pub fn merge(program: &Program, workloads: &[Weighted]) -> Claims {
    let total: f64 = workloads.iter().map(|workload| workload.weight).sum();
    let mut claimed = BTreeMap::<&Vec<FunctionId>, BTreeMap<usize, &Claim>>::new();
    for (number, workload) in workloads.iter().enumerate() {
        workload
            .claims
            .functions
            .iter()
            .for_each(|claim| _ = claimed.entry(&claim.functions).or_default().insert(number, claim));
    }
    let merged = |(ids, claims): (&Vec<FunctionId>, BTreeMap<usize, &Claim>)| {
        let calls = |number: usize| {
            let Weighted { weight, calls, .. } = &workloads[number];
            let stated = claims.get(&number).and_then(|claim| claim.calls);
            weight / total * stated.unwrap_or_else(|| ids.iter().map(|id| calls[id.index()]).sum())
        };
        let (first, last) = (program[ids[0]].line, program[ids[0]].end_line);
        let read = claims.iter().filter(|(_, claim)| !claim.ranges.is_empty());
        let read: Vec<_> =
            read.map(|(&number, claim)| (calls(number).max(1e-9), per_line(&claim.ranges, first, last))).collect();
        let read_calls: f64 = read.iter().map(|(calls, _)| calls).sum();
        let mean = |line: usize| read.iter().map(|(calls, lines)| calls * lines[line]).sum::<f64>() / read_calls;
        let lines: Vec<f64> = (0..read.first().map_or(0, |(_, lines)| lines.len())).map(mean).collect();
        // Probabilities inside a line are those of the workload that calls the function most.
        let with_lines = claims.iter().filter(|(_, claim)| claim.has_lines());
        let weightiest = with_lines.max_by(|a, b| calls(*a.0).total_cmp(&calls(*b.0)));
        Claim {
            functions: ids.clone(),
            calls: Some((0..workloads.len()).map(calls).sum()),
            ranges: as_ranges(&lines, first),
            ..weightiest.map(|(_, &claim)| claim.clone()).unwrap_or_default()
        }
    };
    let functions = with_instances_apart(claimed.into_iter().map(merged).collect());
    // Where there are counts, they already say which workload's functions lead.
    let ranking = |of: fn(&Claims) -> &Vec<Vec<FunctionId>>| {
        if functions.is_empty() { merged_ranking(workloads, of) } else { Vec::new() }
    };
    Claims {
        by_calls: ranking(|claims| &claims.by_calls),
        by_time: ranking(|claims| &claims.by_time),
        doubt: workloads.iter().map(|workload| workload.weight / total * workload.claims.doubt).sum(),
        functions,
    }
}

/// A function in place `n` is taken to have a share of `1/n`.
fn merged_ranking(workloads: &[Weighted], of: fn(&Claims) -> &Vec<Vec<FunctionId>>) -> Vec<Vec<FunctionId>> {
    let mut shares = BTreeMap::<&Vec<FunctionId>, f64>::new();
    for workload in workloads {
        of(&workload.claims)
            .iter()
            .zip(1..)
            .for_each(|(ids, place)| *shares.entry(ids).or_default() += workload.weight / f64::from(place));
    }
    let mut ranking: Vec<_> = shares.into_iter().collect();
    ranking.sort_by(|a, b| b.1.total_cmp(&a.1));
    ranking.into_iter().map(|(ids, _)| ids.clone()).collect()
}

/// One range for each run of equal counts, the first of which is that of line `first`.
pub fn as_ranges(counts: &[f64], mut first: u32) -> Vec<LineRange> {
    let range = |run: &[f64]| {
        let range = LineRange { first, last: first + run.len() as u32 - 1, per_call: run[0] };
        first = range.last + 1;
        range
    };
    counts.chunk_by(|a, b| a == b).map(range).collect()
}
