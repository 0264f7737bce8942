//! The `deep` strategy: a survey, and a few rounds of reading the hot functions, the last of which reviews the ranking.
//!
//! Speed comes from the lines of a few hundred functions, and the static estimate knows poorly which those are. So
//! the survey names the hot set from the workload. Each round then predicts the profile from all that has been said,
//! and shows the functions that it depends on most and whose lines are still unknown. The answers for a caller's
//! lines move the calls of its callees, which draws the next round down the hot call graph. A round's prompts do not
//! depend on each other, and what was missing or impossible in one round is asked again in the next.

mod callers;
mod checks;
mod knowledge;
mod lines;
mod review;
mod room;
mod selection;
mod survey;

use dynamis_forecast::{Changed, Claim, Claims, LineRange, per_line};

use self::knowledge::{Knowledge, Wanted};
use self::room::room;
use crate::merge::as_ranges;
use crate::question::Span;
use crate::session::{Response, Session};
use crate::show::{count, fitting};
use crate::{Error, Finding, ranking};

pub fn forecast(session: &mut Session) -> Result<Finding, Error> {
    let mut knowledge = Knowledge::default();
    for heard in session.insist("1-survey", survey::plan)? {
        knowledge.notes = survey::notes(&heard.text, room(session));
        knowledge.absorb(session, &heard);
    }
    if knowledge.claims(session.catalog) == Claims::default() {
        return Ok(Finding { claims: Claims::default(), steps: None });
    }
    for round in 1..session.job.rounds {
        let heard = read(session, &mut knowledge, round)?;
        if !heard.iter().any(|heard| heard.matched.report.names > 0) {
            if !knowledge.has_lines() {
                return Ok(Finding { claims: knowledge.claims(session.catalog), steps: None });
            }
            break;
        }
    }
    read_and_review(session, &mut knowledge)?;
    Ok(Finding { claims: knowledge.claims(session.catalog), steps: None })
}

pub fn preview(session: &mut Session) -> Result<(), Error> {
    let mut knowledge = Knowledge::default();
    session.round("1-survey", survey::plan)?;
    for round in 1..=session.job.rounds {
        read(session, &mut knowledge, round)?;
        knowledge.wanted.clear();
    }
    Ok(())
}

fn read_and_review(session: &mut Session, knowledge: &mut Knowledge) -> Result<(), Error> {
    let number = session.job.rounds + 1;
    let name = format!("{number}-lines");
    let heard = session.round(&name, |session| {
        let mut questions = lines::plan(session, knowledge, &name, Some(1))?;
        let asked = usize::from(!questions.is_empty());
        if knowledge.has_lines() || asked > 0 {
            for repeat in asked..session.job.repeats {
                questions.push(review::alone(session, knowledge, &format!("{number}-review-{}", repeat + 1))?);
            }
        }
        Ok(questions)
    })?;
    let mut reviews = Vec::new();
    for heard in &heard {
        // A repeat has only a vote in the ranking.
        let is_repeat = heard.question.is_review && !reviews.is_empty();
        let rankings = if is_repeat { session.weigh(heard) } else { knowledge.absorb(session, heard) };
        reviews.extend(heard.question.is_review.then_some(rankings));
    }
    if knowledge.has_lines() {
        // The survey's rankings were made before any reading, so the counts are better than they are.
        let of_kind = |kind: usize| reviews.iter().map(|rankings| rankings[kind].clone()).collect::<Vec<_>>();
        knowledge.rankings = [0, 1].map(|kind| ranking::median(&of_kind(kind)));
    }
    Ok(())
}

fn read(session: &mut Session, knowledge: &mut Knowledge, round: usize) -> Result<Vec<Response>, Error> {
    let (name, rounds_left) = (format!("{}-lines", round + 1), session.job.rounds + 1 - round);
    ask_for_lines(session, knowledge, &name, Some(rounds_left))
}

/// With no `rounds_left`, it asks only for what is wanted already.
fn ask_for_lines(
    session: &mut Session,
    knowledge: &mut Knowledge,
    name: &str,
    rounds_left: Option<usize>,
) -> Result<Vec<Response>, Error> {
    let heard = session.round(name, |session| lines::plan(session, knowledge, name, rounds_left))?;
    let replies = heard.len();
    for heard in &heard {
        knowledge.absorb(session, heard);
        let notes = survey::later_notes(&heard.text, room(session) / replies);
        knowledge.notes = format!("{}\n{notes}", knowledge.notes).trim().to_owned();
    }
    Ok(heard)
}

/// The claims of the changed functions that the model answered for.
pub fn update(session: &mut Session, claims: &Claims, changed: &[Changed]) -> Result<Finding, Error> {
    let mut knowledge = before_update(session, claims, changed);
    for name in ["1-update", "2-update"] {
        ask_for_lines(session, &mut knowledge, name, None)?;
    }
    let changed_functions: Vec<_> =
        changed.iter().map(|changed| session.catalog.position(changed.functions[0])).collect();
    let answered = changed.iter().filter_map(|changed| {
        let function =
            session.catalog.position(changed.functions[0]).filter(|&function| knowledge.is_read(function))?;
        let claim = knowledge.claim(session.catalog, function);
        // The answer is about the whole template, so an instance keeps its own calls.
        let is_split = changed_functions.iter().filter(|&&other| other == Some(function)).count() > 1;
        let calls = if is_split { changed.earlier.calls } else { claim.calls };
        Some(Claim { functions: changed.functions.clone(), calls, ..claim })
    });
    Ok(Finding { claims: Claims { functions: answered.collect(), ..Claims::default() }, steps: None })
}

pub fn preview_update(session: &mut Session, claims: &Claims, changed: &[Changed]) -> Result<(), Error> {
    ask_for_lines(session, &mut before_update(session, claims, changed), "1-update", None).map(drop)
}

/// All that still holds, the untouched pieces of long functions included. The gaps between those are wanted.
fn before_update(session: &Session, claims: &Claims, changed: &[Changed]) -> Knowledge {
    let mut knowledge = Knowledge::of(session.catalog, claims);
    for Changed { functions, earlier, kept } in changed {
        let Some(function) = session.catalog.position(functions[0]) else { continue };
        let body = session.catalog.functions[function].body;
        knowledge.forget_lines(function);
        let mut gaps = Vec::new();
        let (mut old_next, mut next) = (0, body.line);
        for piece in kept.iter().filter(|_| !earlier.ranges.is_empty()) {
            let first = body.line + piece.new;
            let last = first + piece.length - 1;
            let counts = per_line(&earlier.ranges, piece.old, piece.old + piece.length - 1);
            knowledge.learn_lines(function, Span { first, last }, as_ranges(&counts, first));
            gaps.push((Span { first: next, last: first - 1 }, old_next));
            (old_next, next) = (piece.old + piece.length, last + 1);
        }
        gaps.push((Span { first: next, last: body.end_line }, old_next));
        for (span, old_first) in gaps.into_iter().filter(|(span, _)| span.first <= span.last) {
            let before =
                as_ranges(&per_line(&earlier.ranges, old_first, old_first + span.last - span.first), span.first);
            let show = |range: &LineRange| format!("{}-{} {}", range.first, range.last, count(range.per_call));
            let remark = match earlier.ranges.is_empty() {
                true => String::new(),
                false => format!(
                    "Edited since your last answer, whose line numbers may now be off: {}",
                    fitting(before.iter().map(show), "; ", 1200)
                ),
            };
            knowledge.wanted.push(Wanted { function, span: span.within(body), remark });
        }
    }
    knowledge
}
