//! The front end for sources with no build.
//!
//! `c` and `rust` turn files into pieces of one syntax `tree`. The `index` says what each name means, `lower` turns
//! each body into blocks and facts about addresses, and `link` joins them and finds the targets of calls.

mod c;
mod files;
mod index;
mod library;
mod link;
mod lower;
mod preprocess;
mod rust;
mod tree;
mod ty;
mod word;

use std::path::PathBuf;
use std::sync::Arc;

use dynamis_cache::Cache;
use dynamis_toolchain::CompileCommand;

pub use self::c::read_declarations;
pub use self::files::Files;
use self::index::Index;
use crate::Error;
use crate::assemble::Draft;
use crate::paths::has_extension;

/// Room for every recursion over a tree of [`tree::DEPTH_LIMIT`].
const STACK_SIZE: usize = 64 << 20;

/// `commands` give the macros and include folders of the files that they name.
pub(crate) fn read(
    files: Files,
    paths: &[PathBuf],
    commands: &[CompileCommand],
    entries: &[String],
    cache: Option<&Cache>,
) -> Result<Draft, Error> {
    let threads = rayon::ThreadPoolBuilder::new().stack_size(STACK_SIZE).build().map_err(Error::Threads)?;
    threads.install(|| {
        let files = Arc::new(files);
        let (rust, c): (Vec<_>, Vec<_>) = paths.iter().partition(|path| has_extension(path, &["rs"]));
        let (mut pieces, units) = c::read(&c, commands, cache, &files);
        pieces.extend(rust::read(&rust, units.len() as u32, &files));
        let index = Index::of(&pieces);
        link::link(&index, lower::lower_all(&index, &units), entries, files.notes())
    })
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::assemble::assemble;
    use crate::host::{Host, Predefined};

    const PROJECT: [(&str, &str); 2] = [
        ("/p/main.c", "#include \"step.h\"\nint main(void) { return STEP(); }\n"),
        ("/p/inc/step.h", "static int step(void) { return 1; }\n#define STEP step\n"),
    ];

    struct Memory;

    impl Host for Memory {
        fn text(&self, path: &Path, _: u64) -> Result<String, String> {
            PROJECT.iter().find(|file| path == file.0).map(|file| file.1.into()).ok_or("it is not there".into())
        }

        fn is_file(&self, path: &Path) -> bool {
            self.text(path, 0).is_ok()
        }

        fn canonical(&self, path: &Path) -> Option<PathBuf> {
            self.is_file(path).then(|| path.into())
        }

        fn header_candidates(&self, _: &Path) -> Vec<PathBuf> {
            PROJECT.map(|file| file.0.into()).into()
        }

        fn predefined(&self, _: &[String]) -> Option<Predefined> {
            None
        }

        fn portable_name(&self, _: &Path, file: &Path) -> String {
            file.display().to_string()
        }
    }

    #[test]
    fn a_program_is_analysed_with_no_disk_and_no_compiler() {
        let root = Path::new("/p");
        let draft = read(Files::new(root, Memory), &["/p/main.c".into()], &[], &[], None).unwrap();
        let program = assemble(root, draft, &[], &Memory).unwrap().program;
        let [step, main] = &program.functions[..] else { panic!("{:?}", program.functions) };
        assert_eq!((&*step.file, &*main.name, program.sources.len()), ("inc/step.h", "main", 2));
        assert_eq!(main.blocks[0].calls[0].targets[0].index(), 0);
    }
}
