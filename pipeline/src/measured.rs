//! Reads a profile of any format, for every command that takes one.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use anyhow::{Result, ensure};
use dynamis_analyzer::Analysis;
use dynamis_measure::{Measurement, read_measured};
use dynamis_model::Profile;
use dynamis_profile::{MatchedProfile, ProfileFile, match_to_program, relative_to};
use dynamis_spec_harness::truth::Truth;
use signal_hook::consts::SIGINT;

/// Enough of a file to hold a table's header.
const START_BYTES: u64 = 16 << 10;
/// If the program's functions hold less of a profile than this, the profile is another program's.
pub const LEAST_SHARE_FOUND: f64 = 0.1;
const NOTED_SHARE_FOUND: f64 = 0.9;

/// The sum of measured profiles, in the terms of the analysed program.
pub fn read_for_program(paths: &[PathBuf], binary: Option<&Path>, analysis: &Analysis) -> Result<ProfileFile> {
    let file = with_notes_shown(read_measured(paths, binary)?);
    Ok(ProfileFile { profile: matched(file.profile, &paths[0], analysis)?, ..file })
}

/// A truth table or a measured profile, in the terms of the analysed program.
pub fn read_truth(path: &Path, analysis: &Analysis) -> Result<Profile> {
    if is_table(path) {
        return matched(Truth::parse(path, &dynamis_files::read_text(path)?)?.to_profile(), path, analysis);
    }
    Ok(read_for_program(&[path.into()], None, analysis)?.profile)
}

fn matched(mut measured: Profile, path: &Path, analysis: &Analysis) -> Result<Profile> {
    relative_to(&mut measured, &analysis.root);
    let MatchedProfile { profile, matched_share } = match_to_program(&measured, &analysis.program);
    let (path, root, percent) = (path.display(), analysis.root.display(), 100.0 * matched_share);
    ensure!(
        matched_share >= LEAST_SHARE_FOUND,
        "{path} seems to be of another program: the functions in {root} hold {percent:.1} % of its counts. \
         Give the path of the measured program's sources"
    );
    if matched_share < NOTED_SHARE_FOUND {
        eprintln!("note: the functions in {root} hold only {percent:.0} % of the counts of {path}");
    }
    Ok(profile)
}

/// A pipe can be read only once, so it is taken for a table.
pub fn is_table(path: &Path) -> bool {
    let is_named_so =
        path.extension().is_some_and(|ending| ["tsv", "csv"].iter().any(|it| ending.eq_ignore_ascii_case(it)));
    if is_named_so || !path.is_file() {
        return !path.is_dir();
    }
    let mut start = Vec::new();
    File::open(path).and_then(|file| file.take(START_BYTES).read_to_end(&mut start)).is_ok()
        && Truth::is_table(&dynamis_files::decode(&start))
}

pub fn with_notes_shown(measurement: Measurement) -> ProfileFile {
    measurement.notes.iter().for_each(|note| eprintln!("note: {note}"));
    measurement.contents
}

/// Lets Ctrl-C stop the workload, such as a server, and not its recording. A second one stops Dynamis too.
pub fn outlive_interrupt() -> Result<()> {
    let interrupted = Arc::new(AtomicBool::new(false));
    signal_hook::flag::register_conditional_default(SIGINT, Arc::clone(&interrupted))?;
    signal_hook::flag::register(SIGINT, interrupted)?;
    Ok(())
}
