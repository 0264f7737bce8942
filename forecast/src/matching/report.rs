//! Claims that were matched to a program, and an account of what did not fit.

use crate::Claims;

/// An answer by which the program never starts is about some other run, whatever else it gets right.
const DOUBT_IF_NEVER_STARTED: f64 = 0.5;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Matched {
    pub claims: Claims,
    pub report: MatchReport,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct MatchReport {
    /// Names and ranges that were taken.
    pub names: usize,
    pub ranges: usize,
    /// Names that match no function, without repeats.
    pub unmatched: Vec<String>,
    /// Claims with impossible numbers, and ranges outside their function.
    pub rejected: Vec<String>,
    /// Functions whose text has changed since the forecast was made.
    pub changed: Vec<String>,
    /// The answer said that no entry point runs.
    pub never_starts: bool,
    pub cut_off: bool,
}

impl MatchReport {
    /// The share of all that was claimed that could not be used.
    pub fn invalid_share(&self) -> f64 {
        let invalid = self.unmatched.len() + self.rejected.len();
        invalid as f64 / (invalid + self.names + self.ranges).max(1) as f64
    }

    /// The doubt that holds however much else is sound.
    pub fn least_doubt(&self) -> f64 {
        if self.never_starts { DOUBT_IF_NEVER_STARTED } else { 0.0 }
    }

    /// One line for each kind of problem, for the user.
    pub fn notes(&self) -> Vec<String> {
        let kinds = [
            (&self.unmatched, "names that match no function"),
            (&self.rejected, "impossible claims left out"),
            (&self.changed, "changed functions, whose edited lines are estimated until `dynamis forecast --update`"),
        ];
        let note = |(items, kind): (&Vec<String>, &str)| {
            let shown = &items[..items.len().min(10)];
            let more = if shown.len() < items.len() { ", ..." } else { "" };
            format!("{kind} ({}): {}{more}", items.len(), shown.join(", "))
        };
        let cut_off = self.cut_off.then(|| "the reply is cut off, so its end is left out".to_owned());
        kinds.into_iter().filter(|(items, _)| !items.is_empty()).map(note).chain(cut_off).collect()
    }
}
