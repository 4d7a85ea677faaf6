//! Affine relations, `a + b = c + d` in an elementary abelian group.
//!
//! An affine change of coordinates does not change the relation, and can move any two values to 0
//! and 1. So the first two values can be fixed, which leaves at most 720 ways to give the values
//! coordinates. The search tries all of them.

use alloc::vec::Vec;

use super::operation::Operation;
use super::permutation::{find_arrangement, prime_factors};
use super::{Algebra, Witness};

pub(super) fn find(algebra: &Algebra) -> Option<Witness<usize>> {
    let (prime, elements) = find_group(algebra, |_| true)?;
    Some(Witness::Affine { prime, elements })
}

/// Finds the first group over which every operation is affine and which `accept` accepts. Returns
/// its prime and its elements.
pub(crate) fn find_group(
    algebra: &Algebra,
    accept: impl Fn(&Group<'_>) -> bool,
) -> Option<(usize, Vec<usize>)> {
    let size = algebra.size;
    let prime = prime_factors(size).find(|&prime| prime.pow(size.ilog(prime)) == size)?;
    let elements = find_arrangement(
        size,
        |place| place < 2,
        |elements| {
            let group = Group::new(prime, elements);
            algebra.operations.iter().all(|f| group.breach(f).is_none()) && accept(&group)
        },
    )?;
    Some((prime, elements))
}

/// The values as vectors, whose coordinates are the digits of their positions in `elements`.
pub(crate) struct Group<'a> {
    prime: usize,
    elements: &'a [usize],
    vectors: [usize; 8],
}

impl<'a> Group<'a> {
    pub(crate) fn new(prime: usize, elements: &'a [usize]) -> Self {
        let mut vectors = [0; 8];
        for (vector, &x) in elements.iter().enumerate() {
            vectors[x] = vector;
        }
        Self { prime, elements, vectors }
    }

    /// Finds evidence that the operation is not affine: four pairs of operands with
    /// `a + b = c + d`, whose results do not satisfy that equation. Returns `None` exactly when the
    /// operation is affine.
    pub(crate) fn breach(&self, operation: &Operation) -> Option<[(usize, usize); 4]> {
        // With at most 8 values, vectors have more than one coordinate only for the prime 2, where
        // addition is XOR.
        let add = |u: usize, v: usize| if self.prime == 2 { u ^ v } else { (u + v) % self.prime };
        let values = |(u, v): (usize, usize)| (self.elements[u], self.elements[v]);
        let f = |(u, v): (usize, usize)| {
            self.vectors[operation.apply(self.elements[u], self.elements[v])]
        };
        // An operation is affine if it is a constant plus an additive function of each operand. The
        // loops start at 1, because these conditions always hold for the zero vector.
        for u in 1..self.elements.len() {
            for v in 1..self.elements.len() {
                let sum = add(u, v);
                for [a, c, d] in [
                    [(u, v), (u, 0), (0, v)],
                    [(sum, 0), (u, 0), (v, 0)],
                    [(0, sum), (0, u), (0, v)],
                ] {
                    if add(f(a), f((0, 0))) != add(f(c), f(d)) {
                        return Some([a, (0, 0), c, d].map(values));
                    }
                }
            }
        }
        None
    }
}
