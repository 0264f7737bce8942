//! The outer loop (after Magellan): a model rewrites the policy's script, and each valid script is tuned.
//!
//! Only the model's replies and the trials are stored. Prompts, errors and the population all follow from those, so a
//! run that was killed, or that waited days for replies, comes to the same point again by starting over.

mod population;
mod prompt;

use std::collections::HashMap;
use std::ops::Range;

use dynamis_layout::Policy;
use dynamis_llm::{Model, Request};
use dynamis_placement::{Script, ScriptError};

use crate::space::{Pick, Space};
use crate::{Error, Trial, Tuner};

/// A script that fails goes back to the model with its error, until it has had this many attempts.
const ATTEMPTS: u32 = 3;

pub struct Evolution<'a> {
    pub tuner: &'a Tuner<'a>,
    pub model: &'a dyn Model,
    /// Scripts to ask for in all, and at a time.
    pub iterations: u32,
    pub per_round: u32,
    /// For each script.
    pub trials: usize,
    /// What the cost measures, in words for the model.
    pub cost: &'a str,
    pub report: &'a dyn Fn(u32, Step),
}

/// What became of an iteration's script.
pub enum Step<'a> {
    Refused(&'a ScriptError),
    /// With its best cost, if any of its trials scored.
    Tuned(Option<f64>),
}

/// The iteration of each script so far, by the layouts that it gives.
type Behaviours = HashMap<Vec<String>, u32>;

struct Proposal {
    iteration: u32,
    request: Request,
    /// The numbers that were best for its parent.
    numbers: Policy,
    accepted: Option<Space>,
}

impl Evolution<'_> {
    pub fn run(&self) -> Result<(), Error> {
        self.tuner.tune(self.trials)?;
        let plain = self.behaviour(&Space { script: None, parameters: Vec::new() });
        let mut known: Behaviours = plain.into_iter().map(|behaviour| (behaviour, 0)).collect();
        for first in (1..=self.iterations).step_by(self.per_round as usize) {
            self.round(first..first.saturating_add(self.per_round).min(self.iterations + 1), &mut known)?;
        }
        Ok(())
    }

    fn round(&self, iterations: Range<u32>, known: &mut Behaviours) -> Result<(), Error> {
        let mut earlier = self.tuner.study.trials()?;
        earlier.retain(|trial| trial.iteration < iterations.start);
        let ranked = population::ranked(&earlier);
        let parents = population::best_and_different(&ranked);
        let task = prompt::Task { graph: self.tuner.graph, cost: self.cost, trials: self.trials };
        let propose = |(iteration, parent): (u32, &&Trial)| {
            let prompt = prompt::first(&task, iteration, parent, &parents, &ranked, earlier[0].cost.unwrap_or(1.0));
            let request = Request { name: format!("policy-{iteration:02}"), earlier: Vec::new(), prompt };
            Proposal { iteration, request, numbers: parent.policy.numbers, accepted: None }
        };
        // Every other proposal builds on the best.
        let turns = parents.iter().cycle().skip(1).flat_map(|other| [&parents[0], other]);
        let mut proposals: Vec<_> =
            iterations.clone().zip(turns.skip(iterations.start as usize - 1)).map(propose).collect();
        for attempt in 1..=ATTEMPTS {
            self.attempt(attempt, proposals.iter_mut().filter(|it| it.accepted.is_none()).collect(), known)?;
        }
        for Proposal { iteration, numbers, accepted, .. } in proposals {
            let Some(space) = accepted else { continue };
            self.tuner.search(iteration, &space, &[numbers, Policy::default()], self.trials)?;
            let trials = self.tuner.study.trials()?;
            let best = Trial::best(trials.iter().filter(|trial| trial.iteration == iteration));
            (self.report)(iteration, Step::Tuned(best.map(|(_, cost)| cost)));
        }
        Ok(())
    }

    fn attempt(&self, attempt: u32, open: Vec<&mut Proposal>, known: &mut Behaviours) -> Result<(), Error> {
        let study = self.tuner.study;
        let mut unanswered = Vec::new();
        for proposal in &open {
            unanswered.extend(study.reply(proposal.iteration, attempt)?.is_none().then_some(proposal));
        }
        if !unanswered.is_empty() {
            let requests: Vec<_> = unanswered.iter().map(|proposal| &proposal.request).collect();
            let replies = self.model.ask(&requests, dynamis_llm::UNLIMITED)?;
            for (proposal, reply) in unanswered.iter().zip(replies) {
                study.save_reply(proposal.iteration, attempt, &reply.text)?;
            }
        }
        for proposal in open {
            let reply = study.reply(proposal.iteration, attempt)?.unwrap_or_default();
            match self.admit(proposal.iteration, prompt::script_in(&reply), known) {
                Ok(space) => proposal.accepted = Some(space),
                Err(error) => {
                    (self.report)(proposal.iteration, Step::Refused(&error));
                    let request = &mut proposal.request;
                    request.name = format!("policy-{:02}-attempt-{}", proposal.iteration, attempt + 1);
                    request.earlier.push((std::mem::replace(&mut request.prompt, prompt::repair(&error)), reply));
                }
            }
        }
        Ok(())
    }

    fn admit(&self, iteration: u32, source: &str, known: &mut Behaviours) -> Result<Space, ScriptError> {
        let space = Space { parameters: Script::compile(source)?.parameters()?, script: Some(source.into()) };
        match *known.entry(self.behaviour(&space)?).or_insert(iteration) {
            own if own == iteration => Ok(space),
            0 => Err(ScriptError("the script gives the same layouts as no script at all".into())),
            twin => Err(ScriptError(format!("the script gives the same layouts as policy {twin}"))),
        }
    }

    /// The layouts at the start and at both ends of the script's ranges: the same for two spellings of one idea.
    fn behaviour(&self, space: &Space) -> Result<Vec<String>, ScriptError> {
        let picks: [(&str, Pick); 3] =
            [("starting", |it| it.start), ("least", |it| it.least), ("greatest", |it| it.most)];
        let layout =
            |(name, pick): (&str, _)| match Tuner::lay_out(self.tuner.graph, &space.with(Policy::default(), pick)) {
                Ok((_, hash)) => Ok(hash),
                Err(cause) => Err(ScriptError(format!("with each parameter at its {name} value, {cause}"))),
            };
        picks.into_iter().map(layout).collect()
    }
}
