//! Appends to, verifies and proves an audit log.
//!
//! ```sh
//! echo '{"actor":"me","action":"try","result":"success"}' | cargo run --example audit_log -- append my-log
//! cargo run --example audit_log -- verify my-log
//! ```

#[path = "common/trust.rs"]
mod trust;

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, IsTerminal, Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Args, Parser};
use kumiki::audit::{
    self, Event, InclusionProof, Log, LogBuilder, MAX_ENTRY_BYTES, Outcome, Policy, Query, Reader,
    SignedCheckpoint, SignerKey, Timestamp, VerifierKey, Witnessed, Witnesses,
};
use serde::Serialize;
use serde_json::json;

/// Appends to, verifies and proves a hash-chained audit log.
///
/// Exits 0 on success, 1 if the log, a proof or a quorum does not hold or a write's outcome is
/// unknown, and 2 on any other error.
#[derive(Parser)]
#[command(name = "audit_log")]
enum Command {
    /// Appends {actor, action, result, detail} lines from stdin, and prints {seq, hash} for each
    /// once it is durable
    Append {
        #[command(flatten)]
        place: Place,
        /// The size at which a new segment file is begun [default: 64 MiB]
        #[arg(long, value_name = "BYTES")]
        segment_bytes: Option<u64>,
    },
    /// Checks every entry, and prints {valid, entries, brokenAt, reason}
    Verify {
        #[command(flatten)]
        place: Place,
        #[command(flatten)]
        trust: trust::Trust,
        /// A checkpoint that the log must extend [default: the log's own last one]
        #[arg(long, value_name = "FILE", requires = "trusted")]
        checkpoint: Option<PathBuf>,
        /// Also verify the pruned entries in this archive; repeat it for each earlier one
        #[arg(long, value_name = "DIR")]
        archive: Vec<PathBuf>,
        /// How many threads to use; 0 is one for each core
        #[arg(long, default_value_t = 0)]
        threads: usize,
    },
    /// Prints entries, one to a line
    Read {
        #[command(flatten)]
        place: Place,
        #[command(flatten)]
        filter: Filter,
        /// Keep waiting for new entries
        #[arg(long)]
        follow: bool,
    },
    /// Writes a new signer key to FILE, and prints {verifierKey}
    Keygen { name: String, file: PathBuf },
    /// Verifies the log, then prints a signed checkpoint of it
    Checkpoint(Signing),
    /// Verifies the log, then prints a checkpoint that a quorum of witnesses has cosigned
    Witness {
        #[command(flatten)]
        signing: Signing,
        /// A tlog-policy file with the witnesses' keys and URLs, and the quorum
        #[arg(long, value_name = "FILE")]
        policy: PathBuf,
    },
    /// Prints a tlog-proof that the log holds entry SEQ
    Prove {
        #[command(flatten)]
        signing: Signing,
        seq: u64,
        /// Have it cosigned by the witnesses of this tlog-policy file
        #[arg(long, value_name = "FILE")]
        policy: Option<PathBuf>,
    },
    /// Checks a tlog-proof without its log, and prints {entry, checkpoint}
    VerifyProof {
        file: PathBuf,
        #[command(flatten)]
        trust: trust::Trust,
    },
    /// Drops whole old segments, signs where the log now starts, and prints {start, dropped}
    Prune {
        #[command(flatten)]
        signing: Signing,
        /// Keep this entry and all later ones
        #[arg(long, value_name = "SEQ")]
        before: u64,
        /// First copy the entries to this log, which is created if need be
        #[arg(long, value_name = "DIR")]
        archive: Option<PathBuf>,
        /// The verifier key that signed the log's present start, if it is not the signer's
        #[arg(long, value_name = "VKEY")]
        previous_key: Option<String>,
    },
    /// Prints a verifier key as PEM, for cosign
    Pem {
        #[arg(value_name = "VKEY")]
        key: String,
    },
    /// Copies a log, or the entries that TO lacks, and prints {copied}
    Copy { from: PathBuf, to: PathBuf },
}

