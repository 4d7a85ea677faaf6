//! The audit log on files, beside its baselines. It needs 4 GB free under `target/`.
//!
//! `cargo bench -p kumiki-benches --features audit --bench audit [-- one many verify scale prune]`

mod audit_common;

use std::fs::{self, File};
use std::hint::black_box;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::Command;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use audit_common::{PEER_BODY, Result, event, medians, peer_hash, print_rates, rate, verdict};
use kumiki_audit::{Log, Reader, SignerKey};
use okaywal::{LogVoid, WriteAheadLog};
use sha2::{Digest, Sha256};

/// Measures in an empty directory, and prints its rows.
type Part = fn(&Path) -> Result;

fn main() -> Result {
    let args: Vec<String> = std::env::args().skip(1).filter(|arg| arg != "--bench").collect();
    if let [flag, dir] = args.as_slice()
        && flag == "--open-append-prove"
    {
        return open_append_prove(Path::new(dir));
    }
    audit_common::print_header();
    let parts: [(&str, Part); 5] = [
        ("one", one_writer),
        ("many", many_writers),
        ("verify", verification),
        ("scale", scale),
        ("prune", pruning),
    ];
    for (name, part) in parts {
        if args.is_empty() || args.iter().any(|arg| arg == name) {
            // The system's temporary directory may be in memory, where fsync is free.
            part(tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?.path())?;
        }
    }
    Ok(())
}

fn one_writer(dir: &Path) -> Result {
    let log = Log::open(dir.join("log"))?;
    let file = File::options().append(true).create(true).open(dir.join("bare"))?;
    let turn = Duration::from_millis(25);
    let ours = || rate(1, turn, |_| Ok(log.append(event()).map(drop)?));
    let bare = || rate(1, turn, |_| Ok((&file).write_all(&[b'x'; 300]).and(file.sync_data())?));
    let [ours, bare] = medians(201, [&ours, &bare])?;
    print_rates("One durable writer", ours, ("write + fdatasync", bare), Some(0.9));
    Ok(())
}

fn many_writers(dir: &Path) -> Result {
    let log = Log::open(dir.join("log"))?;
    let wal = WriteAheadLog::recover(dir.join("wal"), LogVoid)?;
    let sqlite = rusqlite::Connection::open(dir.join("sqlite"))?;
    sqlite.execute_batch(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
         CREATE TABLE log (seq INTEGER PRIMARY KEY, prev BLOB, body BLOB, hash BLOB);
         INSERT INTO log VALUES (0, x'', x'', x'')",
    )?;
    let sqlite = Mutex::new(sqlite);
    let to_sqlite = |_| {
        let mut connection = sqlite.lock().map_err(|_| "a thread panicked")?;
        let transaction = connection.transaction()?;
        let prev: Vec<u8> = transaction
            .prepare_cached("SELECT hash FROM log ORDER BY seq DESC LIMIT 1")?
            .query_row([], |row| row.get(0))?;
        transaction
            .prepare_cached("INSERT INTO log (prev, body, hash) VALUES (?, ?, ?)")?
            .execute((&prev, &PEER_BODY[..], peer_hash(&prev)))?;
        Ok(transaction.commit()?)
    };
    let to_wal = |_| {
        let mut entry = wal.begin_entry()?;
        entry.write_chunk(&[b'x'; 300])?;
        Ok(entry.commit().map(drop)?)
    };
    let turn = Duration::from_millis(400);
    let ours = || rate(64, turn, |_| Ok(log.append(event()).map(drop)?));
    let (sqlite, okaywal) = (|| rate(64, turn, to_sqlite), || rate(64, turn, to_wal));
    let [ours, sqlite, okaywal] = medians(15, [&ours, &sqlite, &okaywal])?;
    print_rates("64 durable threads", ours, ("chained SQLite", sqlite), Some(10.0));
    print_rates("64 durable threads", ours, ("okaywal", okaywal), Some(1.0));
    Ok(wal.shutdown()?)
}

fn fill(dir: &Path, entries: usize, segment_bytes: u64) -> Result {
    let log = Log::builder().segment_bytes(segment_bytes).open(dir)?;
    for _ in 0..entries / 10_000 {
        log.append_batch(std::iter::repeat_n(event(), 10_000))?;
    }
    Ok(())
}

fn verification(dir: &Path) -> Result {
    const ENTRIES: usize = 500_000;
    fill(dir, ENTRIES, u64::MAX)?;
    let (reader, segment) = (Reader::open(dir)?, dir.join(format!("{:020}.jsonl", 0)));
    assert_eq!(reader.entry(100_000)?.line().len() + 1, 300);
    let timed = |check: &dyn Fn() -> Result<bool>| {
        let start = Instant::now();
        assert!(check()?, "the log must verify");
        Ok(ENTRIES as f64 / start.elapsed().as_secs_f64())
    };
    let ours = |threads| timed(&|| Ok(reader.verification().threads(threads).run()?.is_valid()));
    let parsing = || timed(&|| parse_and_rehash(&segment));
    let bytes = fs::read(&segment)?;
    let hashing = || timed(&|| Ok(black_box(Sha256::digest(&bytes)).len() == 32));
    // Threads that share nothing show what the machine's second core is worth.
    let apart = || {
        std::thread::scope(|scope| {
            let other = scope.spawn(|| ours(1));
            Ok(ours(1)? + other.join().map_err(|_| "a thread panicked")??)
        })
    };
    let [one, two, apart, parsing, hashing] =
        medians(15, [&|| ours(1), &|| ours(2), &apart, &parsing, &hashing])?;
    print_rates("Verify, one core", one, ("parse to Value and rehash", parsing), Some(3.0));
    print_rates("Verify, one core", one, ("bare SHA-256 in memory", hashing), None);
    print_rates("Verify, two cores", two, ("one core", one), Some(1.7));
    print_rates("Two separate verifications at once", apart, ("one core", one), None);

    // A log that has a checkpoint of its own is held against it, which takes the tree's hashes too.
    Log::open(dir)?.checkpoint(&SignerKey::generate("example.com/bench")?)?;
    let [signed, parsing] = medians(15, [&|| ours(1), &|| timed(&|| parse_and_rehash(&segment))])?;
    print_rates(
        "Verify a signed log, one core",
        signed,
        ("parse to Value and rehash", parsing),
        None,
    );
    Ok(())
}

