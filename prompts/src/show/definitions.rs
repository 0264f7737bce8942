//! The macros, constants and tables that hide a branch or a number from a reader of the functions that use them.

use std::collections::{BTreeMap, BTreeSet};

use dynamis_forecast::{pattern, uncommented};
use dynamis_model::SourceFile;

use super::{fitting, shortened};

const LONGEST_DEFINITION: usize = 400;
const DEEPEST_MACRO: usize = 6;

/// By name. Which of several definitions a build uses is not known, so only names with one are kept.
pub struct Definitions(BTreeMap<String, Definition>);

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Definition {
    /// From its name on.
    text: String,
    is_macro: bool,
}

impl Definitions {
    pub fn of<'a>(files: impl Iterator<Item = &'a SourceFile>) -> Self {
        let macros = pattern!(r"(?m)^[ \t]*#[ \t]*define[ \t]+((?-u:\w)+)(?:.*\\\r?\n)*.*");
        // An indented constant is a function's own, unless it is static.
        let constants = pattern!(
            r"(?m)^(?:(?:pub |static |inline )*const|[ \t]*(?:static const|(?:static )?constexpr)) (?:[^=;(){}\n]*?[ *&])??((?-u:\w)+)(?:\[[^\]\n]*\])*(?:: [^=\n]+)?[ \t]*=[^;]+"
        );
        let mut definitions = BTreeMap::<String, BTreeSet<Definition>>::new();
        for file in files {
            let code = uncommented(&file.text).code;
            for (form, is_macro) in [(macros, true), (constants, false)] {
                for found in form.captures_iter(&code) {
                    let text = &code[found.get(1).map_or(0, |name| name.start())..found.get_match().end()];
                    let words = text.split_whitespace().map(|word| word.trim_end_matches('\\'));
                    let text = words.take(LONGEST_DEFINITION).collect::<Vec<_>>().join(" ").replace("  ", " ");
                    definitions.entry(found[1].into()).or_default().insert(Definition { text, is_macro });
                }
            }
        }
        let unique = definitions.into_iter().filter(|(_, texts)| texts.len() == 1);
        Self(unique.filter_map(|(name, mut texts)| Some((name, texts.pop_first()?))).collect())
    }

    /// Those that are `requested` first, then macros with branches, sizes and tables; each by how often `code`, and
    /// the macros in it, use them.
    pub fn used_by(&self, code: &str, requested: &BTreeSet<String>, room: usize) -> String {
        let mut uses: BTreeMap<&str, usize> = requested.iter().map(|name| (name.as_str(), 0)).collect();
        let mut unread = vec![code];
        while let Some(text) = unread.pop() {
            // The value of a label, or of a code that is tested for equality, says nothing.
            let words = pattern!(r"(?:\bcase +|[=!]= *)[A-Z]\w+\b(?:[^(]|$)|\w+").find_iter(text);
            for (name, definition) in words.filter_map(|word| self.0.get_key_value(word.as_str())) {
                let count = uses.entry(name).or_default();
                unread.extend((*count == 0 && definition.is_macro).then_some(definition.text.as_str()));
                *count += 1;
            }
        }
        let ranked = |(name, uses): (&str, usize)| {
            let definition @ Definition { text, is_macro } = self.0.get(name)?;
            let kinds = [
                requested.contains(name),
                *is_macro && pattern!(r"\b(if|for|while|switch|goto|return)\b|\?|&&|\|\|").is_match(text),
                pattern!(r"^\w+(?:: \w+)?[ =(]+([1-9]\d+|1\w* ?<<|[1-9] ?\*)").is_match(text),
                !is_macro && name.len() > 3 && !text.contains('"'),
            ];
            Some((kinds.iter().position(|&is| is)?, usize::MAX - uses, definition))
        };
        let shown = |(kind, _, Definition { text, is_macro }): (usize, usize, &Definition)| {
            let room = if kind < 2 { LONGEST_DEFINITION } else { LONGEST_DEFINITION / 3 };
            format!("{} {}", if *is_macro { "#define" } else { "const" }, shortened(text, room))
        };
        fitting(uses.into_iter().filter_map(ranked).collect::<BTreeSet<_>>().into_iter().map(shown), "\n", room)
    }

    /// `code`, followed by the text of each macro for each time that it is used.
    pub fn expanded(&self, code: &str) -> String {
        let (mut all, mut latest) = (code.to_owned(), code.to_owned());
        for _ in 0..DEEPEST_MACRO {
            let used = pattern!(r"\w+").find_iter(&latest).filter_map(|word| self.0.get_key_value(word.as_str()));
            let bodies = used.filter(|(_, it)| it.is_macro).map(|(name, it)| it.text[name.len()..].to_owned());
            latest = fitting(bodies, " ", 10 * LONGEST_DEFINITION);
            all.extend([" ", &latest]);
        }
        all
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_decides_a_count_is_shown_and_the_rest_on_request() {
        let text = "#define FULL(t) (t > LIMIT || !t)\n#define LIMIT 64\n#define PLAIN(x) x\n\
                    static const int kBlock = 4096;\nconst char widths[3] = {1,\n 2, 3};\npub const DEPTH: u32 = 12;\n\
                    void f() {\n  const int local = 99;\n}\n";
        let definitions = Definitions::of([SourceFile { path: "a.h".into(), text: text.into() }].iter());
        let shown = definitions.used_by("FULL(kBlock) widths DEPTH local PLAIN", &BTreeSet::new(), 999);
        let expected = "#define FULL(t) (t > LIMIT || !t)\n#define LIMIT 64\nconst DEPTH: u32 = 12\n\
                        const kBlock = 4096\nconst widths[3] = {1, 2, 3}";
        assert_eq!(shown, expected);
        assert_eq!(definitions.used_by("", &["PLAIN".into(), "absent".into()].into(), 999), "#define PLAIN(x) x");
    }
}
