//! A command that links: it runs once, with the functions of its objects in the layout engine's order.

mod blocks;
mod members;
mod order;

use std::process::{ExitCode, ExitStatus};

use anyhow::{Context, Result};
use dynamis_elf::Binary;
use dynamis_placement::{Linker, Placement};
use dynamis_project::LayoutExtent;
use dynamis_toolchain::driver::CodegenOptions;

use self::members::Member;
use crate::call::Call;
use crate::compile::{Compilation, instrument};
use crate::compilers::Compiler;
use crate::inputs::{Inputs, Overrides};
use crate::process;
use crate::records::{LayoutOutcome, LinkRecord, Outcome, Recorder};
use crate::store::Store;

/// With one of these, the user has said where code goes.
const OWN_ORDER: &[&str] = &[
    "-T",
    "--script",
    "-dT",
    "--default-script",
    "--symbol-ordering-file",
    "--section-ordering-file",
    "--call-graph-",
    "--no-call-graph-",
    "--sort-section",
    "--shuffle-sections",
    "--bp-",
];

struct Link<'a> {
    call: &'a Call,
    store: &'a Store,
    members: Vec<Member>,
    inputs: Inputs,
}

pub fn run(call: &Call) -> Result<ExitCode> {
    let Ok(store) = Store::open() else { return call.run_unchanged().map(process::exit_code) };
    let (recorder, overrides) = (Recorder::new(&store), Overrides::from_environment()?);
    let mut compilation = Compilation::plan(call, &store)?;
    let (members, libraries) = members::of(call, &recorder);
    let mut records =
        members.iter().filter_map(|it| it.record.as_ref()).chain(compilation.jobs.iter().map(|job| &job.record));
    let first = records.clone().next().map(|record| record.command.clone());
    let is_instrumented = records.any(|record| record.outcome == Outcome::Instrumented);
    let inputs = match &first {
        Some(command) => Inputs::of_command(command, &overrides)?,
        None => Inputs::of_folder(&call.directory, &overrides)?,
    };
    let link = Link { call, store: &store, members, inputs };
    let (status, mut layout) = match compilation.compiler {
        Some(compiler) if is_instrumented => {
            (instrument(call, compiler)?, LayoutOutcome::Left("the build is instrumented".into()))
        }
        _ if compilation.jobs.is_empty() => link.run_ordered(compilation.compiler)?,
        compiler => {
            let flags =
                link.code_generation_flags(compiler, CodegenOptions::of(&call.invocation).link_time_optimisation);
            (
                compilation.run(&flags)?,
                LayoutOutcome::Left("one command compiles and links; lld then sorts by the same counts".into()),
            )
        }
    };
    if !status.success() {
        return Ok(process::exit_code(status));
    }
    if link.inputs.layout() == Some(LayoutExtent::Blocks) && !is_instrumented {
        layout = link.lay_out_blocks(&compilation).unwrap_or_else(|cause| {
            let cause = format!("no blocks were moved: {cause:#}");
            match layout {
                LayoutOutcome::Ordered { linker, asked, in_order, .. } => {
                    LayoutOutcome::Ordered { linker, moves_blocks: false, asked, in_order, limit: Some(cause) }
                }
                LayoutOutcome::Left(_) => LayoutOutcome::Left(cause),
            }
        });
    }
    let known = link.members.iter().filter(|member| member.record.is_some()).map(|member| member.digest.clone());
    let units = known.chain(compilation.record()).collect();
    let (output, unknown) = (call.path(call.invocation.linked_file()), members::unknown(&link.members));
    let sources = first.as_ref().and_then(|command| command.file.parent()).unwrap_or(&call.directory);
    recorder.link(LinkRecord { output, stamp: None, units, unknown, libraries, layout }, sources);
    Ok(ExitCode::SUCCESS)
}

