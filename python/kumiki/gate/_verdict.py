"""What the gate claims about a run, as plain data."""

import dataclasses
import datetime
import enum
from pathlib import Path

from kumiki._records import Answer, NoTruthValue
from kumiki._render import Layout, Rendered, Tone


class OutcomeKind(Answer):
    """The four ways in which a run can end."""

    ACCEPTED = "accepted"
    REJECTED = "rejected"
    NEEDS_CLARIFICATION = "needs-clarification"
    NO_VERDICT = "no-verdict"


class Reason(enum.StrEnum):
    """Why a run, or one attempt, ended as it did. The manual's page on the gate explains each."""

    CHECKS_PASSED = "checks-passed"
    CHECK_FAILED = "check-failed"
    TESTS_MISSING = "tests-missing"
    PINS_CHANGED = "pins-changed"
    NO_CHANGE = "no-change"
    AGENT_CUT_SHORT = "agent-cut-short"
    TOO_LARGE = "too-large"
    ASKED_AND_EDITED = "asked-and-edited"
    RULE_BROKEN = "rule-broken"
    QUESTIONS_ASKED = "questions-asked"
    ALREADY_PASSING = "already-passing"
    TOO_FEW_TESTS = "too-few-tests"
    CHECK_NOT_STARTED = "check-not-started"
    CHECK_UNDECIDED = "check-undecided"
    SETUP_FAILED = "setup-failed"
    AGENT_NOT_STARTED = "agent-not-started"
    PROVIDER_FAILURE = "provider-failure"
    NO_MODEL_OUTPUT = "no-model-output"
    TOOLS_DENIED = "tools-denied"
    NOT_CONTAINED = "not-contained"
    CONFINEMENT_UNAVAILABLE = "confinement-unavailable"
    OUT_OF_BUDGET = "out-of-budget"
    ABORTED = "aborted"
    GATE_ERROR = "gate-error"
    UNFINISHED = "unfinished"
    DRY_RUN = "dry-run"
    UNKNOWN = "unknown"


class Stop(enum.StrEnum):
    """Why a rejected run made no further attempt."""

    MAX_ATTEMPTS = "max-attempts"
    SAME_TREE = "same-tree"
    TIME_BUDGET = "time-budget"
    TOKEN_BUDGET = "token-budget"
    UNKNOWN = "unknown"


class Evidence(enum.StrEnum):
    """Whose tests an acceptance rests on."""

    EXISTING_TESTS = "existing-tests"
    AGENTS_TESTS = "agents-tests"
    NO_REGRESSION = "no-regression"
    UNKNOWN = "unknown"


class Confinement(Answer):
    """How a process was confined."""

    NONE = "none"
    LANDLOCK = "landlock"
    NAMESPACE = "namespace"
    UNKNOWN = "unknown"


class CheckStatus(Answer):
    """How a check came out."""

    PASSED = "passed"
    FAILED = "failed"
    TESTS_MISSING = "tests-missing"
    PINS_CHANGED = "pins-changed"
    TIMED_OUT = "timed-out"
    NOT_STARTED = "not-started"
    SETUP_FAILED = "setup-failed"
    UNDECIDED = "undecided"
    UNKNOWN = "unknown"


@dataclasses.dataclass(frozen=True, kw_only=True)
class TestCounts:
    """How many tests ended each way."""

    __test__ = False  # This keeps pytest from collecting the class when a test module imports it.

    passed: int
    failed: int
    skipped: int

    def __str__(self) -> str:
        return f"{self.passed} passed, {self.failed} failed, {self.skipped} skipped"


@dataclasses.dataclass(frozen=True, kw_only=True)
class CheckResult(NoTruthValue):
    """One run of one check."""

    _ask_instead = "look at its status"

    name: str
    status: CheckStatus
    note: str | None
    """Why the check did not pass."""
    hidden: bool
    advisory: bool
    exit_code: int | None
    tests: TestCounts | None
    uncounted: bool = False
    """Whether the gate tried to count the check's tests and could not. Only the exit code was then checked."""
    canary: str | None = None
    flaky: tuple[str, ...] = ()
    output_file: Path | None = None
    """Where the check's output is saved, relative to the run's directory."""
    output_hash: str
    elapsed: datetime.timedelta


@dataclasses.dataclass(frozen=True, kw_only=True)
class AgentInfo:
    """The program that did the work."""

    name: str
    path: Path | None
    version: str | None
    model: str | None
    confinement: Confinement


@dataclasses.dataclass(frozen=True, kw_only=True)
class Isolated:
    """What a run's isolation achieved. Each network lists the hosts that could be reached, or is `None` for all."""

    full: bool
    writes: bool
    credentials: bool
    history: bool
    processes: bool
    agent_network: tuple[str, ...] | None
    check_network: tuple[str, ...] | None


@dataclasses.dataclass(frozen=True, kw_only=True)
class Choice:
    """An answer that the agent offers."""

    label: str
    text: str


@dataclasses.dataclass(frozen=True, kw_only=True)
class Question:
    """One thing that the agent needs to know."""

    number: int
    text: str
    choices: tuple[Choice, ...]
    default: str | None


@dataclasses.dataclass(frozen=True, kw_only=True)
class Clarification:
    """The agent's questions, and the text in which it wrote them."""

    questions: tuple[Question, ...]
    text: str


@dataclasses.dataclass(frozen=True, kw_only=True)
class Verdict(NoTruthValue, Rendered):
    """The record of a run. It is plain data, so trust it only if it came from an `Outcome` or a `Receipt`."""

    _ask_instead = "compare its outcome with OutcomeKind.ACCEPTED"

    run_id: str
    outcome: OutcomeKind
    reason: Reason
    message: str
    rests_on: Evidence | None = None
    attempts: int
    """How many attempts were judged."""
    tried: int
    """How many attempts were started."""
    stop: Stop | None
    contract_hash: str | None
    start_tree: str | None
    judged_tree: str | None
    carried_tree: str | None
    change_hash: str | None
    patch_hash: str | None
    agent: AgentInfo | None
    """The agent of the last attempt. It is `None` if no program worked, as when the agent is a function."""
    baseline: tuple[CheckResult, ...]
    checks: tuple[CheckResult, ...]
    confinement: Confinement
    """How the checks that are commands were confined."""
    containment_is_best_effort: bool = False
    """Whether a process of the agent or of a check could have outlived it unnoticed, as on macOS."""
    isolation: Isolated
    same_path: bool
    """Whether the agent and the commands saw their tree at the workspace's own path."""
    lent: tuple[str, ...]
    warnings: tuple[str, ...]
    """What made the run weaker than it could have been."""
    tokens: int | None
    elapsed: datetime.timedelta
    clarification: Clarification | None

    def _layout(self) -> Layout:
        tones: dict[OutcomeKind, Tone] = {OutcomeKind.ACCEPTED: "good", OutcomeKind.REJECTED: "bad"}
        questions = () if self.clarification is None else self.clarification.questions
        facts = [
            ("why", self.message),
            ("run", self.run_id),
            ("attempts", self.attempts),
            *(("question", question.text) for question in questions),
            *(("warning", warning) for warning in self.warnings),
        ]
        rows = [
            (check.name, when, check.status, check.tests or "", check.note or "")
            for when, checks in (("baseline", self.baseline), ("work", self.checks))
            for check in checks
        ]
        header = ("check", "on", "status", "tests", "note")
        return Layout(f"{self.outcome} ({self.reason})", tones.get(self.outcome, "neutral"), facts, header, rows)
