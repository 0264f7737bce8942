//! From a profile and a linked binary to a placement of its code: the projection, the engine and the toolchain joined.

use anyhow::{Context, Result, ensure};
use dynamis_elf::Binary;
use dynamis_layout::{Call, CallGraph, Node, c3, cdsort};
use dynamis_profile::ProfileFile;
use dynamis_projection::Projection;
use serde::{Deserialize, Serialize};

use crate::names::{Names, can_move};
use crate::{BlockOutcome, BlockProgram, Piece, Placement, PolicyFile};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum, Serialize, Deserialize)]
pub enum Algorithm {
    /// Whole functions, by cache-directed sort; needs only a new link
    #[default]
    Cdsort,
    /// Whole functions, by call-chain clustering
    #[value(alias = "hfsort")]
    C3,
    /// Blocks inside each function, with the cold ones split off, and functions by CDSort
    #[value(alias = "exttsp")]
    ExtTsp,
    /// Blocks across functions
    Interprocedural,
    /// The interprocedural layout with each function forced contiguous
    Ablation,
}

impl Algorithm {
    pub fn moves_blocks(self) -> bool {
        !matches!(self, Self::Cdsort | Self::C3)
    }
}

pub struct Arrangement {
    pub placement: Placement,
    /// The part of the profile's cost that lies in code which the binary has, from 0 to 1.
    pub matched_share: f64,
    pub blocks: Option<BlockOutcome>,
    pub notes: Vec<String>,
}

/// Counts that were measured on this very binary are used as they are, and any others through the source.
pub fn project<'a>(contents: &'a ProfileFile, binary: &'a Binary) -> Result<Projection<'a>> {
    let path = binary.path.display();
    ensure!(!binary.stripped, "{path} has no symbol table. Use the binary from before it was stripped");
    match Projection::measured(&contents.binaries, binary)? {
        Some(measured) => Ok(measured),
        None => Ok(Projection::from_source(&contents.profile, binary)?),
    }
}

pub fn arrange(
    contents: &ProfileFile,
    binary: &Binary,
    algorithm: Algorithm,
    policy: &PolicyFile,
) -> Result<Arrangement> {
    arrange_projected(&project(contents, binary)?, binary, algorithm, policy)
}

pub fn arrange_projected(
    projection: &Projection,
    binary: &Binary,
    algorithm: Algorithm,
    policy: &PolicyFile,
) -> Result<Arrangement> {
    let (path, mut notes) = (binary.path.display(), Vec::new());
    let (placement, blocks) = match algorithm {
        Algorithm::Cdsort => (order_functions(projection, binary, cdsort), None),
        Algorithm::C3 => (order_functions(projection, binary, c3), None),
        _ => {
            let program = BlockProgram::new(projection, binary, &mut notes)?;
            let BlockProgram { hot, graph, .. } = &program;
            let layout = policy.steer(|numbers, advice| match algorithm {
                Algorithm::Interprocedural => hot.lay_out_across_functions(numbers, advice),
                Algorithm::Ablation => hot.lay_out_across_functions(numbers, advice).contiguous(graph),
                _ => hot.lay_out_by_function(numbers, advice),
            });
            let layout = layout.context("cannot use the policy's script")?;
            (program.placement(&layout), Some(program.outcome(&layout)))
        }
    };
    ensure!(
        !placement.pieces.is_empty(),
        "no function that runs in the profile is in {path}. Check that the two are of one program"
    );
    Ok(Arrangement { placement, matched_share: projection.matched_share(), blocks, notes })
}

/// Functions that are not known to run are left out, and so follow the others.
fn order_functions(projection: &Projection, binary: &Binary, sort: fn(&CallGraph) -> Vec<u32>) -> Placement {
    let counts = projection.function_counts();
    let node = |(symbol, &count): (&dynamis_elf::Symbol, &f64)| Node {
        size: u32::try_from(symbol.size).unwrap_or(u32::MAX),
        count,
    };
    let mut runs: Vec<bool> = counts.costs.iter().map(|&cost| cost > 0.0).collect();
    let mut calls = Vec::new();
    for call in &counts.calls {
        let Some(caller) = binary.symbol_at(call.site) else { continue };
        let offset = (call.site - binary.symbols[caller].address) as u32;
        calls.push(Call { caller: caller as u32, callee: call.callee as u32, count: call.count, offset });
        runs[call.callee] = true;
    }
    let order = sort(&CallGraph { functions: binary.symbols.iter().zip(&counts.costs).map(node).collect(), calls });
    let names = Names::of(binary);
    let running = order
        .into_iter()
        .map(|symbol| symbol as usize)
        .filter(|&symbol| runs[symbol] && can_move(&binary.symbols[symbol]));
    let functions: Vec<_> = running.map(|symbol| names.whole(symbol)).collect();
    Placement { pieces: (0..functions.len()).map(|function| Piece { function, cluster: 0 }).collect(), functions }
}
