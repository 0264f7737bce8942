//! Source files as lines of code and comments.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use dynamis_forecast::uncommented;
use dynamis_model::Program;

/// The program's files as lines of code and comments, each split when first needed.
pub struct Texts<'a>(BTreeMap<&'a str, (&'a str, OnceCell<Text>)>);

#[derive(Default)]
pub struct Text {
    /// Line 1 is at index 1.
    pub code: Vec<String>,
    /// The words of the first comment that starts on each line.
    pub comments: BTreeMap<u32, String>,
}

impl<'a> Texts<'a> {
    pub fn new(program: &'a Program) -> Self {
        Self(program.sources.iter().map(|source| (&*source.path, (&*source.text, OnceCell::new()))).collect())
    }

    pub fn get(&self, path: &str) -> Option<&Text> {
        self.0.get(path).map(|(text, split)| split.get_or_init(|| Text::of(text)))
    }
}

impl Text {
    fn of(text: &str) -> Self {
        let split = uncommented(text);
        let words = |comment: &str| {
            let words = comment.split_whitespace().map(|word| word.trim_matches(['/', '*', '!']));
            words
                .filter(|word| word.contains(char::is_alphanumeric) || word.len() == 1)
                .take(40)
                .collect::<Vec<_>>()
                .join(" ")
        };
        let comments = split.comments.iter().rev().map(|&(line, comment)| (line, words(comment)));
        Self {
            code: [""]
                .into_iter()
                .chain(split.code.lines())
                .map(|line| line.trim_end().replace('\t', "    "))
                .collect(),
            comments: comments.filter(|(_, words)| !words.is_empty()).collect(),
        }
    }

    pub fn line(&self, line: u32) -> &str {
        self.code.get(line as usize).map_or("", |code| code.trim_start())
    }
}
