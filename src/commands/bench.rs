//! `dynamis bench`: time and size against `-O2` and PGO.

use std::io::{Write, stdout};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::{ptr, thread};

use anyhow::{Context, Result, bail, ensure};
use clap::builder::RangedU64ValueParser;
use dynamis_benchmark::variant::{Recipe, Variant};
use dynamis_benchmark::{Built, Comparison, Measures, report, variant, workers};
use dynamis_evaluation::corpus;
use dynamis_evaluation::corpus::CorpusArgs;
use dynamis_sheet::Format;
use dynamis_spec_harness::corpus::{Entry, Prepared};
use dynamis_spec_harness::timing::MINIMUM_ROUNDS;
use dynamis_toolchain::Gcc;

use super::Outcome;

#[derive(clap::Args)]
#[command(after_help = format!("With no programs named, the timing set is run. Binaries are cached, and an interrupted run resumes.

{}

Examples:
  dynamis bench --programs lua5.4 --variants pgo,estimate,forecast+size
  dynamis bench --quick --variants pgo,estimate
  dynamis bench --variants O2+lto,pgo+lto,forecast+lto --rounds 72
  dynamis bench --baseline pgo-lto --variants pgo-lto+ext-tsp,pgo-lto+interprocedural --no-timing
  dynamis bench --manifest my-program/ --workload all", variant::HELP))]
pub struct Args {
    #[command(flatten)]
    choice: CorpusArgs,
    /// What to compare with the baseline, separated by commas
    #[arg(long, value_name = "VARIANTS", value_delimiter = ',', default_value = "O3,Os,pgo,estimate,forecast")]
    variants: Vec<Variant>,
    /// What the others are compared with
    #[arg(long, value_name = "VARIANT", default_value = "O2")]
    baseline: Variant,
    /// A folder with PROGRAM.forecast or a model's reply PROGRAM.txt, to use in place of the program's own forecast
    #[arg(long, value_name = "DIR")]
    answers: Option<PathBuf>,
    /// Build with gcc, g++ and GNU ld, in place of clang and lld. `--gcc=gcc-14` names another GCC
    #[arg(long, value_name = "GCC", num_args = 0..=1, require_equals = true, default_missing_value = "gcc")]
    gcc: Option<PathBuf>,
    /// How often each binary runs
    #[arg(long, value_name = "N", default_value_t = 36)]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(MINIMUM_ROUNDS as u64..=100_000))]
    rounds: usize,
    /// At how many addresses each binary's code is linked and timed. Each needs 6 of the rounds
    #[arg(long, value_name = "N", default_value_t = 4)]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..=64))]
    paddings: usize,
    /// Do not count instructions, I1 misses, code pages, taken branches and mispredictions, which takes valgrind
    #[arg(long)]
    no_counts: bool,
    /// Only compare sizes and counts, which are cached, and which a busy machine does not disturb
    #[arg(long, visible_alias = "quick", conflicts_with_all = ["rounds", "paddings"])]
    no_timing: bool,
    /// Only build the binaries and print their paths, so that a quiet machine can time them later
    #[arg(long)]
    build_only: bool,
    /// How many programs are built and counted at once; timing is never shared [default: one for each core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Only fill the cache for the program with this index
    #[arg(long, hide = true)]
    worker: Option<usize>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

impl Args {
    fn wants_counts(&self) -> bool {
        // Valgrind would take days on SPEC's larger inputs.
        let is_affordable = self.choice.spec.is_none() || self.choice.size == "test" || self.no_timing;
        !self.no_counts && !self.build_only && is_affordable
    }

    fn measures(&self) -> Measures {
        let rounds = (!self.no_timing).then_some(self.rounds);
        let paddings = rounds.map_or(1, |rounds| self.paddings.min(rounds / MINIMUM_ROUNDS));
        Measures { rounds, paddings, counts: self.wants_counts() && which::which("valgrind").is_ok() }
    }

