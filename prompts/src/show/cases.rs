//! The cases of a long switch. Most of an interpreter's never run, so only those that the model names are shown.

use std::collections::BTreeSet;
use std::ops::Range;

use dynamis_forecast::pattern;
use dynamis_model::{Block, Function};

use super::listing::Row;
use super::text::Text;

/// A switch with fewer cases, or in a function with fewer bytes, is shown whole.
const FEWEST_CASES: usize = 10;
const FEWEST_BYTES: usize = 6000;

pub struct Case {
    rows: Range<usize>,
    /// The line of its first statement.
    start: u32,
    /// Empty if one of them is no name: `default`, a number or a character.
    pub labels: Vec<String>,
}

/// The branch with the most successors, if it has enough to be worth folding.
pub fn widest_switch(body: &Function) -> Option<&Block> {
    body.blocks.iter().max_by_key(|block| block.successors.len()).filter(|it| it.successors.len() >= FEWEST_CASES)
}

/// All but the last, whose end the control flow does not tell.
pub fn cases(body: &Function, text: &Text, rows: &[Row]) -> Vec<Case> {
    let is_long = rows.iter().map(|row| row.text.len()).sum::<usize>() >= FEWEST_BYTES;
    let Some(switch) = widest_switch(body).filter(|_| is_long) else { return Vec::new() };
    // A computed goto's labels are usually written with a macro.
    let label = pattern!(r"\bcase\b\s*((?:::|[^:])+):|\bdefault\s*:|^\w*(?i:case)\s*\((\w+)\)");
    let code = |row: usize| text.line(rows[row].line);
    let first_row = |line: u32| {
        let mut row = (0..rows.partition_point(|row| row.line <= line)).rfind(|&row| label.is_match(code(row)))?;
        while let Some(above) = (0..row).rfind(|&above| !code(above).is_empty())
            && label.is_match(code(above))
            && code(above).ends_with(':')
        {
            row = above;
        }
        Some((row, line))
    };
    let firsts = switch.successors.iter().filter_map(|&to| body.blocks[to as usize].places.first());
    let mut starts: Vec<(usize, u32)> = firsts.filter_map(|place| first_row(place.line)).collect();
    starts.sort();
    starts.dedup_by_key(|start| start.0);
    let case = |pair: &[(usize, u32)]| {
        let ((first, start), end) = (pair[0], pair[1].0);
        let heads = (first..end).take_while(|&row| rows[row].line <= start);
        let name = |found: regex::Captures| {
            let name = found.get(1).or(found.get(2))?.as_str().trim().rsplit("::").next()?;
            pattern!(r"^[A-Za-z_]\w*$").is_match(name).then(|| name.to_owned())
        };
        let labels = heads.flat_map(|row| label.captures_iter(code(row))).map(name).collect::<Option<_>>();
        Case { rows: first..end, start, labels: labels.unwrap_or_default() }
    };
    starts.windows(2).map(case).collect()
}

/// Puts one row in place of each case that is not `named`, and that no open case leads into.
pub fn fold(mut rows: Vec<Row>, cases: &[Case], named: &BTreeSet<String>) -> Vec<Row> {
    let is_asked_for = |case: &Case| case.labels.is_empty() || case.labels.iter().any(|label| named.contains(label));
    let captured = |case: &Case, form: &regex::Regex| -> BTreeSet<String> {
        rows[case.rows.clone()].iter().filter_map(|row| Some(form.captures(&row.text)?[1].to_owned())).collect()
    };
    let asked_for = cases.iter().filter(|case| is_asked_for(case));
    let jumps: BTreeSet<_> = asked_for.flat_map(|case| captured(case, pattern!(r"\bgoto (\w+)"))).collect();
    let falls_through = |case: &Case| {
        rows[case.rows.clone()].iter().rev().take(2).any(|row| pattern!(r"(?i)fall.?thr").is_match(&row.text))
    };
    let is_open = |at: usize| {
        is_asked_for(&cases[at])
            || cases[at].rows.len() <= 2
            || at > 0 && is_asked_for(&cases[at - 1]) && falls_through(&cases[at - 1])
            || !captured(&cases[at], pattern!(r"^\d+\| *(\w+):")).is_disjoint(&jumps)
    };
    let closed: Vec<&Case> = (0..cases.len()).filter(|&at| !is_open(at)).map(|at| &cases[at]).collect();
    for case in closed.into_iter().rev() {
        let (line, last) = (rows[case.rows.start].line, rows[case.rows.end].line - 1);
        let text = format!("{line}-{last}|case {}: ...", super::shortened(&case.labels.join(", "), 200));
        rows.splice(case.rows.clone(), [Row { line, text, unseen: Some(case.start + 1..=last) }]);
    }
    rows
}
