//! Call traces, kept compact without loss.
//! Internal to Dynamis: not a stable interface.
//!
//! A trace is a stream of tokens, each the number of an [`Event`]. [`regions`] joins calls that always occur together,
//! [`repeats`] finds loops and sequences that ran before, and [`model`] codes what is left.

mod coder;
mod event;
mod model;
mod reader;
mod regions;
mod repeats;
#[cfg(test)]
mod tests;
mod writer;

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;

use dynamis_model::{CostUnit, Place, Profile, Scale};
use dynamis_profile::Error;
use dynamis_profile::tally::Tally;

pub use event::{Event, Token};
use reader::Reader;
pub use reader::Shape;
pub use regions::Region;
pub use writer::{MAGIC, Writer};

const LONGEST_LINE: u64 = 1 << 16;

#[derive(Clone, Debug, PartialEq)]
pub struct Stats {
    pub calls: u64,
    pub calls_in_regions: u64,
    pub threads: usize,
    pub shape: Shape,
    pub compact_bytes: u64,
    pub expanded_bytes: u64,
    /// Calls, and for a recorded trace call edges.
    pub profile: Profile,
}

/// Compacts a text with one call on each line, or a compact trace anew. Returns the number of lines or calls.
pub fn compact(name: &Path, input: impl Read, output: &Path, regions: &[Region]) -> Result<u64, Error> {
    let mut input = BufReader::new(input);
    let is_compact = input.fill_buf().map_err(Error::reading(name))?.starts_with(MAGIC);
    write_trace(output, regions, |writer| if is_compact { copy(name, writer) } else { read_lines(name, input, writer) })
}

fn read_lines(name: &Path, mut input: impl BufRead, writer: &mut Writer) -> Result<(), Error> {
    let mut line = Vec::new();
    loop {
        line.clear();
        if (&mut input).take(LONGEST_LINE).read_until(b'\n', &mut line).map_err(Error::reading(name))? == 0 {
            return if writer.tokens() == 0 { Err(Error::Empty { path: name.into() }) } else { Ok(()) };
        }
        if line.len() as u64 == LONGEST_LINE || line.contains(&0) {
            return Err(Error::unusable(
                name,
                "is not a call trace. That is UTF-8 text with one function name on each line",
            ));
        }
        let event = Event::Line(line);
        writer.push_event(&event)?;
        line = if let Event::Line(line) = event { line } else { Vec::new() };
    }
}

fn copy(path: &Path, writer: &mut Writer) -> Result<(), Error> {
    let mut reader = Reader::open(path)?;
    let mut renumbered: Vec<Token> = Vec::new();
    while let Some((events, tokens)) = reader.next()? {
        for event in &events[renumbered.len()..] {
            let new = |token: Token| renumbered[token as usize];
            renumbered.push(match *event {
                Event::Region(_) => Token::MAX,
                Event::Call { callee, caller } => {
                    writer.token(&Event::Call { callee: new(callee), caller: caller.map(new) })?
                }
                _ => writer.token(event)?,
            });
        }
        for token in tokens {
            event::members(events, token).iter().try_for_each(|&member| writer.push(renumbered[member as usize]))?;
        }
    }
    Ok(())
}

pub fn write_trace<E: From<Error>>(
    path: &Path,
    regions: &[Region],
    fill: impl FnOnce(&mut Writer) -> Result<(), E>,
) -> Result<u64, E> {
    write_unless_failed(path, |out| {
        let mut writer = Writer::new(path, out, regions);
        fill(&mut writer)?;
        Ok(writer.finish()?)
    })
}

/// Writes the file only if `fill` succeeds.
fn write_unless_failed<T: Default, E: From<Error>>(
    path: &Path,
    fill: impl FnOnce(&mut dyn Write) -> Result<T, E>,
) -> Result<T, E> {
    let mut outcome = Ok(T::default());
    let written = dynamis_files::write_with(path, |out| {
        outcome = fill(out);
        if outcome.is_ok() { Ok(()) } else { Err(io::ErrorKind::Other.into()) }
    });
    outcome.and_then(|value| Ok(written.map(|()| value).map_err(Error::from)?))
}

pub fn expand_to_file(path: &Path, with_callers: bool, output: &Path) -> Result<(), Error> {
    write_unless_failed(output, |out| expand(path, with_callers, out)?.map_err(Error::writing(output)))
}

/// Writes one line for each call: exactly the text that was compacted, or a recorded call's symbol. The inner error
/// is that of `out`.
pub fn expand(path: &Path, with_callers: bool, out: &mut dyn Write) -> Result<io::Result<()>, Error> {
    let mut reader = Reader::open(path)?;
    let mut texts = Vec::new();
    while let Some((events, tokens)) = reader.next()? {
        texts.extend(events[texts.len()..].iter().map(|event| event.text(events, with_callers)));
        let mut members = tokens.iter().flat_map(|token| event::members(events, token));
        if let Err(cause) = members.try_for_each(|&member| out.write_all(&texts[member as usize])) {
            return Ok(Err(cause));
        }
    }
    Ok(out.flush())
}

pub fn stats(path: &Path) -> Result<Stats, Error> {
    let mut tally = Tally::default();
    let stats = count(path, &mut tally)?;
    Ok(Stats { profile: finish(tally), ..stats })
}

pub fn profile_of(paths: &[std::path::PathBuf]) -> Result<Profile, Error> {
    let mut tally = Tally::default();
    paths.iter().try_for_each(|path| count(path, &mut tally).map(drop))?;
    Ok(finish(tally))
}

fn finish(tally: Tally) -> Profile {
    tally.finish(Scale::Absolute, CostUnit::Instructions, 0.0)
}

fn count(path: &Path, tally: &mut Tally) -> Result<Stats, Error> {
    let mut reader = Reader::open(path)?;
    let mut counts = Vec::new();
    let mut calls_in_regions = 0;
    while let Some((events, tokens)) = reader.next()? {
        counts.resize(events.len(), 0_u64);
        for members in tokens.iter().map(|token| event::members(events, token)) {
            members.iter().for_each(|&member| counts[member as usize] += 1);
            calls_in_regions += if members.len() > 1 { members.len() as u64 } else { 0 };
        }
    }
    let events = reader.events();
    let (mut calls, mut expanded_bytes) = (0, 0);
    for (event, &count) in events.iter().zip(&counts).filter(|&(_, &count)| count > 0) {
        expanded_bytes += count * event.text(events, false).len() as u64;
        let Some(callee) = event.tallied(events, tally) else { continue };
        calls += count;
        tally.add_calls(callee, count as f64);
        if let Event::Call { caller: Some(caller), .. } = *event
            && let Some(caller) = events[caller as usize].tallied(events, tally)
        {
            tally.add_edge(caller, Place::default(), callee, count as f64);
        }
    }
    let threads = events.iter().filter(|event| matches!(event, Event::Thread(_))).count().max(1);
    let (shape, compact_bytes) = (reader.shape, reader.size);
    Ok(Stats { calls, calls_in_regions, threads, shape, compact_bytes, expanded_bytes, profile: Profile::default() })
}
