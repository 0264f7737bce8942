//! Telling compilers from other programs, and from the launchers in front of them.

use std::path::Path;

const LAUNCHERS: &[&str] =
    &["ccache", "sccache", "distcc", "icecc", "buildcache", "env", "dynamis", "dynamis-launcher"];

/// The file name of what a compiler's name leads to. A link to ccache stands for the compiler of the link's name.
pub fn real_name(compiler: &Path) -> Option<String> {
    let real = which::which(compiler).ok()?.canonicalize().ok()?;
    Some(if is_launcher(&real) { compiler } else { &real }.file_name()?.to_string_lossy().into())
}

/// Where the compiler stands in a command, after launchers such as `ccache` and assignments such as `LANG=C`.
pub fn compiler_position(command: &[String]) -> Option<usize> {
    let is_assignment = |word: &str| word.split_once('=').is_some_and(|(name, _)| !name.contains(['/', '-']));
    let is_named_so = |word: &String| {
        !is_assignment(word)
            && Path::new(word).file_name().is_some_and(|name| is_compiler_name(&name.to_string_lossy()))
    };
    let mut leading = command.iter().take_while(|word| !word.starts_with('-'));
    leading
        .clone()
        .position(is_named_so)
        .or_else(|| leading.position(|it| !is_launcher(it.as_ref()) && !is_assignment(it)))
}

/// Whether the program takes a compiler as its first argument.
pub fn is_launcher(program: &Path) -> bool {
    program.file_name().is_some_and(|name| LAUNCHERS.iter().any(|known| name == *known))
}

/// Such as `cc`, `clang++-22` and `aarch64-linux-gnu-gcc-12`.
pub fn is_compiler_name(name: &str) -> bool {
    let unversioned = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.').trim_end_matches('-');
    matches!(unversioned.rsplit('-').next(), Some("cc" | "c++" | "gcc" | "g++" | "clang" | "clang++"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn launchers_stay_in_front_of_the_compiler() {
        for (line, position) in
            [("ccache /bin/clang-22 -c", 1), ("timer cc -c", 1), ("mycc -c", 0), ("env CC=/bin/cc dynamis mycc a.c", 3)]
        {
            assert_eq!(compiler_position(&shlex::split(line).unwrap()), Some(position), "{line}");
        }
    }

    #[test]
    fn compilers_are_told_from_their_tools() {
        for name in ["cc", "c++", "clang-22", "clang++-19", "gcc-12.2", "aarch64-linux-gnu-g++"] {
            assert!(is_compiler_name(name), "{name}");
        }
        for name in ["gcc-ar-12", "clang-format", "clang-cl-22", "clang-cpp", "ccache", "c++filt", "distcc"] {
            assert!(!is_compiler_name(name), "{name}");
        }
    }
}
