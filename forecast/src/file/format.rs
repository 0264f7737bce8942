//! The text of `dynamis.forecast`. docs/forecast.md describes it.

use std::fmt;

use crate::{
    ColdUnit, Forecast, Frozen, LineRange, StatedWorkload, StoredBranches, StoredClaim, StoredKey, StoredShare,
    StoredTarget, number, rounded,
};

pub(super) const HEADER: &str = "dynamis-forecast";
const VERSION: u32 = 3;
const LEGEND: &str = "\
# Counts for one run of the workload. They are a model's (model-labelled) unless marked `measured`. You may edit them.
#   @ FILE FUNCTION CALLS text=FINGERPRINT    calls in the whole run; without a fingerprint, lines never go stale
#   +3-5 0.25                                 lines 3 to 5 below the function's name run 0.25 times per call
#   +3 edges 0.25 0.75 | 0 1                  for each branch on that line, the weights of its edges, the true one first
# A later range overrides an earlier one. In a function with ranges, any other line runs once per call.";
const FROZEN_LEGEND: &str = "\
# The rest is the static estimate's work on the whole program. `dynamis forecast --offline` writes it again.";
/// Lines of the legend in earlier versions.
const EARLIER_LEGEND: &str = "\
# Predicted counts (model-labelled, not measured). You may edit them.
#   +3 edges 0.25 0.75 | 0 1                  how often, per call, each branch on that line goes each way";
const CONFLICT_MARKERS: [&str; 4] = ["<<<<<<<", "|||||||", "=======", ">>>>>>>"];
const NAMES_PER_LINE: usize = 6;
const HASHES_PER_LINE: usize = 50;
/// Two of these spell the hash of a line.
const DIGITS: &[u8; 64] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

