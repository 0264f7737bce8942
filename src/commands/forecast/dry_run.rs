//! What would be sent: in full for `forecast --dry-run`, and as a size before any other run.

use std::io::{self, Write};

use anyhow::Result;
use dynamis_forecast::{Forecast, rounded};
use dynamis_llm::Request;
use dynamis_prompts::{Job, Strategy};

use crate::commands::Outcome;

/// Replies add about this part of the prompts.
const PROMPTS_PER_REPLY: usize = 5;

/// If the prompts cannot be made, the run itself says why.
pub fn announce(job: &Job, earlier: Option<&Forecast>) {
    let Ok(requests) = job.preview(earlier) else { return };
    let prompts: usize = requests.iter().map(Request::tokens).sum();
    let expected = rounded((prompts + prompts / PROMPTS_PER_REPLY) as f64, 2).min(job.budget as f64);
    eprintln!("Expect about {expected} tokens, and the model's reasoning. The limit is {} (--budget).", job.budget);
}

pub fn show(job: &Job, earlier: Option<&Forecast>) -> Result<Outcome> {
    let (requests, mut out) = (job.preview(earlier)?, io::stdout().lock());
    for request in &requests {
        writeln!(out, "===== {}: about {} tokens =====\n{}", request.name, request.tokens(), request.prompt)?;
    }
    eprintln!("Nothing was sent. A run would send {}.", size(requests.iter()));
    if job.strategy == Strategy::Deep && earlier.is_none() {
        eprintln!(
            "The replies decide which functions are read after the survey, from any file that is not excluded. \
             Prompts and replies together stay within about {} tokens (--budget).",
            job.budget
        );
    }
    Ok(Outcome::Done)
}

pub fn size<'a>(requests: impl ExactSizeIterator<Item = &'a Request>) -> String {
    let (count, plural) = (requests.len(), if requests.len() == 1 { "" } else { "s" });
    format!("{count} prompt{plural} of about {} tokens", requests.map(Request::tokens).sum::<usize>())
}
