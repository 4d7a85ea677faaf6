//! Central relations.
//!
//! A central relation of arity `h` is symmetric, and holds of every tuple that repeats a value. So
//! it can be stored as a family of sets: every set with fewer than `h` values, and some sets with
//! exactly `h`. A tuple is related if its values lie within a set of the family. An operation
//! preserves the relation exactly when, for all sets `A` and `B` of the family, every `h` values
//! from the image of `A × B` form a set of the family too.
//!
//! To find the least preserved family with a given central value, the search applies that rule
//! until nothing is added. There are at most 126 sets to consider. The result is a central
//! relation, unless it has grown to hold every set.

use alloc::vec::Vec;

use super::operation::{Set, everything, members};
use super::{Algebra, Witness};

/// Searches arity 1, where the relation is a proper subset that the operations never leave. The
/// largest such subset is chosen, because it is the most informative.
pub(super) fn find_subset(algebra: &Algebra) -> Option<Witness<usize>> {
    let all = everything(algebra.size);
    let is_closed = |set| algebra.operations.iter().all(|f| f.image(set, set) & !set == 0);
    let subset = (1..all).rev().filter(|&set| is_closed(set)).max_by_key(|set| set.count_ones())?;
    Some(witness(algebra.size, 1, &members(all & !subset).map(|x| 1 << x).collect::<Vec<_>>()))
}

/// Searches the arities from 2 up.
pub(super) fn find(algebra: &Algebra) -> Option<Witness<usize>> {
    (2..algebra.size).find_map(|arity| {
        let excluded = (0..algebra.size).find_map(|center| least_family(algebra, arity, center))?;
        Some(witness(algebra.size, arity, &excluded))
    })
}

/// Builds the least preserved family in which `center` is central, and returns the sets that it
/// leaves out. Returns `None` if it leaves out none.
fn least_family(algebra: &Algebra, arity: usize, center: usize) -> Option<Vec<Set>> {
    let sets = (1..=everything(algebra.size)).filter(|set| set.count_ones() as usize == arity);
    // Only sets of size `arity` need to be listed, because every smaller set lies within one that
    // holds the center.
    let (mut family, excluded) = sets.partition(|set| set & 1 << center != 0);
    close_family(algebra, &mut family, excluded, 0)
}

/// Moves sets from `excluded` to `family` until the operations preserve the family. Returns the
/// sets that are still excluded, or `None` if there are none. The caller guarantees that the first
/// `closed` sets of `family` force no further sets.
pub(crate) fn close_family(
    algebra: &Algebra,
    family: &mut Vec<Set>,
    mut excluded: Vec<Set>,
    closed: usize,
) -> Option<Vec<Set>> {
    let mut seen = [false; 256];
    let mut next = closed;
    while let Some(&newer) = family.get(next) {
        for earlier in 0..=next {
            let older = family[earlier];
            for f in &algebra.operations {
                for image in [f.image(newer, older), f.image(older, newer)] {
                    if !core::mem::replace(&mut seen[usize::from(image)], true) {
                        family.extend(excluded.extract_if(.., |set| *set & !image == 0));
                    }
                }
            }
            if excluded.is_empty() {
                return None;
            }
        }
        next += 1;
    }
    Some(excluded)
}

fn witness(size: usize, arity: usize, excluded: &[Set]) -> Witness<usize> {
    let center = excluded.iter().fold(everything(size), |center, set| center & !set);
    Witness::Central {
        arity,
        center: members(center).collect(),
        excluded: excluded.iter().map(|&set| members(set).collect()).collect(),
    }
}
