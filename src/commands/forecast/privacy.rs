//! Sets up the gate from the flags, the user's settings and the last forecast, and says what it keeps back.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use dynamis_analyzer::Analysis;
use dynamis_pipeline::gate::{Gate, Recorded, has_file_matching};
use dynamis_project::{SETTINGS_FILE, Settings, marked_root};
use dynamis_prompts::{Clearance, Reason};
use dynamis_toolchain::{is_build_folder, real_path};

#[derive(clap::Args)]
pub struct PrivacyArgs {
    /// Keep files out of every prompt, by a pattern as in .gitignore; may be repeated
    #[arg(long, value_name = "PATTERN")]
    exclude: Vec<String>,
    /// Hide the program's name, comments, strings and identifiers from the model
    #[arg(long, alias = "anonymize")]
    anonymise: bool,
}

pub struct Privacy {
    pub gate: Gate,
    pub clearance: Clearance,
    pub anonymise: bool,
}

impl PrivacyArgs {
    /// What the forecast at `path` kept back stays back, whether it is being updated or replaced.
    pub fn decide(&self, analysis: &Analysis, settings: &Settings, path: &Path) -> Result<Privacy> {
        let Analysis { program, root, folder, .. } = analysis;
        let recorded = Recorded::read(path)?;
        let without_patterns = Gate::new(root, Vec::new()).clear(program, folder)?;
        let matches = |pattern: &str| has_file_matching(&without_patterns, program, root, pattern);
        let mut exclude = Vec::new();
        for pattern in recorded.exclude.iter().chain(&settings.own_exclude).chain(&self.exclude) {
            let mut readings = vec![pattern.clone()];
            if let Some(moved) = from_root(pattern, root, folder)
                && matches(&moved)?
            {
                readings.push(moved);
            }
            // A mistyped pattern would send what it was meant to keep back.
            ensure!(
                !self.exclude.contains(pattern) || readings.len() > 1 || matches(pattern)?,
                "--exclude {pattern} matches no file of the program. Give it relative to {}, as in .gitignore",
                root.display()
            );
            exclude.retain(|other| !readings.contains(other));
            exclude.extend(readings);
        }
        // In a part of the project, it is no surprise that a pattern matches nothing.
        for pattern in Settings::exclusions_in(&root.join(SETTINGS_FILE))?.iter().filter(|_| root == folder) {
            if !matches(pattern)? {
                eprintln!("note: exclude = {pattern:?} in dynamis.toml matches no file of the program");
            }
        }
        if recorded.exclude.iter().any(|pattern| !self.exclude.contains(pattern)) {
            eprintln!(
                "note: keeping to the exclusions that {} records. Delete a line `exclude` to end one",
                path.display()
            );
        }
        let anonymise = self.anonymise || settings.anonymise;
        if recorded.anonymised && !anonymise {
            eprintln!("note: anonymising, as {} did. Delete its line `anonymised` to stop", path.display());
        }
        let gate = Gate::new(root, exclude);
        let clearance = gate.clear(program, folder)?;
        note_withheld(&clearance, analysis);
        Ok(Privacy { gate, clearance, anonymise: anonymise || recorded.anonymised })
    }
}

/// A compile database that was merely found must not lead the prompts to another project.
pub fn ensure_named(analysis: &Analysis, paths: &[PathBuf]) -> Result<()> {
    let [named] = paths else { return Ok(()) };
    let named = real_path(named);
    let is_its_build = || {
        is_build_folder(&named)
            && named.starts_with(&analysis.root)
            && marked_root(&named).is_none_or(|root| root == analysis.root)
    };
    ensure!(
        !named.is_dir() || named == analysis.folder || is_its_build(),
        "nothing was sent: the compile database in {} is about {}. Name that database itself, or add --no-build",
        named.display(),
        analysis.folder.display()
    );
    Ok(())
}

/// A pattern with a path in it may be meant relative to the folder that was named.
fn from_root(pattern: &str, root: &Path, folder: &Path) -> Option<String> {
    let way = folder.strip_prefix(root).ok()?.to_str().filter(|way| !way.is_empty())?;
    let way: String = way.chars().flat_map(|c| r"*?[]{}".contains(c).then_some('\\').into_iter().chain([c])).collect();
    let (sign, path) = pattern.split_at(usize::from(pattern.starts_with('!')));
    let inside = path.trim_start_matches("./").trim_start_matches('/');
    path.trim_end_matches('/').contains('/').then(|| format!("{sign}/{way}/{inside}"))
}

fn note_withheld(clearance: &Clearance, analysis: &Analysis) {
    let mut by_reason = BTreeMap::<&Reason, Vec<&String>>::new();
    for (file, reason) in clearance.withheld.iter().filter(|(file, _)| analysis.program.source(file).is_some()) {
        by_reason.entry(reason).or_default().push(file);
    }
    for (reason, files) in by_reason {
        let more = if files.len() > 1 { format!(" and {} more", files.len() - 1) } else { String::new() };
        let advice = match reason {
            Reason::Excluded { .. } => String::new(),
            Reason::Outside => format!(", whose root is {}", analysis.root.display()),
            Reason::Private => ". --exclude '!cargo-deps/NAME/' lets one in".into(),
            Reason::Hidden | Reason::Ignored => ". --exclude '!PATTERN' lets source in".into(),
        };
        eprintln!("note: no prompt shows {}{more}: {reason}{advice}", files[0]);
    }
}
