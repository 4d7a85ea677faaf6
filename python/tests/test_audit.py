import asyncio
import concurrent.futures
import datetime
import os
import pickle
from pathlib import Path

import pytest
from kumiki.audit import Event, FaultKind, Log, Policy, Reader, Result, SignerKey
from kumiki.errors import (
    DamagedLogError,
    InvalidInputError,
    NotFoundError,
    PrunedError,
    StateError,
    VerificationError,
)
from support import WITNESS, in_background

from kumiki import audit

KEY = SignerKey.generate("example.com/log")


@pytest.fixture
def log(tmp_path):
    with Log(tmp_path / "log") as log:
        log.append_batch([Event("ada", "read", "success"), Event("bob", "write", Result.ERROR, {"n": 1})])
        yield log


def test_a_detail_keeps_its_order_and_every_digit(log):
    appended = log.append("é", "act", "dry-run", {"z": 2**80, "a": Path("p"), "t": datetime.date(2026, 1, 2)})
    entry = log.entry(appended.seq)
    assert list(entry.detail.items()) == [("z", 2**80), ("a", "p"), ("t", "2026-01-02")]
    assert (entry.actor, entry.result, entry.hash, entry.prev) == (
        "é",
        Result.DRY_RUN,
        appended.hash,
        log.entry(1).hash,
    )


def test_entries_are_filtered(log):
    def seqs(**filters):
        return [entry.seq for entry in log.entries(**filters)]

    assert (seqs(actor="bob"), seqs(result="success"), seqs(start=1), seqs(newest_first=True)) == (
        [1],
        [0],
        [1],
        [1, 0],
    )
    local_time = log.entry(0).time.astimezone().replace(tzinfo=None)
    assert (seqs(since=local_time), seqs(until=local_time)) == ([0, 1], [])


def test_threads_and_tasks_make_one_chain(log):
    async def from_tasks():
        return await asyncio.gather(*(log.append_async("task", "act", "success") for _ in range(50)))

    with concurrent.futures.ThreadPoolExecutor(16) as pool:
        appended = [*pool.map(lambda n: log.append("thread", "act", "success", n), range(200))]
    appended += asyncio.run(from_tasks())
    assert sorted(seq for seq, _ in appended) == list(range(2, 252))
    assert log.verify(threads=2).entries == 252


def test_a_follower_sees_what_is_appended_later(log):
    follower = log.follow(actor="late")
    writer = in_background(lambda: log.append("late", "act", "success"))
    assert next(follower).seq == 2
    writer.join()


def test_damage_is_a_false_report_and_stops_a_reader(log, tmp_path):
    (file,) = (tmp_path / "log").glob("*.jsonl")
    file.write_bytes(file.read_bytes().replace(b"ada", b"eve"))
    report = Reader(tmp_path / "log").verify()
    assert not report and (report.reason, report.broken_at, report.file) == (FaultKind.EDITED, 0, file)
    with pytest.raises(DamagedLogError):
        list(Reader(tmp_path / "log"))
    assert Reader(tmp_path / "nothing").verify().reason is FaultKind.NO_LOG


def test_a_checkpoint_shows_a_cut_tail(log, tmp_path):
    with Log(tmp_path / "copy") as copy:
        assert copy.copy_from(log) == 2
        log.append("ada", "act", "success")
        checkpoint = log.checkpoint(KEY)
        assert log.last_checkpoint() == checkpoint
        assert log.verify(checkpoint=checkpoint, key=KEY.verifier_key) and copy.verify()
        assert copy.verify(checkpoint=checkpoint, key=KEY.verifier_key).reason is FaultKind.SHORTER_THAN_CHECKPOINT


