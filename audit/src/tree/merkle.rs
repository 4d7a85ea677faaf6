//! The Merkle tree of RFC 6962, as arithmetic on hashes.

use std::ops::Range;

use crate::format::{Hash, SignedStart};

/// The fewest complete subtrees that cover a run of leaves, from left to right.
#[derive(Debug)]
pub(crate) struct Frontier {
    end: u64,
    subtrees: Vec<(u32, Hash)>,
}

impl Frontier {
    pub(crate) fn starting_at(leaf: u64) -> Self {
        Self { end: leaf, subtrees: Vec::new() }
    }

    /// The frontier over the entries that were dropped before `start`, if any were.
    pub(crate) fn before(start: Option<&SignedStart>) -> Self {
        let Some(start) = start else { return Self::starting_at(0) };
        let heights = complete_subtrees(0..start.seq()).map(|part| (part.end - part.start).ilog2());
        Self { end: start.seq(), subtrees: heights.zip(start.subtrees.iter().copied()).collect() }
    }

    /// Adds the subtree of 2^`height` leaves that comes next.
    pub(crate) fn push(&mut self, mut height: u32, mut hash: Hash) {
        self.end += 1 << height;
        while self.end.trailing_zeros() > height
            && let Some((_, left)) = self.subtrees.pop_if(|(other, _)| *other == height)
        {
            (height, hash) = (height + 1, Hash::node(&left, &hash));
        }
        self.subtrees.push((height, hash));
    }

    pub(crate) fn extend(&mut self, next: Self) {
        for (height, hash) in next.subtrees {
            self.push(height, hash);
        }
    }

    pub(crate) fn subtrees(&self) -> impl DoubleEndedIterator<Item = Hash> {
        self.subtrees.iter().map(|&(_, hash)| hash)
    }

    pub(crate) fn root(&self) -> Hash {
        fold(self.subtrees())
    }
}

/// Combines the roots of complete subtrees, given largest first, into the root of the whole tree.
pub(crate) fn fold(subtrees: impl DoubleEndedIterator<Item = Hash>) -> Hash {
    let root = subtrees.rev().reduce(|right, left| Hash::node(&left, &right));
    root.unwrap_or_else(|| Hash::of(&[]))
}

pub(crate) fn root_of(leaves: &[Hash]) -> Hash {
    let mut frontier = Frontier::starting_at(0);
    leaves.iter().for_each(|&leaf| frontier.push(0, leaf));
    frontier.root()
}

/// Cuts the leaves under one node into complete subtrees.
pub(crate) fn complete_subtrees(mut node: Range<u64>) -> impl Iterator<Item = Range<u64>> {
    std::iter::from_fn(move || {
        let start = node.start;
        node.start += 1 << (node.end - start).checked_ilog2()?;
        Some(start..node.start)
    })
}

/// Walks from the root towards leaf `index` until `arrived`. Returns the node reached and the
/// siblings passed, the lowest first.
fn descend(
    index: u64,
    size: u64,
    arrived: impl Fn(&Range<u64>) -> bool,
) -> (Range<u64>, Vec<Range<u64>>) {
    let (mut node, mut siblings) = (0..size, Vec::new());
    while !arrived(&node) {
        let middle = node.start + (1 << (node.end - node.start - 1).ilog2());
        let (left, right) = (node.start..middle, middle..node.end);
        let (next, sibling) = if index < middle { (left, right) } else { (right, left) };
        siblings.push(sibling);
        node = next;
    }
    siblings.reverse();
    (node, siblings)
}

/// The nodes whose hashes prove leaf `index`, which must be below `size`.
pub(crate) fn inclusion_path(index: u64, size: u64) -> Vec<Range<u64>> {
    descend(index, size, |node| node.end - node.start == 1).1
}

/// The nodes whose hashes prove that a tree of `size` extends one of `old` ≤ `size`.
pub(crate) fn consistency_path(old: u64, size: u64) -> Vec<Range<u64>> {
    if old == 0 {
        return Vec::new();
    }
    let (last, mut path) = descend(old - 1, size, |node| node.end == old);
    // A node that starts at 0 is the old root, which the verifier has.
    if last.start != 0 {
        path.insert(0, last);
    }
    path
}

pub(crate) fn includes(index: u64, leaf: Hash, proof: &[Hash], size: u64, root: Hash) -> bool {
    if index >= size {
        return false;
    }
    let path = inclusion_path(index, size);
    let climb = |hash, (node, sibling): (&Range<u64>, &Hash)| {
        if node.start > index { Hash::node(&hash, sibling) } else { Hash::node(sibling, &hash) }
    };
    path.len() == proof.len() && path.iter().zip(proof).fold(leaf, climb) == root
}

/// Verifies a consistency proof. It returns false if the old tree is empty, because the RFC defines
/// no proof for that case.
pub(crate) fn extends(old: u64, old_root: Hash, proof: &[Hash], size: u64, root: Hash) -> bool {
    if old == 0 || old > size {
        return false;
    }
    let path = consistency_path(old, size);
    let (mut before, mut after) = (old_root, old_root);
    for (node, hash) in path.iter().zip(proof) {
        if node.end == old {
            (before, after) = (*hash, *hash);
        } else if node.end < old {
            (before, after) = (Hash::node(hash, &before), Hash::node(hash, &after));
        } else {
            after = Hash::node(&after, hash);
        }
    }
    path.len() == proof.len() && before == old_root && after == root
}
