//! One round of reading: the chosen functions, whole, shared out among prompts.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use minijinja::context;

use super::callers::callers;
use super::knowledge::{Knowledge, Wanted};
use super::{review, room, selection};
use crate::Error;
use crate::catalog::{Catalog, Outlook, descending};
use crate::question::{Question, Span, Subject};
use crate::session::Session;
use crate::show::definitions::Definitions;
use crate::show::listing::{self, Row};
use crate::show::{cases, conditions, count, fitting, instances, wrapped};

/// Beyond these, a round reads what the next would know better to choose.
const FUNCTIONS_IN_A_ROUND: usize = 110;
/// A function that is worth this much more than half its share of the plan may take the later rounds' share.
const INDISPENSABLE: f64 = 0.03;
/// The tests inside the lines of a function that is worth less are left to the estimate.
const WORTH_CONDITIONS: f64 = 1.5e-3;

/// What a listing holds if it needs the template's words on conditions, targets, folded cases and instances.
const MARKS: [&str; 4] = [" // tests: ", "one of ", ": ...\n", "\nInstances: "];

/// A function, or a part of a long one, ready for a prompt.
struct Section {
    function: usize,
    span: Span,
    text: String,
    unseen: Vec<RangeInclusive<u32>>,
}

struct Writer<'a> {
    catalog: &'a Catalog<'a>,
    definitions: &'a Definitions,
    knowledge: &'a Knowledge,
    outlook: &'a Outlook,
    /// For the sections of one prompt.
    room: usize,
}

/// In the last round of a forecast, the first prompt also asks for the review.
pub fn plan(
    session: &Session,
    knowledge: &Knowledge,
    name: &str,
    rounds_left: Option<usize>,
) -> Result<Vec<Question>, Error> {
    let catalog = session.catalog;
    let outlook = catalog.outlook(&knowledge.counts(catalog), &session.workload.for_estimate());
    let room = room::room(session).min(session.spendable());
    let (common, definition_room, count_room) = (room::brief(session, room), room / 20, room / 50);
    let candidates = match rounds_left {
        Some(1) => review::candidates(catalog, knowledge, &outlook, room / 10),
        _ => String::new(),
    };
    let render = |source: &str, macros: &str, counts: &str, functions: usize, candidates: &str| {
        let [has_conditions, has_targets, has_folds, has_instances] = MARKS.map(|mark| source.contains(mark));
        let (notes, has_next_round) = (knowledge.notes.as_str(), rounds_left > Some(1));
        let own = context! {
            source, macros, functions, notes, counts, candidates, has_conditions, has_targets, has_folds,
            has_instances, has_next_round
        };
        session.render("lines.txt", &common, own)
    };
    let frame = render(&MARKS.concat(), ".", ".", 1000, &candidates)?.len() + definition_room + count_room;
    let source_room = room.saturating_sub(frame);
    if source_room < 500 {
        return Ok(Vec::new());
    }
    let writer = Writer { catalog, definitions: session.definitions, knowledge, outlook: &outlook, room: source_room };
    let mut worthy: Vec<_> =
        knowledge.wanted.iter().map(|wanted| (f64::INFINITY, writer.sections(wanted, f64::INFINITY))).collect();
    let unread = rounds_left.map(|_| selection::candidates(catalog, knowledge, &outlook)).unwrap_or_default();
    for (function, worth) in unread.into_iter().take(3 * FUNCTIONS_IN_A_ROUND) {
        worthy.push((worth, writer.sections(&Wanted { function, span: Span::WHOLE, remark: String::new() }, worth)));
    }
    let [allowance, utmost] = allowances(session, rounds_left).map(|bytes| source_in(bytes, room, frame));
    let chosen =
        choose(worthy, [allowance, utmost, room::planned(session)], FUNCTIONS_IN_A_ROUND.max(knowledge.wanted.len()));

    let question = |(sections, number): (Vec<Section>, usize)| {
        let source = sections.iter().map(|section| section.text.as_str()).collect::<Vec<_>>().join("\n");
        let definitions = session.definitions.used_by(&source, &knowledge.requested_names, definition_room);
        let counts = counts_of_callees(catalog, knowledge, &sections, count_room);
        let candidates = if number == 1 { candidates.as_str() } else { "" };
        let prompt = render(source.trim_end(), &definitions, &counts, sections.len(), candidates)?;
        let subject = |Section { function, span, unseen, .. }: Section| {
            let function = &catalog.functions[function];
            let name = catalog.index.plain_name(function.ids[0]).to_owned();
            Subject { file: function.body.file.clone(), line: function.body.line, name, span, unseen }
        };
        Ok(Question {
            subjects: sections.into_iter().map(subject).collect(),
            is_review: !candidates.is_empty(),
            ..session.question(&format!("{name}-{number}"), prompt)
        })
    };
    share_out(chosen, source_room).into_iter().zip(1..).map(question).collect()
}

