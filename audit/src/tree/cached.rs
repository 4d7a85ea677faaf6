//! The hashes of a log's Merkle tree, without reading the whole log.
//!
//! Entries are grouped in tiles of 256. The store's cache holds the root of each full tile and
//! of each complete subtree above, in the order in which they become known. Hashes inside a
//! tile are made from its entries.
//!
//! The cache is trusted only if each record passes its checksum and the root of its last tile
//! matches the log. Entries are chained, so a match in that tile shows that the cache belongs to
//! this history. Records of subtrees that were wholly pruned are never read, and may be missing.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use super::merkle;
use super::pruned::PrunedTree;
use crate::error::{Error, Result};
use crate::format::{Hash, Head, SignedStart};
use crate::store::{Entries, Store, TreeCache, TreeRecord};

const TILE: u64 = 256;
/// Writers bring the cache up to date after this many entries.
const UPKEEP_INTERVAL: u64 = 8 * TILE;

/// How many records the first `tiles` tiles give rise to.
fn records_for(tiles: u64) -> u64 {
    2 * tiles - u64::from(tiles.count_ones())
}

fn tiles_within(records: u64) -> u64 {
    let records = records.min(u64::MAX / TILE);
    (records / 2..records / 2 + 33).rfind(|&tiles| records_for(tiles) <= records).unwrap_or(0)
}

/// The index of the record for a complete subtree of one tile or more.
fn record_of(subtree: &Range<u64>) -> u64 {
    let height = ((subtree.end - subtree.start) / TILE).ilog2();
    records_for(subtree.end / TILE - 1) + u64::from(height)
}

fn to_record(index: u64, hash: Hash) -> TreeRecord {
    let checksum = Hash::of(&[&index.to_be_bytes(), &hash.0]);
    std::array::from_fn(|at| if at < 32 { hash.0[at] } else { checksum.0[at - 32] })
}

fn from_record(index: u64, record: &TreeRecord) -> Result<Hash> {
    let hash = Hash(std::array::from_fn(|at| record[at]));
    (to_record(index, hash) == *record).then_some(hash).ok_or_else(stale)
}

fn stale() -> Error {
    Error::other("the tree cache does not match the log")
}

pub(crate) struct Tree<'a> {
    store: &'a Arc<dyn Store>,
    start: Option<&'a SignedStart>,
    size: u64,
    /// Records below this index come from the cache, and the rest from `fresh`.
    cached: u64,
    fresh: Vec<Hash>,
    /// The leaf hashes of the tiles that proofs have needed, without those that were pruned.
    tiles: HashMap<u64, Vec<Hash>>,
}

impl<'a> Tree<'a> {
    /// Extends the cache after a commit. The work is bounded by the size of the commit, so a lost
    /// cache is rebuilt gradually and never stalls a writer.
    pub(crate) fn keep_up(store: &Arc<dyn Store>, added: Range<u64>) -> Result<()> {
        let Some(cache) = store.tree_cache() else { return Ok(()) };
        if added.start / UPKEEP_INTERVAL == added.end / UPKEEP_INTERVAL {
            return Ok(());
        }
        let start = store.start()?;
        let known =
            (tiles_within(cache.count()?) * TILE).max(start.as_ref().map_or(0, SignedStart::seq));
        let budget = added.end - added.start + 4 * UPKEEP_INTERVAL;
        Tree::cached(store, start.as_ref(), added.end.min(known + budget)).map(drop)
    }

    /// The tree of the first `size` entries, by way of the cache, which it brings up to date.
    pub(crate) fn cached(
        store: &'a Arc<dyn Store>,
        start: Option<&'a SignedStart>,
        size: u64,
    ) -> Result<Self> {
        let records = store.tree_cache().map_or(Ok(0), TreeCache::count)?;
        let mut tree = Self::new(store, start, size)?;
        let known = tiles_within(records).min(size / TILE);
        if known > tree.first_kept() / TILE {
            tree.cached = records_for(known);
            let last = (known - 1) * TILE..known * TILE;
            if tree.records(&[record_of(&last)])? != [tree.hash_without_records(last)?] {
                return Err(stale());
            }
        }
        tree.grow()?;
        tree.save();
        Ok(tree)
    }

    /// Builds the same tree from the entries alone, and replaces the cache if the store allows
    /// that.
    pub(crate) fn rebuilt(
        store: &'a Arc<dyn Store>,
        start: Option<&'a SignedStart>,
        size: u64,
    ) -> Result<Self> {
        let mut tree = Self::new(store, start, size)?;
        tree.grow()?;
        if store.tree_cache().is_some_and(|cache| cache.clear().is_ok()) {
            tree.save();
        }
        Ok(tree)
    }

    fn new(store: &'a Arc<dyn Store>, start: Option<&'a SignedStart>, size: u64) -> Result<Self> {
        let first_kept = start.map_or(0, SignedStart::seq);
        if size < first_kept {
            return Err(Error::pruned(store, size, first_kept));
        }
        let cached = records_for(first_kept / TILE);
        Ok(Self { store, start, size, cached, fresh: Vec::new(), tiles: HashMap::new() })
    }

    pub(crate) fn size(&self) -> u64 {
        self.size
    }

    fn first_kept(&self) -> u64 {
        self.start.map_or(0, SignedStart::seq)
    }

