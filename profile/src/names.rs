//! From the names that measuring tools and compilers print to those of the source.

use std::path::{Component, Path, PathBuf};

use dynamis_elf::{demangled_name, source_symbol};
use dynamis_model::FunctionKey;
use dynamis_names::without_signature;

/// The key of the function behind `label`, and a text that tells it from the others in its file.
pub fn key_of(label: &str, file: &str) -> (String, FunctionKey) {
    let file = if file == "???" { String::new() } else { without_dots(file) };
    if is_demangled(label) {
        let identity = label.split(" [clone ").next().unwrap_or(label);
        return (
            identity.into(),
            FunctionKey { file, line: 0, name: without_signature(identity).into(), symbol: None },
        );
    }
    let symbol = source_symbol(label.split('@').next().unwrap_or(label));
    let name = demangled_name(symbol);
    let symbol = base_variant(symbol).unwrap_or_else(|| symbol.into());
    (symbol.clone(), FunctionKey { file, line: 0, name, symbol: Some(symbol) })
}

/// GCC's debug information calls a constructor `C4` and a destructor `D4`. Their code is under `C2` and `D2`.
fn base_variant(symbol: &str) -> Option<String> {
    let marks = ["C4", "D4"].into_iter().flat_map(|mark| symbol.match_indices(mark));
    let mut variants = marks.map(|(at, _)| format!("{}2{}", &symbol[..=at], &symbol[at + 2..]));
    let signature = |symbol: &str| cpp_demangle::Symbol::new(symbol).ok()?.demangle().ok();
    variants.find(|variant| signature(symbol).is_some_and(|own| Some(own) == signature(variant)))
}

pub fn is_demangled(label: &str) -> bool {
    label.contains(['(', ':', '<', ' ', '~'])
}

/// A piece that a compiler split off a function. Entering it is no call of that function.
pub fn is_piece(label: &str) -> bool {
    label.contains(".part.") || is_fragment(label)
}

/// A piece that is jumped to.
pub fn is_fragment(label: &str) -> bool {
    label.split('.').skip(1).any(|suffix| matches!(suffix.trim_end_matches(']'), "cold" | "__part" | "eh"))
}

/// Code of the system, the compiler or a Rust dependency.
pub fn is_library_source(file: &str) -> bool {
    ["/usr/include/", "/usr/lib/", "/usr/lib64/", "/usr/local/include/", "/rustc/", "/rust/deps/"]
        .iter()
        .any(|folder| file.starts_with(folder))
        || ["/include/c++/", "/.cargo/registry/", "/lib/rustlib/"].iter().any(|folder| file.contains(folder))
}

/// A shell, a tool or a library that came with the system, or memory that belongs to no file.
pub fn is_system_object(path: &str) -> bool {
    let in_usr = path.strip_prefix("/usr").unwrap_or(path);
    ["/bin/", "/sbin/", "/lib/", "/lib32/", "/lib64/", "/libexec/", "//", "[", "???"]
        .iter()
        .any(|start| in_usr.starts_with(start))
        || path.contains("/valgrind/vgpreload_")
}

fn without_dots(file: &str) -> String {
    let mut path = PathBuf::new();
    for component in Path::new(file).components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if path.file_name().is_some() => drop(path.pop()),
            _ => path.push(component),
        }
    }
    path.to_string_lossy().into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clones_and_spellings_of_a_path_are_one_function() {
        assert_eq!(key_of("scan.constprop.0", "/p/build/../src/./a.c"), key_of("scan@@V1", "/p/src/a.c"));
        assert_eq!(key_of("f(int) [clone .cold]", "a.cc"), key_of("f(int)", "a.cc"));
        assert_eq!(key_of("_ZN3RC4C4E3MD4", "a.cc").0, "_ZN3RC4C2E3MD4");
        assert_ne!(key_of("f(long)", "a.cc").0, key_of("f(int)", "a.cc").0);
    }
}
