//! A prompt and what it asks for, as an exchange keeps them for a later run.

use std::ops::RangeInclusive;

use dynamis_forecast::LineRange;
use dynamis_llm::Request;
use dynamis_model::Function;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Question {
    pub request: Request,
    /// The functions whose lines it asks for.
    pub subjects: Vec<Subject>,
    /// It asks for the final ranking, and for corrections of earlier counts.
    #[serde(default)]
    pub is_review: bool,
}

/// A function, or a stretch of a long one, as a question names it for a later run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Subject {
    pub file: String,
    pub line: u32,
    pub name: String,
    pub span: Span,
    /// The insides of its folded cases.
    #[serde(default)]
    pub unseen: Vec<RangeInclusive<u32>>,
}

/// Lines of a function. One that reaches the function's start or end is open at that end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Span {
    pub first: u32,
    pub last: u32,
}

impl Span {
    pub const WHOLE: Self = Self { first: 0, last: u32::MAX };

    pub fn within(self, body: &Function) -> Self {
        Self {
            first: if self.first <= body.line { 0 } else { self.first },
            last: if self.last >= body.end_line { u32::MAX } else { self.last },
        }
    }

    pub fn holds(self, line: u32) -> bool {
        (self.first..=self.last).contains(&line)
    }

    pub fn clip(self, range: &LineRange) -> Option<LineRange> {
        let (first, last) = (range.first.max(self.first), range.last.min(self.last));
        (first <= last).then_some(LineRange { first, last, ..*range })
    }
}
