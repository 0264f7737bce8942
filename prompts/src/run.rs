//! A job from start to end: one session for each workload, and their findings as one forecast.

use std::cell::RefCell;

use dynamis_forecast::{Claims, Forecast, PhysicalLines, StatedWorkload};
use dynamis_llm::{Model, Reply, Request};
use dynamis_predictor::predict;

use crate::catalog::Catalog;
use crate::merge::{Weighted, merge};
use crate::session::Session;
use crate::show::anonymous::Anonymiser;
use crate::show::definitions::Definitions;
use crate::{Error, Finding, Job, Outcome, SampledWorkload, Strategy, deep, ranking};

/// A forecast that is doubted this much would change nothing.
const USELESS: f64 = 0.95;

impl Job<'_> {
    pub fn forecast(&self, model: &dyn Model) -> Result<Outcome, Error> {
        let strategy = match self.strategy {
            Strategy::Deep => deep::forecast,
            Strategy::AllAtOnce => ranking::all_at_once,
            Strategy::Phased => ranking::phased,
        };
        let (findings, mut outcome) = self.ask(model, &self.workloads, &strategy)?;
        let weighted = |(finding, workload): (&Finding, &SampledWorkload)| {
            let profile = predict(self.program, &finding.claims, &workload.for_estimate()).profile;
            let calls = profile.functions.iter().map(|function| function.calls.unwrap_or(0.0)).collect();
            Weighted { weight: workload.weight, claims: finding.claims.clone(), calls }
        };
        let claims = match &findings[..] {
            [only] => only.claims.clone(),
            _ => merge(self.program, &findings.iter().zip(&self.workloads).map(weighted).collect::<Vec<_>>()),
        };
        outcome.forecast = Forecast {
            strategy: self.strategy.name().into(),
            workloads: self.workloads.iter().map(stated).collect(),
            exclude: self.clearance.exclude.clone(),
            anonymised: self.anonymise,
            ..Forecast::from_claims(self.program, &claims)
        };
        outcome.steps = findings.into_iter().next().and_then(|finding| finding.steps);
        Ok(outcome)
    }

    /// Asks about the functions that have changed since `earlier`, and forgets those that are gone.
    pub fn update(&self, earlier: &Forecast, model: &dyn Model) -> Result<Outcome, Error> {
        let changed = earlier.staleness(self.program).changed;
        let mut claims = earlier.match_to(self.program).claims;
        let update = |session: &mut Session| deep::update(session, &claims, &changed);
        let (findings, mut outcome) = self.ask(model, &[combined(&self.workloads)], &update)?;
        let answered = &findings[0].claims;
        claims.functions.retain(|claim| !changed.iter().any(|changed| changed.functions.contains(&claim.functions[0])));
        claims.functions.extend(answered.functions.iter().cloned());
        let share = answered.functions.len() as f64 / claims.functions.len().max(1) as f64;
        claims.doubt = claims.doubt.max(share * answered.doubt);

        outcome.forecast =
            Forecast { exclude: self.clearance.exclude.clone(), ..earlier.with_claims(self.program, &claims) };
        // What got no answer stays stale, so that the next update asks again.
        let is_answered = |id| answered.functions.iter().any(|claim| claim.functions.contains(id));
        for changed in changed.iter().filter(|changed| !is_answered(&changed.functions[0])) {
            outcome.notes.push(format!("{} is still stale", changed.earlier.function.name));
            outcome.forecast.functions.push(changed.earlier.clone());
        }
        outcome.forecast.functions.sort_by(|a, b| a.function.cmp(&b.function));
        Ok(outcome)
    }

    /// The prompts that a run would send if the replies agreed with the static estimate.
    pub fn preview(&self, earlier: Option<&Forecast>) -> Result<Vec<Request>, Error> {
        let recorder = Recorder::default();
        let workloads = if earlier.is_some() { vec![combined(&self.workloads)] } else { self.workloads.clone() };
        self.with_sessions(&recorder, &workloads, |sessions| {
            sessions.iter_mut().try_for_each(|session| match (earlier, self.strategy) {
                (Some(earlier), _) => deep::preview_update(
                    session,
                    &earlier.match_to(self.program).claims,
                    &earlier.staleness(self.program).changed,
                ),
                (None, Strategy::Deep) => deep::preview(session),
                (None, Strategy::AllAtOnce) => ranking::all_at_once(session).map(drop),
                (None, Strategy::Phased) => ranking::phased(session).map(drop),
            })
        })?;
        Ok(recorder.0.into_inner())
    }

    /// The workloads go on together, so that an exchange hands out the prompts of all of them at once.
    fn ask(
        &self,
        model: &dyn Model,
        workloads: &[SampledWorkload],
        strategy: &dyn Fn(&mut Session) -> Result<Finding, Error>,
    ) -> Result<(Vec<Finding>, Outcome), Error> {
        self.with_sessions(model, workloads, |sessions| {
            let (mut findings, mut pending) = (Vec::new(), Vec::new());
            let mut outcome = Outcome {
                forecast: Forecast::default(),
                steps: None,
                requests: Vec::new(),
                tokens: 0,
                notes: Vec::new(),
            };
            for session in sessions {
                match strategy(session) {
                    Ok(finding) => findings.push(judged(finding, session, model)?),
                    Err(Error::Model(dynamis_llm::Error::Waiting(prompts))) => pending.extend(prompts),
                    Err(error) => return Err(error),
                }
                outcome.tokens += session.spent;
                outcome.requests.append(&mut session.asked);
                outcome.notes.extend(session.warnings.drain(..).take(3).chain(session.reliability.report.notes()));
            }
            if pending.is_empty() { Ok((findings, outcome)) } else { Err(dynamis_llm::Error::Waiting(pending).into()) }
        })
    }

    fn with_sessions<T>(
        &self,
        model: &dyn Model,
        workloads: &[SampledWorkload],
        work: impl FnOnce(&mut [Session]) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let program = &*PhysicalLines::new(self.program).program();
        let files = self.clearance.files(program);
        let anonymiser = self.anonymise.then(|| Anonymiser::new(program, &self.name));
        let anonymised = anonymiser.as_ref().map(|anonymiser| anonymiser.program(program));
        let (definitions, workloads) = match &anonymiser {
            Some(anonymiser) => (
                Definitions::of(files.map(|file| anonymiser.source(file)).collect::<Vec<_>>().iter()),
                workloads.iter().map(|workload| anonymiser.workload(workload)).collect(),
            ),
            None => (Definitions::of(files), workloads.to_vec()),
        };
        let catalog = Catalog::new(program, anonymised.as_ref().unwrap_or(program), &self.clearance);
        if catalog.functions.is_empty() {
            return Err(Error::NoFunctions);
        }
        let session = |(workload, number)| {
            Session::new(self, (&catalog, &definitions), model, workload, (number, workloads.len()))
        };
        work(&mut workloads.iter().zip(1..).map(session).collect::<Vec<_>>())
    }
}

