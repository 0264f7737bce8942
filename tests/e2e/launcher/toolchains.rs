//! The user's choice of compiler, linker and flags stands.

use super::*;

#[test]
fn each_linker_takes_the_order() {
    for (choice, name) in [("lld", "(lld)"), ("gold", "(gold)"), ("bfd", "(GNU ld)")] {
        let project = project(&[]);
        let run = build_with(&project, &[("LDFLAGS", &format!("-fuse-ld={choice}"))], "--layout functions -- make");
        assert!(figure(&assert_optimised(&project, run, "app").says(name), "layout") >= 3);
        assert_hot_code_is_together(&project, "app");
    }
}

#[test]
fn blocks_are_laid_out_inside_the_link_with_and_without_thin_lto() {
    for flags in ["-O2", "-O2 -flto=thin"] {
        let project = project(&[("dynamis.forecast", FORECAST)]);
        let variables = [("CFLAGS", flags), ("LDFLAGS", "-fuse-ld=lld"), ("AR", &llvm("llvm-ar"))];
        let run = assert_optimised(&project, build_with(&project, &variables, "--layout blocks -- make"), "app");
        run.says("clusters of blocks");
        // A forecast's rare blocks move away, but none is taken to be dead.
        let symbols = project.run(&llvm("llvm-nm"), &["app"]);
        assert!(symbols.contains(".__part.") && !symbols.contains(".cold"), "{symbols}");
        assert!(!["bb_addr_map", ".debug_"].iter().any(|name| sections(&project, "app").contains(name)));
    }
}

#[test]
fn a_users_own_pgo_is_left_to_work_and_gets_a_layout() {
    let project = project(&[]);
    project.clang(&["-O2", "-fprofile-generate=raw", "sum.c", "cold.c", "mix.c", "main.c", "-o", "training"]);
    project.run("./training", &[]);
    project.run(&llvm("llvm-profdata"), &["merge", "raw", "-o", "own.profdata"]);
    let variables = [("CFLAGS", "-O2 -fprofile-use=own.profdata"), ("LDFLAGS", "-fuse-ld=lld")];
    build_with(&project, &variables, "--layout blocks -- make")
        .succeeds()
        .says("of its own")
        .says("clusters of blocks");
    assert_eq!(project.run("./app", &[]), OUTPUT);
}

#[test]
fn clang_19_behind_ccache() {
    let project = project(&[]);
    assert_optimised(&project, build_with(&project, &[("CC", "ccache clang-19")], "-- make"), "app");
    assert!(project.read("app").contains("clang version 19"));
    build_with(&project, &[("CC", "ccache clang-19")], "--strict -- make -B").succeeds();
    assert!(project.run("ccache", &["--print-stats"]).lines().any(|line| line.ends_with("cache_hit\t4")));
}

#[test]
fn gcc_is_the_default_compiler_of_most_systems() {
    let project = project(&[]);
    let run =
        Run::of(build_command(&project, "--layout functions -- make").env_remove("CC")).succeeds().says("(GNU ld)");
    assert!(figure(&run, "profile") >= 90, "{run:#?}");
    assert_eq!(project.run("./app", &[]), OUTPUT);
    assert_hot_code_is_together(&project, "app");
}

