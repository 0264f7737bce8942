//! Building a program with given flags, and keeping the binary.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use super::digests::{digest_of, key_of};
use super::script::Script;
use super::{CorpusWorkload, Prepared, RunSettings};
use crate::Error;
use crate::error::at;
use crate::folders::{empty_folder, files_in};

const OBJECTS: &str = "_objects";

/// ThinLTO's cache lies among the objects, so that a relink with padding generates no code. Any other relink may ask
/// for other code by flags that the cache does not notice.
const START: &str = r#"rm -rf "$OBJECTS"; mkdir "$OBJECTS"; [ -z "$COMPILED" ] || cp -R "$COMPILED/." "$OBJECTS"
if [ -n "$PADDING" ]; then cp "$PADDING" "$OBJECTS/_padding.o"; else rm -rf "$OBJECTS/thinlto"; fi
if [[ $CFLAGS = *-flto=thin* ]]; then LDFLAGS+=" -Wl,--thinlto-cache-dir=$OBJECTS/thinlto"; fi"#;

#[derive(Clone, Debug, Default)]
pub struct BuildSettings {
    /// `CFLAGS` and `CXXFLAGS`. The shell splits them at spaces.
    pub flags: String,
    pub link_flags: String,
    /// A command that runs the build, such as `dynamis build --`.
    pub launcher: Vec<OsString>,
    /// Other files whose change calls for a new build.
    pub depends_on: Vec<PathBuf>,
    /// A binary that was compiled with the same flags, so that only the link is repeated.
    pub objects_of: Option<Binary>,
    /// An object that joins those of `objects_of`, and moves their code without changing it.
    pub padding: Option<PathBuf>,
}

#[derive(Clone, Debug)]
pub struct Binary {
    pub path: PathBuf,
    pub digest: String,
    /// The CPU time of its own build.
    pub build_seconds: f64,
    /// None if it did not come from the linker.
    pub(super) recipe: Option<Box<Recipe>>,
}

/// What `Prepared::build` was given.
#[derive(Clone, Debug)]
pub(super) struct Recipe {
    pub label: String,
    pub settings: BuildSettings,
}

impl Binary {
    pub(super) fn has_objects(&self) -> bool {
        files_in(&objects_of(&self.path)).is_ok_and(|files| !files.is_empty())
    }
}

impl BuildSettings {
    pub fn with_flags(flags: &str) -> Self {
        Self { flags: flags.into(), ..Self::default() }
    }
}

fn objects_of(binary: &Path) -> PathBuf {
    binary.with_added_extension("objects")
}

