//! `dynamis build`: runs the user's build once with the launcher in place, and sums up.

mod hooked;
mod saved;

use std::env;
use std::path::{Path, PathBuf, absolute};

use anyhow::{Context, Result, ensure};
use dynamis_launcher::hook::cmake::Tree;
use dynamis_launcher::records::{Entry, Recorder};
use dynamis_launcher::{Overrides, Store, check_inputs, match_profile};
use dynamis_model::Hotness;
use dynamis_pipeline::prediction::PredictionArgs;
use dynamis_pipeline::source::SourceArgs;
use dynamis_pipeline::{recorded, runs};
use dynamis_placement::PolicyFile;
use dynamis_predictor::{CompilerProfile, claims_of_runs};
use dynamis_profile::{ProfileFile, read_profile, write_profile};
use dynamis_project::{BuildSettings, Goal, LayoutExtent, named_forecast, root_of};

use super::Outcome;
use super::summary::ReportArgs;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  dynamis build -- make -j8
  dynamis build --strict -- cmake --build out
  dynamis build --instrument -- make
  dynamis build -- cargo build --release")]
pub struct Args {
    /// The project's source folder [default: found upwards from each source]
    #[arg(long, value_name = "PATH")]
    root: Option<PathBuf>,
    #[command(flatten)]
    report: ReportArgs,
    /// What to optimise for [default: speed]
    #[arg(long, value_enum)]
    goal: Option<Goal>,
    /// What to put in order [default: functions where no section need be renamed, or blocks with --policy]
    #[arg(long, value_enum, ignore_case = true)]
    layout: Option<LayoutExtent>,
    /// Steers the layout of blocks: a policy file, or one of the presets default, propeller, clang and search
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// Build with the compiler's counters, for `dynamis record`
    #[arg(long, conflicts_with_all = ["profile", "save", "goal", "layout", "policy"])]
    instrument: bool,
    /// Use this profile, measured or saved, in place of the forecast
    #[arg(long, value_name = "FILE")]
    profile: Option<PathBuf>,
    /// Let the forecast fill in what --profile lacks: everything if the file is missing
    #[arg(long, requires = "profile")]
    fallback: bool,
    /// For --save: where the work starts, as NAME or FILE:NAME. A build counts every exported function as an entry
    #[arg(long = "entry", value_name = "NAME")]
    entries: Vec<String>,
    #[command(flatten)]
    prediction: PredictionArgs,
    /// Changes nothing: the command always runs once
    #[arg(long, hide = true)]
    one_pass: bool,
    /// Write the profile and the order to this folder, and print the flags that apply them; needs no command
    #[arg(long, value_name = "DIR")]
    save: Option<PathBuf>,
    /// Take Dynamis out of this CMake build folder again
    #[arg(long, value_name = "DIR", exclusive = true)]
    unhook: Option<PathBuf>,
    /// The build, as you would run it yourself
    #[arg(last = true, value_name = "COMMAND", required_unless_present_any = ["save", "unhook"])]
    command: Vec<String>,
}

pub fn run(args: Args) -> Result<Outcome> {
    if let Some(folder) = &args.unhook {
        let tree = Tree::at(folder)
            .with_context(|| format!("{} has no CMakeCache.txt. Name the build folder", folder.display()))?;
        let state = if tree.unhook()? { "no longer has" } else { "did not have" };
        eprintln!("{} {state} the launcher of `dynamis build`.", folder.display());
        return Ok(Outcome::Done);
    }
    if !args.entries.is_empty() && args.save.is_none() {
        eprintln!("note: --entry counts only with --save. Give it to `dynamis forecast`, whose file the build reads");
    }
    let store = Store::open()?;
    let (recorder, folder) = (Recorder::new(&store), args.folder()?);
    let overrides = args.overrides(&root_of(&folder), &store)?;
    args.save.as_deref().map(saved::ensure_replaceable).transpose()?;
    check_inputs(&folder, &overrides)?;
    let (mut outcome, mut binary) = (Outcome::Done, args.report.targets.first().cloned());
    if !args.command.is_empty() {
        let entries = hooked::run(&args.command, &overrides, &store)?;
        outcome = args.report.after_build(&entries, &folder, &recorder)?;
        let largest =
            entries.iter().filter(|it| it.is_intact()).filter_map(Entry::linked).max_by_key(|link| link.units.len());
        binary = binary.or(largest.map(|link| link.output.clone()));
    }
    if let Some(saved_in) = &args.save {
        let (contents, for_compiler) = args.whole_profile(&folder, &overrides)?;
        saved::write(&contents, &for_compiler, args.goal.unwrap_or_default(), binary.as_ref(), &absolute(saved_in)?)?;
    }
    Ok(outcome)
}

