"""A running MCP server, and other servers that are mounted."""

from collections.abc import Mapping
from typing import Any, Self

from kumiki import _json, _native
from kumiki._json import Seconds, StrPath
from kumiki._operation import Operation
from kumiki.errors import StateError


class Server:
    """A catalog that is being served over HTTP. Leaving a `with` or `async with` block stops it."""

    def __init__(self, serving: Operation[None]) -> None:
        self._serving = serving

    @property
    def url(self) -> str:
        """The URL to give clients."""
        return str(self._serving.details)

    def wait(self) -> None:
        """Serves until `stop` is called, or until Ctrl-C stops it."""
        # Async tools move to the background loop, because this call blocks any loop on the current thread.
        self._serving.loop = None
        self._serving.run()

    async def wait_async(self) -> None:
        """As `wait`. Cancelling the task stops the server."""
        await self._serving.run_async()

    def stop(self) -> None:
        """Stops listening, and cancels the calls in flight. Stopping twice is harmless."""
        self._serving.cancel("the server was stopped")
        self._serving.run()

    async def stop_async(self) -> None:
        """As `stop`."""
        self._serving.cancel("the server was stopped")
        await self._serving.run_async()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.stop_async()

    def __repr__(self) -> str:
        return f"<Server {self.url}>"


class Mounts:
    """Other MCP servers, whose tools become a catalog's entries, each as `SERVER.TOOL`.

    Entering a `with` or `async with` block starts them, and leaving it ends them. A server that cannot
    start is a problem in `Catalog.report`, not an exception.

    Args:
        *files: Files of MCP servers, as Claude Code, Cursor, VS Code, Gemini CLI, opencode or Codex read them.
        servers: More servers by name, each as `{"command", "args", "env"}` or `{"url", "headers"}`.
        inputs: Values for VS Code's `${input:ID}`.
        wait: How long `start` waits. A slower server's entries appear later. The default is 8 seconds.
        start_timeout: How long a server has to start before it is killed. The default is 2 minutes.
        offer_sampling: Tell servers that they may ask the client's model.
    """

    def __init__(
        self,
        *files: StrPath,
        servers: Mapping[str, Mapping[str, Any]] | None = None,
        inputs: Mapping[str, str] | None = None,
        wait: Seconds | None = None,
        start_timeout: Seconds | None = None,
        offer_sampling: bool = False,
    ) -> None:
        paths = _json.absolute_all(files)
        settings = _json.dumps(
            _json.given(
                servers=servers,
                inputs=inputs or {},
                wait=wait,
                start_timeout=start_timeout,
                offer_sampling=offer_sampling,
            )
        )
        native = self._native = _native.Mounts()
        self._running = Operation(lambda port: native.start(port, paths, settings), lambda _: None)
        self._is_closed = False

    def start(self) -> Self:
        """Starts the servers. They run until `close`, or until the interpreter exits."""
        self._begin()
        self._running.start_service()
        return self

    async def start_async(self) -> Self:
        """As `start`."""
        self._begin()
        await self._running.start_service_async()
        return self

    def close(self) -> None:
        """Ends every server. Later calls to their entries fail."""
        if self._end():
            self._running.run()

    async def close_async(self) -> None:
        """As `close`."""
        if self._end():
            await self._running.run_async()

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *exception: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return await self.start_async()

    async def __aexit__(self, *exception: object) -> None:
        await self.close_async()

    def _begin(self) -> None:
        if self._is_closed:
            raise StateError("these mounts have been closed; make new ones")

    def _end(self) -> bool:
        """Tells the servers to end, and returns whether they had been started."""
        self._is_closed = True
        self._running.cancel("the mounts were closed")
        return self._running.is_ready
