"""Receipts: verdicts that a key has signed."""

import dataclasses
import json
from typing import Self

from kumiki import _native
from kumiki._json import StrPath
from kumiki._records import NoTruthValue, read
from kumiki._render import Layout, Rendered
from kumiki.audit import Checkpoint, SignerKey, Trust
from kumiki.audit._keys import policy_of
from kumiki.gate._verdict import OutcomeKind, Verdict


class Receipt(NoTruthValue, Rendered):
    """A verdict whose signature has been verified. It may record a rejection, so look at its `outcome`."""

    _ask_instead = "a valid receipt may record a rejection, so compare its outcome with OutcomeKind.ACCEPTED"

    verdict: Verdict
    """Everything that was signed."""
    checkpoint: Checkpoint
    """The state of the gate's log that the signature covers."""

    def __init__(self, verified: _native.Receipt) -> None:
        if not isinstance(verified, _native.Receipt):
            raise TypeError("a Receipt comes only from Receipt.verify or Receipt.verify_file")
        self._native = verified
        self.verdict = read(Verdict, json.loads(verified.verdict()))
        self.checkpoint = read(Checkpoint, json.loads(verified.checkpoint()))

    @classmethod
    def verify(cls, text: str | bytes, key: Trust) -> Self:
        """Checks a receipt's text against a key or a policy that you trust. It starts no process.

        Raises:
            VerificationError: The signature or the proof does not verify.
            InvalidInputError: The text is not a receipt.
        """
        return cls(policy_of(key).verify_receipt(text))

    @classmethod
    def verify_file(cls, path: StrPath, key: Trust) -> Self:
        """As `verify`, for a file such as `Outcome.receipt`."""
        return cls(policy_of(key).verify_receipt_file(path))

    @property
    def outcome(self) -> OutcomeKind:
        """How the run ended."""
        return self.verdict.outcome

    def verify_tree(self, dir: StrPath) -> None:
        """Raises `VerificationError` unless `dir` holds exactly the tree that was judged."""
        self._native.verify_tree(dir)

    def attest(self, signer: SignerKey) -> str:
        """Signs an in-toto statement of an acceptance, as JSON. Any other outcome raises `RefusedError`."""
        return self._native.attest(signer._native)

    def __repr__(self) -> str:
        return f"<Receipt {self.verdict.run_id}: {self.outcome}>"

    def _layout(self) -> Layout:
        layout = self.verdict._layout()
        return dataclasses.replace(layout, facts=[*layout.facts, ("signed in", self.checkpoint.origin)])
