//! Reads DWARF into [`DebugInfo`]. The `addr2line` crate would do this, but it drops discriminators.
//!
//! A unit's tree gives the address ranges of its functions and of the calls inlined in them; its line program gives
//! the lines. Both are cut at each other's borders, so that a span has one scope and one location.

use std::collections::HashMap;
use std::ops::Range;
use std::path::Path;

use dynamis_model::Place;
use gimli::{AttributeValue, EndianSlice, RunTimeEndian, UnitOffset};
use object::Object;

use crate::{Binary, DebugInfo, Error, Location, Scope, SourceFunction, Span, source_symbol};

type Slice<'a> = EndianSlice<'a, RunTimeEndian>;
type Entry<'a> = gimli::DebuggingInformationEntry<Slice<'a>>;

/// Real chains are two long (inlined copy, definition, declaration); the limit ends a damaged file's cycle.
const LONGEST_ORIGIN_CHAIN: usize = 8;

impl Binary {
    /// The line table and the inline stacks; empty for a binary with no debug information. Read anew on each call.
    pub fn debug_info(&self) -> Result<DebugInfo, Error> {
        read(self)
    }
}

fn read(binary: &Binary) -> Result<DebugInfo, Error> {
    let endian = if binary.file()?.is_little_endian() { RunTimeEndian::Little } else { RunTimeEndian::Big };
    let sections = gimli::DwarfSections::load(|id| binary.section(id.name()))?;
    let dwarf = sections.borrow(|section| EndianSlice::new(section, endian));
    read_units(binary, &dwarf).map_err(|cause| binary.damaged(format!("its debug information is unreadable ({cause})")))
}

fn read_units(binary: &Binary, dwarf: &gimli::Dwarf<Slice>) -> gimli::Result<DebugInfo> {
    let mut files = Files::default();
    let mut units = Vec::new();
    let mut headers = dwarf.units();
    while let Some(header) = headers.next()? {
        units.push(Unit::new(dwarf, dwarf.unit(header)?, &mut files)?);
    }
    let info = DebugInfo { files: files.paths, ..DebugInfo::default() };
    let mut reader = Reader { binary, dwarf, units: &units, info, functions: HashMap::new() };
    for index in 0..units.len() {
        let scopes = innermost(reader.read_scopes(index)?);
        reader.read_lines(index, &scopes)?;
    }
    let mut info = reader.info;
    info.spans.sort_by_key(|span| span.start);
    // Where the linker folded equal functions, several units describe the same addresses.
    info.spans.dedup_by(|later, kept| later.start < kept.end);
    Ok(info)
}

#[derive(Default)]
struct Files {
    paths: Vec<String>,
    indices: HashMap<String, u32>,
}

impl Files {
    fn index(&mut self, path: String) -> u32 {
        *self.indices.entry(path).or_insert_with_key(|path| {
            self.paths.push(path.clone());
            self.paths.len() as u32 - 1
        })
    }

    fn joined(&mut self, parts: &[&str]) -> u32 {
        let path: std::path::PathBuf = parts.iter().flat_map(|part| Path::new(part).components()).collect();
        self.index(path.to_string_lossy().into_owned())
    }
}

struct Unit<'a> {
    unit: gimli::Unit<Slice<'a>>,
    main_file: u32,
    main_file_as_given: u32,
    /// From the unit's own file numbers to ours.
    files: Vec<u32>,
    from_llvm: bool,
}

impl<'a> Unit<'a> {
    fn new(dwarf: &gimli::Dwarf<Slice<'a>>, unit: gimli::Unit<Slice<'a>>, all: &mut Files) -> gimli::Result<Self> {
        let text = |value| dwarf.attr_string(&unit, value).map(|text| text.to_string_lossy()).unwrap_or_default();
        let [folder, name] = [unit.comp_dir, unit.name].map(|part| part.map(|part| part.to_string_lossy()));
        let (folder, name) = (folder.unwrap_or_default(), name.unwrap_or_default());
        let main_file = all.joined(&[&folder, &name]);
        let mut files = Vec::new();
        if let Some(header) = unit.line_program.as_ref().map(|program| program.header()) {
            // Before version 5, files are numbered from 1.
            files.extend((header.version() < 5).then_some(main_file));
            for file in header.file_names() {
                let own_folder = file.directory(header).map(text).unwrap_or_default();
                files.push(all.joined(&[&folder, &own_folder, &text(file.path_name())]));
            }
        }
        let root = unit.entries().next_dfs()?.and_then(|root| root.attr_value(gimli::DW_AT_producer));
        let from_llvm = root.is_some_and(|producer| text(producer).contains("clang"));
        Ok(Self { main_file, main_file_as_given: all.index(name.into_owned()), files, from_llvm, unit })
    }