pub(super) fn is_own_comment(line: &str) -> bool {
    LEGEND.lines().chain(EARLIER_LEGEND.lines()).chain([FROZEN_LEGEND]).any(|own| own == line)
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum FormatError {
    #[error("it has no line `{HEADER} {VERSION}`, so it is not a forecast. For a model's raw reply, use --answer")]
    NotAForecast,
    #[error("it has version {0}, and this Dynamis reads up to version {VERSION}. Upgrade Dynamis")]
    Newer(u32),
    #[error("line {line}: expected {expected}. Correct the line or delete it")]
    Line { line: usize, expected: &'static str },
    #[error("line {0} is a conflict marker of git. Keep one side of the merge, then run `dynamis forecast --offline`")]
    Conflict(usize),
}

impl Forecast {
    pub fn parse(text: &str) -> Result<Self, FormatError> {
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let lines = text.lines().map(str::trim).zip(1..).filter(|(line, _)| !line.is_empty() && !line.starts_with('#'));
        let mut lines = lines.map(|(line, number)| (first_word(line), number));
        let mut markers = lines.clone().filter(|((word, _), _)| CONFLICT_MARKERS.contains(word));
        let ((_, version), line) =
            lines.find(|((word, _), _)| word.eq_ignore_ascii_case(HEADER)).ok_or(FormatError::NotAForecast)?;
        // Above the header, a row of `=` underlines a title.
        if let Some((_, line)) = markers.find(|((word, _), at)| *at > line || *word != "=======") {
            return Err(FormatError::Conflict(line));
        }
        match first_word(version).0.parse() {
            Ok(1..=VERSION) => {}
            Ok(newer) if newer > VERSION => return Err(FormatError::Newer(newer)),
            _ => return Err(FormatError::Line { line, expected: "a version, such as `dynamis-forecast 2`" }),
        }
        let mut forecast = Self::default();
        for ((word, rest), line) in lines {
            forecast.read_line(&word.to_lowercase(), rest).map_err(|expected| FormatError::Line { line, expected })?;
        }
        Ok(forecast)
    }

    fn read_line(&mut self, word: &str, rest: &str) -> Result<(), &'static str> {
        const RANKED: &str = "`by-calls FILE FUNCTION` or `by-time FILE FUNCTION`";
        match word {
            "model" => self.model = rest.into(),
            "strategy" => self.strategy = rest.into(),
            "exclude" => self.exclude.push(rest.into()),
            "anonymised" => self.anonymised = true,
            "doubt" => self.doubt = only_count(rest).filter(|&doubt| doubt <= 1.0).ok_or("a doubt from 0 to 1")?,
            "workload" => {
                let (weight, description) = first_word(rest);
                let weight =
                    only_count(weight).filter(|&weight| weight > 0.0).ok_or("`workload WEIGHT DESCRIPTION`")?;
                self.workloads.push(StatedWorkload { weight, description: description.into(), samples: Vec::new() });
            }
            "sample" => self.workloads.last_mut().ok_or("a workload before its sample")?.samples.push(rest.into()),
            "by-calls" => self.by_calls.push(claim(rest).ok_or(RANKED)?.function),
            "by-time" => self.by_time.push(claim(rest).ok_or(RANKED)?.function),
            "@" => self.functions.push(claim(rest).ok_or("`@ FILE FUNCTION CALLS`, with calls of 0 or more")?),
            "run" => {
                let (weight, name) = first_word(rest);
                self.runs.push((only_count(weight).ok_or("`run WEIGHT NAME`")?, name.into()));
            }
            "never-ran" => self.functions.extend(never_ran(rest).ok_or("`never-ran FILE FUNCTION…`")?),
            "hot-count" => {
                self.frozen.hot_count = Some(only_count(rest).filter(|&it| it > 0.0).ok_or("a count above 0")?)
            }
            "size-count" => self.frozen.size_count = Some(only_count(rest).ok_or("a count")?),
            "cold-unit" => self.frozen.cold_units.push(cold_unit(rest).ok_or("`cold-unit FILE`")?),
            "estimate" => {
                let estimate = claim(rest).filter(|claim| claim.calls.is_some());
                self.frozen.estimates.push(estimate.ok_or("`estimate FILE FUNCTION CALLS`")?);
            }
            "target" => self.frozen.targets.push(target(rest).ok_or("`target FILE FUNCTION +LINE SYMBOL SHARE`")?),
            "line-hashes" => {
                self.last_entry()?.line_hashes.extend(line_hashes(rest).ok_or("two letters for each line")?)
            }
            _ if word.starts_with('+') && first_word(rest).0.eq_ignore_ascii_case("estimated") => {
                let LineRange { first, last, .. } = range(word, "0").ok_or("`+FIRST-LAST estimated`")?;
                self.last_entry()?.estimated.push(first..=last);
            }
            _ if word.starts_with('+') && first_word(rest).0.eq_ignore_ascii_case("target") => {
                let target = share(word, first_word(rest).1).ok_or("`+LINE target FILE FUNCTION SHARE`")?;
                self.last_entry()?.targets.push(target);
            }
            _ if word.starts_with('+') && first_word(rest).0.eq_ignore_ascii_case("edges") => {
                let line = branches(word, first_word(rest).1).ok_or("`+LINE edges COUNT COUNT | COUNT COUNT`")?;
                self.last_entry()?.branches.push(line);
            }
            _ if word.starts_with('+') => {
                let range = range(word, rest).ok_or("`+FIRST-LAST COUNT`, with a count of 0 or more")?;
                self.last_entry()?.ranges.push(range);
            }
            _ if word.starts_with(char::is_numeric) => {
                return Err("lines relative to the function, such as `+3-5 0.25`");
            }
            _ => {
                return Err(
                    "model, strategy, exclude, anonymised, doubt, workload, sample, run, by-calls, by-time, `@`, a range, \
                     never-ran, hot-count, size-count, cold-unit, estimate or target",
                );
            }
        }
        Ok(())
    }

    fn last_entry(&mut self) -> Result<&mut StoredClaim, &'static str> {
        self.functions.last_mut().ok_or("a line `@ FILE FUNCTION CALLS` before its ranges and edges")
    }

    /// The earliest version that has all its kinds of line, so that older releases read what they can.
    fn version(&self) -> u32 {
        let is_plain = |it: &StoredClaim| it.line_hashes.is_empty() && it.estimated.is_empty() && it.targets.is_empty();
        if self.functions.iter().all(is_plain) { 2 } else { VERSION }
    }
}

fn first_word(line: &str) -> (&str, &str) {
    line.split_once(char::is_whitespace).map_or((line, ""), |(word, rest)| (word, rest.trim_start()))
}

/// A count, and at most a comment after it.
fn only_count(text: &str) -> Option<f64> {
    number::parse(text.split('#').next()?.trim()).filter(|&count| number::is_count(count))
}

