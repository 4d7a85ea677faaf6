//! The suite for every store, on files.

use kumiki_audit::conformance::Place;
use kumiki_audit::{Log, LogBuilder, Reader};

struct Folder(tempfile::TempDir);

impl Place for Folder {
    fn fresh() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn open_with(&self, builder: LogBuilder) -> Log {
        builder.segment_bytes(50_000).open(self.0.path().join("log")).unwrap()
    }

    fn reader(&self) -> Reader {
        Reader::open(self.0.path().join("log")).unwrap()
    }
}

kumiki_audit::store_tests!(Folder);
kumiki_audit::retention_tests!(Folder);
