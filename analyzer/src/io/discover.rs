//! From the paths that a user gives to a root, a compile database and source files.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use dynamis_project::{is_common_ground, locked_crates, marked_root};
use dynamis_toolchain::{CompileCommand, find_compile_database, is_build_folder, read_compile_database, real_path};

use crate::Error;
use crate::paths::{COMPILED, has_extension, is_source};

/// What there is to read, and where.
pub struct Sources {
    /// The root of the project.
    pub root: PathBuf,
    /// The part of the project that was named. Headers and build files are looked for here.
    pub(super) folder: PathBuf,
    /// Folders and files.
    pub(super) paths: Vec<PathBuf>,
    pub(super) commands: Option<Vec<CompileCommand>>,
    /// The root files of the crates that Cargo built. If there are any, no other Rust is read.
    pub(super) crates: Vec<PathBuf>,
    pub(super) notes: Vec<String>,
}

impl Sources {
    /// No path means the current folder. With `no_build`, only a database that is named is read.
    pub fn find(paths: &[PathBuf], no_build: bool) -> Result<Self, Error> {
        let here = [PathBuf::from(".")];
        let given = if paths.is_empty() { &here } else { paths };
        let real = |path: &PathBuf| path.canonicalize().map_err(|cause| Error::Path { path: path.clone(), cause });
        let paths = given.iter().map(real).collect::<Result<Vec<_>, _>>()?;
        // A file may be a link into a build folder or out of the project. The link's place is what counts.
        let place = |path: &PathBuf| match path.is_dir() {
            true => real(path),
            false => real(&Path::new(".").join(path).with_file_name("")),
        };
        let places = given.iter().map(place).collect::<Result<Vec<_>, _>>()?;
        if let Some(database) = given.iter().find(|path| has_extension(path, &["json"]) && !path.is_dir()) {
            if given.len() > 1 {
                return Err(Error::DatabaseAmongSources(database.clone()));
            }
            return Self::of_database(database, &places[0], Vec::new());
        }
        if let Some(other) = paths.iter().find(|path| !path.is_dir() && !is_source(path)) {
            return Err(Error::NoSource(other.clone()));
        }
        let folder = common_folder(places.iter().map(PathBuf::as_path)).unwrap_or_default();
        if !no_build
            && paths == [folder.clone()]
            && let Some(database) = find_compile_database(&folder)
        {
            return Self::of_database(&database, &folder, paths);
        }
        let root = [&folder].into_iter().chain(&places).find_map(|place| marked_root(place)).unwrap_or(folder.clone());
        Ok(Self::new(root, folder, paths, None))
    }

    /// The folder, if one was named and nothing else.
    pub fn named_folder(&self) -> Option<&Path> {
        matches!(&self.paths[..], [only] if *only == self.folder).then_some(&self.folder)
    }

    pub fn has_commands(&self) -> bool {
        self.commands.is_some()
    }

    /// With the commands that a build through the launcher ran.
    pub fn with_recorded(mut self, commands: Vec<CompileCommand>) -> Self {
        self.notes.push(format!(
            "read the {} compile commands that Dynamis saw in a build; --no-build ignores them",
            commands.len()
        ));
        Self { commands: Some(commands), ..self }
    }

    /// With the crates that a build through the launcher linked, which may be none.
    pub fn with_crates(mut self, crates: Vec<PathBuf>) -> Self {
        let (public, private) = locked_crates(&self.folder);
        if !crates.is_empty() {
            let count = crates.len();
            self.notes
                .push(format!("read the crates ({count}) that Dynamis saw linked in a build; --no-build ignores it"));
        } else if !public.is_empty() || !private.is_empty() {
            self.notes.push("dependencies are left out until `dynamis build -- cargo build --release` has run".into());
        }
        Self { crates: crates.iter().map(|file| real_path(file)).collect(), ..self }
    }

