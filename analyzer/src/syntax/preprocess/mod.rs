//! A forgiving C preprocessor.
//!
//! Code that nobody has configured does not get through a real preprocessor: headers are missing, include folders are
//! unknown and `#error` fires. So the system's preprocessor is asked only for what it alone knows, its predefined
//! macros and header folders, and the directives are run here. A missing header is empty. A header is read once for
//! all units, and a system header gives its macros but no code. With no compiler, only those macros are lost.
//!
//! An `#if` arm that is off only because nothing defines its macro may be on in the real build. If it holds functions,
//! it is expanded too, between markers, as *spare* code, and its `#define`s are undone afterwards.

mod build_files;
mod condition;
mod headers;
pub mod lexer;
mod macros;
mod settings;
mod source;

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashSet;

pub use self::build_files::guess_macros;
pub use self::headers::Headers;
use self::headers::Request;
use self::lexer::{Kind, Token, UNIT_LIMIT};
use self::macros::{Macro, Macros, TooLarge};
pub use self::settings::{KnownDefaults, Settings};
pub use self::source::Source;
use self::source::{Guard, Step};
use crate::platforms::names_other_platform;
use crate::syntax::word::Word;

const INCLUDE_DEPTH_LIMIT: usize = 200;
const SPARE_DEPTH_LIMIT: usize = 8;
/// Past this many inclusions, a unit reads no header twice. Unguarded cycles would otherwise take exponential time.
const INCLUSION_LIMIT: usize = 20_000;

pub struct Expanded {
    pub tokens: Vec<Token>,
    /// The files that the unit read, itself included.
    pub files: FxHashSet<Word>,
}

/// `None` if the unit expands past the limits.
pub fn preprocess(source: &Source, settings: &Settings, headers: &Headers) -> Option<Expanded> {
    let mut run = Run {
        headers,
        settings,
        macros: Macros::default(),
        undo: Vec::new(),
        spare_depth: 0,
        pending: Vec::new(),
        open_brackets: 0,
        out: Vec::new(),
        open_files: Vec::new(),
        files: FxHashSet::default(),
        once: FxHashSet::default(),
        inclusions: 0,
    };
    for file in [&settings.compiler.predefined, &settings.command_line, source] {
        run.file(file).ok()?;
    }
    Some(Expanded { tokens: run.out, files: run.files })
}

struct Run<'a> {
    headers: &'a Headers,
    settings: &'a Settings,
    macros: Macros,
    /// The meanings that spare code replaced.
    undo: Vec<(Word, Option<Arc<Macro>>)>,
    spare_depth: usize,
    /// Code is expanded as late as possible, since `#if` may stand among a macro's arguments.
    pending: Vec<Token>,
    open_brackets: i32,
    out: Vec<Token>,
    open_files: Vec<Word>,
    files: FxHashSet<Word>,
    once: FxHashSet<Word>,
    inclusions: usize,
}

#[derive(Clone, Copy, Default)]
struct Conditional {
    taken: bool,
    /// The build might choose otherwise.
    doubtful: bool,
}

