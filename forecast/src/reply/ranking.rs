//! Rankings: JSON with `calls` and `time`, or a list of names as people and models write one.

use serde_json::Value;

use crate::{FunctionRef, pattern};

/// By calls, and by time.
type Rankings = (Vec<FunctionRef>, Vec<FunctionRef>);

pub fn from_json(text: &str) -> Option<Rankings> {
    // The last array under each key counts: a model may first repeat the form that it was asked for.
    let under = |key: &str| {
        let starts = pattern!(r#"(?i)["'“{\s](?:by_)?(calls|time|functions)["'”]?\s*:\s*\["#).captures_iter(text);
        let last = starts.filter(|start| start[1].eq_ignore_ascii_case(key)).last();
        last.map(|start| array(&text[start.get_match().end() - 1..])).unwrap_or_default()
    };
    let (calls, time) = (under("calls"), under("time"));
    if !calls.is_empty() || !time.is_empty() {
        return Some((calls, time));
    }
    let bare = pattern!(r#"(?m)^\s*(\[)\s*["{]"#).captures(text).and_then(|start| start.get(1));
    let names = bare.map_or_else(|| under("functions"), |start| array(&text[start.start()..]));
    (!names.is_empty()).then(|| (names.clone(), names))
}

/// Whether the text ends inside a list of names, or before the brace that closes its lists.
pub fn ends_in_json(text: &str) -> bool {
    let open = pattern!(r#"(?im)(?:["'“](?:by_)?(?:calls|time|functions)["'”]\s*:\s*|^\s*)\[\s*["'“{]"#);
    let Some(last) = open.find_iter(text).last() else { return false };
    let rest = pattern!(r#""[^"\n]*""#).replace_all(&text[last.start()..], "");
    rest.split_once(']').is_none_or(|(_, after)| after.trim_start().starts_with(',') && !after.contains(['}', ']']))
}

/// The names in the array that `text` starts with. If it is not JSON, or is cut off, its whole quoted items count.
fn array(text: &str) -> Vec<FunctionRef> {
    if let Some(Ok(items)) = serde_json::Deserializer::from_str(text).into_iter::<Vec<Value>>().next() {
        return items.iter().filter_map(item).collect();
    }
    let pieces = pattern!(r#"["“]([^"”\n]+)["”]|'([^'\n]+)'|\]"#).captures_iter(text);
    pieces.map_while(|piece| piece.get(1).or(piece.get(2))).map(|name| FunctionRef::parse(name.as_str())).collect()
}

fn item(value: &Value) -> Option<FunctionRef> {
    let name = value.as_str().or(value["name"].as_str()).or(value["function"].as_str())?;
    let mut reference = FunctionRef::parse(name);
    reference.file = reference.file.or(value["file"].as_str().map(str::to_owned));
    Some(reference)
}

/// Numbered items win over bulleted ones, and those over bare lines, which may be prose.
pub fn from_lists(text: &str) -> Rankings {
    let styles = [
        pattern!(r"^[\s>*#|]*\d+(?:[.):]\**\s*|\s*[|,;\t]\s*|\s+)(\S.*)"),
        pattern!(r"^[\s>]*[-*+•]\s+(\S.*)"),
        pattern!(
            r#"^(?:[^:]*:\s)?\s*((?:[`"*]*[\w~:.<>/]*[\w>](?:\(.*\))?[`"*]*\s*(?:[,;\t]\s*|$))+|\S*operator.*|\S+\.\w+\s+\S+)$"#
        ),
    ];
    let in_style = |(style, form): (usize, &&regex::Regex)| {
        let (mut calls, mut time, mut either) = (Vec::new(), Vec::new(), Vec::new());
        let mut list = &mut either;
        for line in text.lines().map(str::trim_end) {
            let found = form.captures(line).map(|found| found.extract::<1>().1[0]);
            let heading = found.map_or(line, |item| &line[..line.len() - item.len()]).to_lowercase();
            let is_heading = heading.contains(':') || heading.starts_with(['#', '*']);
            match (pattern!(r"\bcall(s|ed)\b").is_match(&heading), pattern!(r"\btime\b").is_match(&heading)) {
                (true, false) if is_heading => list = &mut calls,
                (false, true) if is_heading => list = &mut time,
                _ => {}
            }
            match found {
                Some(names) if style == 2 => list.extend(split_names(names).map(listed_name)),
                Some(item) => list.push(listed_name(item)),
                None => {}
            }
        }
        let or_either = |list: Vec<FunctionRef>| if list.is_empty() { either.clone() } else { list };
        Some((or_either(calls), or_either(time))).filter(|(calls, time)| calls.len() + time.len() > 0)
    };
    styles.iter().enumerate().find_map(in_style).unwrap_or_default()
}

/// Splits at separators outside brackets.
fn split_names(line: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    let separates = move |letter| {
        depth += i32::from("(<".contains(letter)) - i32::from(")>".contains(letter));
        depth <= 0 && ",;\t".contains(letter)
    };
    line.split(separates).filter(|name| name.contains(char::is_alphabetic))
}

/// The function that a list item names, without the explanation that follows it.
fn listed_name(item: &str) -> FunctionRef {
    let item = item.replace("**", "").replace("\\_", "_");
    let head = pattern!(r"\s[-–—|#]\s|:\s|\t").split(&item).next().unwrap_or_default();
    let mut reference = FunctionRef::parse(split_names(head).next().unwrap_or(head));
    let quoted = pattern!(r"`([^`]+)`").captures_iter(&item).find_map(|code| FunctionRef::parse(&code[1]).name);
    reference.name = quoted.or(reference.name).map(|name| name.trim_end_matches(['.', ',', ':', '|', ' ']).to_owned());
    reference
}