    /// `paths` is empty if the database itself was named.
    fn of_database(database: &Path, home: &Path, paths: Vec<PathBuf>) -> Result<Self, Error> {
        let commands = read_compile_database(database)?;
        let files = compiled_files(&commands);
        let share = |folder: &Path| files.iter().filter(|file| file.starts_with(folder)).count();
        let is_build = is_build_folder(home);
        let holds_sources =
            files.is_empty() || share(home) > if is_build && paths.is_empty() { files.len() / 2 } else { 0 };
        let folder = match holds_sources {
            true => home.into(),
            false => folder_of_sources(home, &files, is_build || paths.is_empty()),
        };
        let of_most_files = || {
            let folders: BTreeSet<_> = files.iter().filter_map(|file| file.parent()).collect();
            folders.into_iter().filter_map(marked_root).find(|root| share(root) > files.len() / 2)
        };
        let root = match marked_root(home).filter(|root| holds_sources || root != home && share(root) > 0) {
            Some(root) => root,
            None if holds_sources => folder.clone(),
            None => of_most_files().unwrap_or(folder.clone()),
        };
        let is_elsewhere = !holds_sources && !paths.is_empty();
        let mut found = Self::new(root, folder, if paths.is_empty() { files } else { paths }, Some(commands));
        if is_elsewhere {
            let (database, folder) = (database.display(), found.folder.display());
            let note =
                format!("{database} describes the sources in {folder}, so those were read; --no-build ignores it");
            found.notes.push(note);
        }
        Ok(found)
    }

    fn new(root: PathBuf, folder: PathBuf, paths: Vec<PathBuf>, commands: Option<Vec<CompileCommand>>) -> Self {
        let folder = if folder.starts_with(&root) { folder } else { root.clone() };
        Self { root, folder, paths, commands, crates: Vec::new(), notes: Vec::new() }
    }
}

/// For a database in `home` whose files are elsewhere. A build folder lies in the nearest folder that holds any of
/// them: one unit from further away must not widen the project.
fn folder_of_sources(home: &Path, files: &[PathBuf], is_build: bool) -> PathBuf {
    let outside: Vec<_> =
        files.iter().filter(|file| !file.starts_with(home)).filter_map(|file| file.parent()).collect();
    let around = home.ancestors().find(|above| outside.iter().any(|folder| folder.starts_with(above)));
    let around = around.filter(|&above| is_build && above.components().count() > 2 && !is_common_ground(above));
    around.map(Into::into).or_else(|| common_folder(outside.into_iter())).unwrap_or(home.into())
}

/// The C and C++ files of the commands that still exist.
pub(super) fn compiled_files(commands: &[CompileCommand]) -> Vec<PathBuf> {
    let compiled = commands.iter().filter(|command| compiles_c(command) && command.file.is_file());
    compiled.map(|command| real_path(&command.file)).collect()
}

pub(super) fn compiles_c(command: &CompileCommand) -> bool {
    has_extension(&command.file, COMPILED)
}

/// The sources and headers among `paths` and below them, sorted. Hidden and ignored files are left out, and links to
/// folders are not followed.
pub(super) fn source_files(paths: &[PathBuf]) -> Vec<PathBuf> {
    let walk = |path| ignore::WalkBuilder::new(path).parents(false).git_global(false).build().flatten();
    let found = paths.iter().flat_map(walk).map(ignore::DirEntry::into_path);
    let mut files: Vec<_> =
        found.filter(|path| is_source(path) && path.is_file()).map(|path| real_path(&path)).collect();
    files.sort();
    files.dedup();
    files
}

fn common_folder<'a>(mut folders: impl Iterator<Item = &'a Path>) -> Option<PathBuf> {
    let mut common = folders.next()?.to_path_buf();
    for folder in folders {
        while !folder.starts_with(&common) && common.pop() {}
    }
    Some(common)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_sources_of_a_build_folder_are_those_around_it() {
        let folder = |home: &str, files: &[&str]| {
            folder_of_sources(Path::new(home), &files.iter().map(PathBuf::from).collect::<Vec<_>>(), true)
        };
        assert_eq!(folder("/u/v/p/build", &["/u/v/p/src/a.c"]), Path::new("/u/v/p"));
        assert_eq!(folder("/u/v/p/build", &["/u/v/p/src/a.c", "/u/v/q/b.c", "/u/v/q/c.c"]), Path::new("/u/v/p"));
        assert_eq!(folder("/tmp/build", &["/home/p/a.c"]), Path::new("/home/p"));
    }
}
