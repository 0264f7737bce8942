//! Reading a command line of clang or GCC: what it makes, from what, and with which of the user's choices.

use std::path::{Path, PathBuf};

/// Flags whose value is the next argument. Without this list, such a value would be taken for an input.
const TAKES_A_VALUE: &str = "-B -D -F -G -I -L -MF -MJ -MQ -MT -T -U -Xassembler -Xclang -Xlinker -Xpreprocessor \
    -Xanalyzer -arch -aux-info -cxx-isystem -dumpbase -dumpbase-ext -dumpdir -e -idirafter -imacros -imultilib -include \
    -include-pch -iprefix -iquote -isysroot -isystem -isystem-after -ivfsoverlay -iwithprefix -iwithprefixbefore \
    -iwithsysroot -l -mllvm -resource-dir -rpath -serialize-diagnostics -specs -stdlib++-isystem -target -u -wrapper \
    -working-directory -z --config --define-macro --include --include-directory --param --serialize-diagnostics --specs \
    --std --sysroot";
const MAKES_NO_OBJECT: &str = "-E -S -M -MM -### -fsyntax-only -emit-llvm -emit-ast --analyze --precompile --version \
    --help --preprocess --assemble -fmodule-only";
const SOURCE_EXTENSIONS: &str = "c i cc cp cpp cxx c++ C CC CPP CXX ii cppm ccm cxxm c++m ixx";
const SOURCE_LANGUAGES: &str = "c c++ c++-module cpp-output c++-cpp-output";
const OTHER_EXTENSIONS: &str = "s S sx m mm cu hip ll f f90 F F90";
const RESPONSE_FILE_DEPTH: usize = 8;
const RESPONSE_FILE_LIMIT: u64 = 64 << 20;

#[derive(Clone, Debug, PartialEq)]
enum Word {
    /// With its value, where that is a separate argument.
    Flag(Vec<String>),
    /// The language is that of the `-x` before it.
    Source { path: String, language: Option<String> },
    /// An object, a library or a linker script.
    Input(String),
}

/// A file that the command compiles, as it spells it. `-` is standard input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Source<'a> {
    pub path: &'a str,
    pub language: Option<&'a str>,
}

