"""Native work that a caller can block on or await. The work is ended if the caller stops waiting."""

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
from kumiki._render import printable

T = TypeVar("T")

# On Windows, Ctrl-C does not interrupt a wait for a lock, so no wait is longer than this.
_SLICE_SECONDS = 0.1
# How long a cancelled async function has to finish its clean-up before its caller is answered.
_WIND_DOWN_SECONDS = 0.5


class Operation(Generic[T]):
    """One piece of native work.

    Args:
        begin: Starts the work on a port.
        finish: Makes the result from the work's last message.
        on_event: Is called with each event, on the thread that waits.
        on_question: Chooses the function that answers a question. It also gets an event, which is set if the
            question is withdrawn.
        on_result_lost: Is called when the work has a result but an exception is raised in its place, so that
            the result can be attached to the exception.
    """

    def __init__(
        self,
        begin: Callable[[_native.Port], None],
        finish: Callable[[Any], T],
        *,
        on_event: Callable[[Any], object] | None = None,
        on_question: Callable[[Any, threading.Event], _jobs.Request] | None = None,
        on_result_lost: Callable[[BaseException, T], None] | None = None,
    ) -> None:
        self._begin, self._finish = begin, finish
        self._on_event, self._on_question, self._on_result_lost = on_event, on_question, on_result_lost
        self._context = contextvars.copy_context()
        self._port: _native.Port | None = None
        self._jobs: dict[int, _jobs.Job] = {}
        self._for_waiter: collections.deque[Callable[[], object]] = collections.deque()
        self._wakers: set[Callable[[], object]] = set()
        self._last: tuple[str, str] = ("", "")
        self._ended_at = 0.0
        self.loop: asyncio.AbstractEventLoop | None = None
        """The loop on which async functions run. If it is `None`, they run on the engine's background loop."""
        self.is_ready = False
        self.details: Any = None
        """The details that a service sent when it became ready, such as its URL."""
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
        """Makes the waiter end the work and then raise `error`."""

        def throw() -> None:
            raise error

        self._for_waiter.append(throw)
        self._wake_waiters()

    def receive(self, kind: str, question: int, text: str) -> None:
        """Handles a message on the engine's thread, so it must neither block nor raise."""
        try:
            self._receive(kind, question, text)
        except Exception as error:  # noqa: BLE001 - This thread is shared, so the waiter raises the error.
            self.fail(error)
        self._wake_waiters()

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
            self._wake_waiters()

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
        # In a forked process, `is_started` raises `ForkError`. That prevents a wait which would never end.
        if not self._port.is_started():
            self._begin(self._port)

    def _disconnect(self) -> None:
        self._engine.disconnect(self._number)
        self.cancel("the operation has ended")
        for job in list(self._jobs.values()):
            job.cancel()
        self.ended.set()

    def _wake_waiters(self) -> None:
        for wake in list(self._wakers):
            wake()

    def _is_over(self) -> bool:
        if not self.ended.is_set():
            return False
        is_winding_down = any(job.has_task for job in list(self._jobs.values()))
        return not is_winding_down or time.monotonic() > self._ended_at + _WIND_DOWN_SECONDS

    def _is_ready_or_over(self) -> bool:
        return self.is_ready or self._is_over()

    def _advance(self, is_reached: Callable[[], bool], *, deliver: bool) -> bool:
        # The goal is tested before the queue is emptied, so that every event before the goal is delivered.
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
        wakeups: queue.SimpleQueue[None] = queue.SimpleQueue()
        wake = functools.partial(wakeups.put, None)
        self._wakers.add(wake)
        try:
            while not self._advance(is_reached, deliver=deliver):
                with contextlib.suppress(queue.Empty):
                    wakeups.get(timeout=_SLICE_SECONDS)
        finally:
            self._wakers.discard(wake)

    async def _await(self, is_reached: Callable[[], bool]) -> None:
        self.loop = asyncio.get_running_loop()
        try:
            self._start()
            await self._await_until(is_reached, deliver=True)
        except BaseException as error:
            # A coroutine that is being closed is not allowed to await, so it cannot wait for the work to end.
            if self._abandon(error) and not isinstance(error, GeneratorExit):
                await self._await_until(self._is_over, deliver=False)
                self._report_abandoned(error)
            raise

    async def _await_until(self, is_reached: Callable[[], bool], *, deliver: bool) -> None:
        loop, woken = asyncio.get_running_loop(), asyncio.Event()

        def wake() -> None:
            with contextlib.suppress(RuntimeError):  # The loop has been closed.
                loop.call_soon_threadsafe(woken.set)

        self._wakers.add(wake)
        try:
            while not self._advance(is_reached, deliver=deliver):
                if self.ended.is_set():
                    loop.call_later(_SLICE_SECONDS, woken.set)
                await woken.wait()
                woken.clear()
        finally:
            self._wakers.discard(wake)

    def _abandon(self, error: BaseException) -> bool:
        """Cancels the work, and returns whether the caller must wait for it to end."""
        if self._port is None or self._engine is not _engine.current():
            return False  # Nothing was started, or the work belongs to the parent process.
        if not self._port.is_started():
            self._disconnect()
            return False
        self.cancel(f"the caller was stopped by {type(error).__name__}")
        return True

    def _report_abandoned(self, error: BaseException) -> None:
        """Adds to the exception that ended the wait what then became of the work."""
        kind, text = self._last
        if self._on_result_lost is None:
            return
        if kind == "failed":
            error.add_note(f"Kumiki then failed as well: {printable(str(errors._from_json(text)))}")
        self._attach_result(error)

    def _result(self) -> T:
        kind, text = self._last
        if kind == "failed":
            error = errors._from_json(text)
            self._attach_result(error)
            raise error
        return self._finish(json.loads(text))

    def _attach_result(self, error: BaseException) -> None:
        kind, text = self._last
        # Work that failed still has a result if it was a run, and only the signing failed.
        data = json.loads(text)["unsignedOutcome"] if kind == "failed" else json.loads(text)
        if data is not None and self._on_result_lost is not None:
            self._on_result_lost(error, self._finish(data))


def listener(callback: Callable[[T], object] | None, name: str) -> Callable[[T], object] | None:
    """Refuses an async function as a listener, because nothing would await it."""
    if callback is not None and _jobs.is_async(callback):
        raise TypeError(f"{name} must be a plain function; to hand events to a task, pass a queue's put_nowait")
    return callback
