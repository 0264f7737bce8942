//! The programs of the corpus, and their folders in the cache.

use std::fs;
use std::path::{Path, PathBuf};

use dynamis_toolchain::Clang;

use super::Manifest;
use super::digests::key_of;
use crate::Error;
use crate::error::at;

pub(super) const MANIFEST: &str = "manifest.toml";
pub(super) const FORECAST: &str = "dynamis.forecast";

/// Program, file name and contents.
static BUNDLED: &[(&str, &str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/corpus.rs"));

/// Told of each slow step before it starts.
pub type Progress = fn(program: &str, step: &str);

#[derive(Clone, Debug)]
pub struct Entry {
    pub name: String,
    pub manifest: Manifest,
    /// The folder of the manifest. For a bundled program, a copy in the cache that `prepare` writes. It is named
    /// by its contents, so that two versions of Dynamis can share the cache.
    pub(super) files: PathBuf,
    bundled: bool,
    pub(super) work: PathBuf,
    pub(super) progress: Progress,
}

/// The programs that come with Dynamis, by name.
pub fn bundled(progress: Progress) -> Result<Vec<Entry>, Error> {
    let manifests = BUNDLED.iter().filter(|(_, file, _)| *file == MANIFEST);
    manifests
        .map(|(name, _, text)| {
            let work = cache_folder()?.join(name);
            let manifest = Manifest::parse(&Path::new(name).join(MANIFEST), &dynamis_files::decode(text))?;
            let mut contents = blake3::Hasher::new();
            bundled_files(name).for_each(|(file, bytes)| _ = contents.update(file.as_bytes()).update(bytes));
            let files = work.join("files").join(&contents.finalize().to_hex()[..12]);
            Ok(Entry { name: name.to_string(), manifest, files, bundled: true, work, progress })
        })
        .collect()
}

/// The entries of these names, in that order.
pub fn select(entries: &[Entry], names: &[String]) -> Result<Vec<Entry>, Error> {
    let unknown = |name: &String| {
        let known = entries.iter().map(|entry| entry.name.as_str()).collect::<Vec<_>>().join(", ");
        Error::UnknownProgram { name: name.clone(), known }
    };
    let first_mentions = names.iter().enumerate().filter(|(index, name)| !names[..*index].contains(name));
    first_mentions
        .map(|(_, name)| entries.iter().find(|entry| entry.name == *name).cloned().ok_or_else(|| unknown(name)))
        .collect()
}

fn cache_folder() -> Result<PathBuf, Error> {
    Ok(dirs::cache_dir().ok_or(Error::NoCache)?.join("dynamis/corpus"))
}

/// A program whose source is ready to be analysed or built.
#[derive(Clone, Debug)]
pub struct Prepared {
    pub entry: Entry,
    pub root: PathBuf,
    pub(super) clang: Clang,
    /// What builds its binaries in clang's place. Its source is always configured and analysed with clang.
    pub gcc: Option<dynamis_toolchain::Gcc>,
    /// Changes when the source or the compiler does.
    pub(super) key: String,
}

impl Entry {
    /// A user's own program, from its manifest or the folder that holds it. The folder gives it its name.
    pub fn read(path: &Path, progress: Progress) -> Result<Self, Error> {
        let path = if path.is_dir() { path.join(MANIFEST) } else { path.into() };
        let manifest = Manifest::parse(&path, &dynamis_files::read_text_within(&path, 1 << 20)?)?;
        let path = path.canonicalize().map_err(at(&path))?;
        let files = path.parent().unwrap_or(&path).to_path_buf();
        let name = files.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let work = cache_folder()?.join(format!("own-{}", &key_of(&path)[..12]));
        Ok(Self { name, manifest, files, bundled: false, work, progress })
    }

    /// A program that another suite describes. `files` stands for the manifest's folder.
    pub(crate) fn generated(name: &str, manifest: Manifest, files: PathBuf, progress: Progress) -> Result<Self, Error> {
        let work = cache_folder()?.join(format!("{name}-{}", &key_of(&files)[..12]));
        Ok(Self { name: name.into(), manifest, files, bundled: false, work, progress })
    }

    pub fn is_bundled(&self) -> bool {
        self.bundled
    }

    /// Whether one bundles the other or both bundle the same, so that training on one gives away the other.
    pub fn shares_code_with(&self, other: &Self) -> bool {
        let holds = |name: &String| other.name == *name || other.manifest.bundles.contains(name);
        holds(&self.name) || self.manifest.bundles.iter().any(holds)
    }

    pub(super) fn unpack(&self) -> Result<(), Error> {
        for (name, bytes) in bundled_files(&self.name).filter(|_| self.bundled) {
            let path = self.files.join(name);
            if !fs::read(&path).is_ok_and(|present| present == bytes) {
                dynamis_files::write(&path, bytes)?;
            }
        }
        Ok(())
    }
}

fn bundled_files(program: &str) -> impl Iterator<Item = (&'static str, &'static [u8])> {
    BUNDLED.iter().filter(move |(owner, ..)| *owner == program).map(|(_, file, bytes)| (*file, *bytes))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::corpus::{CorpusWorkload, Language};
    use crate::score::score_ranking;
    use crate::truth::Truth;
    use dynamis_model::Metric;

    fn truth(entry: &Entry, workload: &CorpusWorkload) -> Truth {
        let name = format!("{}.tsv", workload.name);
        let (_, bytes) = bundled_files(&entry.name).find(|(file, _)| *file == name).expect(&name);
        Truth::parse(Path::new(&name), &dynamis_files::decode(bytes)).unwrap()
    }

    #[test]
    fn the_corpus_is_complete() {
        let entries = bundled(|_, _| ()).unwrap();
        assert!(entries.len() >= 55);
        assert!(3 * entries.iter().filter(|entry| entry.manifest.language == Language::Cxx).count() >= entries.len());
        let timed: Vec<_> = entries.iter().map(|entry| &entry.manifest).filter(|manifest| manifest.timing).collect();
        assert_eq!((timed.len(), timed.iter().filter(|it| it.language == Language::Cxx).count()), (12, 5));
        assert!(timed.iter().flat_map(|it| &it.workloads).all(|workload| workload.timing_scale.is_some()));
        for entry in &entries {
            let [first, second] = &entry.manifest.workloads[..] else { panic!("{} needs two workloads", entry.name) };
            assert!(!first.description.is_empty() && !second.description.is_empty(), "{}", entry.name);
            let other = score_ranking(&truth(entry, first).to_profile(), &truth(entry, second), Metric::Time, 15);
            assert!(other.hits < 15.0, "the workloads of {} have the same hot functions", entry.name);
        }
    }

    #[test]
    fn programs_that_share_code_are_held_out_together() {
        let entries = bundled(|_, _| ()).unwrap();
        for entry in &entries {
            let kin: Vec<_> = entries.iter().filter(|it| entry.shares_code_with(it)).map(|it| &it.name[..]).collect();
            match &entry.name[..] {
                "lua5.4" | "redis" => assert_eq!(kin, ["lua5.4", "redis"]),
                "libzstd" | "lz4" => assert_eq!(kin, ["libzstd", "lz4"]),
                name => assert_eq!(kin, [name]),
            }
        }
    }

    #[test]
    fn the_true_top_15_of_the_nine_reference_programs_covers_60_and_70_percent() {
        let names = ["bzip2", "gnuchess", "leveldb", "lua5.4", "perl", "redis", "sqlite3", "x264", "xz-utils"];
        let entries = select(&bundled(|_, _| ()).unwrap(), &names.map(String::from)).unwrap();
        for (metric, percent) in [(Metric::Calls, 60.0), (Metric::Time, 70.0)] {
            let mut coverage = 0.0;
            for truth in entries.iter().map(|entry| truth(entry, &entry.manifest.workloads[0])) {
                let score = score_ranking(&truth.to_profile(), &truth, metric, 15);
                assert_eq!((score.hits, score.coverage), (15.0, score.best_coverage));
                coverage += score.coverage;
            }
            assert_eq!((100.0 * coverage / 9.0).round(), percent);
        }
    }
}
