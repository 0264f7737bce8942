//! Reads a compact trace piece by piece.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use dynamis_profile::Error;
use flate2::CrcReader;

use crate::coder::Decoder;
use crate::event::{Event, Token};
use crate::model::{ContextModel, Kind, Question};
use crate::repeats::{BUFFER_TOKENS, Memo};
use crate::writer::{MAGIC, MOST_DEFINITION_BYTES, MOST_EVENTS, VERSION};

/// How the tokens of a compact trace are stored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Shape {
    /// Tokens that continue a loop.
    pub in_loops: u64,
    /// Tokens that repeat an earlier sequence.
    pub recalled: u64,
    /// Tokens that are coded one by one.
    pub single: u64,
}

pub(super) struct Reader<'a> {
    path: &'a Path,
    pub size: u64,
    pub shape: Shape,
    events: Vec<Event>,
    definition_bytes: usize,
    memo: Memo,
    model: ContextModel<Decoder<BufReader<File>>>,
}

/// The events that are defined so far, and the next tokens.
type Batch<'a> = (&'a [Event], &'a [Token]);

impl<'a> Reader<'a> {
    /// Checks the whole file first, so that nothing is expanded from a damaged one.
    pub fn open(path: &'a Path) -> Result<Self, Error> {
        let mut file = File::open(path).map_err(Error::reading(path))?;
        let mut header = Vec::new();
        (&file).take(MAGIC.len() as u64 + 1).read_to_end(&mut header).map_err(Error::reading(path))?;
        match header.strip_prefix(MAGIC) {
            _ if header.is_empty() => return Err(Error::Empty { path: path.into() }),
            None => return Err(Error::unusable(path, "is not a compact trace. Make one with `dynamis trace compact`")),
            Some(&[found]) if found > VERSION => {
                return Err(Error::Newer { path: path.into(), found: found.into(), known: VERSION.into() });
            }
            Some(_) => {}
        }
        let size = file.metadata().map_err(Error::reading(path))?.len();
        if !has_right_checksum(&file, size).map_err(Error::reading(path))? {
            return Err(Error::damaged(path, "its checksum is wrong, so it was truncated or changed"));
        }
        file.seek(SeekFrom::Start(header.len() as u64)).map_err(Error::reading(path))?;
        let model = ContextModel::new(Decoder::new(BufReader::new(file)));
        Ok(Self {
            path,
            size,
            shape: Shape::default(),
            events: Vec::new(),
            definition_bytes: 0,
            memo: Memo::default(),
            model,
        })
    }

    pub fn events(&self) -> &[Event] {
        &self.events
    }

    /// Nothing at the end of the trace.
    pub fn next(&mut self) -> Result<Option<Batch<'_>>, Error> {
        self.memo.forget_oldest();
        let start = self.memo.tokens.len();
        let kind = self.model.kind(Kind::End);
        let read = match kind {
            Kind::Single => self.read_single(),
            Kind::Copy => self.read_copy(),
            Kind::Definition => self.read_definition(),
            Kind::End => Some(()),
        };
        if let Some(cause) = self.model.coder.failure.take() {
            return Err(Error::reading(self.path)(cause));
        }
        read.ok_or_else(|| Error::damaged(self.path, "it refers to something that it does not hold"))?;
        Ok((kind != Kind::End).then(|| (&self.events[..], &self.memo.tokens[start..])))
    }

    fn read_single(&mut self) -> Option<()> {
        self.memo.tokens.push(self.model.token(0, self.events.len())?);
        self.shape.single += 1;
        Some(())
    }

    fn read_copy(&mut self) -> Option<()> {
        let [distance, length] = [Question::Distance, Question::Length].map(|it| self.model.number(it, 0) as usize);
        let tokens = &mut self.memo.tokens;
        let start = tokens.len();
        let source = start.checked_sub(distance).filter(|_| distance > 0 && length <= BUFFER_TOKENS)?;
        // A repeat copies its own output, and so doubles in each round.
        while tokens.len() < start + length {
            tokens.extend_from_within(source..tokens.len().min(source + start + length - tokens.len()));
        }
        self.model.saw(&tokens[start..]);
        *(if length > distance { &mut self.shape.in_loops } else { &mut self.shape.recalled }) += length as u64;
        Some(())
    }

    fn read_definition(&mut self) -> Option<()> {
        let size = self.model.number(Question::Size, 0);
        self.definition_bytes += size as usize;
        (self.definition_bytes <= MOST_DEFINITION_BYTES && self.events.len() < MOST_EVENTS).then_some(())?;
        let bytes: Vec<_> = (0..size).map(|_| self.model.byte(0)).collect();
        let event = postcard::from_bytes(&bytes).ok().filter(|event: &Event| event.follows(&self.events))?;
        self.events.push(event);
        Some(())
    }
}

fn has_right_checksum(mut file: &File, size: u64) -> io::Result<bool> {
    let mut stated = [0; 4];
    file.rewind()?;
    let mut contents = CrcReader::new(file.take(size.saturating_sub(stated.len() as u64)));
    io::copy(&mut contents, &mut io::sink())?;
    file.read_exact(&mut stated)?;
    Ok(contents.crc().sum() == u32::from_le_bytes(stated))
}
