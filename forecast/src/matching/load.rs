//! From a forecast to claims about today's source, with stale profile matching for the functions that were edited.

use std::collections::BTreeSet;

use dynamis_model::{Function, Program};

use super::alignment::Alignment;
use super::index::{longest, ranking};
use super::keys::{Found, KeyMatcher};
use crate::fingerprint::moved_lines;
use crate::{
    Claim, Claims, Forecast, LineBranches, LineRange, LineTarget, MatchReport, Matched, StoredBranches, StoredClaim,
    StoredKey, StoredShare,
};

impl Forecast {
    /// A changed function keeps its calls and its rank, which its callers decide, and the lines that it still has.
    pub fn match_to(&self, program: &Program) -> Matched {
        let matcher = KeyMatcher::new(program);
        let mut report = MatchReport::default();
        let mut locate = |key: &StoredKey, found: Found| match found {
            Found::Same(ids) => (ids, true),
            Found::Changed(ids) => {
                report.changed.push(key.reference().to_string());
                (ids, false)
            }
            Found::Gone => {
                report.unmatched.push(key.reference().to_string());
                (Vec::new(), false)
            }
        };
        let [by_calls, by_time] = [&self.by_calls, &self.by_time].map(|list| {
            ranking(list.iter().zip(matcher.find_all(list.iter())).map(|(key, found)| locate(key, found).0))
        });
        let mut functions = Vec::new();
        for (stored, found) in self.functions.iter().zip(matcher.find_all(self.keys())) {
            let (ids, unchanged) = locate(&stored.function, found);
            let Some(function) = ids.first().map(|_| longest(program, &ids)) else { continue };
            let realigned = if unchanged { None } else { matcher.realigned(function, stored) };
            let (stored, unchanged) = realigned.as_ref().map_or((stored, unchanged), |realigned| (realigned, true));
            let length = function.end_line.saturating_sub(function.line) + 1;
            let length = stored.function.text.as_ref().map_or(length, |text| text.lines);
            let (inside, outside): (Vec<&LineRange>, Vec<_>) =
                stored.ranges.iter().filter(|_| unchanged).partition(|range| range.first < length);
            let name = stored.function.reference();
            report.rejected.extend(outside.iter().map(|range| format!("+{} is outside {name}", range.first)));
            let absolute = |range: &LineRange| range.shifted(|line| function.line.saturating_add(line.min(length - 1)));
            let ranges = inside.into_iter().map(absolute).collect();
            let branches = matcher.branches(function, &stored.branches, unchanged);
            let measured = stored.measured && (unchanged || !branches.is_empty());
            let line = |offset: &u32| function.line.saturating_add(*offset);
            let estimated = stored.estimated.iter().map(|lines| line(lines.start())..=line(lines.end())).collect();
            let target = |StoredShare { offset, target, share }: &StoredShare| {
                let functions = matcher.index.find(&target.reference());
                (unchanged && !functions.is_empty()).then(|| LineTarget {
                    line: line(offset),
                    functions,
                    share: *share,
                })
            };
            let targets = stored.targets.iter().filter_map(target).collect();
            let calls = stored.calls;
            functions.push(Claim { functions: ids, calls, ranges, branches, estimated, targets, measured });
        }
        // As in an answer, a later claim about a function stands.
        let mut seen = BTreeSet::new();
        functions.reverse();
        functions.retain_mut(|claim| {
            claim.functions.retain(|&id| seen.insert(id));
            !claim.functions.is_empty()
        });
        functions.sort_by_key(|claim| claim.functions[0]);
        report.names = by_calls.iter().chain(&by_time).flatten().chain(&seen).collect::<BTreeSet<_>>().len();
        report.ranges = functions.iter().map(|claim| claim.ranges.len()).sum();
        for names in [&mut report.changed, &mut report.unmatched] {
            names.sort();
            names.dedup();
        }
        Matched { claims: Claims { by_calls, by_time, functions, doubt: self.doubt }, report }
    }
}

impl KeyMatcher<'_> {
    /// The claim about an edited function as it would be written of today's text, if enough of its lines are left.
    fn realigned(&self, function: &Function, stored: &StoredClaim) -> Option<StoredClaim> {
        let text = stored.function.text.as_ref().filter(|text| text.lines as usize == stored.line_hashes.len());
        let alignment = text.and_then(|_| Alignment::of(&stored.line_hashes, &self.texts.line_hashes(function)))?;
        let (ranges, estimated) = alignment.carry(&stored.ranges, &stored.estimated);
        let branch = |it: &StoredBranches| Some(StoredBranches { offset: alignment.line(it.offset)?, ..it.clone() });
        let target = |it: &StoredShare| Some(StoredShare { offset: alignment.line(it.offset)?, ..it.clone() });
        Some(StoredClaim {
            function: StoredKey { text: self.texts.of(function), ..stored.function.clone() },
            ranges: if stored.ranges.is_empty() { Vec::new() } else { ranges },
            estimated,
            branches: stored.branches.iter().filter_map(branch).collect(),
            targets: stored.targets.iter().filter_map(target).collect(),
            ..stored.clone()
        })
    }

    /// Those of an edited function's branches whose lines are still there.
    fn branches(&self, function: &Function, stored: &[StoredBranches], unchanged: bool) -> Vec<LineBranches> {
        let usable: Vec<_> = stored.iter().filter(|line| unchanged || line.mark.is_some()).collect();
        let offsets = match unchanged || usable.is_empty() {
            true => usable.iter().map(|line| Some(line.offset)).collect(),
            false => moved_lines(
                usable.iter().filter_map(|it| Some((it.offset, it.mark?))),
                &self.texts.line_marks(function),
            ),
        };
        let placed = |(stored, offset): (&StoredBranches, Option<u32>)| {
            Some(LineBranches { line: function.line.saturating_add(offset?), edges: stored.edges.clone() })
        };
        usable.into_iter().zip(offsets).filter_map(placed).collect()
    }
}
