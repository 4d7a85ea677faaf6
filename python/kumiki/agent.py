"""Runs one turn of a coding-agent CLI or of any command, and has the switch that stops it."""

from __future__ import annotations

import dataclasses
import datetime
import enum
import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Self, TypedDict, Unpack

from kumiki import _json, _native
from kumiki._json import Seconds, StrPath
from kumiki._operation import Operation, listener
from kumiki._records import Answer, NoTruthValue, read
from kumiki._render import Layout, Rendered
from kumiki.audit import Log

__all__ = [
    "Agent",
    "AgentOptions",
    "Cli",
    "Detection",
    "Event",
    "EventType",
    "KillLevel",
    "KillSwitch",
    "Output",
    "Permissions",
    "Turn",
    "TurnOptions",
    "TurnStatus",
    "Usage",
]


class Cli(enum.StrEnum):
    """A coding-agent CLI that Kumiki knows how to drive."""

    CLAUDE = "claude"
    CODEX = "codex"
    OPENCODE = "opencode"
    PI = "pi"
    GEMINI = "gemini"


class KillLevel(enum.StrEnum):
    """How far a `KillSwitch` is pulled."""

    PAUSE = "pause"
    ABORT = "abort"
    HALT = "halt"


class KillSwitch:
    """Pauses or stops every run and turn that it is passed to. Any thread may use it.

    Args:
        watch: A directory through which other processes can pull the switch, by making a file there that is
            called `pause`, `abort` or `halt`.
    """

    def __init__(self, *, watch: StrPath | None = None) -> None:
        self._native = _native.KillSwitch(None if watch is None else _json.absolute(watch))

    def pause(self) -> None:
        """Makes new actions wait. Actions that are already running continue."""
        self._native.pause()

    def resume(self) -> None:
        """Ends a pause, but not an abort or a halt."""
        self._native.resume()

    def abort(self, reason: str) -> None:
        """Ends running actions, and refuses new ones until `reset`."""
        self._native.abort(reason)

    def halt(self, reason: str) -> None:
        """Ends running actions, and refuses new ones permanently."""
        self._native.halt(reason)

    def reset(self) -> None:
        """Ends a pause or an abort."""
        self._native.reset()

    @property
    def level(self) -> KillLevel | None:
        """How far the switch is pulled, or `None` if actions may run."""
        level = json.loads(self._native.level())
        return None if level is None else KillLevel(level)

    @property
    def reason(self) -> str | None:
        """The reason for the abort or halt that is in force."""
        return self._native.reason()


@dataclasses.dataclass(frozen=True, kw_only=True)
class Permissions:
    """What a CLI may do besides reading its directory and calling its MCP servers."""

    edit: bool = False
    """Whether the CLI may create and change files in its directory."""
    commands: Sequence[Sequence[str]] = ()
    """The CLI may run the commands that start with one of these lists of words."""
    any_command: bool = False
    """Whether the CLI may run every command."""
    server_tools: Mapping[str, Sequence[str]] = dataclasses.field(default_factory=dict)
    """For an MCP server that is named here, the only tools that the CLI may call."""
    own_tools: Sequence[str] = ()
    """More of the CLI's built-in tools, by the CLI's own names."""


class AgentOptions(TypedDict, total=False):
    """The keyword arguments that say how an agent is started."""

    model: str
    args: Sequence[StrPath]
    """Further arguments, in the agent's own terms."""
    program: StrPath
    """The program to start in place of the CLI's usual one."""
    env: Mapping[str, str | None]
    """Variables to set or, with `None`, to withhold."""
    env_allow: Sequence[str]
    """The only variables to inherit. By default all are."""
    stall_timeout: Seconds
    """How long the agent may print nothing. By default there is no limit."""
    prompt_via: Literal["stdin", "argument"]
    output_format: Literal["events", "json", "text"]
    capture_limit: int
    """How many bytes of each output stream are kept. The default is 4 MiB."""
    journal_prompt: bool
    """Whether a log gets the prompt's text, and not only its hash and length."""
    permissions: Permissions
    accept_losses: Sequence[str]
    """The ways, by name, in which the CLI may allow more than `permissions` say."""
    mcp_servers: Mapping[str, Mapping[str, Any]]
    """Servers by name, each as `{"command", "args", "env"}` or `{"url", "headers"}`."""


