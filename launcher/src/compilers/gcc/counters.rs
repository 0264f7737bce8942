//! Handing GCC the counters of its own PGO.

use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use dynamis_handover::{COLD_COUNT, HOT_COUNT};
use dynamis_project::Goal;

use super::driver;
use crate::call::Call;
use crate::compilers::{Handover, PROFILE_DESCRIPTOR, Request, UnitCounters, words};
use crate::process;
use crate::store::{Store, digest};

/// They bear on the graphs, so GCC gets them when it is asked for those too. `-fprofile-use` would also turn on loop
/// passes, and for every function. Functions are known by their number in the unit, which no path has a part in.
pub const GRAPH_FLAGS: &str = "-fbranch-probabilities -fprofile-values --param=profile-func-internal-id=1";
/// The longest name of a file.
const NAME_MAX: usize = 255;

/// GCC has nothing between hot and cold: a block under the threshold is compiled for size, and one above it gets
/// inlined calls and whatever loop passes are on. So the less that is known, the lower the threshold and the fewer the
/// passes. Returns both.
fn optimisation(request: &Request) -> (u64, &'static str) {
    let mut functions = request.counters.iter().flat_map(|unit| &unit.counters.functions);
    let is_measured = functions.any(|function| function.is_measured);
    match (request.goal, request.is_estimate) {
        (Goal::Size, _) => (HOT_COUNT, ""),
        _ if is_measured => (HOT_COUNT, "-funroll-loops -fpeel-loops"),
        (_, false) => (HOT_COUNT / 10, "-funroll-loops --param=max-unroll-times=4 --param=max-unrolled-insns=80"),
        // The estimate is too unsure of what is hot to cost bytes or time, so its counts only steer the branches.
        (_, true) => (COLD_COUNT, "--param=inline-heuristics-hint-percent=100"),
    }
}

pub fn hand_over(call: &Call, request: &Request, store: &Store) -> Result<Handover> {
    let mut flags = Vec::from_iter(words(GRAPH_FLAGS).chain(words("-Wno-missing-profile -Wno-coverage-mismatch")));
    // Or GCC warns of each call to a function that has no counts, and that warning has no name to turn it off by.
    flags.push("-fprofile-correction".into());
    // GCC writes its flags into the debug information, which must not depend on where the cache is.
    flags.push(format!("-fprofile-dir=/dev/fd/{PROFILE_DESCRIPTOR}"));
    flags.push(driver::section_flag(request));
    let (least_hot, passes) = optimisation(request);
    flags.extend(words("--param=hot-bb-count-fraction=1").chain(words(passes)));

    let steps = process::command(call.compiler()).arg("-###").args(&call.arguments).output()?.stderr;
    let (steps, folder) = (dynamis_files::decode(&steps), working_folder(call));
    let stem = |unit: &&UnitCounters| {
        auxiliary_stem(&steps, &unit.source).with_context(|| format!("`-###` shows no compile of {}", unit.source))
    };
    let stems = request.counters.iter().map(stem).collect::<Result<Vec<_>>>()?;
    let mut prefix = format!("{folder}/");
    if stems.iter().any(|stem| !stem.starts_with('/') && file_name(&prefix, stem).len() > NAME_MAX) {
        flags.push(format!("-fprofile-prefix-path={folder}"));
        prefix.clear();
    }
    let contents = request.counters.iter().map(|unit| unit.counters.to_gcda(least_hot));
    let mut files: Vec<_> = stems.iter().map(|stem| file_name(&prefix, stem)).zip(contents).collect();
    // ccache does not look under every name that GCC does, and this one it hashes for any compiler.
    files.push((
        "default.profdata".into(),
        files.iter().flat_map(|(_, contents)| digest(contents).into_bytes()).collect(),
    ));
    let kept = store.path("profiles").join(digest(postcard::to_stdvec(&files)?));
    files.iter().try_for_each(|(name, contents)| dynamis_files::write(&kept.join(name), contents))?;
    Ok(Handover { flags, read_back_flags: vec![driver::dump_flag("profile")], open_profile: Some(kept) })
}

/// GCC prefers `PWD`, which may lead through a symbolic link.
fn working_folder(call: &Call) -> String {
    let is_right = |named: &PathBuf| named.is_absolute() && named.canonicalize().is_ok_and(|it| it == call.directory);
    env::var_os("PWD").map(PathBuf::from).filter(is_right).as_deref().unwrap_or(&call.directory).display().to_string()
}

/// What the driver, in the `steps` that `-###` prints, tells the compiler to name the by-products of `source` after.
fn auxiliary_stem(steps: &str, source: &str) -> Option<String> {
    let has = |step: &[String], wanted: &str| step.iter().any(|word| word == wanted);
    let steps = steps.lines().filter(|line| line.starts_with(' ')).filter_map(shlex::split);
    let step = steps.skip_while(|step| !has(step, source)).find(|step| has(step, "-dumpbase") && !has(step, "-E"))?;
    let value = |flag: &str| step.windows(2).rfind(|pair| pair[0] == flag).map_or("", |pair| &pair[1]);
    let base = value("-dumpbase");
    let folder = if Path::new(base).is_absolute() { "" } else { value("-dumpdir") };
    Some(format!("{folder}{}", base.strip_suffix(value("-dumpbase-ext")).unwrap_or(base)))
}

/// Where GCC looks in the profile's folder. It joins a relative stem to `prefix`, and makes one name of that path.
fn file_name(prefix: &str, stem: &str) -> String {
    if stem.starts_with('/') {
        return format!("{}.gcda", stem.trim_start_matches('/'));
    }
    let path = format!("{prefix}{stem}");
    Vec::from_iter(path.split('/').map(|part| if part == ".." { "^" } else { part })).join("#") + ".gcda"
}

/// GCC takes all of a function's counters, and works out its blocks' counts from them, or it takes none.
pub fn read_back(printed: &str) -> BTreeMap<String, u64> {
    let taken = printed.split("\n;; Function ").skip(1).filter(|text| text.contains(" edge counts read\n"));
    let symbols = taken.filter_map(|text| Some(text.split_once(", funcdef_no=")?.0.rsplit_once(" (")?.1));
    symbols.map(|symbol| (symbol.into(), u64::MAX)).collect()
}
