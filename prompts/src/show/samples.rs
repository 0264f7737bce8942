//! Bounded samples of the workload's input files.
//!
//! A small file is shown whole. In a larger one, lines that differ only in their numbers and strings are counted
//! instead of repeated, which keeps the odd ones, such as the queries after thousands of inserts. If that is still
//! too long, its statistics are shown, with stretches from all over the file.

use std::collections::HashMap;

use dynamis_forecast::pattern;

use super::{fitting, shortened, statistics};

const LONGEST_LINE: usize = 300;
const STRETCHES: usize = 8;
const LONGEST_STATISTICS: usize = 700;
const EXAMPLES_OF_A_SHAPE: usize = 2;

#[derive(Clone, Debug, Default)]
pub struct Sample {
    pub name: String,
    pub size: u64,
    pub start: Vec<u8>,
}

impl Sample {
    /// Only this much of a file is read.
    pub const READ_LIMIT: u64 = 8 << 20;

    fn show(&self, room: usize, excerpt_room: usize) -> String {
        let text = dynamis_files::decode(&self.start);
        let name = shortened(self.name.rsplit('/').next().unwrap_or_default(), 100);
        let extent = if self.size > Self::READ_LIMIT {
            format!(", of which the first {} were read", Self::READ_LIMIT)
        } else {
            String::new()
        };
        let heading = format!("Input file {name:?}, {} bytes{extent}", self.size);
        let room = room.saturating_sub(heading.len() + 60);
        if is_binary(&text) {
            return format!("{heading}, binary or mixed:\n{}", binary_stretches(&self.start, room.min(excerpt_room)));
        }
        let lines: Vec<&str> = text.lines().collect();
        let whole = || lines.iter().map(|line| quoted(line)).collect::<Vec<_>>();
        // Stretches of a thinned file would mislead about what follows what.
        let thinned = (text.len() + 3 * lines.len() > room).then(|| without_repeats(&lines));
        let shown = thinned.filter(|thinned| size(thinned) <= room).unwrap_or_else(whole);
        if size(&shown) <= room && shown.len() == lines.len() {
            return format!("{heading}, {} lines:\n{}", lines.len(), shown.join("\n"));
        }
        let excerpt = stretches(&shown, if size(&shown) <= room { room } else { excerpt_room.min(room * 2 / 3) });
        let statistics = statistics::of_text(&text, room.saturating_sub(excerpt.len()).min(LONGEST_STATISTICS));
        format!("{heading}, {} lines. {statistics}\n{excerpt}", lines.len())
    }
}

/// Small files leave their room to the larger ones.
pub fn show_all(samples: &[Sample], mut room: usize, excerpt_room: usize) -> String {
    let mut by_size: Vec<usize> = (0..samples.len()).collect();
    by_size.sort_by_key(|&sample| samples[sample].size);
    let mut shown = vec![String::new(); samples.len()];
    let total = room;
    for (done, sample) in by_size.into_iter().enumerate() {
        shown[sample] = samples[sample].show(room / (samples.len() - done), excerpt_room);
        room = room.saturating_sub(shown[sample].len() + 2);
    }
    fitting(shown, "\n\n", total.max(300))
}

fn is_binary(text: &str) -> bool {
    let is_stray = |&letter: &char| letter == '\u{fffd}' || letter.is_control() && !letter.is_whitespace();
    text.contains('\0') || text.chars().filter(is_stray).count() * 8 > text.len()
}

fn quoted(line: &str) -> String {
    let length = if line.len() > LONGEST_LINE { format!(" [{} bytes in all]", line.len()) } else { String::new() };
    format!("| {}{length}", shortened(line, LONGEST_LINE).replace(char::is_control, " "))
}

fn without_repeats(lines: &[&str]) -> Vec<String> {
    let shape = |line: &&str| {
        let start = &line[..line.floor_char_boundary(LONGEST_LINE)];
        shortened(&pattern!(r#"'[^']*'?|"[^"]*"?|[-\d.]+"#).replace_all(start, "_"), 48)
    };
    let shapes: Vec<String> = lines.iter().map(shape).collect();
    let mut totals = HashMap::<&str, usize>::new();
    shapes.iter().for_each(|shape| *totals.entry(shape).or_default() += 1);
    let (mut seen, mut shown) = (HashMap::<&str, usize>::new(), Vec::new());
    for (line, shape) in lines.iter().zip(&shapes) {
        let (total, seen) = (totals[shape.as_str()], seen.entry(shape).and_modify(|seen| *seen += 1).or_insert(1));
        // Short lines, such as a closing brace, are structure.
        if total < 20 || line.len() < 16 || *seen <= EXAMPLES_OF_A_SHAPE {
            shown.push(quoted(line));
        } else if *seen == EXAMPLES_OF_A_SHAPE + 1 {
            shown.push(format!(
                "{}\n[the file has {total} lines like the one above; the others are left out]",
                quoted(line)
            ));
        }
    }
    shown
}

fn size(lines: &[String]) -> usize {
    lines.iter().map(|line| line.len() + 1).sum()
}

/// All of `lines` if they fit, and otherwise evenly spaced stretches, the first and the last among them.
fn stretches(lines: &[String], room: usize) -> String {
    if size(lines) <= room {
        return lines.join("\n");
    }
    let count = (room / (2 * LONGEST_LINE)).clamp(1, STRETCHES);
    let each = (room / count).saturating_sub(8);
    let stretch = |(at, part): (usize, &[String])| {
        let from_end = fitting(part.iter().rev().cloned(), "\0", each);
        let is_last = at > 0 && at + 1 == count;
        if is_last {
            from_end.rsplit('\0').collect::<Vec<_>>().join("\n")
        } else {
            fitting(part.iter().cloned(), "\n", each)
        }
    };
    let mut stretches: Vec<_> = lines.chunks(lines.len().div_ceil(count).max(1)).enumerate().map(stretch).collect();
    stretches.dedup();
    stretches.join("\n[...]\n")
}

fn binary_stretches(bytes: &[u8], room: usize) -> String {
    let step = bytes.len().div_ceil(2 * STRETCHES).max(64);
    let stretch = |(at, part): (usize, &[u8])| {
        let text = dynamis_files::decode(&part[..part.len().min(200)]);
        let hex = || part.iter().take(48).map(|byte| format!("{byte:02x}")).collect::<Vec<_>>().join(" ");
        format!("| at {}: {}", at * step, if is_binary(&text) { hex() } else { format!("{text:?}") })
    };
    fitting(bytes.chunks(step).enumerate().map(stretch), "\n", room)
}
