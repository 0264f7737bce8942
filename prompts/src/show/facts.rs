//! What static analysis knows of the whole program. Where a list is too long, the functions predicted hottest stay.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use dynamis_analyzer::CallGraph;
use dynamis_forecast::pattern;
use dynamis_model::FunctionId;

use super::{cases, fitting, listing, shortened, wrapped};
use crate::catalog::{Catalog, Outlook};

/// Kept for the line that says how much was left out.
const REMARK_ROOM: usize = 70;
const LONGEST_ADJACENCY: usize = 600;

pub struct Facts<'a> {
    catalog: &'a Catalog<'a>,
    outlook: &'a Outlook,
    hottest_first: Vec<usize>,
}

impl<'a> Facts<'a> {
    pub fn new(catalog: &'a Catalog, outlook: &'a Outlook) -> Self {
        Self { catalog, outlook, hottest_first: catalog.by_score(outlook) }
    }

    pub fn universe(&self, room: usize) -> String {
        self.by_file(|_| true, |_| String::new(), room)
    }

    /// With sizes and loops, if all of that fits.
    pub fn sized_universe(&self, room: usize) -> Option<String> {
        let size = |function: usize| {
            let body = self.catalog.functions[function].body;
            format!("({}{})", body.end_line.saturating_sub(body.line) + 1, if body.loops.is_empty() { "" } else { "L" })
        };
        let list = self.by_file(|function| self.catalog.any(function, CallGraph::is_reachable), size, usize::MAX);
        let legend = "Those that the entry can reach. After each name is its length in lines, and L if it has a loop.";
        Some(format!("{legend}\n\n{list}")).filter(|text| text.len() <= room)
    }

    pub fn recursive(&self, room: usize) -> String {
        self.by_file(|function| self.catalog.any(function, CallGraph::is_recursive), |_| String::new(), room)
    }

    pub fn loop_closure(&self, room: usize) -> String {
        self.by_file(|function| self.in_closure(function), |_| String::new(), room)
    }

    pub fn loop_closure_with_depths(&self, room: usize) -> String {
        self.by_file(|function| self.in_closure(function), |function| self.depth(function), room)
    }

    pub fn outside_closure(&self, room: usize) -> String {
        self.by_file(|function| !self.in_closure(function), |_| String::new(), room)
    }

    pub fn loop_depths(&self, room: usize) -> String {
        self.by_file(|_| true, |function| self.depth(function), room)
    }

    pub fn call_graph(&self, room: usize) -> String {
        self.adjacency(CallGraph::callees, room)
    }

    pub fn transitive_closure(&self, room: usize) -> String {
        self.adjacency(CallGraph::transitive_closure, room)
    }

    /// The first comment of each file that is not a licence, the hottest files first.
    pub fn comments(&self, room: usize) -> String {
        let mut seen = BTreeSet::new();
        let files = self.hottest_first.iter().map(|&function| &self.catalog.functions[function].body.file);
        let is_legal =
            pattern!(r"(?i)copyright|licen[sc]e|warrant|free software|redistribut|\(c\)|public domain|authors?\b");
        let line = |file: &String| {
            let comments = self.catalog.texts.get(file).into_iter().flat_map(|text| text.comments.values());
            let telling = comments.take(40).find(|words| words.len() > 30 && !is_legal.is_match(words));
            format!("{file}: {}", shortened(telling.map_or("", String::as_str), 160))
        };
        fitting(files.filter(|file| seen.insert(*file)).map(line), "\n", room)
    }

    /// The labels of the long switches that fit, the hottest first.
    pub fn cases(&self, mut room: usize) -> String {
        let labels = |&function: &usize| {
            let body = self.catalog.functions[function].body;
            let text = cases::widest_switch(body).and_then(|_| self.catalog.texts.get(&body.file))?;
            let cases = cases::cases(body, text, &listing::rows(self.catalog, function, self.outlook));
            let labels: Vec<String> = cases.into_iter().flat_map(|case| case.labels).collect();
            let line = wrapped(&format!("{}: {}", self.catalog.label(function), labels.join(" ")), "");
            room = room.checked_sub(line.len() + 1).filter(|_| !labels.is_empty())?;
            Some(line)
        };
        self.hottest_first.iter().filter_map(labels).collect::<Vec<_>>().join("\n")
    }

    /// A lone entry, and its file if that is only a driver.
    pub fn start(&self, room: usize) -> String {
        let whole = self.whole_functions(self.driver(room * 3 / 2), room, room);
        self.driver(0).next().filter(|_| whole.is_empty()).map_or(whole, |entry| self.outline(entry, room / 4))
    }