impl Run<'_> {
    fn file(&mut self, source: &Source) -> Result<(), TooLarge> {
        if source.tokens.len() > UNIT_LIMIT {
            return Err(TooLarge);
        }
        self.files.insert(source.name);
        self.open_files.push(source.name);
        self.mark(Kind::File, source)?;
        self.steps(source, 0..source.steps.len())?;
        self.open_files.pop();
        self.flush()
    }

    fn steps(&mut self, source: &Source, steps: Range<usize>) -> Result<(), TooLarge> {
        let mut conditionals: Vec<Conditional> = Vec::new();
        let mut at = steps.start;
        while at < steps.end {
            at += 1;
            match &source.steps[at - 1] {
                Step::Code(code) => {
                    let code = &source.tokens[code.clone()];
                    self.open_brackets +=
                        code.iter().map(|t| i32::from(t.is(b'(')) - i32::from(t.is(b')'))).sum::<i32>();
                    self.pending.extend_from_slice(code);
                }
                Step::Define(name, definition) => self.define(*name, Some(definition.clone()))?,
                Step::Undefine(name) => self.define(*name, None)?,
                Step::Include { operand, next } => self.include(source, &source.tokens[operand.clone()], *next)?,
                Step::Once if self.spare_depth == 0 => drop(self.once.insert(source.name)),
                Step::Once => {}
                Step::EndIf => drop(conditionals.pop()),
                Step::Arm { first, guard, end } => {
                    let before = if *first { Conditional::default() } else { conditionals.pop().unwrap_or_default() };
                    let (holds, doubtful) = if before.taken { (false, false) } else { self.test(source, guard)? };
                    let doubtful = doubtful || before.doubtful && before.taken;
                    conditionals.push(Conditional { taken: before.taken || holds, doubtful });
                    if !holds {
                        let arm = at..steps.end.min(*end);
                        at = arm.end;
                        if doubtful {
                            self.spare(source, arm)?;
                        }
                    }
                }
            }
        }
        Ok(())
    }

    /// Whether the guard holds, and whether a build could change that by defining a macro.
    fn test(&self, source: &Source, guard: &Guard) -> Result<(bool, bool), TooLarge> {
        let facts = UnitFacts { run: self, source };
        let is_option = |name: &Word| !source.system && !name.starts_with('_') && !names_other_platform(name);
        Ok(match guard {
            Guard::Otherwise => (true, false),
            Guard::Defined(name, wanted) => {
                let defined = condition::Facts::is_defined(&facts, *name);
                (defined == *wanted, !defined && is_option(name))
            }
            Guard::Expression(range) => {
                let tokens = macros::expand_condition(&self.macros, &source.tokens[range.clone()])?;
                let (holds, undefined) = condition::evaluate(&tokens, &facts);
                (holds, undefined.iter().any(is_option))
            }
        })
    }

    fn spare(&mut self, source: &Source, arm: Range<usize>) -> Result<(), TooLarge> {
        let wanted = self.settings.guessed && self.open_brackets == 0 && self.spare_depth < SPARE_DEPTH_LIMIT;
        if !wanted || !source.has_body(arm.clone()) {
            return Ok(());
        }
        self.mark(Kind::SpareStart, source)?;
        let kept = self.undo.len();
        self.spare_depth += 1;
        self.steps(source, arm)?;
        self.mark(Kind::SpareEnd, source)?;
        self.spare_depth -= 1;
        for (name, meaning) in self.undo.split_off(kept).into_iter().rev() {
            self.set(name, meaning);
        }
        Ok(())
    }

    fn set(&mut self, name: Word, meaning: Option<Arc<Macro>>) -> Option<Arc<Macro>> {
        match meaning {
            Some(meaning) => self.macros.defined.insert(name, meaning),
            None => self.macros.defined.remove(&name),
        }
    }

    fn define(&mut self, name: Word, meaning: Option<Arc<Macro>>) -> Result<(), TooLarge> {
        self.flush()?;
        let earlier = self.set(name, meaning);
        if self.spare_depth > 0 {
            self.undo.push((name, earlier));
        }
        Ok(())
    }

    fn find_header(&self, from: &Source, operand: &[Token], next: bool) -> Option<Arc<Source>> {
        let mut expanded = Vec::new();
        let operand = if operand.first()?.is_name() {
            macros::expand(&self.macros, operand, &mut expanded).ok()?;
            &expanded
        } else {
            operand
        };
        let spelling = macros::spell(operand);
        let quoted = spelling.starts_with('"');
        let name = spelling.strip_prefix(['"', '<'])?.split(['"', '>']).next()?;
        self.headers.find(&Request { name: Word::new(name), quoted, next, from }, self.settings)
    }

    fn include(&mut self, from: &Source, operand: &[Token], next: bool) -> Result<(), TooLarge> {
        let Some(header) = self.find_header(from, operand, next) else { return Ok(()) };
        self.inclusions += 1;
        // A file may include itself on purpose, to be read with other macros.
        let in_cycle = self.open_files.iter().filter(|&&open| open == header.name).count() > 1;
        let over_limit = self.open_files.len() > INCLUDE_DEPTH_LIMIT
            || self.inclusions > INCLUSION_LIMIT && self.files.contains(&header.name);
        if in_cycle || over_limit || self.once.contains(&header.name) {
            return Ok(());
        }
        self.file(&header)?;
        self.mark(Kind::File, from)
    }

    fn mark(&mut self, kind: Kind, source: &Source) -> Result<(), TooLarge> {
        self.flush()?;
        if !source.system {
            self.out.push(Token::new(kind, source.name, 0));
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<(), TooLarge> {
        if !self.pending.is_empty() {
            macros::expand(&self.macros, &self.pending, &mut self.out)?;
            self.pending.clear();
        }
        self.open_brackets = 0;
        if self.out.len() > UNIT_LIMIT { Err(TooLarge) } else { Ok(()) }
    }
}

struct UnitFacts<'a> {
    run: &'a Run<'a>,
    source: &'a Source,
}

impl condition::Facts for UnitFacts<'_> {
    fn is_defined(&self, name: Word) -> bool {
        self.run.macros.defined.contains_key(&name) || name == "__has_include"
    }

    fn has_header(&self, operand: &[Token]) -> bool {
        self.run.find_header(self.source, operand, false).is_some()
    }
}
