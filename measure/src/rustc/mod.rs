//! From the counters of a run of Rust code to counts on source lines.

mod raw;

use std::collections::BTreeMap;
use std::path::PathBuf;

use dynamis_handover::instrumented::{CLOSURE, Graph, Module};
use dynamis_handover::name_hash;
use dynamis_model::{FunctionProfile, Origin, Place, Profile, Program, Scale};
use dynamis_profile::Error;
use rustc_hash::FxHashMap;

/// The functions are those of `program`, in order. One that `modules` have no code of has no counts.
pub fn measure_llvm(program: &Program, modules: &[Module], runs: &[PathBuf]) -> Result<Profile, Error> {
    let mut counters = raw::read(runs)?;
    let starts = program.own_functions().map(|(id, it)| ((&it.file, it.line, it.name.ends_with(CLOSURE)), id.index()));
    let starts: FxHashMap<_, _> = starts.collect();
    let mut sums = vec![(None::<f64>, BTreeMap::<u32, f64>::new()); program.functions.len()];
    for module in modules {
        let owners: Vec<_> =
            module.subprograms.iter().map(|it| starts.get(&(&it.file, it.line, it.is_closure))).collect();
        for graph in &module.graphs {
            // What the linker has dropped did not run.
            let values = counters.remove(&(name_hash(&graph.name), graph.hash)).unwrap_or_default();
            let counts = block_counts(graph, &values);
            let mut calls = FxHashMap::from_iter(graph.subprogram.map(|subprogram| ((subprogram, 0), counts[0])));
            let mut lines = FxHashMap::<_, f64>::default();
            for at in graph.order() {
                for frame in graph.blocks[at].frames.iter().filter(|frame| frame.inside.is_none()) {
                    calls.entry((frame.subprogram, frame.copy)).or_insert(counts[at]);
                    let most = lines.entry((frame.subprogram, frame.copy, frame.line)).or_default();
                    *most = most.max(counts[at]);
                }
            }
            for ((subprogram, _), count) in calls {
                owners[subprogram].inspect(|&&owner| *sums[owner].0.get_or_insert(0.0) += count);
            }
            for ((subprogram, _, line), count) in lines {
                owners[subprogram].inspect(|&&owner| *sums[owner].1.entry(line).or_default() += count);
            }
        }
    }
    let functions = program.functions.iter().zip(sums).map(|(function, (calls, mut lines))| {
        let cost = calls.map(|_| lines.values().sum());
        lines.retain(|line, _| cost > Some(0.0) && (function.line..=function.end_line).contains(line));
        let origin = if calls.is_some() { Origin::Measured } else { Origin::Estimate };
        FunctionProfile {
            key: function.into(),
            library: function.traits.library,
            calls,
            cost,
            lines: lines.into_iter().map(|(line, count)| (Place { line, discriminator: 0 }, count)).collect(),
            calls_origin: origin,
            lines_origin: origin,
            confidence: 1.0,
            ..FunctionProfile::default()
        }
    });
    Ok(Profile { functions: functions.collect(), scale: Scale::Absolute, ..Profile::default() })
}

/// LLVM counts only the edges off a spanning tree. The others follow, since as much leaves a block as enters it.
fn block_counts(graph: &Graph, values: &[f64]) -> Vec<f64> {
    // One more node stands for the callers.
    let outside = graph.blocks.len();
    let mut edges = vec![[outside, 0]];
    for (from, block) in graph.blocks.iter().enumerate() {
        edges.extend(block.successors.iter().map(|edge| [from, edge.0 as usize]));
        edges.extend(block.successors.is_empty().then_some([from, outside]));
    }
    let mut sides = vec![[Vec::new(), Vec::new()]; outside + 1];
    for (edge, ends) in edges.iter().enumerate() {
        (0..2).for_each(|side| sides[ends[side]][side].push(edge));
    }
    let (mut counts, mut taken) = (vec![None; outside + 1], vec![None::<f64>; edges.len()]);
    for (counter, &value) in graph.counters.iter().zip(values).filter(|(counter, _)| !counter.is_select) {
        counts[counter.block] = Some(value);
    }
    let mut pending: Vec<_> = (0..=outside).collect();
    while let Some(node) = pending.pop() {
        let sides = || sides[node].iter().filter(|side| !side.is_empty());
        let total = |side: &Vec<usize>| side.iter().map(|&edge| taken[edge]).sum::<Option<f64>>();
        counts[node] = counts[node].or_else(|| sides().find_map(total));
        for side in sides() {
            let open: Vec<_> = side.iter().copied().filter(|&edge| taken[edge].is_none()).take(2).collect();
            if let (Some(count), &[edge]) = (counts[node], &open[..]) {
                taken[edge] = Some((count - side.iter().filter_map(|&edge| taken[edge]).sum::<f64>()).max(0.0));
                pending.extend(edges[edge]);
            }
        }
    }
    counts.into_iter().take(outside).map(|count| count.unwrap_or(0.0)).collect()
}

#[cfg(test)]
mod tests {
    use dynamis_handover::instrumented::{Counter, IrBlock};

    use super::*;

    #[test]
    fn uncounted_blocks_follow_from_the_counted_ones() {
        // A loop around an if-else: 1 tests, 2 and 3 are the arms, 4 goes on to 6 or round through 5.
        let successors: [&[u32]; 7] = [&[1], &[2, 3], &[4], &[4], &[5, 6], &[1], &[]];
        let block = |successors: &[u32]| IrBlock {
            successors: successors.iter().map(|&to| (to, 1.0)).collect(),
            ..IrBlock::default()
        };
        let counters = [2, 5, 6].map(|block| Counter { block, is_select: false }).into();
        let graph = Graph { blocks: successors.map(block).into(), counters, ..Graph::default() };
        assert_eq!(block_counts(&graph, &[70.0, 90.0, 10.0]), [10.0, 100.0, 70.0, 30.0, 100.0, 90.0, 10.0]);
    }
}
