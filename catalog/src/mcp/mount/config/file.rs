//! Reading a settings file as its editor saved it.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::text::{self, Fault};

/// Clients keep their whole state in the same file as their servers.
const MAX_FILE_BYTES: u64 = 64 << 20;

pub(super) fn read_text(path: &Path) -> Result<String, Fault> {
    let mut bytes = Vec::new();
    if File::open(path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_FILE_BYTES {
        return Err(Fault::new(None, format!("the file is larger than {MAX_FILE_BYTES} bytes")));
    }
    Ok(text::decode(&bytes)?.into_owned())
}

/// Blanks out comments and trailing commas, so that errors keep their lines and columns.
pub(super) fn without_comments(mut json: String) -> Result<String, Fault> {
    let written = json.clone();
    json_strip_comments::strip(&mut json)
        .map_err(|_| Fault::new(None, "a `/` outside a string starts no comment"))?;
    // A comma that follows no value is a mistake, so it is put back for the parser to report.
    for (at, _) in written.match_indices(',') {
        let is_first = |text: &str| {
            text.get(..at).is_some_and(|before| before.trim_end().ends_with(['{', '[']))
        };
        if is_first(&written) && is_first(&json) {
            json.replace_range(at..=at, ",");
        }
    }
    Ok(json)
}
