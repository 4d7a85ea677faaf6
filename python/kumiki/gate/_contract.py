"""Contracts and their checks."""

from __future__ import annotations

import dataclasses
import json
from collections.abc import Awaitable, Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Self, TypeAlias, TypedDict, Unpack

from kumiki import _jobs, _json, _native
from kumiki._json import Seconds, StrPath
from kumiki._records import NoTruthValue
from kumiki.gate._verdict import CheckStatus


@dataclasses.dataclass(frozen=True)
class Finding(NoTruthValue):
    """What a check function found. Make one with `passed`, `failed` or `undecided`."""

    _ask_instead = "look at its status"

    status: CheckStatus
    message: str = ""

    @classmethod
    def passed(cls) -> Self:
        """The tree passes the check."""
        return cls(CheckStatus.PASSED)

    @classmethod
    def failed(cls, message: str) -> Self:
        """The tree fails the check. The agent is shown `message`, unless the check is hidden."""
        return cls(CheckStatus.FAILED, message)

    @classmethod
    def undecided(cls, message: str) -> Self:
        """The check could not decide. This never counts as a failure of the agent's work."""
        return cls(CheckStatus.UNDECIDED, message)


CheckFunction: TypeAlias = Callable[[Path], bool | Finding | Awaitable[bool | Finding]]


class CheckOptions(TypedDict, total=False):
    """The keyword arguments of any check."""

    timeout: Seconds
    """The default is five minutes."""
    hidden: bool
    """Tell the agent only that a check failed."""
    advisory: bool
    """Record the result, but do not let it affect the outcome."""


class CommandCheckOptions(CheckOptions, total=False):
    """The keyword arguments of a check that is a command."""

    dir: StrPath
    """The directory in which the command runs, relative to the tree's root."""
    pass_codes: Sequence[int]
    fail_codes: Sequence[int]
    undecided_codes: Sequence[int]
    track_tests: bool
    """Count the command's tests, and require every test that ran at baseline. The default is true."""
    test_ids: Sequence[str]
    min_tests: int
    tests_may_vanish: Sequence[str]
    tolerate_failures: bool
    canary: Literal["off", "same-run", "own-run"]
    test_report: StrPath
    """The JUnit XML file that the command writes, for a runner that the gate does not know."""


class Check:
    """Something that judges a tree. Make one with `command` or `function`."""

    def __init__(self, settings: Mapping[str, Any], function: CheckFunction | None) -> None:
        self._settings, self._function = settings, function

    @classmethod
    def command(cls, name: str, command: Sequence[StrPath], **options: Unpack[CommandCheckOptions]) -> Self:
        """A program and its arguments, which run confined, and without a shell, in a fresh copy of the tree."""
        settings = _json.keywords(options, CommandCheckOptions)
        return cls({"name": name, "command": _json.words(command), **settings}, None)

    @classmethod
    def function(cls, function: CheckFunction, *, name: str | None = None, **options: Unpack[CheckOptions]) -> Self:
        """A plain or async function that is given the root of a fresh copy of the tree.

        The function returns a `bool` or a `Finding`, and a failed `assert` counts as a failure. Any other
        exception or result leaves the check undecided. The function should read the agent's work and never
        import it, because the function runs unconfined in this process.

        Args:
            function: The function.
            name: The check's name. The default is the function's.
            **options: See `CheckOptions`.
        """
        if not callable(function):
            raise TypeError(f"a check is a function or a Check, such as Check.command(name, words); got {function!r}")
        name = _jobs.name_of(function).strip("<>") if name is None else name
        return cls({"name": name, **_json.keywords(options, CheckOptions)}, function)

    @property
    def name(self) -> str:
        """The name, which is unique in a contract."""
        return str(self._settings["name"])

    def __repr__(self) -> str:
        return f"<Check {self.name!r}>"


