//! How a benchmark is built: its sources and flags, from `Spec/object.pm` and a build folder's `Makefile.spec`.
//!
//! Both files are programs, so Perl and make evaluate them, as they do for `runcpu`.

use std::collections::HashMap;
use std::path::Path;
use std::process::{Command, Stdio};

use super::commands::quoted;
use crate::Error;
use crate::corpus::Language;
use crate::error::unusable;
use crate::folders::folders_in;

pub(super) const DEFINITION: &str = "Spec/object.pm";

const FOR_ALL: &str = "-DSPEC -DNDEBUG -DSPEC_AUTO_SUPPRESS_OPENMP -DSPEC_LP64 -w";
/// The sources are older than the clang versions that made errors of these.
const FOR_C: &str = "-std=gnu99 -Wno-implicit-function-declaration -Wno-implicit-int -Wno-int-conversion \
                     -Wno-incompatible-pointer-types";
const FOR_CXX: &str = "-std=gnu++03";

/// Those of the user's settings that a correct build may need. Optimisation is Dynamis's to choose.
const FLAG_VARIABLES: [&str; 3] = ["BENCH_?FLAGS", "?PORTABILITY", "EXTRA_?PORTABILITY"];
const OTHER_VARIABLES: [&str; 5] = ["SOURCES", "CC", "CXX", "LIBS", "PORTABILITY_LIBS"];

type Settings = HashMap<String, String>;

pub(super) struct Recipe {
    /// The name of the executable that is measured.
    pub program: String,
    pub language: Language,
    sources: Vec<String>,
    c_flags: Vec<String>,
    cxx_flags: Vec<String>,
    libraries: Vec<String>,
}

/// What SPEC's example config files and the benchmarks' pages ask for on 64-bit Linux.
fn portability(benchmark: &str) -> &'static str {
    match benchmark {
        "500.perlbench_r" if cfg!(target_arch = "aarch64") => "-DSPEC_LINUX_AARCH64 -fno-strict-aliasing",
        "500.perlbench_r" => "-DSPEC_LINUX_X64 -fno-strict-aliasing",
        "502.gcc_r" => "-fgnu89-inline -fno-strict-aliasing",
        "505.mcf_r" => "-fno-strict-aliasing",
        // Clang 19 rejects a template that is never instantiated, and 21 breaks its offsets from a null pointer.
        // -fno-strict-overflow implies -fwrapv-pointer where clang has that flag, and older versions accept it too.
        "523.xalancbmk_r" => "-DSPEC_LINUX -fdelayed-template-parsing -fno-strict-overflow",
        "525.x264_r" => "-fcommon",
        "526.blender_r" => "-DSPEC_LINUX -funsigned-char",
        _ => "",
    }
}

impl Recipe {
    /// None for a benchmark with Fortran in it.
    pub fn read(benchmark: &str, home: &Path) -> Result<Option<Self>, Error> {
        let definition = home.join(DEFINITION);
        let mut settings = evaluate(Command::new("perl").args(["-e", include_str!("definition.pl")]), &definition)?;
        let [program, languages] = ["EXEBASE", "BENCHLANG"].map(|name| settings.remove(name).unwrap_or_default());
        if languages.contains('F') {
            return Ok(None);
        }
        let builds = folders_in(&home.join("build"), "build_");
        let names = [format!("Makefile.{program}.spec"), "Makefile.spec".into()];
        let mut makefiles = builds.iter().flat_map(|folder| names.iter().map(|name| folder.join(name)));
        if let Some(makefile) = makefiles.find(|path| path.is_file()) {
            settings.extend(evaluate(&mut make_printing_settings(&program), &makefile)?);
        }

        let words = |name: &str| {
            let words = shlex::split(settings.get(name).map_or("", String::as_str));
            words.ok_or_else(|| unusable(home, format!("has an open quote in {name}. Correct the config file")))
        };
        let flags = |compiler: &str, infix: &str, defaults: &str| -> Result<Vec<String>, Error> {
            let built_in = [FOR_ALL, defaults, portability(benchmark)].join(" ");
            let mut flags: Vec<_> = built_in.split_whitespace().map(String::from).collect();
            flags.extend(words(compiler)?.into_iter().filter(|word| word.starts_with("-std=")));
            for name in flag_variables(&["", infix]) {
                flags.extend(words(&name)?);
            }
            Ok(flags)
        };
        let sources = words("SOURCES")?;
        if program.is_empty() || sources.is_empty() {
            return Err(unusable(&definition, "sets no $exename or no @sources. Install the benchmark again"));
        }
        Ok(Some(Self {
            language: if sources.iter().all(|file| is_c(file)) { Language::C } else { Language::Cxx },
            c_flags: flags("CC", "C", FOR_C)?,
            cxx_flags: flags("CXX", "CXX", FOR_CXX)?,
            libraries: [words("LIBS")?, words("PORTABILITY_LIBS")?, vec!["-lm".into()]].concat(),
            program,
            sources,
        }))
    }

    /// For a corpus manifest.
    pub fn build_script(&self) -> String {
        let listed = |words: &[String]| words.iter().map(|word| quoted(word)).collect::<Vec<_>>().join(" ");
        let compile =
            |flags: &[String], files: &[String]| format!("compile {} {}", quoted(&flags.join(" ")), listed(files));
        let (c, cxx): (Vec<_>, Vec<_>) = self.sources.iter().cloned().partition(|file| is_c(file));
        format!(
            "{}\n{}\nlink {}\n",
            compile(&self.c_flags, &c),
            compile(&self.cxx_flags, &cxx),
            listed(&self.libraries)
        )
    }
}

fn is_c(file: &str) -> bool {
    file.ends_with(".c")
}

fn flag_variables(infixes: &[&str]) -> Vec<String> {
    FLAG_VARIABLES.iter().flat_map(|name| infixes.iter().map(|infix| name.replace('?', infix))).collect()
}

/// Takes the makefile as its last argument.
fn make_printing_settings(program: &str) -> Command {
    let names = flag_variables(&["", "C", "CXX"]).into_iter().chain(OTHER_VARIABLES.map(String::from));
    let prints: String = names.map(|name| format!("$(info {name}=$(or $({name}_{program}),$({name})))")).collect();
    let mut make = Command::new("make");
    make.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
    make.args(["--silent", "--no-builtin-variables", &format!("--eval=settings:;{prints}"), "settings"]);
    make.arg(format!("TARGET={program}")).arg("--file");
    make
}

/// The `NAME=VALUE` lines that `interpreter` prints for `file`, without the empty ones.
fn evaluate(interpreter: &mut Command, file: &Path) -> Result<Settings, Error> {
    let tool = interpreter.get_program().to_string_lossy().into_owned();
    let output = interpreter.arg(file).current_dir(file.parent().unwrap_or(file)).stdin(Stdio::null()).output();
    let output =
        output.map_err(|cause| unusable(file, format!("needs {tool}, which did not start ({cause}). Install it")))?;
    if !output.status.success() {
        let diagnostic = dynamis_files::decode(&output.stderr);
        return Err(unusable(
            file,
            format!("is refused by {tool}. Restore it from the installation:\n{}", diagnostic.trim()),
        ));
    }
    let text = dynamis_files::decode(&output.stdout);
    let settings = text.lines().filter_map(|line| line.split_once('=')).filter(|(_, value)| !value.trim().is_empty());
    Ok(settings.map(|(name, value)| (name.into(), value.trim().into())).collect())
}
