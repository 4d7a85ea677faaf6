"""How a run ended, and the release of one that was accepted."""

from __future__ import annotations

import asyncio
import dataclasses
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

from kumiki import _native
from kumiki._operation import Operation
from kumiki._records import NoTruthValue, read
from kumiki._render import Layout, Rendered, briefly, printable
from kumiki.gate._verdict import OutcomeKind, Question, Reason, Verdict
from kumiki.logic import Value


@dataclasses.dataclass(frozen=True, kw_only=True)
class Released(Rendered):
    """A release that was written to the workspace and read back."""

    written: tuple[Path, ...]
    """The paths that were written or deleted. It is empty if the change had already been released."""
    is_judged_tree: bool
    """Whether the workspace is now exactly the judged tree.

    If it is not, other files have changed since the run began, and no check has seen them with the change.
    """
    rechecked_by: str | None
    """The id of the run that judged the change again, if the gate has `recheck` and the workspace had changed."""
    rescued: tuple[Path, ...]
    """The `.kumiki-kept` files, which hold what somebody saved to a file just as it was being replaced."""
    kept_in: Path | None
    """The directory that keeps the replaced files, if there is one."""
    warnings: tuple[str, ...]

    def _layout(self) -> Layout:
        facts = [("written", briefly(self.written) or "nothing"), *(("warning", text) for text in self.warnings)]
        return Layout("released", "neutral" if self.warnings else "good", facts)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Branch:
    """A new git branch that holds an accepted change."""

    name: str
    commit: str
    uncommitted_work: str | None
    """The parent of `commit`, if the run started from uncommitted work. That parent holds the work."""
    base: str | None
    """The commit that was checked out when the run began, if there was one."""


@dataclasses.dataclass(frozen=True, kw_only=True, repr=False)
class Outcome(NoTruthValue, Rendered):
    """How a run ended: `Accepted`, `Rejected`, `NeedsClarification` or `NoVerdict`.

    Use `isinstance` or `match` to tell them apart. `bool(outcome)` raises `TypeError`, because a run with no
    verdict is neither a success nor a failure.
    """

    _ask_instead = "use isinstance(outcome, kumiki.Accepted)"

    verdict: Verdict
    """The record that went into the log."""
    changed: tuple[Path, ...]
    """The paths that the agent changed and was allowed to."""
    set_aside: tuple[Path, ...]
    """The paths that the agent changed but was not allowed to. They are neither judged nor released."""
    ignored: tuple[Path, ...]
    """The files that the agent added, but that the project's ignore rules exclude."""
    dropped: tuple[Path, ...]
    """What the agent changed in lent or carried paths, such as a package that it installed."""
    run_dir: Path
    """Where the run's contract, prompts, check output and change are kept."""
    receipt: Path | None
    """The file for `Receipt.verify_file`. It is `None` if signing failed, or if a reopened run never ended."""
    truth_value: Value
    """The outcome in eight-valued logic, in which outcomes combine without rounding to yes or no."""

    @property
    def kind(self) -> OutcomeKind:
        """Which of the four outcomes it is."""
        return self.verdict.outcome

    @property
    def reason(self) -> Reason:
        """Why the run ended in this way, as a fixed code."""
        return self.verdict.reason

    @property
    def message(self) -> str:
        """Why the run ended in this way, as text for people."""
        return self.verdict.message

    @property
    def run_id(self) -> str:
        """The name by which `Gate.reopen` finds the run."""
        return self.verdict.run_id

    @staticmethod
    def of(error: BaseException) -> Outcome | None:
        """The outcome of the run that raised `error` or was ended by it, or `None` if there is none.

        This works for a `KeyboardInterrupt`, for an exception from your own function, for the `KumikiError` of
        a run that could not be signed, and for the `TimeoutError` that asyncio raises in place of a
        cancellation.
        """
        cause: BaseException | None = error
        while cause is not None:
            if isinstance(outcome := getattr(cause, "_kumiki_outcome", None), Outcome):
                return outcome
            replaced = cause.__context__ if isinstance(cause.__context__, asyncio.CancelledError) else None
            cause = cause.__cause__ or replaced
        return None

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.run_id}: {self.reason}>"

    def _layout(self) -> Layout:
        layout = self.verdict._layout()
        paths = [("changed", self.changed), ("set aside", self.set_aside), ("dropped", self.dropped)]
        facts = [*layout.facts, *((label, briefly(listed)) for label, listed in paths), ("receipt", self.receipt)]
        return dataclasses.replace(layout, facts=facts)


