//! A function as the model reads it: numbered, without what this build leaves out, and with its hidden callees.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use dynamis_forecast::pattern;
use dynamis_model::CallKind;

use super::text::Text;
use super::{fitting, shortened};
use crate::catalog::{Catalog, Outlook};

const LONGEST_CODE: usize = 500;
const LONGEST_COMMENT: usize = 56;
/// A function with more lines keeps only the comments that name a case or say that it falls through.
const MOST_COMMENTED_LINES: u32 = 300;
const LONGEST_CALLEES: usize = 300;

pub struct Row {
    pub line: u32,
    pub text: String,
    /// The lines of a folded case after its first statement.
    pub unseen: Option<RangeInclusive<u32>>,
}

pub fn rows(catalog: &Catalog, function: usize, outlook: &Outlook) -> Vec<Row> {
    let body = catalog.functions[function].body;
    let Some(text) = catalog.texts.get(&body.file) else { return Vec::new() };
    let (first, last) = (body.line, body.end_line.min(text.code.len() as u32 - 1));
    let compiled = catalog.program.from_compiler.then(|| compiled_lines(catalog, function));
    let hidden = hidden_lines(text, first, last, compiled.as_ref());
    let callees = unnamed_callees(catalog, function, text, outlook);
    let indent = |line: u32| text.code[line as usize].len() - text.line(line).len();
    let step = (first..=last).map(|line| indent(line).saturating_sub(indent(first))).filter(|&width| width > 1).min();

    let mut rows: Vec<Row> = Vec::new();
    let mut after_comment = false;
    for line in (first..=last).filter(|line| !hidden.contains(line)) {
        let code = text.line(line);
        let is_kept = |words: &&String| {
            last - first <= MOST_COMMENTED_LINES
                || code.starts_with("case ")
                || pattern!(r"(?i)fall.?thr").is_match(words)
        };
        let comment =
            text.comments.get(&line).filter(is_kept).map(|words| format!(" // {}", shortened(words, LONGEST_COMMENT)));
        if code.is_empty() {
            rows.extend(comment.filter(|_| !std::mem::replace(&mut after_comment, true)).map(|text| Row {
                line,
                text,
                unseen: None,
            }));
            continue;
        }
        let has_no_code = compiled.as_ref().is_some_and(|compiled| !compiled.contains(&line));
        if has_no_code && line > first && is_declaration(code) {
            continue;
        }
        let is_brace = code == "{" || code == "}" && has_no_code;
        match rows.last_mut().filter(|row| is_brace && row.text.len() < LONGEST_CODE && !row.text.contains(" //")) {
            Some(row) => row.text.extend([" ", code]),
            None => {
                let margin = " ".repeat((indent(line).saturating_sub(indent(first)) / step.unwrap_or(1)).min(12));
                let code = pattern!(r#"([(,] ?"[^"\\]{24})[^"\\]{6,}""#).replace_all(code, "$1...\"");
                let code = shortened(&pattern!(" {2,}").replace_all(&code, " "), LONGEST_CODE);
                let callees = callees.get(&line).map(|callees| format!(" // -> {callees}"));
                rows.push(Row {
                    line,
                    text: format!("{line}|{margin}{code}{}", callees.or(comment).unwrap_or_default()),
                    unseen: None,
                });
            }
        }
        after_comment = false;
    }
    rows
}

/// Of a variable with no value and no bound.
fn is_declaration(code: &str) -> bool {
    pattern!(r"^\w+[ *]+\w[\w *,]*;$").is_match(code)
        && !pattern!(r"^(return|goto|else|break|throw|delete)\b").is_match(code)
}

pub fn joined(rows: &[Row]) -> String {
    rows.iter().flat_map(|row| [&row.text, "\n"]).collect()
}

/// The lines that any of the function's bodies has code on.
fn compiled_lines(catalog: &Catalog, function: usize) -> BTreeSet<u32> {
    let blocks = catalog.functions[function].ids.iter().flat_map(|&id| &catalog.program[id].blocks);
    blocks.flat_map(|block| block.places.iter().map(|place| place.line).chain([block.exit_line])).collect()
}

/// With the compiler's word on which lines hold code: conditional directives, the branches that it skipped, and
/// statements that came to nothing. Without it, only `#if 0`.
fn hidden_lines(text: &Text, first: u32, last: u32, compiled: Option<&BTreeSet<u32>>) -> BTreeSet<u32> {
    let is_empty = |from: u32, to: u32| compiled.is_some_and(|compiled| compiled.range(from..=to).next().is_none());
    let (mut hidden, mut open) = (BTreeSet::new(), Vec::new());
    let (mut line, mut statement_starts) = (first + 1, text.line(first).ends_with('{'));
    while line <= last {
        let (code, mut end) = (text.line(line), line);
        if let Some(directive) = pattern!(r"^#\s*(if|el|endif)").captures(code) {
            end = (line..last).find(|&line| !text.line(line).ends_with('\\')).unwrap_or(last);
            if &directive[1] != "if"
                && let Some(start) = open.pop()
                && (is_empty(start, line) || pattern!(r"^#\s*if\s+0$").is_match(text.line(start)))
            {
                hidden.extend(start + 1..line);
            }
            open.extend((&directive[1] != "endif").then_some(line));
            hidden.extend((line..=end).filter(|_| compiled.is_some()));
        } else if !code.is_empty() {
            if let Some(call_end) = call_statement(text, line).filter(|&end| statement_starts && is_empty(line, end)) {
                end = call_end;
                hidden.extend(line..=end);
            }
            statement_starts = text.line(end).ends_with([';', '{', '}', ':']);
        }
        line = end + 1;
    }
    hidden
}

/// The last line of a statement such as `assert(...);` that starts on `line` and has those lines to itself.
fn call_statement(text: &Text, line: u32) -> Option<u32> {
    let name = pattern!(r"^(\w+)\s*\(").captures(text.line(line))?;
    let end = (line..line + 8).find(|&end| text.line(end).contains([';', '{', '}', '#']))?;
    let is_keyword = ["if", "for", "while", "switch", "return"].contains(&&name[1]);
    (!is_keyword && pattern!(r"^[^;{}]*\);$").is_match(text.line(end))).then_some(end)
}

/// For each line, the callees that its text does not name, the likeliest first.
fn unnamed_callees(catalog: &Catalog, function: usize, text: &Text, outlook: &Outlook) -> BTreeMap<u32, String> {
    let mut by_line = BTreeMap::<u32, [BTreeSet<usize>; 2]>::new();
    for (_, call) in catalog.functions[function].ids.iter().flat_map(|&id| catalog.program[id].call_sites()) {
        let indirect = call.kind != CallKind::Direct;
        let is_named = |&callee: &usize| {
            let word = catalog.functions[callee].own_word.as_deref();
            !indirect && word.is_some_and(|word| text.line(call.place.line).contains(word))
        };
        let callees = call.targets.iter().filter_map(|&id| catalog.position(id)).filter(|callee| !is_named(callee));
        by_line.entry(call.place.line).or_default()[usize::from(indirect)].extend(callees);
    }
    let list = |callees: &BTreeSet<usize>, start: &str| {
        let mut callees: Vec<usize> = callees.iter().copied().collect();
        callees.sort_by(|&a, &b| outlook.calls[b].total_cmp(&outlook.calls[a]));
        let shown = fitting(callees.iter().map(|&callee| catalog.label(callee).to_owned()), ", ", LONGEST_CALLEES);
        let more = callees.len().saturating_sub(shown.split(", ").count());
        let more = if more > 0 { format!(" and {more} more") } else { String::new() };
        (!callees.is_empty()).then(|| format!("{start}{shown}{more}"))
    };
    let note = |[direct, indirect]: &[_; 2]| {
        [list(direct, ""), list(indirect, "one of ")].into_iter().flatten().collect::<Vec<_>>().join("; ")
    };
    by_line.iter().map(|(&line, callees)| (line, note(callees))).filter(|(_, note)| !note.is_empty()).collect()
}
