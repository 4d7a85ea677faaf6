//! h-regular relations.
//!
//! Such a relation is built from `m` equivalences with `h ≥ 3` blocks each, and needs at least `hᵐ`
//! values. With at most 8 values, `m` must therefore be 1. The relation then holds of the
//! `h`-tuples that miss some block of one partition. There are at most 4,140 partitions, and the
//! search tries all of them.

use alloc::vec::Vec;

use super::operation::{Set, everything, members};
use super::{Algebra, Witness};

pub(super) fn find(algebra: &Algebra) -> Option<Witness<usize>> {
    let mut blocks = Vec::new();
    complete_partition(algebra, &mut blocks, everything(algebra.size)).then(|| Witness::Regular {
        blocks: blocks.iter().map(|&block| members(block).collect()).collect(),
    })
}

/// Tries each way to split `rest` into further blocks, and keeps the first that is preserved.
fn complete_partition(algebra: &Algebra, blocks: &mut Vec<Set>, rest: Set) -> bool {
    if rest == 0 {
        return blocks.len() >= 3 && is_preserved(algebra, blocks);
    }
    let lowest = rest & rest.wrapping_neg();
    let others = rest ^ lowest;
    let mut companions: Set = 0;
    loop {
        blocks.push(lowest | companions);
        if complete_partition(algebra, blocks, others ^ companions) {
            return true;
        }
        blocks.pop();
        if companions == others {
            return false;
        }
        // The next subset of `others`, counting upwards.
        companions = companions.wrapping_sub(others) & others;
    }
}

/// Whether operands that each avoid a block always give results that avoid a block.
fn is_preserved(algebra: &Algebra, blocks: &[Set]) -> bool {
    let all = everything(algebra.size);
    algebra.operations.iter().all(|f| {
        blocks.iter().all(|left| {
            blocks.iter().all(|right| {
                let image = f.image(all ^ left, all ^ right);
                blocks.iter().any(|block| block & image == 0)
            })
        })
    })
}
