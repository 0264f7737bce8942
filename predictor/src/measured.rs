//! From the counts of a run to claims about today's source, so that a run takes the same path as a forecast.
//!
//! A profile has counts on lines. Those of an optimised binary leave out the lines that were folded away, and do not
//! add up. So they only constrain the blocks of the source's own control flow, and the flow is fitted to them.

use std::collections::{BTreeMap, BTreeSet};

use dynamis_forecast::{Fingerprinter, rounded};
use dynamis_model::{Function, FunctionId, FunctionProfile, Origin, Place, Program};
use rustc_hash::FxHashMap;

use crate::context::Context;
use crate::flow::blocks::BlockFlow;
use crate::flow::{branches, lines};
use crate::predict::estimate_locals;
use crate::{Claim, Claims, LineRange, Weights, Workload};

/// If fewer of a profile's discriminators exist in the program, they are another compiler's.
const LEAST_DISCRIMINATORS_FOUND: f64 = 0.95;
/// A function with samples on none of its first lines is taken to run its hottest line this often for each call.
const UNSEEN_TRIPS: f64 = 100.0;

/// A function of the program, counts of it, and the weight of their run.
pub type Counted<'a> = (FunctionId, &'a FunctionProfile, f64);

#[derive(Clone, Debug, Default)]
pub struct Measured {
    pub claims: Claims,
    /// Functions whose text has changed since the run. They keep their calls alone.
    pub changed: usize,
}

#[derive(Default)]
struct Counts {
    calls: Option<f64>,
    places: BTreeMap<Place, f64>,
    is_measured: bool,
}

pub fn claims_of_runs(program: &Program, counted: &[Counted], weights: &Weights) -> Measured {
    let (texts, mut changed) = (Fingerprinter::new(program), BTreeSet::new());
    let mut sums = BTreeMap::<FunctionId, Counts>::new();
    for &(id, old, weight) in counted {
        let (function, sum) = (&program[id], sums.entry(id).or_default());
        sum.is_measured |= old.lines_origin == Origin::Measured;
        old.calls.inspect(|calls| *sum.calls.get_or_insert(0.0) += weight * calls);
        let text = old.text.as_ref().and_then(|text| text.parse().ok()).filter(|_| !function.traits.library);
        if text.is_some_and(|text| !texts.matches(function, &text)) {
            changed.insert(id);
            continue;
        }
        for &(place, count) in &old.lines {
            let line = place.line.wrapping_sub(old.key.line).wrapping_add(function.line);
            *sum.places.entry(Place { line, ..place }).or_default() += weight * count;
        }
    }
    let by_place = has_own_discriminators(program, &sums);
    let locals = estimate_locals(&Context::new(program, &Workload::default()), weights);
    let claim = |(id, counts): (FunctionId, Counts)| {
        let (function, estimate) = (&program[id], &locals[id.index()].flow);
        let known = match by_place {
            true => block_counts_by_place(function, &counts.places),
            false => block_counts_by_line(function, estimate, &counts.places),
        };
        let hottest = known.iter().flatten().copied().fold(0.0, f64::max);
        let entered = counts.calls.into_iter().chain(known[0]).chain([hottest / UNSEEN_TRIPS]).find(|&it| it > 0.0);
        let mut claim = Claim { functions: vec![id], calls: entered.or(counts.calls), ..Claim::default() };
        claim.measured = counts.is_measured && (hottest > 0.0 || claim.calls == Some(0.0));
        if let Some(calls) = entered.filter(|_| hottest > 0.0) {
            let mut known: Vec<_> = known.iter().map(|count| count.map(|count| count / calls)).collect();
            known[0] = known[0].filter(|_| function.blocks[0].innermost_loop.is_some()).or(Some(1.0));
            let flow = lines::fit_to_anchors(function, estimate, &known);
            claim.ranges = ranges(function, &flow);
            claim.branches = if program.from_compiler { branches::of_flow(function, &flow) } else { Vec::new() };
        }
        claim.calls.map(|_| claim)
    };
    let functions = sums.into_iter().filter_map(claim).collect();
    Measured { claims: Claims { functions, ..Claims::default() }, changed: changed.len() }
}

fn has_own_discriminators(program: &Program, sums: &BTreeMap<FunctionId, Counts>) -> bool {
    let (mut found, mut all) = (0.0, 0.0);
    for (&id, counts) in sums {
        let places: BTreeSet<_> = program[id].blocks.iter().flat_map(|block| &block.places).collect();
        for place in counts.places.keys().filter(|place| place.discriminator != 0) {
            (found, all) = (found + f64::from(places.contains(place)), all + 1.0);
        }
    }
    all > 0.0 && found >= LEAST_DISCRIMINATORS_FOUND * all
}

/// A place that several blocks share has the sum of their counts, so it gives the count of none.
fn block_counts_by_place(function: &Function, counts: &BTreeMap<Place, f64>) -> Vec<Option<f64>> {
    let mut holders = FxHashMap::<Place, u32>::default();
    function.blocks.iter().flat_map(|block| &block.places).for_each(|&place| *holders.entry(place).or_default() += 1);
    let count = |place: &Place| counts.get(place).copied().filter(|&count| holders[place] == 1 || count == 0.0);
    function.blocks.iter().map(|block| block.places.iter().filter_map(count).reduce(f64::max)).collect()
}

/// A line's count is that of its most often run part.
fn block_counts_by_line(function: &Function, estimate: &BlockFlow, counts: &BTreeMap<Place, f64>) -> Vec<Option<f64>> {
    let mut by_line = FxHashMap::<u32, f64>::default();
    for (place, &count) in counts {
        by_line.entry(place.line).and_modify(|most| *most = most.max(count)).or_insert(count);
    }
    let peaks = lines::peaks(function, &estimate.frequencies);
    let count = |(block, &frequency): (&dynamis_model::Block, &f64)| {
        let led = block.places.iter().filter(|place| frequency > 0.0 && frequency >= 0.999 * peaks[&place.line]);
        led.filter_map(|place| by_line.get(&place.line).copied()).reduce(f64::max)
    };
    function.blocks.iter().zip(&estimate.frequencies).map(count).collect()
}

fn ranges(function: &Function, flow: &BlockFlow) -> Vec<LineRange> {
    let peaks: BTreeMap<_, _> = lines::peaks(function, &flow.frequencies).into_iter().collect();
    let mut ranges: Vec<LineRange> = Vec::new();
    for (line, runs) in peaks.into_iter().filter(|(line, _)| (function.line..=function.end_line).contains(line)) {
        let per_call = rounded(branches::without_trace(runs), 3);
        match ranges.last_mut().filter(|last| last.per_call == per_call) {
            Some(last) => last.last = line,
            None => ranges.push(LineRange { first: line, last: line, per_call }),
        }
    }
    ranges.retain(|range| range.per_call != 1.0);
    ranges
}
