//! Exact counts from callgrind. With addresses and the binary they are attributed through its inline stacks; else
//! the names in the file are taken as they are.

mod parse;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use dynamis_elf::Binary;
use dynamis_model::{Basis, CostUnit, Origin, Profile, Scale};
use dynamis_profile::names::{is_demangled, is_piece};
use dynamis_profile::tally::{Tally, at_line};
use dynamis_profile::{Error, ProfileFile};

use crate::attribution::Attribution;
use crate::object_counts::ObjectCounts;
use crate::objects::{Recorded, open_objects, own_objects};
use crate::{Format, Measurement, text_of};
use parse::{Function, Run};

/// A line's instructions are its executions times a length that the file does not give.
const CONFIDENCE_WITHOUT_ADDRESSES: f64 = 0.5;
/// The object of all code that is in no `.text` section, such as what BOLT has split off.
const NO_OBJECT: &str = "???";
const PAGE_BYTES: u64 = 4096;

/// The sum of callgrind's output files, by the symbols that they name: one entry for each symbol and source file
/// that ran. Inlined code counts as its caller's. `binary` joins aliases, such as a constructor's `C1` to its `C2`.
pub fn read_callgrind(paths: &[PathBuf], binary: Option<&Path>) -> Result<Profile, Error> {
    let (run, path) = parse_all(paths)?;
    let named = binary.map(Binary::open).transpose()?;
    let objects = own_objects(path, recorded(&run), named.as_ref())?;
    by_name(path, &run, &objects, named)
}

/// The 4 KiB pages in which an instruction of `binary` ran. The files need addresses.
pub fn code_pages(paths: &[PathBuf], binary: &Path) -> Result<usize, Error> {
    let (run, _) = parse_all(paths)?;
    let is_own = |object: &str| object == NO_OBJECT || Path::new(object).file_name() == binary.file_name();
    let pages =
        |counts: &ObjectCounts| counts.addresses().map(|address| address / PAGE_BYTES).collect::<HashSet<_>>().len();
    Ok(run.objects.iter().filter(|(object, _)| is_own(object)).map(|(_, counts)| pages(counts)).sum())
}

pub(super) fn read(paths: &[PathBuf], mut named: Option<Binary>) -> Result<Measurement, Error> {
    let (run, path) = parse_all(paths)?;
    let objects = own_objects(path, recorded(&run), named.as_ref())?;
    let mut notes = Vec::new();
    let unnamed: f64 = run.functions.iter().filter(|it| it.name.object == NO_OBJECT).map(|it| it.instructions).sum();
    if unnamed > run.functions.iter().map(|function| function.instructions).sum::<f64>() / 10.0 {
        notes.push(
            "over a tenth of the instructions ran outside any `.text` section and are left out. \
             Link without -z keep-text-section-prefix, or measure with perf"
                .into(),
        );
    }
    if run.objects.is_empty() {
        notes.push(
            "the profile has no addresses, so its line counts are rough. `dynamis record` gives exact ones".into(),
        );
    } else {
        let was_named = named.is_some();
        match open_objects(path, &objects, named.take(), &mut notes, |path, binary| difference(&run, path, binary)) {
            Ok(binaries) => return by_address(&run, &binaries, notes),
            Err(error) if was_named => return Err(error),
            Err(_) => notes.push(format!(
                "{} is missing or has changed since the run, so line counts are rough. Name a copy with --binary",
                objects[0]
            )),
        }
    }
    let contents = by_name(path, &run, &objects, named)?.into();
    Ok(Measurement { format: Format::Callgrind, contents, notes })
}

fn parse_all(paths: &[PathBuf]) -> Result<(Run, &Path), Error> {
    let mut run = Run::default();
    for path in paths {
        run.add(path, &text_of(path)?)?;
    }
    Ok((run, paths.first().ok_or(Error::NoFiles)?))
}

fn recorded(run: &Run) -> Vec<Recorded<'_>> {
    let mut costs = BTreeMap::<&str, f64>::new();
    for function in &run.functions {
        *costs.entry(&function.name.object).or_default() += function.instructions;
    }
    costs.into_iter().map(|(path, cost)| Recorded { path, cost, build_id: None }).collect()
}

/// Valgrind prints an address for code with no sized symbol, and a description for `_start`.
fn has_name(function: &Function) -> bool {
    !function.name.function.starts_with("0x") && function.name.function != "(below main)"
}

