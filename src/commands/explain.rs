//! `dynamis explain`: why a function is, or is not, predicted hot.

use std::io::{self, Write};

use anyhow::{Result, bail};
use dynamis_forecast::{FunctionIndex, FunctionRef};
use dynamis_model::{FunctionId, Metric, Origin, Profile, Program};
use dynamis_pipeline::prediction::PredictionArgs;
use dynamis_pipeline::source::SourceArgs;
use dynamis_report::write_reasons;
use dynamis_sheet::roughly;

use super::Outcome;

const MATCHES_SHOWN: usize = 5;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    source: SourceArgs,
    #[command(flatten)]
    prediction: PredictionArgs,
    /// A name, a symbol, FILE:NAME or FILE:LINE
    #[arg(long, value_name = "NAME")]
    function: String,
}

pub fn run(args: Args) -> Result<Outcome> {
    let analysis = args.source.analyze()?;
    let program = &analysis.program;
    let mut functions = find(program, &args.function)?;
    let (prediction, workload) =
        (args.prediction.predict(&analysis)?, args.prediction.or_settings(&analysis)?.workload()?);
    let calls = |id: &FunctionId| prediction.profile.functions[id.index()].calls.unwrap_or(0.0);
    functions.sort_by(|a, b| calls(b).total_cmp(&calls(a)));
    let out = &mut io::stdout().lock();
    for &id in functions.iter().take(MATCHES_SHOWN) {
        write_standing(out, program, &prediction.profile, id)?;
        write_reasons(out, program, &prediction.profile, id, &prediction.explain(program, &workload, id))?;
        writeln!(out)?;
    }
    if functions.len() > MATCHES_SHOWN {
        writeln!(
            out,
            "{} colder functions have this name too. Choose one with FILE:LINE.",
            functions.len() - MATCHES_SHOWN
        )?;
    }
    Ok(Outcome::Done)
}

fn find(program: &Program, name: &str) -> Result<Vec<FunctionId>> {
    let found = FunctionIndex::new(program).find(&FunctionRef::parse(name));
    if found.is_empty() {
        let likeness = |other: &str| strsim::jaro_winkler(name, other);
        let names = program.own_functions().map(|(_, function)| &function.name);
        let nearest = names.max_by(|a, b| likeness(a).total_cmp(&likeness(b))).cloned().unwrap_or_default();
        bail!(
            "the program has no function `{name}`. The nearest name is `{nearest}`; `dynamis predict --top 0` lists them all"
        );
    }
    Ok(found)
}

fn write_standing(out: &mut impl Write, program: &Program, profile: &Profile, id: FunctionId) -> io::Result<()> {
    let (function, counts) = (&program[id], &profile.functions[id.index()]);
    writeln!(out, "{} ({}:{})", function.name, function.file, function.line)?;
    for (metric, name) in [(Metric::Calls, "calls"), (Metric::Time, "time")] {
        let ranking = profile.ranking(metric);
        if let Some(place) = ranking.iter().position(|ranked| ranked.function == id.index()) {
            writeln!(
                out,
                "  rank {} of {} by {name}, with {:.1} %",
                place + 1,
                ranking.len(),
                100.0 * ranking[place].share
            )?;
        }
    }
    let origin = |origin| if origin == Origin::Estimate { "the static estimate" } else { "the answer or forecast" };
    writeln!(out, "  {} calls, from {}", roughly(counts.calls.unwrap_or(0.0)), origin(counts.calls_origin))?;
    writeln!(out, "  its lines are from {}, with confidence {:.2}", origin(counts.lines_origin), counts.confidence)?;
    if function.traits.always_inline {
        writeln!(out, "  it is always inlined, so it is never called and its time counts as its callers'")?;
    }
    Ok(())
}
