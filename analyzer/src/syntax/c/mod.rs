//! C and C++ files to pieces of syntax tree.
//!
//! Each unit is preprocessed and cut into its top-level declarations. A declaration that several units share, as
//! those of a header are, is kept once. Each is parsed on its own, so that an error stays inside it and even a single
//! huge file is parsed in parallel.

mod declarations;
mod expressions;
mod extensions;
mod parse;
mod split;
mod statements;
mod types;
mod unknown_macros;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex};

use dynamis_cache::Cache;
use dynamis_toolchain::CompileCommand;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use self::parse::Text;
use self::split::Declaration;
use super::files::Files;
use super::preprocess::{Headers, KnownDefaults, Settings, Source, guess_macros, preprocess};
use super::tree::{Language, Piece};
use super::word::Word;
use crate::paths::{COMPILED, has_extension};

/// Returns the pieces, and the main file of each unit.
pub fn read(
    paths: &[&PathBuf],
    commands: &[CompileCommand],
    cache: Option<&Cache>,
    files: &Arc<Files>,
) -> (Vec<Piece>, Vec<Word>) {
    if paths.is_empty() {
        return Default::default();
    }
    let headers = Headers::new(files.clone(), files.host.header_candidates(&files.root));
    let capital_c = language_of_capital_c(paths, &headers, commands);
    let has = |language| paths.iter().any(|path| language_of(path, capital_c) == Some(language));
    let reader = Reader {
        files,
        capital_c,
        defaults: KnownDefaults::default(),
        commands: commands.iter().rev().map(|command| (files.real_path(&command.file), command)).collect(),
        has_cpp: has(Language::Cpp),
        has_c: has(Language::C),
        guessed_macros: guess_macros(&headers, files),
        drafts: Mutex::default(),
        included: Mutex::default(),
        headers,
    };
    // A header, or a source that includes nothing, may make sense only inside another file. So those come second,
    // and only if nothing included them.
    let mut units: Vec<_> =
        paths.par_iter().map(|path| language_of(path, capital_c).and_then(|_| reader.unit(path, true))).collect();
    let included = std::mem::take(&mut *reader.included.lock().expect("no panic under the lock"));
    units.par_iter_mut().zip(paths).for_each(|(unit, path)| {
        if unit.is_none() && !included.contains(&files.name(path)) {
            *unit = reader.unit(path, false);
        }
    });

    let mut drafts = reader.drafts.into_inner().expect("no panic under the lock");
    let (mut pieces, mut texts, mut positions) = (Vec::new(), Vec::new(), FxHashMap::default());
    for (unit, keys) in (0..).zip(units) {
        for key in keys.unwrap_or_default() {
            let position = *positions.entry(key).or_insert_with(|| {
                let (piece, text) = drafts.remove(&key).expect("a unit's keys have drafts");
                pieces.push(piece);
                texts.push(text);
                pieces.len() - 1
            });
            let holders = &mut pieces[position].units;
            if holders.last() != Some(&unit) {
                holders.push(unit);
            }
        }
    }
    parse::fill(&mut pieces, &texts, cache, files);
    (pieces, paths.iter().map(|path| files.name(path)).collect())
}

/// The number of declarations in one file, read as C and as C++ as far as the text that the parser would get.
pub fn read_declarations(files: Files, path: &Path) -> usize {
    static DEFAULTS: LazyLock<KnownDefaults> = LazyLock::new(KnownDefaults::default);
    let settings = DEFAULTS.guess(true, "", &*files.host);
    let headers = Headers::new(Arc::new(files), []);
    let source = headers.read(path, false);
    let Some(unit) = source.and_then(|source| preprocess(&source, &settings, &headers)) else {
        return 0;
    };
    let mut drafts = Vec::new();
    for language in [Language::C, Language::Cpp] {
        split::split(&unit.tokens, language, &mut |declaration| drafts.push(draft(&declaration, language).0.file));
    }
    drafts.len()
}

/// `None` for a header.
fn language_of(path: &Path, capital_c: Language) -> Option<Language> {
    match () {
        () if is_capital_c(path) => Some(capital_c),
        () if has_extension(path, &["c", "i"]) => Some(Language::C),
        () => has_extension(path, COMPILED).then_some(Language::Cpp),
    }
}

