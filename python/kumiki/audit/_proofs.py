"""Verifying checkpoints and proofs, which needs no log."""

import dataclasses
import datetime
import json

from kumiki._records import NoTruthValue, read
from kumiki.audit._entries import Entry, read_entry
from kumiki.audit._keys import Trust, policy_of


@dataclasses.dataclass(frozen=True, kw_only=True)
class Cosignature:
    """A witness's signed statement that a checkpoint extends every earlier one that the witness has seen."""

    witness: str
    time: datetime.datetime


@dataclasses.dataclass(frozen=True, kw_only=True)
class Checkpoint:
    """A log's size and root, as a key that you trust has signed them."""

    origin: str
    """Which log this is."""
    size: int
    root: str
    cosignatures: tuple[Cosignature, ...] = dataclasses.field(default=(), compare=False)


@dataclasses.dataclass(frozen=True)
class Proven(NoTruthValue):
    """An entry that is proved to be in a trusted log. The entry may still record a failure."""

    _ask_instead = "look at its entry's result"

    entry: Entry
    checkpoint: Checkpoint


def verify_checkpoint(text: str | bytes, key: Trust) -> Checkpoint:
    """Verifies a checkpoint from `Log.checkpoint`, or raises `VerificationError`."""
    return read(Checkpoint, json.loads(policy_of(key).verify_checkpoint(text)))


def verify_proof(text: str | bytes, key: Trust) -> Proven:
    """Verifies a proof from `Log.prove`, or raises `VerificationError`."""
    line, checkpoint = policy_of(key).verify_inclusion(text)
    return Proven(read_entry(line), read(Checkpoint, json.loads(checkpoint)))


def verify_consistency(text: str | bytes, key: Trust, *, since: str | bytes) -> Checkpoint:
    """Checks that a log has only grown `since` an older checkpoint, and returns the newer one.

    Args:
        text: A proof from `Log.prove_consistency`.
        key: Whom to trust, for both checkpoints.
        since: The older checkpoint's text.
    """
    return read(Checkpoint, json.loads(policy_of(key).verify_consistency(text, since)))
