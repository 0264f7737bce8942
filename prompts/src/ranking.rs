//! The paper's two ways to ask for the 15 hottest functions: all the facts at once, or step by step.

use std::collections::BTreeSet;

use dynamis_forecast::Claims;
use minijinja::{Value, context};

use crate::catalog::Catalog;
use crate::question::Question;
use crate::session::{Response, Session};
use crate::show::facts::Facts;
use crate::show::shortened;
use crate::steps::{Step, Steps};
use crate::{Error, Finding};

const LAST_STEP: usize = 11;
/// Left free in a prompt, for the penalty prompts that may follow it.
const PENALTY_ROOM: usize = 1300;

pub fn all_at_once(session: &mut Session) -> Result<Finding, Error> {
    let heard = session.insist("ranking", |session| Ok(repeated(session, "ranking", all_at_once_prompt(session)?)))?;
    Ok(Finding { claims: checked_claims(session, &heard), steps: None })
}

pub fn all_at_once_prompt(session: &Session) -> Result<String, Error> {
    let room = session.room(session.job.repeats);
    let (common, facts) = (session.common(room / 6), Facts::new(session.catalog, &session.estimate));
    let render = |[comments, recursive, closure, outside_closure, source]: [&str; 5]| {
        let parts = context! { comments, recursive, loop_closure_with_depths => closure, outside_closure, source };
        session.render("all-at-once.txt", &common, parts)
    };
    let mut left = room.saturating_sub(render(["."; 5])?.len() + PENALTY_ROOM.min(room / 20));
    let mut take = |share: f64, part: &dyn Fn(usize) -> String| {
        let text = part((left as f64 * share) as usize);
        left = left.saturating_sub(text.len());
        text
    };
    let comments = take(0.04, &|room| facts.comments(room));
    let recursive = take(0.1, &|room| facts.recursive(room));
    let closure = take(0.95, &|room| facts.loop_closure_with_depths(room));
    let outside = take(0.5, &|room| facts.outside_closure(room));
    render([&comments, &recursive, &closure, &outside, &take(1.0, &|room| facts.source(room))])
}

/// Each repeat is a conversation of its own.
pub fn phased(session: &mut Session) -> Result<Finding, Error> {
    let mut conversations: Vec<Vec<(usize, String)>> = vec![Vec::new(); session.job.repeats];
    let (mut steps, mut last) = (Steps::default(), Vec::new());
    for step in 1..=LAST_STEP {
        let name = format!("step{step:02}");
        let plan = |session: &Session| {
            let mut questions = repeated(session, &name, phased_prompt(session, step, true)?);
            for (question, conversation) in questions.iter_mut().zip(&conversations) {
                question.request.earlier = history(session, conversation, question.request.prompt.len())?;
            }
            Ok(questions)
        };
        // Before it has seen the functions, a model that names none of them is guessing, not evading.
        let heard = if step <= 2 { session.round(&name, plan)? } else { session.insist(&name, plan)? };
        if heard.is_empty() {
            session.warnings.push(format!("the budget ran out before step {step} of {LAST_STEP}"));
            break;
        }
        conversations
            .iter_mut()
            .zip(&heard)
            .for_each(|(conversation, heard)| conversation.push((step, heard.text.clone())));
        if step == 1 {
            steps.domain = shortened(&heard[0].text.split_whitespace().collect::<Vec<_>>().join(" "), 700)
                .replace(char::is_control, "");
            continue;
        }
        let by_calls = median(&heard.iter().map(|heard| session.rankings(heard)[0].clone()).collect::<Vec<_>>());
        steps.steps.push(Step::new(step, session.job.program, session.catalog, &by_calls));
        if !by_calls.is_empty() || last.is_empty() {
            last = heard;
        }
    }
    Ok(Finding { claims: checked_claims(session, &last), steps: Some(steps) })
}

fn checked_claims(session: &mut Session, heard: &[Response]) -> Claims {
    let longer = |[by_calls, by_time]: [Vec<usize>; 2]| if by_calls.is_empty() { by_time } else { by_calls };
    let repeats: Vec<_> = heard.iter().map(|heard| longer(session.rankings(heard))).collect();
    session.reliability.weigh_repeats(session.catalog, &repeats);
    ranking_claims(session.catalog, &median_of(session, heard))
}

