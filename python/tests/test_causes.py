"""An exception keeps what caused it, and the outcome of any run that it interrupted."""

import asyncio
import errno
import urllib.parse

import pytest
from kumiki.audit import Policy, SignerKey
from support import finish, start_python, write_42

import kumiki
from kumiki import Accepted, KumikiError, Outcome

KEY = SignerKey.generate("example.com/log").verifier_key


@pytest.mark.parametrize(
    "read",
    [
        kumiki.Contract.load,
        Policy.load,
        SignerKey.load,
        lambda path: kumiki.Receipt.verify_file(path, KEY),
        lambda path: kumiki.Mounts(path).start(),
        lambda path: kumiki.Contract.detect(path, "Make the tests pass."),
        lambda path: kumiki.Gate(path, path.with_name("state")),
        lambda path: kumiki.Gate(path.with_name("work space"), path.with_name("state"), signer_file=path),
    ],
)
def test_a_missing_file_is_the_cause(read, workspace, tmp_path):
    with pytest.raises(KumikiError, match="missing") as raised:
        read(tmp_path / "missing")
    assert isinstance(raised.value.__cause__, FileNotFoundError)
    assert raised.value.__cause__.errno == errno.ENOENT


def test_a_cause_without_an_errno_still_has_its_class(tmp_path):
    with pytest.raises(KumikiError, match="missing") as raised:
        kumiki.Catalog(tmp_path / "missing").list()
    assert isinstance(raised.value.__cause__, FileNotFoundError)


def test_a_port_that_is_taken_is_the_cause():
    with kumiki.Catalog().serve_http() as server, pytest.raises(KumikiError) as raised:
        kumiki.Catalog().serve_http(port=urllib.parse.urlsplit(server.url).port)
    assert raised.value.__cause__.errno == errno.EADDRINUSE


def test_a_failed_append_keeps_its_errno(tmp_path):
    source = """
        import resource, sys
        import kumiki

        log = kumiki.Log(sys.argv[1])
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
        try:
            log.append("ada", "act", "success", "x" * 2000)
        except kumiki.KumikiError as error:
            print(error.__cause__.errno)
    """
    assert finish(start_python(source, tmp_path / "log")) == (0, f"{errno.EFBIG}\n", "")


def test_an_error_that_the_system_did_not_cause_has_no_cause():
    with pytest.raises(KumikiError) as raised:
        kumiki.Contract.from_json("[]")
    assert raised.value.__cause__ is None and Outcome.of(raised.value) is None


def block_receipt(gate, attempt):
    """Puts a directory where the run's receipt is first written."""
    (gate.state / "runs" / attempt.run_id / "receipt.tmp").mkdir()


@pytest.mark.parametrize("is_async", [False, True])
def test_a_run_that_cannot_be_signed_keeps_its_outcome(gate, contract, workspace, is_async):
    def agent(attempt):
        write_42(attempt)
        block_receipt(gate, attempt)

    with pytest.raises(KumikiError, match="receipt") as raised:
        asyncio.run(gate.run_async(contract, agent)) if is_async else gate.run(contract, agent)
    outcome = Outcome.of(raised.value)
    assert isinstance(outcome, Accepted) and outcome.receipt is None
    assert isinstance(raised.value.__cause__, IsADirectoryError)
    with pytest.raises(KumikiError, match="receipt"):
        outcome.release()
    assert (workspace / "answer").read_text() == "41"

    (outcome.run_dir / "receipt.tmp").rmdir()
    outcome.release()
    assert (workspace / "answer").read_text() == "42"
    assert kumiki.Receipt.verify_file(gate.reopen(outcome.run_id).receipt, gate.verifier_key).verdict == outcome.verdict


def test_an_exception_from_the_agent_also_tells_that_the_run_was_not_signed(gate, contract):
    def agent(attempt):
        block_receipt(gate, attempt)
        raise KeyError("mine")

    with pytest.raises(KeyError) as raised:
        gate.run(contract, agent)
    outcome = Outcome.of(raised.value)
    assert outcome.reason is kumiki.Reason.ABORTED and outcome.receipt is None
    assert "cannot write" in raised.value.__notes__[0]
