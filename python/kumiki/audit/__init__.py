"""A hash-chained audit log, in files or PostgreSQL, with signed checkpoints and proofs.

A `Log` appends, and a `Reader` only reads and verifies. A chain alone cannot show a cut tail or a
full rewrite, so sign a checkpoint with a `SignerKey` and keep it elsewhere. Checkpoints and proofs
are text, and become a `Checkpoint` or a `Proven` only by being verified.
"""

from kumiki.audit._entries import Appended, Entry, Event, FaultKind, Filters, Pruned, Report, Result, Witnessed
from kumiki.audit._keys import Policy, SignerKey, Trust, VerifierKey
from kumiki.audit._log import Log
from kumiki.audit._proofs import Checkpoint, Cosignature, Proven, verify_checkpoint, verify_consistency, verify_proof
from kumiki.audit._reader import Reader

__all__ = [
    "Appended",
    "Checkpoint",
    "Cosignature",
    "Entry",
    "Event",
    "FaultKind",
    "Filters",
    "Log",
    "Policy",
    "Proven",
    "Pruned",
    "Reader",
    "Report",
    "Result",
    "SignerKey",
    "Trust",
    "VerifierKey",
    "Witnessed",
    "verify_checkpoint",
    "verify_consistency",
    "verify_proof",
]
