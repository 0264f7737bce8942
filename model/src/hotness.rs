//! The scale of a program's counts. One unit cannot tell what is hot, so this is worked out once for all of them.

use crate::{CallCount, FunctionProfile, Origin, Profile};

/// As in LLVM: the most often run lines, up to this share of all executions, are hot.
const HOT_SHARE: f64 = 0.99;
/// For size, the share of all executions whose functions are still compiled for speed.
const KEPT_WITH_CLAIMS: f64 = 0.995;
const KEPT_BY_ESTIMATE: f64 = 0.993;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hotness {
    /// A line that runs at least this often is hot. Above zero.
    pub hot_count: f64,
    /// For size, a function whose mean line runs less often than this is made small.
    pub size_count: f64,
}

impl Hotness {
    /// From the counts of each function's lines. `None` if nothing runs.
    pub fn of_lines(functions: &[Vec<f64>], is_estimate: bool) -> Option<Self> {
        let lines = functions.iter().flatten().map(|&count| (count, count));
        let means = functions.iter().map(|lines| {
            let executions: f64 = lines.iter().sum();
            (executions / lines.len().max(1) as f64, executions)
        });
        let kept = if is_estimate { KEPT_BY_ESTIMATE } else { KEPT_WITH_CLAIMS };
        Some(Self { hot_count: cutoff(lines.collect(), HOT_SHARE)?, size_count: cutoff(means.collect(), kept)? })
    }

    pub fn of(profile: &Profile) -> Option<Self> {
        let counts = |function: &FunctionProfile| function.lines.iter().map(|line| line.1).collect();
        Self::of_lines(&profile.functions.iter().map(counts).collect::<Vec<_>>(), profile.is_estimate())
    }
}

/// The least value among the highest ones that together hold `share` of the weight.
fn cutoff(mut weighted: Vec<(f64, f64)>, share: f64) -> Option<f64> {
    weighted.retain(|&(value, _)| value > 0.0);
    weighted.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut left = share * weighted.iter().map(|&(_, weight)| weight).sum::<f64>();
    let last = weighted.iter().find(|&&(_, weight)| {
        left -= weight;
        left <= 0.0
    });
    last.map(|&(value, _)| value)
}

impl Profile {
    /// Neither a model nor a run has a say in it.
    pub fn is_estimate(&self) -> bool {
        !self.functions.iter().any(FunctionProfile::is_stated)
    }
}

impl FunctionProfile {
    pub fn is_stated(&self) -> bool {
        self.calls_origin != Origin::Estimate || self.lines_origin != Origin::Estimate
    }

    /// The sum of its lines' counts.
    pub fn executions(&self) -> f64 {
        self.lines.iter().map(|line| line.1).sum()
    }

    /// A compiler reads a direct call's count from its line, which a forecast may set apart from the callee's calls.
    pub fn site_count(&self, call: &CallCount) -> f64 {
        let line = self.lines.binary_search_by_key(&call.place, |line| line.0).ok().filter(|_| !call.indirect);
        line.map_or(call.count, |at| self.lines[at].1)
    }

    pub fn hottest_line(&self) -> f64 {
        self.lines.iter().map(|line| line.1).fold(0.0, f64::max)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_hundredth_is_not_hot() {
        let hotness = Hotness::of_lines(&[vec![900.0, 95.0], vec![4.0, 0.0], vec![1.0]], true).unwrap();
        assert_eq!(hotness, Hotness { hot_count: 95.0, size_count: 497.5 });
        assert_eq!(Hotness::of_lines(&[vec![0.0]], true), None);
    }
}
