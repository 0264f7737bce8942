//! A set-associative cache that drops the least recently used entry.

const WAYS: usize = 8;

pub(super) struct SetAssociative<const SETS: usize> {
    /// Each set has its most recent entry first.
    sets: [[u64; WAYS]; SETS],
}

impl<const SETS: usize> SetAssociative<SETS> {
    pub fn new() -> Self {
        Self { sets: [[u64::MAX; WAYS]; SETS] }
    }

    #[inline(always)]
    pub fn misses(&mut self, entry: u64) -> bool {
        let set = &mut self.sets[entry as usize % SETS];
        let (mut carried, mut way) = (entry, 0);
        while way < WAYS {
            let held = set[way];
            set[way] = carried;
            if held == entry {
                return false;
            }
            (carried, way) = (held, way + 1);
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cycle_fits_up_to_the_ways_of_its_set() {
        let misses = |entries: u64| {
            let mut cache = SetAssociative::<4>::new();
            (0..3).flat_map(|_| 0..entries).filter(|entry| cache.misses(entry * 4)).count()
        };
        assert_eq!([misses(8), misses(9)], [8, 27]);
    }
}
