"""A hash-chained audit log, in files or PostgreSQL, with signed checkpoints and proofs.

A `Log` appends, and a `Reader` only reads and verifies. Sign a checkpoint with a `SignerKey` and
keep it elsewhere, because the chain alone cannot show that its last entries were removed or that it
was wholly rewritten. Checkpoints and proofs are text. Only verifying them gives a `Checkpoint` or a
`Proven`.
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
