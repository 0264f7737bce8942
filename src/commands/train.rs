//! `dynamis train`: learns the predictor's weights from the corpus's measured runs.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use dynamis_analyzer::{BlockWeights, Options};
use dynamis_evaluation::corpus;
use dynamis_evaluation::corpus::CorpusArgs;
use dynamis_pipeline::outputs::{Kind, ensure_folder, ensure_replaceable};
use dynamis_spec_harness::corpus::Entry;
use dynamis_training::{LEAST_PROGRAMS, Run, Trainer};

use super::Outcome;

/// Each fold costs a whole training.
const FOLDS: usize = 8;

#[derive(clap::Args)]
#[command(mut_arg("workload", |workload| workload.default_value("all")))]
#[command(mut_arg("held_out", |folder| folder.help("Also write DIR/NAME.tsv for each program, trained without it or any program that shares code with it")))]
pub struct Args {
    #[command(flatten)]
    choice: CorpusArgs,
    /// The weights to write, for --weights
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
}

pub fn run(args: Args) -> Result<Outcome> {
    ensure_replaceable(&args.output, Kind::Weights)?;
    let entries = args.choice.entries(|_| true)?;
    if let Some(folder) = &args.choice.held_out {
        ensure_folder(folder)?;
        entries.iter().try_for_each(|entry| ensure_replaceable(&held_out(folder, &entry.name), Kind::Weights))?;
    }
    ensure!(
        entries.len() >= LEAST_PROGRAMS,
        "training needs at least {LEAST_PROGRAMS} programs, since a feature that fewer have gets no weight. \
         Name more with --programs or --manifest"
    );
    let choice = CorpusArgs { held_out: None, ..args.choice.clone() };
    let (programs, completeness) = corpus::for_each(&entries, |entry| measured_runs(entry, &choice))?;
    let runs: Vec<_> = programs.into_iter().flatten().collect();
    let trainer = Trainer::new(&runs);
    dynamis_files::write(&args.output, trainer.train(|_| false).to_string())?;
    eprintln!("Wrote {}, from {} runs.", args.output.display(), runs.len());
    if let Some(folder) = &args.choice.held_out {
        for (fold, left_out) in folds(&entries).iter().enumerate() {
            eprintln!("Fold {}: training without {}", fold + 1, left_out.join(", "));
            let weights = trainer.train(|name| left_out.contains(&name)).to_string();
            left_out.iter().try_for_each(|name| dynamis_files::write(&held_out(folder, name), &weights))?;
        }
    }
    completeness.map(|()| Outcome::Done)
}

/// Programs that share code are in one fold. Of a few programs, each is left out alone.
fn folds(entries: &[Entry]) -> Vec<Vec<&str>> {
    let mut families: Vec<Vec<&Entry>> = Vec::new();
    for entry in entries {
        let is_kin = |family: &mut Vec<&Entry>| family.iter().any(|other| entry.shares_code_with(other));
        let family = families.extract_if(.., is_kin).flatten().chain([entry]).collect();
        families.push(family);
    }
    let fold = |first| families.iter().skip(first).step_by(FOLDS).flatten().map(|entry| &entry.name[..]).collect();
    (0..FOLDS.min(families.len())).map(fold).collect()
}

fn held_out(folder: &Path, name: &str) -> PathBuf {
    folder.join(format!("{name}.tsv"))
}

fn measured_runs(entry: &Entry, choice: &CorpusArgs) -> Result<Vec<Run>> {
    let prepared = entry.prepare()?;
    eprintln!("{}: reading its measured runs", entry.name);
    let run = |workload| {
        let options = Options { weights: BlockWeights::Measured(prepared.counters(workload)?), ..Options::default() };
        let program = corpus::analyze(&prepared, &options)?.program;
        let workload = choice.prediction_args(&prepared, workload)?.workload()?;
        Ok(Run::new(entry.name.clone(), program, workload))
    };
    choice.workloads(entry)?.into_iter().map(run).collect()
}
