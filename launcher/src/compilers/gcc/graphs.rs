//! Asking GCC for a unit's control-flow graphs, as its profile pass sees them.

use std::fs;
use std::path::PathBuf;
use std::process::Stdio;

use dynamis_handover::GCC_GRAPH_DUMP;
use dynamis_toolchain::{CompileCommand, Scratch, prerequisites, real_path};

use super::counters::GRAPH_FLAGS;
use crate::compilers::words;
use crate::process;
use crate::store::Store;

/// Under link-time optimisation GCC stops soon after the profile pass, which saves most of a compile.
const STOP_EARLY: &str = "-S -g0 -w -flto -fno-fat-lto-objects -flto-compression-level=1 -ftest-coverage";
/// The user's flags that could write outside the scratch folder.
const WRITING: &[&str] = &["-fdump-", "-fopt-info", "-fdeps-", "-fprofile-note", "-fdiagnostics-", "-time="];

#[derive(Debug)]
pub struct GraphCommand {
    compiler: PathBuf,
    directory: PathBuf,
    arguments: Vec<String>,
    /// As the command spells it.
    pub source: String,
}

pub struct Graphs {
    pub notes: Vec<u8>,
    pub dump: String,
    /// Every file that the compiler read.
    pub inputs: Vec<PathBuf>,
}

impl GraphCommand {
    pub fn new(command: &CompileCommand) -> Option<Self> {
        let (invocation, file) = (command.invocation(), real_path(&command.file));
        let source = invocation.sources().find(|source| real_path(&command.directory.join(source.path)) == file)?;
        let mut arguments = invocation.compile_alone(source, "");
        // The output is named when the command runs.
        arguments.pop();
        arguments.retain(|word| !WRITING.iter().any(|start| word.starts_with(start)));
        let (compiler, directory) = (command.compiler(), command.directory.clone());
        Some(Self { compiler, directory, arguments, source: source.path.into() })
    }

    /// All that decides the graphs but the files that the compiler reads.
    pub fn identity(&self) -> String {
        format!("{self:?} {}", crate::compilers::identity(&self.compiler))
    }

    /// `None` if GCC fails, as it does on an error in the source, or where it was built without LTO.
    pub fn run(&self, input: Option<&Scratch>, store: &Store) -> Option<Graphs> {
        let folder = store.scratch_folder().ok()?;
        let file = |extension: &str| folder.path().join("unit").with_extension(extension);
        let mut gcc = process::command(&self.compiler);
        gcc.args(&self.arguments).arg(file("s")).args(words(GRAPH_FLAGS)).args(words(STOP_EARLY));
        gcc.arg("-dumpbase").arg(file("")).args(["-MD", "-MT", "unit", "-MF"]).arg(file("d"));
        gcc.arg(format!("{GCC_GRAPH_DUMP}={}", file("dump").display()));
        gcc.stdin(input.map(Scratch::open).transpose().ok()?.map_or(Stdio::null(), Stdio::from));
        gcc.current_dir(&self.directory).env("CCACHE_DISABLE", "1");
        gcc.output().ok().filter(|output| output.status.success())?;
        // A unit with no code has no dump.
        let text = |extension| dynamis_files::decode(&fs::read(file(extension)).unwrap_or_default());
        let inputs = prerequisites(&text("d")).iter().map(|input| self.directory.join(input)).collect();
        Some(Graphs { notes: fs::read(file("gcno")).ok()?, dump: text("dump"), inputs })
    }
}
