//! The public API is enough to write a store that passes the suite and reports what ours do.

use std::fmt;
use std::path::Path;
use std::sync::{Arc, Mutex};

use kumiki_audit::conformance::Place;
use kumiki_audit::{
    Batch, Chunk, Chunks, Error, Fault, FaultKind, Head, Log, LogBuilder, Reader, Result, Segment,
    SignedCheckpoint, Store,
};

use crate::support::{Files, event, key};

#[derive(Clone, Debug, Default)]
struct Memory {
    lines: Arc<Mutex<Vec<Vec<u8>>>>,
    stray: Option<Fault>,
    checkpoints: Arc<Mutex<Vec<SignedCheckpoint>>>,
}

impl fmt::Display for Memory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("memory")
    }
}

fn head(lines: &[Vec<u8>]) -> Result<Head> {
    let mut newest = lines.iter().rev();
    let Some(last) = newest.next() else { return Ok(Head::EMPTY) };
    if Head::before(last)? != newest.next().map_or(Ok(Head::EMPTY), |line| Head::after(line))? {
        return Err(Error::damaged("memory", "its last entry does not follow the one before"));
    }
    Head::after(last)
}

impl Store for Memory {
    fn append(&self, batch: &mut Batch) -> Result<()> {
        let mut lines = self.lines.lock().unwrap();
        let new = batch.chain(head(&lines)?)?;
        lines.extend(new.split_inclusive(|&byte| byte == b'\n').map(<[u8]>::to_vec));
        Ok(())
    }

    fn sync(&self) -> Result<Head> {
        head(&self.lines.lock().unwrap())
    }

    fn read(&self, from: u64) -> Result<Chunks> {
        let lines = self.lines.lock().unwrap().get(from as usize..).unwrap_or_default().to_vec();
        let chunk = move |(line, offset)| {
            Chunk::new(line).in_segment(Segment::new(Path::new("lines"), 0, offset).last(true))
        };
        let stray = self.stray.clone().map(|fault| Chunk::new(Vec::new()).then_fault(fault));
        Ok(Box::new(lines.into_iter().zip(from..u64::MAX).map(chunk).chain(stray).map(Ok)))
    }

    fn last_checkpoint(&self) -> Result<Option<SignedCheckpoint>> {
        Ok(self.checkpoints.lock().unwrap().iter().max_by_key(|c| c.claimed_size()).cloned())
    }

    fn save_checkpoint(&self, checkpoint: &SignedCheckpoint) -> Result<()> {
        self.checkpoints.lock().unwrap().push(checkpoint.clone());
        Ok(())
    }
}

impl Place for Memory {
    fn fresh() -> Self {
        Self::default()
    }

    fn open_with(&self, builder: LogBuilder) -> Log {
        builder.open_store(self.clone()).unwrap()
    }

    fn reader(&self) -> Reader {
        Reader::new(self.clone())
    }
}

kumiki_audit::store_tests!(Memory);

#[test]
fn a_store_of_one_s_own_reports_damage_as_files_do() {
    let mut memory = Memory::default();
    let log = memory.open();
    log.append_batch((0..3).map(event)).unwrap();
    assert!(log.prune(1, &key()).unwrap_err().to_string().contains("cannot drop entries"));
    let fault = |memory: &Memory| memory.reader().verify().unwrap().fault().unwrap().clone();

    memory.stray = Some(Fault::new(FaultKind::UnexpectedFile, "a stray").in_file("stray"));
    assert_eq!(fault(&memory).to_string(), "a stray (stray)");
    memory.lines.lock().unwrap().swap(1, 2);
    assert!(log.append(event(3)).unwrap_err().is_damaged());
    memory.lines.lock().unwrap()[1].truncate(20);
    let torn = fault(&memory);
    assert_eq!((torn.kind(), torn.line()), (FaultKind::TornTail, Some(2)));
}

#[test]
fn a_store_of_one_s_own_gives_the_same_proofs_as_files() {
    let (log, key) = (Log::builder().open_store(Memory::default()).unwrap(), key());
    log.append_batch((0..700).map(event)).unwrap();
    let proof = log.prove(300, &key).unwrap();
    let signed = proof.checkpoint().verify(&key.verifier_key()).unwrap();
    // Chunks of one line make the threads' results arrive out of order.
    assert!(log.reader().verification().checkpoint(&signed).threads(8).run().unwrap().is_valid());

    let files = Files::with_entries(0);
    files.open().copy_from(log.reader()).unwrap();
    assert_eq!(files.open().prove(300, &key).unwrap(), proof);
}
