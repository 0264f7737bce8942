//! The basic blocks of a binary, from the section that `-fbasic-block-address-map` adds.
//!
//! Clang 19 writes version 2 and clang 22 version 5. Later versions added optional fields, each announced by a
//! feature bit, and widened the feature bits to two bytes; so one reader serves them all.

use gimli::{EndianSlice, Reader, RunTimeEndian};
use object::Object;

use crate::machine_code::trailing_jumps;
use crate::{Binary, Error, MappedBlock};

const VERSIONS: std::ops::RangeInclusive<u8> = 2..=5;

const ENTRY_COUNT: u16 = 0x01;
const FREQUENCIES: u16 = 0x02;
const PROBABILITIES: u16 = 0x04;
const SEVERAL_RANGES: u16 = 0x08;
const CALL_ENDS: u16 = 0x20;
const HASHES: u16 = 0x40;
const KNOWN_FEATURES: u16 = ENTRY_COUNT | FREQUENCIES | PROBABILITIES | SEVERAL_RANGES | CALL_ENDS | HASHES;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct AddressMap {
    /// Sorted by the address of their entry.
    pub functions: Vec<MappedFunction>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct MappedFunction {
    /// The entry first, then as they stand in each of the function's ranges. Never empty.
    pub blocks: Vec<MappedBlock>,
    /// The compiler's own, where the map has them, and else those that the machine code shows.
    pub branches: Vec<Branch>,
}

/// An edge from one block to another, as indices into the function's blocks.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Branch {
    pub from: u32,
    pub to: u32,
    pub probability: f32,
}

impl MappedFunction {
    pub fn address(&self) -> u64 {
        self.blocks[0].address
    }
}

impl AddressMap {
    pub fn function_at(&self, entry: u64) -> Option<&MappedFunction> {
        self.functions.binary_search_by_key(&entry, MappedFunction::address).ok().map(|index| &self.functions[index])
    }
}