#[derive(Args)]
struct Place {
    /// The log's directory, or with the postgres feature a postgres:// URL (?log=NAME picks a log)
    dir: PathBuf,
}

#[derive(Args)]
struct Signing {
    #[command(flatten)]
    place: Place,
    /// The signer key's file
    #[arg(long, value_name = "FILE")]
    signer: PathBuf,
}

#[derive(Args)]
struct Filter {
    /// The first sequence number
    #[arg(long, value_name = "SEQ", default_value_t = 0)]
    start: u64,
    /// Only this actor
    #[arg(long)]
    actor: Option<String>,
    /// Only this action
    #[arg(long)]
    action: Option<String>,
    /// Only this result
    #[arg(long)]
    result: Option<Outcome>,
    /// Only from this RFC 3339 time on
    #[arg(long, value_name = "TIME")]
    since: Option<Timestamp>,
    /// Only before this RFC 3339 time
    #[arg(long, value_name = "TIME")]
    until: Option<Timestamp>,
}

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// The limit on input. It has room for the largest entry with every character escaped, and for the
/// largest proof.
const MAX_INPUT_BYTES: u64 = 8 * MAX_ENTRY_BYTES as u64;

fn main() -> ExitCode {
    run(Command::parse()).unwrap_or_else(|error| {
        eprintln!("audit_log: {error}");
        let does_not_hold =
            |e: &audit::Error| e.is_damaged() || e.is_unverified() || e.is_outcome_unknown();
        ExitCode::from(if error.downcast_ref().is_some_and(does_not_hold) { 1 } else { 2 })
    })
}

