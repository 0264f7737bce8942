//! `dynamis profile`: writes the synthetic profile, or converts a measured one.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use dynamis_handover::{SampleProfile, Scaling};
use dynamis_model::Hotness;
use dynamis_pipeline::measured::read_for_program;
use dynamis_pipeline::outputs::{Kind, ensure_replaceable};
use dynamis_pipeline::prediction::PredictionArgs;
use dynamis_pipeline::source::SourceArgs;
use dynamis_predictor::CompilerProfile;
use dynamis_profile::{ProfileFile, write_profile};

use super::Outcome;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    source: SourceArgs,
    #[command(flatten)]
    prediction: PredictionArgs,
    /// Convert this measured profile: from callgrind, perf, gprof, gcov, LLVM or `dynamis trace`. Several are added up
    #[arg(long, value_name = "FILE", conflicts_with = "PredictionArgs")]
    from: Vec<PathBuf>,
    /// The measured program, if the profile does not name it or it has moved
    #[arg(long, value_name = "ELF", requires = "from")]
    binary: Option<PathBuf>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// The file to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
}

#[derive(clap::ValueEnum, Clone, Copy, Default)]
enum Format {
    /// For `dynamis layout`, `build --profile` and `eval --truth`
    #[default]
    #[value(alias = "json")]
    Dynamis,
    /// An LLVM text sample profile, for clang's -fprofile-sample-use
    #[value(aliases = ["sample", "llvm-sample"])]
    Llvm,
}

pub fn run(args: Args) -> Result<Outcome> {
    let kind = match args.format {
        Format::Dynamis => Kind::Profile,
        Format::Llvm => Kind::SampleProfile,
    };
    ensure_replaceable(&args.output, kind)?;
    let analysis = args.source.analyze()?;
    let measured = (!args.from.is_empty()).then(|| read_for_program(&args.from, args.binary.as_deref(), &analysis));
    let (measured, output) = (measured.transpose()?, args.output.display());
    match args.format {
        Format::Dynamis => {
            let predicted = || {
                let mut profile = args.prediction.predict(&analysis)?.profile;
                dynamis_pipeline::runs::fingerprint_from(&analysis.program, &mut profile);
                anyhow::Ok(profile.into())
            };
            let file = measured.map_or_else(predicted, Ok)?;
            write_profile(&args.output, &file)?;
            eprintln!("Wrote {} functions to {output}.", file.profile.functions.len());
        }
        Format::Llvm => {
            let CompilerProfile { mut profile, hotness } = match measured {
                Some(ProfileFile { profile, .. }) => CompilerProfile { hotness: Hotness::of(&profile), profile },
                None => args.prediction.for_compiler(&analysis, &args.prediction.claims(&analysis)?)?,
            };
            // The text format has no sound way to call a function cold.
            profile.functions.iter_mut().for_each(|function| function.cold = false);
            let text = SampleProfile::new(&profile, &Scaling::new(&profile, hotness, false)).to_llvm_text();
            ensure!(
                !text.is_empty() || args.from.is_empty(),
                "the measured profile has no line counts, which a sample profile needs. Build the program with -g, \
                 and measure it with `dynamis record`"
            );
            ensure!(
                !text.is_empty(),
                "no function has both a linker symbol and line counts, which a sample profile needs. \
                 Give the path of a compile_commands.json, or use `dynamis build`"
            );
            if !profile.has_discriminators && args.from.is_empty() {
                eprintln!("note: with no compile database, all the code on one line gets one count, which gains less");
            }
            dynamis_files::write(&args.output, text)?;
            eprintln!("Wrote {output}. Compile with: -g -fdebug-info-for-profiling -fprofile-sample-use={output}");
        }
    }
    Ok(Outcome::Done)
}