#[derive(Debug, thiserror::Error)]
enum Unreadable {
    #[error("it has version {0} and features {1:#x}")]
    Unknown(u8, u16),
    #[error("its basic-block address map is unreadable ({0})")]
    Encoding(#[from] gimli::Error),
    #[error("its basic-block address map is inconsistent")]
    Inconsistent,
}

impl Binary {
    /// The basic blocks; empty for a binary built without `-fbasic-block-address-map`. Read anew on each call.
    pub fn address_map(&self) -> Result<AddressMap, Error> {
        read(self)
    }
}

fn read(binary: &Binary) -> Result<AddressMap, Error> {
    let file = binary.file()?;
    let section = binary.section(".llvm_bb_addr_map")?;
    let endian = if file.is_little_endian() { RunTimeEndian::Little } else { RunTimeEndian::Big };
    let records = parse(EndianSlice::new(&section, endian), if file.is_64() { 8 } else { 4 });
    let records = records.map_err(|cause| match cause {
        Unreadable::Unknown(..) => Error::UnknownAddressMap { path: binary.path.clone(), cause: cause.to_string() },
        _ => binary.damaged(cause),
    })?;
    let mut functions = Vec::new();
    for (mut function, has_branches) in records {
        if binary.is_code(function.address()) {
            if !has_branches {
                function.branches = branches_in_code(binary, &function.blocks);
            }
            functions.push(function);
        }
    }
    functions.sort_by_key(MappedFunction::address);
    // An empty function shares its address with the next one.
    functions.retain(|function| function.blocks.iter().any(|block| block.size > 0));
    functions.dedup_by_key(|function| function.address());
    Ok(AddressMap { functions })
}

type Input<'a> = EndianSlice<'a, RunTimeEndian>;

fn parse(mut input: Input, address_size: u8) -> Result<Vec<(MappedFunction, bool)>, Unreadable> {
    let mut records = Vec::new();
    while !input.is_empty() {
        let version = input.read_u8()?;
        let features = if version < 5 { input.read_u8()?.into() } else { input.read_u16()? };
        if !VERSIONS.contains(&version) || features & !KNOWN_FEATURES != 0 {
            return Err(Unreadable::Unknown(version, features));
        }
        let mut blocks = Vec::new();
        for _ in 0..if features & SEVERAL_RANGES != 0 { input.read_uleb128()? } else { 1 } {
            let mut end = input.read_address(address_size)?;
            for _ in 0..input.read_uleb128()? {
                let block = parse_block(&mut input, features, end)?;
                end = block.addresses().end;
                blocks.push(block);
            }
        }
        let branches = parse_analyses(&mut input, features, &blocks)?;
        if !blocks.is_empty() {
            records.push((MappedFunction { blocks, branches }, features & PROBABILITIES != 0));
        }
    }
    Ok(records)
}

fn parse_block(input: &mut Input, features: u16, previous_end: u64) -> Result<MappedBlock, Unreadable> {
    let id = input.read_uleb128_u32()?;
    let address = previous_end.checked_add(input.read_uleb128()?).ok_or(Unreadable::Inconsistent)?;
    // The size comes in pieces: up to the end of each call, then the rest.
    let calls = if features & CALL_ENDS != 0 { input.read_uleb128()? } else { 0 };
    let mut size = 0u32;
    for _ in 0..=calls {
        size = size.checked_add(input.read_uleb128_u32()?).ok_or(Unreadable::Inconsistent)?;
    }
    address.checked_add(size.into()).ok_or(Unreadable::Inconsistent)?;
    let flags = input.read_uleb128()?;
    if features & HASHES != 0 {
        input.skip(8)?;
    }
    let [leaves, tail_calls, landing_pad, falls_through, jumps_indirectly] =
        [1, 2, 4, 8, 16].map(|flag| flags & flag != 0);
    let returns = leaves && !tail_calls;
    Ok(MappedBlock { id, address, size, returns, tail_calls, landing_pad, falls_through, jumps_indirectly })
}

fn parse_analyses(input: &mut Input, features: u16, blocks: &[MappedBlock]) -> Result<Vec<Branch>, Unreadable> {
    if features & ENTRY_COUNT != 0 {
        input.skip_leb128()?;
    }
    let mut by_id: Vec<_> = blocks.iter().map(|block| block.id).zip(0..).collect();
    by_id.sort_unstable();
    let mut branches = Vec::new();
    for from in 0..blocks.len() as u32 {
        if features & FREQUENCIES != 0 {
            input.skip_leb128()?;
        }
        for _ in 0..if features & PROBABILITIES != 0 { input.read_uleb128()? } else { 0 } {
            let (id, out_of_2_to_31) = (input.read_uleb128_u32()?, input.read_uleb128()?);
            let at = by_id.binary_search_by_key(&id, |&(id, _)| id).map_err(|_| Unreadable::Inconsistent)?;
            branches.push(Branch { from, to: by_id[at].1, probability: out_of_2_to_31 as f32 / 2f32.powi(31) });
        }
    }
    Ok(branches)
}

/// With no successors in the map, the jumps at the end of each block give them, all equally likely. A jump table is
/// taken to lead to every block that nothing else leads to.
fn branches_in_code(binary: &Binary, blocks: &[MappedBlock]) -> Vec<Branch> {
    let mut by_address: Vec<_> = blocks.iter().map(|block| block.address).zip(0..).collect();
    by_address.sort_unstable();
    let block_at = |address| {
        let found = by_address.get(by_address.partition_point(|&(start, _)| start < address));
        found.filter(|&&(start, _)| start == address).map(|&(_, index)| index)
    };
    let mut successors: Vec<Vec<u32>> = Vec::new();
    let mut reached = vec![false; blocks.len()];
    for (index, block) in (0..).zip(blocks) {
        let mut targets: Vec<u32> = trailing_jumps(binary, block, |target| block_at(target).is_some())
            .filter_map(|jump| block_at(jump.target))
            .collect();
        targets.extend(Some(index + 1).filter(|&next| block.falls_through && (next as usize) < blocks.len()));
        targets.dedup();
        targets.iter().for_each(|&target| reached[target as usize] = true);
        successors.push(targets);
    }
    let orphans: Vec<u32> =
        (1..blocks.len()).filter(|&index| !reached[index] && !blocks[index].landing_pad).map(|at| at as u32).collect();
    let mut branches = Vec::new();
    for ((from, block), targets) in (0..).zip(blocks).zip(&successors) {
        let targets = if block.jumps_indirectly && !block.tail_calls { &orphans } else { targets };
        branches.extend(targets.iter().map(|&to| Branch { from, to, probability: 1.0 / targets.len() as f32 }));
    }
    branches
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn parsed(bytes: &[u8]) -> Result<Vec<(MappedFunction, bool)>, Unreadable> {
        parse(EndianSlice::new(bytes, RunTimeEndian::Little), 8)
    }

    #[test]
    fn a_later_version_is_refused_by_name() {
        assert_eq!(parsed(&[6, 0, 0]).unwrap_err().to_string(), "it has version 6 and features 0x0");
    }

    proptest! {
        #[test]
        fn damaged_records_never_give_a_branch_to_nowhere(
            features in 0u8..0x70,
            rest in prop::collection::vec(prop_oneof![0u8..4, any::<u8>()], 0..60),
        ) {
            for (function, _) in parsed(&[&[5, features, 0], &rest[..]].concat()).unwrap_or_default() {
                prop_assert!(function.branches.iter().all(|branch| (branch.to as usize) < function.blocks.len()));
            }
        }
    }
}