def test_proofs_hold_only_for_whom_is_trusted(log):
    old = log.checkpoint(KEY)
    log.append("ada", "act", "success")
    assert audit.verify_proof(log.prove(1, KEY), KEY.verifier_key).entry == log.entry(1)
    assert audit.verify_consistency(log.prove_consistency(2, KEY), KEY.verifier_key, since=old).size == 3
    origin = audit.verify_checkpoint(old, str(KEY.verifier_key)).origin
    assert audit.verify_checkpoint(old, Policy.of_key(KEY.verifier_key, origin=origin)).size == 2
    for stranger in (SignerKey.generate("example.com/log").verifier_key, Policy.of_key(KEY.verifier_key, origin="o")):
        with pytest.raises(VerificationError):
            audit.verify_proof(log.prove(1, KEY), stranger)


def test_a_policy_says_whether_witnesses_are_needed(log):
    lenient = Policy(f"log {KEY.verifier_key}\nquorum none\n")
    strict = Policy(f"log {KEY.verifier_key}\nwitness w {WITNESS}\nquorum w\n")
    assert audit.verify_checkpoint(log.witness(KEY, lenient).text, lenient).size == 2
    assert audit.verify_proof(log.witness(KEY, lenient, seq=0).text, lenient).entry.actor == "ada"
    with pytest.raises(VerificationError):
        log.witness(KEY, strict)
    with pytest.raises(VerificationError):
        audit.verify_checkpoint(log.checkpoint(KEY), strict)


def test_a_pruned_log_needs_its_key(tmp_path):
    with Log(tmp_path / "log", segment_bytes=1000) as log, Log(tmp_path / "archive") as archive:
        for _ in range(20):
            log.append("ada", "act", "success")
        pruned = log.prune(before=15, signer=KEY, archive=archive)
        assert pruned.dropped == archive.sync() > 0
        assert not log.verify() and log.verify(key=KEY.verifier_key).start == pruned.start
        with pytest.raises(PrunedError):
            log.entry(0)


def test_a_secret_key_is_saved_but_never_shown(tmp_path):
    key = SignerKey.load_or_generate(tmp_path / "key", "name")
    secret = (tmp_path / "key").read_text()
    assert SignerKey(secret).verifier_key == SignerKey.load(tmp_path / "key").verifier_key == key.verifier_key
    assert pickle.loads(pickle.dumps(key.verifier_key)) == key.verifier_key
    assert secret.strip()[-20:] not in f"{key} {key!r}"
    with pytest.raises(TypeError):
        pickle.dumps(key)


@pytest.mark.parametrize(
    ("mistake", "error", "words"),
    [
        (lambda log: log.append("a", "b", "fine"), InvalidInputError, "fine"),
        (lambda log: log.append("a", "b", "success", float("inf")), InvalidInputError, "JSON"),
        (lambda log: log.append("a", "b", "success", object()), TypeError, "object"),
        (lambda log: log.append_batch([Event("a", "b", "success"), Event("a", "b", "no")]), InvalidInputError, "no"),
        (lambda log: log.entry(2), NotFoundError, "2"),
        (lambda log: log.entries(actors="a"), TypeError, "did you mean 'actor'"),
        (lambda log: log.verify(checkpoint=log.checkpoint(KEY)), TypeError, "key"),
        (lambda log: log.verify(key=KEY), TypeError, "verifier_key"),
        (lambda log: audit.verify_proof("nonsense", KEY.verifier_key), InvalidInputError, "proof"),
    ],
)
def test_a_mistake_is_named_and_writes_nothing(log, mistake, error, words):
    with pytest.raises(error, match=words):
        mistake(log)
    assert log.sync() == 2


def test_a_closed_log_raises(log):
    log.close()
    with pytest.raises(StateError, match="closed"):
        log.append("a", "b", "success")


@pytest.mark.postgres
def test_a_log_in_postgres(log):
    url = os.environ["KUMIKI_TEST_POSTGRES"]
    with Log.postgres(url, name="python") as stored:
        stored.copy_from(log)
        assert asyncio.run(stored.append_async("ada", "act", "success")).seq == 2
        assert stored.append("ada", "act", "success").seq == 3
    report = Reader.postgres(url, name="python").verify()
    assert report and report.entries == 4
