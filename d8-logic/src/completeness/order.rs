//! Bounded partial orders.
//!
//! For each choice of bottom and top, the search builds the least preserved preorder with those
//! bounds. Any preserved order with the same bounds contains that preorder. So such an order exists
//! exactly when the preorder is antisymmetric.

use alloc::vec::Vec;

use super::operation::{Set, members};
use super::{Algebra, Witness, pairs};

pub(super) fn find(algebra: &Algebra) -> Option<Witness<usize>> {
    let size = algebra.size;
    // An order and its reverse are preserved together, so one of them is enough.
    pairs(size).filter(|(bottom, top)| bottom < top).find_map(|(bottom, top)| {
        let seed = (0..size).flat_map(|x| [(bottom, x), (x, top)]);
        let order = Preorder::least(algebra, seed, |order| order.holds(top, bottom))?;
        let below = |x, y| x != y && order.holds(x, y);
        if pairs(size).any(|(x, y)| below(x, y) && below(y, x)) {
            return None;
        }
        let is_cover = |&(x, y): &_| below(x, y) && !(0..size).any(|z| below(x, z) && below(z, y));
        Some(Witness::BoundedOrder { bottom, top, covers: pairs(size).filter(is_cover).collect() })
    })
}

/// A reflexive and transitive relation, as the set of values at or above each value.
pub(super) struct Preorder([Set; 8]);

impl Preorder {
    /// Builds the least preserved preorder that contains `seed`. Returns `None` as soon as
    /// `hopeless` is true of it.
    pub(super) fn least(
        algebra: &Algebra,
        seed: impl IntoIterator<Item = (usize, usize)>,
        hopeless: impl Fn(&Self) -> bool,
    ) -> Option<Self> {
        let mut order = Self(core::array::from_fn(|x| 1 << x));
        let mut unexplored: Vec<_> =
            seed.into_iter().filter(|&(x, y)| order.insert(x, y)).collect();
        // By transitivity it is enough to change one operand at a time, and to follow only the
        // pairs that were inserted, not those that they imply.
        while let Some((x, y)) = unexplored.pop() {
            for f in &algebra.operations {
                for z in 0..algebra.size {
                    let forced = [(f.apply(x, z), f.apply(y, z)), (f.apply(z, x), f.apply(z, y))];
                    unexplored.extend(forced.into_iter().filter(|&(x, y)| order.insert(x, y)));
                }
            }
            if hopeless(&order) {
                return None;
            }
        }
        Some(order)
    }

    pub(super) fn holds(&self, x: usize, y: usize) -> bool {
        self.0[x] & 1 << y != 0
    }

    pub(super) fn at_or_above(&self, x: usize) -> impl Iterator<Item = usize> {
        members(self.0[x])
    }

    /// Adds `x ≤ y` and all that it implies. Returns whether it was new.
    fn insert(&mut self, x: usize, y: usize) -> bool {
        if self.holds(x, y) {
            return false;
        }
        let gained = self.0[y];
        self.0.iter_mut().filter(|above| **above & 1 << x != 0).for_each(|above| *above |= gained);
        true
    }
}