fn run(command: Command) -> Result<ExitCode> {
    match command {
        Command::Append { place, segment_bytes } => {
            let builder = segment_bytes.into_iter().fold(Log::builder(), LogBuilder::segment_bytes);
            append(&open_log(&place.dir, builder)?)?;
        }
        Command::Verify { place, trust, checkpoint, archive, threads } => {
            let mut reader = open_reader(&place.dir)?;
            for archive in archive {
                reader = reader.with_archive(&open_reader(&archive)?);
            }
            return verify(&reader, trust.policy()?, checkpoint, threads);
        }
        Command::Read { place, filter, follow } => {
            let (reader, query) = (open_reader(&place.dir)?, filter.into_query());
            if let Some(start) = reader.start()? {
                let start = start.claimed_head().size();
                eprintln!("audit_log: the entries before {start} were pruned");
            }
            let entries: &mut dyn Iterator<Item = _> =
                if follow { &mut reader.follow(query) } else { &mut reader.entries(query) };
            for entry in entries {
                print(format_args!("{}\n", entry?))?;
            }
        }
        Command::Keygen { name, file } => {
            let key = SignerKey::generate(name)?;
            key.save(file)?;
            print_json(&json!({"verifierKey": key.verifier_key()}))?;
        }
        Command::Checkpoint(signing) => {
            let (log, key) = signing.open_verified()?;
            print(log.checkpoint(&key)?)?;
        }
        Command::Witness { signing, policy } => {
            let witnesses = Witnesses::new(Policy::load(policy)?);
            let (log, key) = signing.open_verified()?;
            print_witnessed(witnesses.checkpoint(&log, &key)?)?;
        }
        Command::Prove { signing, seq, policy } => {
            let (log, key) = signing.open()?;
            match policy.map(Policy::load).transpose()? {
                Some(policy) => print_witnessed(Witnesses::new(policy).prove(&log, seq, &key)?)?,
                None => print(log.prove(seq, &key)?)?,
            }
        }
        Command::VerifyProof { file, trust } => {
            let policy = trust.policy()?.ok_or("give --key VKEY or --policy FILE")?;
            print_json(&InclusionProof::parse(read_file(&file)?)?.verify_with(&policy)?)?;
        }
        Command::Prune { signing, before, archive, previous_key } => {
            let (log, key) = signing.open()?;
            let mut pruning = log.pruning(before);
            if let Some(previous_key) = previous_key {
                pruning = pruning.previous_key(&previous_key.parse()?);
            }
            if let Some(archive) = archive {
                pruning = pruning.archive(&open_log(&archive, Log::builder())?);
            }
            let pruned = pruning.run(&key)?;
            if pruned.start < before {
                let start = pruned.start;
                eprintln!(
                    "audit_log: kept from entry {start}: only whole segments go, and never the last entry"
                );
            }
            print_json(&pruned)?;
        }
        Command::Pem { key } => print(key.parse::<VerifierKey>()?.to_pem())?,
        Command::Copy { from, to } => {
            let source = open_existing(&from)?;
            print_json(&json!({"copied": open_log(&to, Log::builder())?.copy_from(&source)?}))?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// Appends the lines of stdin. Lines that have already arrived share one commit, and no commit waits
/// for more input. At a bad line, the lines before it are appended and the rest are not read.
fn append(log: &Log) -> Result<()> {
    let mut input = BufReader::with_capacity(1 << 20, utf8_stdin()?);
    let mut events = Vec::new();
    let commit = |events: &mut Vec<Event>| -> Result<()> {
        let mut output = BufWriter::new(io::stdout().lock());
        for appended in log.append_batch(events.drain(..))? {
            writeln!(output, "{}", serde_json::to_string(&appended)?)?;
        }
        Ok(output.flush()?)
    };
    for number in 1u64.. {
        if !input.buffer().contains(&b'\n') {
            commit(&mut events)?;
        }
        let mut line = Vec::new();
        if input.by_ref().take(MAX_INPUT_BYTES).read_until(b'\n', &mut line)? == 0 {
            break;
        }
        match parse_event(&line) {
            Ok(event) => events.extend(event),
            Err(cause) => {
                commit(&mut events)?;
                return Err(format!("input line {number}: {cause}").into());
            }
        }
    }
    Ok(())
}

/// `None` for a blank line.
fn parse_event(line: &[u8]) -> Result<Option<Event>> {
    if line.len() as u64 == MAX_INPUT_BYTES {
        return Err(format!("it is over the limit of {MAX_ENTRY_BYTES} bytes for one entry").into());
    }
    let text = str::from_utf8(line).map_err(|cause| format!("it is not UTF-8: {cause}"))?;
    let text = text.trim_start_matches('\u{FEFF}').trim();
    if text.is_empty() {
        return Ok(None);
    }
    if !text.starts_with('{') {
        return Err("expected one JSON object to a line, with actor, action and result".into());
    }
    let event: Event = serde_json::from_str(text).map_err(|cause| {
        let hint = if cause.is_eof() { "; each event must be whole on one line" } else { "" };
        format!("{}{hint}", cause.to_string().replace(" at line 1 column ", " at column "))
    })?;
    event.check()?;
    Ok(Some(event))
}

/// Windows PowerShell saves UTF-16. No UTF-8 text begins with the first byte of its marks.
fn utf8_stdin() -> Result<Box<dyn Read>> {
    let mut stdin = io::stdin().lock();
    if !matches!(stdin.fill_buf()?, [0xFE | 0xFF, ..]) {
        return Ok(Box::new(stdin));
    }
    let mut bytes = Vec::new();
    stdin.read_to_end(&mut bytes)?;
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) => Ok(Box::new(io::Cursor::new(text.into_owned()))),
        _ => Err("the input is neither UTF-8 nor UTF-16".into()),
    }
}

fn verify(
    reader: &Reader,
    policy: Option<Policy>,
    file: Option<PathBuf>,
    threads: usize,
) -> Result<ExitCode> {
    let mut verification = reader.verification().threads(threads);
    if let Some(policy) = policy {
        let signed = match &file {
            Some(file) => SignedCheckpoint::parse(read_file(file)?)
                .map_err(|cause| format!("{}: {cause}", file.display()))?,
            None => reader.last_checkpoint()?.ok_or(
                "the log has no checkpoint of its own to check the key against: give --checkpoint",
            )?,
        };
        match signed.verify_with(&policy) {
            Ok(checkpoint) => verification = verification.checkpoint(&checkpoint),
            Err(cause) if cause.is_unverified() => {
                eprintln!("not valid: {cause}");
                print_json(&json!({
                    "valid": false, "entries": 0, "brokenAt": null, "reason": "bad-signature",
                    "message": cause.to_string(), "line": null,
                    "file": file.as_deref().map(Path::to_string_lossy),
                }))?;
                return Ok(ExitCode::FAILURE);
            }
            Err(cause) => return Err(cause.into()),
        }
    }
    if io::stderr().is_terminal() {
        verification = verification.progress(|so_far| eprint!("{} entries\r", so_far.entries));
    }
    let report = verification.run()?;
    eprintln!("{report}");
    print_json(&report)?;
    Ok(if report.is_valid() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

impl Filter {
    fn into_query(self) -> Query {
        let query = Query::new().start(self.start);
        let query = self.actor.into_iter().fold(query, Query::actor);
        let query = self.action.into_iter().fold(query, Query::action);
        let query = self.result.into_iter().fold(query, Query::result);
        let query = self.since.into_iter().fold(query, Query::since);
        self.until.into_iter().fold(query, Query::until)
    }
}

impl Signing {
    fn open(&self) -> Result<(Log, SignerKey)> {
        let key = SignerKey::load(&self.signer)?;
        open_existing(&self.place.dir)?;
        Ok((open_log(&self.place.dir, Log::builder())?, key))
    }

    fn open_verified(&self) -> Result<(Log, SignerKey)> {
        let (log, key) = self.open()?;
        let verification = log.reader().verification().key(&key.verifier_key());
        if let Some(fault) = verification.threads(0).run()?.fault() {
            let refusal = format!("refusing to sign a damaged log: {fault}");
            return Err(audit::Error::unverified(refusal).into());
        }
        Ok((log, key))
    }
}

/// Opens a log that must already exist, so that a mistyped path does not create a new one.
fn open_existing(place: &Path) -> audit::Result<Reader> {
    let reader = open_reader(place)?;
    if reader.start()?.is_none() {
        reader.entry(0)?;
    }
    Ok(reader)
}

fn open_log(place: &Path, builder: LogBuilder) -> audit::Result<Log> {
    #[cfg(feature = "postgres")]
    if let Some(store) = connect(place) {
        return builder.open_store(store?);
    }
    builder.open(place)
}

fn open_reader(place: &Path) -> audit::Result<Reader> {
    #[cfg(feature = "postgres")]
    if let Some(store) = connect(place) {
        return store.map(Reader::new);
    }
    Reader::open(place)
}

/// The PostgreSQL store that `place` names, or `None` if it is not a URL. The password can come from
/// `PGPASSWORD`, so that it stays off the command line.
#[cfg(feature = "postgres")]
fn connect(place: &Path) -> Option<audit::Result<audit::PostgresStore>> {
    let is_url = |url: &&str| url.starts_with("postgres://") || url.starts_with("postgresql://");
    place.to_str().filter(is_url).map(audit::PostgresStore::open)
}

fn read_file(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_INPUT_BYTES).read_to_end(&mut bytes))
        .map_err(|cause| format!("cannot read {}: {cause}", path.display()))?;
    Ok(bytes)
}

fn print(text: impl Display) -> Result<()> {
    write!(io::stdout(), "{text}").map_err(|cause| format!("cannot print: {cause}").into())
}

fn print_witnessed(witnessed: Witnessed<impl Display>) -> Result<()> {
    for failure in &witnessed.failures {
        eprintln!("audit_log: {failure}");
    }
    print(witnessed.cosigned)
}

fn print_json(value: &impl Serialize) -> Result<()> {
    print(serde_json::to_string(value)? + "\n")
}
