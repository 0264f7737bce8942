//! The hand-over to each compiler: the profile's format, the flags, and reading back what took effect.
//!
//! A compiler with the command line of `cc` implements [`Compiler`] in a file of its own, and is listed in [`COMPILERS`].

mod clang;
mod gcc;
mod interface;
pub mod rustc;

use std::path::Path;

use anyhow::Result;
use dynamis_handover::AutoFdoVersion;
use dynamis_toolchain::driver::real_name;
use dynamis_toolchain::version_banner;

pub use self::gcc::GraphCommand;
pub use self::interface::{Compiler, Handover, PROFILE_DESCRIPTOR, Request, UnitCounters};
use self::interface::{identity, words};

/// The first that fits is taken, so `clang++` is not taken for `g++`.
const COMPILERS: &[&dyn Compiler] = &[CLANG, &gcc::Gcc];
pub const CLANG: &dyn Compiler = &clang::Clang;

/// `None` for a program that is none of them.
pub fn of(program: &Path) -> Option<&'static dyn Compiler> {
    let name = real_name(program)?;
    // The name nearly always tells, and asking costs clang 20 ms.
    let by_name = COMPILERS.iter().find(|compiler| compiler.name_and_banner().0.iter().any(|part| name.contains(part)));
    let by_banner = || {
        let banner = version_banner(program)?;
        COMPILERS.iter().find(|compiler| banner.contains(compiler.name_and_banner().1))
    };
    by_name.or_else(by_banner).copied()
}

/// Writes the profile to `folder` for a build that the launcher cannot enter, and gives each compiler's flags.
pub fn saved_flags(request: &Request, folder: &Path) -> Result<Vec<(&'static str, Vec<String>)>> {
    let for_clang = folder.join("dynamis.prof");
    dynamis_files::write(&for_clang, request.samples.to_llvm_binary())?;
    let mut flags = vec![("clang", clang::flags(request, &for_clang))];
    for version in AutoFdoVersion::ALL {
        let for_gcc = folder.join(version.file_name());
        dynamis_files::write(&for_gcc, request.samples.to_autofdo(version))?;
        flags.push((version.readers(), gcc::sample_flags(request, &for_gcc)));
    }
    Ok(flags)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn compilers_are_recognised() {
        let banner = |program: &Path| of(program).map(|compiler| compiler.name_and_banner().1);
        assert_eq!(banner(&dynamis_toolchain::find_clang().unwrap().path), Some("clang"));
        assert_eq!(banner("g++".as_ref()), Some("Free Software Foundation"));
        assert_eq!(banner("sh".as_ref()), None);
    }
}
