//! A model's raw reply as data. Nothing here knows the program.

use std::fmt;

use crate::{LineRange, pattern};

/// The largest reply or forecast that is read, in bytes.
pub const ANSWER_LIMIT: u64 = 32 << 20;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Answer {
    /// Hottest first. A list that does not say what it ranks by stands in both.
    pub by_calls: Vec<FunctionRef>,
    pub by_time: Vec<FunctionRef>,
    pub entries: Vec<Entry>,
    /// Functions that the model asks to read, with a line such as `? table.c grow`.
    pub requests: Vec<FunctionRef>,
    /// Lines in the form of a claim whose numbers are impossible or unreadable.
    pub rejected: Vec<String>,
    /// The reply ends before its answer does. What the end may have changed is left out.
    pub cut_off: bool,
}

/// A function as an answer names it: by name, by file and line, or by both.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FunctionRef {
    pub file: Option<String>,
    pub line: Option<u32>,
    pub name: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Entry {
    pub function: FunctionRef,
    pub calls: Option<f64>,
    pub ranges: Vec<LineRange>,
    /// For a line, the probability that each of its conditions is true, where the reply gives one.
    pub conditions: Vec<(u32, Vec<Option<f64>>)>,
    /// A line, a target of its indirect calls, and that target's share of them.
    pub targets: Vec<(u32, FunctionRef, f64)>,
    /// Some range was given as a count in the whole run.
    pub has_totals: bool,
}

impl Answer {
    /// Whether it claims nothing, as a refusal does.
    pub fn is_empty(&self) -> bool {
        self.by_calls.is_empty() && self.by_time.is_empty() && self.entries.is_empty()
    }
}

impl FunctionRef {
    /// Reads `name`, `file name`, `file:line`, `file:line name`, `file:name` and `name (file)`.
    pub fn parse(text: &str) -> Self {
        let text = text.replace('`', "");
        let text = text.trim().trim_matches(['"', '\'']);
        let place = pattern!(
            r#"(?i)(?:^|\s)(?:in |at |@ ?)?[(\[]?"?([^\s"():]+\.(?:[ch]|cc|hh|[chit]pp|[cht]xx|[ch]\+\+|rs|inc|inl|tcc|def|[yl]))(?::(\d+))?"?(?:[)\]]|:+|[\s,;]|$)"#
        );
        let Some(found) = place.captures(text) else {
            return Self::named(text);
        };
        let (before, after) = (text[..found.get_match().start()].trim(), text[found.get_match().end()..].trim());
        let name = if before.is_empty() { after } else { before };
        let named = Self::named(name);
        let line = found.get(2).and_then(|line| line.as_str().parse().ok());
        Self { file: Some(found[1].to_owned()), line: line.or(named.line), ..named }
    }

    /// `name:line` picks one of several overloads.
    fn named(text: &str) -> Self {
        let numbered = text.rsplit_once(':').and_then(|(name, line)| Some((name, Some(line.parse().ok()?))));
        let (name, line) = numbered.unwrap_or((text, None));
        Self { file: None, line, name: (!name.is_empty()).then(|| name.to_owned()) }
    }
}

impl fmt::Display for FunctionRef {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let line = self.line.map(|line| format!(":{line}")).unwrap_or_default();
        let place = self.file.as_ref().map(|file| format!("{file}{line} ")).unwrap_or_default();
        out.write_str(&printable(&(place + self.name.as_deref().unwrap_or_default())))
    }
}

/// A reply's text, made safe and short enough for a terminal.
pub(super) fn printable(text: &str) -> String {
    text.trim().chars().map(|letter| if letter.is_control() { ' ' } else { letter }).take(100).collect()
}
