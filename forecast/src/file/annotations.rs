//! Keeps what a user has written into a forecast, as comments, when the file is written again.

use std::collections::BTreeMap;

use super::format::{HEADER, is_own_comment};

/// What a line is about, whatever its numbers: its function, if any, and its leading words.
type Subject = (String, String);

/// `new` with the comments of `old`. Each stands by the same line as before or, if that is gone, by the same function,
/// or else at the end.
pub fn with_comments_of(old: &str, new: &str) -> String {
    let mut above = BTreeMap::<Subject, Vec<String>>::new();
    let mut beside = BTreeMap::<Subject, String>::new();
    let known: BTreeMap<Subject, ()> = subjects(new).filter_map(|(_, subject)| Some((subject?, ()))).collect();
    let (mut pending, mut homeless, mut has_header) = (Vec::new(), Vec::new(), false);
    let old = old.replace("\r\n", "\n").replace('\r', "\n");
    for (line, subject) in subjects(&old).filter(|(line, _)| !line.is_empty() && !is_own_comment(line)) {
        has_header |= subject.as_ref().is_some_and(|subject| subject.1 == HEADER);
        let Some(subject) = subject.filter(|_| has_header) else {
            pending.push(if line.starts_with('#') { line.into() } else { format!("# {line}") });
            continue;
        };
        let trailing = trailing_comment(line).map(String::from);
        let of_function = (subject.0.clone(), "@".into());
        if known.contains_key(&subject) {
            above.entry(subject.clone()).or_default().append(&mut pending);
            let displaced = trailing.and_then(|comment| beside.insert(subject.clone(), comment));
            above.entry(subject).or_default().extend(displaced);
        } else {
            let home =
                if known.contains_key(&of_function) { above.entry(of_function).or_default() } else { &mut homeless };
            home.extend(pending.drain(..).chain(trailing));
        }
    }
    let mut lines = Vec::new();
    for (line, subject) in subjects(new) {
        lines.extend(subject.as_ref().and_then(|subject| above.remove(subject)).unwrap_or_default());
        let trailing = subject.and_then(|subject| beside.remove(&subject));
        lines.push(trailing.map_or(line.into(), |comment| format!("{line}  {comment}")));
    }
    lines.into_iter().chain(homeless).chain(pending).map(|line| line + "\n").collect()
}

/// Each line, with no subject if it is blank or a comment.
fn subjects(text: &str) -> impl Iterator<Item = (&str, Option<Subject>)> {
    let mut function = String::new();
    text.lines().map(str::trim).map(move |line| {
        let words = shlex::split(line).unwrap_or_else(|| line.split_whitespace().map(String::from).collect());
        let Some(keyword) = words.first().map(|word| word.to_lowercase()) else { return (line, None) };
        let named = |count: usize| words.iter().skip(1).take(count).fold(keyword.clone(), |all, word| all + " " + word);
        let subject = match &*keyword {
            "@" => {
                function = named(2);
                (function.clone(), keyword)
            }
            _ if keyword.starts_with('+') => (function.clone(), keyword),
            "by-calls" | "by-time" | "estimate" | "target" => (String::new(), named(2)),
            "cold-unit" | "never-ran" | "exclude" | "sample" => (String::new(), named(1)),
            _ => (String::new(), keyword),
        };
        (line, Some(subject))
    })
}

/// On a line of free text, such as a workload's, a `#` is part of the text.
fn trailing_comment(line: &str) -> Option<&str> {
    let keyword = line.split_whitespace().next()?.to_lowercase();
    if ["model", "strategy", "exclude", "workload", "sample", "run"].contains(&&*keyword) {
        return None;
    }
    let starts_comment = |&(at, _): &(usize, &str)| {
        (keyword.starts_with('+') || line[..at].ends_with(char::is_whitespace)) && shlex::split(&line[..at]).is_some()
    };
    line.match_indices('#').find(starts_comment).map(|(at, _)| &line[at..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_stay_by_their_line_or_their_function_or_else_at_the_end() {
        let old = "Our forecast\r\ndynamis-forecast 1\r\n# see the report\r\n@ a.c f 5 # guessed\r\n+1 2 # kept\r\n\
                   +2 3 # moved\r\n# of g\r\n@ a.c g 1\r\n@ a.c 'h#1' 1\r\n# last\r\n";
        let new = with_comments_of(old, "dynamis-forecast 2\n\n@ a.c f 9\n+1 4\n");
        let expected = "# Our forecast\ndynamis-forecast 2\n\n# see the report\n# moved\n@ a.c f 9  # guessed\n\
                        +1 4  # kept\n# of g\n# last\n";
        assert_eq!(new, expected);
        assert_eq!(with_comments_of(&new, "dynamis-forecast 2\n\n@ a.c f 9\n+1 4\n"), expected);
    }
}
