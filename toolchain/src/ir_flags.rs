//! Which of a compile command's arguments say what the code means. The others only say what to write, or what to run.
//!
//! A compile database may come from a stranger, and clang has many flags that load a plugin or start a program. So
//! flags are kept by a list of what is known to be harmless, never by a list of what is known to do harm.

use crate::driver::{Invocation, Source};

const KEPT: &str = "-pthread -pthreads -ansi -trigraphs -undef -nostdinc -nostdinc++ -nostdlibinc -nobuiltininc \
    -traditional-cpp --config";
const KEPT_PREFIXES: &str = "-D -U -I -F -O -include --include -imacros -isystem -iquote -idirafter -iprefix -iwithprefix \
    -isysroot -ivfsoverlay -cxx-isystem -stdlib -std --std --sysroot --gcc-toolchain --gcc-install-dir -resource-dir \
    -target --target -m -f";
/// Among those: what writes a file or changes the form of the IR, and what loads or runs other code.
const DROPPED_PREFIXES: &str = "-mllvm -module -mmlir -mcas -fsyntax-only -fwhole-program -ftest-coverage -fstack-usage \
    -fvirtual-function-elimination -fsplit-lto -ffat-lto -flto -fthin -fprofile -fno-profile -fcs-profile -fauto-profile \
    -fcoverage -fmemory-profile -fpseudo-probe -fbasic-block -fdebug- -fno-debug- -ffile-compilation-dir -fdump \
    -fdiscard-value-names -fembed -fsanitize=cfi -fdiagnostics -fcolor-diagnostics -fcrash-diagnostics -ftime- -fproc-stat \
    -fsave -foptimization-record -fopt-info -fmodule-output -fmodule-mapper -fmodules-reduced-bmi -fdeps- -fcodegen-data \
    -fplugin -fpass-plugin -foffload -fopenmp-targets -fsycl -fcuda -fhip -fgpu -fdepscan -fcas -fuse-ld -fno-integrated \
    -fdriver-only -fmodules-cache-path -fmodules-prune -fmodules-driver";
/// They can name code to run, so they are kept only from a command that the user's own build has run.
const TRUSTED_PREFIXES: &str = "-Xclang -Xpreprocessor -B --config -fmodules-cache-path";

fn starts_with_any(word: &str, list: &str) -> bool {
    list.split_ascii_whitespace().any(|start| word.starts_with(start))
}

/// The arguments that decide the IR of `source`, then that file as the build spells it. Nothing among them writes
/// a file. Optimisation is on, because headers and clang both produce other code when it is off.
pub(crate) fn meaningful_arguments(
    command: &Invocation,
    source: Source,
    is_trusted: bool,
    is_measured: bool,
) -> Vec<String> {
    let mut kept = Vec::new();
    let mut flags = command.flags_with_values().peekable();
    while let Some(flag) = flags.next() {
        let words: Vec<_> = flag.iter().map(String::as_str).collect();
        match words[..] {
            // CMake spells a precompiled header so.
            ["-Xclang", option @ ("-include" | "-include-pch")] => {
                let file = flags.next_if(|next| next[0] == "-Xclang").and_then(|next| next.get(1));
                kept.extend(
                    file.into_iter().filter(|it| !it.starts_with('@')).flat_map(|file| [option.into(), file.clone()]),
                );
            }
            ["-Xclang", "-emit-pch" | "-fno-pch-timestamp"] => {}
            [name, ..] if starts_with_any(name, TRUSTED_PREFIXES) => {
                kept.extend(flag.iter().filter(|_| is_trusted).cloned())
            }
            [name] if name.starts_with("-Wp,") => {
                let macros = name.split(',').filter(|part| starts_with_any(part, "-D -U -I") && part.len() > 2);
                kept.extend(macros.map(String::from));
            }
            [name] if name.starts_with("-ffile-prefix-map=") => kept.push(name.replacen("file", "macro", 1)),
            _ if is_harmless(&words) => kept.extend_from_slice(flag),
            _ => {}
        }
    }
    if kept.iter().rfind(|word| word.starts_with("-O")).is_none_or(|level| level == "-O0") {
        kept.push("-O2".into());
        // Counts fit only the code that was measured, and the C library's macros change with these.
        kept.extend(["-U__OPTIMIZE__", "-D__NO_INLINE__"].into_iter().filter(|_| is_measured).map(String::from));
    }
    let language = source.language.filter(|_| source.is_c_or_cxx());
    kept.extend(language.into_iter().flat_map(|language| ["-x".into(), language.into()]));
    let looks_like_a_flag = source.path != "-" && source.path.starts_with(['-', '@']);
    kept.push(if looks_like_a_flag { format!("./{}", source.path) } else { source.path.into() });
    kept
}

fn is_harmless(words: &[&str]) -> bool {
    let name = words[0];
    let is_listed = KEPT.split_ascii_whitespace().any(|kept| kept == name) || starts_with_any(name, KEPT_PREFIXES);
    // Clang reads `@file` wherever it stands, and looks for a configuration file that is named after the target.
    let names_a_file = |word: &&str| word.starts_with('@') || (name.contains("-target") && word.contains('/'));
    is_listed && !starts_with_any(name, DROPPED_PREFIXES) && !words.iter().any(names_a_file)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kept(line: &str, is_trusted: bool) -> String {
        let command = Invocation::parse(&shlex::split(line).unwrap());
        meaningful_arguments(&command, command.sources().next().unwrap(), is_trusted, false).join(" ")
    }

    #[test]
    fn outputs_and_other_inputs_go_and_meaning_stays() {
        assert_eq!(kept("-c -o a.o ./a.c b.c -I inc -MD -MF a.d -g3 -Os -Werror", false), "-I inc -Os ./a.c");
        assert_eq!(kept("-Wp,-MD,a.d -Wp,-DX -flto=thin -oa.o -D -o a.c -lm", false), "-DX -D -o -O2 a.c");
        assert_eq!(kept("-O2 -O0 -Xclang -include -Xclang h.h -ffile-prefix-map=/p=. -x c++ a.inc", false), {
            "-O2 -O0 -include h.h -fmacro-prefix-map=/p=. -O2 -x c++ a.inc"
        });
    }

    #[test]
    fn a_strangers_flags_load_and_run_nothing() {
        let flags = "-O1 -Xclang -load -Xclang p.so -fplugin=p.so -fpass-plugin=p.so -Wp,-load,p.so -B. -wrapper w \
                     --config c.cfg --config=c.cfg -specs=s -mllvm -load=p.so -Xpreprocessor -load -D @more --target=../x \
                     --driver-mode=flang -Xclang=-load -fopenmp-targets=nvptx64 -x cuda a.c";
        assert_eq!(kept(flags, false), "-O1 a.c");
        assert_eq!(
            kept("-O1 -Xclang -fno-builtin --config c.cfg a.c", true),
            "-O1 -Xclang -fno-builtin --config c.cfg a.c"
        );
    }
}
