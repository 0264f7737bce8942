//! Fetching and configuring a program, and listing its compile commands.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use dynamis_toolchain::{CompileCommand, find_clang, llvm_tool, read_compile_database, version_banner};

use super::digests::{digest_of, key_of};
use super::entry::{FORECAST, MANIFEST};
use super::script::Script;
use super::{BuildSettings, CorpusWorkload, Entry, Prepared};
use crate::Error;
use crate::error::at;
use crate::folders::files_in;

const DATABASE: &str = "compile_commands.json";

impl Entry {
    pub fn prepare(&self) -> Result<Prepared, Error> {
        self.unpack()?;
        let (manifest, clang) = (&self.manifest, find_clang()?);
        let local = manifest.source.as_ref().map(|source| self.files.join(source));
        let local_state = local.as_deref().map(tree_state).transpose()?;
        let origin = (env!("CARGO_PKG_VERSION"), &manifest.package, &manifest.version, local_state);
        let key = key_of(&(origin, &manifest.prepare, self.support_files()?, version_banner(&clang.path)));
        let prepared = Prepared { entry: self.clone(), root: self.work.join("src"), clang, gcc: None, key };
        self.once(&prepared.root, &prepared.key, || {
            self.require_packages(&manifest.apt)?;
            self.announce("fetching and configuring");
            self.fetch(local.as_deref())?;
            let script = format!("mkdir -p _build\n{}", manifest.prepare);
            prepared.with_compilers(self.script("prepare the source", &[], &prepared.root, &script))?.run()
        })?;
        Ok(prepared)
    }

    fn fetch(&self, local: Option<&Path>) -> Result<f64, Error> {
        let script = |step, text| self.script(step, &[], &self.work, &format!("rm -rf \"$SOURCE\"\n{text}"));
        match local {
            Some(folder) => script("copy the source", r#"cp -RLp "$FROM/." "$SOURCE""#).with("FROM", folder).run(),
            None => {
                let parts = [&self.manifest.package, &self.manifest.version].into_iter().flatten().cloned();
                script("fetch the source", include_str!("fetch.sh"))
                    .with("PACKAGE", parts.collect::<Vec<_>>().join("="))
                    .with("APT_STATE", self.work.with_file_name(".apt"))
                    .run()
            }
        }
    }

    /// Digests of the files that scripts may use. Results that are kept beside them change no build.
    fn support_files(&self) -> Result<Vec<String>, Error> {
        let truths: Vec<_> = self.manifest.workloads.iter().map(|workload| self.truth_file(workload)).collect();
        let is_forecast =
            |path: &Path| path.file_name().is_some_and(|name| name.to_string_lossy().contains(".forecast"));
        let is_result = |path: &PathBuf| truths.contains(path) || path.ends_with(MANIFEST) || is_forecast(path);
        files_in(&self.files)?.iter().filter(|path| !is_result(path)).map(|path| digest_of(path)).collect()
    }

    pub(super) fn truth_file(&self, workload: &CorpusWorkload) -> PathBuf {
        self.files.join(format!("{}.tsv", workload.name))
    }

    /// Without dpkg nothing can be said, and the script that needs a package will tell.
    fn require_packages(&self, packages: &[String]) -> Result<(), Error> {
        let is_missing = |package: &&String| {
            let query = Command::new("dpkg-query").args(["-W", "-f", "${db:Status-Status}", "--", package]).output();
            query.is_ok_and(|answer| !answer.stdout.starts_with(b"installed"))
        };
        let packages = packages.iter().filter(is_missing).cloned().collect::<Vec<_>>().join(" ");
        if packages.is_empty() { Ok(()) } else { Err(Error::MissingPackages { program: self.name.clone(), packages }) }
    }
}

/// Enough to notice an edit of a user's folder.
fn tree_state(folder: &Path) -> Result<String, Error> {
    folder.read_dir().map_err(at(folder))?;
    let walk =
        ignore::WalkBuilder::new(folder).standard_filters(false).hidden(true).sort_by_file_path(Ord::cmp).build();
    let files = walk.flatten().filter_map(|file| {
        let metadata = fs::metadata(file.path()).ok().filter(fs::Metadata::is_file)?;
        Some((file.into_path(), metadata.len(), metadata.modified().ok()))
    });
    Ok(key_of(&files.collect::<Vec<_>>()))
}

impl Prepared {
    pub(super) fn with_compilers<'a>(&self, script: Script<'a>) -> Result<Script<'a>, Error> {
        Ok(script.with("CC", &self.clang.path).with("CXX", llvm_tool(&self.clang, "clang++")?))
    }

    /// The committed forecast, which is about the first workload.
    pub fn forecast(&self) -> Option<PathBuf> {
        Some(self.entry.files.join(FORECAST)).filter(|path| path.is_file())
    }

    /// The commands of an `-O0` build. A script that uses `compile` is only listed; any other really runs.
    pub fn commands(&self) -> Result<Vec<CompileCommand>, Error> {
        let (entry, database) = (&self.entry, self.entry.work.join(DATABASE));
        entry.once(&database, &key_of(&(&self.key, &entry.manifest.build)), || {
            let list = entry.work.join("list");
            dynamis_files::write(&list, "")?;
            let settings = BuildSettings::with_flags("-O0");
            let seconds = self.build_script(&settings, &entry.work.join("listed"))?.with("LIST_TO", &list).run()?;
            let mut commands = listed_commands(&dynamis_files::read_text(&list)?);
            if commands.is_empty() {
                commands = self.own_database(&self.root.join(DATABASE))?;
            }
            // The copy in the root lets `forecast` and the other commands be pointed at the source.
            for path in [&self.root.join(DATABASE), &database] {
                dynamis_files::write_with(path, |out| Ok(serde_json::to_writer_pretty(out, &commands)?))?;
            }
            Ok(seconds)
        })?;
        self.own_database(&database)
    }

    fn own_database(&self, path: &Path) -> Result<Vec<CompileCommand>, Error> {
        read_compile_database(path).map_err(|cause| {
            self.entry.problem(format!("the build script must call `compile`, or write {DATABASE}: {cause}"))
        })
    }
}

