"""Native work that can be waited for by blocking or by awaiting, and that ends when its waiter does."""

import asyncio
import collections
import contextlib
import contextvars
import functools
import json
import queue
import threading
import time
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from kumiki import _engine, _jobs, _json, _native, errors

T = TypeVar("T")

# On Windows, Ctrl-C does not interrupt a wait for a lock, so no wait is longer than this.
_SLICE_SECONDS = 0.1
# How long a cancelled async function has to finish its clean-up before its caller is answered.
_WIND_DOWN_SECONDS = 0.5


class Operation(Generic[T]):
    """One piece of native work.

    `begin` starts it on a port, and `finish` makes a result of its last message. `on_event` runs on the
    thread that waits. `on_question` says which function answers a question, and is given the event that
    is set if the question is withdrawn. `on_abandon` is told of an exception that ended the wait, and of
    the result that the work still came to.
    """

    def __init__(
        self,
        begin: Callable[[_native.Port], None],
        finish: Callable[[Any], T],
        *,
        on_event: Callable[[Any], object] | None = None,
        on_question: Callable[[Any, threading.Event], _jobs.Request] | None = None,
        on_abandon: Callable[[BaseException, T], None] | None = None,
    ) -> None:
        self._begin, self._finish = begin, finish
        self._on_event, self._on_question, self._on_abandon = on_event, on_question, on_abandon
        self._context = contextvars.copy_context()
        self._port: _native.Port | None = None
        self._jobs: dict[int, _jobs.Job] = {}
        self._for_waiter: collections.deque[Callable[[], object]] = collections.deque()
        self._bells: set[Callable[[], object]] = set()
        self._last: tuple[str, str] = ("", "")
        self._ended_at = 0.0
        self.loop: asyncio.AbstractEventLoop | None = None
        """Where async functions run. Without one, they run on the engine's."""
        self.is_ready = False
        self.details: Any = None
        """What a service said when it was ready."""
        self.ended = threading.Event()

    def run(self) -> T:
        """Starts the work unless it is started, and blocks until it has ended."""
        self._block(self._is_over)
        return self._result()

    async def run_async(self) -> T:
        """As `run`, with async functions on the caller's loop."""
        await self._await(self._is_over)
        return self._result()

    def start_service(self) -> None:
        """Starts work that goes on until it is cancelled, and blocks until it is ready."""
        self._block(self._is_ready_or_over)
        if not self.is_ready:
            self._result()

    async def start_service_async(self) -> None:
        await self._await(self._is_ready_or_over)
        if not self.is_ready:
            self._result()

    def cancel(self, reason: str) -> None:
        if self._port is not None:
            self._port.cancel(reason)

    def fail(self, error: BaseException) -> None:
        """Has the waiter raise `error`, once the work has been ended."""

        def throw() -> None:
            raise error

        self._for_waiter.append(throw)
        self._ring()

    def receive(self, kind: str, question: int, text: str) -> None:
        """Takes a message, on the engine's thread. It must neither block nor raise."""
        try:
            self._receive(kind, question, text)
        except Exception as error:  # noqa: BLE001 - The waiter raises it, and this thread serves others too.
            self.fail(error)
        self._ring()

    def _receive(self, kind: str, question: int, text: str) -> None:
        if kind == "event":
            if self._on_event is not None:
                self._for_waiter.append(functools.partial(self._on_event, json.loads(text)))
        elif kind == "question":
            self._start_job(question, json.loads(text))
        elif kind == "withdrawn":
            if (job := self._jobs.get(question)) is not None:
                job.cancel()
        elif kind == "ready":
            self.details, self.is_ready = json.loads(text), True
        else:
            self._last, self._ended_at = (kind, text), time.monotonic()
            self._disconnect()

    def _start_job(self, number: int, question: Any) -> None:
        assert self._on_question is not None and self._port is not None
        port, cancelled = self._port, threading.Event()

        def reply(answer: object) -> None:
            port.answer(number, _json.dumps(answer))
            self._jobs.pop(number, None)
            self._ring()

        request = self._on_question(question, cancelled)
        job = self._jobs[number] = _jobs.Job(request, cancelled, self._context.copy(), self._get_loop, reply)
        if request.prefers_callers_thread and not request.is_async and self.loop is None:
            self._for_waiter.append(job.run_here)
        else:
            job.start()

    def _get_loop(self) -> asyncio.AbstractEventLoop:
        return self.loop or self._engine.background_loop()

    def _start(self) -> None:
        if self._port is None:
            self._engine = _engine.current()
            self._number, self._port = self._engine.connect(self)
        # In a forked process this raises, where waiting would never end.
        if not self._port.is_started():
            self._begin(self._port)

    def _disconnect(self) -> None:
        self._engine.disconnect(self._number)
        self.cancel("the operation has ended")
        for job in list(self._jobs.values()):
            job.cancel()
        self.ended.set()

    def _ring(self) -> None:
        for bell in list(self._bells):
            bell()

    def _is_over(self) -> bool:
        if not self.ended.is_set():
            return False
        is_winding_down = any(job.has_task for job in list(self._jobs.values()))
        return not is_winding_down or time.monotonic() > self._ended_at + _WIND_DOWN_SECONDS

    def _is_ready_or_over(self) -> bool:
        return self.is_ready or self._is_over()

    def _advance(self, is_reached: Callable[[], bool], *, deliver: bool) -> bool:
        # The goal is looked at first, so that nothing which came before it is left undelivered.
        reached = is_reached()
        while deliver and self._for_waiter:
            self._for_waiter.popleft()()
        return reached

    def _block(self, is_reached: Callable[[], bool]) -> None:
        try:
            self._start()
            self._block_until(is_reached, deliver=True)
        except BaseException as error:
            if self._abandon(error):
                self._block_until(self._is_over, deliver=False)
                self._report_abandoned(error)
            raise

    def _block_until(self, is_reached: Callable[[], bool], *, deliver: bool) -> None:
        rings: queue.SimpleQueue[None] = queue.SimpleQueue()
        bell = functools.partial(rings.put, None)
        self._bells.add(bell)
        try:
            while not self._advance(is_reached, deliver=deliver):
                with contextlib.suppress(queue.Empty):
                    rings.get(timeout=_SLICE_SECONDS)
        finally:
            self._bells.discard(bell)

    async def _await(self, is_reached: Callable[[], bool]) -> None:
        self.loop = asyncio.get_running_loop()
        try:
            self._start()
            await self._await_until(is_reached, deliver=True)
        except BaseException as error:
            # A coroutine that is being closed may not await, so its work ends unwatched.
            if self._abandon(error) and not isinstance(error, GeneratorExit):
                await self._await_until(self._is_over, deliver=False)
                self._report_abandoned(error)
            raise

    async def _await_until(self, is_reached: Callable[[], bool], *, deliver: bool) -> None:
        loop, rung = asyncio.get_running_loop(), asyncio.Event()

        def bell() -> None:
            with contextlib.suppress(RuntimeError):  # The loop has been closed.
                loop.call_soon_threadsafe(rung.set)

        self._bells.add(bell)
        try:
            while not self._advance(is_reached, deliver=deliver):
                if self.ended.is_set():
                    loop.call_later(_SLICE_SECONDS, rung.set)
                await rung.wait()
                rung.clear()
        finally:
            self._bells.discard(bell)

    def _abandon(self, error: BaseException) -> bool:
        """Tells the work to end, and says whether there is an end to wait for."""
        if self._port is None or self._engine is not _engine.current():
            return False  # Nothing was begun, or the work is that of the process which forked this one.
        if not self._port.is_started():
            self._disconnect()
            return False
        self.cancel(f"the caller was stopped by {type(error).__name__}")
        return True

    def _report_abandoned(self, error: BaseException) -> None:
        kind, text = self._last
        if kind == "done" and self._on_abandon is not None:
            self._on_abandon(error, self._finish(json.loads(text)))

    def _result(self) -> T:
        kind, text = self._last
        if kind == "failed":
            raise errors._from_json(text)
        return self._finish(json.loads(text))


def listener(callback: Callable[[T], object] | None, name: str) -> Callable[[T], object] | None:
    """Refuses an async function as a listener, since nothing would await it."""
    if callback is not None and _jobs.is_async(callback):
        raise TypeError(f"{name} must be a plain function; to hand events to a task, pass a queue's put_nowait")
    return callback
