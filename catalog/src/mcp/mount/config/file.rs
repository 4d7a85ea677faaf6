//! Reading a settings file as its editor saved it.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::text::{self, Fault};

/// The limit is generous because some clients keep their whole state in the same file as their
/// servers.
const MAX_FILE_BYTES: u64 = 64 << 20;

pub(super) fn read_text(path: &Path) -> Result<String, Fault> {
    Ok(text::decode(&read_bytes(path)?)?.into_owned())
}

pub(super) fn read_bytes(path: &Path) -> Result<Vec<u8>, Fault> {
    let mut bytes = Vec::new();
    if File::open(path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_FILE_BYTES {
        return Err(Fault::new(None, format!("the file is larger than {MAX_FILE_BYTES} bytes")));
    }
    Ok(bytes)
}
