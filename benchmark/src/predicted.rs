//! The variants that this very executable makes, by the path that users take: a forecast is written once, and then
//! `dynamis build` runs with a cold cache.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;
use dynamis_analyzer::{Analysis, Options, analyze_commands};
use dynamis_forecast::Forecast;
use dynamis_pipeline::forecast_file::read_forecast;
use dynamis_pipeline::freeze::{Run, freeze, with_runs};
use dynamis_pipeline::prediction::PredictionArgs;
use dynamis_spec_harness::corpus::{Binary, BuildSettings, Kept, Prepared, RunSettings, cpu_seconds};
use dynamis_toolchain::{CompileCommand, Trust, real_path};

use crate::variant::{BuildOption, Predictor, Variant, name_of};
use crate::{Built, settings_for, trained_on};

pub struct Builder<'a> {
    program: &'a Prepared,
    told: PredictionArgs,
    /// With its CPU seconds.
    analysis: Option<(Analysis, f64)>,
}

impl<'a> Builder<'a> {
    pub fn new(program: &'a Prepared, told: PredictionArgs) -> Self {
        Self { program, told, analysis: None }
    }

    /// None if the program has no forecast and the variant needs one.
    pub fn build(
        &mut self,
        variant: Variant,
        predictor: Predictor,
        option: Option<BuildOption>,
    ) -> Result<Option<Built>> {
        let PredictionArgs { answer, forecast, weights, .. } = self.told.clone();
        let is_as_it_is = answer.is_some() || option == Some(BuildOption::AsIs);
        let (file, profile_seconds) = match predictor {
            Predictor::NoFile => (None, None),
            Predictor::Forecast if answer.is_none() && forecast.is_none() => return Ok(None),
            Predictor::Forecast if is_as_it_is => {
                (answer.clone().map(|it| ("--answer", it)).or(forecast.map(|it| ("--forecast", it))), None)
            }
            _ => self.forecast(variant, predictor).map(|kept| (Some(("--forecast", kept.path)), Some(kept.seconds)))?,
        };
        let files: Vec<_> = file.iter().cloned().chain(weights.map(|it| ("--weights", it))).collect();
        let mut flags: Vec<OsString> =
            files.iter().flat_map(|(flag, path)| [flag.into(), real_path(path).into()]).collect();
        flags.extend(file.is_none().then(|| "--no-forecast".into()));
        flags.extend(["--input".into(), self.told.input.clone().unwrap_or_default().into()]);
        let chosen: &[&str] = match option {
            None | Some(BuildOption::AsIs) => &[],
            Some(BuildOption::Size) => &["--goal", "size"],
            Some(BuildOption::NoLayout) => &["--layout", "none"],
            Some(BuildOption::Blocks) => &["--layout", "blocks"],
        };
        flags.extend(chosen.iter().map(OsString::from));
        let files = files.into_iter().map(|(_, path)| path).collect();
        let (binary, _) =
            self.launch(&variant.to_string(), flags, files, settings_for(self.program, variant, "-O2"))?;
        Ok(Some(Built { variant, binary, profile_seconds }))
    }

    /// Builds under `dynamis build`. Returns the command that runs Dynamis with that build's own cache, too.
    fn launch(
        &self,
        name: &str,
        flags: Vec<OsString>,
        mut files: Vec<PathBuf>,
        settings: BuildSettings,
    ) -> Result<(Binary, Vec<OsString>)> {
        files.push(env::current_exe()?);
        let key = (&flags, self.program.gcc.as_ref().map(|gcc| (&gcc.path, &gcc.version)));
        let cache = self
            .program
            .keep(&format!("cache-{name}"), &key, &files, |path: &Path| {
                anyhow::Ok(std::fs::create_dir_all(path).map(|()| 0.0)?)
            })?
            .path;
        let mut variable = OsString::from("DYNAMIS_CACHE_DIR=");
        variable.push(&cache);
        let dynamis: Vec<OsString> = vec!["env".into(), variable, env::current_exe()?.into()];
        let root = ["build".into(), "--root".into(), (&self.program.root).into()];
        let launcher = [&dynamis[..], &root, &flags, &["--".into()]].concat();
        // The cache's ending names what the binary is made from, so those from other weights or answers stay apart.
        let label = format!("{name}.{}", cache.extension().unwrap_or_default().display());
        Ok((self.program.build(&label, &BuildSettings { launcher, ..settings })?, dynamis))
    }

