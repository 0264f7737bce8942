//! All that the model has said about one workload so far.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use dynamis_forecast::{Claim, Claims, FunctionRef, LineRange, pattern, per_line, with_instances_apart};
use dynamis_model::Function;
use dynamis_predictor::branches_by_line;

use super::checks;
use crate::catalog::{Caller, Catalog};
use crate::question::{Span, Subject};
use crate::ranking::ranking_claims;
use crate::reliability::may_repeat;
use crate::session::{Response, Session};

/// More calls than this take a loop or recursion somewhere above.
const CALLS_WITHOUT_A_LOOP: f64 = 1000.0;

/// Lines to ask for before any others.
#[derive(Clone)]
pub struct Wanted {
    pub function: usize,
    pub span: Span,
    pub remark: String,
}

#[derive(Default)]
pub struct Knowledge {
    pub notes: String,
    /// By calls, and by time.
    pub rankings: [Vec<usize>; 2],
    pub calls: BTreeMap<usize, f64>,
    pub requested: BTreeSet<usize>,
    /// What was asked for and is no function.
    pub requested_names: BTreeSet<String>,
    /// Every word of every reply, for the labels of cases among them.
    pub words: BTreeSet<String>,
    pub wanted: Vec<Wanted>,
    pub shown: BTreeSet<usize>,
    lines: BTreeMap<usize, BTreeMap<Span, Vec<LineRange>>>,
    /// For each function, only the branches, the targets and the estimated lines.
    details: BTreeMap<usize, Claim>,
    /// What was said of only some of a template's instances.
    instances: BTreeMap<usize, Vec<Claim>>,
    /// Their lines were given as totals, which a later change of their calls would distort.
    in_totals: BTreeSet<usize>,
    asked_again: BTreeSet<(usize, Span)>,
}

impl Knowledge {
    pub fn of(catalog: &Catalog, claims: &Claims) -> Self {
        let mut knowledge = Self::default();
        for claim in &claims.functions {
            let Some(function) = catalog.position(claim.functions[0]) else { continue };
            knowledge.calls.extend(claim.calls.map(|calls| (function, calls)));
            if !claim.ranges.is_empty() {
                knowledge.learn_lines(function, Span::WHOLE, claim.ranges.clone());
                knowledge.details.insert(function, claim.clone());
            }
        }
        knowledge
    }

    pub fn learn_lines(&mut self, function: usize, span: Span, ranges: Vec<LineRange>) {
        let parts = self.lines.entry(function).or_default();
        parts.retain(|part, _| part.last < span.first || part.first > span.last);
        parts.insert(span, ranges);
    }

    pub fn forget_lines(&mut self, function: usize) {
        self.lines.remove(&function);
        self.instances.remove(&function);
    }

    pub fn has_lines(&self) -> bool {
        self.lines.values().flat_map(BTreeMap::values).any(|ranges| !ranges.is_empty())
    }

    /// Whether all of it has been answered for. Half an answer would leave the rest at once per call.
    pub fn is_read(&self, function: usize) -> bool {
        self.lines.contains_key(&function)
            && !self.wanted.iter().any(|wanted| wanted.function == function && self.lacks(wanted))
    }

    fn lacks(&self, wanted: &Wanted) -> bool {
        let mut parts = self.lines.get(&wanted.function).into_iter().flat_map(BTreeMap::keys);
        !parts.any(|part| part.first <= wanted.span.first && wanted.span.last <= part.last)
    }

    fn ranges(&self, function: usize) -> impl DoubleEndedIterator<Item = &LineRange> {
        self.lines.get(&function).filter(|_| self.is_read(function)).into_iter().flat_map(BTreeMap::values).flatten()
    }

    /// How often the line of a call runs in the whole workload, if its function has been read.
    pub fn runs(&self, caller: &Caller) -> Option<f64> {
        let calls = self.calls.get(&caller.function).filter(|_| self.is_read(caller.function))?;
        let range = self.ranges(caller.function).rfind(|range| (range.first..=range.last).contains(&caller.line));
        Some(calls * range.map_or(1.0, |range| range.per_call))
    }

    /// The direct calls that the lines of its callers imply, if any of those has been read.
    pub fn implied_calls(&self, catalog: &Catalog, function: usize) -> Option<f64> {
        let direct = catalog.functions[function].callers.iter().filter(|caller| !caller.indirect);
        direct.filter_map(|caller| self.runs(caller)).reduce(|a, b| a + b)
    }

    pub fn claim(&self, catalog: &Catalog, function: usize) -> Claim {
        let (functions, calls) = (catalog.functions[function].ids.clone(), self.calls.get(&function).copied());
        let details = self.details.get(&function).filter(|_| self.is_read(function)).cloned().unwrap_or_default();
        Claim { functions, calls, ranges: self.ranges(function).copied().collect(), measured: false, ..details }
    }