fn claim(text: &str) -> Option<StoredClaim> {
    let mut words = shlex::split(text)?.into_iter();
    let function = StoredKey { file: words.next()?, name: words.next()?, ..StoredKey::default() };
    let mut claim = StoredClaim { function, ..StoredClaim::default() };
    for word in words {
        match word.to_lowercase().strip_prefix("text=") {
            Some(fingerprint) => claim.function.text = Some(fingerprint.parse().ok()?),
            None if word.eq_ignore_ascii_case("measured") => claim.measured = true,
            None if word.starts_with("symbol=") => claim.function.symbol = word.split_once('=').map(|it| it.1.into()),
            None if claim.calls.is_none() => claim.calls = Some(only_count(&word)?),
            None => return None,
        }
    }
    Some(claim)
}

fn never_ran(text: &str) -> Option<Vec<StoredClaim>> {
    let words = shlex::split(text)?;
    let (file, names) = words.split_first().filter(|(_, names)| !names.is_empty())?;
    let key = |name: &String| StoredKey { file: file.clone(), name: name.clone(), ..StoredKey::default() };
    let claim = |function| StoredClaim { function, calls: Some(0.0), measured: true, ..StoredClaim::default() };
    Some(names.iter().map(key).map(claim).collect())
}

fn cold_unit(text: &str) -> Option<ColdUnit> {
    match &shlex::split(text)?[..] {
        [file] => Some(ColdUnit { file: file.clone(), text: None }),
        [file, text] => Some(ColdUnit { file: file.clone(), text: Some(hash(text, "text=")?) }),
        _ => None,
    }
}

fn hash(word: &str, label: &str) -> Option<u32> {
    u32::from_str_radix(word.to_lowercase().strip_prefix(label)?, 16).ok()
}

fn target(text: &str) -> Option<StoredTarget> {
    let [file, name, offset, symbol, share] = shlex::split(text)?.try_into().ok()?;
    let (offset, share) = (offset.parse().ok()?, only_count(&share).filter(|&share| share <= 1.0)?);
    Some(StoredTarget { caller: StoredKey { file, name, ..StoredKey::default() }, offset, symbol, share })
}

fn share(offset: &str, text: &str) -> Option<StoredShare> {
    let [file, name, share] = shlex::split(text)?.try_into().ok()?;
    let (offset, share) = (offset.parse().ok()?, only_count(&share).filter(|&share| share <= 1.0)?);
    Some(StoredShare { offset, target: StoredKey { file, name, ..StoredKey::default() }, share })
}

fn line_hashes(text: &str) -> Option<Vec<u16>> {
    let digit = |letter: &u8| DIGITS.iter().position(|digit| digit == letter).map(|value| value as u16);
    first_word(text).0.as_bytes().chunks(2).map(|pair| Some(digit(&pair[0])? << 6 | digit(pair.get(1)?)?)).collect()
}

fn branches(offset: &str, text: &str) -> Option<StoredBranches> {
    let text = text.split('#').next()?.trim_end();
    let marked = text.rsplit_once(char::is_whitespace).and_then(|(counts, last)| Some((counts, hash(last, "line=")?)));
    let edges =
        |branch: &str| branch.split_whitespace().map(only_count).collect::<Option<Vec<_>>>().filter(|it| it.len() > 1);
    let edges = marked.map_or(text, |(counts, _)| counts).split('|').map(edges).collect::<Option<_>>()?;
    Some(StoredBranches { offset: offset.parse().ok()?, edges, mark: marked.map(|(_, mark)| mark) })
}

fn range(lines: &str, count: &str) -> Option<LineRange> {
    let (first, last) = lines.split_once(['-', '–']).unwrap_or((lines, lines));
    let range = LineRange { first: first.parse().ok()?, last: last.parse().ok()?, per_call: only_count(count)? };
    (range.first <= range.last).then_some(range)
}

impl fmt::Display for Forecast {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "{HEADER} {}\n{LEGEND}\n", self.version())?;
        for (word, text) in [("model", &self.model), ("strategy", &self.strategy)].iter().filter(|it| !it.1.is_empty())
        {
            writeln!(out, "{word} {}", one_line(text))?;
        }
        self.runs.iter().try_for_each(|(weight, name)| writeln!(out, "run {weight} {}", one_line(name)))?;
        self.exclude.iter().try_for_each(|pattern| writeln!(out, "exclude {}", one_line(pattern)))?;
        if self.anonymised {
            writeln!(out, "anonymised")?;
        }
        writeln!(out, "doubt {}", rounded(self.doubt, 2))?;
        for StatedWorkload { weight, description, samples } in &self.workloads {
            writeln!(out, "{}", one_line(&format!("workload {weight} {description}")))?;
            samples.iter().try_for_each(|sample| writeln!(out, "sample {}", one_line(sample)))?;
        }
        for (word, list) in [("by-calls", &self.by_calls), ("by-time", &self.by_time)] {
            if !list.is_empty() {
                writeln!(out)?;
            }
            list.iter().try_for_each(|key| writeln!(out, "{word} {}", words(key, None)))?;
        }
        for file in self.functions.chunk_by(|a, b| a.function.file == b.function.file) {
            writeln!(out)?;
            write_file(out, file)?;
        }
        if self.frozen != Frozen::default() {
            write!(out, "\n{FROZEN_LEGEND}\n{}", self.frozen)?;
        }
        Ok(())
    }
}

