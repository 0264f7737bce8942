//! Recognises a function's text again, wherever it has moved.
//!
//! A fingerprint covers a stated number of lines from the function's name on, so it does not depend on where a later
//! analysis thinks the function ends. Spacing and the wording of comments are left out: they move no line. A long
//! function has one hash for each piece, so that after an edit only the pieces around it need to be read again.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::fmt;
use std::str::FromStr;

use dynamis_model::{Function, Program};

use crate::uncommented;

const PIECE_LINES: usize = 200;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Fingerprint {
    pub lines: u32,
    pieces: Vec<u32>,
}

/// `length` lines that stood `old` lines below the function's name, and now stand `new` lines below it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KeptPiece {
    pub old: u32,
    pub new: u32,
    pub length: u32,
}

type LineHash = [u8; 8];

/// The hashed lines of a program's files, each made when first needed.
pub struct Fingerprinter<'a> {
    program: &'a Program,
    files: Vec<OnceCell<Vec<LineHash>>>,
}

impl<'a> Fingerprinter<'a> {
    pub fn new(program: &'a Program) -> Self {
        Self { program, files: vec![OnceCell::new(); program.sources.len()] }
    }

    /// `None` if the function's file could not be read.
    pub fn of(&self, function: &Function) -> Option<Fingerprint> {
        let lines = Some(self.body(function)).filter(|lines| !lines.is_empty())?;
        Some(Fingerprint { lines: lines.len() as u32, pieces: lines.chunks(PIECE_LINES).map(piece_hash).collect() })
    }

    pub fn matches(&self, function: &Function, fingerprint: &Fingerprint) -> bool {
        let lines = self.onwards(function).get(..fingerprint.lines as usize);
        lines.is_some_and(|lines| lines.chunks(PIECE_LINES).map(piece_hash).eq(fingerprint.pieces.iter().copied()))
    }

    /// The pieces of an earlier text that the function still has, in order.
    pub fn kept_pieces(&self, function: &Function, earlier: &Fingerprint) -> Vec<KeptPiece> {
        let (body, mut from) = (self.body(function), 0);
        let find = |(old, &hash): (usize, &u32)| {
            let length = PIECE_LINES.min(earlier.lines as usize - old);
            let new = from + body[from..].windows(length).position(|window| piece_hash(window) == hash)?;
            from = new + length;
            Some(KeptPiece { old: old as u32, new: new as u32, length: length as u32 })
        };
        (0..).step_by(PIECE_LINES).zip(&earlier.pieces).filter_map(find).collect()
    }

    /// Whether the text still stands anywhere in the file of `function`.
    pub fn is_in_file_of(&self, function: &Function, fingerprint: &Fingerprint) -> bool {
        let (file, length) = (self.file(function), PIECE_LINES.min(fingerprint.lines as usize));
        let holds =
            |lines: &[LineHash]| lines.chunks(PIECE_LINES).map(piece_hash).eq(fingerprint.pieces.iter().copied());
        file.windows(fingerprint.lines as usize)
            .any(|lines| piece_hash(&lines[..length]) == fingerprint.pieces[0] && holds(lines))
    }

    /// For each line of the function: in the upper half a hash of its text, in the lower one of its neighbours' too.
    pub fn line_marks(&self, function: &Function) -> Vec<u32> {
        let body = self.body(function);
        let mark = |at: usize| {
            let around = &body[at.saturating_sub(1)..body.len().min(at + 2)];
            piece_hash(&body[at..=at]) << 16 | piece_hash(around) & 0xffff
        };
        (0..body.len()).map(mark).collect()
    }

    /// Twelve bits for each line of the function: enough to align two texts, and too few to tell what a line says.
    pub fn line_hashes(&self, function: &Function) -> Vec<u16> {
        self.body(function).iter().map(|hash| u16::from_be_bytes([hash[0], hash[1]]) >> 4).collect()
    }

    fn body(&self, function: &Function) -> &[LineHash] {
        let lines = self.onwards(function);
        &lines[..lines.len().min(function.end_line.saturating_sub(function.line) as usize + 1)]
    }

    fn onwards(&self, function: &Function) -> &[LineHash] {
        self.file(function).get(function.line.saturating_sub(1) as usize..).unwrap_or_default()
    }

    fn file(&self, function: &Function) -> &[LineHash] {
        let Ok(at) = self.program.sources.binary_search_by(|source| source.path.cmp(&function.file)) else {
            return &[];
        };
        let hash_lines = || uncommented(&self.program.sources[at].text).code.lines().map(line_hash).collect();
        self.files[at].get_or_init(hash_lines).as_slice()
    }
}

/// Of a whole file, apart from its comments and spacing.
pub fn file_fingerprint(text: &str) -> u32 {
    piece_hash(&[line_hash(&uncommented(text).code)])
}

/// Where each of the `(offset, mark)` lines of an earlier text stands among today's `marks`. A line is looked for as
/// far from its old place as the one before it; else it must be told apart by its neighbours, or by its text alone.
pub fn moved_lines(earlier: impl Iterator<Item = (u32, u32)>, marks: &[u32]) -> Vec<Option<u32>> {
    let mut by_text = HashMap::<u32, Vec<u32>>::new();
    (0..).zip(marks).for_each(|(offset, mark)| by_text.entry(mark >> 16).or_default().push(offset));
    let mut shift = 0;
    let place = |(offset, mark): (u32, u32)| {
        let (alike, expected) = (by_text.get(&(mark >> 16))?, offset.wrapping_add(shift));
        let same = alike.iter().copied().filter(|&new| marks[new as usize] == mark);
        let nearest = same.min_by_key(|new| new.abs_diff(expected));
        let new = alike.contains(&expected).then_some(expected).or(nearest).or((alike.len() == 1).then(|| alike[0]))?;
        shift = new.wrapping_sub(offset);
        Some(new)
    };
    earlier.map(place).collect()
}

fn line_hash(line: &str) -> LineHash {
    let hash = blake3::hash(line.split_whitespace().collect::<String>().as_bytes());
    std::array::from_fn(|at| hash.as_bytes()[at])
}

fn piece_hash(lines: &[LineHash]) -> u32 {
    let hash = blake3::hash(lines.as_flattened());
    u32::from_be_bytes(std::array::from_fn(|at| hash.as_bytes()[at]))
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}", self.lines)?;
        self.pieces.iter().try_for_each(|piece| write!(out, ":{piece:08x}"))
    }
}

impl FromStr for Fingerprint {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let (lines, pieces) = text.split_once(':').ok_or(())?;
        let lines: u32 = lines.parse().map_err(drop)?;
        let pieces: Vec<u32> =
            pieces.split(':').map(|piece| u32::from_str_radix(piece, 16)).collect::<Result<_, _>>().map_err(drop)?;
        (lines > 0 && pieces.len() == (lines as usize).div_ceil(PIECE_LINES))
            .then_some(Self { lines, pieces })
            .ok_or(())
    }
}
