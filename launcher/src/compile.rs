//! A command that compiles: it runs once with the samples of its sources or, if that cannot be, as it was given.

use std::fs::File;
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::process::{ExitCode, ExitStatus, Output};

use anyhow::{Context, Result};
use dynamis_handover::SampleProfile;
use dynamis_project::LayoutExtent;
use dynamis_toolchain::driver::{Action, CodegenOptions, Source};

use crate::call::Call;
use crate::compilers::{self, Compiler, GraphCommand, Handover, PROFILE_DESCRIPTOR, Request};
use crate::counts::Origins;
use crate::inputs::{Inputs, Overrides};
use crate::records::{Effect, NOT_OPTIMISED, OWN_PROFILE, Outcome, Recorder, UnitRecord};
use crate::store::Store;
use crate::unit::{Obstacle, Plan, Unit};
use crate::{depfile, process};

/// Flags that make the command print on standard output, where the read-back would be.
const PRINTING: &[&str] =
    &["-M", "-t", "--trace", "--verbose", "--version", "--print-map", "--print-memory-usage", "--cref"];

/// One source of the command.
pub struct Job<'a> {
    pub source: Source<'a>,
    pub inputs: Inputs,
    pub plan: Option<Plan>,
    pub record: UnitRecord,
}

/// The sources of one command, planned.
pub struct Compilation<'a> {
    call: &'a Call,
    store: &'a Store,
    pub compiler: Option<&'static dyn Compiler>,
    pub jobs: Vec<Job<'a>>,
}

pub fn run(call: &Call) -> Result<ExitCode> {
    let Ok(store) = Store::open() else { return call.run_unchanged().map(process::exit_code) };
    let mut compilation = Compilation::plan(call, &store)?;
    let status = compilation.run(&[])?;
    if status.success() {
        compilation.record();
    }
    Ok(process::exit_code(status))
}

impl<'a> Compilation<'a> {
    pub fn plan(call: &'a Call, store: &'a Store) -> Result<Self> {
        let (compiler, overrides) = (compilers::of(call.compiler()), Overrides::from_environment()?);
        let choices = CodegenOptions::of(&call.invocation);
        let job = |source: Source<'a>| {
            let command = call.compile_command(source);
            let inputs = Inputs::of_command(&command, &overrides)?;
            let plain = |cause: &str| (Outcome::Plain(cause.into()), None);
            let (outcome, plan) = match (compiler, call.text_of(source)) {
                _ if !source.is_c_or_cxx() => (Outcome::NothingToCount, None),
                (None, _) => plain(&format!("{} is neither clang nor GCC", call.compiler().display())),
                _ if choices.own_profile => plain(OWN_PROFILE),
                _ if overrides.instrument => (Outcome::Instrumented, None),
                _ if !choices.optimises => plain(NOT_OPTIMISED),
                (_, None) => plain("its source is not a regular file, so it can be read only once"),
                (Some(compiler), Some(text)) => {
                    let input = call.input.as_ref().filter(|_| source.path == "-");
                    let graphs = compiler.takes_counters(call).then(|| GraphCommand::new(&command)).flatten();
                    match (Unit { command: &command, compiler, inputs: &inputs, input, graphs }).plan(&text, store)? {
                        Ok(plan) => (if plan.is_cold { Outcome::Cold } else { Outcome::NothingToCount }, Some(plan)),
                        Err(Obstacle(cause)) => plain(&cause),
                    }
                }
            };
            let origins = plan.as_ref().map_or_else(Origins::default, |plan| plan.origins.clone());
            Ok(Job { source, record: UnitRecord::new(command, outcome, origins, &inputs), inputs, plan })
        };
        Ok(Self { call, store, compiler, jobs: call.invocation.sources().map(job).collect::<Result<_>>()? })
    }

    /// Runs the command, with `link_flags` too if they do no harm.
    pub fn run(&mut self, link_flags: &[String]) -> Result<ExitStatus> {
        let call = self.call;
        let status = match self.compiler {
            Some(compiler) if self.jobs.iter().any(|job| job.record.outcome == Outcome::Instrumented) => {
                instrument(call, compiler)?
            }
            Some(compiler) => match handover(
                call,
                compiler,
                self.jobs.iter().filter_map(|job| Some((job.plan.as_ref()?, &job.inputs))),
                self.store,
            ) {
                Ok(Some((handover, samples))) => self.run_profiled(compiler, &handover, &samples, link_flags)?,
                Ok(None) => call.run_unchanged()?,
                Err(cause) => self.decline(&format!("{cause:#}")).call.run_unchanged()?,
            },
            None => call.run_unchanged()?,
        };
        for job in self.jobs.iter().filter(|job| status.success() && job.plan.is_some()) {
            call.invocation.depfile_of(job.source.path).inspect(|path| depfile::amend(path, &job.inputs.files(), None));
        }
        Ok(status)
    }

    fn run_profiled(
        &mut self,
        compiler: &dyn Compiler,
        handover: &Handover,
        samples: &SampleProfile,
        link_flags: &[String],
    ) -> Result<ExitStatus> {
        let call = self.call;
        let prints =
            call.invocation.linker_arguments().any(|flag| PRINTING.contains(&flag) || flag.starts_with("--print"))
                || call.invocation.values_of("-MF").any(|file| file == "-" || file.starts_with("/dev/"));
        let offers = self.jobs.iter().filter_map(|job| job.plan.as_ref()).any(|plan| !plan.offered().is_empty());
        let read_back = if prints || !offers { &[][..] } else { &handover.read_back_flags };
        let flags = [&handover.flags, read_back, link_flags].concat();
        let mut output = attempt(call, handover, &flags, &call.arguments)?;
        if process::was_interrupted(output.status) {
            return Ok(output.status);
        }
        let said = dynamis_files::decode(&output.stderr);
        if !output.status.success() || compiler.optimiser_warnings().iter().any(|name| said.contains(name)) {
            // The user is shown what their own command says, and that decides whether the build goes on.
            let plain = call.run_unchanged()?;
            if !plain.success() {
                return Ok(plain);
            }
            output = attempt(call, handover, &[&flags, &["-w".into()][..]].concat(), &call.arguments)?;
            if !output.status.success() {
                self.decline(&format!("the compiler refused the profile: {}", process::diagnostic(&output)));
                return Ok(call.attempt(&[], &call.arguments)?.output()?.status);
            }
        } else {
            process::show(if read_back.is_empty() { &output.stdout } else { &[] }, &output.stderr);
        }
        let applied = compiler.read_back(&dynamis_files::decode(&output.stdout), samples);
        for job in &mut self.jobs {
            let Some(offered) = job.plan.as_ref().map(Plan::offered).filter(|it| !it.is_empty()) else { continue };
            let effects = offered.into_iter().map(|(symbol, offered)| {
                let applied = applied.get(&symbol).map_or(0, |&count| count.min(offered));
                (symbol, Effect { offered, applied })
            });
            job.record.outcome =
                if read_back.is_empty() { Outcome::NotReadBack } else { Outcome::Applied(effects.collect()) };
        }
        Ok(output.status)
    }

    fn decline(&mut self, cause: &str) -> &Self {
        self.jobs
            .iter_mut()
            .filter(|job| job.plan.is_some())
            .for_each(|job| job.record.outcome = Outcome::Plain(cause.into()));
        self
    }

    /// Returns the key of each source's record.
    pub fn record(self) -> Vec<String> {
        let (recorder, invocation) = (Recorder::new(self.store), &self.call.invocation);
        let is_link = invocation.action() == Action::Link;
        let record = |Job { source, inputs, plan, mut record }: Job| {
            if inputs.layout() == Some(LayoutExtent::Blocks) {
                record.snapshot = plan.and_then(|plan| plan.snapshot);
            }
            let output = if is_link { invocation.linked_file().into() } else { invocation.object_of(source.path) };
            recorder.unit(record, &self.call.path(&output), is_link.then_some(source.path))
        };
        self.jobs.into_iter().map(record).collect()
    }
}

