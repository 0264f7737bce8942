//! A linked program or shared library: its functions, its identity, and where its code came from.
//! Internal to Dynamis: not a stable interface.
//!
//! Every address here is one of the ELF file. A running process has the same code at another address, which
//! [`Binary::address_of_offset`] brings back.

mod address_map;
mod binary;
mod block;
mod debug_info;
mod demangle;
mod dwarf;
mod error;
mod machine_code;
mod relocatable;
mod symbols;

pub use address_map::{AddressMap, Branch, MappedFunction};
pub use binary::{Binary, Segment};
pub use block::MappedBlock;
pub use debug_info::{DebugInfo, Frame, Location, Scope, SourceFunction, Span};
pub use demangle::demangled_name;
pub use error::Error;
pub use machine_code::{CallFinder, DirectCall, TrailingJump, trailing_jumps};
pub use relocatable::{ObjectCode, ObjectFunction, Relocatable, relocatables_in};
pub use symbols::{Symbol, source_symbol};