    fn location(&self, file: u64, line: u64, column: u64, discriminator: u64) -> Location {
        let discriminator = discriminator as u32;
        let (discriminator, duplication) = if self.from_llvm { unpack(discriminator) } else { (discriminator, 1) };
        let file = self.files.get(file as usize).copied().unwrap_or(self.main_file);
        Location { file, place: Place { line: line as u32, discriminator }, column: column as u32, duplication }
    }
}

/// LLVM packs a base discriminator and a duplication factor into one number. Each takes 1 bit (set) if it is zero,
/// 7 bits if it is under 32, and else 14.
fn unpack(packed: u32) -> (u32, u32) {
    let split = |bits: u32| match (bits & 1, bits & 0x40) {
        (1, _) => (0, bits >> 1),
        (_, 0) => ((bits >> 1) & 0x1f, bits >> 7),
        _ => ((bits >> 1) & 0x1f | (bits >> 2) & 0xfe0, bits >> 14),
    };
    let (base, rest) = split(packed);
    (base, split(rest).0.max(1))
}

fn number(entry: &Entry, name: gimli::DwAt) -> Option<u64> {
    match entry.attr_value(name)? {
        AttributeValue::FileIndex(index) => Some(index),
        value => value.udata_value(),
    }
}

struct Reader<'a, 'data> {
    binary: &'a Binary,
    dwarf: &'a gimli::Dwarf<Slice<'data>>,
    units: &'a [Unit<'data>],
    info: DebugInfo,
    functions: HashMap<(usize, UnitOffset), u32>,
}

impl Reader<'_, '_> {
    /// Adds the unit's scopes, and returns the addresses of each.
    fn read_scopes(&mut self, index: usize) -> gimli::Result<Vec<(Range<u64>, u32)>> {
        let unit = &self.units[index];
        let mut covered = Vec::new();
        let mut open: Vec<(isize, Option<u32>)> = Vec::new();
        let mut entries = unit.unit.entries();
        while let Some(entry) = entries.next_dfs()? {
            while open.pop_if(|(depth, _)| *depth >= entry.depth()).is_some() {}
            let number = |name| number(entry, name).unwrap_or(0);
            let caller = match (entry.tag(), open.last()) {
                (gimli::DW_TAG_subprogram, _) => None,
                (gimli::DW_TAG_inlined_subroutine, Some(&(_, Some(parent)))) => {
                    let (file, line) = (number(gimli::DW_AT_call_file), number(gimli::DW_AT_call_line));
                    let discriminator = number(gimli::DW_AT_GNU_discriminator);
                    Some((parent, unit.location(file, line, number(gimli::DW_AT_call_column), discriminator)))
                }
                _ => continue,
            };
            let (scope, known) = (self.info.scopes.len() as u32, covered.len());
            let mut ranges = self.dwarf.die_ranges(&unit.unit, entry)?;
            while let Some(range) = ranges.next()? {
                // The linker leaves the functions that it dropped at address 0.
                if self.binary.is_code(range.begin) {
                    covered.push((range.begin..range.end, scope));
                }
            }
            let has_code = covered.len() > known;
            if has_code {
                let (unit, offset) = self.origin(index, entry).unwrap_or((index, entry.offset()));
                let function = self.function(unit, offset)?;
                self.info.scopes.push(Scope { function, caller });
            }
            open.push((entry.depth(), has_code.then_some(scope)));
        }
        Ok(covered)
    }

    /// The entry that this one completes. Under link-time optimisation it may be in another unit.
    fn origin(&self, index: usize, entry: &Entry) -> Option<(usize, UnitOffset)> {
        match entry.attr_value(gimli::DW_AT_abstract_origin).or(entry.attr_value(gimli::DW_AT_specification))? {
            AttributeValue::UnitRef(offset) => Some((index, offset)),
            AttributeValue::DebugInfoRef(offset) => {
                let after = self.units.partition_point(|unit| unit.unit.header.offset().0 <= offset.0);
                let index = after.checked_sub(1)?;
                Some((index, offset.to_unit_offset(&self.units[index].unit.header)?))
            }
            _ => None,
        }
    }

