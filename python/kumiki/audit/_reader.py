"""Reading and verifying a log."""

import datetime
import functools
import json
import os
from collections.abc import Callable, Iterator
from typing import Generic, Self, TypeVar, Unpack

from kumiki import _json, _native
from kumiki._json import StrPath
from kumiki._records import read
from kumiki.audit._entries import Entry, Filters, Report, read_entry
from kumiki.audit._keys import Policy, Trust, native_key, policy_of
from kumiki.errors import StateError

T = TypeVar("T")


class Handle(Generic[T]):
    """An open store. A forked process opens it again, because it would otherwise share its parent's lock."""

    def __init__(self, open: Callable[[], T]) -> None:
        self._open = open
        self._opened: tuple[int, T] | None = (os.getpid(), open())

    def get(self) -> T:
        if (opened := self._opened) is None:
            raise StateError("the log is closed")
        if opened[0] != os.getpid():
            opened = self._opened = (os.getpid(), self._open())
        return opened[1]

    def close(self) -> None:
        self._opened = None


class Reader:
    """Reads and verifies a log, and never changes it. It works on a damaged log, and while others append.

    Args:
        dir: The log's directory. Nothing is read yet.
    """

    def __init__(self, dir: StrPath) -> None:
        self._reading = Handle(functools.partial(_native.Reader.open, _json.absolute(dir)))

    @classmethod
    def postgres(cls, url: str, *, name: str | None = None) -> Self:
        """The log called `name` in the database at a `postgres://` URL."""
        reader = cls.__new__(cls)
        reader._reading = Handle(functools.partial(_native.Reader.postgres, url, name))
        return reader

    def entry(self, seq: int) -> Entry:
        """The entry with this sequence number. If there is none, `NotFoundError` is raised."""
        return read_entry(self._reader().entry(seq))

    def entries(self, *, newest_first: bool = False, **filters: Unpack[Filters]) -> Iterator[Entry]:
        """The entries that match, up to the present end. A broken link raises `DamagedLogError`."""
        return map(read_entry, iter(self._reader().entries(_query(filters), newest_first).next_line, None))

    def follow(self, **filters: Unpack[Filters]) -> Iterator[Entry]:
        """As `entries`, but at the end of the log it waits for more, from any process."""
        entries = self._reader().follow(_query(filters))

        def wait_for_each() -> Iterator[Entry]:
            while True:
                if (line := entries.next_line()) is not None:
                    yield read_entry(line)

        return wait_for_each()

    def verify(self, *, checkpoint: str | bytes | None = None, key: Trust | None = None, threads: int = 1) -> Report:
        """Checks every entry and every link. A fault is reported, not raised.

        Args:
            checkpoint: A checkpoint that was kept elsewhere. Without one, verification cannot show that the
                last entries were removed, or that the whole log was rewritten.
            key: Whom to trust for that checkpoint, and for where a pruned log starts.
            threads: How many threads work, or 0 for one on each core.
        """
        if checkpoint is not None and key is None:
            raise TypeError("a checkpoint proves nothing without the key that signed it")
        if checkpoint is None and isinstance(key, Policy):
            raise TypeError("a policy applies to a checkpoint; without one, give a VerifierKey")
        signed = None if checkpoint is None or key is None else (checkpoint, policy_of(key))
        start_key = None if key is None or isinstance(key, Policy) else native_key(key)
        return read(Report, json.loads(self._reader().verify(signed, start_key, threads)))

    def last_checkpoint(self) -> str | None:
        """The text of the largest checkpoint that has been signed for this log, as kept in the log's own store."""
        return self._reader().last_checkpoint()

    def __iter__(self) -> Iterator[Entry]:
        return self.entries()

    def _reader(self) -> _native.Reader:
        return self._reading.get()


def _query(filters: Filters) -> str:
    query = _json.given(**_json.keywords(filters, Filters))
    for name, value in query.items():
        if isinstance(value, datetime.datetime):
            query[name] = value.astimezone(datetime.UTC)
    return _json.dumps(query)