/// The obvious verifier, written with care: it hashes stored bytes and does not serialise again.
fn parse_and_rehash(segment: &Path) -> Result<bool> {
    let mut file = BufReader::with_capacity(1 << 18, File::open(segment)?);
    let (mut line, mut prev, mut seq) = (String::new(), String::from("GENESIS"), 0);
    while file.read_line(&mut line)? > 0 {
        let entry: serde_json::Value = serde_json::from_str(&line)?;
        let linked = entry["seq"] == seq && entry["prev"] == prev;
        let body = &line[..line.len() - r#","hash":""}"#.len() - 65];
        let hash = Sha256::new().chain_update([0]).chain_update(body).chain_update("}").finalize();
        let nibbles = hash.iter().flat_map(|byte| [byte >> 4, byte & 15]);
        prev.clear();
        prev.extend(nibbles.map(|nibble| char::from(b"0123456789abcdef"[usize::from(nibble)])));
        if !linked || entry["hash"] != prev {
            return Ok(false);
        }
        line.clear();
        seq += 1;
    }
    Ok(seq > 0)
}

fn scale(dir: &Path) -> Result {
    let (small, large) = (dir.join("small"), dir.join("large"));
    fill(&small, 10_000, 64 << 20)?;
    fill(&large, 10_000_000, 64 << 20)?;
    let peak_kilobytes = std::cell::Cell::new(0);
    // A process of its own starts with nothing in memory, and shows its own peak.
    let in_child = |log: &Path| {
        let mut child = Command::new(std::env::current_exe()?);
        let output = child.arg("--open-append-prove").arg(log).output()?;
        let (millis, kilobytes): (f64, u64) = serde_json::from_slice(&output.stdout)?;
        peak_kilobytes.set(peak_kilobytes.get().max(kilobytes));
        Ok(millis)
    };
    let [large, small] = medians(41, [&|| in_child(&large), &|| in_child(&small)])?;
    let (ratio, peak) = (large / small, peak_kilobytes.get() as f64 / 1000.0);
    let work = "Open, append and prove, 10 million entries";
    let met = verdict(ratio <= 3.0);
    println!("| {work} | {large:.2} ms | at 10,000: {small:.2} ms | {ratio:.2}× | ≤ 3×, {met} |");
    println!("| {work} | {peak:.1} MB resident | | | < 50 MB, {} |", verdict(peak < 50.0));
    Ok(())
}

/// Drops the same number of entries from a long log and a short one, and then ten times as many.
fn pruning(dir: &Path) -> Result {
    const ROUNDS: usize = 7;
    const FEW: u64 = 20_000;
    let key = SignerKey::generate("example.com/bench")?;
    let (short, long) = (dir.join("short"), dir.join("long"));
    fill(&short, 150_000, 1 << 20)?;
    fill(&long, 3_000_000, 1 << 20)?;
    let (short, long) = (Log::open(short)?, Log::open(long)?);
    // Only whole segments go, so the rate is that of the entries that did.
    let prune = |log: &Log, count: u64| {
        let start = log.reader().start()?.map_or(0, |start| start.claimed_head().size());
        let began = Instant::now();
        let dropped = log.prune(start + count, &key)?.dropped;
        Ok(dropped as f64 / began.elapsed().as_secs_f64())
    };
    let [of_short, of_long, many] = medians(
        ROUNDS,
        [&|| prune(&short, FEW), &|| prune(&long, FEW), &|| prune(&long, 10 * FEW)],
    )?;
    print_rates("Prune 20,000 of 3 million", of_long, ("of 150,000", of_short), None);
    print_rates("Prune 200,000 of 3 million", many, ("20,000", of_long), None);
    Ok(())
}

fn open_append_prove(dir: &Path) -> Result {
    let key = SignerKey::generate("example.com/bench")?;
    let start = Instant::now();
    let log = Log::open(dir)?;
    let proof = log.prove(log.append(event())?.seq / 3, &key)?;
    let millis = start.elapsed().as_secs_f64() * 1000.0;
    proof.verify(&key.verifier_key())?;
    let status = fs::read_to_string("/proc/self/status")?;
    let peak = status.split("VmHWM:").nth(1).and_then(|rest| rest.split_whitespace().next());
    println!("[{millis}, {}]", peak.ok_or("the system reports no peak memory")?);
    Ok(())
}