impl Args {
    fn folder(&self) -> Result<PathBuf> {
        let Some(root) = &self.root else { return env::current_dir().context("cannot find the current folder") };
        let real = root.canonicalize().ok().filter(|real| real.is_dir());
        real.with_context(|| format!("cannot use {} as --root. Name the project's source folder", root.display()))
    }

    /// Finds a mistake before the build has taken its time.
    fn overrides(&self, root: &Path, store: &Store) -> Result<Overrides> {
        ensure!(
            self.policy.is_none() || self.layout.is_none_or(|layout| layout == LayoutExtent::Blocks),
            "--policy steers only --layout blocks. Drop one of the two"
        );
        self.policy.as_deref().map(PolicyFile::read).transpose()?;
        let PredictionArgs { input, forecast, no_forecast, answer, weights, .. } = &self.prediction;
        self.prediction.workload()?;
        let real = |path: &Option<PathBuf>| {
            let real = |path: &PathBuf| {
                path.canonicalize().with_context(|| format!("cannot read {}. Check the path", path.display()))
            };
            path.as_ref().map(real).transpose()
        };
        let policy = real(&self.policy).unwrap_or(self.policy.clone());
        Ok(Overrides {
            settings: BuildSettings { goal: self.goal, layout: self.layout, policy, input: input.clone() },
            root: real(&self.root)?,
            forecast: real(&forecast.clone().or(named_forecast().filter(|_| !no_forecast && answer.is_none())))?,
            no_forecast: *no_forecast,
            answer: real(answer)?,
            profile: self.profile.as_deref().map(|path| self.import(path, root, store)).transpose()?.flatten(),
            fallback: self.fallback,
            weights: real(weights)?,
            instrument: self.instrument,
        })
    }

    /// Every compile reads the profile, so it is converted once.
    fn import(&self, path: &Path, root: &Path, store: &Store) -> Result<Option<(PathBuf, String)>> {
        match runs::read(path, None, root) {
            Ok(profile) => {
                let scratch = store.scratch_folder()?;
                write_profile(&scratch.path().join("profile"), &profile.into())?;
                let kept = store.keep(&std::fs::read(scratch.path().join("profile"))?, "json")?;
                return Ok(Some((kept, path.display().to_string())));
            }
            Err(_) if self.fallback && !path.exists() => {
                eprintln!("note: {} is missing, so the counts are predicted", path.display())
            }
            Err(error) if self.fallback => eprintln!("warning: the counts are predicted, since {error:#}"),
            Err(error) => return Err(error),
        }
        Ok(None)
    }

    fn whole_profile(&self, folder: &Path, overrides: &Overrides) -> Result<(ProfileFile, CompilerProfile)> {
        let imported = overrides.profile.as_ref().map(|(path, _)| read_profile(path)).transpose()?;
        if let Some(imported) = imported.as_ref().filter(|_| !self.fallback) {
            let (hotness, profile) = (Hotness::of(&imported.profile), imported.profile.clone());
            return Ok((imported.clone(), CompilerProfile { profile, hotness }));
        }
        let is_linked =
            |target: &PathBuf| recorded::commands(folder, std::slice::from_ref(target)).is_ok_and(|it| !it.is_empty());
        let targets = self.report.targets.iter().filter(|target| is_linked(target)).cloned().collect();
        let analysis =
            SourceArgs { paths: vec![folder.into()], entries: self.entries.clone(), targets, ..SourceArgs::default() }
                .analyze()?;
        let mut claims = self.prediction.claims(&analysis)?;
        if let Some(ProfileFile { profile, .. }) = &imported {
            let counted = match_profile(&analysis.program, profile, 1.0);
            let measured = claims_of_runs(&analysis.program, &counted, &self.prediction.weights()?);
            if measured.changed > 0 {
                eprintln!("note: the profile is partly stale: {} changed and predicted", measured.changed);
            }
            claims = measured.claims.filled_from(claims);
        }
        let mut profile = self.prediction.or_settings(&analysis)?.predict_from(&analysis.program, &claims)?.profile;
        runs::fingerprint_from(&analysis.program, &mut profile);
        runs::without_machine_paths(&mut profile, &analysis.root);
        Ok((profile.into(), self.prediction.for_compiler(&analysis, &claims)?))
    }
}
