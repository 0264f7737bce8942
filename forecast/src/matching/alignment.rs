//! Stale profile matching: carries the counts of an edited function over to the lines that it still has.

use std::ops::RangeInclusive;

use crate::{LineRange, per_line};

/// A function that keeps less than this share of its lines has been rewritten.
const LEAST_SHARE_KEPT: f64 = 0.5;
/// The most pairs of lines that are compared between the first edit and the last.
const MOST_PAIRS: usize = 16 << 20;

/// For each line of the earlier text, its offset in today's, if it is still there.
pub struct Alignment {
    moved: Vec<Option<u32>>,
    length: usize,
}

impl Alignment {
    /// By the longest common subsequence of the lines' hashes.
    pub fn of(earlier: &[u16], today: &[u16]) -> Option<Self> {
        let head = earlier.iter().zip(today).take_while(|(a, b)| a == b).count();
        let tail = earlier[head..].iter().rev().zip(today[head..].iter().rev()).take_while(|(a, b)| a == b).count();
        let (old, new) = (&earlier[head..earlier.len() - tail], &today[head..today.len() - tail]);
        let middle = common_lines(old, new).into_iter().map(|at| Some(head + at?));
        let moved = (0..head).map(Some).chain(middle).chain((today.len() - tail..today.len()).map(Some));
        let moved: Vec<_> = moved.map(|at| Some(at? as u32)).collect();
        let (kept, longer) = (moved.iter().flatten().count(), earlier.len().max(today.len()));
        (kept > 0 && kept as f64 >= LEAST_SHARE_KEPT * longer as f64).then_some(Self { moved, length: today.len() })
    }

    pub fn line(&self, offset: u32) -> Option<u32> {
        *self.moved.get(offset as usize)?
    }

    /// The ranges at today's offsets, and the lines to estimate: new ones, and those that were `estimated` before.
    pub fn carry(
        &self,
        ranges: &[LineRange],
        estimated: &[RangeInclusive<u32>],
    ) -> (Vec<LineRange>, Vec<RangeInclusive<u32>>) {
        let counts = per_line(ranges, 0, self.moved.len() as u32 - 1);
        let (mut carried, mut is_known) = (vec![None; self.length], vec![false; self.length]);
        for (old, new) in (0..).zip(&self.moved).filter_map(|(old, new)| Some((old, (*new)? as usize))) {
            carried[new] = Some(counts[old as usize]);
            is_known[new] = !estimated.iter().any(|lines| lines.contains(&old));
        }
        let (mut ranges, mut first) = (Vec::new(), 0);
        for run in carried.chunk_by(|a, b| a == b) {
            let end = first + run.len();
            // New lines may run as often as the lines around them, or the ones that they replace.
            let bound = || {
                let kept_before = self.moved.iter().rposition(|new| new.is_some_and(|new| (new as usize) < first));
                let kept_after = self.moved.iter().position(|new| new.is_some_and(|new| new as usize >= end));
                let around = &counts[kept_before.unwrap_or(0)..=kept_after.unwrap_or(counts.len() - 1)];
                around.iter().copied().fold(0.0, f64::max)
            };
            ranges.push(LineRange {
                first: first as u32,
                last: end as u32 - 1,
                per_call: run[0].unwrap_or_else(bound),
            });
            first = end;
        }
        let unknown: Vec<u32> = (0..).zip(is_known).filter(|(_, is_known)| !is_known).map(|(line, _)| line).collect();
        (ranges, unknown.chunk_by(|a, b| a + 1 == *b).map(|run| run[0]..=run[run.len() - 1]).collect())
    }
}

/// For each of `old`, its position in `new`.
fn common_lines(old: &[u16], new: &[u16]) -> Vec<Option<usize>> {
    let (mut moved, width) = (vec![None; old.len()], new.len() + 1);
    if (old.len() + 1).saturating_mul(width) > MOST_PAIRS {
        return moved;
    }
    let mut longest = vec![0u16; (old.len() + 1) * width];
    for (a, b) in (0..old.len()).rev().flat_map(|a| (0..new.len()).rev().map(move |b| (a, b))) {
        let at = a * width + b;
        longest[at] =
            if old[a] == new[b] { longest[at + width + 1] + 1 } else { longest[at + width].max(longest[at + 1]) };
    }
    let (mut a, mut b) = (0, 0);
    while a < old.len() && b < new.len() {
        if old[a] == new[b] {
            moved[a] = Some(b);
            (a, b) = (a + 1, b + 1);
        } else if longest[(a + 1) * width + b] >= longest[a * width + b + 1] {
            a += 1;
        } else {
            b += 1;
        }
    }
    moved
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn lines_keep_their_order_their_text_and_their_counts(
            earlier in prop::collection::vec(0..3u16, 0..12),
            today in prop::collection::vec(0..4u16, 0..12),
        ) {
            let Some(alignment) = Alignment::of(&earlier, &today) else { return Ok(()) };
            let range = |line| LineRange { first: line, last: line, per_call: f64::from(line) };
            let (ranges, estimated) = alignment.carry(&Vec::from_iter((0..earlier.len() as u32).map(range)), &[]);
            let counts = per_line(&ranges, 0, today.len() as u32 - 1);
            let kept = Vec::from_iter((0..earlier.len()).filter_map(|old| Some((old, alignment.line(old as u32)? as usize))));
            prop_assert!(kept.windows(2).all(|pair| pair[0].1 < pair[1].1));
            prop_assert!(kept.iter().all(|&(old, new)| earlier[old] == today[new] && counts[new] == old as f64));
            prop_assert_eq!(kept.len() + estimated.into_iter().flatten().count(), today.len());
        }
    }
}
