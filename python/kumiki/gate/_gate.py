"""The gate itself."""

import asyncio
import dataclasses
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from kumiki import _jobs, _json, _native
from kumiki._json import Seconds, StrPath
from kumiki._operation import Operation, listener
from kumiki._records import read
from kumiki.agent import Agent, Cli, KillSwitch
from kumiki.audit import Log, Policy, Pruned, Reader, VerifierKey, Witnessed
from kumiki.catalog import Catalog
from kumiki.errors import InvalidInputError
from kumiki.gate._contract import Contract
from kumiki.gate._functions import AgentFunction, ask_agent, ask_check
from kumiki.gate._outcome import Outcome, attach_outcome, read_outcome, warn_of_recovery
from kumiki.gate._progress import Progress

AgentLike: TypeAlias = Agent | Cli | str | Sequence[StrPath]
"""An `Agent`, a built-in CLI or its name, or a command as a list of words."""

_Listener: TypeAlias = Callable[[Progress], object] | None


@dataclasses.dataclass(frozen=True, kw_only=True)
class Recovery:
    """What was done about a release that had been interrupted."""

    run_id: str
    is_complete: bool
    """Whether the workspace had received the whole change. If so, nothing was undone."""
    restored: tuple[Path, ...]
    left: tuple[Path, ...]
    """The paths that were not put back, for example because somebody has edited them since."""
    rescued: tuple[Path, ...]
    kept_in: Path | None


@dataclasses.dataclass(frozen=True, kw_only=True)
class Removed:
    """What `Gate.remove_old_runs` did."""

    runs: tuple[str, ...]
    bytes: int
    in_use: tuple[str, ...]
    """The runs that were due for removal, but were kept because they are still in use."""