class TurnOptions(AgentOptions, total=False):
    """The keyword arguments of one turn. They are applied after the agent's own options."""

    dir: StrPath
    """The working directory. The default is the current one."""
    timeout: Seconds
    """How long the turn may take. The default is 60 seconds."""
    resume: str
    """The `Turn.session_id` of a conversation to continue."""


class TurnStatus(Answer):
    """How a turn ended. `COMPLETED` says nothing about whether the work was done."""

    COMPLETED = "completed"
    FAILED = "failed"
    TIMED_OUT = "timed-out"
    ABORTED = "aborted"
    NOT_STARTED = "not-started"
    DRY_RUN = "dry-run"


class EventType(enum.StrEnum):
    """What an `Event` is about."""

    TEXT = "text"
    TOOL_CALL = "tool-call"
    TOOL_RESULT = "tool-result"
    RETRY = "retry"
    OTHER = "other"
    LINE = "line"
    END = "end"


@dataclasses.dataclass(frozen=True, kw_only=True)
class Event:
    """Something that happened in a turn. The fields that its type does not have are `None`."""

    type: EventType
    text: str | None = None
    id: str | None = None
    """Pairs a tool's call with its result."""
    name: str | None = None
    input: Any = None
    output: str | None = None
    is_error: bool | None = None
    cause: str | None = None
    message: str | None = None
    status: TurnStatus | None = None
    value: Any = None
    """The event as the agent printed it, if its type is `OTHER`."""


@dataclasses.dataclass(frozen=True, kw_only=True)
class Usage:
    """Tokens and cost, as the agent reported them."""

    input_tokens: int
    cached_input_tokens: int
    output_tokens: int
    cost_usd: float | None
    is_session_total: bool
    """Whether the tokens include earlier turns of a resumed session."""
    is_cost_session_total: bool


@dataclasses.dataclass(frozen=True, kw_only=True)
class Output:
    """One of a program's output streams. If it is too long, its start and its end are kept."""

    text: str
    omitted_bytes: int


@dataclasses.dataclass(frozen=True, kw_only=True)
class Turn(NoTruthValue, Rendered):
    """The result of one turn. Only the gate can say whether the work was done."""

    _ask_instead = "look at its status"

    agent: str
    command: tuple[str, ...]
    status: TurnStatus
    status_from_events: bool
    """Whether the status comes from the agent's events, and not from its exit code alone.

    An exit code is weaker evidence, because agents exit with 0 after many kinds of failure.
    """
    cause: str | None
    """Why the turn did not complete, as a fixed code such as `rate-limit`."""
    error: str | None
    exit_code: int | None
    signal: int | None
    elapsed: datetime.timedelta
    text: str
    """The model's last message or, without events, standard output."""
    session_id: str | None
    resumed: bool | None
    model: str | None
    usage: Usage | None
    denied_tools: tuple[str, ...]
    contained: bool
    """Whether everything that the agent started is known to have ended."""
    warnings: tuple[str, ...]
    stdout: Output = dataclasses.field(repr=False)
    stderr: Output = dataclasses.field(repr=False)

    def _layout(self) -> Layout:
        facts = [("error", self.error), *(("warning", warning) for warning in self.warnings), ("text", self.text)]
        return Layout(f"{self.agent}: {self.status}", "neutral" if self.error is None else "bad", facts)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Detection:
    """The result of looking for an agent. It is true if the agent is installed, even if it is not logged in."""

    agent: str
    is_available: bool
    cli_path: Path | None
    version: str | None
    measured_version: str | None
    """The version of a built-in CLI whose behaviour was measured."""
    version_differs: bool | None
    error: str | None

    def __bool__(self) -> bool:
        return self.is_available


