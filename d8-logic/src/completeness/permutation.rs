//! Permutations whose cycles all have one prime length. There are at most 720, so all are tried.

use alloc::vec::Vec;

use super::{Algebra, Witness, pairs};

pub(super) fn find(algebra: &Algebra) -> Option<Witness<usize>> {
    let size = algebra.size;
    prime_factors(size).find_map(|length| {
        // The cycles are written end to end, each starting with the least value not yet used.
        let cycles = find_arrangement(
            size,
            |place| place % length == 0,
            |cycles| {
                let mut next = [0; 8];
                for cycle in cycles.chunks(length) {
                    for (place, &x) in cycle.iter().enumerate() {
                        next[x] = cycle[(place + 1) % length];
                    }
                }
                algebra.operations.iter().all(|f| {
                    pairs(size).all(|(x, y)| f.apply(next[x], next[y]) == next[f.apply(x, y)])
                })
            },
        )?;
        Some(Witness::Permutation { cycles: cycles.chunks(length).map(<[_]>::to_vec).collect() })
    })
}

pub(super) fn prime_factors(size: usize) -> impl Iterator<Item = usize> {
    [2, 3, 5, 7].into_iter().filter(move |&prime| size.is_multiple_of(prime))
}

/// Finds the first arrangement of `0..size` that `accept` accepts. Where `is_forced` is true of a
/// place, that place always gets the least value that is still unused.
pub(super) fn find_arrangement(
    size: usize,
    is_forced: impl Fn(usize) -> bool,
    accept: impl Fn(&[usize]) -> bool,
) -> Option<Vec<usize>> {
    /// The values from `place` on must be sorted on entry. They are sorted again if this returns
    /// `false`.
    fn arrange(
        values: &mut [usize],
        place: usize,
        is_forced: &impl Fn(usize) -> bool,
        accept: &impl Fn(&[usize]) -> bool,
    ) -> bool {
        if place == values.len() {
            return accept(values);
        }
        let end = if is_forced(place) { place + 1 } else { values.len() };
        for choice in place..end {
            values.swap(place, choice);
            if arrange(values, place + 1, is_forced, accept) {
                return true;
            }
        }
        values[place..end].rotate_left(1);
        false
    }

    let mut values: Vec<usize> = (0..size).collect();
    arrange(&mut values, 0, &is_forced, &accept).then_some(values)
}