    fn prepare(&self, entry: &Entry) -> Result<Prepared> {
        let mut program = entry.prepare()?;
        program.gcc = self.gcc.as_deref().map(Gcc::at).transpose()?;
        Ok(program)
    }
}

pub fn run(args: Args) -> Result<Outcome> {
    if let Some(variant) =
        args.variants.iter().chain([&args.baseline]).find(|it| args.gcc.is_some() && it.needs_clang())
    {
        bail!("`{variant}` needs clang. Leave it out, or leave out --gcc");
    }
    let entries = args.choice.entries(|entry| entry.manifest.timing)?;
    let measures = args.measures();
    if let Some(index) = args.worker {
        let entry = entries.get(index).context("there is no program for this worker")?;
        return fill_cache(entry, &args).with_context(|| entry.name.clone()).map(|()| Outcome::Done);
    }
    if args.variants.iter().any(|variant| matches!(variant.recipe, Recipe::Predicted(..))) {
        args.choice.note_if_trained_on(&entries);
    }
    if args.wants_counts() && !measures.counts {
        eprintln!("note: instructions and other events are not counted: `apt-get install valgrind`");
    }
    let jobs = args.jobs.or(thread::available_parallelism().ok()).map_or(1, usize::from).min(entries.len());
    let failed = if jobs > 1 { workers::fill_cache(entries.len(), jobs)? } else { Vec::new() };
    let built = |entry: &Entry| {
        ensure!(!failed.iter().any(|&index| ptr::eq(entry, &entries[index])), "it failed above");
        let program = args.prepare(entry)?;
        let built = build(&program, &args)?;
        for variant in args.variants.iter().filter(|variant| built.iter().all(|it| it.variant != **variant)) {
            eprintln!("note: {} has no forecast, so `{variant}` is left out", entry.name);
        }
        Ok((program, built))
    };
    if args.build_only {
        let (built, complete) = corpus::for_each(&entries, |entry| {
            let (program, built) = built(entry)?;
            dynamis_benchmark::paddings(&program, &built, measures);
            Ok(built)
        })?;
        built.iter().flatten().try_for_each(|built| writeln!(stdout(), "{}", built.binary.path.display()))?;
        return complete.map(|()| Outcome::Done);
    }
    let (comparisons, complete) = corpus::for_each(&entries, |entry| {
        let (workloads, (program, built)) = (args.choice.workloads(entry)?, built(entry)?);
        let compare = |workload| dynamis_benchmark::compare(&program, workload, &built, measures);
        workloads.into_iter().map(compare).collect::<Result<Vec<_>>>()
    })?;
    let comparisons: Vec<_> = comparisons.into_iter().flatten().collect();
    let written = stdout().write_all(report::render(&comparisons, args.format, measures.rounds)?.as_bytes());
    // Keep the rounds of an incomplete run, so that only what failed is repeated.
    complete?;
    comparisons.iter().flat_map(|comparison| &comparison.timing).try_for_each(|timing| timing.forget())?;
    if !outputs_agree(&comparisons) {
        return Ok(Outcome::CheckFailed);
    }
    Ok(written.map(|()| Outcome::Done)?)
}

fn build(program: &Prepared, args: &Args) -> Result<Vec<Built>> {
    let mut told = args.choice.prediction_args(program, dynamis_benchmark::trained_on(program))?;
    if let Some(folder) = &args.answers {
        let name = &program.entry.name;
        let mut files = corpus::answers_in(folder, Some(name))?;
        ensure!(files.len() == 1, "{} must hold one answer for {name}, such as {name}.forecast", folder.display());
        told = corpus::with_answer(&told, files.remove(0));
    }
    dynamis_benchmark::build(program, &[&[args.baseline], &args.variants[..]].concat(), told)
}

/// All that a comparison needs and that a busy machine does not disturb.
fn fill_cache(entry: &Entry, args: &Args) -> Result<()> {
    let (workloads, program, measures) = (args.choice.workloads(entry)?, args.prepare(entry)?, args.measures());
    let built = build(&program, args)?;
    dynamis_benchmark::paddings(&program, &built, measures);
    workloads
        .into_iter()
        .try_for_each(|workload| dynamis_benchmark::counts(&program, workload, &built, measures).map(drop))
}

fn outputs_agree(comparisons: &[Comparison]) -> bool {
    let mut agree = true;
    for Comparison { program, workload, contenders, is_repeatable, .. } in comparisons {
        agree &= is_repeatable;
        if !is_repeatable {
            eprintln!("check failed: {program}: the output of {workload} varies from run to run. Make it repeatable");
            continue;
        }
        for contender in contenders.iter().filter(|contender| !contender.agrees) {
            let (variant, baseline) = (contender.variant, contenders[0].variant);
            eprintln!("check failed: {program}: `{variant}` prints something other than `{baseline}` on {workload}");
            agree = false;
        }
    }
    agree
}
