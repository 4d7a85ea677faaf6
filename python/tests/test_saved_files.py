"""A file as people save it gives the same result as a clean one."""

import codecs

import pytest
from kumiki.audit import Policy, SignerKey, VerifierKey
from kumiki.logic import LEAN, OperatorSet, Tables, Term, Witness
from support import write_42

import kumiki
from kumiki import audit


@pytest.fixture(
    params=[
        pytest.param(lambda text: text.encode(), id="utf-8"),
        pytest.param(lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"), id="notepad"),
        pytest.param(lambda text: (text + "\n").replace("\n", "\r\n").encode("utf-16"), id="powershell"),
        pytest.param(lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"), id="utf-16-be"),
    ]
)
def saved(request):
    return request.param


def test_keys_policies_checkpoints_and_proofs(saved, tmp_path):
    key = SignerKey.load_or_generate(tmp_path / "key", "example.com/log")
    assert SignerKey(saved((tmp_path / "key").read_text())).verifier_key == key.verifier_key
    assert VerifierKey(saved(str(key.verifier_key))) == key.verifier_key
    policy = Policy(saved(f"log {key.verifier_key}\nquorum none\n"))
    with kumiki.Log(tmp_path / "log") as log:
        log.append("é", "act", "success")
        old = saved(log.checkpoint(key))
        log.append("ada", "act", "success")
        assert log.verify(checkpoint=old, key=policy)
        assert audit.verify_checkpoint(old, policy).size == 1
        assert audit.verify_proof(saved(log.prove(0, key)), policy).entry.actor == "é"
        assert audit.verify_consistency(saved(log.prove_consistency(1, key)), policy, since=old).size == 2


def test_receipts_and_contracts(saved, gate, contract, tmp_path):
    outcome = gate.run(contract, write_42)
    assert (
        kumiki.Receipt.verify(saved(outcome.receipt.read_text("utf-8")), gate.verifier_key).verdict == outcome.verdict
    )

    written = kumiki.Contract("Écris.", writable=["answer"], checks=[kumiki.Check.command("c", ["true"])])
    (tmp_path / "contract.json").write_bytes(saved("// A comment.\n" + written.to_json()))
    assert kumiki.Contract.load(tmp_path / "contract.json").digest == written.digest


def test_logic_tables_and_proofs(saved):
    operators = OperatorSet("not", "implies")
    term, witness = operators.express("x & y").term, operators.completeness().witness
    assert Tables.parse(saved(str(LEAN))) == LEAN
    assert Term.from_json(saved(term.to_json())) == term
    read = Witness.from_json(saved(witness.to_json()))
    assert (read, read.explanation) == (witness, witness.explanation)


def test_what_is_not_text_is_refused_with_advice(tmp_path):
    with pytest.raises(kumiki.InvalidInputError, match="save it as UTF-8"):
        Tables.parse("é".encode("latin-1"))
    with pytest.raises(TypeError, match="read_bytes"):
        VerifierKey(tmp_path / "key")
