//! The first question of `deep`: what the workload does, and which functions it makes hot.

use dynamis_forecast::pattern;
use minijinja::context;

use super::room;
use crate::Error;
use crate::question::Question;
use crate::session::Session;
use crate::show::facts::Facts;
use crate::show::{fitting, wrapped};

const LONGEST_EXCERPT: usize = 3000;
const LONGEST_LATER_NOTES: usize = 1800;

/// It shows no function for its estimated counts: the estimate is often wrong, and what is hot is read later anyway.
pub fn plan(session: &Session) -> Result<Vec<Question>, Error> {
    let (note_words, hot_set) = (notes_room(room::room(session)) / 8, (room::room(session) / 400).clamp(20, 120));
    let room = room::room(session).min(room::planned(session) / 5);
    let common = session.common_with_excerpts(room / 4, LONGEST_EXCERPT);
    let render = |functions: &str, cases: &str, source: &str| {
        session.render("survey.txt", &common, context! { functions, cases, source, note_words, hot_set })
    };
    let left = (room - room / 50).saturating_sub(render("", ".", ".")?.len());
    let facts = Facts::new(session.catalog, &session.estimate);
    let (cases, source) = (facts.cases(left / 7), facts.start(left / 5));
    let left = left.saturating_sub(cases.len() + source.len());
    let functions = facts.sized_universe(left).unwrap_or_else(|| facts.universe(left - left / 20));
    Ok(vec![session.question("1-survey", render(&functions, &cases, &source)?)])
}

/// The lines of a later reply that add to the notes.
pub fn later_notes(reply: &str, room: usize) -> String {
    let notes = reply.lines().filter(|line| pattern!(r"(?i)^\W*note\W*:").is_match(line));
    fitting(notes.map(|note| wrapped(note, "> ")), "\n", LONGEST_LATER_NOTES.min(notes_room(room) / 3))
}

/// The prose of a reply, quoted for later prompts.
pub fn notes(reply: &str, room: usize) -> String {
    let is_prose = |line: &&str| !pattern!(r#"^\s*(?:[@?{}"\]]|```|$)"#).is_match(line);
    let prose = wrapped(&reply.lines().filter(is_prose).collect::<Vec<_>>().join("\n"), "> ");
    fitting(prose.lines().map(str::to_owned), "\n", notes_room(room) * 5 / 4)
}

fn notes_room(prompt_room: usize) -> usize {
    (prompt_room / 12).min(5600)
}
