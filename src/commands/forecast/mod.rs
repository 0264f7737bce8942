//! `dynamis forecast`: asks a model, and keeps its answer up to date.

mod check;
mod dry_run;
mod offline;
mod output;
mod privacy;
mod workloads;

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use dynamis_analyzer::Analysis;
use dynamis_forecast::Forecast;
use dynamis_llm::{Request, Topic};
use dynamis_pipeline::forecast_file::read_forecast;
use dynamis_pipeline::gate::NamedBy;
use dynamis_pipeline::prompt_files::read_templates;
use dynamis_pipeline::source::SourceArgs;
use dynamis_project::{FORECAST_FILE, Settings, forecast_of, named_forecast};
use dynamis_prompts::{Job, Strategy};

use self::privacy::{Privacy, PrivacyArgs};
use self::workloads::WorkloadArgs;
use super::Outcome;
use crate::model_access::{ModelArgs, show_pending};

const BUDGET: usize = 400_000;
const CONTEXT: usize = 48_000;
const ROUNDS: usize = 2;
const MOST_REPEATS: usize = 100;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    source: SourceArgs,
    #[command(flatten)]
    workloads: WorkloadArgs,
    /// The forecast to write, update or check [default: $DYNAMIS_FORECAST, or dynamis.forecast in the root]
    #[arg(short, long, visible_alias = "forecast", value_name = "FILE")]
    output: Option<PathBuf>,
    /// deep predicts the lines of the hot functions; the others only rank functions [default: deep]
    #[arg(long, value_parser = PossibleValuesParser::new(Strategy::ALL.map(Strategy::name)).try_map(|name| strategy(&name)))]
    strategy: Option<Strategy>,
    /// The most tokens of all prompts and replies [default: 400000]
    #[arg(long, value_name = "TOKENS")]
    budget: Option<NonZeroUsize>,
    /// The most rounds in which deep reads source [default: 2]
    #[arg(long, value_name = "N")]
    rounds: Option<NonZeroUsize>,
    /// Ask for the ranking N times, and take the median [default: 1]
    #[arg(long, value_name = "N")]
    repeats: Option<NonZeroUsize>,
    #[command(flatten)]
    privacy: PrivacyArgs,
    /// A folder of prompt templates that replace the built-in ones
    #[arg(long, value_name = "DIR")]
    templates: Option<PathBuf>,
    /// Send a SPEC benchmark's source to a server or command, having checked that your licence allows it
    #[arg(long)]
    send_licensed: bool,
    /// Print the prompts and their sizes, and send nothing
    #[arg(long)]
    dry_run: bool,
    /// Ask only about the functions that have changed since the forecast was made
    #[arg(long, conflicts_with_all = ["strategy", "inputs", "weights"])]
    update: bool,
    #[command(flatten)]
    check: check::Args,
    #[command(flatten)]
    offline: offline::Args,
    #[command(flatten)]
    model: ModelArgs,
}

pub fn run(args: Args) -> Result<Outcome> {
    let analysis = args.source.analyze()?;
    let settings = Settings::load(&analysis.root)?;
    let found = if args.check.check || args.update || args.offline.is_asked() {
        forecast_of(&analysis.root)
    } else {
        named_forecast()
    };
    let path = args.output.clone().or(found).unwrap_or_else(|| analysis.root.join(FORECAST_FILE));
    if args.check.check {
        return check::run(&args.check, &settings, &read_forecast(&path)?, &analysis.program);
    }
    if args.offline.is_asked() {
        output::ensure_replaceable(&path, &analysis, &args.source.paths, true)?;
        return args.offline.run(&args.workloads, &analysis, &path).map(|()| Outcome::Done);
    }
    privacy::ensure_named(&analysis, &args.source.paths)?;
    let earlier = args.update.then(|| read_forecast(&path)).transpose()?;
    if args.update || !args.dry_run {
        output::ensure_replaceable(&path, &analysis, &args.source.paths, args.update)?;
    }
    ensure!(
        args.update || args.dry_run || !read_forecast(&path).is_ok_and(|existing| existing.is_measured()),
        "{} holds measured counts, which a model's would replace. Use --update for the functions that have changed, or \
         name another file with -o",
        path.display()
    );
    if let Some(earlier) = &earlier
        && output::update_without_model(earlier, &analysis, &path, args.dry_run)?
    {
        return Ok(Outcome::Done);
    }
    let mut job = args.job(&analysis, &settings, &path, earlier.as_ref())?;
    // A ranking is one answer, so it is updated by asking again.
    let earlier = earlier.filter(|earlier| !earlier.functions.is_empty());
    let is_licensed = is_spec_benchmark(&analysis.folder);
    if is_licensed {
        eprintln!("warning: this is a SPEC benchmark, and the prompts hold its source, which SPEC's licence restricts");
    }
    if args.dry_run {
        return dry_run::show(&job, earlier.as_ref());
    }
    let topic = args.topic(&job, &settings, earlier.as_ref());
    let access = args.model.connect(&settings, !args.source.no_cache, &topic)?;
    ensure!(
        !is_licensed || !access.may_leave_machine || args.send_licensed,
        "nothing was sent. Use a server on this machine, or add --send-licensed if your licence allows this model"
    );
    dry_run::announce(&job, earlier.as_ref());
    job.progress = &show_round;
    let asked = match &earlier {
        Some(earlier) => job.update(earlier, &*access.model),
        None => job.forecast(&*access.model),
    };
    match asked {
        Ok(outcome) => output::write(outcome, &access.name, &analysis, &path).map(|()| Outcome::Done),
        Err(dynamis_prompts::Error::Model(dynamis_llm::Error::Waiting(prompts))) => {
            show_pending(&prompts).map(|()| Outcome::CheckFailed)
        }
        Err(error) => Err(error.into()),
    }
}

