//! Line answers: `@ file function calls`, then `first-last per_call` for each range of lines, `line if P P` for the
//! conditions on a line, and `line -> function share` for its indirect calls.

use super::answer::printable;
use crate::{Answer, Entry, FunctionRef, LineRange, number, pattern};

/// A header's count is looked for among this many words.
const LONGEST_NAMING: usize = 64;

pub fn parse(text: &str) -> Answer {
    let mut answer = Answer::default();
    // False after a rejected header, whose ranges must not fall to the function before it.
    let mut in_entry = false;
    for line in text.lines().map(undecorated) {
        if let Some(header) = line.strip_prefix('@') {
            let entry = entry(header);
            in_entry = entry.is_some();
            match entry {
                Some(entry) => answer.entries.push(entry),
                None => answer.rejected.push(printable(line)),
            }
        } else if let Some(request) = line.strip_prefix("? ") {
            answer.requests.push(FunctionRef::parse(request));
        } else if let Some(entry) = answer.entries.last_mut().filter(|_| in_entry) {
            if let Some(found) = pattern!(r"(?i)^(\d+)[:\s]*(if\b|->|→):?\s*(.+)").captures(line) {
                let read = if found[2].eq_ignore_ascii_case("if") { conditions } else { targets };
                if found[1].parse().ok().and_then(|number| read(entry, number, &found[3])).is_none() {
                    answer.rejected.push(printable(line));
                }
                continue;
            }
            let several = pattern!(r"^[^;]*\d\s+[^;]*;").is_match(line);
            for claim in line.split(|letter| several && letter == ';') {
                match ranges(claim.trim(), entry) {
                    Some((ranges, is_total)) => {
                        entry.has_totals |= is_total;
                        entry.ranges.extend(ranges);
                    }
                    None => answer.rejected.push(printable(claim)),
                }
            }
        }
    }
    answer
}

/// Without list and quotation marks, emphasis, and a trailing comment.
fn undecorated(line: &str) -> &str {
    let line = line.trim_start_matches([' ', '\t', '>', '*', '`']);
    let line = line.strip_prefix("- ").unwrap_or(line).trim_start_matches([' ', '*', '`']);
    let end = pattern!(r"(?:^|\s)(?:#|//)").find(line).map_or(line.len(), |comment| comment.start());
    line[..end].trim_end_matches([' ', '\t', '*', '`'])
}

fn entry(header: &str) -> Option<Entry> {
    let mut words: Vec<&str> = header.split_whitespace().collect();
    if let [only] = words[..] {
        words = only.split([',', ';']).collect();
    }
    let naming = |end: usize| words[..end].join(" ").trim_end_matches([',', ';', ':']).to_owned();
    let count_at = |at: usize| {
        let (before, after) = (naming(at), words[at..].join(" "));
        let in_template = before.matches('<').count() > before.matches('>').count() && after.contains('>');
        // After a file's name, `once` and `inf` are functions.
        let is_name = after.starts_with(char::is_alphabetic)
            && matches!(FunctionRef::parse(&before), FunctionRef { name: None, line: None, .. });
        number::leading(&after).filter(|_| !in_template && !is_name).map(|count| (before, count.value))
    };
    let (naming, calls) = match (1..words.len().min(LONGEST_NAMING)).find_map(count_at) {
        Some((naming, calls)) => (naming, Some(number::is_count(calls).then_some(calls)?)),
        None => (naming(words.len()), None),
    };
    (!naming.is_empty()).then(|| Entry { function: FunctionRef::parse(&naming), calls, ..Entry::default() })
}

fn probability(word: &str) -> Option<f64> {
    number::parse(word).filter(|value| (0.0..=1.0).contains(value))
}

fn conditions(entry: &mut Entry, line: u32, text: &str) -> Option<()> {
    let stated = |word: &str| if ["-", "?"].contains(&word) { Some(None) } else { probability(word).map(Some) };
    let words = text.split_whitespace().map(|word| word.trim_end_matches([',', ';']));
    entry.conditions.push((line, words.map(stated).collect::<Option<_>>()?));
    Some(())
}

/// A target that stands alone needs no share.
fn targets(entry: &mut Entry, line: u32, text: &str) -> Option<()> {
    let items: Vec<&str> = pattern!(r"[,;] ").split(text).map(str::trim).collect();
    let target = |item: &&str| match item.rsplit_once(' ') {
        Some((name, share)) => Some((line, FunctionRef::parse(name), probability(share)?)),
        None => (items.len() == 1).then(|| (line, FunctionRef::parse(item), 1.0)),
    };
    entry.targets.extend(items.iter().map(target).collect::<Option<Vec<_>>>()?);
    Some(())
}

/// No ranges for prose, and `None` for an impossible claim. True for a count in the whole run: `=N` or `N in total`.
/// `xN` multiplies the count that the range's first line has so far.
fn ranges(claim: &str, entry: &Entry) -> Option<(Vec<LineRange>, bool)> {
    let calls = entry.calls;
    let claim = pattern!(r"(\d)(?:[-–—]|\s+[-–—]\s+|\.\.)(\d)").replace_all(claim, "$1-$2");
    let form = pattern!(r"^(\d+(?:-\d+)?(?:, ?\d+(?:-\d+)?)*)(?:\s*(=)\s*|\s*[:,;]\s*|\s+)(\S.*)");
    let Some(found) = form.captures(&claim) else { return Some(Default::default()) };
    let factor = found[3].strip_prefix(['x', '×', '*']).and_then(|text| number::leading(text.trim_start()));
    let is_factor = factor.is_some();
    let Some(number::Count { value: count, remark }) = factor.or_else(|| number::leading(&found[3])) else {
        // `41-43 rarely` is a claim with no number, and passing over it would say "once per call".
        return (!found[1].contains('-') || found[3].contains(' ')).then(Default::default);
    };
    let says_total = pattern!(r"(?i)^\(?(?:times )?(?:(?:in )?total|overall|in all|per run)\W*$").is_match(&remark);
    let is_total = found.get(2).is_some() || found[3].starts_with('=') || says_total;
    let per_call = if is_total && count != 0.0 { count / calls? } else { count };
    let range = |lines: &str| {
        let (first, last) = lines.split_once('-').unwrap_or((lines, lines));
        let (first, last) = (first.trim().parse().ok()?, last.trim().parse().ok()?);
        let so_far = || entry.ranges.iter().rfind(|range| (range.first..=range.last).contains(&first));
        let per_call = per_call * is_factor.then(so_far).flatten().map_or(1.0, |range| range.per_call);
        let is_possible = [count, per_call, per_call * calls.unwrap_or(1.0)].into_iter().all(number::is_count);
        (first <= last && is_possible).then_some(LineRange { first, last, per_call })
    };
    Some((found[1].split(',').map(range).collect::<Option<_>>()?, is_total))
}
