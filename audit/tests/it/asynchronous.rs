use std::future::poll_fn;
use std::pin::pin;
use std::sync::{Arc, Mutex, mpsc};
use std::task::Poll;

use kumiki_audit::{Log, Query, Timestamp};

use crate::support::{Files, all, event, key};

/// Polls `future` once and drops it.
async fn cancel<T>(future: impl Future<Output = T>) -> Poll<T> {
    let mut future = pin!(future);
    poll_fn(|context| Poll::Ready(future.as_mut().poll(context))).await
}

#[tokio::test]
async fn a_stalled_write_blocks_no_task_and_cancelling_harms_nothing() {
    let files = Files::with_entries(0);
    let (release, stall) = mpsc::channel::<()>();
    let (stall, commits) = (Mutex::new(stall), Arc::new(Mutex::new(0)));
    let count = Arc::clone(&commits);
    let clock = move || {
        stall.lock().unwrap().recv().unwrap_err();
        *count.lock().unwrap() += 1;
        Timestamp::now()
    };
    let log = Log::builder().clock(clock).open_async(files.path()).await.unwrap();

    // This runtime has one thread, so a call that blocked it would never be released.
    for n in 0..50 {
        assert!(cancel(log.append_async(event(n))).await.is_pending());
    }
    drop(release);
    assert_eq!(log.append_batch_async([event(50), event(51)]).await.unwrap()[1].seq, 51);
    let details = all(log.reader()).into_iter().map(|entry| entry.detail_json().to_owned());
    assert!(details.eq((0..52).map(|n| format!(r#"{{"n":{n}}}"#))));
    assert!(*commits.lock().unwrap() <= 3, "waiting callers share a commit");
}

#[tokio::test]
async fn tasks_append_follow_and_prove() {
    let (files, key) = (Files::with_entries(0), Arc::new(key()));
    let log = files.open();
    let mut follow = log.reader().follow_async(Query::new());
    assert!(cancel(follow.next()).await.is_pending());
    for n in 0..100 {
        let log = log.clone();
        tokio::spawn(async move { log.append_async(event(n)).await.unwrap() });
    }
    for seq in 0..100 {
        let entry = match cancel(follow.next()).await {
            Poll::Ready(entry) => entry,
            Poll::Pending => follow.next().await,
        };
        assert_eq!(entry.unwrap().seq(), seq);
    }
    assert!(log.reader().verify_async().await.unwrap().is_valid());
    let proof = log.prove_async(7, key.clone()).await.unwrap();
    assert_eq!(proof.checkpoint(), &log.checkpoint_async(key).await.unwrap());
}

#[tokio::test]
async fn tasks_read_copy_prune_and_verify() {
    let (files, copy, key) =
        (Files::in_segments(3000, 100_000), Files::with_entries(0), Arc::new(key()));
    let (log, trusted) = (files.open(), key.verifier_key());
    let reader = log.reader();
    let mut entries = reader.entries_async(Query::new());
    for seq in 0..3000 {
        let entry = match cancel(entries.next()).await {
            Poll::Ready(entry) => entry,
            Poll::Pending => entries.next().await,
        };
        assert_eq!(entry.unwrap().unwrap().seq(), seq);
    }
    assert!(entries.next().await.is_none());
    let newest = reader.entries_from_end_async(Query::new()).next().await.unwrap().unwrap();
    assert_eq!(newest, reader.entry_async(log.sync_async().await.unwrap() - 1).await.unwrap());
    assert_eq!(copy.open().copy_from_async(reader).await.unwrap(), 3000);

    let start = log.prune_async(2000, key.clone()).await.unwrap().start;
    assert_eq!(reader.start_async().await.unwrap().unwrap().verify(&trusted).unwrap(), start);
    let proof = log.prove_consistency_async(5, key).await.unwrap();
    assert_eq!(reader.last_checkpoint_async().await.unwrap().as_ref(), Some(proof.checkpoint()));
    let checkpoint = proof.checkpoint().verify(&trusted).unwrap();
    assert_eq!(reader.origin_async(&trusted).await.unwrap(), checkpoint.origin());
    let report = reader.verification_async(move |it| it.checkpoint(&checkpoint)).await.unwrap();
    assert_eq!((report.fault(), report.start()), (None, start));
}
