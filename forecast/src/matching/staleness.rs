//! How much of a forecast is about functions that have changed or gone.

use std::collections::BTreeMap;

use dynamis_model::{FunctionId, Program};

use super::keys::{Found, KeyMatcher};
use crate::{Forecast, KeptPiece, StoredClaim, per_line};

/// The lines that one call is taken to run when a function has no ranges.
const UNREAD_LINES: f64 = 10.0;

/// How much of a forecast no longer fits the source.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Staleness {
    /// Of the forecast's weight: the lines that it predicts to run or, if it has no counts, its ranks.
    pub share: f64,
    /// The weightiest first.
    pub functions: Vec<StaleFunction>,
    /// Those of them that have counts and still exist.
    pub changed: Vec<Changed>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct StaleFunction {
    pub name: String,
    pub file: String,
    pub share: f64,
    pub is_gone: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Changed {
    pub functions: Vec<FunctionId>,
    pub earlier: StoredClaim,
    pub kept: Vec<KeptPiece>,
}

impl Forecast {
    pub fn staleness(&self, program: &Program) -> Staleness {
        let matcher = KeyMatcher::new(program);
        let found = matcher.find_all(self.keys());
        let changed = |(stored, found): (&StoredClaim, &Found)| {
            let Found::Changed(ids) = found else { return None };
            let kept = matcher.texts.kept_pieces(&program[ids[0]], stored.function.text.as_ref()?);
            Some(Changed { functions: ids.clone(), earlier: stored.clone(), kept })
        };
        let changed = self.functions.iter().zip(&found).filter_map(changed).collect();
        let mut weighed: Vec<_> = self.keys().zip(self.functions.iter().map(StoredClaim::weight)).zip(found).collect();
        // Neither a system header's function nor one that never ran is the project's to keep up to date.
        let is_watched = |stored: &StoredClaim| !stored.measured || stored.function.text.is_some();
        let mut watched = self.functions.iter().map(is_watched);
        weighed.retain(|_| watched.next() == Some(true));
        if self.functions.is_empty() {
            for list in [&self.by_calls, &self.by_time] {
                let weights = (1..).map(|rank| 1.0 / f64::from(rank));
                weighed.extend(list.iter().zip(weights).zip(matcher.find_all(list.iter())));
            }
        }
        let total = weighed.iter().map(|((_, weight), _)| weight).sum::<f64>().max(f64::MIN_POSITIVE);
        let mut stale = BTreeMap::new();
        for ((key, weight), found) in weighed.iter().filter(|(_, found)| !matches!(found, Found::Same(_))) {
            let (name, file, is_gone) = (key.name.clone(), key.file.clone(), matches!(found, Found::Gone));
            stale.entry(key).or_insert(StaleFunction { name, file, share: 0.0, is_gone }).share += weight / total;
        }
        let mut functions: Vec<_> = stale.into_values().collect();
        functions.sort_by(|a, b| b.share.total_cmp(&a.share));
        Staleness { share: functions.iter().fold(0.0, |sum, stale| sum + stale.share), functions, changed }
    }
}

impl StoredClaim {
    /// Lines run in the whole workload, by the forecast's own numbers: a deleted function still has a weight.
    fn weight(&self) -> f64 {
        let per_call = match &self.function.text {
            Some(text) if !self.ranges.is_empty() => per_line(&self.ranges, 0, text.lines - 1).iter().sum(),
            _ => UNREAD_LINES,
        };
        self.calls.unwrap_or(1.0) * per_call
    }
}
