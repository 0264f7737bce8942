//! The questions about one workload: their room, their budget, and what came of them.

use dynamis_forecast::{Answer, Claims, Matched, without_thinking};
use dynamis_llm::{BYTES_PER_TOKEN, Model, Reply, Request};
use minijinja::{Value, context};

use crate::catalog::{Catalog, Outlook};
use crate::question::Question;
use crate::reliability::{Reliability, may_repeat};
use crate::show::definitions::Definitions;
use crate::show::{samples, shortened, wrapped};
use crate::{Error, Job, SampledWorkload};

/// A prompt and its reply, as a multiple of the prompt.
pub const WITH_REPLY: f64 = 4.0 / 3.0;

/// A reply, read.
pub struct Response {
    pub question: Question,
    /// Without the model's thinking.
    pub text: String,
    pub answer: Answer,
    pub matched: Matched,
    /// The budget cut it off or left it unasked, which is no fault of the model.
    out_of_budget: bool,
}

pub struct Session<'a> {
    pub job: &'a Job<'a>,
    pub catalog: &'a Catalog<'a>,
    pub definitions: &'a Definitions,
    pub workload: &'a SampledWorkload,
    /// With no claims.
    pub estimate: Outlook,
    pub reliability: Reliability,
    /// In tokens.
    pub spent: usize,
    pub asked: Vec<Request>,
    pub warnings: Vec<String>,
    model: &'a dyn Model,
    /// Tells this workload's requests from another's.
    prefix: String,
    budget: usize,
    /// Some reply has named a function.
    has_answer: bool,
}

impl<'a> Session<'a> {
    /// For workload `number` of `count`, which share the budget.
    pub fn new(
        job: &'a Job,
        (catalog, definitions): (&'a Catalog, &'a Definitions),
        model: &'a dyn Model,
        workload: &'a SampledWorkload,
        (number, count): (usize, usize),
    ) -> Self {
        Self {
            job,
            catalog,
            definitions,
            workload,
            estimate: catalog.outlook(&Claims::default(), &workload.for_estimate()),
            reliability: Reliability::default(),
            spent: 0,
            asked: Vec::new(),
            warnings: Vec::new(),
            model,
            prefix: if count > 1 { format!("w{number}-") } else { String::new() },
            budget: job.budget / count,
            has_answer: false,
        }
    }

    /// The bytes of prompts that the rest of the budget pays for, with their replies.
    pub fn spendable(&self) -> usize {
        prompt_bytes(self.budget.saturating_sub(self.spent))
    }

    /// The bytes that one prompt may have, if the budget is to pay for at least `prompts` of them.
    pub fn room(&self, prompts: usize) -> usize {
        prompt_bytes(self.job.context).min(prompt_bytes(self.budget) / prompts)
    }

    /// What every template may use.
    pub fn common(&self, sample_room: usize) -> Value {
        self.common_with_excerpts(sample_room, sample_room)
    }

    /// An input file that does not fit gets only `excerpt_room`, beside its statistics.
    pub fn common_with_excerpts(&self, sample_room: usize, excerpt_room: usize) -> Value {
        context! {
            name => if self.job.anonymise { "" } else { self.job.name.as_str() },
            description => wrapped(&self.workload.description, "> "),
            samples => samples::show_all(&self.workload.samples, sample_room, excerpt_room),
            from_compiler => self.catalog.program.from_compiler,
        }
    }

    pub fn render(&self, template: &str, common: &Value, own: Value) -> Result<String, Error> {
        self.job.templates.render(template, minijinja::value::merge_maps([common.clone(), own]))
    }

    pub fn question(&self, name: &str, prompt: String) -> Question {
        let request = Request { name: format!("{}{name}", self.prefix), earlier: Vec::new(), prompt };
        Question { request, ..Question::default() }
    }

    /// Asks the questions that `plan` makes, as far as the budget goes, unless an earlier run has fixed this round's.
    pub fn round(
        &mut self,
        name: &str,
        plan: impl FnOnce(&Self) -> Result<Vec<Question>, Error>,
    ) -> Result<Vec<Response>, Error> {
        let name = format!("{}{name}", self.prefix);
        let questions: Vec<Question> = match self.model.recall(&name)?.and_then(|note| serde_json::from_str(&note).ok())
        {
            Some(questions) => questions,
            None => {
                let questions = self.affordable(plan(self)?)?;
                self.model.remember(&name, &serde_json::json!(questions).to_string())?;
                questions
            }
        };
        let requests: Vec<&Request> = questions.iter().map(|question| &question.request).collect();
        if !requests.is_empty() {
            (self.job.progress)(&name, &requests);
        }
        let replies = self.model.ask(&requests, self.budget.saturating_sub(self.spent))?;
        let mut heard = Vec::new();
        for (question, reply) in questions.into_iter().zip(replies) {
            heard.push(self.parse(question, reply)?);
        }
        if heard.iter().any(|heard| heard.out_of_budget) {
            if !self.has_answer {
                return Err(Error::BudgetSpent(self.job.budget));
            }
            self.warn(format!("the budget ran out in round {name}, so replies are missing or cut off. Raise --budget"));
        }
        if self.spent > self.budget && !heard.is_empty() {
            self.warn(format!("the server counted {} tokens more than the budget allowed", self.spent - self.budget));
        }
        // A question about lines stays, so that its functions are known to be unread.
        while heard
            .pop_if(|last| last.out_of_budget && last.text.is_empty() && last.question.subjects.is_empty())
            .is_some()
        {}
        Ok(heard)
    }