/// The bytes of this round's prompts: as a rule, and with indispensable functions.
fn allowances(session: &Session, rounds_left: Option<usize>) -> [usize; 2] {
    let Some(rounds_left) = rounds_left else { return [session.spendable(); 2] };
    let (planned, sent) = (room::planned(session), session.asked.iter().map(|it| it.prompt.len()).sum());
    let left = planned.saturating_sub(sent).max(planned / 4).min(session.spendable());
    // Early rounds get more, since they read the big functions.
    [left.min(left / rounds_left * 11 / 10), left]
}

/// The source that prompts of so many `bytes` hold, if each has a `frame` around it. They never fill exactly.
fn source_in(bytes: usize, room: usize, frame: usize) -> usize {
    let (whole, rest) = (bytes / room, (bytes % room).saturating_sub(frame));
    let rest = if whole == 0 || rest > frame { rest } else { 0 };
    (whole * (room - frame) + rest) / 100 * 94
}

fn size(sections: &[Section]) -> usize {
    sections.iter().map(|section| section.text.len() + 1).sum()
}

/// Whole functions, by worth for their size. Long ones cost more, but their lines also gain a little more.
fn choose(
    mut candidates: Vec<(f64, Vec<Section>)>,
    [allowance, utmost, planned]: [usize; 3],
    most: usize,
) -> Vec<Section> {
    let is_indispensable =
        |worth: f64, sections: &[Section]| worth >= INDISPENSABLE + 0.5 * size(sections) as f64 / planned as f64;
    let priority = |(worth, sections): &(f64, Vec<Section>)| {
        if is_indispensable(*worth, sections) { *worth } else { worth / (size(sections) as f64).powf(0.75) }
    };
    candidates.retain(|(_, sections)| !sections.is_empty());
    candidates.sort_by(|a, b| priority(b).total_cmp(&priority(a)));
    let mut used = 0;
    let fits = |(worth, sections): &(f64, Vec<Section>)| {
        let fits = used + size(sections) <= if is_indispensable(*worth, sections) { utmost } else { allowance };
        used += if fits { size(sections) } else { 0 };
        fits
    };
    candidates.into_iter().filter(fits).take(most).flat_map(|(_, sections)| sections).collect()
}

/// Into as few prompts as hold them, about equally full. Neighbours in the source, which call each other, stay together.
fn share_out(mut sections: Vec<Section>, room: usize) -> Vec<Vec<Section>> {
    sections.sort_by_key(|section| (section.text.len() <= room / 3, section.function, section.span));
    let total = size(&sections);
    let even = total / total.div_ceil(room * 19 / 20).max(1);
    let mut prompts: Vec<Vec<Section>> = Vec::new();
    for section in sections {
        match prompts.iter_mut().find(|prompt| size(prompt) < even && size(prompt) + section.text.len() < room) {
            Some(prompt) => prompt.push(section),
            None => prompts.push(vec![section]),
        }
    }
    prompts
}

/// Of the functions that the sections call and do not show.
fn counts_of_callees(catalog: &Catalog, knowledge: &Knowledge, sections: &[Section], room: usize) -> String {
    let shown: BTreeSet<usize> = sections.iter().map(|section| section.function).collect();
    let is_callee = |function: &usize| {
        !shown.contains(function) && catalog.functions[*function].callers.iter().any(|it| shown.contains(&it.function))
    };
    let (functions, calls): (Vec<usize>, Vec<f64>) =
        knowledge.calls.iter().filter(|(function, _)| is_callee(function)).map(|(&it, &calls)| (it, calls)).unzip();
    let show = |at: usize| format!("{} {}", catalog.label(functions[at]), count(calls[at]));
    wrapped(&fitting(descending(&calls).into_iter().map(show), ", ", room), "")
}