/// Adds the doubt. Useless replies are dropped from the cache, so that another run is another try.
fn judged(mut finding: Finding, session: &Session, model: &dyn Model) -> Result<Finding, Error> {
    let is_empty = finding.claims == Claims::default();
    finding.claims.doubt = session.reliability.doubt();
    if session.asked.is_empty() || !is_empty && finding.claims.doubt < USELESS {
        return Ok(finding);
    }
    session.asked.iter().try_for_each(|request| model.forget(request))?;
    let problems = session.warnings.iter().take(1).cloned().chain(session.reliability.report.notes());
    Err(Error::Unusable(problems.map(|problem| format!("; {problem}")).collect()))
}

fn stated(workload: &SampledWorkload) -> StatedWorkload {
    let samples = workload.samples.iter().map(|sample| sample.name.clone()).collect();
    StatedWorkload { weight: workload.weight, description: workload.description.clone(), samples }
}

/// The counts of a merged forecast are those of a mix, so an update asks about the mix.
fn combined(workloads: &[SampledWorkload]) -> SampledWorkload {
    if let [only] = workloads {
        return only.clone();
    }
    let parts = workloads.iter().map(|workload| format!("\nWith weight {}: {}", workload.weight, workload.description));
    SampledWorkload {
        weight: 1.0,
        description: format!("The weighted mean of these runs.{}", parts.collect::<String>()),
        samples: workloads.iter().flat_map(|workload| workload.samples.clone()).collect(),
    }
}

/// Keeps what it is asked, and answers nothing.
#[derive(Default)]
struct Recorder(RefCell<Vec<Request>>);

impl Model for Recorder {
    fn ask(&self, requests: &[&Request], _budget: usize) -> Result<Vec<Reply>, dynamis_llm::Error> {
        let is_planned = |request: &Request| !request.name.contains("penalty");
        self.0.borrow_mut().extend(requests.iter().copied().filter(|request| is_planned(request)).cloned());
        let tokens = |request: &Request| if is_planned(request) { request.tokens() * 5 / 4 } else { 0 };
        Ok(requests.iter().map(|request| Reply { tokens: Some(tokens(request)), ..Reply::default() }).collect())
    }
}
