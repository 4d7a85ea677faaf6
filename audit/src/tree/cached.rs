//! The hashes of a log's Merkle tree, without reading the whole log.
//!
//! Entries are grouped in tiles of 256. The store's cache holds the root of each full tile and
//! of each complete subtree above, in the order in which they become known. Hashes inside a
//! tile are made from its entries.
//!
//! The cache is believed only if each record passes its checksum and the last tile's root
//! matches the log. Entries are chained, so that one tile vouches for the history before it.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use super::merkle;
use crate::error::{Error, Result};
use crate::format::Hash;
use crate::store::{Entries, Query, Store, TreeCache, TreeRecord};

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

/// The index of the complete subtree of 2^`height` tiles that ends with tile `last`.
fn record_index(last: u64, height: u32) -> u64 {
    records_for(last) + u64::from(height)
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
    size: u64,
    /// Records below this index come from the cache, and the rest from `fresh`.
    cached: u64,
    fresh: Vec<Hash>,
    /// The leaf hashes of the tiles that proofs have needed.
    tiles: HashMap<u64, Vec<Hash>>,
}

impl<'a> Tree<'a> {
    /// Extends the cache after a commit. The work is in proportion to the commit, so a lost cache
    /// comes back little by little and never stalls a writer.
    pub(crate) fn keep_up(store: &Arc<dyn Store>, added: Range<u64>) -> Result<()> {
        let Some(cache) = store.tree_cache() else { return Ok(()) };
        if added.start / UPKEEP_INTERVAL == added.end / UPKEEP_INTERVAL {
            return Ok(());
        }
        let budget = added.end - added.start + 4 * UPKEEP_INTERVAL;
        let size = added.end.min(tiles_within(cache.count()?) * TILE + budget);
        Tree::cached(store, size).map(drop)
    }

    /// The tree of the first `size` entries, by way of the cache, which it brings up to date.
    pub(crate) fn cached(store: &'a Arc<dyn Store>, size: u64) -> Result<Self> {
        let records = store.tree_cache().map_or(Ok(0), TreeCache::count)?;
        let known = tiles_within(records).min(size / TILE);
        let mut tree = Self::with_tiles(store, size, known);
        if let Some(last) = known.checked_sub(1)
            && tree.records(&[record_index(last, 0)])? != [merkle::root_of(tree.tile(last)?)]
        {
            return Err(stale());
        }
        tree.grow(known)?;
        tree.save();
        Ok(tree)
    }

    /// The same tree from the entries alone. It replaces the cache if it can.
    pub(crate) fn rebuilt(store: &'a Arc<dyn Store>, size: u64) -> Result<Self> {
        let mut tree = Self::with_tiles(store, size, 0);
        tree.grow(0)?;
        if store.tree_cache().is_some_and(|cache| cache.clear().is_ok()) {
            tree.save();
        }
        Ok(tree)
    }

    fn with_tiles(store: &'a Arc<dyn Store>, size: u64, known: u64) -> Self {
        Self { store, size, cached: records_for(known), fresh: Vec::new(), tiles: HashMap::new() }
    }

    pub(crate) fn size(&self) -> u64 {
        self.size
    }

    /// The hash of each node, given as the range of entries under it.
    pub(crate) fn nodes(&mut self, nodes: &[Range<u64>]) -> Result<Vec<Hash>> {
        let parts = |node: &Range<u64>| merkle::complete_subtrees(node.clone());
        let indexes: Vec<u64> = (nodes.iter().flat_map(parts))
            .filter(|part| part.end - part.start >= TILE)
            .map(|part| record_index(part.end / TILE - 1, ((part.end - part.start) / TILE).ilog2()))
            .collect();
        let mut large = self.records(&indexes)?.into_iter();
        let mut hash_part = |part: Range<u64>| match part.end - part.start {
            TILE.. => large.next().ok_or_else(stale),
            len => {
                let leaves = &self.tile(part.start / TILE)?[(part.start % TILE) as usize..];
                Ok(merkle::root_of(&leaves[..len as usize]))
            }
        };
        let hash_node = |node| {
            let hashes: Vec<Hash> = parts(node).map(&mut hash_part).collect::<Result<_>>()?;
            Ok(merkle::fold(hashes.into_iter()))
        };
        nodes.iter().map(hash_node).collect()
    }

    /// Checks the entries from tile `known` to the end, and notes the subtrees they complete.
    fn grow(&mut self, known: u64) -> Result<()> {
        // One entry earlier, so that the link to the tile before is checked too.
        let start = (known * TILE).saturating_sub(1);
        let mut entries = Entries::new(Arc::clone(self.store), Query::new().start(start));
        self.take_hashes(&mut entries, known * TILE - start)?;
        for tile in known..self.size / TILE {
            let mut hash = merkle::root_of(&self.take_hashes(&mut entries, TILE)?);
            self.fresh.push(hash);
            for height in 0..tile.trailing_ones() {
                let left = self.records(&[record_index(tile - (1 << height), height)])?[0];
                hash = Hash::node(&left, &hash);
                self.fresh.push(hash);
            }
        }
        let rest = self.take_hashes(&mut entries, self.size % TILE)?;
        self.tiles.insert(self.size / TILE, rest);
        Ok(())
    }

    fn save(&self) {
        if let Some(cache) = self.store.tree_cache().filter(|_| !self.fresh.is_empty()) {
            let records = (self.cached..).zip(&self.fresh).map(|(at, &hash)| to_record(at, hash));
            // A cache that cannot be written costs only time.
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

    fn tile(&mut self, tile: u64) -> Result<&[Hash]> {
        if !self.tiles.contains_key(&tile) {
            let mut entries = Entries::new(Arc::clone(self.store), Query::new().start(tile * TILE));
            let leaves = self.take_hashes(&mut entries, TILE)?;
            self.tiles.insert(tile, leaves);
        }
        Ok(&self.tiles[&tile])
    }

    fn take_hashes(&self, entries: &mut Entries, count: u64) -> Result<Vec<Hash>> {
        let short = || {
            Error::damaged(self.store, format_args!("it lost some of its {} entries", self.size))
        };
        (0..count).map(|_| entries.advance(|_, line| line.hash)?.ok_or_else(short)).collect()
    }
}
