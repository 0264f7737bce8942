//! Keeps an output from replacing a file of another kind. A command asks before it starts its work.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, absolute};

use anyhow::{Context, Result, ensure};
use dynamis_forecast::{Forecast, pattern};
use dynamis_measure::Format;
use dynamis_placement::PolicyFile;
use dynamis_spec_harness::truth::Truth;

/// Every kind shows within this many bytes.
const START: u64 = 16 << 10;

#[derive(Clone, Copy)]
pub enum Kind {
    Profile,
    SampleProfile,
    AutoFdoProfile,
    BoltProfile,
    Forecast,
    Steps,
    Report,
    FoldedStacks,
    Chart,
    Truth,
    Weights,
    Policy,
    Trace,
    Names,
    LinkerScript,
    Clusters,
    Placement,
    ManPage,
}

/// Succeeds if `path` is absent, empty, a device or a pipe, or of this kind already.
pub fn ensure_replaceable(path: &Path, kind: Kind) -> Result<()> {
    let Ok(found) = fs::metadata(path) else { return Ok(()) };
    ensure!(!found.is_dir(), "{} is a folder. Name a file", path.display());
    if !found.is_file() || found.len() == 0 {
        return Ok(());
    }
    let mut start = Vec::new();
    File::open(path).and_then(|file| file.take(START).read_to_end(&mut start)).with_context(|| {
        format!("cannot read {}, so it is not replaced. Delete it, or name another output", path.display())
    })?;
    let start = dynamis_files::decode(&start);
    let whole_lines = start.rsplit_once('\n').filter(|_| found.len() > START).map_or(&*start, |(lines, _)| lines);
    ensure!(
        kind.is_of(path, whole_lines),
        "{} is not {}, so it is not replaced. Name another output, or delete the file",
        path.display(),
        kind.name()
    );
    Ok(())
}

pub fn ensure_folder(path: &Path) -> Result<()> {
    ensure!(path.is_dir() || !path.exists(), "{} is a file, and this output is a folder. Name one", path.display());
    Ok(())
}

/// For the files that `Placement::write` puts in `folder`.
pub fn ensure_order_replaceable(folder: &Path) -> Result<()> {
    ensure_folder(folder)?;
    let files = [
        ("order.txt", Kind::Names),
        ("order.gold.txt", Kind::Names),
        ("order.ld", Kind::LinkerScript),
        ("clusters.txt", Kind::Clusters),
    ];
    files.into_iter().try_for_each(|(name, kind)| ensure_replaceable(&folder.join(name), kind))
}

impl Kind {
    fn name(self) -> &'static str {
        match self {
            Self::Profile => "a Dynamis profile",
            Self::SampleProfile => "an LLVM sample profile",
            Self::AutoFdoProfile => "a sample profile for GCC",
            Self::BoltProfile => "a BOLT profile",
            Self::Forecast => "a forecast",
            Self::Steps => "the steps of a phased forecast",
            Self::Report => "a Dynamis report",
            Self::FoldedStacks => "a list of folded stacks",
            Self::Chart => "a Dynamis chart",
            Self::Truth => "a truth table",
            Self::Weights => "a file of weights",
            Self::Policy => "a layout policy",
            Self::Trace => "a compact trace",
            Self::Names => "a list of function names",
            Self::LinkerScript => "a linker script from Dynamis",
            Self::Clusters => "a list of block clusters",
            Self::Placement => "the record of a layout",
            Self::ManPage => "a manual page of Dynamis",
        }
    }

    fn is_of(self, path: &Path, start: &str) -> bool {
        let has = |mark: &regex::Regex| mark.is_match(start);
        // These formats have no header, so a very short source could pass for one.
        let is_all = |line: &regex::Regex| {
            !dynamis_analyzer::is_source(path) && start.lines().all(|it| it.is_empty() || line.is_match(it))
        };
        match self {
            Self::Profile => has(pattern!(r#"^\s*\{\s*"format":\s*"dynamis-profile""#)),
            Self::SampleProfile => {
                has(pattern!(r"^\S+:\d+:\d+\r?\n +\d")) || Format::of(path).is_ok_and(|it| it == Format::LlvmSample)
            }
            Self::AutoFdoProfile => start.starts_with("adcg"),
            Self::BoltProfile => is_all(pattern!(r"^\d \S+ [0-9a-f]+ \d \S+ [0-9a-f]+ \d+ \d+$")),
            // A damaged one starts with its header. A page that merely quotes one neither does that nor parses.
            Self::Forecast => {
                has(pattern!(r"(?i)^(\s*(#|<{7}).*\n)*\s*dynamis-forecast\b"))
                    || !dynamis_analyzer::is_source(path) && Forecast::parse(start).is_ok()
            }
            Self::Steps => has(pattern!(r#"^\s*\{\s*"schema":\s*\d+,\s*"domain""#)),
            Self::Report => has(pattern!(r"(?s)^\s*<!DOCTYPE html>.*: predicted profile</title>")),
            Self::FoldedStacks => {
                is_all(pattern!(r"^[^\s#].* \d+$")) && (start.contains(';') || has(pattern!(r"^\S+ \d+\s*$")))
            }
            Self::Chart => has(pattern!(r"(?s)^<svg.*Hits among the true top")),
            Self::Truth => Truth::is_table(start),
            Self::Weights => has(pattern!("^# Written by `dynamis train`")),
            // A bare name could be taken for a preset's.
            Self::Policy => absolute(path).is_ok_and(|path| PolicyFile::read(&path).is_ok()),
            Self::Trace => start.starts_with("dynamis-trace\0"),
            Self::Names => is_all(pattern!(r"^([\w$.:~@?]+([<({].*)?|.*\boperator\b.*|[<(].*[>)]::.*)(\t.*)?$")),
            Self::LinkerScript => has(pattern!(r"^SECTIONS \{\s+\.text\.ordered ")),
            Self::Clusters => has(pattern!(r"^v1\r?\n([mf] |$)")),
            Self::Placement => has(pattern!(r#"^\s*\{\s*"version":\s*\d+,\s*"placement""#)),
            Self::ManPage => has(pattern!(r#"(?m)^\.TH "?dynamis"#)),
        }
    }
}