impl Source<'_> {
    /// Not assembly, nor another language that the same driver compiles.
    pub fn is_c_or_cxx(&self) -> bool {
        self.language.map_or(!has_extension(self.path, OTHER_EXTENSIONS), |it| is_among(it, SOURCE_LANGUAGES))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Compile,
    /// Possibly with sources to compile first.
    Link,
    /// Preprocessing, a query, a precompiled header: nothing that ends up in a program.
    Other,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Invocation {
    words: Vec<Word>,
    output: Option<String>,
    compiles_a_header: bool,
}

impl Invocation {
    /// `arguments` leave out the compiler, and have been through [`expand_response_files`].
    pub fn parse(arguments: &[String]) -> Self {
        let mut parsed = Self { words: Vec::new(), output: None, compiles_a_header: false };
        let mut language: Option<String> = None;
        let mut rest = arguments.iter().cloned();
        while let Some(argument) = rest.next() {
            let mut value_of = |short, long| {
                let long = argument.strip_prefix(long).filter(|rest| rest.is_empty() || rest.starts_with('='));
                match long.map(|rest| rest.trim_start_matches('=')).or(argument.strip_prefix(short))? {
                    "" => rest.next(),
                    joined => Some(joined.to_string()),
                }
            };
            if let Some(output) = value_of("-o", "--output") {
                parsed.output = Some(output);
            } else if let Some(named) = value_of("-x", "--language") {
                language = Some(named).filter(|named| named != "none");
            } else if argument == "--" {
                rest.by_ref().for_each(|file| parsed.add_file(file, language.clone()));
            } else if argument.starts_with('-') && argument != "-" {
                let value = is_among(&argument, TAKES_A_VALUE).then(|| rest.next()).flatten();
                parsed.words.push(Word::Flag([argument].into_iter().chain(value).collect()));
            } else {
                parsed.add_file(argument, language.clone());
            }
        }
        parsed
    }

    fn add_file(&mut self, path: String, language: Option<String>) {
        let is_header = language.as_deref().map_or(has_extension(&path, "h hh hpp hxx"), |it| it.ends_with("header"));
        self.compiles_a_header |= is_header;
        let is_source =
            has_extension(&path, SOURCE_EXTENSIONS) || has_extension(&path, OTHER_EXTENSIONS) || path.ends_with(".pcm");
        self.words.push(if is_source || language.is_some() {
            Word::Source { path, language }
        } else {
            Word::Input(path)
        });
    }

    pub fn action(&self) -> Action {
        let is_query = |flag: &str| flag.trim_start_matches('-').starts_with("print-");
        let has_files = self.words.iter().any(|word| !matches!(word, Word::Flag(_)));
        if self.compiles_a_header
            || !has_files
            || self
                .output
                .as_deref()
                .is_some_and(|output| output == "-" || output.starts_with("/dev/") && !output.starts_with("/dev/shm/"))
            || self.flags().any(|flag| is_among(flag, MAKES_NO_OBJECT) || is_query(flag))
        {
            Action::Other
        } else if self.has_flag("-c") {
            Action::Compile
        } else {
            Action::Link
        }
    }

    /// Without the values that stand as separate arguments.
    pub fn flags(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.flags_with_values().map(|flag| flag[0].as_str())
    }

    pub fn has_flag(&self, wanted: &str) -> bool {
        self.flags().any(|flag| flag == wanted)
    }

    pub fn flags_with_values(&self) -> impl DoubleEndedIterator<Item = &[String]> {
        self.words.iter().filter_map(|word| if let Word::Flag(flag) = word { Some(&flag[..]) } else { None })
    }

    /// The values of a flag such as `-I`, joined to it or separate.
    pub fn values_of<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        self.flags_with_values().filter_map(move |flag| match flag {
            [flag, value] => (flag == name).then_some(value.as_str()),
            _ => flag[0].strip_prefix(name),
        })
    }

    /// What `-Wl,` and `-Xlinker` hand to the linker.
    pub fn linker_arguments(&self) -> impl Iterator<Item = &str> {
        self.values_of("-Wl,").flat_map(|list| list.split(',')).chain(self.values_of("-Xlinker"))
    }

    pub fn inputs(&self) -> impl Iterator<Item = &str> {
        self.words.iter().filter_map(|word| if let Word::Input(path) = word { Some(path.as_str()) } else { None })
    }

    pub fn sources(&self) -> impl Iterator<Item = Source<'_>> {
        self.words.iter().filter_map(|word| match word {
            Word::Source { path, language } => Some(Source { path, language: language.as_deref() }),
            _ => None,
        })
    }

    pub fn linked_file(&self) -> &str {
        self.output.as_deref().unwrap_or("a.out")
    }

    /// Where `-c` puts the object of `source`.
    pub fn object_of(&self, source: &str) -> String {
        let stem = || Path::new(source).file_stem().unwrap_or_default().to_string_lossy();
        self.output.clone().unwrap_or_else(|| format!("{}.o", stem()))
    }

    /// Where the rule for make is written that lists what `source` read, if the command asks for one.
    pub fn depfile_of(&self, source: &str) -> Option<PathBuf> {
        let for_preprocessor = self
            .values_of("-Wp,")
            .find_map(|list| list.split(',').skip_while(|word| !matches!(*word, "-MD" | "-MMD")).nth(1));
        let named = self.values_of("-MF").last().or(for_preprocessor).map(PathBuf::from);
        let is_asked = for_preprocessor.is_some() || self.flags().any(|flag| is_among(flag, "-MD -MMD"));
        is_asked.then(|| named.unwrap_or_else(|| Path::new(&self.object_of(source)).with_extension("d")))
    }

    /// The arguments that compile `source` to `object`, and write nothing else.
    pub fn compile_alone(&self, source: Source, object: &str) -> Vec<String> {
        let is_kept = |flag: &str| {
            let writes = ["-M", "-Wp,-M", "-fmodule-output", "-save-temps", "-ftime-trace"];
            !is_for_the_linker(flag) && !writes.iter().any(|start| flag.starts_with(start))
        };
        let flags = self.flags_with_values().filter(|flag| is_kept(&flag[0])).flatten().map(String::as_str);
        let language = source.language.into_iter().flat_map(|language| ["-x", language]);
        flags.chain(language).chain([source.path, "-c", "-o", object]).map(String::from).collect()
    }

    /// The arguments that link to `output`. `replace` may name another file for each input, source and `-l` flag.
    pub fn link_with(&self, output: &str, replace: impl Fn(&str) -> Option<String>) -> Vec<String> {
        let arguments = |word: &Word| match word {
            Word::Flag(flag) if flag[0].starts_with("-l") => {
                replace(&flag.concat()).map_or(flag.clone(), |it| vec![it])
            }
            Word::Flag(flag) => flag.clone(),
            Word::Input(path) => vec![replace(path).unwrap_or(path.clone())],
            Word::Source { path, language } => match replace(path) {
                Some(object) => vec![object],
                None => ["-x", language.as_deref().unwrap_or("none"), path, "-x", "none"].map(String::from).into(),
            },
        };
        self.words.iter().flat_map(arguments).chain(["-o".into(), output.into()]).collect()
    }

    /// The same link, but keeping the symbols and the line tables.
    pub fn without_stripping(&self) -> Self {
        let strips = |argument: &str| is_among(argument, "-s -S --strip-all --strip-debug -strip-all -strip-debug");
        let kept = |word: &Word| match word {
            Word::Flag(flag) if flag[0] == "-s" || flag[0] == "-Xlinker" && flag.iter().any(|it| strips(it)) => None,
            Word::Flag(flag) if flag[0].starts_with("-Wl,") => {
                let parts: Vec<_> = flag[0].split(',').filter(|part| !strips(part)).collect();
                (parts.len() > 1).then(|| Word::Flag(vec![parts.join(",")]))
            }
            _ => Some(word.clone()),
        };
        Self { words: self.words.iter().filter_map(kept).collect(), ..self.clone() }
    }
}

