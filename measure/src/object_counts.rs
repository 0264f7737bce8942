//! Counts on the addresses of one executable or library, while they are being added up.

use dynamis_model::{Basis, BinaryProfile, Transfer, TransferKind};
use rustc_hash::FxHashMap;

#[derive(Default)]
pub(crate) struct ObjectCounts {
    counts: FxHashMap<u64, f64>,
    transfers: FxHashMap<(u64, u64, TransferKind), f64>,
}

impl ObjectCounts {
    pub fn count(&mut self, address: u64, count: f64) {
        *self.counts.entry(address).or_default() += count;
    }

    pub fn transfer(&mut self, from: u64, to: u64, kind: TransferKind, count: f64) {
        if from == to && kind == TransferKind::Jump {
            // Valgrind runs a `rep` instruction as a loop of one instruction.
            self.count(from, -count);
        } else if count > 0.0 {
            *self.transfers.entry((from, to, kind)).or_default() += count;
        }
    }

    pub fn addresses(&self) -> impl Iterator<Item = u64> {
        self.counts.keys().copied()
    }

    pub fn to_profile(&self, build_id: &str, basis: Basis) -> BinaryProfile {
        let mut counts: Vec<_> = self.counts.iter().map(|(&at, &count)| (at, count)).filter(|at| at.1 > 0.0).collect();
        let mut transfers: Vec<_> =
            self.transfers.iter().map(|(&(from, to, kind), &count)| Transfer { from, to, kind, count }).collect();
        counts.sort_by_key(|&(address, _)| address);
        transfers.sort_by_key(|transfer| (transfer.from, transfer.to, transfer.kind));
        BinaryProfile { build_id: build_id.into(), basis, counts, transfers }
    }
}