impl Link<'_> {
    fn run_ordered(&self, compiler: Option<&dyn Compiler>) -> Result<(ExitStatus, LayoutOutcome)> {
        let call = self.call;
        let mut flags = self.code_generation_flags(compiler, self.members.iter().any(Member::is_bitcode));
        let mut ordered = self.order(compiler).and_then(|(placement, linker)| {
            let folder = self.store.path(format!("orders/{}", crate::store::digest(format!("{placement:?}"))));
            placement.write(&folder)?;
            flags.extend(placement.link_flags(&folder, linker));
            Ok((placement, linker))
        });
        if !flags.is_empty() {
            let output = call.attempt(&flags, &call.arguments)?.output()?;
            if output.status.success() || process::was_interrupted(output.status) {
                process::show(&output.stdout, &output.stderr);
                let layout = ordered.and_then(|(placement, linker)| self.read_back(&placement, linker, None));
                return Ok((output.status, layout.unwrap_or_else(|cause| LayoutOutcome::Left(format!("{cause:#}")))));
            }
            ordered = Err(anyhow::anyhow!("the linker refused our flags: {}", process::diagnostic(&output)));
        }
        let cause = ordered.err().map(|cause| format!("{cause:#}")).unwrap_or_default();
        Ok((call.run_unchanged()?, LayoutOutcome::Left(cause)))
    }

    /// Under link-time optimisation, the linker generates the code.
    fn code_generation_flags(&self, compiler: Option<&dyn Compiler>, has_bitcode: bool) -> Vec<String> {
        let is_ours = !CodegenOptions::of(&self.call.invocation).own_profile && self.inputs_are_profiled();
        compiler.filter(|_| has_bitcode && is_ours).map(|it| it.link_time_flags(&self.inputs)).unwrap_or_default()
    }

    /// By the objects alone, so that the link does not depend on the records.
    fn inputs_are_profiled(&self) -> bool {
        self.members.iter().any(Member::has_sample_profile) || self.call.invocation.sources().next().is_some()
    }

    /// An error says why the order is left to the linker.
    fn order(&self, compiler: Option<&dyn Compiler>) -> Result<(Placement, Linker)> {
        anyhow::ensure!(self.inputs.layout() != Some(LayoutExtent::None), "none was asked for");
        anyhow::ensure!(compiler.is_some(), "the compiler is neither clang nor GCC");
        anyhow::ensure!(!CodegenOptions::of(&self.call.invocation).own_profile, crate::records::OWN_PROFILE);
        self.ensure_free_to_order()?;
        anyhow::ensure!(
            !self.members.iter().any(Member::is_bitcode),
            "under LTO the linker makes the code; lld sorts it by the same counts"
        );
        let graph = order::Graph::of(&self.members)?;
        let linker = self.linker()?;
        Ok((graph.order_for(linker)?, linker))
    }

    fn ensure_free_to_order(&self) -> Result<()> {
        let invocation = &self.call.invocation;
        let mut arguments = invocation.flags().chain(invocation.linker_arguments());
        let is_script = |input: &str| [".ld", ".lds", ".x"].iter().any(|end| input.ends_with(end));
        let has_own = arguments.any(|it| {
            OWN_ORDER.iter().any(|flag| it.starts_with(flag) || it.starts_with(&flag[1..]) && flag.starts_with("--"))
        });
        anyhow::ensure!(
            !has_own && !invocation.inputs().any(is_script),
            "the build has a linker script, or an order, of its own"
        );
        let is_partial = invocation
            .flags()
            .chain(invocation.linker_arguments())
            .any(|it| matches!(it, "-r" | "-Ur" | "--relocatable"));
        anyhow::ensure!(!is_partial, "the link is partial");
        Ok(())
    }

    /// Asked if need be, since the default depends on how the compiler was built and on what `ld` points to.
    fn linker(&self) -> Result<Linker> {
        let invocation = &self.call.invocation;
        let banner = match invocation
            .values_of("-fuse-ld=")
            .last()
            .filter(|_| invocation.values_of("--ld-path=").next().is_none())
        {
            Some("lld") => return Ok(Linker::Lld),
            Some("gold") => return Ok(Linker::Gold),
            Some("bfd") => return Ok(Linker::Gnu),
            _ => {
                let chooses = |flag: &&[String]| {
                    ["-fuse-ld", "--ld-path", "-B", "--target", "-target"].iter().any(|it| flag[0].starts_with(it))
                };
                let choices: Vec<_> = invocation.flags_with_values().filter(chooses).flatten().cloned().collect();
                dynamis_files::decode(&self.call.attempt(&choices, &["-Wl,--version".into()])?.output()?.stdout)
            }
        };
        let banner = banner.lines().next().unwrap_or_default();
        let known =
            [("LLD ", Linker::Lld), ("GNU gold", Linker::Gold), ("GNU ld (", Linker::Gnu), ("GNU ld v", Linker::Gnu)];
        let linker = known.into_iter().find(|(sign, _)| banner.contains(sign)).map(|(_, linker)| linker);
        let name = banner.split(" (").next().unwrap_or(banner);
        linker.with_context(|| format!("`{name}` takes no order from Dynamis; lld, gold and GNU ld do"))
    }

    /// What the linker has left out, as unused, was not asked for. `twin` has the symbols that the output lacks.
    fn read_back(&self, placement: &Placement, linker: Linker, twin: Option<Binary>) -> Result<LayoutOutcome> {
        let binary = twin.map_or_else(|| Binary::open(&self.call.path(self.call.invocation.linked_file())), Ok)?;
        let placement = if binary.stripped { placement.clone() } else { placement.present_in(&binary) };
        let in_order =
            (!binary.stripped).then(|| placement.read_back(&binary)).transpose()?.map(|check| check.in_order);
        let (linker, asked) = (linker.name().into(), placement.pieces.len());
        Ok(LayoutOutcome::Ordered { linker, moves_blocks: placement.moves_blocks(), asked, in_order, limit: None })
    }
}
