//! Counts as people and models write them.
//!
//! A count is a phrase, not a word: `2 million`, `2 000 000` and `2 x 10^6` all start with a 2. So a count is read as
//! far as it goes, and one that goes on in a way that is not understood is NaN, never its first part.

use regex::{Captures, Regex};

use crate::pattern;

/// More than a processor executes in a month.
pub const LARGEST_COUNT: f64 = 1e16;

const SMALL_NUMBERS: [&str; 13] =
    ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"];
const SUPERSCRIPTS: &str = "⁰¹²³⁴⁵⁶⁷⁸⁹⁻";

pub struct Count {
    /// It may be impossible as a count.
    pub value: f64,
    /// The words after it.
    pub remark: String,
}

/// A count and nothing else. The value may be impossible as a count.
pub fn parse(text: &str) -> Option<f64> {
    let alone = |count: &Count| count.remark.trim_matches([',', ';', '.']).is_empty();
    text.parse().ok().or_else(|| leading(text).filter(alone).map(|count| count.value))
}

pub fn is_count(value: f64) -> bool {
    (0.0..=LARGEST_COUNT).contains(&value)
}

/// The count that `text` starts with, if it starts with one.
pub fn leading(text: &str) -> Option<Count> {
    let text = normalised(text);
    let mut rest = Rest(&text);
    rest.take(pattern!(r"^(?:(?:[~≈<>≤≥=]|(?i:about|around|approx\.?|approximately|roughly|nearly|over|ca\.) ) *)+"));
    let Some(mut value) = rest.factor() else {
        let is_unreadable = pattern!(r"^(?i:nan|-?inf(?:inity)?)\b|^∞").is_match(rest.0) || names_a_scale(rest.0);
        return is_unreadable.then(|| Count { value: f64::NAN, remark: String::new() });
    };
    loop {
        let mut after = rest;
        let operator = after.take(pattern!(r"^ *(?:([x×*·⋅])|/|( (?:in|out of|per) )) *"));
        let Some((operator, operand)) = operator.and_then(|operator| Some((operator, after.factor()?))) else { break };
        // `1 in 100` is a share, but `1.5 in 3 loops` is not.
        if operator.get(2).is_some() && pattern!(r"^ *\w").is_match(after.0) {
            value = f64::NAN;
        }
        value = if operator.get(1).is_some() { value * operand } else { value / operand };
        rest = after;
    }
    rest.take(pattern!(r"^(?:x\b|×|\+(?: |$))"));
    let goes_on = pattern!(r"^(?:[\w^{\\]|[ .,'_]*(?:[-–—+*/^×·±]|to |or |times )? *[0-9]| [kKmMGBT]\b)");
    if goes_on.is_match(rest.0) || names_a_scale(rest.0) {
        value = f64::NAN;
    }
    Some(Count { value, remark: rest.0.trim().to_owned() })
}

/// With plain spaces, signs and exponents, and without Markdown's or TeX's marks.
fn normalised(text: &str) -> String {
    let text = pattern!(r"[⁰¹²³⁴⁵⁶⁷⁸⁹⁻]+").replace_all(text, |raised: &Captures| {
        let lowered = |letter| SUPERSCRIPTS.chars().zip("0123456789-".chars()).find(|pair| pair.0 == letter);
        std::iter::once('^').chain(raised[0].chars().filter_map(lowered).map(|pair| pair.1)).collect::<String>()
    });
    let text = pattern!(r"([0-9]) ?\*\* ?(-?[0-9])").replace_all(&text, "$1^$2");
    let text = pattern!(r"\\(?:times|cdot)").replace_all(&text, "×");
    let text = pattern!(r"\*\*|[`${}]").replace_all(&text, "");
    pattern!(r"[\s\u{200b}]|\\,").replace_all(&text, " ").replace('−', "-").replace('’', "'")
}

/// Whether the first word multiplies a number, in a form or a language that is not read here.
fn names_a_scale(text: &str) -> bool {
    let scales = pattern!(
        r"(?ix) ^[\ (-]* (?:and\ a\ half\ |(?:per|in)\ (?:a\ )?)? (?: [万萬亿億千百만억] | млн | млрд | тыс | (?:
            (?:m|b|tr|quadr|quint|z)il+[ijh]?(?:on|ón|ard|ão|õe)[a-z]{0,2} | mil+[ea]? | mrd | (?:thousand|hundred|dozen)(?:th)?s?
            | tausend | lakhs? | crores? | ppm | e[-+]?[0-9]+ )\b)"
    );
    scales.is_match(text)
}

