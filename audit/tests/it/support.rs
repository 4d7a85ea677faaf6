use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use kumiki_audit::{Entry, Event, Log, Outcome, Query, Reader, Report, SignerKey};
use serde_json::json;
use sha2::{Digest, Sha256};
use tempfile::TempDir;

/// The stride of tests that try every byte of a file. Files are slow under Wine.
pub(crate) const BYTE_STEP: usize = if cfg!(windows) { 16 } else { 1 };

pub(crate) fn event(n: u64) -> Event {
    Event::new("tester", "count", Outcome::Success).detail(json!({ "n": n }))
}

pub(crate) fn key() -> SignerKey {
    SignerKey::generate("example.com/audit").unwrap()
}

pub(crate) fn all(reader: &Reader) -> Vec<Entry> {
    reader.entries(Query::new()).collect::<Result<_, _>>().unwrap()
}

/// Gives a line the hash of its present bytes, as a forger would.
pub(crate) fn rehash(line: &str) -> String {
    let body = line.rsplit_once(r#","hash":""#).unwrap().0;
    let digest = Sha256::digest(format!("\0{body}}}"));
    let hex: String = digest.iter().map(|byte| format!("{byte:02x}")).collect();
    format!("{body},\"hash\":\"{hex}\"}}\n")
}

/// Unlike `fs::write`, this does not empty the file first, which makes ext4 flush it.
pub(crate) fn overwrite(path: &Path, bytes: &[u8]) {
    let mut file = fs::File::options().write(true).open(path).unwrap();
    file.write_all(bytes).unwrap();
    file.set_len(bytes.len() as u64).unwrap();
}

/// A log in a temporary directory, to be tampered with.
pub(crate) struct Files(TempDir);

impl Files {
    pub(crate) fn with_entries(count: u64) -> Self {
        Self::in_segments(count, u64::MAX)
    }

    pub(crate) fn in_segments(count: u64, segment_bytes: u64) -> Self {
        let dir = tempfile::tempdir().unwrap();
        let log = Log::builder().segment_bytes(segment_bytes).open(dir.path()).unwrap();
        log.append_batch((0..count).map(event)).unwrap();
        Self(dir)
    }

    pub(crate) fn path(&self) -> &Path {
        self.0.path()
    }

    pub(crate) fn open(&self) -> Log {
        Log::open(self.path()).unwrap()
    }

    pub(crate) fn reader(&self) -> Reader {
        Reader::open(self.path()).unwrap()
    }

    /// Also checks that the number of threads makes no difference.
    pub(crate) fn verify(&self) -> Report {
        let report = self.reader().verify().unwrap();
        assert_eq!(self.reader().verification().threads(3).run().unwrap(), report);
        report
    }

    pub(crate) fn segments(&self) -> Vec<PathBuf> {
        let mut paths: Vec<_> =
            fs::read_dir(self.path()).unwrap().map(|e| e.unwrap().path()).collect();
        paths.retain(|path| path.extension().is_some_and(|ending| ending == "jsonl"));
        paths.sort();
        paths
    }

    pub(crate) fn last_segment(&self) -> PathBuf {
        self.segments().pop().unwrap()
    }

    pub(crate) fn bytes(&self) -> Vec<u8> {
        fs::read(self.last_segment()).unwrap()
    }

    pub(crate) fn set_bytes(&self, bytes: impl AsRef<[u8]>) {
        overwrite(&self.last_segment(), bytes.as_ref());
    }

    /// Changes the last segment's lines, each of which has its LF.
    pub(crate) fn edit(&self, change: impl FnOnce(&mut Vec<String>)) {
        let text = String::from_utf8(self.bytes()).unwrap();
        let mut lines = text.split_inclusive('\n').map(str::to_owned).collect();
        change(&mut lines);
        self.set_bytes(lines.concat());
    }
}