    /// Of a function that is too long to show, the loops and the calls of the program's own functions. Each callee is
    /// shown once, and the lines in the deepest loops are kept first.
    fn outline(&self, function: usize, room: usize) -> String {
        let (body, mut depths) = (self.catalog.functions[function].body, BTreeMap::new());
        let mut calls: Vec<_> = body.call_sites().map(|(block, call)| (body.loop_depth(block), call)).collect();
        calls.sort_by_key(|&(depth, _)| Reverse(depth));
        let mut callees = BTreeSet::new();
        for (depth, call) in calls {
            if call.targets.iter().any(|&id| self.catalog.position(id).is_some() && callees.insert(id)) {
                depths.entry(call.place.line).or_insert(depth);
            }
        }
        let mut rows = listing::rows(self.catalog, function, self.outlook);
        let starts_loop = |row: &listing::Row| pattern!(r"^\d+\| *(for|while|do|loop)\b").is_match(&row.text);
        rows.retain(|row| depths.contains_key(&row.line) || starts_loop(row));
        rows.sort_by_key(|row| Reverse(depths.get(&row.line).copied()));
        let heading = format!("### {} in {}: only loops and calls\n", self.catalog.label(function), body.file);
        let kept = fitting(rows.iter().map(|row| row.text.clone()), "\n", room.saturating_sub(heading.len()));
        rows.truncate(kept.lines().count());
        rows.sort_by_key(|row| row.line);
        if rows.is_empty() { String::new() } else { heading + listing::joined(&rows).trim_end() }
    }

    /// The start, then the hottest functions that branch and fit.
    pub fn source(&self, room: usize) -> String {
        let branches = |&function: &usize| self.catalog.functions[function].body.blocks.len() > 1;
        let branching = self.hottest_first.iter().copied().filter(branches);
        self.whole_functions(self.driver(room / 2).chain(branching), room, room / 3)
    }

    fn driver(&self, largest_file: usize) -> impl Iterator<Item = usize> {
        let (program, body) = (self.catalog.program, |function: usize| self.catalog.functions[function].body);
        let entry =
            program.entries.first().filter(|_| program.entries.len() == 1).and_then(|&id| self.catalog.position(id));
        let driver =
            entry.and_then(|entry| program.source(&body(entry).file)).filter(|file| file.text.len() <= largest_file);
        let in_driver =
            self.catalog.all().filter(move |&function| driver.is_some_and(|file| file.path == body(function).file));
        entry.into_iter().chain(in_driver)
    }

    fn whole_functions(&self, functions: impl Iterator<Item = usize>, mut room: usize, longest: usize) -> String {
        let (mut shown, mut seen) = (BTreeMap::new(), BTreeSet::new());
        for function in functions.filter(|&function| seen.insert(function)).take(200) {
            let rows = listing::joined(&listing::rows(self.catalog, function, self.outlook));
            let text = format!(
                "### {} in {}\n{rows}",
                self.catalog.label(function),
                self.catalog.functions[function].body.file
            );
            if text.len() <= longest.min(room) {
                room -= text.len();
                shown.insert(function, text);
            }
        }
        shown.into_values().collect::<String>().trim_end().to_owned()
    }

    fn in_closure(&self, function: usize) -> bool {
        self.catalog.any(function, CallGraph::in_loop_closure)
    }

    fn depth(&self, function: usize) -> String {
        let depths = self.catalog.functions[function].ids.iter().map(|&id| self.catalog.graph.loop_depth(id));
        format!("={}", depths.max().unwrap_or(0))
    }

    /// The order is that of the source, so that it suggests no answer.
    fn by_file(&self, wanted: impl Fn(usize) -> bool, mark: impl Fn(usize) -> String, room: usize) -> String {
        let mut room = (room - room / LONGEST_ADJACENCY).saturating_sub(REMARK_ROOM);
        let (mut files, mut left_out) = (BTreeMap::<&str, BTreeMap<usize, String>>::new(), 0);
        for function in self.hottest_first.iter().copied().filter(|&function| wanted(function)) {
            let file = self.catalog.functions[function].body.file.as_str();
            let item = shortened(self.catalog.label(function), 200) + &mark(function);
            match room.checked_sub(item.len() + 1 + if files.contains_key(file) { 0 } else { file.len() + 2 }) {
                Some(rest) if left_out == 0 => {
                    room = rest;
                    files.entry(file).or_default().insert(function, item);
                }
                _ => left_out += 1,
            }
        }
        let line = |(file, items): (&str, BTreeMap<_, _>)| {
            format!("{file}: {}", items.into_values().collect::<Vec<_>>().join(" "))
        };
        with_remark(wrapped(&files.into_iter().map(line).collect::<Vec<_>>().join("\n"), ""), left_out)
    }

    fn adjacency(&self, neighbours: fn(&CallGraph, FunctionId) -> Vec<FunctionId>, room: usize) -> String {
        let line = |&function: &usize| {
            let ids = self.catalog.functions[function].ids.iter().flat_map(|&id| neighbours(&self.catalog.graph, id));
            let reached: BTreeSet<usize> = ids.filter_map(|id| self.catalog.position(id)).collect();
            let hottest = self.hottest_first.iter().filter(|callee| reached.contains(callee));
            let names = fitting(hottest.map(|&callee| self.catalog.label(callee).to_owned()), " ", LONGEST_ADJACENCY);
            format!("{} ({}): {names}", self.catalog.label(function), reached.len())
        };
        let text = fitting(self.hottest_first.iter().map(line), "\n", room.saturating_sub(REMARK_ROOM));
        let mut lines: Vec<_> = self.hottest_first.iter().zip(text.lines()).collect();
        lines.sort();
        let left_out = self.hottest_first.len() - lines.len();
        with_remark(lines.into_iter().map(|(_, line)| line).collect::<Vec<_>>().join("\n"), left_out)
    }
}

fn with_remark(list: String, left_out: usize) -> String {
    match left_out {
        0 if list.is_empty() => "(none)".into(),
        0 => list,
        _ => format!("{list}\n({left_out} more, predicted colder, are left out; you may name them too)"),
    }
}
