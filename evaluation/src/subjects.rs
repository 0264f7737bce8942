//! Where subjects come from: a path with a measured profile, or the corpus.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use dynamis_analyzer::{Analysis, BlockWeights, Options};
use dynamis_measure::{Format, read_measured};
use dynamis_model::Profile;
use dynamis_pipeline::measured::{is_table, with_notes_shown};
use dynamis_pipeline::outputs::{Kind, ensure_replaceable};
use dynamis_pipeline::prediction::PredictionArgs;
use dynamis_pipeline::source::SourceArgs;
use dynamis_predictor::from_weights;
use dynamis_profile::{match_to_program, relative_to};
use dynamis_spec_harness::corpus::Entry;
use dynamis_spec_harness::truth::Truth;

use crate::corpus::{self, CorpusArgs};
use crate::{Scores, Settings, Subject, score, spec};

pub fn score_path(
    source: &SourceArgs,
    told: &PredictionArgs,
    truth_file: &Path,
    settings: &Settings,
) -> Result<Scores> {
    let analyze_with = |weights| source.analyze_with(weights);
    let (analysis, truth, measured) = if is_table(truth_file) {
        let truth = Truth::parse(truth_file, &dynamis_files::read_text(truth_file)?)?;
        (source.analyze()?, truth, None)
    } else {
        let measurement = read_measured(&[truth_file.into()], None)?;
        let has_counters = measurement.format == Format::LlvmInstrumented;
        let (mut profile, analysis) = (with_notes_shown(measurement).profile, source.analyze()?);
        relative_to(&mut profile, &analysis.root);
        let mut profile = match_to_program(&profile, &analysis.program).profile;
        let truth = Truth::of_profile(&profile);
        ensure!(
            !truth.functions.is_empty(),
            "{} has no counts on the sources in {}. Check that it is this program's, built with -g",
            truth_file.display(),
            analysis.root.display()
        );
        if has_counters && analysis.program.from_compiler {
            profile = from_weights(&analyze_with(BlockWeights::Measured(truth_file.into()))?.program);
        }
        (analysis, truth, Some((profile, has_counters)))
    };
    let subject = Subject {
        name: &name_of(&analysis),
        workload: "",
        in_suite: false,
        analysis: &analysis,
        analyze_with: &analyze_with,
        told: told.or_settings(&analysis)?,
        truth,
        // The edges that follow from counters are the analyzer's own, and prove nothing.
        edges: measured.clone().filter(|(_, has_counters)| !has_counters).map(|(profile, _)| profile),
        detail: measured.map(|(profile, _)| profile),
    };
    score(&subject, settings)
}

fn name_of(analysis: &Analysis) -> String {
    analysis.root.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

pub struct CorpusSettings<'a> {
    pub choice: &'a CorpusArgs,
    pub options: Options,
    /// Also measure lines and branches.
    pub detailed: bool,
    pub edges: bool,
    /// Measure the truth afresh, and write its tables under this folder.
    pub new_truth: Option<PathBuf>,
}

pub fn score_corpus_program(entry: &Entry, suite: &CorpusSettings, settings: &Settings) -> Result<Scores> {
    let workloads = suite.choice.workloads(entry)?;
    let program = entry.prepare()?;
    eprintln!("{}: scoring", entry.name);
    let analysis = corpus::analyze(&program, &suite.options)?;
    let analyze_with =
        |weights| corpus::analyze(&program, &Options { weights, no_build: false, ..suite.options.clone() });
    let is_spec = suite.choice.spec.is_some();
    let mut scores = Vec::new();
    for workload in workloads {
        let counters = || if is_spec { program.counters_at_speed(workload) } else { program.counters(workload) };
        let counted =
            || -> Result<Profile> { Ok(from_weights(&analyze_with(BlockWeights::Measured(counters()?))?.program)) };
        let truth = match &suite.new_truth {
            _ if is_spec => spec::calls_of(counters()?, &analyze_with(BlockWeights::default())?)?,
            None => program.truth(workload)?,
            Some(_) => Truth::of_profile(&program.callgrind_profile(workload)?),
        };
        if let Some(folder) = &suite.new_truth {
            let table = folder.join(&entry.name).join(format!("{}.tsv", workload.name));
            ensure_replaceable(&table, Kind::Truth)?;
            dynamis_files::write(&table, truth.to_table())?;
        }
        let subject = Subject {
            name: &entry.name,
            workload: &workload.name,
            in_suite: true,
            analysis: &analysis,
            analyze_with: &analyze_with,
            told: suite.choice.prediction_args(&program, workload)?,
            truth,
            detail: suite.detailed.then(counted).transpose()?,
            edges: suite.edges.then(|| program.callgrind_profile(workload)).transpose()?,
        };
        scores.push(score(&subject, settings)?);
    }
    let mut scores: Scores = scores.into_iter().collect();
    if is_spec {
        scores.predictions = scores.predictions.into_iter().map(|row| spec::beside_paper(row, settings.top)).collect();
    }
    Ok(scores)
}
