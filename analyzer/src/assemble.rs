//! The last step, the same after every front end: order the functions, find their loops, choose the entries and load
//! the sources.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use dynamis_model::{Block, Function, FunctionId, Program, SourceFile, find_loops};
use rayon::prelude::*;

use crate::Error;
use crate::entries::{called_from, choose_entries};
use crate::host::Host;

/// What a front end hands over.
#[derive(Default)]
pub(crate) struct Draft {
    /// In any order; an id is an index here. A function's `loops` need only hold the `header` and `trip_count` of
    /// counted loops, and its blocks need no `innermost_loop`.
    pub functions: Vec<Function>,
    pub initialisers: Vec<FunctionId>,
    /// The entries, if the front end had to choose them early.
    pub entries: Option<Vec<FunctionId>>,
    pub notes: Vec<String>,
    pub from_compiler: bool,
}

#[derive(Clone, Debug)]
pub struct Analysis {
    pub program: Program,
    /// The absolute folder that the program's paths are relative to.
    pub root: PathBuf,
    /// The part of the root that was named.
    pub folder: PathBuf,
    /// What the user should know: choices that were made, and files that were left out.
    pub notes: Vec<String>,
}

pub(crate) fn assemble(
    root: &Path,
    draft: Draft,
    wanted_entries: &[String],
    host: &dyn Host,
) -> Result<Analysis, Error> {
    let Draft { mut functions, mut initialisers, entries, mut notes, from_compiler } = draft;
    if functions.iter().all(|function| function.traits.library) {
        let notes = notes.iter().take(3).map(|note| format!("Note: {note}. ")).collect();
        return Err(Error::NoFunctions { root: root.into(), notes });
    }
    let mut entries = match entries {
        Some(entries) => entries,
        None => choose_entries(&functions, wanted_entries, &|main| called_from(&functions, main), &mut notes)?,
    };
    let dependencies = name_dependencies(root, &mut functions, host);
    let new_ids = sort(&mut functions);
    let renumber = |ids: &mut Vec<FunctionId>| {
        ids.iter_mut().for_each(|id| *id = new_ids[id.index()]);
        ids.sort_unstable();
        ids.dedup();
    };
    renumber(&mut entries);
    renumber(&mut initialisers);
    functions.par_iter_mut().for_each(|function| {
        if function.blocks.is_empty() {
            function.blocks.push(Block::default());
        }
        function.blocks.iter_mut().flat_map(|block| &mut block.calls).for_each(|call| renumber(&mut call.targets));
        find_loops(function);
    });
    let sources = load_sources(root, &functions, &dependencies, host);
    let program = Program { functions, entries, initialisers, sources, from_compiler };
    Ok(Analysis { program, root: root.into(), folder: root.into(), notes })
}

/// Gives the files of Cargo's dependencies names that hold on any machine. Returns where each of them lies.
fn name_dependencies(root: &Path, functions: &mut [Function], host: &dyn Host) -> BTreeMap<String, PathBuf> {
    let mut names = BTreeMap::new();
    let files = functions.iter_mut().flat_map(|function| [&mut function.file].into_iter().chain(&mut function.units));
    for file in files.filter(|file| file.ends_with(".rs")) {
        *file = names.entry(root.join(&file)).or_insert_with_key(|path| host.portable_name(root, path)).clone();
    }
    names.into_iter().map(|(path, name)| (name, path)).collect()
}

/// Returns the new id for each old one.
fn sort(functions: &mut Vec<Function>) -> Vec<FunctionId> {
    let mut order: Vec<usize> = (0..functions.len()).collect();
    order.sort_by_key(|&old| {
        let function = &functions[old];
        (&function.file, function.line, &function.symbol, &function.name, &function.units)
    });
    let mut new_ids = vec![FunctionId(0); order.len()];
    for (new, &old) in order.iter().enumerate() {
        new_ids[old] = FunctionId(new as u32);
    }
    *functions = order.iter().map(|&old| std::mem::take(&mut functions[old])).collect();
    new_ids
}

/// A `#line` directive can name a file that is not there, so a function may have no source.
fn load_sources(
    root: &Path,
    sorted: &[Function],
    dependencies: &BTreeMap<String, PathBuf>,
    host: &dyn Host,
) -> Vec<SourceFile> {
    let mut paths: Vec<&String> = sorted.iter().filter(|f| !f.traits.library).map(|function| &function.file).collect();
    paths.dedup();
    let load = |path: &String| {
        let file = dependencies.get(path).cloned().unwrap_or(root.join(path));
        Some(SourceFile { path: path.clone(), text: host.text(&file, dynamis_files::TEXT_LIMIT).ok()? })
    };
    paths.into_par_iter().filter_map(load).collect()
}