/// A record is a folder, a file and a command's words, each ended by a zero byte, and then one more.
fn listed_commands(list: &str) -> Vec<CompileCommand> {
    let command = |record: &str| {
        let mut words = record.split('\0');
        let directory = PathBuf::from(words.next()?);
        let file = directory.join(words.next()?);
        Some(CompileCommand { directory, file, arguments: words.map(String::from).collect() })
    };
    list.split_terminator("\0\0").filter_map(command).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Makes an apt repository of one source package, and settings that show apt nothing else.
    const REPOSITORY: &str = r#"
        mkdir -p tiny-1/debian/source parts
        echo 'int main;' >tiny-1/main.c
        echo '3.0 (native)' >tiny-1/debian/source/format
        printf 'Source: tiny\n\nPackage: tiny\nArchitecture: any\n' >tiny-1/debian/control
        printf 'tiny (1) unstable; urgency=low\n\n  * First.\n\n -- Tests <tests@example.org>  %s\n' \
            "$(date -R)" >tiny-1/debian/changelog
        dpkg-source -b tiny-1
        dpkg-scansources . >Sources
        echo "deb [trusted=yes] copy:$PWD ./" >sources.list
        echo "Dir::Etc { SourceList \"$PWD/sources.list\"; SourceParts \"$PWD/parts\"; };" >apt.conf"#;

    #[test]
    fn fetches_that_start_together_on_an_empty_cache_all_succeed() {
        let folder = tempfile::tempdir().unwrap();
        let bash = |script: &str, inside: &Path| {
            let mut command = Command::new("bash");
            command.args(["-euo", "pipefail", "-c", script]).current_dir(inside);
            command
        };
        assert!(bash(REPOSITORY, folder.path()).output().unwrap().status.success());

        let start = |number: u32| {
            let work = folder.path().join(number.to_string());
            fs::create_dir(&work).unwrap();
            let mut fetch = bash(include_str!("fetch.sh"), &work);
            fetch.env("APT_CONFIG", folder.path().join("apt.conf")).env("APT_STATE", folder.path().join("state"));
            (fetch.env("PACKAGE", "tiny=1").env("SOURCE", "src").spawn().unwrap(), work)
        };
        for (mut fetch, work) in (0..4).map(start).collect::<Vec<_>>() {
            assert!(fetch.wait().unwrap().success());
            assert_eq!(fs::read_to_string(work.join("src/main.c")).unwrap(), "int main;\n");
        }
    }
}
