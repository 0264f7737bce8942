//! The text of `perf script`. A sample is one line, or a heading and then a call chain with the innermost frame first:
//!
//!     sort 4711 12.345678:  250000 cpu-clock:  55d0c0ffe20b merge+0x2b (/opt/sort)
//!
//! The text does not say where a file was loaded. But loading moves code by whole pages, so a symbol, an offset and
//! the low bits of the address name one instruction, and show when the binary is another one.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use dynamis_elf::{Binary, demangled_name, source_symbol};
use dynamis_model::{CostUnit, Scale};
use dynamis_names::without_signature;
use dynamis_profile::Error;
use dynamis_profile::tally::Tally;

use super::counts::{Samples, Weights, measurement};
use super::events;
use crate::objects::{Recorded, open_objects, own_objects};
use crate::{Format, Measurement, whole_text_of};

const PAGE_SIZE: u64 = 4096;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Frame<'a> {
    address: u64,
    symbol: &'a str,
    offset: Option<u64>,
    object: &'a str,
}

#[derive(Default)]
struct Event<'a> {
    weights: Weights,
    hits: BTreeMap<Frame<'a>, f64>,
    /// The text of each branch record, with the sample that tells where its object was loaded.
    branches: Vec<(Frame<'a>, &'a str)>,
}

pub(crate) fn is_sample(line: &str) -> bool {
    split_line(line).is_some()
}

pub(crate) fn read(paths: &[PathBuf], named: Option<Binary>) -> Result<Measurement, Error> {
    let texts = paths.iter().map(|path| whole_text_of(path)).collect::<Result<Vec<_>, _>>()?;
    let (all, mut notes) = (by_quantity(texts.iter().flat_map(|text| text.lines())), Vec::new());
    let event = events::choose(all, |event| event.weights.samples, &mut notes).unwrap_or_default();
    let about_events = notes.clone();
    let mut costs = BTreeMap::<&str, f64>::new();
    event.hits.iter().for_each(|(frame, periods)| *costs.entry(frame.object).or_default() += periods);
    let recorded = costs.into_iter().map(|(path, cost)| Recorded { path, cost, build_id: None });
    let own = own_objects(&paths[0], recorded.collect(), named.as_ref())?;

    let was_named = named.is_some();
    let difference = |object: &str, binary: &Binary| {
        let symbols = Symbols::of(binary);
        let mut frames = event.hits.keys().filter(|frame| frame.object == object && frame.is_in_a_function());
        let lost = frames.find(|frame| symbols.address_of(frame).is_none())?;
        Some(format!("`{}` is not where the samples have it", lost.symbol))
    };
    match open_objects(&paths[0], &own, named, &mut notes, difference) {
        Err(error) if was_named => Err(error),
        Ok(opened) if event.hits.keys().any(|frame| frame.offset.is_some()) => {
            let objects: Vec<_> =
                opened.into_iter().map(|(object, binary)| event.on_addresses(object, binary)).collect();
            measurement(Format::PerfScript, &objects, notes)
        }
        _ => {
            let note =
                "only functions are counted: lines need the measured binary (--binary) and perf's field `symoff`";
            Ok(Measurement {
                format: Format::PerfScript,
                contents: event.by_name(&own).into(),
                notes: [about_events, vec![note.into()]].concat(),
            })
        }
    }
}

fn by_quantity<'a>(lines: impl Iterator<Item = &'a str>) -> BTreeMap<&'a str, Event<'a>> {
    let mut events = BTreeMap::<&str, Event>::new();
    let mut chain_heading = None;
    for line in lines.filter(|line| !line.starts_with('#') && !line.contains("PERF_RECORD_")) {
        let in_chain = line.starts_with('\t');
        let Some((heading, frame, branches)) = split_line(line) else {
            chain_heading = if in_chain { chain_heading } else { Some(line) };
            continue;
        };
        let Some(heading) = (if in_chain { chain_heading.take() } else { Some(heading) }) else { continue };
        // The heading ends with the period and the event's name, which unlike a time has letters.
        let mut fields = heading.split_whitespace().rev();
        let name = fields.next().filter(|name| name.ends_with(':') && name.contains(char::is_alphabetic));
        let event = events.entry(events::quantity(name.unwrap_or_default())).or_default();
        let weight = event.weights.add(name.and_then(|_| fields.next()?.parse().ok()));
        *event.hits.entry(frame).or_default() += weight;
        if !branches.is_empty() {
            event.branches.push((frame, branches));
        }
    }
    events
}

