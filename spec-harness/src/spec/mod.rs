//! SPEC CPU 2017: each C or C++ rate benchmark of a user's tree becomes a corpus entry.
//!
//! The tree is only read. Sources and inputs are copied into the cache, and built and run there.

mod commands;
mod paper;
mod recipe;

use std::path::{Path, PathBuf};

pub use paper::{PaperScore, paper_score};

use crate::Error;
use crate::corpus::{CorpusWorkload, Entry, Manifest, Progress};
use crate::error::{at, unusable};
use crate::folders::{files_in, folders_in, name_of};
use commands::quoted;
use recipe::{DEFINITION, Recipe};

const COMMANDS: &str = "speccmds.cmd";
/// The input on which SPEC's rules let a compiler train.
const TRAINING_SIZE: &str = "train";

/// One benchmark's folder, such as `benchspec/CPU/505.mcf_r`.
#[derive(Clone, Debug)]
pub struct Benchmark {
    pub name: String,
    folder: PathBuf,
}

/// The rate benchmarks under `tree`, which is SPEC's top folder or its `benchspec/CPU`.
pub fn benchmarks(tree: &Path) -> Result<Vec<Benchmark>, Error> {
    let tree = tree.canonicalize().map_err(at(tree))?;
    let folders = [folders_in(&tree.join("benchspec/CPU"), ""), folders_in(&tree, "")].concat();
    let found: Vec<_> = folders
        .into_iter()
        .map(|folder| Benchmark { name: name_of(&folder), folder })
        .filter(|benchmark| benchmark.name.ends_with("_r") && benchmark.folder.join(DEFINITION).is_file())
        .collect();
    if found.is_empty() {
        let problem = "is not a SPEC CPU 2017 tree: it has no benchspec/CPU/*_r/Spec/object.pm. Name the folder that \
                       install.sh filled";
        return Err(unusable(&tree, problem));
    }
    Ok(found)
}

impl Benchmark {
    /// `505.mcf_r`, `505`, `mcf_r` and `mcf` name the same one.
    pub fn is_called(&self, name: &str) -> bool {
        let (number, short) = self.name.split_once('.').unwrap_or_default();
        [&self.name, number, short, short.trim_end_matches("_r")].iter().any(|own| own.eq_ignore_ascii_case(name))
    }

    /// None for a benchmark with Fortran in it. The last workload is `size`; the first is `train`, if that is set up.
    pub fn entry(&self, size: &str, progress: Progress) -> Result<Option<Entry>, Error> {
        let Some(recipe) = Recipe::read(&self.name, &self.folder)? else { return Ok(None) };
        let measured = self.workload(size, &recipe.program)?;
        let has_training = size != TRAINING_SIZE && self.run_folder(TRAINING_SIZE).is_some();
        let training = has_training.then(|| self.workload(TRAINING_SIZE, &recipe.program)).transpose()?;
        let manifest = Manifest {
            source: Some(".".into()),
            // A forecast beside the sources must not reach the build that is meant to have none.
            prepare: "rm -f dynamis.forecast".into(),
            ..Manifest::new(recipe.language, recipe.build_script(), training.into_iter().chain([measured]).collect())
        };
        Entry::generated(&self.name, manifest, self.folder.join("src"), progress).map(Some)
    }

    fn workload(&self, size: &str, program: &str) -> Result<CorpusWorkload, Error> {
        let folder = self.run_folder(size).ok_or_else(|| {
            let set_up = format!("runcpu --config YOURS --action setup --size {size} {}", self.name);
            unusable(&self.folder, format!("has no run folder with a {COMMANDS} for --size {size}. Run: {set_up}"))
        })?;
        let file = folder.join(COMMANDS);
        let text = dynamis_files::read_text_within(&file, 16 << 20)?;
        let commands = commands::parse(&text, program).map_err(|problem| unusable(&file, problem))?;
        let expected = self.folder.join("data").join(folder_name_of(size)).join("output");
        let results: Vec<_> = files_in(&expected).unwrap_or_default().iter().map(|it| name_of(it)).collect();
        let arguments: Vec<_> =
            commands.iter().map(|command| format!("`{program} {}`", command.words.join(" "))).collect();
        Ok(CorpusWorkload {
            name: size.into(),
            description: format!("Run {}.", arguments.join(", then ")),
            show: Vec::new(),
            timing_scale: None,
            input: format!("cp -RL {}/. .\nchmod -R u+w .", quoted(&folder.to_string_lossy())),
            run: commands::run_script(&commands, &results),
        })
    }

    /// Base comes before peak, and the first copy of a rate run before the others.
    fn run_folder(&self, size: &str) -> Option<PathBuf> {
        let of_tuning =
            |tuning| folders_in(&self.folder.join("run"), &format!("run_{tuning}_{}_", folder_name_of(size)));
        ["base", "peak"].into_iter().flat_map(of_tuning).find(|folder| folder.join(COMMANDS).is_file())
    }
}

fn folder_name_of(size: &str) -> &str {
    if size == "ref" { "refrate" } else { size }
}
