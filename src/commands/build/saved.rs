//! `build --save`: files to check in, for builds that no launcher can enter, such as Bazel's.

use std::io::{Write, stdout};
use std::path::{Path, PathBuf};

use anyhow::Result;
use dynamis_elf::Binary;
use dynamis_handover::{AutoFdoVersion, SampleProfile, Scaling};
use dynamis_launcher::{Request, saved_flags};
use dynamis_pipeline::outputs;
use dynamis_pipeline::outputs::Kind;
use dynamis_placement::{Algorithm, Linker, arrange};
use dynamis_predictor::CompilerProfile;
use dynamis_profile::{ProfileFile, write_profile};
use dynamis_project::{Goal, LayoutExtent};
use dynamis_toolchain::driver::CodegenOptions;

pub fn ensure_replaceable(folder: &Path) -> Result<()> {
    outputs::ensure_order_replaceable(folder)?;
    let files = [("dynamis.profile", Kind::Profile), ("dynamis.prof", Kind::SampleProfile)];
    let for_gcc = AutoFdoVersion::ALL.map(|version| (version.file_name(), Kind::AutoFdoProfile));
    files.into_iter().chain(for_gcc).try_for_each(|(name, kind)| outputs::ensure_replaceable(&folder.join(name), kind))
}

/// The order is made from `binary`, which was built with the printed compile flags.
pub fn write(
    contents: &ProfileFile,
    CompilerProfile { profile, hotness }: &CompilerProfile,
    goal: Goal,
    binary: Option<&PathBuf>,
    folder: &Path,
) -> Result<()> {
    let stored = folder.join("dynamis.profile");
    write_profile(&stored, contents)?;
    let samples = SampleProfile::new(profile, &Scaling::new(profile, *hotness, goal == Goal::Size));
    let (layout, choices) = (Some(LayoutExtent::Functions), CodegenOptions::default());
    let request = Request {
        samples: &samples,
        counters: &[],
        is_accurate: goal == Goal::Size,
        is_estimate: profile.is_estimate(),
        goal,
        layout,
        choices,
    };
    let mut rows = vec![("dynamis build".to_string(), vec!["--profile".into(), stored.display().to_string()])];
    rows.extend(
        saved_flags(&request, folder)?.into_iter().map(|(compiler, flags)| (format!("compile, {compiler}"), flags)),
    );
    match binary {
        Some(binary) => {
            let placement =
                arrange(contents, &Binary::open(binary)?, Algorithm::Cdsort, &Default::default())?.placement;
            placement.write(folder)?;
            rows.extend(Linker::ALL.map(|it| (format!("link, {}", it.name()), placement.link_flags(folder, it))));
        }
        None => {
            eprintln!("note: for a function order too, build with these flags and run this again with --target BINARY")
        }
    }
    let mut out = stdout().lock();
    writeln!(out, "Saved in {}. Put these flags before your own:", folder.display())?;
    for (tool, flags) in rows {
        // Quoting a flag for its `=` alone would only make it harder to paste into a build file.
        let is_plain = |flag: &str| flag.chars().all(|c| c.is_ascii_alphanumeric() || "-_=./".contains(c));
        let quoted =
            |flag: &String| if is_plain(flag) { Ok(flag.clone()) } else { shlex::try_quote(flag).map(Into::into) };
        writeln!(out, "  {:<22} {}", tool + ":", flags.iter().map(quoted).collect::<Result<Vec<_>, _>>()?.join(" "))?;
    }
    Ok(())
}
