//! Writing, reading and verifying an audit log.

use std::mem::MaybeUninit;

use kumiki::audit::{Log, LogBuilder, Reader};
use serde::Deserialize;

use super::proof::verified_checkpoint;
use super::reader::read_page;
use crate::boundary::{entry, free, output, outputs, required};
use crate::json::{to_json, write_json};
use crate::result::kumiki_result;
use crate::text::{kumiki_string, kumiki_text};

/// An audit log that is open for appending. Appends from several threads are written to disk
/// together.
#[derive(Debug)]
pub struct kumiki_log(pub(crate) Log);

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct LogOptions {
    segment_bytes: Option<u64>,
    group_readable: bool,
    dangerously_skip_fsync: bool,
}

/// Opens the log in `dir`, which is created if need be. The optional `options` are
/// `{segmentBytes?, groupReadable?, dangerouslySkipFsync?}`.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_log_open(
    dir: kumiki_text<'_>,
    options: kumiki_text<'_>,
    out: Option<&mut MaybeUninit<Option<Box<kumiki_log>>>>,
) -> kumiki_result {
    entry(|| {
        let out = output(out, "out")?;
        let (dir, options): (_, LogOptions) = (dir.path("dir")?, options.options("options")?);
        let builder = Log::builder()
            .group_readable(options.group_readable)
            .dangerously_skip_fsync(options.dangerously_skip_fsync);
        let builder = options.segment_bytes.into_iter().fold(builder, LogBuilder::segment_bytes);
        *out = Some(Box::new(kumiki_log(builder.open(dir)?)));
        Ok(())
    })
}

/// Frees the handle. A catalog or an agent that records in the log keeps it open.
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_log_free(log: Option<Box<kumiki_log>>) {
    free(log);
}

/// Appends `{actor, action, result, detail?}`, which is durable when this returns. `out` is
/// `{seq, hash}`.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_log_append(
    log: Option<&kumiki_log>,
    event: kumiki_text<'_>,
    out: Option<&mut MaybeUninit<kumiki_string>>,
) -> kumiki_result {
    entry(|| {
        write_json(output(out, "out")?, || {
            Ok(required(log, "log")?.0.append(event.object("event")?)?)
        })
    })
}

/// Appends a list of events with one write to disk. If any event is unusable, none is written.
/// `out` is a list of `{seq, hash}`.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_log_append_batch(
    log: Option<&kumiki_log>,
    events: kumiki_text<'_>,
    out: Option<&mut MaybeUninit<kumiki_string>>,
) -> kumiki_result {
    entry(|| {
        write_json(output(out, "out")?, || {
            Ok(required(log, "log")?.0.append_batch(events.json::<Vec<_>>("events")?)?)
        })
    })
}

/// Reads a list of at most `limit` entries from the log in `dir`, without changing it. The
/// optional `query` is `{start?, actor?, action?, result?, since?, until?}`; for the next page,
/// set `start` to one past the last `seq`.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_log_read(
    dir: kumiki_text<'_>,
    query: kumiki_text<'_>,
    limit: usize,
    out: Option<&mut MaybeUninit<kumiki_string>>,
) -> kumiki_result {
    entry(|| {
        write_json(output(out, "out")?, || {
            read_page(&Reader::open(dir.path("dir")?)?, query, limit)
        })
    })
}

/// Checks every entry and link of the log in `dir`, without changing it. `out` is
/// `{valid, entries, brokenAt, reason, message, file, line}`.
///
/// To detect a log that was cut short or rewritten, give both the optional `checkpoint` and the
/// verifier `key` that must have signed it, because the chain alone cannot show that. Use
/// `kumiki_reader_verify` for a policy, or for a pruned log without a checkpoint.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_log_verify(
    dir: kumiki_text<'_>,
    checkpoint: kumiki_text<'_>,
    key: kumiki_text<'_>,
    valid: Option<&mut MaybeUninit<bool>>,
    out: Option<&mut MaybeUninit<kumiki_string>>,
) -> kumiki_result {
    entry(|| {
        let (valid, out) = outputs(valid, "valid", out)?;
        let reader = Reader::open(dir.path("dir")?)?;
        let mut verification = reader.verification();
        if checkpoint.given().or(key.given()).is_some() {
            verification = verification.checkpoint(&verified_checkpoint(checkpoint, key)?);
        }
        let report = verification.run()?;
        (*out, *valid) = (to_json(&report)?, report.is_valid());
        Ok(())
    })
}