/// The claims about one file.
fn write_file(out: &mut fmt::Formatter, claims: &[StoredClaim]) -> fmt::Result {
    let is_only_named = |claim: &&StoredClaim| {
        let StoredKey { text, symbol, .. } = &claim.function;
        claim.measured && claim.calls == Some(0.0) && text.is_none() && symbol.is_none()
    };
    let (named, counted): (Vec<_>, Vec<_>) = claims.iter().partition(is_only_named);
    for claims in named.chunks(NAMES_PER_LINE) {
        let names: Vec<_> = claims.iter().map(|claim| quoted(&claim.function.name)).collect();
        writeln!(out, "never-ran {} {}", quoted(&claims[0].function.file), names.join(" "))?;
    }
    for StoredClaim { function, calls, ranges, branches, estimated, targets, line_hashes, measured } in counted {
        writeln!(out, "@ {}{}", words(function, *calls), if *measured { " measured" } else { "" })?;
        for &LineRange { first, last, per_call } in ranges {
            let last = if last == first { String::new() } else { format!("-{last}") };
            writeln!(out, "+{first}{last} {}", rounded(per_call, 5))?;
        }
        for StoredBranches { offset, edges, mark } in branches {
            let branch =
                |edges: &Vec<f64>| edges.iter().map(|&runs| rounded(runs, 3).to_string()).collect::<Vec<_>>().join(" ");
            let mark = mark.map(|mark| format!(" line={mark:08x}")).unwrap_or_default();
            writeln!(out, "+{offset} edges {}{mark}", edges.iter().map(branch).collect::<Vec<_>>().join(" | "))?;
        }
        estimated.iter().try_for_each(|lines| writeln!(out, "+{}-{} estimated", lines.start(), lines.end()))?;
        for StoredShare { offset, target, share } in targets {
            writeln!(out, "+{offset} target {} {}", words(target, None), rounded(*share, 3))?;
        }
        for hashes in line_hashes.chunks(HASHES_PER_LINE) {
            let digits = hashes.iter().flat_map(|hash| [hash >> 6, *hash]).map(|digit| DIGITS[usize::from(digit & 63)]);
            writeln!(out, "line-hashes {}", digits.map(char::from).collect::<String>())?;
        }
    }
    Ok(())
}

impl fmt::Display for Frozen {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.hot_count.iter().try_for_each(|count| writeln!(out, "hot-count {count}"))?;
        self.size_count.iter().try_for_each(|count| writeln!(out, "size-count {count}"))?;
        for ColdUnit { file, text } in &self.cold_units {
            let text = text.map(|text| format!(" text={text:08x}")).unwrap_or_default();
            writeln!(out, "cold-unit {}{text}", quoted(file))?;
        }
        self.estimates.iter().try_for_each(|it| writeln!(out, "estimate {}", words(&it.function, it.calls)))?;
        self.targets.iter().try_for_each(|StoredTarget { caller, offset, symbol, share }| {
            writeln!(out, "target {} +{offset} {} {share}", words(caller, None), quoted(symbol))
        })
    }
}

fn quoted(word: &str) -> String {
    shlex::try_quote(&one_line(word)).unwrap_or_default().into_owned()
}

fn words(key: &StoredKey, calls: Option<f64>) -> String {
    let mut words = vec![quoted(&key.file), quoted(&key.name)];
    words.extend(calls.map(|calls| rounded(calls.min(number::LARGEST_COUNT), 7).to_string()));
    words.extend(key.text.as_ref().map(|text| format!("text={text}")));
    words.extend(key.symbol.as_ref().map(|symbol| format!("symbol={}", quoted(symbol))));
    words.join(" ")
}

fn one_line(text: &str) -> String {
    text.split(char::is_control).filter(|piece| !piece.is_empty()).collect::<Vec<_>>().join(" ").trim().to_owned()
}
