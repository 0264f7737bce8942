//! Puts a function's code on the lines where its file shows it.
//!
//! A reader counts physical lines. A compiler gives presumed ones: after `#line 12 "parser.y"`, an action of a generated
//! parser is on line 12, and so may be other code, since a place has no file. Blocks are in source order, so of the
//! physical lines that have each presumed number, those are chosen that make the shortest walk through the text.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::collections::BTreeSet;

use dynamis_model::{Exit, Function, Program, SourceFile};
use regex::Regex;
use rustc_hash::FxHashMap;

use crate::{pattern, uncommented};

/// A presumed number that more of a function's lines share tells nothing.
const MOST_CANDIDATES: usize = 32;
/// The cost, in lines, of starting a case no lower than the code before it.
const CASE_OUT_OF_ORDER: u64 = 1000;

/// The `#line` directives of a program's files, each read when first needed.
pub struct PhysicalLines<'a> {
    program: &'a Program,
    files: Vec<OnceCell<Option<Numbering>>>,
}

/// For each presumed number, the lines that have it and are not blank.
type Numbering = FxHashMap<u32, Vec<Candidate>>;

#[derive(Clone, Copy)]
struct Candidate {
    line: u32,
    /// The numbering runs on past the text that it was meant for, so the line nearer to its directive wins a tie.
    below_directive: u32,
}

fn directive() -> &'static Regex {
    pattern!(r"(?m)^[ \t]*#[ \t]*(?:line[ \t]+)?([0-9]+)(?:[ \t].*)?$")
}

impl<'a> PhysicalLines<'a> {
    pub fn new(program: &'a Program) -> Self {
        Self { program, files: vec![OnceCell::new(); program.sources.len()] }
    }

    /// With the same blocks. Code that the function's text does not show, such as that of an `#include`, has no places.
    pub fn function(&self, function: &'a Function) -> Cow<'a, Function> {
        if let Some(numbering) = self.numbering(&function.file) {
            return Cow::Owned(renumbered(function, numbering));
        }
        let extent = function.line..=function.end_line;
        let mut shown = Cow::Borrowed(function);
        let mut places = function.blocks.iter().flat_map(|block| &block.places);
        if self.program.from_compiler && places.any(|place| !extent.contains(&place.line)) {
            shown.to_mut().blocks.iter_mut().for_each(|block| block.places.retain(|it| extent.contains(&it.line)));
        }
        shown
    }

    /// As if no file had a `#line` directive.
    pub fn program(&self) -> Cow<'a, Program> {
        let mut program = Cow::Borrowed(self.program);
        for (at, SourceFile { path, text }) in self.program.sources.iter().enumerate() {
            let Some(numbering) = self.numbering(path) else { continue };
            let Program { sources, functions, .. } = program.to_mut();
            sources[at].text = directive().replace_all(text, "").into_owned();
            functions.iter_mut().filter(|it| it.file == *path).for_each(|it| *it = renumbered(it, numbering));
        }
        program
    }

    /// Only a compiler follows the directives.
    fn numbering(&self, file: &str) -> Option<&Numbering> {
        let sources = &self.program.sources;
        let at = sources.binary_search_by(|source| source.path.as_str().cmp(file)).ok()?;
        let text = &sources[at].text;
        self.files[at]
            .get_or_init(|| (self.program.from_compiler && has_directive(text)).then(|| numbering(text)))
            .as_ref()
    }
}

/// Every compile asks this of each file with claims, so only the lines with a `#` are looked at.
fn has_directive(text: &str) -> bool {
    text.match_indices('#').any(|(at, _)| {
        let rest = text[at + 1..].trim_start_matches([' ', '\t']);
        let starts_line = || text[..at].trim_end_matches([' ', '\t']).bytes().next_back().is_none_or(|it| it == b'\n');
        (rest.starts_with("line") || rest.starts_with(|next: char| next.is_ascii_digit())) && starts_line()
    })
}

fn numbering(text: &str) -> Numbering {
    let (mut numbering, mut first_presumed, mut first_physical) = (Numbering::default(), 1u32, 1);
    for (line, code) in (1u32..).zip(uncommented(text).code.lines().map(str::trim)) {
        if code.starts_with('#') {
            if let Some(number) = directive().captures(code).and_then(|found| found[1].parse().ok()) {
                (first_presumed, first_physical) = (number, line + 1);
            }
        } else if !code.is_empty() {
            let below_directive = line - first_physical;
            let presumed = first_presumed.saturating_add(below_directive);
            numbering.entry(presumed).or_default().push(Candidate { line, below_directive });
        }
    }
    numbering
}

fn renumbered(function: &Function, numbering: &Numbering) -> Function {
    let candidates = |presumed: u32| {
        let all = numbering.get(&presumed).map_or(&[][..], Vec::as_slice);
        let below_name = &all[all.partition_point(|it| it.line < function.line)..];
        let inside = &below_name[..below_name.partition_point(|it| it.line <= function.end_line)];
        if inside.len() <= MOST_CANDIDATES { inside } else { &[] }
    };
    let switches = function.blocks.iter().filter(|block| matches!(block.exit, Exit::Switch { .. }));
    let cases: BTreeSet<u32> = switches.flat_map(|block| block.successors.iter().skip(1).copied()).collect();
    let mut stops = Vec::new();
    for (at, block) in (0..).zip(&function.blocks) {
        let lines = block.places.iter().map(|place| place.line).chain([block.exit_line]).enumerate();
        stops.extend(lines.map(|(step, line)| (candidates(line), step == 0 && cases.contains(&at))));
    }
    let (mut lines, mut function) = (shortest_walk(&stops).into_iter(), function.clone());
    for block in &mut function.blocks {
        let presumed = block.places.clone();
        block.places.iter_mut().zip(&mut lines).for_each(|(place, line)| place.line = line);
        block.exit_line = lines.next().unwrap_or(0);
        for call in &mut block.calls {
            call.place.line = presumed.iter().position(|&it| it == call.place).map_or(0, |at| block.places[at].line);
        }
        block.places.retain(|place| place.line != 0);
    }
    function
}

/// One line for each stop, or 0 if it has no candidate. A stop says whether a case of a switch starts there.
fn shortest_walk(stops: &[(&[Candidate], bool)]) -> Vec<u32> {
    #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
    struct Step {
        /// The length of the walk, and then how far its lines are below their directives.
        cost: (u64, u64),
        /// The index of the step before.
        from: usize,
        line: u32,
        stop: Option<usize>,
    }
    let (mut steps, mut latest) = (vec![Step { cost: (0, 0), from: 0, line: 0, stop: None }], 0..1);
    for (stop, &(candidates, starts_case)) in stops.iter().enumerate().filter(|(_, stop)| !stop.0.is_empty()) {
        for &Candidate { line, below_directive } in candidates {
            let step = |from: usize| {
                let Step { cost, line: before, .. } = steps[from];
                let penalty = if starts_case && line <= before { CASE_OUT_OF_ORDER } else { 0 };
                let cost = (cost.0 + u64::from(line.abs_diff(before)) + penalty, cost.1 + u64::from(below_directive));
                Step { cost, from, line, stop: Some(stop) }
            };
            let best = latest.clone().map(step).min();
            steps.extend(best);
        }
        latest = latest.end..steps.len();
    }
    let (mut lines, mut at) = (vec![0; stops.len()], latest.min_by_key(|&at| steps[at]).unwrap_or(0));
    while let Step { from, line, stop: Some(stop), .. } = steps[at] {
        (lines[stop], at) = (line, from);
    }
    lines
}