    /// One claim, or those of its instances. These keep their shares when the template's calls are corrected.
    fn claim_by_instance(&self, catalog: &Catalog, function: usize) -> Vec<Claim> {
        let whole = self.claim(catalog, function);
        let Some(instances) = self.instances.get(&function) else { return vec![whole] };
        let stated: f64 = instances.iter().filter_map(|claim| claim.calls).sum();
        let scale = whole.calls.filter(|_| stated > 0.0).map_or(1.0, |calls| calls / stated);
        let scaled = |claim: &Claim| Claim {
            calls: claim.calls.map(|calls| calls * scale),
            estimated: whole.estimated.clone(),
            ..claim.clone()
        };
        with_instances_apart(instances.iter().map(scaled).chain([Claim { calls: None, ..whole.clone() }]).collect())
    }

    pub fn counts(&self, catalog: &Catalog) -> Claims {
        let mentioned: BTreeSet<_> = self.calls.keys().chain(self.lines.keys()).collect();
        let claims = mentioned.into_iter().flat_map(|&function| self.claim_by_instance(catalog, function));
        Claims {
            functions: claims.filter(|claim| claim.calls.is_some() || !claim.ranges.is_empty()).collect(),
            ..Claims::default()
        }
    }

    pub fn claims(&self, catalog: &Catalog) -> Claims {
        Claims { functions: self.counts(catalog).functions, ..ranking_claims(catalog, &self.rankings) }
    }

    /// Returns the reply's rankings.
    pub fn absorb(&mut self, session: &mut Session, heard: &Response) -> [Vec<usize>; 2] {
        let catalog = session.catalog;
        let rankings = session.weigh(heard);
        if self.rankings.iter().all(Vec::is_empty) {
            self.rankings.clone_from(&rankings);
        }
        let likeliest = |reference: &FunctionRef| catalog.likeliest(&catalog.index.find(reference), &session.estimate);
        let in_totals = heard.answer.entries.iter().filter(|entry| entry.has_totals);
        self.in_totals.extend(in_totals.filter_map(|entry| likeliest(&entry.function)));
        self.requested.extend(heard.answer.requests.iter().filter_map(likeliest));
        let others = heard.answer.requests.iter().filter(|request| likeliest(request).is_none());
        self.requested_names.extend(others.filter_map(|request| request.name.clone()));
        self.words.extend(pattern!(r"\w+").find_iter(&heard.text).map(|word| word.as_str().to_owned()));
        let reference = |Subject { file, line, name, .. }: Subject| FunctionRef {
            file: Some(file),
            line: Some(line),
            name: Some(name),
        };
        let subjects = heard
            .question
            .subjects
            .iter()
            .filter_map(|subject| Some((likeliest(&reference(subject.clone()))?, subject)));
        let subjects: Vec<(usize, &Subject)> = subjects.collect();
        let is_subject = |function: &usize| subjects.iter().any(|(subject, _)| subject == function);

        let mut by_function = BTreeMap::<usize, Vec<&Claim>>::new();
        for claim in &heard.matched.claims.functions {
            let shown = claim.functions.iter().filter_map(|&id| catalog.position(id)).find(is_subject);
            if let Some(function) = shown.or_else(|| catalog.likeliest(&claim.functions, &session.estimate)) {
                by_function.entry(function).or_default().push(claim);
            }
        }
        let mut claims = BTreeMap::new();
        for (function, parts) in by_function {
            let is_whole = |&(subject, it): &(usize, &Subject)| subject == function && it.span == Span::WHOLE;
            if subjects.iter().any(is_whole) {
                self.take_instances(catalog, function, &parts);
            }
            claims.extend(joined(&parts).map(|claim| (function, claim)));
        }
        for (&function, claim) in &claims {
            let is_impossible = claim.calls > Some(CALLS_WITHOUT_A_LOOP) && !may_repeat(catalog, function);
            session.reliability.contradict(usize::from(is_impossible));
            // One who has read a function knows it better than one who has seen a caller.
            if !is_subject(&function) && !self.lines.contains_key(&function) {
                self.calls.extend(claim.calls.map(|calls| (function, calls)));
                if !claim.ranges.is_empty() {
                    self.take_lines(session, function, Span::WHOLE, &[], claim);
                }
            } else if heard.question.is_review && !is_subject(&function) && !self.in_totals.contains(&function) {
                self.calls.extend(claim.calls.map(|calls| (function, calls)));
            }
        }
        for (function, &Subject { span, ref unseen, .. }) in subjects {
            self.shown.insert(function);
            self.wanted.retain(|wanted| {
                wanted.function != function || wanted.span.last < span.first || wanted.span.first > span.last
            });
            let remark = match claims.get(&function).filter(|claim| claim.calls.is_some() || !claim.ranges.is_empty()) {
                Some(claim) => self
                    .take_lines(session, function, span, unseen, claim)
                    .filter(|_| self.asked_again.insert((function, span))),
                None => Some("Your last reply left this out.".into()),
            };
            self.wanted.extend(remark.map(|remark| Wanted { function, span, remark }));
        }
        rankings
    }

