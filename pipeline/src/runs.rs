//! A measured run as a profile that can steer a build: with its lines, the fingerprints of its functions, and no path
//! of the machine that it ran on.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::slice;

use anyhow::{Result, bail, ensure};
use dynamis_analyzer::{Analysis, BlockWeights, Options, analyze_commands};
use dynamis_forecast::Fingerprinter;
use dynamis_measure::{Format, Measurement, merge_instrumented, read_measured};
use dynamis_model::{Function, FunctionProfile, Profile, Program, SourceFile};
use dynamis_profile::relative_to;
use dynamis_toolchain::{CompileCommand, Trust};

use crate::measured::with_notes_shown;
use crate::recorded;
use crate::source::SourceArgs;

/// Reads a profile of any format. `root` is the project that it was measured on.
pub fn read(path: &Path, binary: Option<&Path>, root: &Path) -> Result<Profile> {
    let measurement = read_measured(slice::from_ref(&path.to_path_buf()), binary)?;
    if measurement.format == Format::LlvmInstrumented {
        let commands: Vec<_> = recorded::instrumented(root).into_iter().map(|it| it.command).collect();
        let files = if path.is_dir() { dynamis_spec_harness::corpus::files_in(path)? } else { vec![path.into()] };
        return from_counters(&files, root, &commands);
    }
    ensure_helpful(&measurement, &path.display().to_string())?;
    let mut profile = with_notes_shown(measurement).profile;
    without_machine_paths(&mut profile, root);
    Ok(profile)
}

/// Only clang knows which branch each of its counters stands on, so it reads the sources again. With no `commands`,
/// the project's own are taken.
pub fn from_counters(files: &[PathBuf], root: &Path, commands: &[CompileCommand]) -> Result<Profile> {
    let scratch = tempfile::tempdir()?;
    let merged = scratch.path().join("counters.profdata");
    merge_instrumented(files, &merged)?;
    let weights = BlockWeights::Measured(merged);
    let Analysis { program, .. } = match commands {
        [] => SourceArgs { paths: vec![root.into()], no_cache: true, ..SourceArgs::default() }.analyze_with(weights)?,
        _ => analyze_commands(
            root,
            commands,
            &Options { weights, no_cache: true, trust: Trust::RanBefore, ..Options::default() },
        )?,
    };
    ensure!(
        program.functions.iter().any(|function| function.entry_count > Some(0)),
        "the counters of {} fit no function that is compiled in {}. They can be read only with the compile commands of \
         the instrumented build: make it with `dynamis build --instrument`, or keep its compile_commands.json",
        files[0].display(),
        root.display()
    );
    let mut profile = dynamis_predictor::from_weights(&program);
    fingerprint_from(&program, &mut profile);
    for (counts, function) in profile.functions.iter_mut().zip(&program.functions) {
        if function.entry_count.is_none() {
            *counts =
                FunctionProfile { key: counts.key.clone(), library: counts.library, ..FunctionProfile::default() };
        } else if function.entry_count == Some(0) {
            (counts.lines, counts.branches) = Default::default();
        }
        counts.callees.retain(|call| call.count > 0.0);
    }
    without_machine_paths(&mut profile, root);
    Ok(profile)
}

/// Speed comes from knowing which lines run. Formats that never have lines still say how often each function is called.
pub fn ensure_helpful(measurement: &Measurement, name: &str) -> Result<()> {
    let mut own = measurement.contents.profile.functions.iter().filter(|function| !function.library);
    match measurement.format {
        Format::Gmon | Format::GprofReport | Format::Trace => Ok(()),
        Format::LlvmIrInstrumented => bail!(
            "{name} is from -fprofile-generate, whose counters have no source lines. Give it to clang as -fprofile-use, \
             or measure with `dynamis build --instrument`"
        ),
        _ if own.any(|function| function.executions() > 0.0) => Ok(()),
        _ => bail!(
            "{name} has no counts on source lines, since the program has no debug information, so it cannot make a build \
             faster. Build with `dynamis build --instrument`, or with -g (Cargo: `debug = 1`), and measure again"
        ),
    }
}

/// For a profile whose functions are those of `program`, in order.
pub fn fingerprint_from(program: &Program, profile: &mut Profile) {
    let texts = Fingerprinter::new(program);
    for (counts, function) in profile.functions.iter_mut().zip(&program.functions) {
        counts.text = texts.of(function).map(|text| text.to_string());
    }
}

/// For a profile that has just been measured, whose files are where the debug information says.
pub fn add_fingerprints(profile: &mut Profile, built: Option<std::time::SystemTime>) {
    let own = profile.functions.iter().filter(|function| !function.library && !function.lines.is_empty());
    let paths: BTreeSet<_> = own.map(|function| &function.key.file).collect();
    let is_as_built = |path: &&String| {
        Path::new(path)
            .metadata()
            .and_then(|it| it.modified())
            .is_ok_and(|saved| built.is_none_or(|built| saved <= built))
    };
    let read =
        |path: &String| Some(SourceFile { path: path.clone(), text: dynamis_files::read_text(path.as_ref()).ok()? });
    let program =
        Program { sources: paths.into_iter().filter(is_as_built).filter_map(read).collect(), ..Program::default() };
    let texts = Fingerprinter::new(&program);
    for function in profile.functions.iter_mut().filter(|function| function.key.line > 0) {
        let Some(end_line) = function.lines.iter().map(|(place, _)| place.line).max() else { continue };
        let extent =
            Function { file: function.key.file.clone(), line: function.key.line, end_line, ..Function::default() };
        function.text = texts.of(&extent).map(|text| text.to_string());
    }
}

/// Files are matched by the ends of their paths, so one outside the root keeps only its folder and its name.
pub fn without_machine_paths(profile: &mut Profile, root: &Path) {
    relative_to(profile, root);
    for function in &mut profile.functions {
        for file in [&mut function.key.file].into_iter().chain(&mut function.units).filter(|file| file.starts_with('/'))
        {
            *file = file.rmatch_indices('/').nth(1).map_or(&file[1..], |(at, _)| &file[at + 1..]).into();
        }
    }
}
