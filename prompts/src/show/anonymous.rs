//! Hides what would let a model recognise a program: its name, file names, comments, strings and identifiers.
//!
//! Functions keep their ids and lines, so what the model says of the anonymised program holds for the original. An alias
//! depends only on the word that it replaces, so it is the same in every file and in every run.

use std::collections::BTreeSet;

use dynamis_forecast::{comment_or_literal, pattern, uncommented};
use dynamis_model::{Function, Program, SourceFile};
use regex::{Captures, Regex};

use super::samples::Sample;
use crate::SampledWorkload;

const COMMON_WORDS: &str = "alignas alignof and as assert async auto await bool break case catch char class const \
    const_cast constexpr continue crate decltype default define defined delete do double dyn dynamic_cast elif else \
    endif enum explicit extern false final float fn for friend goto if ifdef ifndef impl include inline int let long \
    loop main match mod move mut mutable namespace new noexcept not nullptr operator override pragma private protected \
    pub public ref register reinterpret_cast restrict return self Self short signed sizeof static static_cast std \
    string struct switch template this throw trait true try type typedef typename undef union unsafe unsigned use \
    using vector virtual void volatile where while NULL EOF FILE size_t ssize_t ptrdiff_t int8_t int16_t int32_t \
    int64_t uint8_t uint16_t uint32_t uint64_t uintptr_t usize isize i16 i32 i64 u16 u32 u64 f32 f64 Some None Err Vec \
    memcpy memmove memset memcmp strlen size begin end len";

pub struct Anonymiser {
    kept: BTreeSet<String>,
    /// Matches the words that hold the program's name.
    name: Option<Regex>,
}

impl Anonymiser {
    pub fn new(program: &Program, name: &str) -> Self {
        let stem = pattern!("[A-Za-z]{2,}").find(name).map(|stem| stem.as_str());
        let name = stem.and_then(|stem| Regex::new(&format!(r"(?i)\b(?:lib)?{stem}\w*")).ok());
        let externals =
            program.functions.iter().flat_map(Function::call_sites).filter_map(|(_, call)| call.external.as_deref());
        // Without a build, a macro of the program looks like a function outside it.
        let externals =
            externals.filter(|word| program.from_compiler && !name.as_ref().is_some_and(|name| name.is_match(word)));
        Self { kept: COMMON_WORDS.split_whitespace().chain(externals).map(str::to_owned).collect(), name }
    }

    pub fn program(&self, program: &Program) -> Program {
        let function = |function: &Function| Function {
            name: self.words(&function.name),
            file: self.path(&function.file),
            symbol: None,
            aliases: Vec::new(),
            ..function.clone()
        };
        let mut sources: Vec<_> = program.sources.iter().map(|source| self.source(source)).collect();
        sources.sort_by(|a, b| a.path.cmp(&b.path));
        let (entries, initialisers) = (program.entries.clone(), program.initialisers.clone());
        Program {
            functions: program.functions.iter().map(function).collect(),
            entries,
            initialisers,
            sources,
            ..*program
        }
    }

    pub fn source(&self, source: &SourceFile) -> SourceFile {
        let code = uncommented(&source.text).code;
        let blank = |literal: &Captures| match literal[0].starts_with('"') {
            true => format!("\"\"{}", "\n".repeat(literal[0].matches('\n').count())),
            false => literal[0].to_owned(),
        };
        SourceFile { path: self.path(&source.path), text: self.words(&comment_or_literal().replace_all(&code, blank)) }
    }

    /// The input stays as it is, but for the program's name.
    pub fn workload(&self, workload: &SampledWorkload) -> SampledWorkload {
        let unnamed =
            |text: &str| self.name.as_ref().map_or(text.into(), |name| name.replace_all(text, "X").into_owned());
        let sample = |(number, sample): (usize, &Sample)| Sample {
            name: format!("input{}", number + 1),
            size: sample.size,
            start: str::from_utf8(&sample.start).map_or(sample.start.clone(), |text| unnamed(text).into_bytes()),
        };
        let samples = workload.samples.iter().enumerate().map(sample).collect();
        SampledWorkload { weight: workload.weight, description: unnamed(&workload.description), samples }
    }

    fn path(&self, path: &str) -> String {
        format!("{}.{}", alias(path), path.rsplit_once('.').map_or("c", |(_, extension)| extension))
    }

    fn words(&self, text: &str) -> String {
        let replace = |word: &Captures| match &word[0] {
            word if word.len() <= 2 || word.starts_with(['\\', '0', '1', '2', '3', '4', '5', '6', '7', '8', '9']) => {
                word.to_owned()
            }
            word if self.kept.contains(word) || word.starts_with("__builtin") => word.to_owned(),
            word if word.contains(char::is_lowercase) => alias(word),
            word => alias(word).to_uppercase(),
        };
        pattern!(r"\\?\w+").replace_all(text, replace).into_owned()
    }
}

/// Four syllables: easy to copy, and with 40 million of them, rarely shared by two functions.
fn alias(word: &str) -> String {
    let syllable = |&byte: &u8| [b"bdfghjklmnprstvz"[usize::from(byte & 15)], b"aeiou"[usize::from(byte >> 4) % 5]];
    blake3::hash(word.as_bytes()).as_bytes()[..4].iter().flat_map(syllable).map(char::from).collect()
}