    fn take_instances(&mut self, catalog: &Catalog, function: usize, parts: &[&Claim]) {
        let ids = &catalog.functions[function].ids;
        let is_instance =
            |claim: &Claim| claim.functions.len() < ids.len() && claim.functions.iter().all(|id| ids.contains(id));
        // A forecast names one body by its symbol, and all the rest by the template's name.
        let can_be_stored = parts.iter().filter(|claim| claim.functions.len() > 1).count() <= 1;
        let repaired = |&claim: &&Claim| {
            let mut claim = claim.clone();
            checks::repair(catalog, function, &mut claim.ranges, true);
            claim
        };
        if can_be_stored && parts.iter().all(|claim| is_instance(claim)) {
            self.instances.insert(function, parts.iter().map(repaired).collect());
        } else {
            self.instances.remove(&function);
        }
    }

    /// Returns what is wrong with the claim, if it is worth asking again.
    fn take_lines(
        &mut self,
        session: &mut Session,
        function: usize,
        span: Span,
        unseen: &[RangeInclusive<u32>],
        claim: &Claim,
    ) -> Option<String> {
        let mut ranges: Vec<LineRange> = claim.ranges.iter().filter_map(|range| span.clip(range)).collect();
        if span != Span::WHOLE && ranges.is_empty() && claim.calls != Some(0.0) {
            return Some("Your last reply gave no range for these lines.".into());
        }
        let body = session.catalog.functions[function].body;
        let says_enough = !claim.branches.is_empty() || branches_by_line(body).is_empty();
        if ranges.is_empty() && says_enough && claim.calls != Some(0.0) {
            ranges.push(LineRange { first: body.line, last: body.end_line, per_call: 1.0 });
        }
        self.take_details(body, function, span, unseen, claim);
        let verdict = checks::repair(session.catalog, function, &mut ranges, span == Span::WHOLE);
        session.reliability.contradict(verdict.contradictions);
        // The parts of a long function may each assume other calls. Their totals are what counts.
        let settled = self
            .calls
            .get(&function)
            .filter(|&&calls| calls > 0.0 && span != Span::WHOLE && self.lines.contains_key(&function));
        match (settled, claim.calls) {
            (Some(settled), Some(calls)) => ranges.iter_mut().for_each(|range| range.per_call *= calls / settled),
            (_, calls) => self.calls.extend(calls.map(|calls| (function, calls))),
        }
        self.learn_lines(function, span, ranges);
        verdict.diagnostic
    }

    fn take_details(
        &mut self,
        body: &Function,
        function: usize,
        span: Span,
        unseen: &[RangeInclusive<u32>],
        claim: &Claim,
    ) {
        let (details, blocks) = (self.details.entry(function).or_default(), branches_by_line(body));
        details.branches.retain(|branches| !span.holds(branches.line));
        details.targets.retain(|target| !span.holds(target.line));
        details.estimated.retain(|lines| !span.holds(*lines.start()));
        // With another number of probabilities than of tests, there is no telling which is meant for which.
        let fitting = claim.branches.iter().filter(|it| blocks.get(&it.line).map(Vec::len) == Some(it.edges.len()));
        details.branches.extend(fitting.filter(|branches| span.holds(branches.line)).cloned());
        details.targets.extend(claim.targets.iter().filter(|target| span.holds(target.line)).cloned());
        let runs = |lines: &&RangeInclusive<u32>| per_line(&claim.ranges, *lines.start(), *lines.start())[0] > 0.0;
        details.estimated.extend(unseen.iter().filter(|lines| !lines.is_empty()).filter(runs).cloned());
    }
}

/// The calls of all the instances of a template, with the lines of the one that is called most.
fn joined(parts: &[&Claim]) -> Option<Claim> {
    let weight = |claim: &Claim| (claim.has_lines(), claim.calls.unwrap_or(0.0) as u64);
    let calls = parts.iter().filter_map(|claim| claim.calls).reduce(|a, b| a + b);
    parts.iter().max_by_key(|claim| weight(claim)).map(|&claim| Claim { calls, ..claim.clone() })
}
