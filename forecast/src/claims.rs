//! What a forecast or an answer says, matched to the functions of one program.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use dynamis_model::FunctionId;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Claims {
    /// Hottest first. One name can stand for several functions, such as a template's instances.
    pub by_calls: Vec<Vec<FunctionId>>,
    pub by_time: Vec<Vec<FunctionId>>,
    pub functions: Vec<Claim>,
    /// From 0 to 1: how far to doubt the claims. At 0 they override the estimate; at 1 they change nothing.
    pub doubt: f64,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Claim {
    /// The bodies of one source function. They share the calls.
    pub functions: Vec<FunctionId>,
    /// Calls in the whole run.
    pub calls: Option<f64>,
    /// A later range overrides an earlier one. With any range, a line in none runs once per call.
    pub ranges: Vec<LineRange>,
    /// Measured ones prevail over the ranges. Of others only the probabilities count, as far as the ranges allow.
    pub branches: Vec<LineBranches>,
    /// Lines that the claim does not vouch for. They follow the estimate, and their ranges are only upper bounds.
    pub estimated: Vec<RangeInclusive<u32>>,
    pub targets: Vec<LineTarget>,
    /// A run counted it, so what is rare in it is really cold.
    pub measured: bool,
}

/// For each branch on a source line, how often each of its edges is taken for one call of the function.
#[derive(Clone, Debug, PartialEq)]
pub struct LineBranches {
    pub line: u32,
    pub edges: Vec<Vec<f64>>,
}

/// The share of the indirect calls on a source line that goes to one source function.
#[derive(Clone, Debug, PartialEq)]
pub struct LineTarget {
    pub line: u32,
    pub functions: Vec<FunctionId>,
    pub share: f64,
}

impl Claims {
    /// These measured claims, with the lines that `stated` has for the functions whose own they lack. None of its
    /// calls are taken: those are of another run, on another scale.
    pub fn filled_from(mut self, stated: Self) -> Self {
        let positions: BTreeMap<_, _> =
            self.functions.iter().enumerate().map(|(at, it)| (it.functions[0], at)).collect();
        for claim in stated.functions.into_iter().filter(|claim| claim.has_lines() && !claim.measured) {
            for &id in &claim.functions {
                let lines = Claim { functions: vec![id], calls: None, ..claim.clone() };
                match positions.get(&id).map(|&at| &mut self.functions[at]) {
                    Some(own) if own.has_lines() || own.measured => {}
                    Some(own) => *own = Claim { calls: own.calls, ..lines },
                    None => self.functions.push(lines),
                }
            }
        }
        self
    }
}

impl Claim {
    pub fn has_lines(&self) -> bool {
        !self.ranges.is_empty() || !self.branches.is_empty()
    }
}

/// Source lines `first` to `last` run `per_call` times for each call of their function.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LineRange {
    pub first: u32,
    pub last: u32,
    pub per_call: f64,
}

impl LineRange {
    pub(crate) fn shifted(&self, shift: impl Fn(u32) -> u32) -> Self {
        Self { first: shift(self.first), last: shift(self.last), ..*self }
    }
}

#[derive(Clone, Debug, Default)]
pub struct UnitClaims {
    /// By a model or a run.
    pub stated: Claims,
    /// Calls that the estimate for the whole program gave. With none at all, a function is cold.
    pub estimates: Vec<Claim>,
    pub targets: Vec<IndirectTarget>,
    /// How many stated functions have been edited since.
    pub changed: usize,
}

#[derive(Clone, Debug)]
pub struct IndirectTarget {
    pub caller: FunctionId,
    pub line: u32,
    /// It may be defined in another unit.
    pub symbol: String,
    pub share: f64,
}

/// The runs per call of each line from `first` to `last`.
pub fn per_line(ranges: &[LineRange], first: u32, last: u32) -> Vec<f64> {
    let mut counts = vec![1.0; last.saturating_sub(first) as usize + 1];
    for range in ranges.iter().filter(|range| range.first <= last && range.last >= first) {
        let (from, to) = (range.first.saturating_sub(first), range.last.min(last).saturating_sub(first));
        counts[from as usize..=to as usize].fill(range.per_call);
    }
    counts
}

/// Where one claim is about some of another's functions, such as one instance of a template, the wider claim keeps
/// only the other functions and their calls. The narrower one takes the wider one's lines if it has none, and an even
/// share of its calls.
pub fn with_instances_apart(mut claims: Vec<Claim>) -> Vec<Claim> {
    claims.sort_by_key(|claim| claim.functions.len());
    let (mut apart, mut holders) = (Vec::<Claim>::new(), BTreeMap::<FunctionId, usize>::new());
    for mut claim in claims {
        for at in BTreeSet::from_iter(claim.functions.iter().filter_map(|id| holders.get(id).copied())) {
            let part = &mut apart[at];
            let even_share = part.functions.len() as f64 / claim.functions.len() as f64;
            part.calls = part.calls.or(claim.calls.map(|calls| calls * even_share.min(1.0)));
            claim.functions.retain(|id| !part.functions.contains(id));
            claim.calls = claim.calls.map(|calls| (calls - part.calls.unwrap_or(0.0)).max(0.0));
            if !part.has_lines() {
                *part = Claim { functions: part.functions.clone(), calls: part.calls, ..claim.clone() };
            }
        }
        holders.extend(claim.functions.iter().map(|&id| (id, apart.len())));
        apart.extend((!claim.functions.is_empty()).then_some(claim));
    }
    apart.sort_by_key(|claim| claim.functions[0]);
    apart
}
