//! Reads a model's raw reply. Nothing fails: what cannot be read is prose.

use super::{lines, ranking};
use crate::{Answer, pattern};

/// Reads rankings and line answers, bare or inside prose, fences and thinking tags.
pub fn parse_answer(reply: &str) -> Answer {
    Answer::of_reply(reply, false)
}

impl Answer {
    /// As [`parse_answer`]. A reply that `is_stopped` is cut off even if its text does not show it.
    pub fn of_reply(reply: &str, is_stopped: bool) -> Self {
        let text = without_thinking(reply).replace("\r\n", "\n").replace('\r', "\n");
        let text = text.replace(['\u{a0}', '\u{feff}'], " ");
        let ends_in_fence = text.matches("```").count() % 2 == 1 && !text.trim_end().ends_with("```");
        let ends_in_json = ranking::ends_in_json(&text);
        if !is_stopped && !ends_in_fence && !ends_in_json {
            return read(&text);
        }
        // The last name may be the start of another, and the last entry's missing ranges would mean "once per call".
        let mut answer = read(text.trim_end_matches(|letter: char| letter.is_alphanumeric() || letter == '_'));
        answer.entries.pop();
        Self { cut_off: true, ..answer }
    }
}

fn read(text: &str) -> Answer {
    let mut answer = lines::parse(text);
    // Beside a line answer, a bulleted list is commentary.
    let lists = || answer.entries.is_empty().then(|| ranking::from_lists(text));
    (answer.by_calls, answer.by_time) = ranking::from_json(text).or_else(lists).unwrap_or_default();
    answer
}

/// Drops a model's reasoning. Some servers send only the closing tag, and a cut-off reply has only the opening one.
pub fn without_thinking(reply: &str) -> String {
    let (mut kept, mut from, mut thinking) = (String::new(), 0, false);
    for tag in pattern!(r"(?i)[<\[]/?(?:think|thinking|thought|reasoning)[>\]]").find_iter(reply) {
        let closes = tag.as_str().contains('/');
        match (thinking, closes) {
            (false, true) => kept.clear(),
            (false, false) => kept.push_str(&reply[from..tag.start()]),
            (true, _) => {}
        }
        (from, thinking) = (tag.end(), !closes);
    }
    if thinking { kept } else { kept + &reply[from..] }
}
