//! Where a program's work starts.

use std::cmp::Reverse;

use dynamis_model::{Function, FunctionId, Program};
use rustc_hash::FxHashSet;

use crate::Error;
use crate::paths::has_extension;
use crate::platforms::names_other_platform;

/// Words in the path of a program that serves the project rather than its users.
const SIDE_PROGRAMS: &[&str] = &["test", "example", "sample", "demo", "bench", "fuzz", "cmakefiles"];

/// The functions that `wanted` names; else `main`; else, in a library, every exported function.
pub(crate) fn choose_entries(
    functions: &[Function],
    wanted: &[String],
    within_reach: &dyn Fn(FunctionId) -> Vec<FunctionId>,
    notes: &mut Vec<String>,
) -> Result<Vec<FunctionId>, Error> {
    if !wanted.is_empty() {
        return Ok(wanted.iter().map(|name| named(functions, name)).collect::<Result<Vec<_>, _>>()?.concat());
    }
    let mut mains = select(functions, |it| is_main(it) && !is_of_dependency(it));
    let offered = select(functions, |it| {
        !it.traits.internal && !is_main(it) && !is_side_program(&it.file) && !is_of_dependency(it)
    });
    // Beside a library, a test or an example says little of how the library is used.
    let only_serve_a_library =
        |main: &FunctionId| is_side_program(&functions[main.index()].file) && !offered.is_empty();
    let is_the_program = matches!(mains[..], [only] if may_be_the_program(&functions[only.index()].file));
    if !is_the_program && mains.iter().all(only_serve_a_library) {
        let candidates = [offered, exported(functions), select(functions, |_| true)];
        let entries = candidates.into_iter().find(|found| !found.is_empty()).unwrap_or_default();
        let (count, but) = (entries.len(), if mains.is_empty() { "" } else { " but in tests and examples" });
        notes.push(format!(
            "there is no main{but}, so the exported functions ({count}) are the entries; --entry names others"
        ));
        return Ok(entries);
    }
    if mains.len() > 1 {
        // The product reaches more code than the generators that help to build it, but its tests may reach more still.
        mains.sort_by_cached_key(|&main| {
            let file = &functions[main.index()].file;
            let reach: u64 = within_reach(main).iter().map(|id| 1 + u64::from(functions[id.index()].size())).sum();
            (Reverse(if is_side_program(file) || names_other_platform(file) { reach / 20 } else { reach }), file)
        });
        let (count, file) = (mains.len(), &functions[mains[0].index()].file);
        notes.push(format!("{count} files define main; chose the one in {file}; --entry FILE:main chooses another"));
    }
    Ok(vec![mains[0]])
}

pub(crate) fn exported(functions: &[Function]) -> Vec<FunctionId> {
    select(functions, |function| !function.traits.internal)
}

/// Whether the entries are a library's or a single unit's, and not one program's.
pub(crate) fn starts_at_exports(functions: &[Function], entries: &[FunctionId]) -> bool {
    entries.iter().any(|entry| !is_main(&functions[entry.index()]))
}

/// What the project's other programs run, tests and examples apart.
pub fn run_by_other_programs(program: &Program) -> Vec<FunctionId> {
    let mains = select(&program.functions, |function| is_main(function) && !is_side_program(&function.file));
    let others = mains.into_iter().filter(|main| !program.entries.contains(main));
    others.flat_map(|main| called_from(&program.functions, main)).collect()
}

/// Until a program is assembled, a crate outside its folder has absolute paths.
fn is_of_dependency(function: &Function) -> bool {
    function.file.starts_with('/') && function.file.ends_with(".rs")
}

fn is_main(function: &Function) -> bool {
    function.name == "main" || (function.name.ends_with("::main") && has_extension(function.file.as_ref(), &["rs"]))
}

/// A project's only `main` is its program even if its file is called a demo. It is not if it is a test, or if the project
/// keeps it in a folder of examples.
fn may_be_the_program(file: &str) -> bool {
    let (folder, name) = file.rsplit_once('/').unwrap_or(("", file));
    let is_test = ["test", "fuzz"].iter().any(|word| name.to_lowercase().contains(word));
    !is_test && (file.starts_with('/') || !is_side_program(folder))
}

pub(crate) fn is_side_program(file: &str) -> bool {
    // The folders above a file outside the root say nothing about it.
    let file = if file.starts_with('/') { file.rsplit('/').next().unwrap_or(file) } else { file }.to_lowercase();
    let mut words = file.split(|c: char| !c.is_alphabetic());
    words.any(|word| word == "unittest" || SIDE_PROGRAMS.iter().any(|side| word.starts_with(side)))
}

fn select(functions: &[Function], wanted: impl Fn(&Function) -> bool) -> Vec<FunctionId> {
    let chosen = (0..).zip(functions).filter(|(_, function)| !function.traits.library && wanted(function));
    chosen.map(|(index, _)| FunctionId(index)).collect()
}

fn named(functions: &[Function], wanted: &str) -> Result<Vec<FunctionId>, Error> {
    let is_called = |function: &Function, name: &str| {
        function.name == name || function.symbol.iter().chain(&function.aliases).any(|symbol| symbol == name)
    };
    let ends_with = |whole: &str, end, joint| whole.strip_suffix(end).is_some_and(|rest: &str| rest.ends_with(joint));
    let (file, name) = match wanted.split_once(':') {
        Some((file, name)) if !name.starts_with(':') => (Some(file.trim_start_matches("./")), name),
        _ => (None, wanted),
    };
    let mut found = select(functions, |f| is_called(f, name) && file.is_none_or(|file| f.file == file));
    if found.is_empty() {
        found = select(functions, |f| {
            (is_called(f, name) || ends_with(&f.name, name, "::"))
                && file.is_none_or(|file| f.file == file || ends_with(&f.file, file, "/"))
        });
    }
    if !found.is_empty() {
        return Ok(found);
    }
    let own = functions.iter().filter(|function| !function.traits.library);
    let nearest = own.map(|function| (strsim::levenshtein(&function.name, name), &function.name, &function.file)).min();
    let hint =
        nearest.filter(|&(distance, ..)| distance <= 2).map(|(_, name, file)| format!(" (there is {file}:{name})"));
    Err(Error::UnknownEntry { name: wanted.into(), hint: hint.unwrap_or_default() })
}

/// `start`, and all that its calls lead to.
pub(crate) fn called_from(functions: &[Function], start: FunctionId) -> Vec<FunctionId> {
    let mut seen = FxHashSet::from_iter([start]);
    let mut pending = vec![start];
    while let Some(id) = pending.pop() {
        let function = &functions[id.index()];
        pending
            .extend(function.call_sites().flat_map(|(_, call)| &call.targets).filter(|&&callee| seen.insert(callee)));
    }
    seen.into_iter().collect()
}
