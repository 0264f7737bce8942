//! Compilers: finding them, reading their commands, and asking them for IR.
//! Internal to Dynamis: not a stable interface.

mod compile_command;
mod compile_database;
pub mod driver;
mod ir_command;
mod ir_flags;
mod process;
mod scratch;
mod snapshot;
mod tools;

pub use compile_command::CompileCommand;
pub use compile_database::{DatabaseError, find_compile_database, is_build_folder, read_compile_database, real_path};
pub use ir_command::{Ir, IrCommand, IrError, Trust, branch_probability_report, clangs_for, prerequisites};
pub use process::end_with_parent;
pub use scratch::Scratch;
pub use snapshot::{Disk, Snapshot};
pub use tools::{Clang, Gcc, MissingTool, find_clang, installed_clang, llvm_tool, names_on_path, version_banner};