class Agent:
    """A CLI or a command, with its standing options. It can be used any number of times.

    Args:
        cli: A built-in CLI, or its name. For any other program, use `Agent.command`.
        allow_edits: Whether the CLI gets the minimal flags that let it edit files. By default it gets
            them only under the gate, where it works in a private copy, and only if it has no `permissions`.
        **options: See `AgentOptions`.
    """

    def __init__(self, cli: Cli | str, *, allow_edits: bool | None = None, **options: Unpack[AgentOptions]) -> None:
        self._native = _native.Agent.cli(cli, _options_json(options, AgentOptions))
        self._name = f"Agent({str(cli)!r})"
        self._edits_alone = allow_edits is True
        self._edits_under_gate = options.get("permissions") is None if allow_edits is None else allow_edits

    @classmethod
    def command(cls, command: Sequence[StrPath], **options: Unpack[AgentOptions]) -> Self:
        """Any program as an agent. It gets the prompt on standard input, and no shell is involved.

        A relative path such as `./agent.sh` is taken from the directory in which the agent works.
        """
        agent, words = cls.__new__(cls), _json.words(command)
        agent._native = _native.Agent.command(words, _options_json(options, AgentOptions))
        agent._name = f"Agent.command({words!r})"
        agent._edits_alone = agent._edits_under_gate = False
        return agent

    def __repr__(self) -> str:
        return self._name

    def quote(self, text: str) -> str:
        """Makes untrusted text safe for a prompt: no `@path` is inlined, and a leading `/` runs no command."""
        return self._native.quote(text)

    def detect(self) -> Detection:
        """Looks for the program, and asks a built-in CLI for its version."""
        return self._detection().run()

    async def detect_async(self) -> Detection:
        """As `detect`."""
        return await self._detection().run_async()

    def invoke(
        self,
        prompt: str,
        *,
        dry_run: bool = False,
        on_event: Callable[[Event], object] | None = None,
        kill_switch: KillSwitch | None = None,
        log: Log | None = None,
        **options: Unpack[TurnOptions],
    ) -> Turn:
        """Runs one turn outside the gate. A failed turn is returned and not raised. Ctrl-C ends the turn.

        Args:
            prompt: The text to send, unchanged. Pass text that you did not write through `quote` first.
            dry_run: Report the command without starting it.
            on_event: Is called on this thread with each event.
            kill_switch: A switch to obey.
            log: Where to record the turn, before it starts and after it ends.
            **options: See `TurnOptions`.
        """
        return self._turn(prompt, dry_run, on_event, kill_switch, log, options).run()

    async def invoke_async(
        self,
        prompt: str,
        *,
        dry_run: bool = False,
        on_event: Callable[[Event], object] | None = None,
        kill_switch: KillSwitch | None = None,
        log: Log | None = None,
        **options: Unpack[TurnOptions],
    ) -> Turn:
        """As `invoke`. Cancelling the task ends the turn."""
        return await self._turn(prompt, dry_run, on_event, kill_switch, log, options).run_async()

    def _detection(self) -> Operation[Detection]:
        return Operation(self._native.detect, lambda data: read(Detection, data))

    def _turn(
        self,
        prompt: str,
        dry_run: bool,
        on_event: Callable[[Event], object] | None,
        kill_switch: KillSwitch | None,
        log: Log | None,
        options: TurnOptions,
    ) -> Operation[Turn]:
        text, notify = _options_json(options, TurnOptions, prompt=prompt), listener(on_event, "on_event")
        switch = None if kill_switch is None else kill_switch._native
        journal = None if log is None else log._writer()
        wants_events = notify is not None
        return Operation(
            lambda port: self._native.invoke(port, text, self._edits_alone, dry_run, wants_events, switch, journal),
            lambda data: read(Turn, data),
            on_event=None if notify is None else lambda data: notify(read(Event, data)),
        )


def _options_json(options: Mapping[str, Any], allowed: Any, **members: object) -> str:
    for name, value in _json.given(**_json.keywords(options, allowed)).items():
        if name in ("timeout", "stall_timeout"):
            members[_json.camel_case(name) + "Ms"] = round(_json.seconds(value) * 1000)
        elif isinstance(value, Permissions):
            members[name] = {_json.camel_case(field): setting for field, setting in vars(value).items()}
        else:
            members[_json.camel_case(name)] = value
    return _json.dumps(members)
