//! An order of a binary's code, from a profile to the files that compilers and linkers take.
//! Internal to Dynamis: not a stable interface.
//!
//! `arrange` joins the projection and the layout engine, under a `policy`. The result is a [`Placement`], which `files`
//! writes for each tool, and `read_back` checks in the rebuilt binary.

mod arrange;
mod blocks;
mod files;
mod names;
mod placement;
mod policy;
mod read_back;
mod stored;

pub use arrange::{Algorithm, Arrangement, arrange, arrange_projected, project};
pub use blocks::{BlockOutcome, BlockProgram, address_map};
pub use files::{Linker, address_map_flags};
pub use placement::{Piece, PlacedFunction, Placement};
pub use policy::{Parameter, PolicyFile, Script, ScriptError};
pub use read_back::OrderCheck;
pub use stored::{PLACEMENT_FILE, read_placement, write_placement};
