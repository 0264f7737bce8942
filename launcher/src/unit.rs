//! From one source of a command to the samples that its compiler is given.

use std::collections::BTreeMap;
use std::env;

use anyhow::{Result, anyhow};
use dynamis_analyzer::{unit_from_ir, unit_from_syntax};
use dynamis_handover::{GccCounters, SampleProfile};
use dynamis_model::Program;
use dynamis_project::Goal;
use dynamis_toolchain::{CompileCommand, Disk, IrCommand, Scratch, Snapshot, Trust, installed_clang};
use serde::{Deserialize, Serialize};

use crate::compilers::{Compiler, GraphCommand, UnitCounters};
use crate::counts::{CountSources, Counts, Origins};
use crate::inputs::Inputs;
use crate::store::{Store, digest};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Plan {
    /// Empty for a cold unit, and for one with no code.
    pub samples: SampleProfile,
    /// For GCC, in place of the samples.
    pub counters: Option<UnitCounters>,
    pub is_cold: bool,
    /// What has no samples is to be made small.
    pub is_accurate: bool,
    pub is_estimate: bool,
    pub origins: Origins,
    /// What the front end read, where that is known.
    pub snapshot: Option<Snapshot>,
}

impl Plan {
    /// The sum of each function's counts.
    pub fn offered(&self) -> BTreeMap<String, u64> {
        let counted = self.counters.iter().flat_map(|unit| &unit.counters.functions).filter(|it| it.total > 0);
        let sampled = self.samples.running().map(|(symbol, function)| (symbol.clone(), function.total()));
        sampled.chain(counted.map(|function| (function.symbol.clone(), function.total))).collect()
    }
}

/// Why a unit gets no profile, in words for the user.
pub struct Obstacle(pub String);

pub struct Unit<'a> {
    pub command: &'a CompileCommand,
    pub compiler: &'a dyn Compiler,
    pub inputs: &'a Inputs,
    /// Standard input, where that is the source.
    pub input: Option<&'a Scratch>,
    /// How to ask GCC for its graphs, where it is to get counters.
    pub graphs: Option<GraphCommand>,
}

impl Unit<'_> {
    /// The outer error is about one of the user's files. A plan is kept, so that the front end need not run where a
    /// compiler cache is about to hit.
    pub fn plan(&self, text: &[u8], store: &Store) -> Result<Result<Plan, Obstacle>> {
        let (disk, front_end) = (Disk::default(), self.front_end());
        let dynamis = env::current_exe().and_then(|path| path.metadata()).map(|it| (it.len(), it.modified().ok())).ok();
        let readers = (front_end.as_ref().map(IrCommand::identity), self.graphs.as_ref().map(GraphCommand::identity));
        let identity = (dynamis, readers, &self.inputs.root, self.inputs.digest());
        let key = format!("plans/{}", digest(format!("{identity:?}")));
        let is_current = |plan: &Plan| plan.snapshot.as_ref().is_some_and(|snapshot| disk.still_holds(snapshot));
        if let Some(plan) = store.get(&key).filter(is_current) {
            return Ok(Ok(plan));
        }
        let count_sources = CountSources::read(self.inputs)?;
        let mut plan = Plan {
            samples: SampleProfile::default(),
            counters: None,
            is_cold: count_sources.is_cold_unit(&self.command.file, &dynamis_files::decode(text)),
            is_accurate: self.inputs.goal() == Goal::Size,
            is_estimate: count_sources.is_estimate(),
            origins: count_sources.origins(),
            snapshot: None,
        };
        if plan.is_cold {
            plan.is_accurate = true;
            self.make_counters(&mut plan, &Program::default(), &Counts::default(), &disk, store);
            return Ok(Ok(plan));
        }
        match self.read(front_end.as_ref(), &disk) {
            Ok((program, snapshot)) => {
                let counts = count_sources.counts_of(&program);
                plan.samples = SampleProfile::new(&counts.profile, &counts.scaling);
                plan.snapshot = snapshot;
                if !program.functions.is_empty() {
                    self.make_counters(&mut plan, &program, &counts, &disk, store);
                }
                plan.origins = counts.origins;
            }
            Err(cause) => return Ok(Err(Obstacle(format!("it could not be analysed: {cause:#}")))),
        }
        if plan.snapshot.is_some() {
            store.put(&key, &plan);
        }
        Ok(Ok(plan))
    }

    /// Puts counters in the place of the plan's samples, if GCC gives its graphs.
    fn make_counters(&self, plan: &mut Plan, program: &Program, counts: &Counts, disk: &Disk, store: &Store) {
        let Some(command) = &self.graphs else { return };
        let Some(graphs) = command.run(self.input, store) else { return };
        let known = (program, &counts.profile, &counts.scaling);
        let Some(counters) = GccCounters::new(known, plan.is_accurate, &graphs.notes, &graphs.dump) else { return };
        plan.samples = SampleProfile::default();
        plan.counters = Some(UnitCounters { source: command.source.clone(), counters });
        plan.snapshot = plan.snapshot.take().and_then(|snapshot| disk.widened(snapshot, graphs.inputs));
    }

    /// GCC prints no IR that Dynamis reads, so a clang stands in for it if there is one.
    pub fn front_end(&self) -> Option<IrCommand> {
        let (clang, trust) = match self.compiler.prints_ir() {
            true => (self.command.compiler(), Trust::RanBefore),
            false => (installed_clang()?, Trust::Data),
        };
        Some(IrCommand::new(self.command, &clang, trust, None))
    }

    pub fn read(&self, front_end: Option<&IrCommand>, disk: &Disk) -> Result<(Program, Option<Snapshot>)> {
        let (root, file) = (&self.inputs.root, &self.command.file);
        let (program, snapshot) = match front_end.map(|command| (command, command.run(self.input))) {
            Some((command, Ok(ir))) => {
                let search_path = command.search_path(&ir.inputs);
                let snapshot = disk.snapshot(ir.inputs, search_path).filter(|_| self.input.is_none());
                (unit_from_ir(root, file, command, &ir.text), snapshot)
            }
            Some((_, Err(cause))) if self.compiler.prints_ir() => return Err(anyhow!(cause)),
            _ => (unit_from_syntax(root, std::slice::from_ref(file), std::slice::from_ref(self.command)), None),
        };
        match program {
            Err(dynamis_analyzer::Error::NoFunctions { .. }) => Ok((Program::default(), snapshot)),
            program => Ok((program?, snapshot)),
        }
    }
}
