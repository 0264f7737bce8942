//! From claims about one program to a forecast, which outlives edits of its source.

use std::collections::BTreeSet;

use dynamis_model::{FunctionId, Program};

use super::index::longest;
use super::keys::KeyMatcher;
use crate::{
    Claim, Claims, Forecast, LineBranches, LineTarget, StoredBranches, StoredClaim, StoredKey, StoredShare, stored_path,
};

impl Forecast {
    /// With nothing yet about the model or the workload.
    pub fn from_claims(program: &Program, claims: &Claims) -> Self {
        let matcher = KeyMatcher::new(program);
        let mut functions: Vec<_> = claims.functions.iter().map(|claim| matcher.stored(claim)).collect();
        name_what_never_ran(&mut functions);
        functions.sort_by(|a, b| a.function.cmp(&b.function));
        // Beside counts, a ranking needs fingerprints only to tell overloads apart.
        let place = |ids: &Vec<FunctionId>| {
            let key = matcher.key(ids);
            let is_plain = !functions.is_empty() && matcher.index.find(&key.reference()) == *ids;
            StoredKey { text: key.text.filter(|_| !is_plain), ..key }
        };
        let [by_calls, by_time] = [&claims.by_calls, &claims.by_time].map(|list| list.iter().map(place).collect());
        Self { doubt: claims.doubt, by_calls, by_time, functions, ..Self::default() }
    }

    /// The same model and workloads, with other claims.
    pub fn with_claims(&self, program: &Program, claims: &Claims) -> Self {
        let Self { doubt, by_calls, by_time, functions, .. } = Self::from_claims(program, claims);
        Self { doubt, by_calls, by_time, functions, ..self.clone() }
    }
}

impl KeyMatcher<'_> {
    fn stored(&self, claim: &Claim) -> StoredClaim {
        let body = longest(self.index.program(), &claim.functions);
        let offset = |line: u32| line.saturating_sub(body.line);
        let marks = if claim.measured && !claim.branches.is_empty() { self.texts.line_marks(body) } else { Vec::new() };
        let branches = claim.branches.iter().map(|LineBranches { line, edges }| StoredBranches {
            offset: offset(*line),
            edges: edges.clone(),
            mark: marks.get(offset(*line) as usize).copied(),
        });
        let targets = claim.targets.iter().map(|LineTarget { line, functions, share }| StoredShare {
            offset: offset(*line),
            target: StoredKey { text: None, symbol: None, ..self.key(functions) },
            share: *share,
        });
        let is_worth_finding = !claim.branches.is_empty() || claim.ranges.iter().any(|range| range.per_call != 1.0);
        StoredClaim {
            function: self.key(&claim.functions),
            calls: claim.calls,
            ranges: claim.ranges.iter().map(|range| range.shifted(offset)).collect(),
            branches: branches.collect(),
            estimated: claim.estimated.iter().map(|lines| offset(*lines.start())..=offset(*lines.end())).collect(),
            targets: targets.collect(),
            line_hashes: if is_worth_finding && !claim.measured { self.texts.line_hashes(body) } else { Vec::new() },
            measured: claim.measured,
        }
    }

    fn key(&self, ids: &[FunctionId]) -> StoredKey {
        let program = self.index.program();
        let function = longest(program, ids);
        let one_text = ids.iter().all(|&id| program[id].line == function.line);
        let name = self.index.plain_name(ids[0]);
        let is_twin = |id: &FunctionId| (&program[*id].file, program[*id].line) == (&function.file, function.line);
        let has_instances = || self.index.named(name).into_iter().filter(is_twin).count() > 1;
        StoredKey {
            file: stored_path(&function.file).into(),
            name: name.into(),
            text: self.texts.of(function).filter(|_| one_text),
            symbol: function.symbol.clone().filter(|_| ids.len() == 1 && (function.traits.library || has_instances())),
        }
    }
}

/// A function that never ran needs only its name, unless an overload of it did run.
fn name_what_never_ran(functions: &mut Vec<StoredClaim>) {
    let name = |claim: &StoredClaim| (claim.function.file.clone(), claim.function.name.clone());
    let never_ran = |claim: &StoredClaim| claim.measured && claim.calls == Some(0.0);
    let ran: BTreeSet<_> = functions.iter().filter(|claim| !never_ran(claim)).map(name).collect();
    let mut named = BTreeSet::new();
    functions.retain_mut(|claim| match claim.function.text {
        _ if !never_ran(claim) => true,
        None if claim.function.symbol.is_some() => false,
        _ if ran.contains(&name(claim)) => true,
        _ => {
            (claim.function.text, claim.function.symbol) = (None, None);
            named.insert(name(claim))
        }
    });
}
