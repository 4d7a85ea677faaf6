//! Central relations.
//!
//! A central relation of arity `h` is symmetric and holds of every tuple with a repeat, so it is a
//! family of sets: all those smaller than `h`, and some of size `h`. Any `h` values drawn from a set
//! of the family are related. So an operation preserves the relation exactly when, for all sets `A`
//! and `B` of the family, each `h` values in its image of `A × B` are in the family too.
//!
//! The least preserved family with a given central value follows by closure under that rule, over
//! at most 126 sets. It is a central relation unless it has grown to hold everything.

use alloc::vec::Vec;

use super::operation::{Set, everything, members};
use super::{Algebra, Witness};

/// Arity 1: a proper subset that the operations never leave. Prefers a large one, which says more.
pub(super) fn find_subset(algebra: &Algebra) -> Option<Witness<usize>> {
    let all = everything(algebra.size);
    let is_closed = |set| algebra.operations.iter().all(|f| f.image(set, set) & !set == 0);
    let subset = (1..all).rev().filter(|&set| is_closed(set)).max_by_key(|set| set.count_ones())?;
    Some(witness(algebra.size, 1, &members(all & !subset).map(|x| 1 << x).collect::<Vec<_>>()))
}

/// Arity 2 and above.
pub(super) fn find(algebra: &Algebra) -> Option<Witness<usize>> {
    (2..algebra.size).find_map(|arity| {
        let excluded = (0..algebra.size).find_map(|center| least_family(algebra, arity, center))?;
        Some(witness(algebra.size, arity, &excluded))
    })
}

/// The sets left out of the least preserved family in which `center` is central, if any are.
fn least_family(algebra: &Algebra, arity: usize, center: usize) -> Option<Vec<Set>> {
    let sets = (1..=everything(algebra.size)).filter(|set| set.count_ones() as usize == arity);
    // Every smaller set lies within one that holds the center, so only size `arity` is listed.
    let (mut family, excluded) = sets.partition(|set| set & 1 << center != 0);
    close_family(algebra, &mut family, excluded, 0)
}

/// Moves sets from `excluded` to `family` until the operations preserve the family, and returns
/// those that are left, if any are. The first `closed` sets are known to need no others.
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
