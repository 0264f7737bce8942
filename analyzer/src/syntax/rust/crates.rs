//! The crates of a package or workspace: its libraries and binaries, but not its tests, examples or build scripts.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::module_file::{Module, stem};
use crate::syntax::files::Files;
use crate::syntax::word::Word;

#[derive(Deserialize)]
struct Manifest {
    package: Option<Target>,
    #[serde(default)]
    lib: Target,
    #[serde(default)]
    bin: Vec<Target>,
}

#[derive(Default, Deserialize)]
struct Target {
    name: Option<String>,
    path: Option<PathBuf>,
}

/// The roots among `paths`, and the files of no package that has a root there.
pub fn roots<'a>(paths: &[&'a PathBuf], files: &Files) -> (Vec<Module>, Vec<&'a PathBuf>) {
    let mut packages: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for &path in paths {
        packages
            .entry(path.ancestors().skip(1).find(|folder| files.host.is_file(&folder.join("Cargo.toml"))))
            .or_default()
            .push(path);
    }
    let (mut roots, mut loose) = (Vec::new(), Vec::new());
    for (folder, members) in packages {
        let found = folder.and_then(|folder| package_roots(folder, &members, files)).unwrap_or_default();
        loose.extend(members.into_iter().filter(|_| found.is_empty()));
        roots.extend(found);
    }
    (roots, loose)
}

fn package_roots(folder: &Path, members: &[&PathBuf], files: &Files) -> Option<Vec<Module>> {
    let path = folder.join("Cargo.toml");
    let leave_out = |cause: toml::de::Error| files.leave_out(files.name(&path), cause.message());
    let Manifest { package, lib, bin } = toml::from_str(&files.text(&path)?).map_err(leave_out).ok()?;
    let package = package?.name?;
    let library = files.real_path(&folder.join(lib.path.unwrap_or("src/lib.rs".into())));
    let listed: Vec<_> =
        bin.into_iter().filter_map(|bin| Some((files.real_path(&folder.join(bin.path?)), bin.name?))).collect();
    let binaries = folder.join("src/bin");
    let name_of = |file: &PathBuf| match listed.iter().find(|(path, _)| path == file) {
        _ if *file == library => Some(Word::new(&lib.name.as_ref().unwrap_or(&package).replace('-', "_"))),
        Some((_, name)) => Some(private_name(name, file)),
        None if *file == folder.join("src/main.rs") => Some(private_name(&package, file)),
        None => {
            let unit = if file.ends_with("main.rs") { file.parent()? } else { file };
            (unit.parent()? == binaries).then(|| private_name(&stem(unit), file))
        }
    };
    Some(
        members
            .iter()
            .filter_map(|&file| Some(Module::owning_its_folder(file.clone(), vec![name_of(file)?])))
            .collect(),
    )
}

/// No other crate can name a binary, which often shares its name with a library.
fn private_name(name: &str, root: &Path) -> Word {
    Word::new(&format!("{}#{}", name.replace('-', "_"), root.display()))
}

pub fn loose_name(file: &Path) -> Word {
    private_name(&stem(file), file)
}
