//! Running workloads, and measuring their truth.

use std::path::{Path, PathBuf};

use dynamis_model::Profile;

use super::digests::{digest_of, key_of};
use super::{Binary, BuildSettings, CorpusWorkload, Kept, Prepared, RunSettings};
use crate::Error;
use crate::folders::{empty_folder, files_in};
use crate::truth::Truth;

#[derive(Clone, Debug)]
pub struct Run {
    /// Of all that the workload printed.
    pub digest: String,
    /// User and system time of the program alone.
    pub cpu_seconds: f64,
}

impl Prepared {
    pub(crate) fn workload_key(&self, workload: &CorpusWorkload) -> String {
        key_of(&(&self.key, &workload.input, &workload.run))
    }

    /// Where results about this program are kept.
    pub(crate) fn cached(&self, name: &str) -> PathBuf {
        self.entry.work.join(name)
    }

    /// The folder in which the workload runs, with its input files.
    pub fn input(&self, workload: &CorpusWorkload) -> Result<PathBuf, Error> {
        let folder = self.cached("input").join(&workload.name);
        self.entry.once(&folder, &key_of(&(&self.key, &workload.input)), || {
            empty_folder(&folder)?;
            self.entry.script(&format!("make the input of {}", workload.name), &[], &folder, &workload.input).run()
        })?;
        Ok(folder)
    }

    /// The input files that a model may be shown.
    pub fn shown_files(&self, workload: &CorpusWorkload) -> Result<Vec<PathBuf>, Error> {
        let folder = self.input(workload)?;
        Ok(workload.show.iter().map(|file| folder.join(file)).collect())
    }

    pub fn run(&self, binary: &Path, workload: &CorpusWorkload, settings: &RunSettings) -> Result<Run, Error> {
        self.input(workload)?;
        let _lock = self.entry.lock()?;
        self.run_locked(binary, workload, settings)
    }

    /// The caller has made the input, and holds the lock.
    pub(crate) fn run_locked(
        &self,
        binary: &Path,
        workload: &CorpusWorkload,
        settings: &RunSettings,
    ) -> Result<Run, Error> {
        let (output, times) = (self.cached("output"), self.cached("times"));
        dynamis_files::write(&times, "")?;
        let step = format!("run {} with {}", workload.name, binary.display());
        let text = format!("RUN=(\"$@\")\n{}", workload.run);
        self.entry
            .script(&step, &[], &self.cached("input").join(&workload.name), &text)
            .arguments(&settings.prefix)
            .with("PROGRAM", binary)
            .with("SCALE", settings.scale.to_string())
            .with("TIMES_TO", &times)
            .output_to(&output)
            .run()?;
        let times: Vec<f64> = dynamis_files::read_text(&times)?.split_whitespace().flat_map(str::parse).collect();
        if times.is_empty() {
            return Err(self.entry.problem(format!("the run script of {} must call `program`", workload.name)));
        }
        Ok(Run { digest: digest_of(&output)?, cpu_seconds: times.iter().sum() })
    }

    /// Calls and instructions of each function: the table beside the manifest, or else a new measurement.
    pub fn truth(&self, workload: &CorpusWorkload) -> Result<Truth, Error> {
        match self.entry.truth_file(workload) {
            file if file.is_file() => Truth::parse(&file, &dynamis_files::read_text(&file)?),
            _ => Ok(Truth::of_profile(&self.callgrind_profile(workload)?)),
        }
    }

    /// The merged counters of a `-fprofile-instr-generate` build, from which lines and branches follow.
    pub fn counters(&self, workload: &CorpusWorkload) -> Result<PathBuf, Error> {
        self.counters_of(workload, "counters", "-O0")
    }

    /// The same counters from an optimised build, for long workloads. Clang places them before it optimises; the
    /// other flags keep the system's headers, and destructors that only call their base's, as they are at `-O0`.
    pub fn counters_at_speed(&self, workload: &CorpusWorkload) -> Result<PathBuf, Error> {
        self.counters_of(
            workload,
            "fast-counters",
            "-O2 -U__OPTIMIZE__ -D__NO_INLINE__ -Xclang -mno-constructor-aliases",
        )
    }

    fn counters_of(&self, workload: &CorpusWorkload, label: &str, flags: &str) -> Result<PathBuf, Error> {
        let binary = self.build(label, &BuildSettings::with_flags(&format!("{flags} -fprofile-instr-generate")))?;
        let profile = self.cached(&format!("{}.profdata", workload.name));
        self.collect_counters(&binary, workload, &profile)?;
        Ok(profile)
    }

    /// Exact calls, call edges and instructions of an `-O0` build.
    pub fn callgrind_profile(&self, workload: &CorpusWorkload) -> Result<Profile, Error> {
        // Valgrind 3.19 cannot read clang's DWARF 5.
        let binary = self.build("O0", &BuildSettings::with_flags("-O0 -gdwarf-4"))?;
        let folder = self.cached(&format!("{}.callgrind", workload.name));
        let settings = RunSettings::callgrind(&folder, &["--demangle=no", "--separate-recs=1"]);
        self.run_into(&folder, &binary.path, workload, &settings)?;
        let mut profile = dynamis_measure::read_callgrind(&files_in(&folder)?, Some(&binary.path))?;
        dynamis_profile::relative_to(&mut profile, &self.root);
        for function in &mut profile.functions {
            function.library |= Path::new(&function.key.file).is_absolute();
        }
        Ok(profile)
    }

    /// A folder of callgrind's counts of every instruction and jump, for a layout of this binary.
    pub fn jumps(&self, binary: &Binary, workload: &CorpusWorkload) -> Result<Kept, Error> {
        let label = binary.path.file_name().unwrap_or_default().display();
        let path = self.cached("jumps").join(format!("{}.{label}", workload.name));
        let options = ["--demangle=no", "--separate-recs=1", "--dump-instr=yes", "--collect-jumps=yes"];
        let seconds = self.run_into(&path, &binary.path, workload, &RunSettings::callgrind(&path, &options))?;
        Ok(Kept { path, seconds })
    }

    /// Runs the workload under a tool that writes into `folder`, unless the folder holds that run already.
    fn run_into(
        &self,
        folder: &Path,
        binary: &Path,
        workload: &CorpusWorkload,
        settings: &RunSettings,
    ) -> Result<f64, Error> {
        self.input(workload)?;
        let key = key_of(&(digest_of(binary)?, self.workload_key(workload), settings));
        self.entry.once(folder, &key, || {
            let label = binary.file_name().unwrap_or_default().display();
            self.entry.announce(&format!("counting {} with {label}", workload.name));
            empty_folder(folder)?;
            Ok(self.run_locked(binary, workload, settings)?.cpu_seconds)
        })
    }
}