class ContractOptions(TypedDict, total=False):
    """A contract's settings. The manual's page on the contract format has their defaults."""

    writable: Sequence[StrPath]
    """Patterns for the paths that may change."""
    checks: Sequence[Check | CheckFunction]
    new_tests: Sequence[StrPath]
    test_files: Sequence[StrPath]
    inline_tests: Sequence[StrPath]
    runner_files: Sequence[StrPath]
    require_new_test: bool
    must_turn: Sequence[str]
    update_dependencies: bool
    repeat: int
    hidden_files: Sequence[StrPath]
    hidden_paths: Sequence[StrPath]
    lend: bool
    carry: Sequence[StrPath]
    caches: Sequence[StrPath]
    outputs: Sequence[StrPath]
    setup: Sequence[StrPath]
    env: Mapping[str, StrPath]
    pass_env: Sequence[str]
    share_env: bool
    allow_passing_baseline: bool
    max_attempts: int
    attempt_timeout: Seconds
    reset_tree: bool
    feedback: bool
    resume: bool
    provider_retries: int
    time_budget: Seconds
    token_budget: int
    confinement: Literal["auto", "required", "namespace", "landlock", "off"]
    isolation: Literal["basic", "best", "full"]
    expose: Sequence[StrPath]
    agent_network: Literal["open", "loopback"] | Sequence[str]
    """What the agent may connect to: anything, a loopback of its own, or these hosts."""
    check_network: Literal["open", "loopback"] | Sequence[str]
    pick: Literal["first", "smallest"]


class Contract:
    """A task, the files that may change for it, and the checks that judge the work. A contract is immutable.

    Args:
        task: What the agent is asked to do.
        **options: See `ContractOptions`. `writable` and `checks` are required.

    Raises:
        InvalidInputError: A setting is missing or invalid. The message names the setting.
    """

    _native: _native.Contract
    _functions: Mapping[str, CheckFunction]

    def __init__(self, task: str, **options: Unpack[ContractOptions]) -> None:
        self._become(_native.Contract(task), {}, options)

    @classmethod
    def detect(cls, workspace: StrPath, task: str, **options: Unpack[ContractOptions]) -> Self:
        """Detects the contract of a Cargo, Python, Node, Go, Maven or Make project, and amends it with `options`."""
        return cls.__new__(cls)._become(_native.Contract.detect(workspace, task), {}, options)

    @classmethod
    def load(cls, path: StrPath, **options: Unpack[ContractOptions]) -> Self:
        """Reads a contract file, and amends it with `options`. The agent is not allowed to change that file."""
        return cls.__new__(cls)._become(_native.Contract.load(path), {}, options)

    @classmethod
    def from_json(cls, text: str, **options: Unpack[ContractOptions]) -> Self:
        """Parses a contract's JSON, and amends it with `options`. To read a file, use `load`."""
        return cls.__new__(cls)._become(_native.Contract.from_json(text), {}, options)

    def amend(self, **options: Unpack[ContractOptions]) -> Self:
        """A copy with further settings. Lists and `env` are extended, and other settings are replaced."""
        return type(self).__new__(type(self))._become(self._native, self._functions, options)

    @property
    def task(self) -> str:
        """What the agent is asked to do."""
        return str(json.loads(self._native.to_json())["task"])

    @property
    def digest(self) -> str:
        """The `Verdict.contract_hash` of its runs. It covers a function's name, but not its code."""
        return self._native.digest()

    def to_json(self) -> str:
        """The text of a contract file. A check that is a function appears with an empty command."""
        return json.dumps(json.loads(self._native.to_json()), indent=2, ensure_ascii=False)

    def __repr__(self) -> str:
        return f"<Contract {self.task!r}>"

    def _become(self, base: Any, functions: Mapping[str, CheckFunction], options: ContractOptions) -> Self:
        settings = _json.given(**_json.keywords(options, ContractOptions))
        if not isinstance(settings.get("checks", ()), Sequence):
            raise TypeError(f"checks must be a list, even if there is only one check; got {settings['checks']!r}")
        checks = [check if isinstance(check, Check) else Check.function(check) for check in settings.get("checks", ())]
        settings["checks"] = [check._settings for check in checks]
        for name in settings.keys() & {"agent_network", "check_network"}:
            if not isinstance(settings[name], str):
                settings[name] = {"allow": settings[name]}
        self._native = base.amend(_json.dumps(settings))
        self._functions = {**functions, **{check.name: check._function for check in checks if check._function}}
        return self
