//! Proper equivalences.
//!
//! For each pair of values, the search builds the least preserved equivalence that joins them. That
//! is enough, because any preserved equivalence that joins the pair contains the least one. The
//! least one is the least preserved preorder that holds the pair in both directions.

use super::order::Preorder;
use super::{Algebra, Witness, pairs};

pub(super) fn find(algebra: &Algebra) -> Option<Witness<usize>> {
    let size = algebra.size;
    let joins_everything = |relation: &Preorder| pairs(size).all(|(x, y)| relation.holds(x, y));
    let relation = pairs(size)
        .filter(|(x, y)| x < y)
        .find_map(|(x, y)| Preorder::least(algebra, [(x, y), (y, x)], joins_everything))?;
    let leaders = (0..size).filter(|&x| relation.at_or_above(x).next() == Some(x));
    let blocks = leaders.map(|x| relation.at_or_above(x).collect()).collect();
    Some(Witness::Equivalence { blocks })
}
