//! One model's vectors on disk, by the digest of the text that each stands for.
//!
//! The file is a run of records: the key, the number of dimensions as a `u32`, that many `f32`s and
//! a checksum of all these, with numbers in little-endian order. Processes share it under a lock.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use sha2::{Digest, Sha256};

/// A file larger than this is rewritten with only the vectors that the reading catalog needs, if
/// those are less than half of it.
const MAX_IDLE_BYTES: usize = 256 << 20;
const CHECKSUM_BYTES: usize = 8;

pub(super) type Key = [u8; 16];
pub(super) type Vector = Arc<[f32]>;

pub(super) fn key(text: &str) -> Key {
    digest(text.as_bytes())
}

pub(super) struct VectorFile(PathBuf);

impl VectorFile {
    pub(super) fn new(folder: &Path, model: &str) -> Self {
        Self(folder.join(format!("{:032x}.vectors", u128::from_be_bytes(key(model)))))
    }

    pub(super) fn path(&self) -> &Path {
        &self.0
    }

    /// The vectors whose keys are `wanted`. Whatever follows a damaged record, such as one that a
    /// crash cut short, is dropped, since it can be computed again.
    pub(super) fn read(&self, wanted: impl Fn(&Key) -> bool) -> io::Result<Vec<(Key, Vector)>> {
        let mut file = self.open()?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        let (mut found, mut rest, mut useful) = (Vec::new(), &bytes[..], 0);
        while let Some((key, floats, after)) = split_record(rest) {
            if wanted(&key) {
                let floats = floats.as_chunks().0.iter().map(|&float| f32::from_le_bytes(float));
                found.push((key, floats.collect()));
                useful += rest.len() - after.len();
            }
            rest = after;
        }
        if bytes.len() > MAX_IDLE_BYTES && useful < bytes.len() / 2 {
            file.set_len(0)?;
            file.write_all(&records(&found))?;
        } else if !rest.is_empty() {
            file.set_len((bytes.len() - rest.len()) as u64)?;
        }
        Ok(found)
    }

    pub(super) fn append(&self, vectors: &[(Key, Vector)]) -> io::Result<()> {
        self.open()?.write_all(&records(vectors))
    }

    fn open(&self) -> io::Result<File> {
        self.0.parent().map(fs::create_dir_all).transpose()?;
        let file = OpenOptions::new().read(true).append(true).create(true).open(&self.0)?;
        file.lock()?;
        Ok(file)
    }
}

fn records(vectors: &[(Key, Vector)]) -> Vec<u8> {
    let mut bytes = Vec::new();
    for (key, vector) in vectors {
        let start = bytes.len();
        bytes.extend(key);
        bytes.extend((vector.len() as u32).to_le_bytes());
        bytes.extend(vector.iter().flat_map(|float| float.to_le_bytes()));
        bytes.extend(digest::<CHECKSUM_BYTES>(&bytes[start..]));
    }
    bytes
}

/// The key and the floats of the first record, and what follows it, if it is whole.
fn split_record(bytes: &[u8]) -> Option<(Key, &[u8], &[u8])> {
    let (key, rest) = bytes.split_first_chunk()?;
    let (dimensions, rest) = rest.split_first_chunk()?;
    let length = (u32::from_le_bytes(*dimensions) as usize).checked_mul(size_of::<f32>())?;
    let (floats, rest) = rest.split_at_checked(length)?;
    let (checksum, after) = rest.split_first_chunk::<CHECKSUM_BYTES>()?;
    (*checksum == digest(&bytes[..bytes.len() - rest.len()])).then_some((*key, floats, after))
}

fn digest<const BYTES: usize>(bytes: &[u8]) -> [u8; BYTES] {
    let whole = Sha256::digest(bytes);
    std::array::from_fn(|position| whole[position])
}