impl Prepared {
    pub(super) fn build_script(&self, settings: &BuildSettings, program: &Path) -> Result<Script<'_>, Error> {
        let text = format!("{START}\n{}", self.entry.manifest.build);
        let compiled = settings.objects_of.as_ref().map(|binary| objects_of(&binary.path)).filter(|it| it.is_dir());
        Ok(self
            .with_compilers(self.entry.script("build", &settings.launcher, &self.root, &text))?
            .with("CFLAGS", &settings.flags)
            .with("CXXFLAGS", &settings.flags)
            .with("LDFLAGS", &settings.link_flags)
            .with("OBJECTS", OBJECTS)
            .with("COMPILED", compiled.unwrap_or_default())
            .with("PADDING", settings.padding.clone().unwrap_or_default())
            .with("PROGRAM", program))
    }

    /// The binary is kept as `bin/LABEL`, and what the build printed as `bin/LABEL.log`.
    pub fn build(&self, label: &str, settings: &BuildSettings) -> Result<Binary, Error> {
        let (entry, folder) = (&self.entry, self.entry.work.join("bin"));
        let recipe = Some(Box::new(Recipe { label: label.into(), settings: settings.clone() }));
        let label = self.gcc.as_ref().map_or(label.into(), |gcc| format!("gcc-{}-{label}", gcc.version));
        let path = folder.join(&label);
        let inputs = settings.depends_on.iter().chain(settings.objects_of.iter().map(|binary| &binary.path));
        let inputs = inputs.chain(&settings.padding).map(|file| digest_of(file)).collect::<Result<Vec<_>, _>>()?;
        let BuildSettings { flags, link_flags, launcher, .. } = settings;
        let key = key_of(&(&self.key, &entry.manifest.build, flags, link_flags, launcher, inputs));
        let build_seconds = entry.once(&path, &key, || {
            entry.announce(&format!("{} {label}", if settings.padding.is_some() { "linking" } else { "building" }));
            let draft = entry.work.join("draft");
            empty_folder(&draft)?;
            let script = self.build_script(settings, &draft.join("program"))?;
            let seconds = match &self.gcc {
                Some(gcc) => script.with("CC", &gcc.path).with("CXX", gcc.for_cxx()).run()?,
                None => script.run()?,
            };
            if !draft.join("program").is_file() {
                return Err(entry.problem("the build script must call `link`, or leave the binary at $PROGRAM"));
            }
            empty_folder(&objects_of(&path))?;
            let objects = self.root.join(OBJECTS);
            if settings.padding.is_some() {
                fs::remove_dir_all(objects)
            } else {
                fs::rename(objects, objects_of(&path))
            }
            .and_then(|()| fs::rename(draft.join("program"), &path))
            .and_then(|()| fs::rename(entry.work.join("log"), folder.join(format!("{label}.log"))))
            .map_err(at(&folder))?;
            Ok(seconds + settings.objects_of.as_ref().map_or(0.0, |binary| binary.build_seconds))
        })?;
        Ok(Binary { digest: digest_of(&path)?, path, build_seconds, recipe })
    }

    /// `base` with the profile of a run of `workload` at the scale of its truth, and the CPU seconds of getting that.
    pub fn train(&self, base: &BuildSettings, workload: &CorpusWorkload) -> Result<(BuildSettings, f64), Error> {
        let with = |flags: &str| BuildSettings { flags: format!("{} {flags}", base.flags), ..base.clone() };
        let Some(gcc) = &self.gcc else {
            let instrumented = self.build("pgo-instrumented", &with("-fprofile-generate"))?;
            let profile = self.cached("pgo.training");
            let seconds = instrumented.build_seconds + self.collect_counters(&instrumented, workload, &profile)?;
            let trained = with(&format!("-fprofile-use={}", profile.display()));
            return Ok((BuildSettings { depends_on: vec![profile], ..trained }, seconds));
        };
        let folder = self.cached(&format!("gcc-{}-pgo.training", gcc.version));
        let instrumented =
            self.build("pgo-instrumented", &with(&format!("-fprofile-generate={}", folder.display())))?;
        self.input(workload)?;
        let seconds =
            self.entry.once(&folder, &key_of(&(&instrumented.digest, self.workload_key(workload))), || {
                empty_folder(&folder)?;
                Ok(self.run_locked(&instrumented.path, workload, &RunSettings::under([]))?.cpu_seconds)
            })?;
        let trained = with(&format!("-fprofile-use={} -fprofile-correction", folder.display()));
        Ok((BuildSettings { depends_on: files_in(&folder)?, ..trained }, instrumented.build_seconds + seconds))
    }

    /// A copy that valgrind 3.19 can load: it gives up on clang's DWARF 5.
    pub(crate) fn without_debug_info(&self, binary: &Binary) -> Result<PathBuf, Error> {
        let copy = binary.path.with_added_extension("stripped");
        let objcopy = dynamis_toolchain::llvm_tool(&self.clang, "llvm-objcopy")?;
        self.entry.once(&copy, &binary.digest, || {
            let script = self.entry.script("strip a binary", &[], &self.root, r#""$1" --strip-debug "$2" "$3""#);
            script.arguments(&[objcopy.into(), (&binary.path).into(), (&copy).into()]).run()
        })?;
        Ok(copy)
    }

    /// Runs an instrumented binary and merges its counters into `profile`. Returns the CPU seconds of the run.
    pub(super) fn collect_counters(
        &self,
        binary: &Binary,
        workload: &CorpusWorkload,
        profile: &Path,
    ) -> Result<f64, Error> {
        let (entry, raw) = (&self.entry, self.entry.work.join("raw"));
        self.input(workload)?;
        entry.once(profile, &key_of(&(&binary.digest, self.workload_key(workload))), || {
            empty_folder(&raw)?;
            let mut destination = OsString::from("LLVM_PROFILE_FILE=");
            destination.push(raw.join("%p.profraw"));
            let run = self.run_locked(&binary.path, workload, &RunSettings::under(["env".into(), destination]))?;
            dynamis_measure::merge_instrumented(&files_in(&raw)?, profile)?;
            Ok(run.cpu_seconds)
        })
    }
}