pub fn phased_prompt(session: &Session, step: usize, with_attachments: bool) -> Result<String, Error> {
    type Attachment = (&'static str, fn(&Facts, usize) -> String);
    const UNIVERSE: Attachment = ("All functions, by file", |facts, room| facts.universe(room));
    const GRAPH: Attachment =
        ("Each function, the number of its callees, and the callees", |facts, room| facts.call_graph(room));
    const CLOSURE: Attachment =
        ("Each function, the number that it can reach, and those", |facts, room| facts.transitive_closure(room));
    const RECURSIVE: Attachment = ("Recursive functions", |facts, room| facts.recursive(room));
    const LOOPS: Attachment =
        ("The loop closure: functions reached from inside a loop", |facts, room| facts.loop_closure(room));
    const DEPTHS: Attachment =
        ("Loop depth: the most loops around each function on a path from the entry", |facts, room| {
            facts.loop_depths(room)
        });
    let attached: &[Attachment] = match step {
        3 | 4 => &[UNIVERSE],
        5 => &[GRAPH],
        6 => &[CLOSURE],
        7 => &[RECURSIVE],
        8 => &[LOOPS],
        9 => &[RECURSIVE, LOOPS],
        10 => &[DEPTHS],
        11 => &[RECURSIVE, LOOPS, DEPTHS],
        _ => &[],
    };
    let (room, facts) = (phased_room(session), Facts::new(session.catalog, &session.estimate));
    let show = |&(title, text): &Attachment| context! { title, text => text(&facts, room / 2 / attached.len()) };
    let attachments: Value = attached.iter().filter(|_| with_attachments).map(show).collect();
    let comments = if step == 1 { facts.comments(room / 20) } else { String::new() };
    session.render(
        "phased.txt",
        &session.common(if step == 1 { room / 12 } else { 0 }),
        context! { step, comments, attachments },
    )
}

fn phased_room(session: &Session) -> usize {
    session.room(LAST_STEP * session.job.repeats)
}

/// As much of the conversation as fits: the first step always, then the latest ones, in brief if need be.
fn history(session: &Session, conversation: &[(usize, String)], prompt: usize) -> Result<Vec<(String, String)>, Error> {
    let room = phased_room(session);
    let mut left = room.saturating_sub(prompt + PENALTY_ROOM.min(room / 20));
    let mut turns = Vec::new();
    for (step, reply) in conversation.iter().take(1).chain(conversation.iter().skip(1).rev()) {
        // The answer stands at the end of a reply.
        let reply = reply[reply.ceil_char_boundary(reply.len().saturating_sub(room / 30))..].trim();
        let reply = if reply.is_empty() { "(nothing)" } else { reply };
        for with_attachments in [true, false] {
            let prompt = phased_prompt(session, *step, with_attachments)?;
            let rest = left.checked_sub(prompt.len() + reply.len() + 40).or((*step == 1).then_some(0));
            if let Some(rest) = rest {
                left = rest;
                turns.push((*step, (prompt, reply.to_owned())));
                break;
            }
        }
    }
    turns.sort();
    Ok(turns.into_iter().map(|(_, turn)| turn).collect())
}

pub fn repeated(session: &Session, name: &str, prompt: String) -> Vec<Question> {
    let name = |repeat| if session.job.repeats > 1 { format!("{name}-{repeat}") } else { name.to_owned() };
    (1..=session.job.repeats).map(|repeat| session.question(&name(repeat), prompt.clone())).collect()
}

/// The rankings by calls and by time that the replies have in the middle.
fn median_of(session: &mut Session, heard: &[Response]) -> [Vec<usize>; 2] {
    let each: Vec<_> = heard.iter().map(|heard| session.weigh(heard)).collect();
    [0, 1].map(|kind| median(&each.iter().map(|rankings| rankings[kind].clone()).collect::<Vec<_>>()))
}

/// Orders functions by their median place, and ties by their mean place. A list that lacks one puts it last.
pub fn median(rankings: &[Vec<usize>]) -> Vec<usize> {
    let length = rankings.iter().map(Vec::len).max().unwrap_or(0);
    let mut named: Vec<usize> = rankings.iter().flatten().copied().collect::<BTreeSet<_>>().into_iter().collect();
    named.sort_by_cached_key(|function| {
        let place = |ranking: &Vec<usize>| ranking.iter().position(|other| other == function).unwrap_or(length);
        let mut places: Vec<usize> = rankings.iter().filter(|ranking| !ranking.is_empty()).map(place).collect();
        places.sort();
        (places[(places.len() - 1) / 2] + places[places.len() / 2], places.iter().sum::<usize>())
    });
    named.truncate(length);
    named
}

pub fn ranking_claims(catalog: &Catalog, rankings: &[Vec<usize>; 2]) -> Claims {
    let ids = |ranking: &Vec<usize>| ranking.iter().map(|&function| catalog.functions[function].ids.clone()).collect();
    Claims { by_calls: ids(&rankings[0]), by_time: ids(&rankings[1]), ..Claims::default() }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_median_outvotes_one_odd_ranking_and_ignores_a_refusal() {
        assert_eq!(super::median(&[vec![9, 2, 1], vec![1, 2, 3], vec![], vec![1, 3, 2]]), [1, 2, 3]);
    }
}
