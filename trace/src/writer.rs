//! Writes a compact trace: a header, the coded definitions and pieces, and a checksum of all that.

use std::io::Write;
use std::path::Path;

use dynamis_profile::Error;
use flate2::Crc;
use rustc_hash::FxHashMap;

use crate::coder::Encoder;
use crate::event::{Event, Token};
use crate::model::{ContextModel, Kind, Question};
use crate::regions::{Region, Regions};
use crate::repeats::{BUFFER_TOKENS, Finder, Piece};

pub const MAGIC: &[u8] = b"dynamis-trace\0";
pub(super) const VERSION: u8 = 1;

/// The definitions are all that grows with a trace, so they are limited.
pub(super) const MOST_EVENTS: usize = 1 << 21;
pub(super) const MOST_DEFINITION_BYTES: usize = 128 << 20;

pub struct Writer<'a> {
    path: &'a Path,
    out: &'a mut dyn Write,
    checksum: Crc,
    events: Vec<Event>,
    tokens: FxHashMap<Event, Token>,
    /// Those that are not written yet.
    definitions: Vec<Vec<u8>>,
    definition_bytes: usize,
    buffer: Vec<Token>,
    pushed: u64,
    regions: Regions,
    finder: Finder,
    model: ContextModel<Encoder>,
}

impl<'a> Writer<'a> {
    pub fn new(path: &'a Path, out: &'a mut dyn Write, regions: &[Region]) -> Self {
        let mut encoder = Encoder::new();
        encoder.bytes.extend(MAGIC.iter().chain([&VERSION]));
        Self {
            path,
            out,
            checksum: Crc::new(),
            events: Vec::new(),
            tokens: FxHashMap::default(),
            definitions: Vec::new(),
            definition_bytes: 0,
            buffer: Vec::new(),
            pushed: 0,
            regions: Regions::new(regions),
            finder: Finder::new(),
            model: ContextModel::new(encoder),
        }
    }

    /// The token of `event`, which is defined at its first use.
    pub fn token(&mut self, event: &Event) -> Result<Token, Error> {
        if let Some(&token) = self.tokens.get(event) {
            return Ok(token);
        }
        let definition = postcard::to_stdvec(event).map_err(|cause| Error::damaged(self.path, cause))?;
        self.definition_bytes += definition.len();
        if self.events.len() == MOST_EVENTS || self.definition_bytes > MOST_DEFINITION_BYTES {
            let problem = "was not written: the trace has over 2 million different calls, or over 128 MB of names. \
                           Leave times and arguments out of its lines";
            return Err(Error::unusable(self.path, problem));
        }
        let token = self.events.len() as Token;
        self.definitions.push(definition);
        self.regions.learn(event, &self.events);
        self.events.push(event.clone());
        self.tokens.insert(event.clone(), token);
        Ok(token)
    }

    pub fn push_event(&mut self, event: &Event) -> Result<(), Error> {
        let token = self.token(event)?;
        self.push(token)
    }

    pub fn push(&mut self, token: Token) -> Result<(), Error> {
        self.buffer.push(token);
        self.pushed += 1;
        if self.buffer.len() == BUFFER_TOKENS { self.compact_buffer() } else { Ok(()) }
    }

    pub fn tokens(&self) -> u64 {
        self.pushed
    }

    pub fn finish(mut self) -> Result<u64, Error> {
        self.compact_buffer()?;
        self.model.kind(Kind::End);
        self.model.coder.finish();
        self.write_out()?;
        self.model.coder.bytes.extend(self.checksum.sum().to_le_bytes());
        self.write_out().map(|()| self.pushed)
    }

    fn compact_buffer(&mut self) -> Result<(), Error> {
        let buffer = self.take_buffer_with_regions()?;
        for definition in self.definitions.drain(..) {
            self.model.kind(Kind::Definition);
            self.model.number(Question::Size, definition.len() as u32);
            definition.into_iter().for_each(|byte| _ = self.model.byte(byte));
        }
        let mut at = 0;
        for piece in self.finder.cut(&buffer) {
            match piece {
                Piece::Single(token) => {
                    self.model.kind(Kind::Single);
                    self.model.token(token, self.events.len());
                    at += 1;
                }
                Piece::Copy { distance, length } => {
                    self.model.kind(Kind::Copy);
                    self.model.number(Question::Distance, distance as u32);
                    self.model.number(Question::Length, length as u32);
                    self.model.saw(&buffer[at..at + length]);
                    at += length;
                }
            }
        }
        self.write_out()
    }

    fn take_buffer_with_regions(&mut self) -> Result<Vec<Token>, Error> {
        let calls = std::mem::take(&mut self.buffer);
        let mut rest = &calls[..];
        let mut tokens = Vec::with_capacity(calls.len());
        while !rest.is_empty() {
            let (members, after) = rest.split_at(self.regions.length_at(rest));
            tokens.push(if let [token] = *members { token } else { self.token(&Event::Region(members.to_vec()))? });
            rest = after;
        }
        Ok(tokens)
    }

    fn write_out(&mut self) -> Result<(), Error> {
        let bytes = std::mem::take(&mut self.model.coder.bytes);
        self.checksum.update(&bytes);
        self.out.write_all(&bytes).map_err(Error::writing(self.path))
    }
}
