//! Pruning and copying a log.

use std::mem::MaybeUninit;

use super::log::kumiki_log;
use super::proof::kumiki_signer;
use super::reader::kumiki_reader;
use crate::boundary::{entry, output, required};
use crate::json::write_json;
use crate::result::kumiki_result;
use crate::text::{kumiki_string, kumiki_text};

/// Permanently drops the entries before number `before`, and signs where the log now starts. `out`
/// is `{start, dropped}`. A log in files is pruned by whole segments, so `start` may be less than
/// `before`.
///
/// The entries are first copied to the optional `archive`. The optional `previous_key` is the
/// verifier key that signed the present start, if another signer signed it.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_log_prune(
    log: Option<&kumiki_log>,
    signer: Option<&kumiki_signer>,
    before: u64,
    archive: Option<&kumiki_log>,
    previous_key: kumiki_text<'_>,
    out: Option<&mut MaybeUninit<kumiki_string>>,
) -> kumiki_result {
    entry(|| {
        write_json(output(out, "out")?, || {
            let mut pruning = required(log, "log")?.0.pruning(before);
            if let Some(archive) = archive {
                pruning = pruning.archive(&archive.0);
            }
            if let Some(key) = previous_key.given() {
                pruning = pruning.previous_key(&key.str("previous_key")?.parse()?);
            }
            Ok(pruning.run(&*required(signer, "signer")?.0)?)
        })
    })
}

/// Appends the entries of `source` that `log` lacks, byte for byte, for example to move a log
/// between files and PostgreSQL. `copied` is the number of entries appended. Repeat the call to
/// resume a copy, or to keep a mirror current.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_log_copy_from(
    log: Option<&kumiki_log>,
    source: Option<&kumiki_reader>,
    copied: Option<&mut MaybeUninit<u64>>,
) -> kumiki_result {
    entry(|| {
        let copied = output(copied, "copied")?;
        *copied = required(log, "log")?.0.copy_from(&required(source, "source")?.0)?;
        Ok(())
    })
}
