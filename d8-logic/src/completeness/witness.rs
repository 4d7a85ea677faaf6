use alloc::format;
use alloc::vec::Vec;
use core::fmt;

use crate::Value;
use crate::error::join;

/// A relation that every operator of a set preserves, which proves the set incomplete.
///
/// An operator *preserves* a relation if applying it, position by position, to related tuples
/// always gives a related tuple. If every operator preserves a relation, so does every composition
/// of them. But some function does not preserve it, so that function cannot be composed. The
/// variants are the six classes of Rosenberg's theorem.
///
/// A witness displays as a sentence that explains it. In its serde form, `class` names the variant
/// and stands beside the fields.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(tag = "class", rename_all = "kebab-case"))]
pub enum Witness<V = Value> {
    /// A partial order with a least and a greatest value, in which every operator is monotone.
    BoundedOrder {
        /// The least value.
        bottom: V,
        /// The greatest value.
        top: V,
        /// Pairs `(lower, higher)`, whose reflexive and transitive closure is the order.
        covers: Vec<(V, V)>,
    },
    /// A permutation of prime order without fixed points, with which every operator commutes.
    Permutation {
        /// Its cycles. Each value maps to the next in its cycle.
        cycles: Vec<Vec<V>>,
    },
    /// The relation `a + b = c + d` in an elementary abelian group, over which every operator is
    /// affine.
    Affine {
        /// The order of every element other than zero.
        prime: usize,
        /// All values. The coordinates of each are the digits of its position, in base `prime`.
        elements: Vec<V>,
    },
    /// An equivalence that joins some values but not all, which every operator respects.
    Equivalence {
        /// Its classes.
        blocks: Vec<Vec<V>>,
    },
    /// A relation that holds of every tuple except the orderings of some excluded sets. With arity
    /// 1, it is the subset `center`, which the operators never leave.
    Central {
        /// The length of the tuples.
        arity: usize,
        /// The values that are in no excluded set. There is at least one.
        center: Vec<V>,
        /// The sets of `arity` different values that are not related. There is at least one.
        excluded: Vec<Vec<V>>,
    },
    /// The h-regular relation that holds of `h` values when two of them share a block.
    #[cfg_attr(feature = "serde", serde(rename = "h-regular"))]
    Regular {
        /// A partition into `h` blocks, at least 3.
        blocks: Vec<Vec<V>>,
    },
}

impl<V> Witness<V> {
    /// The same relation, with the values renamed.
    pub(super) fn map<W>(&self, mut rename: impl FnMut(&V) -> W) -> Witness<W> {
        let mut list = |values: &[V]| values.iter().map(&mut rename).collect::<Vec<W>>();
        let mut lists = |lists: &[Vec<V>]| lists.iter().map(|values| list(values)).collect();
        match self {
            Self::BoundedOrder { bottom, top, covers } => Witness::BoundedOrder {
                bottom: rename(bottom),
                top: rename(top),
                covers: covers.iter().map(|(x, y)| (rename(x), rename(y))).collect(),
            },
            Self::Permutation { cycles } => Witness::Permutation { cycles: lists(cycles) },
            Self::Affine { prime, elements } => {
                Witness::Affine { prime: *prime, elements: list(elements) }
            }
            Self::Equivalence { blocks } => Witness::Equivalence { blocks: lists(blocks) },
            Self::Central { arity, center, excluded } => {
                Witness::Central { arity: *arity, excluded: lists(excluded), center: list(center) }
            }
            Self::Regular { blocks } => Witness::Regular { blocks: lists(blocks) },
        }
    }
}

impl<V: fmt::Display> fmt::Display for Witness<V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let set = |values: &[V]| format!("{{{}}}", join(values, ", "));
        let sets = |sets: &[Vec<V>]| join(sets.iter().map(|values| set(values)), ", ");
        let (property, inexpressible) = match self {
            Self::BoundedOrder { bottom, top, covers } => (
                format!(
                    "is monotone in the order {}",
                    join(covers.iter().map(|(x, y)| format!("{x} < {y}")), ", ")
                ),
                format!("a function that swaps {bottom} and {top}"),
            ),
            Self::Permutation { cycles } => (
                format!(
                    "commutes with the permutation {}",
                    join(cycles.iter().map(|cycle| format!("({})", join(cycle, " "))), "")
                ),
                "a constant".into(),
            ),
            Self::Affine { prime, elements } => (
                format!(
                    "is affine when {} are numbered from 0 and added digit by digit modulo {prime}",
                    join(elements, ", ")
                ),
                "the greater of two values in that numbering".into(),
            ),
            Self::Equivalence { blocks } => (
                format!(
                    "gives results in one block when operands are replaced within the blocks {}",
                    sets(blocks)
                ),
                "a function that sends two values of one block to different blocks".into(),
            ),
            Self::Central { arity: 1, center, .. } => (
                format!("gives a result in {} when its operands are in that set", set(center)),
                "a function that leaves the set".into(),
            ),
            Self::Central { arity, center, excluded } => (
                format!(
                    "preserves the relation with center {} that holds of any {arity} values except {}",
                    set(center),
                    sets(excluded)
                ),
                format!("a function that maps {arity} related values onto an excluded set"),
            ),
            Self::Regular { blocks } => (
                format!(
                    "misses one of the blocks {} whenever each operand avoids one of them",
                    sets(blocks)
                ),
                "a function that reaches every block from such operands".into(),
            ),
        };
        write!(f, "Every operator {property}, so no composition of them gives {inexpressible}.")
    }
}
