"""Calls to users' functions, which may be plain or async."""

# Every exception from a user's function is caught and sent as its reply, because the native side waits for one.
# ruff: noqa: BLE001

import asyncio
import contextvars
import dataclasses
import functools
import inspect
import logging
import threading
import traceback
from collections.abc import Awaitable, Callable
from typing import Any

from kumiki._render import printable

logger = logging.getLogger("kumiki")
logger.addHandler(logging.NullHandler())


@dataclasses.dataclass(frozen=True)
class Request:
    """A function to call, and the functions that turn its result or exception into a reply."""

    call: Callable[[], object]
    is_async: bool
    on_return: Callable[[Any], object]
    on_raise: Callable[[BaseException], object]
    prefers_callers_thread: bool = False


def is_async(function: object) -> bool:
    """Whether calling `function` only makes a coroutine, so that it can be called on a loop."""
    return inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(type(function).__call__)


def name_of(function: object) -> str:
    while isinstance(function, functools.partial):
        function = function.func
    return getattr(function, "__name__", type(function).__name__)


def describe(error: BaseException) -> str:
    """An exception's type and message, as in the last line of a traceback."""
    return printable("".join(traceback.format_exception_only(error)).strip())


class Job:
    """One call of a function. Once it is started, it replies exactly once."""

    def __init__(
        self,
        request: Request,
        cancelled: threading.Event,
        context: contextvars.Context,
        get_loop: Callable[[], asyncio.AbstractEventLoop],
        reply: Callable[[object], None],
    ) -> None:
        self._request = request
        self._cancelled = cancelled
        self._context = context
        self._get_loop = get_loop
        self._reply = reply
        self._task: asyncio.Task[object] | None = None

    @property
    def has_task(self) -> bool:
        return self._task is not None

    def start(self) -> None:
        """Calls an async function on the loop, and any other on a thread of its own."""
        if self._request.is_async:
            self._start_task(self._request.call)
            return
        try:
            # A pool is not used, because the interpreter waits for a pool's threads, even hung ones, at exit.
            threading.Thread(target=self.run_here, name="kumiki-function", daemon=True).start()
        except RuntimeError as error:
            self._raised(error)

    def run_here(self) -> None:
        """Calls a plain function on this thread, unless the call has already been cancelled."""
        if self._cancelled.is_set():
            self._reply(None)
            return
        try:
            result = self._context.run(self._request.call)
        except BaseException as error:
            self._raised(error)
            return
        if inspect.isawaitable(result):
            self._start_task(lambda: result)
        else:
            self._returned(result)

    def cancel(self) -> None:
        # A second cancellation would interrupt the clean-up that the first began.
        if self._cancelled.is_set():
            return
        self._cancelled.set()
        if (task := self._task) is not None:
            try:
                task.get_loop().call_soon_threadsafe(task.cancel)
            except RuntimeError:
                self._task = None  # Its loop is closed, so it will never run again.

    def _start_task(self, call: Callable[[], Any]) -> None:
        async def run() -> object:
            try:
                awaitable: Awaitable[object] = call()
                return await awaitable
            except SystemExit as error:
                # `SystemExit` is replaced, because it would stop the loop, which other calls share.
                raise RuntimeError(f"the function called sys.exit({error.code!r})") from error

        def create() -> None:
            self._task = loop.create_task(run(), context=self._context.copy())
            self._task.add_done_callback(self._task_ended)
            if self._cancelled.is_set():
                self._task.cancel()

        try:
            loop = self._get_loop()
            loop.call_soon_threadsafe(create)
        except RuntimeError as error:
            self._raised(error)

    def _task_ended(self, task: asyncio.Task[object]) -> None:
        try:
            result = task.result()
        except BaseException as error:
            self._raised(error)
        else:
            self._returned(result)

    def _returned(self, result: object) -> None:
        try:
            answer = self._request.on_return(result)
        except Exception as error:
            self._raised(error)
        else:
            self._reply(answer)

    def _raised(self, error: BaseException) -> None:
        self._reply(self._request.on_raise(error))
