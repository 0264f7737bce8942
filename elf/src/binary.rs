//! A linked file: its identity, its segments and its sections.

use std::borrow::Cow;
use std::fs::{self, File};
use std::io::Read;
use std::ops::Range;
use std::path::{Path, PathBuf};

use object::{Architecture, Object, ObjectKind, ObjectSection, ObjectSegment, SectionKind};

use crate::Error;
use crate::symbols::{self, Symbol};

/// A part of the file that the loader maps into memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Segment {
    pub address: u64,
    pub file_offset: u64,
    pub file_size: u64,
    pub executable: bool,
}

pub struct Binary {
    pub path: PathBuf,
    /// The build id in hexadecimal, or a hash of the code where the linker wrote none.
    pub build_id: String,
    /// Whether `build_id` is the linker's, and so the one that `perf` knows.
    pub has_build_id: bool,
    /// The defined functions, sorted by address, one for each address.
    pub symbols: Vec<Symbol>,
    /// It has no symbol table, so `symbols` holds only what it exports.
    pub stripped: bool,
    pub segments: Vec<Segment>,
    /// A PIE or a shared library, which the loader may put anywhere.
    pub position_independent: bool,
    pub(crate) architecture: Architecture,
    code_ranges: Vec<Range<u64>>,
    bytes: Vec<u8>,
}

impl Binary {
    pub fn open(path: &Path) -> Result<Self, Error> {
        let failed = |cause| Error::Read { path: path.into(), cause };
        let mut magic = Vec::new();
        File::open(path).and_then(|file| file.take(4).read_to_end(&mut magic)).map_err(failed)?;
        if magic != b"\x7fELF" {
            return Err(Error::NotElf { path: path.into() });
        }
        Self::parse(path, fs::read(path).map_err(failed)?)
    }

    fn parse(path: &Path, bytes: Vec<u8>) -> Result<Self, Error> {
        let damaged = |cause: object::Error| Error::Damaged { path: path.into(), cause: cause.to_string() };
        let file = object::File::parse(&*bytes).map_err(damaged)?;
        if !matches!(file.kind(), ObjectKind::Executable | ObjectKind::Dynamic) {
            return Err(Error::NotLinked { path: path.into() });
        }
        let code = || file.sections().filter(|section| section.kind() == SectionKind::Text);
        let code_ranges: Vec<_> =
            code().map(|section| section.address()..section.address().saturating_add(section.size())).collect();
        let linkers_id = file.build_id().map_err(damaged)?;
        let build_id = match linkers_id {
            Some(id) => id.iter().map(|byte| format!("{byte:02x}")).collect(),
            None => {
                let mut hasher = blake3::Hasher::new();
                for section in code() {
                    hasher.update(&section.address().to_le_bytes()).update(section.data().map_err(damaged)?);
                }
                hasher.finalize().to_hex()[..40].to_owned()
            }
        };
        let segments = file.segments().map(|segment| {
            let (address, (file_offset, file_size)) = (segment.address(), segment.file_range());
            let executable = code_ranges.iter().any(|code| code.start.wrapping_sub(address) < segment.size());
            Segment { address, file_offset, file_size, executable }
        });
        Ok(Self {
            path: path.into(),
            build_id,
            has_build_id: linkers_id.is_some(),
            symbols: symbols::read(&file),
            stripped: file.symbols().next().is_none(),
            segments: segments.collect(),
            position_independent: file.kind() == ObjectKind::Dynamic,
            architecture: file.architecture(),
            code_ranges,
            bytes,
        })
    }

    /// The index in `symbols` of the function that holds `address`.
    pub fn symbol_at(&self, address: u64) -> Option<usize> {
        let index = self.symbols.partition_point(|symbol| symbol.address <= address).checked_sub(1)?;
        let symbol = &self.symbols[index];
        (address - symbol.address < symbol.size.max(1)).then_some(index)
    }

    /// The address of a byte of the file. In a process, that byte is at the mapping's start, plus `file_offset`,
    /// less the mapping's own offset.
    pub fn address_of_offset(&self, file_offset: u64) -> Option<u64> {
        self.segments.iter().find_map(|segment| {
            let inside = file_offset.checked_sub(segment.file_offset).filter(|&inside| inside < segment.file_size)?;
            segment.address.checked_add(inside)
        })
    }

    pub fn is_code(&self, address: u64) -> bool {
        self.code_ranges.iter().any(|range| range.contains(&address))
    }

    /// Whether clang or GCC has instrumented it to count what runs.
    pub fn has_counters(&self) -> bool {
        self.has_section("__llvm_prf_cnts") || self.symbols.iter().any(|symbol| symbol.name == "__gcov_init")
    }

    pub fn has_debug_info(&self) -> bool {
        self.has_section(".debug_info")
    }

    fn has_section(&self, name: &str) -> bool {
        self.file().is_ok_and(|file| file.section_by_name(name).is_some())
    }

    /// The addresses of a section, and their alignment.
    pub fn section_range(&self, name: &str) -> Option<(Range<u64>, u64)> {
        let file = self.file().ok()?;
        let section = file.section_by_name(name)?;
        Some((section.address()..section.address().saturating_add(section.size()), section.align().max(1)))
    }

    pub fn is_x86_64(&self) -> bool {
        self.architecture == Architecture::X86_64
    }

    /// The bytes at these addresses, if the file holds them all.
    pub fn code(&self, addresses: Range<u64>) -> Option<&[u8]> {
        let size = addresses.end.checked_sub(addresses.start)?;
        self.segments.iter().find_map(|segment| {
            let inside = addresses.start.checked_sub(segment.address)?;
            (inside.checked_add(size)? <= segment.file_size).then_some(())?;
            let start = usize::try_from(segment.file_offset.checked_add(inside)?).ok()?;
            self.bytes.get(start..)?.get(..usize::try_from(size).ok()?)
        })
    }

    pub(crate) fn file(&self) -> Result<object::File<'_>, Error> {
        object::File::parse(&*self.bytes).map_err(|cause| self.damaged(cause))
    }

    /// A section's contents, uncompressed; empty if there is no such section.
    pub(crate) fn section(&self, name: &str) -> Result<Cow<'_, [u8]>, Error> {
        match self.file()?.section_by_name(name) {
            Some(section) => section.uncompressed_data().map_err(|cause| self.damaged(cause)),
            None => Ok(Cow::Borrowed(&[])),
        }
    }

    pub(crate) fn damaged(&self, cause: impl ToString) -> Error {
        Error::Damaged { path: self.path.clone(), cause: cause.to_string() }
    }
}
