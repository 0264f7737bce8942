//! A layout of basic blocks. Blocks are known only in a linked binary and are moved only by the compiler, so the
//! profiled sources are compiled twice more, out of the build's sight: with a map of their blocks, and with clusters.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, anyhow, ensure};
use dynamis_analyzer::{Options, analyze_commands};
use dynamis_elf::Binary;
use dynamis_layout::Policy;
use dynamis_model::{Origin, Profile};
use dynamis_placement::{Algorithm, Linker, Placement, PolicyFile, address_map_flags, arrange_projected, project};
use dynamis_toolchain::driver::{CodegenOptions, Invocation};
use dynamis_toolchain::{Clang, CompileCommand, Disk, Snapshot, Trust, llvm_tool};

use super::Link;
use super::members::Member;
use crate::compile::{Compilation, handover};
use crate::compilers::CLANG;
use crate::counts::CountSources;
use crate::process;
use crate::records::{LayoutOutcome, OWN_PROFILE, Outcome, UnitRecord};
use crate::unit::{Obstacle, Unit};

/// A source that is compiled again.
struct Again<'a> {
    command: &'a CompileCommand,
    /// Ours, as in its first compile.
    flags: Vec<String>,
    stands_for: Replaced<'a>,
}

enum Replaced<'a> {
    /// By its position among the link's members.
    Member(usize),
    Source(&'a str),
}

