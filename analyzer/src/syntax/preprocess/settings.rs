//! The macros and include folders that a unit starts with: the compiler's own, and those of its command line.

use std::fmt::Write;
use std::sync::{Arc, Mutex};

use dynamis_toolchain::CompileCommand;
use dynamis_toolchain::driver::Invocation;
use rustc_hash::FxHashMap;

use super::Source;
use crate::host::{Host, Predefined};
use crate::syntax::word::Word;

/// What the grammar cannot read, in terms that it can.
const BUILT_INS: &str = include_str!("built_ins.h");
/// Stands in for the compiler and the C library's headers where there are none.
const NO_COMPILER: &str = include_str!("no_compiler.h");

pub struct CompilerDefaults {
    pub predefined: Source,
    folders: Vec<Word>,
}

pub struct Settings {
    pub compiler: Arc<CompilerDefaults>,
    pub command_line: Source,
    pub folders: Vec<Word>,
    pub system_folders: Vec<Word>,
    /// No compile command says how the file is built.
    pub guessed: bool,
}

/// Asks each compiler once for each set of flags.
#[derive(Default)]
pub struct KnownDefaults {
    asked: Mutex<FxHashMap<Vec<String>, Arc<CompilerDefaults>>>,
}

impl KnownDefaults {
    pub fn guess(&self, cpp: bool, definitions: &str, host: &dyn Host) -> Settings {
        let compiler = self.compiler(cpp, Vec::new(), host);
        let command_line = Source::of_directives(definitions);
        Settings {
            system_folders: compiler.folders.clone(),
            compiler,
            command_line,
            folders: Vec::new(),
            guessed: true,
        }
    }

    pub fn settings(&self, command: &CompileCommand, cpp: bool, host: &dyn Host) -> Settings {
        let folder = |path: &str| Word::new(&command.directory.join(path).to_string_lossy());
        let (mut definitions, mut includes) = (String::new(), String::new());
        let (mut folders, mut system_folders, mut dialect) = (Vec::new(), Vec::new(), Vec::new());
        let invocation = Invocation::parse(command.arguments.get(1..).unwrap_or_default());
        for words in invocation.flags_with_values() {
            let (argument, separate) = match words {
                [passing, passed] if passing == "-Xclang" || passing == "-Xpreprocessor" => (passed, None),
                _ => (&words[0], words.get(1)),
            };
            let flags = ["-D", "-U", "-I", "-iquote", "-isystem", "-idirafter", "-include", "-imacros"];
            let Some((flag, joined)) = flags.iter().find_map(|&flag| Some((flag, argument.strip_prefix(flag)?))) else {
                let sets_macros = ["-std=", "-march=", "-mavx", "-msse", "-m32", "--target=", "--sysroot=", "-fopenmp"];
                dialect.extend(sets_macros.iter().any(|flag| argument.starts_with(flag)).then(|| argument.to_owned()));
                continue;
            };
            let Some(value) = (if joined.is_empty() { separate.map(String::as_str) } else { Some(joined) }) else {
                continue;
            };
            let (name, meaning) = value.split_once('=').unwrap_or((value, "1"));
            match flag {
                "-D" => drop(writeln!(definitions, "#define {name} {meaning}")),
                "-U" => drop(writeln!(definitions, "#undef {name}")),
                "-I" | "-iquote" => folders.push(folder(value)),
                "-isystem" | "-idirafter" => system_folders.push(folder(value)),
                _ => drop(writeln!(includes, "#include \"{value}\"")),
            }
        }
        let compiler = self.compiler(cpp, dialect, host);
        system_folders.extend(&compiler.folders);
        let command_line = Source::new(Word::default(), folder(""), false, &(definitions + &includes));
        Settings { compiler, command_line, folders, system_folders, guessed: false }
    }

    fn compiler(&self, cpp: bool, mut flags: Vec<String>, host: &dyn Host) -> Arc<CompilerDefaults> {
        flags.push(if cpp { "-xc++" } else { "-xc" }.into());
        let mut asked = self.asked.lock().expect("no panic under the lock");
        let compiler = asked.entry(flags.clone()).or_insert_with(|| {
            let language = if cpp { "#define __cplusplus 201703L" } else { "#define __STDC_VERSION__ 201710L" };
            let stand_in = || Predefined { macros: format!("{language}\n{NO_COMPILER}"), header_folders: Vec::new() };
            let Predefined { macros, header_folders } = host.predefined(&flags).unwrap_or_else(stand_in);
            let folders = header_folders.iter().filter_map(|folder| folder.to_str()).map(Word::new).collect();
            Arc::new(CompilerDefaults { predefined: Source::of_directives(&format!("{macros}\n{BUILT_INS}")), folders })
        });
        compiler.clone()
    }
}
