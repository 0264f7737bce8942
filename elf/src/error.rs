//! Why a file cannot be used as a binary.

use std::io;
use std::path::PathBuf;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read {}: {cause}. Check the path and its permissions", path.display())]
    Read { path: PathBuf, cause: io::Error },
    #[error("{} is not an ELF file. Name the linked program or shared library, not a script or an archive", path.display())]
    NotElf { path: PathBuf },
    #[error("{} is not a linked program or shared library. Name the output of the final link", path.display())]
    NotLinked { path: PathBuf },
    #[error("{} is damaged: {cause}. Build it again", path.display())]
    Damaged { path: PathBuf, cause: String },
    #[error("the basic-block address map of {} is of an unknown kind: {cause}. Build with clang 19 to 23", path.display())]
    UnknownAddressMap { path: PathBuf, cause: String },
}