/// The heading, the frame and the branch record of one line.
fn split_line(line: &str) -> Option<(&str, Frame<'_>, &str)> {
    let (line, branches) =
        line.split_at(line.find(" 0x").filter(|&at| line[at..].contains("/0x")).unwrap_or(line.len()));
    let line = line.trim_end().strip_suffix(')')?;
    let object_start = [" (/", " (["].iter().filter_map(|start| line.rfind(start)).max()?;
    let (line, object) = (&line[..object_start], &line[object_start + 2..]);
    let (heading, rest) = line.split_at(line.rfind(": ").map_or(0, |colon| colon + 1));
    let (address, symbol) = rest.trim_start().split_once(' ')?;
    let (symbol, offset) = match symbol.rsplit_once("+0x") {
        Some((symbol, offset)) => (symbol, Some(u64::from_str_radix(offset, 16).ok()?)),
        None => (symbol, None),
    };
    Some((heading, Frame { address: u64::from_str_radix(address, 16).ok()?, symbol, offset, object }, branches))
}

impl Frame<'_> {
    fn is_in_a_function(&self) -> bool {
        !self.symbol.starts_with('[') && !self.symbol.ends_with("@plt") && !["_init", "_fini"].contains(&self.symbol)
    }
}

impl Event<'_> {
    fn on_addresses(&self, object: &str, binary: Binary) -> (Binary, Samples) {
        let symbols = Symbols::of(&binary);
        let mut samples = Samples::default();
        let mut addresses = BTreeMap::new();
        for (frame, &periods) in self.hits.iter().filter(|(frame, _)| frame.object == object) {
            if let Some(address) = symbols.address_of(frame) {
                *samples.hits.entry(address).or_default() += self.weights.in_samples(periods);
                addresses.insert(frame, address);
            }
        }
        for (frame, record) in &self.branches {
            let Some(shift) = addresses.get(frame).map(|&address| frame.address.wrapping_sub(address)) else {
                continue;
            };
            // An entry is `0xFROM/0xTO/FLAGS`, and each address may have its object behind it in brackets.
            let address = |field: Option<&str>| {
                let address = u64::from_str_radix(field?.split(['(', '/']).next()?, 16).ok()?;
                Some(address.wrapping_sub(shift)).filter(|&address| binary.is_code(address))
            };
            let entries = record.split(" 0x").skip(1).map(|entry| entry.split("/0x"));
            let branches: Vec<_> = entries.map(|mut fields| (address(fields.next()), address(fields.next()))).collect();
            samples.add_branches(&branches);
        }
        (binary, samples)
    }

    fn by_name(&self, objects: &[&str]) -> dynamis_model::Profile {
        let mut tally = Tally::default();
        for (frame, &periods) in &self.hits {
            if objects.contains(&frame.object) && frame.is_in_a_function() {
                let function = tally.function(frame.symbol, "");
                tally.add_cost(function, self.weights.in_samples(periods));
            }
        }
        tally.finish(Scale::Relative, CostUnit::Samples, 0.0)
    }
}

/// The addresses of a binary's functions, by the last identifier of their names: demanglers differ in the rest.
struct Symbols(HashMap<String, Vec<(u64, String)>>);

impl Symbols {
    fn of(binary: &Binary) -> Self {
        let mut by_identifier = HashMap::<_, Vec<_>>::new();
        for symbol in &binary.symbols {
            for name in symbol.names().map(readable) {
                by_identifier.entry(last_identifier(&name)).or_default().push((symbol.address, name));
            }
        }
        Self(by_identifier)
    }

    fn address_of(&self, frame: &Frame) -> Option<u64> {
        let name = readable(frame.symbol);
        let placed = |start: u64| start.wrapping_add(frame.offset.unwrap_or(0));
        let fits = |start| frame.offset.is_none() || placed(start) % PAGE_SIZE == frame.address % PAGE_SIZE;
        let candidates = self.0.get(&last_identifier(&name))?.iter().filter(|&&(start, _)| fits(start));
        candidates.min_by_key(|(_, candidate)| *candidate != name).map(|&(start, _)| placed(start))
    }
}

fn readable(symbol: &str) -> String {
    demangled_name(source_symbol(without_signature(symbol.split(" [clone ").next().unwrap_or(symbol))))
}

fn last_identifier(name: &str) -> String {
    let name = name.find("operator").map_or(name, |at| &name[..at + "operator".len()]);
    let mut depth = 0;
    let outside_brackets = name.chars().filter(|&letter| {
        let before = depth;
        depth += i32::from("<([{".contains(letter)) - i32::from(">)]}".contains(letter));
        before == 0 && depth == 0
    });
    outside_brackets.collect::<String>().rsplit(':').next().unwrap_or_default().to_owned()
}
