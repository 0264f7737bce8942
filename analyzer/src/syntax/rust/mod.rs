//! Rust files to pieces of syntax tree, one for each module.
//!
//! Reading starts at the root of each crate and follows its `mod` items. Macros are not expanded, but their arguments
//! are read as code where they are code.

mod attributes;
mod crates;
mod expressions;
mod items;
mod macros;
mod module_file;
mod modules;
mod parse;
mod patterns;
mod types;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use self::module_file::{Module, stem};
use self::parse::{Declared, Parsed, Standing};
use super::files::Files;
use super::tree::{Language, Piece};
use super::word::{Word, joined};

/// All crates are one unit, numbered `unit`: what a crate may not see, a correct program does not name.
pub fn read(paths: &[&PathBuf], unit: u32, files: &Files) -> Vec<Piece> {
    let (pieces, seen, not_built, unread) = Default::default();
    let mut reader = Reader { files, unit, pieces, seen, not_built, unread };
    let (roots, mut loose) = crates::roots(paths, files);
    let source_folders: FxHashSet<_> =
        roots.iter().map(|root| root.folder.clone()).filter(|folder| folder.ends_with("src")).collect();
    reader.follow(roots);
    // Of the files that no manifest accounts for, those that are named like a root may declare the others.
    loose.sort_by_key(|file| (file.components().count(), !["main", "lib", "mod"].contains(&&*stem(file))));
    for file in loose {
        if reader.is_missed(file) {
            reader.follow(vec![Module::owning_its_folder(file.clone(), vec![crates::loose_name(file)])]);
        }
    }
    let in_crate = |file: &Path| file.ancestors().any(|folder| source_folders.contains(folder));
    let missed = paths.iter().filter(|file| in_crate(file) && reader.is_missed(file));
    if let Some(list) = short_list(missed.map(|file| files.name(file).to_string())) {
        files.note(format!("left out {list}: no `mod` item that could be read leads there"));
    }
    if let Some(list) = short_list(reader.unread.iter().map(|(file, line)| format!("{file}:{line}"))) {
        files.note(format!("could not read the code in the macro at {list}; the code around it was read"));
    }
    reader.pieces
}

fn short_list(mut items: impl Iterator<Item = String>) -> Option<String> {
    let shown = items.by_ref().take(5).reduce(|list, item| format!("{list}, {item}"))?;
    Some(match items.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    })
}

struct Reader<'a> {
    files: &'a Files,
    unit: u32,
    pieces: Vec<Piece>,
    seen: FxHashSet<PathBuf>,
    /// The files and folders of modules whose condition fails.
    not_built: FxHashSet<PathBuf>,
    unread: BTreeSet<(Word, u32)>,
}

impl Reader<'_> {
    fn is_missed(&self, file: &Path) -> bool {
        !self.seen.contains(file) && !file.ancestors().any(|path| self.not_built.contains(path))
    }

    fn follow(&mut self, mut modules: Vec<Module>) {
        while !modules.is_empty() {
            modules.retain(|module| self.seen.insert(module.file.clone()));
            let parsed: Vec<_> = modules.par_iter().map(|module| self.parse(&module.file)).collect();
            modules = modules
                .iter()
                .zip(parsed)
                .flat_map(|(module, parsed)| self.add(module, parsed.unwrap_or_default()))
                .collect();
        }
    }

    fn parse(&self, file: &Path) -> Option<Parsed> {
        parse::parse(&self.files.text(file)?).map_err(|cause| self.files.leave_out(self.files.name(file), &cause)).ok()
    }

    /// Returns the modules that it declares.
    fn add(&mut self, module: &Module, parsed: Parsed) -> Vec<Module> {
        for (inner, items) in parsed.modules {
            self.pieces.push(Piece {
                language: Language::Rust,
                file: self.files.name(&module.file),
                lines: Vec::new(),
                namespace: [&module.path[..], &inner].concat(),
                c_linkage: false,
                module: Default::default(),
                spare: false,
                units: vec![self.unit],
                items: Arc::new(items),
            });
        }
        let name = self.files.name(&module.file);
        self.unread.extend(parsed.unread.iter().map(|&line| (name, line)));
        let (not_built, others): (Vec<_>, Vec<_>) =
            parsed.declared.iter().partition(|declared| declared.standing == Standing::NotBuilt);
        for declared in not_built {
            let child = module.child(declared, self.files);
            let own_folder = child.as_ref().filter(|child| child.file.ends_with("mod.rs")).map(|it| it.folder.clone());
            self.not_built.extend(own_folder.or_else(|| declared.file.is_none().then(|| module.folder_of(declared))));
            self.not_built.extend(child.map(|child| child.file));
        }
        let child = |declared: &Declared| match (module.child(declared, self.files), declared.standing) {
            (child, Standing::Guessed) => child.filter(|child| !self.not_built.contains(&child.file)),
            (None, _) => {
                let wanted =
                    declared.file.clone().unwrap_or_else(|| format!("the file of `mod {}`", joined(&declared.path)));
                self.files.note(format!("could not find {wanted}, which {name} names"));
                None
            }
            (child, _) => child,
        };
        others.into_iter().filter_map(child).collect()
    }
}
