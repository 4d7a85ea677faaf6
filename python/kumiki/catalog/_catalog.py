"""The catalog itself."""

from __future__ import annotations

import asyncio
import builtins
import contextlib
import json
import os
import sys
import threading
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from typing import Any, TypedDict, TypeVar, Unpack, overload

from kumiki import _jobs, _json, _native
from kumiki._json import Seconds, StrPath
from kumiki._operation import Operation
from kumiki._records import read
from kumiki.audit import Log
from kumiki.catalog._functions import DEPTH, Call, Handler, ask_guard, ask_handler
from kumiki.catalog._mcp import Mounts, Server
from kumiki.catalog._results import Entry, LoadReport, Page
from kumiki.errors import InvalidInputError, StateError, ToolError

Function = TypeVar("Function", bound=Callable[..., Any])
Guard = TypeVar("Guard", bound=Callable[[Call], bool | Awaitable[bool]])

_MOST_NESTED = 16


class ToolOptions(TypedDict, total=False):
    """The keyword arguments of `Catalog.tool`."""

    name: str
    """The default is the function's name."""
    description: str
    """The default is the function's docstring, without its section on parameters."""
    domain: str
    """A group to filter by."""
    annotations: Mapping[str, Any]
    """MCP's hints, such as `{"destructiveHint": True}`."""
    timeout: Seconds
    """The default is the catalog's."""


class ListOptions(TypedDict, total=False):
    """The keyword arguments of `Catalog.list`. Filters combine with AND."""

    domain: str
    step: int
    name_substring: str
    only_registered: bool
    detail: bool
    """Give each entry's whole spec."""
    limit: int
    """The most entries on the page: 20 by default, and at most 1,000."""
    cursor: str | None
    """The previous page's `next_cursor`."""