fn is_capital_c(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "C")
}

/// To a Unix compiler `.C` is C++, and on a system that ignores case it is C. With no build, the code tells which.
fn language_of_capital_c(paths: &[&PathBuf], headers: &Headers, commands: &[CompileCommand]) -> Language {
    let is_cpp = |path: &&PathBuf| {
        (is_capital_c(path) || !has_extension(path, COMPILED))
            && headers.read(path, false).is_some_and(|source| source.looks_like_cpp() && !source.tests_language())
    };
    let is_in_doubt = commands.is_empty() && paths.iter().any(|path| is_capital_c(path));
    if is_in_doubt && !paths.iter().any(is_cpp) { Language::C } else { Language::Cpp }
}

struct Reader<'a> {
    files: &'a Files,
    headers: Headers,
    defaults: KnownDefaults,
    commands: FxHashMap<PathBuf, &'a CompileCommand>,
    guessed_macros: String,
    capital_c: Language,
    has_c: bool,
    has_cpp: bool,
    drafts: Mutex<FxHashMap<u64, (Piece, Text)>>,
    included: Mutex<FxHashSet<Word>>,
}

impl Reader<'_> {
    /// The keys of the unit's drafts, in order. `None` if it waits for the second round.
    fn unit(&self, path: &Path, first_round: bool) -> Option<Vec<u64>> {
        let Some(source) = self.headers.read(path, false) else { return Some(Vec::new()) };
        let command = self.commands.get(path);
        if first_round && command.is_none() && !source.includes_something() {
            return None;
        }
        let language = language_of(path, self.capital_c).unwrap_or_else(|| self.header_language(path, &source));
        let cpp = language == Language::Cpp;
        let settings = match command {
            Some(command) => self.defaults.settings(command, cpp, &*self.files.host),
            None => self.defaults.guess(cpp, &self.guessed_macros, &*self.files.host),
        };
        Some(self.cut(&source, &settings, language))
    }

    fn header_language(&self, path: &Path, source: &Source) -> Language {
        let is_cpp = !has_extension(path, &["h"]) || self.has_cpp && !self.has_c || source.looks_like_cpp();
        if is_cpp { Language::Cpp } else { Language::C }
    }

    fn cut(&self, source: &Source, settings: &Settings, language: Language) -> Vec<u64> {
        let Some(expanded) = preprocess(source, settings, &self.headers) else {
            self.files.leave_out(source.name, "with its macros expanded, it is past the limits of size or nesting");
            return Vec::new();
        };
        let others = expanded.files.iter().filter(|&&file| file != source.name);
        self.included.lock().expect("no panic under the lock").extend(others);
        let mut keys = Vec::new();
        split::split(&expanded.tokens, language, &mut |declaration| {
            let key = key_of(&declaration, language);
            keys.push(key);
            let drafts = || self.drafts.lock().expect("no panic under the lock");
            let is_new = !drafts().contains_key(&key);
            // Made outside the lock. Two threads may both make it, and they make the same.
            if is_new {
                let draft = draft(&declaration, language);
                drafts().insert(key, draft);
            }
        });
        keys
    }
}

fn key_of(declaration: &Declaration, language: Language) -> u64 {
    let mut hasher = DefaultHasher::new();
    let Declaration { file, namespace, c_linkage, module, spare, tokens } = declaration;
    (language, file, namespace, c_linkage, module, spare, tokens[0].line).hash(&mut hasher);
    tokens.iter().for_each(|token| token.word.hash(&mut hasher));
    hasher.finish()
}

fn draft(declaration: &Declaration, language: Language) -> (Piece, Text) {
    let tokens = unknown_macros::tidy(&extensions::simplify(declaration.tokens, language), language);
    let (text, lines) = Text::of(&tokens, language);
    let &Declaration { file, c_linkage, module, spare, .. } = declaration;
    let namespace = declaration.namespace.to_vec();
    (
        Piece { language, file, lines, namespace, c_linkage, module, spare, units: Vec::new(), items: Arc::default() },
        text,
    )
}