#[test]
fn cxx_with_templates_and_exceptions() {
    let source = "#include <cstdio>
#include <stdexcept>
#include <vector>
template <class T> __attribute__((noinline)) T checked(const std::vector<T> &all, size_t i) {
  if (i >= all.size())
    throw std::out_of_range(\"end\");
  return all[i];
}
int main() {
  std::vector<int> all(1000, 2);
  long total = 0;
  try {
    for (size_t i = 0;; i++)
      total += checked(all, i);
  } catch (const std::out_of_range &) {
    std::printf(\"%ld\\n\", total);
  }
}
";
    let project = Project::new(&[("a.cc", source)]);
    let run = build(&project, "--layout blocks -- sh -c '$CXX -O2 a.cc -o app'").succeeds().says("clusters of blocks");
    assert!(figure(&run, "profile") >= 80, "{run:#?}");
    assert_eq!(project.run("./app", &[]), "2000\n");
}

#[test]
fn the_binary_is_the_same_in_any_folder() {
    let debug = "-- sh -c 'make CFLAGS=\"-O2 -g -ffile-prefix-map=$PWD=.\"'";
    for (compiler, command) in [(llvm("clang"), "-- make"), (llvm("clang"), debug), ("gcc".into(), debug)] {
        let [first, second] = [(); 2].map(|()| {
            let project = project(&[]);
            build_with(&project, &[("CC", &compiler)], command).succeeds();
            bytes(&project, "app")
        });
        assert!(first == second, "{compiler} {command}");
    }
}

#[test]
fn debians_flags_keep_their_debug_information_and_hardening() {
    let project = project(&[]);
    let command = "-- sh -c 'eval \"$(DEB_BUILD_MAINT_OPTIONS=hardening=+all dpkg-buildflags --export=sh)\"; make'";
    assert_optimised(&project, build(&project, command), "app");
    assert!(project.run(&llvm("llvm-dwarfdump"), &["--name=total", "app"]).contains("DW_TAG_variable"));
    assert!(project.run(&llvm("llvm-readelf"), &["--dynamic", "app"]).contains("NOW"));
}

#[test]
fn a_cross_build_for_aarch64() {
    let project = project(&[]);
    let compiler = format!("{} --target=aarch64-linux-gnu", llvm("clang"));
    let run = build_with(&project, &[("CC", &compiler), ("LDFLAGS", "-fuse-ld=lld -static")], "-- make").succeeds();
    assert!(figure(&run, "profile") >= 90 && figure(&run, "layout") >= 3, "{run:#?}");
    assert_eq!(project.run("qemu-aarch64", &["./app"]), OUTPUT);
    assert_hot_code_is_together(&project, "app");
}

#[test]
fn a_cross_build_for_aarch64_with_gcc() {
    let project = project(&[("dynamis.forecast", FORECAST)]);
    let variables = [("CC", "aarch64-linux-gnu-gcc"), ("LDFLAGS", "-static")];
    let run = build_with(&project, &variables, "--layout functions -- make").succeeds();
    assert!(figure(&run, "profile") >= 90, "{run:#?}");
    assert_eq!(project.run("qemu-aarch64", &["./app"]), OUTPUT);
    assert_hot_code_is_together(&project, "app");
}

#[test]
fn mold_keeps_the_profile_and_is_said_to_take_no_order() {
    for compiler in [llvm("clang"), "gcc".into()] {
        let project = project(&[]);
        let run =
            build_with(&project, &[("CC", &compiler), ("LDFLAGS", "-fuse-ld=mold")], "--layout functions -- make");
        assert_optimised(&project, run, "app").says("`mold ").says("takes no order");
    }
}

#[test]
fn under_full_lto_the_counts_and_our_flags_reach_the_link() {
    let project = project(&[("dynamis.forecast", FORECAST)]);
    let script = "CC=\"dynamis $CC -O2 -flto\"; $CC -c sum.c cold.c mix.c main.c
        $CC -v -fuse-ld=lld -Wl,--save-temps *.o -o app; dynamis summary --strict";
    let run = Run::of(&mut shell(&project, script)).succeeds();
    assert!(run.stderr.contains("-plugin-opt=-enable-ext-tsp-block-placement"), "{run:#?}");
    assert!(project.run(&llvm("llvm-dis"), &["app.0.5.precodegen.bc", "-o", "-"]).contains("function_entry_count"));
    assert_eq!(project.run("./app", &[]), OUTPUT);
}

#[test]
fn a_clang_that_cannot_lay_out_blocks_keeps_the_profile() {
    let project = project(&[]);
    let run = build_with(&project, &[("CC", "clang-14"), ("LDFLAGS", "")], "--layout blocks -- make").succeeds();
    assert!(figure(&run.says("no blocks were moved"), "profile") >= 80);
    assert_eq!(project.run("./app", &[]), OUTPUT);
}

#[test]
fn doctor_tries_the_compiler_at_hand() {
    let deaf =
        "#!/bin/bash\nfor word; do [[ $word = -f*profile* ]] || kept+=(\"$word\"); done; exec gcc \"${kept[@]}\"";
    let project = project(&[("deaf-gcc", deaf)]);
    let doctor = |compiler: &str| Run::of(project.dynamis_command(&["doctor"]).env("CC", compiler));
    doctor("gcc").succeeds().says("`gcc` took the profile");
    doctor("ccache clang-14").succeeds().says("clang version 14");
    doctor("./deaf-gcc").exits(1).says("took no profile");
    doctor("no-such-cc").exits(1).says("cannot be run");
}

#[test]
fn programs_that_share_bitcode_still_link() {
    let script = "#!/bin/sh -e
$CC -O2 -flto=thin -c sum.c cold.c mix.c main.c tool.c
for name in main tool; do $CC -flto=thin -fuse-ld=lld $name.o sum.o cold.o mix.o -o $name; done
";
    let tool = "int mix(int);\nint main(int n, char **v) {\n while (mix(n) > 99)\n n--;\n}\n";
    let project = project(&[("tool.c", tool), ("build.sh", script)]);
    let run = build(&project, "--target main --target tool -- ./build.sh").succeeds();
    assert_eq!(run.stdout.matches("Optimised").count(), 2, "{run:#?}");
    assert_eq!(project.run("./main", &[]), OUTPUT);
}