class Catalog:
    """Tools that can be searched, validated, limited, recorded and served.

    Args:
        directories: Where to load specs from, in JSON, TOML or YAML. `handler` gives them their functions.
        mounts: Other MCP servers, which must be started before the catalog is first used.
        builtins: Add `d8-apply`, `d8-completeness` and `dimension-check`.
        allow: The only entries that may be listed and called. In a name, `*` stands for any text.
        log: Where to record every call and refusal. A call that cannot be recorded does not run.
        record_inputs: Record the inputs themselves, and not only their hash.
        timeout: How long a tool may run. The default is 60 seconds.
        max_in_flight: How many calls run at once, counted separately for each server. The default is 64.
        max_input_bytes: The largest inputs. The default is 4 MiB.
        max_result_bytes: The largest result. The default is 4 MiB.
    """

    def __init__(
        self,
        directories: StrPath | Sequence[StrPath] = (),
        *,
        mounts: Mounts | None = None,
        builtins: bool = False,
        allow: Sequence[str] | None = None,
        log: Log | None = None,
        record_inputs: bool = False,
        timeout: Seconds | None = None,
        max_in_flight: int | None = None,
        max_input_bytes: int | None = None,
        max_result_bytes: int | None = None,
    ) -> None:
        self._directories, self._mounts, self._log = _json.absolute_all(directories), mounts, log
        self._settings = _json.given(
            builtins=builtins,
            allow=allow,
            record_inputs=record_inputs,
            timeout=timeout,
            max_in_flight=max_in_flight,
            max_input_bytes=max_input_bytes,
            max_result_bytes=max_result_bytes,
        )
        self._specs: dict[str, str] = {}
        self._handlers: dict[str, tuple[Callable[[Call], object], bool]] = {}
        self._timeouts: dict[str, Seconds | None] = {}
        self._guards: list[Callable[[Call], object]] = []
        self._servers: list[tuple[int, Operation[None], _native.Catalog]] = []
        self._built: dict[int, tuple[object, _native.Catalog]] = {}
        self._plan()  # This finds a bad setting now, and not at the first call.

    @overload
    def tool(self, function: Function, /, **options: Unpack[ToolOptions]) -> Function: ...
    @overload
    def tool(self, /, **options: Unpack[ToolOptions]) -> Callable[[Function], Function]: ...
    def tool(self, function: Any = None, /, **options: Unpack[ToolOptions]) -> Any:
        """A decorator that makes an entry of a plain or async function, and leaves the function as it is.

        The hints give the schema, and the function gets its arguments in those types. The docstring
        gives the descriptions. A plain function runs on a thread of its own, and an async one on its
        caller's loop. Both see the caller's context variables. See `ToolOptions`.

        Raises:
            TypeError: A hint has no JSON form, or there is no description.
        """
        _json.keywords(options, ToolOptions)
        if function is None:
            return lambda function: self.tool(function, **options)
        if not callable(function):
            raise TypeError(f"expected a function; to name a tool, write tool(name={function!r})")
        handler, name = Handler(function), options.get("name", _jobs.name_of(function))
        description = options.get("description", handler.description)
        if not description:
            raise TypeError(f"{name} needs a docstring or a description, because models find a tool by its description")
        extras = _json.given(domain=options.get("domain"), annotations=options.get("annotations"))
        spec = {"name": name, "description": description, "handler": name, "inputSchema": handler.schema, **extras}
        text = _json.dumps(spec)
        _native.CatalogPlan.check_spec(text)
        self._register(name, handler, handler.is_async, options.get("timeout"), spec=text)
        return function

    def handler(self, key: str, *, timeout: Seconds | None = None) -> Callable[[Function], Function]:
        """A decorator for the function that runs the specs whose `handler` is `key`. It is given a `Call`."""
        if not isinstance(key, str):
            raise TypeError('a handler needs its key, as in @catalog.handler("echo_v1")')

        def register(function: Function) -> Function:
            self._register(key, function, _jobs.is_async(function), timeout)
            return function

        return register

    def guard(self, function: Guard) -> Guard:
        """A decorator for a function that sees each `Call` before it runs, and must return `True` to allow it."""
        self._refuse_while_served()
        self._guards.append(function)
        return function

    def list(self, query: str | None = None, **options: Unpack[ListOptions]) -> Page:
        """One page of entries, sorted by name. With a query, they are sorted by relevance and have their schemas."""
        request = {_json.camel_case(name): value for name, value in _json.keywords(options, ListOptions).items()}
        return read(Page, json.loads(self._catalog().list(_json.dumps(_json.given(query=query, **request)))))

    def __iter__(self) -> Iterator[Entry]:
        """Every entry, sorted by name."""
        page = self.list(limit=1000)
        yield from page
        while page.next_cursor is not None:
            page = self.list(limit=1000, cursor=page.next_cursor)
            yield from page

    def execute(self, name: str, inputs: object = None, /, **arguments: object) -> Any:
        """Validates the inputs, runs an entry, and returns its result as JSON values.

        The inputs are one value, such as the `dict` that a model sent, or else keyword arguments.

        Raises:
            ToolError: The call failed. An exception that the tool raised is its `__cause__`.
        """
        with _raised_from_tool() as on_error:
            return self._call(name, inputs, arguments, on_error).run()

    async def execute_async(self, name: str, inputs: object = None, /, **arguments: object) -> Any:
        """As `execute`. An async tool runs on this loop, and cancelling the task cancels the tool."""
        with _raised_from_tool() as on_error:
            return await self._call(name, inputs, arguments, on_error).run_async()

    def report(self) -> LoadReport:
        """What the latest load found, including each spec and mount that was left out."""
        return read(LoadReport, json.loads(self._catalog().report()))

    def reload(self) -> LoadReport:
        """Reads the directories again, for this process and for its servers."""
        nested = [self._catalog(depth) for depth in [*self._built] if depth > 0]
        for other in (*self._served(), *nested):
            other.reload()
        return read(LoadReport, json.loads(self._catalog().reload()))

    def serve_http(
        self,
        *,
        host: str = "127.0.0.1",
        port: int = 0,
        tokens: Mapping[str, str] | None = None,
        expose: Sequence[str] = (),
        envelope: bool = True,
        allow_hosts: Sequence[str] = (),
        allow_origins: Sequence[str] = (),
    ) -> Server:
        """Starts an MCP server in the background. If a loop is running here, async tools run on it.

        Args:
            host: The IP address to listen on. There is no TLS.
            port: The port, or 0 for a free one.
            tokens: Each caller's bearer token. Without this, any program that can connect can call.
            expose: Entries to list as ordinary tools too. In a name, `*` stands for any text.
            envelope: Turn this off for a gateway, so that clients get just what a mounted tool answered.
            allow_hosts: Further `Host` headers to accept.
            allow_origins: Further `Origin` headers to accept.
        """
        if tokens is not None and not tokens:
            raise InvalidInputError("tokens is empty, which would let everyone in; to do that, leave it out")
        http = {
            "host": "127.0.0.1" if host == "localhost" else host,
            "port": port,
            "tokens": tokens or {},
            "allow_hosts": allow_hosts,
            "allow_origins": allow_origins,
        }
        serving = self._serving(expose, envelope, http)
        with contextlib.suppress(RuntimeError):  # No loop is running.
            serving.loop = asyncio.get_running_loop()
        serving.start_service()
        return Server(serving)

    def serve_stdio(self, *, expose: Sequence[str] = (), envelope: bool = True) -> None:
        """Serves one MCP client on standard input and output, until it leaves.

        Meanwhile `print` writes to standard error, because it would otherwise corrupt the replies.
        """
        with contextlib.redirect_stdout(sys.stderr):
            self._serving(expose, envelope, None).run()

    async def serve_stdio_async(self, *, expose: Sequence[str] = (), envelope: bool = True) -> None:
        """As `serve_stdio`, with async tools on this loop."""
        with contextlib.redirect_stdout(sys.stderr):
            await self._serving(expose, envelope, None).run_async()

    def _register(
        self, key: str, handler: Callable[[Call], object], is_async: bool, timeout: Seconds | None, spec: str = ""
    ) -> None:
        self._refuse_while_served()
        _native.CatalogPlan.check_timeout(_json.dumps(timeout))
        if key in self._handlers:
            raise InvalidInputError(f"this catalog already has a tool or a handler called {key!r}")
        if spec:
            self._specs[f"tool:{key}:spec"] = spec
        self._timeouts[key] = timeout
        self._handlers[key] = (handler, is_async)

    def _served(self) -> builtins.list[_native.Catalog]:
        self._servers = [it for it in self._servers if it[0] == os.getpid() and not it[1].ended.is_set()]
        return [served for _, _, served in self._servers]

    def _refuse_while_served(self) -> None:
        if self._served():
            raise StateError("a running server would not see this addition; add tools and guards before serving")

    def _plan(self) -> _native.CatalogPlan:
        settings = {**self._settings, "specs": self._specs, "handlers": self._timeouts, "guards": len(self._guards)}
        mounts = None if self._mounts is None else self._mounts._native
        log = None if self._log is None else self._log._writer()
        return _native.CatalogPlan(_json.dumps(settings), self._directories, mounts, log)

    def _catalog(self, depth: int = 0) -> _native.Catalog:
        """The native catalog, which is built anew after an addition and in a forked process.

        Calls from inside tools use a separate catalog for each depth of nesting. With a single catalog, the
        outer calls could use up `max_in_flight`, and then wait for inner calls that can never start.
        """
        revision, built = (os.getpid(), len(self._handlers), len(self._guards)), self._built.get(depth)
        if built is None or built[0] != revision:
            built = self._built[depth] = (revision, self._plan().build(None))
        return built[1]

    def _call(
        self, name: str, inputs: object, arguments: Mapping[str, object], on_error: Callable[[BaseException], None]
    ) -> Operation[Any]:
        if inputs is not None and arguments:
            raise TypeError("give the inputs as one value or as keyword arguments, not both")
        if (depth := DEPTH.get()) >= _MOST_NESTED:
            raise ToolError(f"calls are nested more than {_MOST_NESTED} deep")
        catalog, text = self._catalog(depth), _json.dumps(arguments or inputs)
        return Operation(
            lambda port: catalog.execute(port, name, text),
            lambda result: result,
            on_question=lambda question, cancelled: self._ask(question, cancelled, on_error),
        )

    def _serving(self, expose: Sequence[str], envelope: bool, http: object) -> Operation[None]:
        settings = _json.dumps({"expose": expose, "envelope": envelope, "http": http})

        def begin(port: _native.Port) -> None:
            served = self._plan().build(port)
            served.serve(port, settings)
            self._servers.append((os.getpid(), serving, served))

        serving: Operation[None] = Operation(begin, lambda _: None, on_question=self._ask)
        return serving

    def _ask(
        self, question: Any, cancelled: threading.Event, on_error: Callable[[BaseException], None] = lambda _: None
    ) -> _jobs.Request:
        call = Call(name=question["name"], inputs=question["inputs"], caller=question["caller"], cancelled=cancelled)
        if "guard" in question:
            return ask_guard(self._guards[question["guard"]], call, on_error)
        return ask_handler(*self._handlers[question["handler"]], call, on_error)


@contextlib.contextmanager
def _raised_from_tool() -> Iterator[Callable[[BaseException], None]]:
    """Gives a failed call the tool's own exception as its cause, so that a traceback shows both."""
    causes: list[BaseException] = []
    try:
        yield causes.append
    except ToolError as error:
        if causes and error.code != "timeout":
            raise error from causes[0]
        raise
