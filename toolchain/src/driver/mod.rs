//! The command lines of clang and GCC: which word is the compiler, what a command makes, and what the user chose.

mod codegen;
mod compiler;
mod invocation;

pub use codegen::CodegenOptions;
pub use compiler::{compiler_position, is_compiler_name, is_launcher, real_name};
pub use invocation::{Action, Invocation, Source, expand_response_files, resolve};