    /// The root of the first `size` entries.
    pub(crate) fn root_at(&mut self, size: u64) -> Result<Hash> {
        match self.start {
            Some(start) if size < start.seq() => {
                PrunedTree { store: &**self.store, start }.root_at(size)
            }
            _ => self.node(0..size),
        }
    }

    fn node(&mut self, node: Range<u64>) -> Result<Hash> {
        Ok(self.nodes(&[node])?[0])
    }

    /// The hash of each node, given as the range of entries under it.
    pub(crate) fn nodes(&mut self, nodes: &[Range<u64>]) -> Result<Vec<Hash>> {
        let first_kept = self.first_kept();
        let has_record = |part: &Range<u64>| part.end - part.start >= TILE && part.end > first_kept;
        let parts = |node: &Range<u64>| merkle::complete_subtrees(node.clone());
        let recorded = nodes.iter().flat_map(parts).filter(has_record);
        let indexes: Vec<u64> = recorded.map(|part| record_of(&part)).collect();
        let mut records = self.records(&indexes)?.into_iter();
        let mut hash_part = |part: Range<u64>| {
            if has_record(&part) {
                records.next().ok_or_else(stale)
            } else {
                self.hash_without_records(part)
            }
        };
        let hash_node = |node| {
            let hashes: Vec<Hash> = parts(node).map(&mut hash_part).collect::<Result<_>>()?;
            Ok(merkle::fold(hashes.into_iter()))
        };
        nodes.iter().map(hash_node).collect()
    }

    /// The root of a complete subtree that was pruned, or lies within one tile.
    fn hash_without_records(&mut self, part: Range<u64>) -> Result<Hash> {
        match self.start {
            Some(start) if part.end <= start.seq() => {
                PrunedTree { store: &**self.store, start }.subtree(part)
            }
            Some(start) if part.start < start.seq() => {
                let middle = part.start.midpoint(part.end);
                let left = self.hash_without_records(part.start..middle)?;
                Ok(Hash::node(&left, &self.hash_without_records(middle..part.end)?))
            }
            _ => {
                let tile = part.start / TILE;
                let skipped = part.start - self.kept_in(tile).start;
                let leaves = &self.leaves(tile)?[skipped as usize..];
                Ok(merkle::root_of(&leaves[..(part.end - part.start) as usize]))
            }
        }
    }

    /// Checks the entries after the last known tile, and notes the subtrees that they complete.
    fn grow(&mut self) -> Result<()> {
        let known = tiles_within(self.cached);
        let mut entries = if known * TILE > self.first_kept() {
            // Reading starts one entry early, so that the link to the previous tile is checked too.
            let mut entries = Entries::at(self.store, known * TILE - 1);
            entries.take_hashes(1)?;
            entries
        } else {
            Entries::after(self.store, self.start.map_or(Head::EMPTY, SignedStart::claimed_head))
        };
        let last = self.size / TILE;
        for tile in known..=last {
            let kept = self.kept_in(tile);
            self.tiles.insert(tile, entries.take_hashes(kept.end - kept.start)?);
            if tile < last {
                self.complete(tile)?;
                self.tiles.remove(&tile);
            }
        }
        Ok(())
    }

    /// Notes the root of a full tile, and of each larger subtree that ends with it.
    fn complete(&mut self, tile: u64) -> Result<()> {
        let end = (tile + 1) * TILE;
        let mut hash = self.hash_without_records(end - TILE..end)?;
        self.fresh.push(hash);
        for len in (0..tile.trailing_ones()).map(|height| TILE << height) {
            hash = Hash::node(&self.node(end - 2 * len..end - len)?, &hash);
            self.fresh.push(hash);
        }
        Ok(())
    }

    fn save(&self) {
        if let Some(cache) = self.store.tree_cache().filter(|_| !self.fresh.is_empty()) {
            let records = (self.cached..).zip(&self.fresh).map(|(at, &hash)| to_record(at, hash));
            // A failure to save is ignored. It only makes the next proof slower.
            let _ = cache.put(self.cached, &records.collect::<Vec<_>>());
        }
    }

    fn records(&self, indexes: &[u64]) -> Result<Vec<Hash>> {
        let stored: Vec<u64> = indexes.iter().copied().filter(|&at| at < self.cached).collect();
        let mut records = match self.store.tree_cache() {
            Some(cache) if !stored.is_empty() => cache.get(&stored)?.into_iter(),
            _ => Vec::new().into_iter(),
        };
        let hash = |&index: &u64| match index.checked_sub(self.cached) {
            Some(at) => self.fresh.get(at as usize).copied().ok_or_else(stale),
            None => from_record(index, &records.next().ok_or_else(stale)?),
        };
        indexes.iter().map(hash).collect()
    }

    /// The entries of a tile that the store has.
    fn kept_in(&self, tile: u64) -> Range<u64> {
        self.first_kept().max(tile * TILE)..self.size.min((tile + 1) * TILE)
    }

    fn leaves(&mut self, tile: u64) -> Result<&[Hash]> {
        if !self.tiles.contains_key(&tile) {
            let kept = self.kept_in(tile);
            let leaves = Entries::at(self.store, kept.start).take_hashes(kept.end - kept.start)?;
            self.tiles.insert(tile, leaves);
        }
        Ok(&self.tiles[&tile])
    }
}
