"""Libraries for programs that let AI agents act.

- `kumiki.gate` decides from outside whether an agent's work was done.
- `kumiki.agent` runs a coding-agent CLI, or any command, for one turn.
- `kumiki.catalog` offers any number of tools through two operations, list and execute, and over MCP.
- `kumiki.audit` keeps a record that can be proved.
- `kumiki.logic` is D-FUMT₈ eight-valued logic.
- `kumiki.dimension` checks the dimensions and numbers of formulas.
- `kumiki.errors` has the exceptions.

The names that most programs need can also be imported from `kumiki` itself.
"""

from kumiki import _native, agent, audit, catalog, dimension, errors, gate, logic
from kumiki.agent import Agent, Cli, KillSwitch, Permissions
from kumiki.audit import Log
from kumiki.catalog import Call, Catalog, Mounts
from kumiki.errors import InvalidInputError, KumikiError, RefusedError, ToolError
from kumiki.gate import (
    Accepted,
    Attempt,
    Check,
    Contract,
    Finding,
    Gate,
    NeedsClarification,
    NoVerdict,
    Outcome,
    OutcomeKind,
    Reason,
    Receipt,
    Rejected,
)

__version__: str = _native.VERSION

__all__ = [
    "Accepted",
    "Agent",
    "Attempt",
    "Call",
    "Catalog",
    "Check",
    "Cli",
    "Contract",
    "Finding",
    "Gate",
    "InvalidInputError",
    "KillSwitch",
    "KumikiError",
    "Log",
    "Mounts",
    "NeedsClarification",
    "NoVerdict",
    "Outcome",
    "OutcomeKind",
    "Permissions",
    "Reason",
    "Receipt",
    "RefusedError",
    "Rejected",
    "ToolError",
    "agent",
    "audit",
    "catalog",
    "dimension",
    "errors",
    "gate",
    "logic",
]
