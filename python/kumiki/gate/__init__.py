"""The acceptance gate, which decides from outside whether an agent's work was done.

A `Contract` gives the task, the files that may change and the `Check`s. A `Gate` lets an agent make
attempts on a private copy, and returns an `Outcome` with a signed `Receipt`. Only an `Accepted`
outcome can be released.
"""

from kumiki.gate._contract import (
    Check,
    CheckFunction,
    CheckOptions,
    CommandCheckOptions,
    Contract,
    ContractOptions,
    Finding,
)
from kumiki.gate._functions import AgentFunction, Attempt
from kumiki.gate._gate import AgentLike, Gate, Recovery, Removed
from kumiki.gate._outcome import Accepted, Branch, NeedsClarification, NoVerdict, Outcome, Rejected, Released
from kumiki.gate._progress import Progress, ProgressType
from kumiki.gate._receipt import Receipt
from kumiki.gate._verdict import (
    AgentInfo,
    CheckResult,
    CheckStatus,
    Choice,
    Clarification,
    Confinement,
    Evidence,
    Isolated,
    OutcomeKind,
    Question,
    Reason,
    Stop,
    TestCounts,
    Verdict,
)

__all__ = [
    "Accepted",
    "AgentFunction",
    "AgentInfo",
    "AgentLike",
    "Attempt",
    "Branch",
    "Check",
    "CheckFunction",
    "CheckOptions",
    "CheckResult",
    "CheckStatus",
    "Choice",
    "Clarification",
    "CommandCheckOptions",
    "Confinement",
    "Contract",
    "ContractOptions",
    "Evidence",
    "Finding",
    "Gate",
    "Isolated",
    "NeedsClarification",
    "NoVerdict",
    "Outcome",
    "OutcomeKind",
    "Progress",
    "ProgressType",
    "Question",
    "Reason",
    "Receipt",
    "Recovery",
    "Rejected",
    "Released",
    "Removed",
    "Stop",
    "TestCounts",
    "Verdict",
]
