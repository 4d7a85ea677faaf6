"""What a run tells its caller as it goes."""

import dataclasses
import enum

from kumiki._render import printable
from kumiki.agent import Event
from kumiki.gate._verdict import CheckResult, Confinement, Reason


class ProgressType(enum.StrEnum):
    """What a `Progress` is about."""

    RECOVERED = "recovered"
    PREPARED = "prepared"
    CHECKED = "checked"
    ATTEMPT_STARTED = "attempt-started"
    AGENT = "agent"
    RETRYING = "retrying"
    JUDGED = "judged"
    WARNING = "warning"


@dataclasses.dataclass(frozen=True, kw_only=True)
class Progress:
    """Something that has just happened in a run. It prints as one line, so `on_progress=print` works.

    The fields that its type does not have are `None`.
    """

    type: ProgressType
    line: str
    run_id: str | None = None
    files: int | None = None
    """How many files the snapshot has."""
    confinement: Confinement | None = None
    lent: tuple[str, ...] | None = None
    """The ignored paths that are lent to the agent and the checks."""
    withheld: tuple[str, ...] | None = None
    """The ignored paths that are not lent."""
    agent: str | None = None
    attempt: int | None = None
    """The baseline is attempt 0."""
    round: str | None = None
    """Which code, and which tests, a check ran on."""
    result: CheckResult | None = None
    event: Event | None = None
    reason: Reason | None = None
    message: str | None = None

    def __str__(self) -> str:
        return printable(self.line)