impl Writer<'_> {
    fn rows(&self, function: usize, span: Span, worth: f64) -> Vec<Row> {
        let (body, mut rows) =
            (self.catalog.functions[function].body, listing::rows(self.catalog, function, self.outlook));
        let Some(text) = self.catalog.texts.get(&body.file) else { return rows };
        if worth >= WORTH_CONDITIONS && self.catalog.program.from_compiler {
            let mut tests = conditions::described(body, text, self.definitions, &self.outlook.unsure[function]);
            for row in &mut rows {
                row.text.extend(tests.remove(&row.line).map(|tests| format!(" // tests: {tests}")));
            }
        }
        let (cases, words) = (cases::cases(body, text, &rows), &self.knowledge.words);
        let is_any_named = cases.iter().flat_map(|case| &case.labels).any(|label| words.contains(label));
        // An update has no survey to name the cases, and reads little.
        let is_too_long = !words.is_empty() && listing::joined(&rows).len() > self.room / 3;
        if span == Span::WHOLE && (is_any_named || is_too_long) { cases::fold(rows, &cases, words) } else { rows }
    }

    fn sections(&self, Wanted { function, span, remark }: &Wanted, worth: f64) -> Vec<Section> {
        let mut rows = self.rows(*function, *span, worth);
        rows.retain(|row| (span.first..=span.last).contains(&row.line));
        let is_detailed = worth >= WORTH_CONDITIONS && *span == Span::WHOLE;
        let instances = is_detailed.then(|| instances::listed(self.catalog, *function)).flatten();
        let heading = self.heading(*function, remark)
            + &instances.map(|names| format!("Instances: {names}\n")).unwrap_or_default();
        let parts = split(&rows, self.room.saturating_sub(heading.len() + 400).max(100));
        let section = |(at, part): (usize, &&[Row])| {
            let first = if at == 0 { span.first } else { part[0].line };
            let span = Span { first, last: parts.get(at + 1).map_or(span.last, |next| next[0].line - 1) };
            let body = self.catalog.functions[*function].body;
            let (first, last) = (span.first.max(body.line), span.last.min(body.end_line));
            let partial = format!(
                "This is only lines {first}-{last} of a function that spans {}-{}. Answer for these lines alone, all of them, \
                 with `=` totals. Keep the calls given above, and follow the totals in your notes, so that the parts agree.\n",
                body.line, body.end_line
            );
            let partial = if span == Span::WHOLE { "" } else { &partial };
            let unseen = part.iter().filter_map(|row| row.unseen.clone()).collect();
            Section { function: *function, span, unseen, text: format!("{heading}{partial}{}", listing::joined(part)) }
        };
        parts.iter().enumerate().map(section).collect()
    }

    fn heading(&self, function: usize, remark: &str) -> String {
        let (catalog, knowledge) = (self.catalog, self.knowledge);
        let body = catalog.functions[function].body;
        let stated = knowledge.calls.get(&function).map(|&calls| format!("Calls so far: {}.", count(calls)));
        let implied = knowledge
            .implied_calls(catalog, function)
            .map(|calls| format!("Calling lines run {} times.", count(calls)));
        let facts: Vec<String> =
            [stated, implied, callers(catalog, knowledge, function)].into_iter().flatten().collect();
        let file = body.file.rsplit('/').next().unwrap_or_default();
        let lines = [
            format!("### {} in {}, {} instructions", catalog.label(function), file, body.size()),
            facts.join(" "),
            remark.into(),
        ];
        lines.iter().filter(|line| !line.is_empty()).map(|line| wrapped(line, "") + "\n").collect()
    }
}

/// Into parts of about equal size, each starting at a `case` or a label where one is near.
fn split(rows: &[Row], room: usize) -> Vec<&[Row]> {
    let bytes = |rows: &[Row]| rows.iter().map(|row| row.text.len() + 1).sum::<usize>();
    let (mut parts, mut rest) = (Vec::new(), rows);
    while bytes(rest) > room && rest.len() > 1 {
        let even = bytes(rest) / bytes(rest).div_ceil(room * 9 / 10);
        let fit = |limit: usize| {
            let mut used = 0;
            rest.iter().take_while(|row| (used += row.text.len() + 1, used <= limit).1).count().clamp(1, rest.len() - 1)
        };
        let depth = |at: &usize| {
            rest[*at]
                .text
                .split_once('|')
                .map(|(_, code)| (code.len() - code.trim_start().len(), !code.contains("case ")))
        };
        let cut = (fit(even)..=fit(room.min(even + even / 10)))
            .filter(|at| rest[*at].text.starts_with(char::is_numeric))
            .min_by_key(depth);
        let (part, next) = rest.split_at(cut.unwrap_or(fit(even)));
        parts.push(part);
        rest = next;
    }
    parts.extend((!rest.is_empty()).then_some(rest));
    parts
}
