//! Writes a forecast, but never over another kind of file or over a much better forecast.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use dynamis_analyzer::{Analysis, is_source};
use dynamis_forecast::{ANSWER_LIMIT, Forecast, StaleFunction, with_comments_of};
use dynamis_launcher::records::Recorder;
use dynamis_launcher::{Overrides, Store};
use dynamis_pipeline::freeze::freeze;
use dynamis_pipeline::outputs::Kind;
use dynamis_pipeline::prediction::PredictionArgs;
use dynamis_pipeline::{outputs, steps_file};
use dynamis_predictor::Weights;
use dynamis_prompts::Outcome;
use dynamis_toolchain::real_path;

/// A forecast is kept if the new one is less believable by more than this.
const MUCH_WORSE: f64 = 0.25;

/// The forecast that `path` holds, if it holds a sound one.
fn existing(path: &Path) -> Result<Option<Forecast>> {
    outputs::ensure_replaceable(path, Kind::Forecast)?;
    outputs::ensure_replaceable(&steps_file::beside(path), Kind::Steps)?;
    if !fs::metadata(path).is_ok_and(|found| found.is_file() && found.len() > 0) {
        return Ok(None);
    }
    Ok(Forecast::parse(&dynamis_files::read_text_within(path, ANSWER_LIMIT)?).ok())
}

/// A project has one forecast, so a run on a part of it must not throw away what was learned of the rest.
pub fn ensure_replaceable(path: &Path, analysis: &Analysis, named: &[PathBuf], is_update: bool) -> Result<()> {
    let Some(existing) = existing(path)? else { return Ok(()) };
    let named: Vec<_> = named.iter().map(|path| real_path(path)).collect();
    let is_database = named.iter().any(|path| path.is_file() && !is_source(path));
    let is_left_out = |stale: &StaleFunction| {
        let file = path.with_file_name(&stale.file);
        let is_named = named.iter().any(|path| real_path(&file).starts_with(path));
        stale.is_gone && !is_database && file.is_file() && !is_named && analysis.program.source(&stale.file).is_none()
    };
    let left_out: Vec<_> = existing.staleness(&analysis.program).functions.into_iter().filter(is_left_out).collect();
    ensure!(
        left_out.is_empty() || !is_update && left_out.iter().map(|stale| stale.share).sum::<f64>() <= 0.5,
        "{} is about files that these sources lack, such as {}. Name them too, or name another forecast with -o. \
         A folder with a dynamis.toml of its own has its own forecast",
        path.display(),
        left_out[0].file
    );
    Ok(())
}

/// Returns whether nothing is left to ask: no function has changed, though some may be gone.
pub fn update_without_model(earlier: &Forecast, analysis: &Analysis, path: &Path, dry_run: bool) -> Result<bool> {
    let program = &analysis.program;
    let staleness = earlier.staleness(program);
    if staleness.functions.is_empty() {
        eprintln!("{} is up to date.", path.display());
        return Ok(true);
    }
    // An update in the wrong folder, or with a part of the sources, would throw most of the forecast away.
    ensure!(
        staleness.functions.iter().filter(|stale| stale.is_gone).map(|stale| stale.share).sum::<f64>() <= 0.5,
        "most of {} is about functions that these sources lack. Check PATH, or make a new forecast without --update",
        path.display()
    );
    if !staleness.changed.is_empty() || earlier.functions.is_empty() {
        return Ok(false);
    }
    if !dry_run {
        save(earlier.with_claims(program, &earlier.match_to(program).claims), analysis, path)?;
    }
    let verb = if dry_run { "Would drop" } else { "Dropped" };
    eprintln!(
        "{verb} {} functions that are gone from {}. No model is needed.",
        staleness.functions.len(),
        path.display()
    );
    Ok(true)
}

/// Freezes what needs the whole program, and keeps the user's comments. An unchanged file keeps its time, so that
/// nothing is rebuilt.
pub fn save(mut forecast: Forecast, analysis: &Analysis, path: &Path) -> Result<Forecast> {
    let input = forecast.main_workload().map(String::from);
    let workload = PredictionArgs { input, ..PredictionArgs::default() }.or_settings(analysis)?.workload()?;
    freeze(&mut forecast, &analysis.program, &workload, Weights::built_in());
    let old = path.is_file().then(|| dynamis_files::read_text_within(path, ANSWER_LIMIT)).transpose()?;
    let text = with_comments_of(old.as_deref().unwrap_or_default(), &forecast.to_string());
    if old.as_ref() != Some(&text) {
        dynamis_files::write(path, text)?;
    }
    let outdate = |store: Store| Recorder::new(&store).outdate(&analysis.root, &Overrides::default(), None);
    if let Ok(outdated @ 1..) = Store::open().map(outdate) {
        eprintln!("note: the next build compiles again what Dynamis built with other counts (files: {outdated})");
    }
    Ok(forecast)
}

pub fn write(outcome: Outcome, model: &str, analysis: &Analysis, path: &Path) -> Result<()> {
    let program = &analysis.program;
    let Outcome { mut forecast, steps, requests, tokens, notes } = outcome;
    notes.iter().for_each(|note| eprintln!("note: {note}"));
    if !forecast.model.split(", ").any(|named| named == model) {
        forecast.model += &format!("{}{model}", if forecast.model.is_empty() { "" } else { ", " });
    }
    let credit = |forecast: &Forecast| (1.0 - forecast.doubt) * (1.0 - forecast.staleness(program).share);
    if existing(path)?.is_some_and(|existing| credit(&existing) > credit(&forecast) + MUCH_WORSE) {
        bail!(
            "the replies were too faulty (doubt {:.2}) to replace {}, which was kept. Try a stronger model, or name \
             another file with -o",
            forecast.doubt,
            path.display()
        );
    }
    let forecast = save(forecast, analysis, path)?;
    match steps {
        Some(steps) => steps_file::write(&steps_file::beside(path), &steps)?,
        // Steps of an earlier forecast would be taken for this one's.
        None => _ = fs::remove_file(steps_file::beside(path)),
    }
    let with_lines = forecast.functions.iter().filter(|function| !function.ranges.is_empty()).count();
    let contents = match forecast.functions.len() {
        0 => format!("a ranking of {} functions", forecast.by_calls.len().max(forecast.by_time.len())),
        counted => format!("the calls of {counted} functions and the lines of {with_lines}"),
    };
    eprintln!(
        "Wrote {contents} to {}. Replies: {}, with about {tokens} tokens in all.",
        path.display(),
        requests.len()
    );
    if forecast.doubt >= 0.05 {
        let doubt = 100.0 * forecast.doubt;
        eprintln!(
            "warning: the replies had faults, so the static estimate keeps {doubt:.0} % of the say. Try a stronger model"
        );
    }
    Ok(())
}
