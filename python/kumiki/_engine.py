"""The thread that carries messages from the native module, and what happens to it at a fork and at exit."""

import asyncio
import atexit
import itertools
import os
import threading
import time
from typing import Protocol

from kumiki import _native
from kumiki.errors import StateError

# This allows for the two seconds that a process has before it is killed, and for recording its run.
_SECONDS_TO_END_AT_EXIT = 5.0


class Receiver(Protocol):
    ended: threading.Event

    def receive(self, kind: str, question: int, text: str) -> None: ...

    def cancel(self, reason: str) -> None: ...


class Engine:
    """The native runtime of this process, and the operations that are running on it."""

    def __init__(self) -> None:
        self._native = _native.Engine()
        self._numbers = itertools.count()
        self._receivers: dict[int, Receiver] = {}
        self._loop: asyncio.AbstractEventLoop | None = None
        self._is_closed = False
        self._thread = threading.Thread(target=self._carry_messages, name="kumiki-messages", daemon=True)
        self._thread.start()

    def connect(self, receiver: Receiver) -> tuple[int, _native.Port]:
        if self._is_closed:
            raise StateError("nothing can be started, because the interpreter is exiting")
        number = next(self._numbers)
        self._receivers[number] = receiver
        return number, self._native.port(number)

    def disconnect(self, number: int) -> None:
        self._receivers.pop(number, None)

    def background_loop(self) -> asyncio.AbstractEventLoop:
        """The shared loop that runs async functions for callers that have no loop of their own."""
        with _lock:
            if self._loop is None:
                self._loop = asyncio.new_event_loop()
                threading.Thread(target=self._loop.run_forever, name="kumiki-loop", daemon=True).start()
            return self._loop

    def close(self) -> None:
        """Ends every operation, so that each is recorded and leaves no process running."""
        self._is_closed = True
        receivers = list(self._receivers.values())
        for receiver in receivers:
            receiver.cancel("the interpreter is exiting")
        deadline = time.monotonic() + _SECONDS_TO_END_AT_EXIT
        for receiver in receivers:
            receiver.ended.wait(max(0, deadline - time.monotonic()))
        self._native.close()
        self._thread.join(1)

    def _carry_messages(self) -> None:
        while (message := self._native.receive()) is not None:
            number, kind, question, text = message
            if (receiver := self._receivers.get(number)) is not None:
                receiver.receive(kind, question, text)


_lock = threading.Lock()
_current: Engine | None = None


def current() -> Engine:
    """This process's engine, which is started on first use."""
    global _current
    with _lock:
        if _current is None:
            _current = Engine()
        return _current


def _close() -> None:
    if _current is not None:
        _current.close()


def _forget() -> None:
    """Makes a forked process start its own engine, because it has none of its parent's threads."""
    global _current, _lock
    _current, _lock = None, threading.Lock()


# This is registered on import, so that the user's later exit functions run first and can still use Kumiki.
atexit.register(_close)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget)