/// `path` as seen from `directory`. Symbolic links are kept: a link to a source is a unit of its own.
pub fn resolve(directory: &Path, path: impl AsRef<Path>) -> PathBuf {
    let joined = directory.join(path);
    let real_folder = joined.parent().and_then(|folder| folder.canonicalize().ok());
    real_folder.zip(joined.file_name()).map(|(folder, name)| folder.join(name)).unwrap_or(joined)
}

fn is_for_the_linker(flag: &str) -> bool {
    ["-l", "-L", "-Wl,", "-T", "-fuse-ld=", "--ld-path=", "-static-"].iter().any(|start| flag.starts_with(start))
        || is_among(flag, "-Xlinker -s -shared -pie -no-pie -rdynamic -r -z -u -e -rpath")
}

fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

fn has_extension(path: &str, list: &str) -> bool {
    path.rsplit_once('.').is_some_and(|(_, extension)| is_among(extension, list))
}

/// `read` gives a file's text. As in the compilers, an `@name` that cannot be read stays an argument.
pub fn expand_response_files(arguments: &[String], read: &mut dyn FnMut(&str, u64) -> Option<String>) -> Vec<String> {
    let mut pending: Vec<_> = arguments.iter().rev().map(|argument| (argument.clone(), 0)).collect();
    let (mut expanded, mut left) = (Vec::new(), RESPONSE_FILE_LIMIT);
    while let Some((argument, depth)) = pending.pop() {
        match argument.strip_prefix('@').filter(|_| depth < RESPONSE_FILE_DEPTH).and_then(|name| read(name, left)) {
            Some(text) => {
                left = left.saturating_sub(text.len() as u64);
                pending.extend(response_words(&text).into_iter().rev().map(|word| (word, depth + 1)));
            }
            None => expanded.push(argument),
        }
    }
    expanded
}

