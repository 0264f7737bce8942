//! Fits text into the room that it is given.

use dynamis_forecast::rounded;

/// Lines are kept short enough for any editor or chat window to show them whole.
const LINE_WIDTH: usize = 1000;

pub fn shortened(text: &str, room: usize) -> String {
    if text.len() <= room {
        text.into()
    } else {
        format!("{}...", &text[..text.floor_char_boundary(room.saturating_sub(3))])
    }
}

/// Breaks long lines at spaces, and starts every line with `margin`.
pub fn wrapped(text: &str, margin: &str) -> String {
    let mut lines = Vec::new();
    for mut rest in text.lines() {
        while rest.len() > LINE_WIDTH {
            let limit = rest.floor_char_boundary(LINE_WIDTH);
            let (line, next) = rest.split_at(rest[..limit].rfind(' ').map_or(limit, |space| space + 1));
            lines.push(format!("{margin}{}", line.trim_end()));
            rest = next;
        }
        lines.push(format!("{margin}{rest}"));
    }
    lines.join("\n")
}

/// The first of `items` that fit together, in their order.
pub fn fitting(items: impl IntoIterator<Item = String>, separator: &str, room: usize) -> String {
    let mut used = 0;
    let fits = |item: &String| {
        used += item.len() + separator.len();
        used <= room
    };
    items.into_iter().take_while(fits).collect::<Vec<_>>().join(separator)
}

pub fn count(value: f64) -> String {
    rounded(value, 3).to_string()
}
