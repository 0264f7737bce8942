//! Scoring predictors, and the analyzer under them, on programs whose truth is known.
//! Internal to Dynamis: not a stable interface.

mod calibration;
pub mod corpus;
mod predictors;
pub mod report;
mod spec;
mod steps;
mod subjects;

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use dynamis_analyzer::{Analysis, BlockWeights};
use dynamis_model::{Metric, Profile};
use dynamis_pipeline::measured::LEAST_SHARE_FOUND;
use dynamis_pipeline::prediction::PredictionArgs;
use dynamis_sheet::Row;
use dynamis_sheet::Style::{Number, Percent};
use dynamis_spec_harness::score::{edges_found, line_overlap, score_analysis, score_branches, score_ranking};
use dynamis_spec_harness::statistics::median;
use dynamis_spec_harness::truth::Truth;

pub use predictors::{BuiltIn, Predictor};
pub use subjects::{CorpusSettings, score_corpus_program, score_path};

/// One program under one workload.
pub struct Subject<'a> {
    pub name: &'a str,
    pub workload: &'a str,
    /// Whether it is one of a suite, so that a folder of answers holds other programs' too.
    pub in_suite: bool,
    pub analysis: &'a Analysis,
    /// Analyses the program again, with weights on its branches.
    pub analyze_with: &'a dyn Fn(BlockWeights) -> Result<Analysis>,
    pub told: PredictionArgs,
    pub truth: Truth,
    /// A measured profile with lines or branches.
    pub detail: Option<Profile>,
    /// A measured profile with call edges.
    pub edges: Option<Profile>,
}

impl Subject<'_> {
    fn answers_in(&self, folder: &Path) -> Result<Vec<PathBuf>> {
        let files = crate::corpus::answers_in(folder, self.in_suite.then_some(self.name))?;
        ensure!(
            self.in_suite || !files.is_empty(),
            "{} holds no answers. Put one file in it for each",
            folder.display()
        );
        Ok(files)
    }
}

pub struct Settings {
    pub predictors: Vec<Predictor>,
    pub top: usize,
}

#[derive(Default)]
pub struct Scores {
    /// A row for each program, workload and predictor.
    pub predictions: Vec<Row>,
    /// A row for each program and workload.
    pub analyses: Vec<Row>,
    /// A row for each program, workload and predictor whose forecast is a phased one.
    pub steps: Vec<Row>,
}

impl FromIterator<Self> for Scores {
    fn from_iter<I: IntoIterator<Item = Self>>(parts: I) -> Self {
        let mut all = Self::default();
        for part in parts {
            all.predictions.extend(part.predictions);
            all.analyses.extend(part.analyses);
            all.steps.extend(part.steps);
        }
        all
    }
}

pub fn score(subject: &Subject, settings: &Settings) -> Result<Scores> {
    let labels = Row::default().text("program", "Program", subject.name).text("workload", "Workload", subject.workload);
    let analyses = vec![analysis_row(labels.clone(), subject, settings.top)?];
    let (mut predictions, mut steps) = (Vec::new(), Vec::new());
    for predictor in &settings.predictors {
        let labels = labels.clone().text("predictor", "Predictor", &predictor.name());
        steps.extend(steps::row(&labels, &predictor.files(subject)?, &subject.truth, settings.top)?);
        let repeats = predictor.profiles(subject)?;
        let rows: Vec<_> =
            repeats.iter().map(|profile| prediction_row(labels.clone(), profile, subject, settings.top)).collect();
        if !rows.is_empty() {
            let row = Row::summarise(&rows.iter().collect::<Vec<_>>(), median);
            predictions.push(row.number(
                "answers",
                "Answers",
                Number(0),
                (rows.len() > 1).then_some(rows.len() as f64),
            ));
        }
    }
    Ok(Scores { predictions: with_gaps_closed(predictions), analyses, steps })
}

