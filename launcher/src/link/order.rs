//! An order of functions from the objects of a link, which hold their sizes and their weighted calls. The same objects
//! always give the same order.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use dynamis_elf::ObjectFunction;
use dynamis_layout::{Call, CallGraph, Node, cdsort};
use dynamis_placement::{Linker, Piece, PlacedFunction, Placement};

use super::members::Member;

pub struct Graph {
    /// Each function that calls or is called, and whether another has its name.
    functions: Vec<(ObjectFunction, bool)>,
    graph: CallGraph,
}

impl Graph {
    pub fn of(members: &[Member]) -> Result<Self> {
        let (mut defined, mut weights) = (BTreeMap::<String, (ObjectFunction, bool)>::new(), BTreeMap::<_, f64>::new());
        for code in members.iter().filter_map(|member| member.object.code()) {
            for function in code.functions {
                let is_local = function.is_local;
                let known = defined.entry(function.name.clone());
                known.and_modify(|(first, shared)| *shared |= is_local || first.is_local).or_insert((function, false));
            }
            code.calls
                .into_iter()
                .for_each(|(from, to, count)| *weights.entry((from, to)).or_default() += count as f64);
        }
        weights.retain(|(from, to), _| defined.contains_key(from) && defined.contains_key(to));
        ensure!(
            !weights.is_empty(),
            "the objects hold no counts of calls; with GCC, `--layout functions` gives them some"
        );
        let (mut functions, mut graph, mut nodes) = (Vec::new(), CallGraph::default(), BTreeMap::new());
        for ((from, to), &count) in &weights {
            let [caller, callee] = [from, to].map(|name| {
                *nodes.entry(name).or_insert_with(|| {
                    graph.functions.push(Node { size: defined[name].0.size, count: 0.0 });
                    functions.push(defined[name].clone());
                    functions.len() as u32 - 1
                })
            });
            graph.functions[callee as usize].count += count;
            graph.calls.push(Call { caller, callee, count, offset: graph.functions[caller as usize].size.div_ceil(2) });
        }
        Ok(Self { functions, graph })
    }

    pub fn order_for(&self, linker: Linker) -> Result<Placement> {
        let can_move = |function: &ObjectFunction| {
            function.has_own_section && (linker == Linker::Lld || function.names_its_section)
        };
        let movable =
            cdsort(&self.graph).into_iter().map(|node| &self.functions[node as usize]).filter(|it| can_move(&it.0));
        let placed = |(function, shares_name): &(ObjectFunction, bool)| PlacedFunction {
            names: vec![function.name.clone()],
            shares_name: *shares_name,
            ..PlacedFunction::default()
        };
        let functions: Vec<_> = movable.map(placed).collect();
        ensure!(
            2 * functions.len() > self.functions.len(),
            "{} moves only sections that have names of their own: use lld, or `--layout functions`",
            linker.name()
        );
        Ok(Placement {
            pieces: (0..functions.len()).map(|function| Piece { function, cluster: 0 }).collect(),
            functions,
        })
    }
}
