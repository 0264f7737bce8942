//! What a large text input is made of. A scanner's branches follow these shares, which no excerpt shows.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use dynamis_forecast::{pattern, rounded};

use super::{fitting, shortened};

/// The shares are those of this many bytes, taken from all over the text.
const BYTES_COUNTED: usize = 256 << 10;
const PIECES: usize = 16;

pub fn of_text(text: &str, room: usize) -> String {
    let piece = |number: usize| {
        let [start, end] = [number, number + 1].map(|at| text.floor_char_boundary(text.len() * at / PIECES));
        &text[start..text.floor_char_boundary(end.min(start + BYTES_COUNTED / PIECES))]
    };
    let counted: String = (0..PIECES).map(piece).collect();
    let percent = |part: usize, whole: usize| rounded(100.0 * part as f64 / whole.max(1) as f64, 2);
    let bytes = |is: fn(&u8) -> bool| percent(counted.bytes().filter(is).count(), counted.len());
    let mut tokens = BTreeMap::<&str, usize>::new();
    for token in pattern!(r"[A-Za-z_][A-Za-z_0-9]*|[0-9]+|\S").find_iter(&counted).map(|found| found.as_str()) {
        *tokens.entry(if token.starts_with(char::is_numeric) { "NUMBER" } else { token }).or_default() += 1;
    }
    let total: usize = tokens.values().sum();
    let mut commonest = Vec::from_iter(tokens);
    commonest.sort_by_key(|&(_, count)| Reverse(count));
    let summary = format!(
        "Lines have {} bytes in the mean, and {} % are empty. Of the bytes, {} % are letters, {} % digits, {} % white \
         space and {} % not ASCII. There is a token for every {} bytes; the commonest, in % of all:",
        text.len() / text.lines().count().max(1),
        percent(counted.lines().filter(|line| line.is_empty()).count(), counted.lines().count()),
        bytes(u8::is_ascii_alphabetic),
        bytes(u8::is_ascii_digit),
        bytes(u8::is_ascii_whitespace),
        bytes(|byte| !byte.is_ascii()),
        rounded(counted.len() as f64 / total.max(1) as f64, 2),
    );
    let shares =
        commonest.iter().map(|&(token, count)| format!("{:?} {}", shortened(token, 20), percent(count, total)));
    fitting([summary].into_iter().chain(shares), " ", room)
}

#[cfg(test)]
mod tests {
    #[test]
    fn shares_are_of_the_whole_text() {
        let shown = super::of_text(&("add 12;\n".repeat(48_000) + &"né  3;\n".repeat(16_000)), 400);
        for part in ["have 8 bytes", "22 % digits", r#"";" 31 "NUMBER" 31 "add" 23"#] {
            assert!(shown.contains(part), "{part} is not in {shown}");
        }
        assert_eq!(super::of_text("short", 10), "");
    }
}