/// Not a shell's rules: `#` starts no comment, and a backslash escapes inside either kind of quotes.
fn response_words(text: &str) -> Vec<String> {
    let (mut words, mut word, mut quote, mut letters) = (Vec::new(), None::<String>, None, text.chars());
    while let Some(letter) = letters.next() {
        match (letter, quote) {
            ('\\', _) => word.get_or_insert_default().extend(letters.next()),
            (_, Some(open)) if letter == open => quote = None,
            ('"' | '\'', None) => (quote, word) = (Some(letter), Some(word.take().unwrap_or_default())),
            (_, None) if letter.is_ascii_whitespace() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(letter),
        }
    }
    words.extend(word);
    words
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    pub fn parse(line: &str) -> Invocation {
        Invocation::parse(&shlex::split(line).unwrap())
    }

    #[test]
    fn only_commands_that_make_code_count() {
        for line in ["-c a.c", "-MD -MF a.d -c a.cc -oa.o", "-x c -c a.inc", "-c a.S", "-x c -c -"] {
            assert_eq!(parse(line).action(), Action::Compile, "{line}");
        }
        for line in ["a.c", "a.o -lm -o app", "-shared a.o -o liba.so"] {
            assert_eq!(parse(line).action(), Action::Link, "{line}");
        }
        for line in ["--version", "-v", "-E a.c", "-MM a.c", "-c a.c -o /dev/null", "-x c++-header -c p"] {
            assert_eq!(parse(line).action(), Action::Other, "{line}");
        }
    }

    #[test]
    fn a_flags_value_is_not_a_source() {
        let invocation =
            parse("-include config.c -MT b.c -I inc -Iother --std c11 -cxx-isystem c.c -c a.c --output d.o");
        assert_eq!(invocation.sources().map(|source| source.path).collect::<Vec<_>>(), ["a.c"]);
        assert_eq!((invocation.inputs().count(), invocation.object_of("a.c")), (0, "d.o".into()));
        assert_eq!(invocation.values_of("-I").collect::<Vec<_>>(), ["inc", "other"]);
    }

    #[test]
    fn one_step_builds_split_into_compiles_and_a_link() {
        let invocation = parse("-O2 -MMD a.c -x c++ b.inc -x none c.o -lm -Wl,-z,now -o app");
        let second = invocation.sources().nth(1).unwrap();
        assert_eq!(invocation.compile_alone(second, "1.o").join(" "), "-O2 -x c++ b.inc -c -o 1.o");
        let link = invocation.link_with("new", |file| ["a.c", "b.inc"].contains(&file).then(|| format!("{file}.o")));
        assert_eq!(link.join(" "), "-O2 -MMD a.c.o b.inc.o c.o -lm -Wl,-z,now -o new");
    }

    #[test]
    fn the_depfile_is_found_however_it_is_asked_for() {
        for (flags, expected) in [("-MD -o o/b.o", "o/b.d"), ("-MMD", "a.d"), ("-MD -MFx", "x"), ("-Wp,-MMD,.y", ".y")]
        {
            assert_eq!(parse(&format!("-c s/a.c {flags}")).depfile_of("s/a.c"), Some(expected.into()));
        }
        assert_eq!(parse("-c a.c -MF x").depfile_of("a.c"), None);
    }

    #[test]
    fn every_spelling_of_stripping_is_removed() {
        let invocation = parse("a.o -s -Wl,-s -Wl,-O1,--strip-all,-z,now -Xlinker --strip-debug -o app");
        assert_eq!(invocation.without_stripping(), parse("a.o -Wl,-O1,-z,now -o app"));
    }

    #[test]
    fn response_files_nest_and_a_cycle_ends() {
        let mut read =
            |name: &str, _| Some(if name == "outer" { "-c @inner\r\n" } else { "'my \\'#.c' @inner" }.into());
        let words = expand_response_files(&["@outer".into()], &mut read);
        assert_eq!((&words[..2], words.len()), (&["-c".into(), "my '#.c".into()][..], 9));
    }
}
