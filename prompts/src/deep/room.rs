//! How large the prompts of `deep` may be.

use dynamis_llm::BYTES_PER_TOKEN;
use minijinja::Value;

use crate::session::Session;

/// The tokens of one workload's prompts. The rest of the budget is for replies and reasoning, which vary by model.
const PLANNED_TOKENS: usize = 90_000;
/// A budget of more than this many plans buys more reading.
const PLANS_IN_A_BUDGET: usize = 5;
/// After the survey, the notes say more about a large input than an excerpt does.
const LONGEST_EXCERPT: usize = 700;

/// The bytes that all prompts are meant to have.
pub fn planned(session: &Session) -> usize {
    PLANNED_TOKENS.max(session.job.budget / PLANS_IN_A_BUDGET).saturating_mul(BYTES_PER_TOKEN)
}

/// The workload, for a prompt after the survey.
pub fn brief(session: &Session, room: usize) -> Value {
    session.common_with_excerpts(room / 12, LONGEST_EXCERPT)
}

/// The size of one prompt. A small budget is spent on a few prompts that are still of some use.
pub fn room(session: &Session) -> usize {
    session.room(4).max(session.room(1).min(7000))
}