/// Callgrind stores no build id, so the functions that it names are looked up in the binary.
fn difference(run: &Run, object: &str, binary: &Binary) -> Option<String> {
    let mut addresses = HashMap::<&str, Vec<u64>>::new();
    for symbol in &binary.symbols {
        symbol.names().for_each(|name| addresses.entry(name).or_default().push(symbol.address));
    }
    let mut functions = run.functions.iter().filter(|function| function.name.object == object && has_name(function));
    functions.find_map(|function| {
        let label = function.name.function.split('@').next().unwrap_or_default();
        let known = addresses.get(label);
        if known.is_none() && !is_demangled(label) {
            return Some(format!("it counts `{label}`, which that binary does not have"));
        }
        let entry = function.entry.filter(|_| !run.objects.is_empty() && !is_piece(label))?.address;
        let found = binary.symbol_at(entry).map(|symbol| binary.symbols[symbol].address);
        let matches = found.is_some_and(|start| known.map_or(start == entry, |known| known.contains(&start)));
        (!matches).then(|| format!("`{label}` was at {entry:#x}, and is not there in that binary"))
    })
}

fn by_name(path: &Path, run: &Run, objects: &[&str], named: Option<Binary>) -> Result<Profile, Error> {
    let binary = match named {
        Some(_) => open_objects(path, &objects[..1], named, &mut Vec::new(), |at, it| difference(run, at, it))?.pop(),
        None => None,
    };
    let mut body_of = HashMap::new();
    for symbol in binary.iter().flat_map(|(_, binary)| &binary.symbols) {
        body_of.extend(symbol.aliases.iter().map(|alias| (alias.as_str(), symbol)));
    }
    let mut tally = Tally::default();
    let mut identify = |function: &Function| {
        let label = function.name.function.as_str();
        // Other aliases may be functions that the linker folded, and the file has the name that the source has.
        let body = body_of.get(label).filter(|body| label.starts_with("_Z") && body.name.len() == label.len());
        let index = tally.function(body.map_or(label, |body| &body.name), &function.name.file);
        if let Some(body) = body {
            tally.get(index).aliases.clone_from(&body.aliases);
        }
        index
    };
    let is_own = |function: &Function| objects.contains(&function.name.object.as_str()) && has_name(function);
    let indices: Vec<_> = run.functions.iter().map(|function| is_own(function).then(|| identify(function))).collect();
    for (function, index) in run.functions.iter().zip(&indices) {
        let Some(index) = *index else { continue };
        tally.add_calls(index, if is_piece(&function.name.function) { 0.0 } else { function.calls });
        tally.add_cost(index, function.instructions);
        tally.get(index).lines_origin = Origin::Estimate;
        tally.starts_by(index, function.entry.map_or(0, |entry| entry.line));
        for (&line, &instructions) in &function.lines {
            tally.add_line(index, at_line(line), instructions);
        }
        for (&(site, callee), &count) in &function.callees {
            if let Some(callee) = indices[callee].filter(|_| !is_piece(&run.functions[callee].name.function)) {
                tally.add_edge(index, at_line(site.line), callee, count);
            }
        }
    }
    Ok(tally.finish(Scale::Absolute, CostUnit::Instructions, CONFIDENCE_WITHOUT_ADDRESSES))
}

fn by_address(run: &Run, objects: &[(&str, Binary)], mut notes: Vec<String>) -> Result<Measurement, Error> {
    let mut tally = Tally::default();
    let mut attributions = HashMap::new();
    let mut binaries = Vec::new();
    for (path, binary) in objects {
        let Some(counts) = run.objects.get(*path) else { continue };
        let counts = counts.to_profile(&binary.build_id, Basis::Executions);
        let attribution = Attribution::new(binary, &mut notes)?;
        attribution.add_zeros(&mut tally);
        attribution.add_costs(&mut tally, &counts.counts);
        attribution.add_lines(&mut tally, &counts);
        attributions.insert(*path, attribution);
        binaries.push(counts);
    }
    let attribution = |function: &Function| attributions.get(function.name.object.as_str());
    for caller in &run.functions {
        for (&(site, callee), &count) in &caller.callees {
            let callee = &run.functions[callee];
            let (Some(target), Some(entry)) = (attribution(callee), callee.entry) else { continue };
            target.add_call(&mut tally, attribution(caller).map(|binary| (binary, site.address)), entry.address, count);
        }
    }
    let profile = tally.finish(Scale::Absolute, CostUnit::Instructions, 1.0);
    Ok(Measurement { format: Format::Callgrind, contents: ProfileFile { profile, binaries }, notes })
}