/// How far each of these rows of one subject gets from LLVM's branch heuristics towards the best fixed choices.
fn with_gaps_closed(rows: Vec<Row>) -> Vec<Row> {
    let name = Predictor::BuiltIn(BuiltIn::Llvm).name();
    let Some(llvm) = rows.iter().find(|row| row.text_of("predictor") == name).cloned() else { return rows };
    let add = |row: Row, kind: &str| {
        let (key, best) = (format!("branch_{kind}"), row.number_of(&format!("branch_best_{kind}")));
        let ends = llvm.number_of(&key).zip(best).filter(|(start, best)| best > start);
        let closed = row.number_of(&key).zip(ends).map(|(own, (start, best))| (own - start) / (best - start));
        row.number(&format!("{key}_gap_closed"), "gap closed", Percent, closed)
    };
    rows.into_iter().map(|row| ["directions", "executions"].into_iter().fold(row, add)).collect()
}

fn prediction_row(mut row: Row, predicted: &Profile, subject: &Subject, top: usize) -> Row {
    for (metric, key, heading) in [(Metric::Calls, "calls", "Calls"), (Metric::Time, "time", "Time")] {
        let score = (subject.truth.total(metric) > 0.0).then(|| score_ranking(predicted, &subject.truth, metric, top));
        let needed = score.map(|score| score.functions_for_85_percent as f64);
        let needed_hits = score.map(|score| score.hits_for_85_percent as f64);
        let [needed_heading, needed_hits_heading] = if metric == Metric::Calls { ["85 % in", "hit"] } else { [""; 2] };
        row = row
            .number(&format!("{key}_hits"), &format!("{heading}: hits"), Number(1), score.map(|score| score.hits))
            .number(&format!("{key}_coverage"), "coverage", Percent, score.map(|score| score.coverage))
            .number(&format!("{key}_best_coverage"), "best", Percent, score.map(|score| score.best_coverage))
            .number(&format!("{key}_functions_for_85_percent"), needed_heading, Number(0), needed)
            .number(&format!("{key}_hits_for_85_percent"), needed_hits_heading, Number(1), needed_hits)
            .number(&format!("{key}_correlation"), "rho", Number(2), score.and_then(|score| score.correlation));
    }
    let detail = subject.detail.as_ref();
    let with_branches = detail.filter(|_| subject.analysis.program.from_compiler);
    let branches = with_branches.and_then(|it| score_branches(predicted, it));
    calibration::with_fields(row, predicted, with_branches)
        .number("line_overlap", "Lines", Percent, detail.and_then(|measured| line_overlap(predicted, measured)))
        .number("branch_directions", "Branches", Percent, branches.map(|score| score.directions))
        .number("branch_best_directions", "best", Percent, branches.map(|score| score.best_directions))
        .number("branch_directions_gap_closed", "gap closed", Percent, None)
        .number("branch_executions", "By runs", Percent, branches.map(|score| score.executions))
        .number("branch_best_executions", "best", Percent, branches.map(|score| score.best_executions))
        .number("branch_executions_gap_closed", "gap closed", Percent, None)
}

fn analysis_row(row: Row, subject: &Subject, top: usize) -> Result<Row> {
    let program = &subject.analysis.program;
    let metric = if subject.truth.total(Metric::Calls) > 0.0 { Metric::Calls } else { Metric::Time };
    let score = score_analysis(program, &subject.truth, metric, top);
    ensure!(
        score.weight_found >= LEAST_SHARE_FOUND,
        "the truth seems to be of another program: {} of its {} functions are in {}, and they hold {:.1} % of its \
         counts. Check the path of the sources, or measure this program",
        score.executed_found,
        score.executed,
        subject.analysis.root.display(),
        100.0 * score.weight_found.abs()
    );
    let edges = subject.edges.as_ref().and_then(|measured| edges_found(program, measured));
    Ok(row
        .number("executed_functions", "Executed functions", Number(0), score.executed as f64)
        .number("executed_found", "found", Percent, score.executed_found as f64 / score.executed as f64)
        .number("top_found", &format!("Top {top} found"), Number(1), score.top_found as f64)
        .number("call_edges_found", "Call edges found", Percent, edges)
        .number("median_indirect_targets", "Targets of the median indirect call", Number(1), score.median_targets))
}