    fn function(&mut self, index: usize, offset: UnitOffset) -> gimli::Result<u32> {
        if let Some(&known) = self.functions.get(&(index, offset)) {
            return Ok(known);
        }
        let (mut name, mut linkage_name, mut file, mut line) = (None, None, None, None);
        let mut next = Some((index, offset));
        for _ in 0..LONGEST_ORIGIN_CHAIN {
            let Some((index, offset)) = next else { break };
            let unit = &self.units[index];
            let entry = unit.unit.entry(offset)?;
            let text = |attribute| {
                let text = self.dwarf.attr_string(&unit.unit, entry.attr_value(attribute)?).ok()?;
                Some(text.to_string_lossy().into_owned())
            };
            name = name.or_else(|| text(gimli::DW_AT_name));
            linkage_name = linkage_name
                .or_else(|| text(gimli::DW_AT_linkage_name))
                .or_else(|| text(gimli::DW_AT_MIPS_linkage_name));
            file = file.or_else(|| unit.files.get(number(&entry, gimli::DW_AT_decl_file)? as usize).copied());
            line = line.or(number(&entry, gimli::DW_AT_decl_line));
            next = self.origin(index, &entry);
        }
        let id = self.add_function(index, name.unwrap_or_default(), linkage_name);
        let function = &mut self.info.functions[id as usize];
        (function.file, function.line) = (file, line.unwrap_or(0) as u32);
        self.functions.insert((index, offset), id);
        Ok(id)
    }

    fn add_function(&mut self, index: usize, name: String, linkage_name: Option<String>) -> u32 {
        let Unit { main_file: unit, main_file_as_given: unit_as_given, .. } = self.units[index];
        self.info.functions.push(SourceFunction { name, linkage_name, file: None, line: 0, unit, unit_as_given });
        self.info.functions.len() as u32 - 1
    }

    fn read_lines(&mut self, index: usize, scopes: &[(Range<u64>, u32)]) -> gimli::Result<()> {
        let unit = &self.units[index];
        let Some(program) = unit.unit.line_program.clone() else { return Ok(()) };
        let mut rows = program.rows();
        let mut bare_scopes = HashMap::new();
        let mut previous: Option<(u64, Location)> = None;
        let mut linked = false;
        while let Some((_, row)) = rows.next_row()? {
            match previous {
                None => linked = self.binary.is_code(row.address()),
                Some((mut start, location)) => {
                    while linked && start < row.address() {
                        let next = scopes.get(scopes.partition_point(|(range, _)| range.end <= start));
                        let (end, scope) = match next {
                            Some((range, scope)) if range.start <= start => (range.end, Some(*scope)),
                            _ => {
                                let end = next.map_or(u64::MAX, |(range, _)| range.start);
                                (end, self.bare_scope(index, start, &mut bare_scopes))
                            }
                        };
                        let end = end.min(row.address());
                        self.info.spans.extend(scope.map(|scope| Span { start, end, scope, location }));
                        start = end;
                    }
                }
            }
            let column = match row.column() {
                gimli::ColumnType::LeftEdge => 0,
                gimli::ColumnType::Column(column) => column.get(),
            };
            let location =
                unit.location(row.file_index(), row.line().map_or(0, u64::from), column, row.discriminator());
            previous = (!row.end_sequence()).then_some((row.address(), location));
        }
        Ok(())
    }

    /// Plain line tables have no entry for a function with nothing inlined in it; its symbol stands in.
    fn bare_scope(&mut self, index: usize, address: u64, known: &mut HashMap<usize, u32>) -> Option<u32> {
        let symbol = self.binary.symbol_at(address)?;
        Some(*known.entry(symbol).or_insert_with(|| {
            let name = source_symbol(&self.binary.symbols[symbol].name).to_owned();
            let function = self.add_function(index, name.clone(), Some(name));
            self.info.scopes.push(Scope { function, caller: None });
            self.info.scopes.len() as u32 - 1
        }))
    }
}

/// Turns nested ranges into sorted, disjoint ones, each with its innermost scope.
fn innermost(mut nested: Vec<(Range<u64>, u32)>) -> Vec<(Range<u64>, u32)> {
    nested.sort_by_key(|(range, scope)| (range.start, *scope));
    let mut flat = Vec::new();
    let mut open: Vec<(u64, u32)> = Vec::new();
    let mut reached = 0;
    for (range, scope) in nested.into_iter().chain([(u64::MAX..u64::MAX, 0)]) {
        while let Some(&(end, scope)) = open.last().filter(|_| reached < range.start) {
            let stop = end.min(range.start);
            if reached < stop {
                flat.push((reached..stop, scope));
                reached = stop;
            }
            open.pop_if(|_| end <= range.start);
        }
        reached = range.start;
        open.push((range.end, scope));
    }
    flat
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn packed_discriminators_give_their_base_and_duplication() {
        assert_eq!([0, 2, 0x3e, 0xc2, 0x11, 0x404].map(unpack), [(0, 1), (1, 1), (31, 1), (33, 1), (0, 4), (2, 4)]);
    }

    #[test]
    fn the_innermost_scope_wins() {
        let flat = innermost(vec![(0..10, 0), (0..4, 1), (6..8, 1), (2..4, 2), (12..14, 3)]);
        assert_eq!(flat, [(0..2, 1), (2..4, 2), (4..6, 0), (6..8, 1), (8..10, 0), (12..14, 3)]);
    }
}