/// The text that is still to be read.
#[derive(Clone, Copy)]
struct Rest<'a>(&'a str);

impl<'a> Rest<'a> {
    /// `form` is anchored at the start.
    fn take(&mut self, form: &Regex) -> Option<Captures<'a>> {
        form.captures(self.0).inspect(|found| self.0 = &self.0[found.get_match().end()..])
    }

    /// A number with its exponent and its scales.
    fn factor(&mut self) -> Option<f64> {
        let mut value = self.digits().or_else(|| self.word())?;
        if let Some(power) = self.take(pattern!(r"^ ?\^ ?\(?([-+]?[0-9]{1,3})\b\)?")) {
            value = value.powi(power[1].parse().ok()?);
        }
        while let Some(scale) = self.scale() {
            value *= scale;
        }
        let is_percentage = self.take(pattern!(r"^ *(?:%|(?i:per ?cent)\b)")).is_some();
        Some(if is_percentage { value / 100.0 } else { value })
    }

    fn digits(&mut self) -> Option<f64> {
        let groupings = [
            // By threes, or as in India.
            pattern!(r"^([1-9][0-9]{0,2}(?:(?:,[0-9]{2})*,[0-9]{3}|[ _'][0-9]{3})+)(?:\.([0-9]+))?"),
            // One point is a decimal point, but two are not.
            pattern!(r"^([1-9][0-9]{0,2}(?:\.[0-9]{3}){2,})(?:,([0-9]+))?"),
        ];
        for grouping in groupings {
            let mut after = *self;
            if let Some(found) = after.take(grouping).filter(|_| !after.0.starts_with(|it: char| it.is_ascii_digit())) {
                *self = after;
                let whole: String = found[1].chars().filter(char::is_ascii_digit).collect();
                return format!("{whole}.{}", found.get(2).map_or("0", |it| it.as_str())).parse().ok();
            }
        }
        // Hexadecimal, or the tail of a grouped number.
        let is_odd = pattern!(r"^0(?:x[0-9a-fA-F]|[0-9]{2}\b)").is_match(self.0);
        let found = self.take(pattern!(r"^[-+]?(?:[0-9]+(?:[.,][0-9]+|\.)?|\.[0-9]+)(?: ?[eE][-+]?[0-9]+)?"))?;
        if is_odd { Some(f64::NAN) } else { found[0].replace(',', ".").replace(' ', "").parse().ok() }
    }

    /// A word is a number only before a scale or at the end: `one of the callers` is prose.
    fn word(&mut self) -> Option<f64> {
        let mut after = *self;
        let word = after.take(pattern!(r"^(?i:half an?\b|[a-z]+\b)"))?[0].to_lowercase();
        let is_last = pattern!(r"^(?: calls?| times?)?[ .,;]*$").is_match(after.0);
        let is_scaled = { after }.scale().is_some();
        let value = match &*word {
            "never" | "none" if is_last => 0.0,
            "once" if is_last => 1.0,
            "twice" if is_last => 2.0,
            "a" if is_scaled => 1.0,
            "half" | "half a" if is_last || is_scaled => 0.5,
            _ if is_last || is_scaled => SMALL_NUMBERS.iter().position(|small| *small == word)? as f64,
            _ => return None,
        };
        *self = after;
        Some(value)
    }

    fn scale(&mut self) -> Option<f64> {
        let word =
            pattern!(r"^(?i)[ -]*(dozen|hundred|thousand|million|mill?|mio|mln|mn|billion|bln|bn|trillion|tn)s?\b");
        let attached = pattern!(r"^([kKmMgGbBT])\b");
        // A letter that stands apart may start a remark.
        let apart = pattern!(r"^ +([kKmMGBT])(?: calls\b| times\b|[ .,;]*$)");
        let found = self.take(word).or_else(|| self.take(attached)).or_else(|| self.take(apart))?;
        Some(match &*found[1].to_lowercase() {
            "dozen" => 12.0,
            "hundred" => 1e2,
            "thousand" | "k" => 1e3,
            "g" | "b" | "bn" | "bln" | "billion" => 1e9,
            "t" | "tn" | "trillion" => 1e12,
            _ => 1e6,
        })
    }
}

/// To so many significant digits.
pub fn rounded(value: f64, digits: usize) -> f64 {
    format!("{value:.*e}", digits - 1).parse().unwrap_or(value)
}