class Gate:
    """Supervises agents in one workspace, with an audit log of its own and a key that signs receipts.

    A gate keeps no file open between calls. Any number of threads, tasks and forked processes may use it at once.

    Args:
        workspace: The project. Only a release changes it.
        state: A directory outside the workspace, for runs, the log and the key. It is created if it is missing.
        signer_file: A key file to use in place of the one in `state`.
        secrets: Paths that confined agents and checks can neither read nor write.
        recheck: Whether a release first judges the change again, if the workspace has changed since the run.
        kill_switch: A switch that pauses or stops all the gate's runs.
    """

    def __init__(
        self,
        workspace: StrPath,
        state: StrPath,
        *,
        signer_file: StrPath | None = None,
        secrets: Sequence[StrPath] = (),
        recheck: bool = False,
        kill_switch: KillSwitch | None = None,
    ) -> None:
        self._workspace, self._state = _json.absolute(workspace), _json.absolute(state)
        self._native = _native.Gate(
            self._workspace,
            self._state,
            None if signer_file is None else _json.absolute(signer_file),
            _json.absolute_all(secrets),
            recheck,
            None if kill_switch is None else kill_switch._native,
        )

    @property
    def workspace(self) -> Path:
        """The project's directory."""
        return self._workspace

    @property
    def state(self) -> Path:
        """The directory of the gate's runs, log and key."""
        return self._state

    @property
    def verifier_key(self) -> VerifierKey:
        """The public key that verifies the gate's receipts."""
        return VerifierKey(self._native.verifier_key)

    @property
    def log(self) -> Reader:
        """The gate's audit log, for reading. Nothing else may write to it."""
        return Reader(self._native.audit_dir)

    def run(
        self,
        task: str | Contract,
        agent: AgentLike | AgentFunction,
        *,
        catalog: Catalog | None = None,
        on_progress: _Listener = None,
    ) -> Outcome:
        """Lets `agent` make attempts on a private copy until the run has an outcome, and signs the verdict.

        A rejection is returned, not raised. Ctrl-C, or an exception from the agent function or from
        `on_progress`, ends the run and its processes and is then raised. If the run ends but its verdict cannot be
        signed, a `KumikiError` is raised. In each case, `Outcome.of(error)` returns the run's outcome.

        Args:
            task: A contract, or the words of a task, for which a contract is detected.
            agent: A CLI such as `"claude"`, a command as a list of words, an `Agent`, or a plain or async
                function that is given an `Attempt`. A function runs in this process, unconfined.
            catalog: Tools to serve to the agent over MCP. Their calls go into the gate's log.
            on_progress: Is called on this thread with each step.
        """
        return self._run(self._contract(task), agent, catalog, on_progress).run()

    async def run_async(
        self,
        task: str | Contract,
        agent: AgentLike | AgentFunction,
        *,
        catalog: Catalog | None = None,
        on_progress: _Listener = None,
    ) -> Outcome:
        """As `run`. Async functions run on this loop, and cancelling the task ends the run as Ctrl-C does."""
        return await self._run(await self._contract_async(task), agent, catalog, on_progress).run_async()

    def run_parallel(
        self, task: str | Contract, agents: Sequence[AgentLike], *, on_progress: _Listener = None
    ) -> Outcome:
        """As `run`, but all `agents` work at once, each in its own tree. The contract's `pick` chooses the winner."""
        return self._run_parallel(self._contract(task), agents, on_progress).run()

    async def run_parallel_async(
        self, task: str | Contract, agents: Sequence[AgentLike], *, on_progress: _Listener = None
    ) -> Outcome:
        """As `run_parallel`."""
        return await self._run_parallel(await self._contract_async(task), agents, on_progress).run_async()

    def preflight(self, task: str | Contract, *, on_progress: _Listener = None) -> Outcome:
        """Runs only the baseline. The outcome is `NoVerdict`, with the reason `DRY_RUN` if an agent could start."""
        return self._preflight(self._contract(task), on_progress).run()

    async def preflight_async(self, task: str | Contract, *, on_progress: _Listener = None) -> Outcome:
        """As `preflight`."""
        return await self._preflight(await self._contract_async(task), on_progress).run_async()

    def reopen(self, run_id: str) -> Outcome:
        """Returns the outcome of an earlier run by any process, after verifying it against the log and the receipt."""
        return self._reopen(run_id).run()

    async def reopen_async(self, run_id: str) -> Outcome:
        """As `reopen`."""
        return await self._reopen(run_id).run_async()

    def witness(self, run_id: str, policy: Policy, *, timeout: Seconds = 10) -> Witnessed:
        """Replaces a run's receipt with one that the policy's witnesses have cosigned.

        Raises:
            VerificationError: There is no quorum. The receipt stays as it was.
        """
        limit = _json.seconds(timeout)
        return Operation(
            lambda port: self._native.witness(port, run_id, policy._native, limit), lambda data: read(Witnessed, data)
        ).run()

    def prune_log(self, *, before: int, archive: Log | None = None) -> Pruned:
        """As `Log.prune`, with the gate's key. Receipts stay valid, but a pruned run cannot be reopened."""
        kept_in = None if archive is None else archive._writer()
        return Operation(lambda port: self._native.prune_log(port, before, kept_in), lambda it: read(Pruned, it)).run()

    def recover(self) -> Recovery | None:
        """Cleans up after a process that was killed, and reports any release that it had left unfinished.

        Every run does this first.
        """
        return Operation(self._native.recover, lambda data: None if data is None else read(Recovery, data)).run()

    def remove_old_runs(self, *, max_age: Seconds | None = None, max_bytes: int | None = None) -> Removed:
        """Removes the runs that are older than `max_age`, and the oldest until the rest fit in `max_bytes`."""
        limits = _json.dumps([max_age, max_bytes])
        return Operation(lambda port: self._native.remove_old_runs(port, limits), lambda it: read(Removed, it)).run()

    def __repr__(self) -> str:
        return f"Gate({str(self._workspace)!r}, {str(self._state)!r})"

    def _contract(self, task: str | Contract) -> Contract:
        if not isinstance(task, str | Contract):
            raise TypeError(f"a task is a str or a Contract, such as Contract.load(path); got {task!r}")
        return Contract.detect(self._workspace, task) if isinstance(task, str) else task

    async def _contract_async(self, task: str | Contract) -> Contract:
        return task if isinstance(task, Contract) else await asyncio.to_thread(self._contract, task)

    def _run(
        self, contract: Contract, agent: AgentLike | AgentFunction, catalog: Catalog | None, on_progress: _Listener
    ) -> Operation[Outcome]:
        if callable(agent):
            if catalog is not None:
                raise InvalidInputError("a catalog is served only to a program; a function can call catalog.execute")
            return self._operation(
                lambda port: self._native.run_function(port, contract._native), contract, on_progress, agent=agent
            )
        program, plan = _program(agent), None if catalog is None else catalog._plan()
        return self._operation(
            lambda port: self._native.run(port, contract._native, program, plan), contract, on_progress, catalog=catalog
        )

    def _run_parallel(
        self, contract: Contract, agents: Sequence[AgentLike], on_progress: _Listener
    ) -> Operation[Outcome]:
        if isinstance(agents, str | Agent):
            raise TypeError(f"agents must be a list, such as [{agents!r}] * 3")
        if any(map(callable, agents)):
            raise TypeError("only programs can work in parallel, and not functions")
        programs = list(map(_program, agents))
        return self._operation(
            lambda port: self._native.run_parallel(port, contract._native, programs), contract, on_progress
        )

    def _preflight(self, contract: Contract, on_progress: _Listener) -> Operation[Outcome]:
        return self._operation(lambda port: self._native.preflight(port, contract._native), contract, on_progress)

    def _reopen(self, run_id: str) -> Operation[Outcome]:
        return Operation(lambda port: self._native.reopen(port, run_id), lambda data: read_outcome(data, self._native))

    def _operation(
        self,
        begin: Callable[[_native.Port], None],
        contract: Contract,
        on_progress: _Listener,
        *,
        agent: AgentFunction | None = None,
        catalog: Catalog | None = None,
    ) -> Operation[Outcome]:
        def on_question(question: Any, cancelled: threading.Event) -> _jobs.Request:
            if "check" in question:
                return ask_check(contract._functions[question["check"]], question)
            if agent is not None:
                return ask_agent(agent, question, cancelled, operation.fail)
            assert catalog is not None
            return catalog._ask(question, cancelled)

        notify = listener(on_progress, "on_progress")
        operation = Operation(
            begin,
            lambda data: read_outcome(data, self._native),
            on_event=warn_of_recovery if notify is None else lambda data: notify(read(Progress, data)),
            on_question=on_question,
            on_result_lost=attach_outcome,
        )
        return operation


def _program(agent: AgentLike) -> tuple[_native.Agent, bool]:
    """The native agent, and whether it gets its CLI's flags for editing files."""
    if isinstance(agent, str):
        try:
            agent = Agent(agent)
        except InvalidInputError as error:
            raise InvalidInputError(f"{error}; give any other program as a list of words") from None
    elif not isinstance(agent, Agent):
        agent = Agent.command(agent)
    return agent._native, agent._edits_under_gate