impl Args {
    fn job<'a>(
        &self,
        analysis: &'a Analysis,
        settings: &Settings,
        path: &Path,
        earlier: Option<&Forecast>,
    ) -> Result<Job<'a>> {
        let number = |flag: Option<NonZeroUsize>, setting, default| flag.or(setting).map_or(default, usize::from);
        let repeats = number(self.repeats, settings.repeats, 1);
        ensure!(repeats <= MOST_REPEATS, "--repeats is at most {MOST_REPEATS}");
        let strategy = match (self.strategy, earlier, &settings.strategy) {
            (Some(strategy), ..) => strategy,
            (_, Some(earlier), _) => Strategy::named(&earlier.strategy).unwrap_or_default(),
            (.., Some(name)) => strategy(name).context("cannot use dynamis.toml")?,
            _ => Strategy::default(),
        };
        let Privacy { gate, clearance, anonymise } = self.privacy.decide(analysis, settings, path)?;
        let workloads = match earlier {
            Some(earlier) => self.workloads.of_forecast(earlier, &analysis.root, &gate)?,
            None => self.workloads.read(settings, &gate)?,
        };
        if let (None, Some(folder), true) = (&self.templates, &settings.templates, settings.project_chose_templates) {
            let advice = "cannot use templates of dynamis.toml. Name the folder with --templates";
            gate.admit(folder, NamedBy::Project).context(advice)?;
        }
        Ok(Job {
            program: &analysis.program,
            clearance,
            name: program_name(&analysis.folder),
            strategy,
            workloads,
            anonymise,
            budget: number(self.budget, settings.budget, BUDGET),
            context: self.model.context(settings).unwrap_or(CONTEXT),
            rounds: number(self.rounds, settings.rounds, ROUNDS),
            repeats,
            templates: read_templates(self.templates.as_ref().or(settings.templates.as_ref()).map(PathBuf::as_path))?,
            progress: &|_, _| (),
        })
    }

    /// Only what the user chose is in it, so that new defaults do not end an exchange that is under way.
    fn topic(&self, job: &Job, settings: &Settings, earlier: Option<&Forecast>) -> Topic {
        let workload = |workload: &dynamis_prompts::SampledWorkload| {
            (workload.description.clone(), dynamis_cache::key(workload.samples.iter().map(|sample| &sample.start)))
        };
        let choices = serde_json::json!([
            job.strategy.name(),
            job.workloads.iter().map(workload).collect::<Vec<_>>(),
            [&job.clearance.lasting_omissions(job.program), &self.source.entries],
            [job.anonymise, job.program.from_compiler],
            [self.budget.or(settings.budget).map(usize::from), self.model.context(settings), Some(job.repeats)],
            job.templates.overrides,
            earlier.map(Forecast::to_string),
        ]);
        let sources = job.program.sources.iter().map(|file| (file.path.clone(), dynamis_cache::key([&file.text])));
        Topic { choices: dynamis_cache::key([choices.to_string()]), sources: sources.collect() }
    }
}

fn strategy(name: &str) -> Result<Strategy> {
    let names = || Strategy::ALL.map(Strategy::name).join(", ");
    Strategy::named(name).with_context(|| format!("there is no strategy {name:?}. Choose one of {}", names()))
}

fn show_round(name: &str, requests: &[&Request]) {
    eprintln!("{name}: {}", dry_run::size(requests.iter().copied()));
}

/// The nearest folder whose name says something.
fn program_name(root: &Path) -> String {
    let mut folders = root.iter().rev().map(|folder| folder.to_string_lossy());
    folders.find(|name| !["src", "source", "build", "lib", "/"].contains(&&**name)).unwrap_or_default().into_owned()
}

fn is_spec_benchmark(root: &Path) -> bool {
    root.ancestors().any(|folder| folder.ends_with("benchspec") || folder.join("Spec/object.pm").is_file())
}
