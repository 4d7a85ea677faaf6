//! The Merkle tree over a log's entries, and the proofs that outsiders check against it.

mod cached;
pub(crate) mod merkle;
mod proof;
pub(crate) mod pruned;
#[cfg(test)]
mod vector_tests;

pub(crate) use self::cached::Tree;
pub(crate) use self::merkle::Frontier;
pub(crate) use self::proof::HashPath;
pub use self::proof::{ConsistencyProof, InclusionProof, Proven};
pub(crate) use self::pruned::PrunedTree;