pub fn instrument(call: &Call, compiler: &dyn Compiler) -> Result<ExitStatus> {
    let flags: Vec<_> = compiler.instrumenting_flags().iter().map(|flag| flag.to_string()).collect();
    let mut command = call.command(&flags, &call.arguments)?;
    command.status().with_context(|| process::cannot_run(&command))
}

/// One profile serves all sources of a command. `None` if they need no flag of ours.
pub fn handover<'a>(
    call: &Call,
    compiler: &dyn Compiler,
    plans: impl Iterator<Item = (&'a Plan, &'a Inputs)> + Clone,
    store: &Store,
) -> Result<Option<(Handover, SampleProfile)>> {
    let Some((first, inputs)) = plans.clone().next() else { return Ok(None) };
    let mut samples = SampleProfile::default();
    plans
        .clone()
        .flat_map(|(plan, _)| plan.samples.0.clone())
        .for_each(|(symbol, function)| samples.add(symbol, function));
    let is_accurate = plans.clone().all(|(plan, _)| plan.is_accurate);
    let counters: Vec<_> = plans.clone().filter_map(|(plan, _)| plan.counters.as_ref()).collect();
    if !counters.is_empty() {
        // GCC takes one kind of profile at a time.
        samples.0.clear();
    } else if samples.0.is_empty() && !is_accurate {
        return Ok(None);
    }
    let (goal, layout, choices) = (inputs.goal(), inputs.layout(), CodegenOptions::of(&call.invocation));
    let request = Request {
        samples: &samples,
        counters: &counters,
        is_accurate,
        is_estimate: first.is_estimate,
        goal,
        layout,
        choices,
    };
    Ok(Some((compiler.hand_over(call, &request, store)?, samples)))
}

fn attempt(call: &Call, handover: &Handover, flags: &[String], arguments: &[String]) -> Result<Output> {
    let mut command = call.attempt(flags, arguments)?;
    let profile = handover.open_profile.as_ref().map(File::open).transpose()?;
    if let Some(descriptor) = profile.as_ref().map(File::as_raw_fd) {
        let duplicate = move || {
            // SAFETY: `dup2` is safe between fork and exec, and `profile` stays open until the command has run.
            unsafe { libc::dup2(descriptor, PROFILE_DESCRIPTOR) };
            Ok(())
        };
        // SAFETY: the closure only calls `dup2`.
        unsafe { command.pre_exec(duplicate) };
    }
    command.output().with_context(|| process::cannot_run(&command))
}
