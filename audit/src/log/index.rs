//! Finds entries by a key of the caller's, without reading the log.
//!
//! Each entry with a key has a record of 16 bytes in one of 256 bucket files: part of the key's
//! hash, and the entry's number. A manifest says how far the log is indexed, and holds each
//! bucket's length and checksum. Buckets are never synced: an index that does not match its manifest,
//! or a manifest that does not match the log, is built again.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::reader::Reader;
use crate::disk::{Access, Dir, OsDisk};
use crate::error::{Error, Result};
use crate::format::{Entry, Hash};
use crate::store::{Appended, Query};

const MANIFEST: &str = "manifest";
const MAX_MANIFEST_BYTES: usize = 64 << 10;
/// Fewer new entries than this are cheaper to read again than to write down.
const SAVE_AFTER: u64 = 32;
/// Bounds the memory that indexing a long log takes, and the work that a crash loses.
const SAVE_AT_LATEST: u64 = 1 << 18;

type Record = [u8; 16];
type KeyOf = dyn Fn(&Entry) -> Option<String> + Send + Sync;

/// Finds the entries that share a key, such as the id of a run, however long the log is.
///
/// ```
/// use kumiki_audit::{Event, Index, Log, Outcome};
///
/// let dir = tempfile::tempdir()?;
/// let log = Log::open(dir.path().join("log"))?;
/// for run in ["a", "b", "a"] {
///     log.append(Event::new("ci", "step", Outcome::Success).detail(run))?;
/// }
/// let runs = Index::open(log.reader(), dir.path().join("runs"), |entry| entry.detail().ok())?;
/// assert_eq!(runs.find("a")?.iter().map(|entry| entry.seq()).collect::<Vec<_>>(), [0, 2]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// The index is a cache, which any number of processes may share. If it is lost, garbled or
/// cannot be written, the answers are the same and cost a reading of the log. Whoever can write
/// to it on purpose can hide an entry, so guard it as you guard the log.
#[derive(Clone)]
pub struct Index {
    reader: Reader,
    dir: Dir,
    key_of: Arc<KeyOf>,
}

#[derive(Default, Serialize, Deserialize)]
struct Manifest {
    /// The last entry that is indexed. Entries are chained, so it vouches for those before.
    last: Option<Appended>,
    buckets: BTreeMap<u8, Bucket>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
struct Bucket {
    records: u64,
    checksum: Option<Hash>,
}

impl Bucket {
    fn with(self, record: &Record) -> Self {
        let before = self.checksum.map_or([0; 32], |checksum| checksum.0);
        Self { records: self.records + 1, checksum: Some(Hash::of(&[&before, record])) }
    }

    fn bytes(&self) -> u64 {
        self.records * size_of::<Record>() as u64
    }
}

/// Where a key's records are, and how they begin.
fn locate(key: &str) -> (u8, [u8; 8]) {
    let Hash(hash) = Hash::of(&[key.as_bytes()]);
    (hash[0], std::array::from_fn(|at| hash[at + 1]))
}

fn bucket_name(bucket: u8) -> String {
    format!("{bucket:02x}.bucket")
}

impl Index {
    /// An index of `reader`'s log that is kept in `dir`. Nothing is read or written yet.
    ///
    /// `key_of` gives an entry's key, if it has one. It must always give the same, so use
    /// another directory when it changes.
    pub fn open(
        reader: &Reader,
        dir: impl AsRef<Path>,
        key_of: impl Fn(&Entry) -> Option<String> + Send + Sync + 'static,
    ) -> Result<Self> {
        let dir = Dir::new(Arc::new(OsDisk { group_readable: false }), dir.as_ref())?;
        Ok(Self { reader: reader.clone(), dir, key_of: Arc::new(key_of) })
    }

    /// Every entry with this key, in order, up to the present end of the log.
    ///
    /// It first reads what was appended since the index was last brought up to date.
    pub fn find(&self, key: &str) -> Result<Vec<Entry>> {
        let lock = self.dir.create().and_then(|()| self.dir.lock(true));
        let (mut manifest, mut found) = self.look_up(key).unwrap_or_default();
        let mut can_save = lock.is_ok();

        // Beginning with the last indexed entry checks the link from it.
        let query = Query::new().start(manifest.last.map_or(0, |last| last.seq));
        let new_entries = self.reader.entries(query).skip(usize::from(manifest.last.is_some()));
        let (mut records, mut unsaved) = (BTreeMap::<u8, Vec<Record>>::new(), 0);
        for entry in new_entries {
            let entry = entry?;
            manifest.last = Some(Appended { seq: entry.seq(), hash: entry.hash() });
            if let Some(own_key) = (self.key_of)(&entry) {
                let (bucket, tag) = locate(&own_key);
                let record = [tag, entry.seq().to_be_bytes()];
                let record = std::array::from_fn(|at| record.as_flattened()[at]);
                records.entry(bucket).or_default().push(record);
                if own_key == key {
                    found.push(entry);
                }
            }
            unsaved += 1;
            if unsaved == SAVE_AT_LATEST {
                can_save = can_save && self.save(&mut manifest, &records).is_ok();
                (records, unsaved) = (BTreeMap::new(), 0);
            }
        }
        if can_save && unsaved >= SAVE_AFTER {
            // An index that cannot be written costs only time.
            let _ = self.save(&mut manifest, &records);
        }
        Ok(found)
    }

    /// The manifest and the entries that it covers, or `None` if the index cannot be believed.
    fn look_up(&self, key: &str) -> Option<(Manifest, Vec<Entry>)> {
        let saved = self.dir.read(MANIFEST, MAX_MANIFEST_BYTES).ok()??;
        let (checksum, json) = saved.split_first_chunk::<32>()?;
        let manifest: Manifest = serde_json::from_slice(json).ok()?;
        let last = manifest.last?;
        if Hash::of(&[json]).0 != *checksum || self.reader.entry(last.seq).ok()?.hash() != last.hash
        {
            return None;
        }

        let (bucket, tag) = locate(key);
        let expected = manifest.buckets.get(&bucket).copied().unwrap_or_default();
        let bytes = self.dir.read(&bucket_name(bucket), expected.bytes().try_into().ok()?).ok()?;
        let bytes = bytes.unwrap_or_default();
        let (records, _) = bytes.as_chunks();
        if records.iter().fold(Bucket::default(), Bucket::with) != expected {
            return None;
        }
        let mut found = Vec::new();
        for seq in records.iter().filter_map(|record| record.strip_prefix(&tag)) {
            let entry = self.reader.entry(u64::from_be_bytes(seq.try_into().ok()?)).ok()?;
            if (self.key_of)(&entry).as_deref() == Some(key) {
                found.push(entry);
            }
        }
        Some((manifest, found))
    }

    fn save(&self, manifest: &mut Manifest, records: &BTreeMap<u8, Vec<Record>>) -> Result<()> {
        for (&name, records) in records {
            let bucket = manifest.buckets.entry(name).or_default();
            let file = self.dir.open(&bucket_name(name), Access::Overwrite)?;
            file.write_at(records.as_flattened(), bucket.bytes())?;
            *bucket = records.iter().fold(*bucket, Bucket::with);
        }
        let json = serde_json::to_vec(manifest).map_err(Error::from_cause)?;
        self.dir.replace(MANIFEST, &[&Hash::of(&[&json]).0[..], &json].concat())
    }
}

impl fmt::Debug for Index {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Index").field("dir", &self.dir.path).finish_non_exhaustive()
    }
}