    /// As [`Self::round`], and then the two penalty prompts for each reply that is evasive or cut off.
    pub fn insist(
        &mut self,
        name: &str,
        plan: impl FnOnce(&Self) -> Result<Vec<Question>, Error>,
    ) -> Result<Vec<Response>, Error> {
        let mut heard = self.round(name, plan)?;
        let mut latest: Vec<_> =
            heard.iter().map(|heard| (heard.question.request.clone(), heard.text.clone())).collect();
        for penalty in ["penalty-1", "penalty-2"] {
            let follow_up = |session: &Self, first: &Request, (last, reply): &(Request, String)| {
                let reply = if reply.trim().is_empty() { "(nothing)".into() } else { shortened(reply, 300) };
                let request = Request {
                    name: format!("{}-{penalty}", first.name),
                    earlier: [last.earlier.clone(), vec![(last.prompt.clone(), reply)]].concat(),
                    prompt: session.job.templates.render(&format!("{penalty}.txt"), context! {})?,
                };
                Ok(Question { request, ..Question::default() })
            };
            let evasive: Vec<usize> = (0..heard.len()).filter(|&at| !heard[at].is_complete()).collect();
            if evasive.is_empty() {
                break;
            }
            let plan = |session: &Self| {
                evasive.iter().map(|&at| follow_up(session, &heard[at].question.request, &latest[at])).collect()
            };
            for (&at, again) in evasive.iter().zip(self.round(&format!("{name}-{penalty}"), plan)?) {
                latest[at] = (again.question.request.clone(), again.text.clone());
                if again.matched.report.names >= heard[at].matched.report.names || again.is_complete() {
                    heard[at] = Response { question: std::mem::take(&mut heard[at].question), ..again };
                }
            }
        }
        Ok(heard)
    }

    /// Counts a reply towards the model's credit, and returns its rankings by calls and by time.
    pub fn weigh(&mut self, heard: &Response) -> [Vec<usize>; 2] {
        self.reliability.weigh_reply(&heard.answer, &heard.matched.report, heard.is_complete() || heard.out_of_budget);
        let mut rankings = self.rankings(heard);
        self.reliability.weigh_ranking(self.catalog, &rankings[0]);
        if self.catalog.all().any(|function| may_repeat(self.catalog, function)) {
            rankings[0].retain(|&function| may_repeat(self.catalog, function));
        }
        rankings
    }

    pub fn rankings(&self, heard: &Response) -> [Vec<usize>; 2] {
        let Claims { by_calls, by_time, .. } = &heard.matched.claims;
        [by_calls, by_time]
            .map(|ranking| ranking.iter().filter_map(|ids| self.catalog.likeliest(ids, &self.estimate)).collect())
    }

    fn affordable(&self, mut questions: Vec<Question>) -> Result<Vec<Question>, Error> {
        let size = |question: &Question| question.request.transcript().len();
        let Some(first) = questions.first().map(size) else { return Ok(questions) };
        let needed = (first.div_ceil(BYTES_PER_TOKEN) as f64 * WITH_REPLY).ceil() as usize;
        let mut total = 0;
        questions.retain(|question| {
            total += size(question);
            total <= self.spendable()
        });
        match self.asked.is_empty() {
            true if first > prompt_bytes(self.job.context) => Err(Error::TooSmall { flag: "--context", needed }),
            true if questions.is_empty() => Err(Error::TooSmall { flag: "--budget", needed }),
            _ => Ok(questions),
        }
    }

    fn parse(&mut self, question: Question, reply: Reply) -> Result<Response, Error> {
        let cost = reply.cost(&question.request);
        self.spent += cost;
        if cost > 0 || !reply.out_of_budget {
            self.asked.push(question.request.clone());
        }
        reply.warning.into_iter().for_each(|warning| self.warn(warning));
        let mut text = without_thinking(&reply.text);
        // A client or a model that repeats the prompt has not answered it.
        if let Some((_, after)) = text.rsplit_once(question.request.prompt.trim()) {
            text = after.to_owned();
        }
        let answer = Answer::of_reply(&text, reply.cut_off);
        if answer.cut_off && !reply.out_of_budget && !text.is_empty() {
            // Only its text may have shown the break, so it may be in the cache.
            self.model.forget(&question.request)?;
            self.warn("a reply was cut off, so its end is left out".into());
        }
        let matched = answer.match_in(&self.catalog.index);
        self.has_answer |= matched.report.names > 0;
        Ok(Response { matched, question, text, answer, out_of_budget: reply.out_of_budget })
    }

    fn warn(&mut self, warning: String) {
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }
}

impl Response {
    pub fn is_complete(&self) -> bool {
        !self.answer.cut_off && !self.matched.report.never_starts && self.matched.report.names > 0
    }
}

fn prompt_bytes(tokens: usize) -> usize {
    (tokens as f64 / WITH_REPLY) as usize * BYTES_PER_TOKEN
}