@dataclasses.dataclass(frozen=True, kw_only=True, repr=False)
class Accepted(Outcome):
    """The contract's checks passed on exactly the judged bytes. The workspace is unchanged until a release."""

    patch: Path | None
    """The change, as a file for `git apply`."""
    _gate: _native.Gate = dataclasses.field(compare=False)

    def release(self) -> Released:
        """Verifies the run again, and writes its judged bytes to the workspace. Releasing twice is harmless.

        Raises:
            RefusedError: A file that the agent changed has also changed in the workspace. Nothing was written.
        """
        return self._release().run()

    async def release_async(self) -> Released:
        """As `release`."""
        return await self._release().run_async()

    def release_to_branch(self, name: str) -> Branch:
        """Makes a new git branch whose last commit is the change. The workspace stays as it is."""
        return self._release_to_branch(name).run()

    async def release_to_branch_async(self, name: str) -> Branch:
        """As `release_to_branch`."""
        return await self._release_to_branch(name).run_async()

    def attest(self) -> str:
        """An in-toto statement of the acceptance, signed by the gate, as JSON for tools such as `cosign`."""
        return Operation(lambda port: self._gate.attest(port, self.run_id), str).run()

    def _release(self) -> Operation[Released]:
        return _releasing(lambda port: self._gate.release(port, self.run_id), lambda data: read(Released, data))

    def _release_to_branch(self, name: str) -> Operation[Branch]:
        return _releasing(
            lambda port: self._gate.release_to_branch(port, self.run_id, name), lambda data: read(Branch, data)
        )


class Rejected(Outcome):
    """The work was judged, and was not good enough."""


class NeedsClarification(Outcome):
    """The agent asked questions instead of working."""

    @property
    def questions(self) -> tuple[Question, ...]:
        """What the agent needs to know."""
        clarification = self.verdict.clarification
        return () if clarification is None else clarification.questions


class NoVerdict(Outcome):
    """The gate could not decide whether the work is good. `reason` says why."""


def read_outcome(data: Any, gate: _native.Gate) -> Outcome:
    verdict = read(Verdict, data)
    if verdict.outcome is OutcomeKind.ACCEPTED:
        return read(Accepted, data, verdict=verdict, _gate=gate)
    kinds: dict[OutcomeKind, type[Outcome]] = {
        OutcomeKind.REJECTED: Rejected,
        OutcomeKind.NEEDS_CLARIFICATION: NeedsClarification,
    }
    return read(kinds.get(verdict.outcome, NoVerdict), data, verdict=verdict)


def attach_outcome(error: BaseException, outcome: Outcome) -> None:
    vars(error)["_kumiki_outcome"] = outcome
    error.add_note(f"Run {outcome.run_id} was recorded as {outcome.kind} ({outcome.reason}).")
    if outcome.receipt is None:
        error.add_note("The run has no receipt. Once the cause is fixed, Gate.reopen signs one.")


def warn_of_recovery(event: Any) -> None:
    """Warns a caller that has no progress listener about a recovery, because it may change the workspace."""
    if event["type"] == "recovered":
        warnings.warn(printable(event["line"]), RuntimeWarning, stacklevel=2)


def _releasing(begin: Callable[[_native.Port], None], finish: Callable[[Any], Any]) -> Operation[Any]:
    def on_result_lost(error: BaseException, _: object) -> None:
        error.add_note("The release had begun, and was completed.")

    return Operation(begin, finish, on_event=warn_of_recovery, on_result_lost=on_result_lost)