impl Link<'_> {
    /// The ordinary output is there already, and stays unless all of this succeeds.
    pub(super) fn lay_out_blocks(&self, compilation: &Compilation) -> Result<LayoutOutcome> {
        self.ensure_free_to_order()?;
        let (linker, has_bitcode) = (self.linker()?, self.members.iter().any(Member::is_bitcode));
        let has_bitcode = has_bitcode
            || !compilation.jobs.is_empty() && CodegenOptions::of(&self.call.invocation).link_time_optimisation;
        let clang = Clang::at(self.call.compiler())
            .filter(|clang| clang.version >= 19 && (!has_bitcode || linker == Linker::Lld));
        let clang = clang.context("that takes clang 19 or later, and under LTO also lld")?;
        let (units, profile) = (self.profiled_units(compilation)?, self.profile(compilation)?);
        let scratch = self.store.scratch_folder()?;
        let (map, map_at_link) = address_map_flags();
        let mut link_flags = self.code_generation_flags(Some(CLANG), has_bitcode);
        link_flags.extend(map_at_link.into_iter().filter(|_| has_bitcode));

        let mapped = [&map[..], &["-gline-tables-only".into()]].concat();
        let mut replaced = self.compile_again(&units, &mapped, &scratch.path().join("mapped"), &clang)?;
        let with_symbols = self.call.invocation.without_stripping();
        let probe = self.link_to(&with_symbols, &replaced, &link_flags, &scratch.path().join("probe"))?;
        let placement = self.place_blocks(profile, &probe)?;
        placement.write(scratch.path())?;

        link_flags.extend(placement.link_flags(scratch.path(), linker));
        if !has_bitcode {
            // Asking for a record makes clang track each function's file, which tells static functions apart.
            let tracking = ["-Xclang", "-opt-record-file", "-Xclang", "/dev/null"].map(String::from).into();
            let flags = [map, tracking, placement.compile_flags(scratch.path())].concat();
            replaced = self.compile_again(&units, &flags, &scratch.path().join("placed"), &clang)?;
        }
        let name = Path::new(self.call.invocation.linked_file()).file_name().context("the output has no name")?;
        let made = scratch.path().join(name);
        let checked = self.link_to(&with_symbols, &replaced, &link_flags, &made)?;
        if with_symbols != self.call.invocation {
            self.link_to(&self.call.invocation, &replaced, &link_flags, &made)?;
        }
        // The map is as large as the code. Under LTO, line tables that only we asked for are still there too.
        let output = self.call.path(self.call.invocation.linked_file());
        let had_no_lines = has_bitcode && !Binary::open(&output)?.has_debug_info();
        let mut objcopy = Command::new(llvm_tool(&clang, "llvm-objcopy")?);
        run(objcopy
            .arg("--remove-section=.llvm_bb_addr_map")
            .args(had_no_lines.then_some("--strip-debug"))
            .arg(&made)
            .arg(output))?;
        self.read_back(&placement, linker, Some(checked))
    }

    /// Predicted counts are too rough to call a block dead, or to part code that is only a few times hotter.
    fn place_blocks(&self, profile: Profile, probe: &Binary) -> Result<Placement> {
        let is_measured = profile.functions.iter().any(|function| function.lines_origin == Origin::Measured);
        let contents = profile.into();
        let (projection, usual) = match project(&contents, probe)? {
            projection if is_measured => (projection, Policy::default()),
            projection => (projection.trusting_compiler(), Policy::PROPELLER),
        };
        let policy = self.inputs.chosen.settings.policy.as_deref().map_or(Ok(usual.into()), PolicyFile::read)?;
        Ok(arrange_projected(&projection, probe, Algorithm::Interprocedural, &policy)?.placement)
    }

    fn profiled_units<'a>(&'a self, compilation: &'a Compilation) -> Result<Vec<Again<'a>>> {
        let disk = Disk::default();
        let is_current = |snapshot: &Option<Snapshot>| snapshot.as_ref().is_some_and(|it| disk.still_holds(it));
        let has_own_profile = |record: &UnitRecord| record.outcome == Outcome::Plain(OWN_PROFILE.into());
        let members =
            self.members.iter().enumerate().filter_map(|(at, it)| Some((it.record.as_ref()?, Replaced::Member(at))));
        let members = members.filter(|(record, _)| {
            is_current(&record.snapshot) || has_own_profile(record) && record.command.file.is_file()
        });
        let sources = compilation
            .jobs
            .iter()
            .filter(|job| job.source.is_c_or_cxx())
            .map(|job| (&job.record, Replaced::Source(job.source.path)));
        let mut units = Vec::new();
        for (record @ UnitRecord { command, .. }, stands_for) in members.chain(sources) {
            let invocation = command.invocation();
            let is_split = invocation.flags().any(|flag| flag.starts_with("-gsplit-dwarf"));
            ensure!(!is_split, "the .dwo files of -gsplit-dwarf would no longer fit the code");
            let unit = Unit { command, compiler: CLANG, inputs: &self.inputs, input: None, graphs: None };
            let mut flags = Vec::new();
            if !has_own_profile(record) {
                let plan =
                    unit.plan(&fs::read(&command.file)?, self.store)?.map_err(|Obstacle(cause)| anyhow!(cause))?;
                let handed = handover(self.call, CLANG, [(&plan, &self.inputs)].into_iter(), self.store)?;
                flags = handed.map(|(handover, _)| handover.flags).unwrap_or_default();
            }
            units.push(Again { command, flags, stands_for });
        }
        ensure!(!units.is_empty(), "no object was compiled with that layout, from sources that are still there");
        Ok(units)
    }

    /// Of all sources that are still there. Cold ones count too, since `main` and the start-up may be in them.
    fn profile(&self, compilation: &Compilation) -> Result<Profile> {
        let members = self.members.iter().filter_map(|member| member.record.as_ref());
        let records = members.chain(compilation.jobs.iter().map(|job| &job.record));
        let is_readable = |command: &CompileCommand| {
            command.file.is_file() && command.invocation().sources().any(|source| source.is_c_or_cxx())
        };
        let commands: Vec<_> = records.map(|record| record.command.clone()).filter(is_readable).collect();
        let options = Options { no_cache: true, trust: Trust::RanBefore, ..Options::default() };
        let program = analyze_commands(&self.inputs.root, &commands, &options)?.program;
        Ok(CountSources::read(&self.inputs)?.profile_of_program(&program))
    }

    /// Returns the file that stands for each of the link's arguments.
    fn compile_again(
        &self,
        units: &[Again],
        more: &[String],
        folder: &Path,
        clang: &Clang,
    ) -> Result<BTreeMap<String, String>> {
        fs::create_dir(folder)?;
        let (mut replaced, mut objects) = (BTreeMap::new(), BTreeMap::new());
        for (index, Again { command, flags, stands_for }) in units.iter().enumerate() {
            let (invocation, object) = (command.invocation(), folder.join(format!("{index}.o")).display().to_string());
            let is_it = |path: &str| dynamis_toolchain::driver::resolve(&command.directory, path) == command.file;
            let source =
                invocation.sources().find(|source| is_it(source.path)).context("a command has lost its source")?;
            let mut compiler = process::command(command.compiler());
            let arguments = invocation.compile_alone(source, &object);
            run(compiler.current_dir(&command.directory).args(flags).args(more).args(arguments).arg("-w"))?;
            match stands_for {
                Replaced::Member(at) => objects.insert(*at, object),
                Replaced::Source(path) => replaced.insert(path.to_string(), object),
            };
        }
        let numbered: Vec<_> = self.members.iter().enumerate().collect();
        for file in numbered
            .chunk_by(|a, b| a.1.file == b.1.file)
            .filter(|file| file.iter().any(|(at, _)| objects.contains_key(at)))
        {
            let (first, member) = file[0];
            let mut substitute = objects.get(&first).cloned().unwrap_or_default();
            if member.object.name.is_some() {
                let archive = folder.join(first.to_string()).join(member.file.file_name().unwrap_or_default());
                let mut ar = Command::new(llvm_tool(clang, "llvm-ar")?);
                ar.arg("qcsD").arg(&archive);
                for (at, member) in file {
                    let copy = archive.with_file_name(format!("{at}.o"));
                    dynamis_files::write(&copy, objects.get(at).map_or(Ok(member.object.bytes.clone()), fs::read)?)?;
                    ar.arg(copy);
                }
                run(&mut ar)?;
                substitute = archive.display().to_string();
            }
            replaced.insert(member.argument.clone(), substitute);
        }
        Ok(replaced)
    }

    fn link_to(
        &self,
        link: &Invocation,
        replaced: &BTreeMap<String, String>,
        flags: &[String],
        output: &Path,
    ) -> Result<Binary> {
        let arguments = link.link_with(&output.display().to_string(), |argument| replaced.get(argument).cloned());
        run(&mut self.call.attempt(&[flags, &["-Qunused-arguments".into()]].concat(), &arguments)?)?;
        Ok(Binary::open(output)?)
    }
}

fn run(command: &mut Command) -> Result<()> {
    let output = command.output().with_context(|| process::cannot_run(command))?;
    ensure!(output.status.success(), process::diagnostic(&output));
    Ok(())
}