    /// With the CPU seconds of the build that was measured, and of its run.
    fn record(&self, variant: Variant, predictor: Predictor) -> Result<Kept> {
        let plain = settings_for(self.program, Variant { lto: false, ..variant }, "-O2");
        let (binary, dynamis) = match predictor {
            Predictor::Measured => self.launch("instrumented", vec!["--instrument".into()], Vec::new(), plain)?,
            _ => {
                // Valgrind 3.19 cannot read clang's DWARF 5.
                let with_lines = BuildSettings { flags: format!("{} -gdwarf-4", plain.flags), ..plain };
                (self.program.build("O2-g", &with_lines)?, vec![env::current_exe()?.into()])
            }
        };
        let (name, workload) = (format!("{}-run", name_of(predictor)), trained_on(self.program));
        let kept = self
            .program
            .keep(&name, &workload.run, &[binary.path.clone(), env::current_exe()?], |_| anyhow::Ok(0.0))?;
        let start = cpu_seconds();
        if !kept.path.is_file() {
            let record = [
                "record".into(),
                "--root".into(),
                (&self.program.root).into(),
                "-o".into(),
                (&kept.path).into(),
                "--".into(),
            ];
            self.program.run(&binary.path, workload, &RunSettings::under(dynamis.into_iter().chain(record)))?;
        }
        Ok(Kept { seconds: binary.build_seconds + cpu_seconds() - start, ..kept })
    }

    fn forecast(&mut self, variant: Variant, predictor: Predictor) -> Result<Kept> {
        // GCC's counters need their objects in place, and a measured forecast serves any compiler.
        let mut with_clang = self.program.clone();
        with_clang.gcc = None;
        let run = matches!(predictor, Predictor::Measured | Predictor::Callgrind)
            .then(|| Builder::new(&with_clang, self.told.clone()).record(variant, predictor))
            .transpose()?;
        let Self { program, told, analysis } = self;
        let stated = told.forecast.clone().filter(|_| predictor == Predictor::Forecast);
        let files =
            [Some(env::current_exe()?), told.weights.clone(), stated.clone(), run.as_ref().map(|run| run.path.clone())];
        let files: Vec<_> = files.into_iter().flatten().chain(told.input_files.clone()).collect();
        let commands = optimised(program.commands()?);
        program.keep(&name_of(predictor), &told.input, &files, |path: &Path| {
            eprintln!("{}: writing the forecast for {}", program.entry.name, name_of(predictor));
            let (Analysis { program, .. }, analysis_seconds) = match analysis {
                Some(done) => done,
                None => {
                    // The cache would hide what predicting costs.
                    let options = Options { no_cache: true, trust: Trust::RanBefore, ..Options::default() };
                    let start = cpu_seconds();
                    analysis.insert((analyze_commands(&program.root, &commands, &options)?, cpu_seconds() - start))
                }
            };
            let (start, weights) = (cpu_seconds(), told.weights()?);
            let mut forecast = stated.as_deref().map(read_forecast).transpose()?.unwrap_or_else(Forecast::default);
            if let Some(Kept { path, .. }) = &run {
                let profile = dynamis_profile::read_profile(path)?.profile;
                forecast = with_runs(&forecast, &[Run { path, profile, weight: 1.0 }], program, &weights)?.0;
            }
            freeze(&mut forecast, program, &told.workload()?, &weights);
            dynamis_files::write(path, forecast.to_string())?;
            Ok(*analysis_seconds + cpu_seconds() - start + run.as_ref().map_or(0.0, |run| run.seconds))
        })
    }
}

/// The commands that the launcher would record.
fn optimised(mut commands: Vec<CompileCommand>) -> Vec<CompileCommand> {
    let arguments = commands.iter_mut().flat_map(|command| &mut command.arguments);
    arguments.filter(|argument| *argument == "-O0").for_each(|argument| *argument = "-O2".into());
    commands
}
