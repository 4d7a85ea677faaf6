"""Appending to a log, and signing it."""

import functools
import json
from collections.abc import Iterable
from typing import Self

from kumiki import _json, _native
from kumiki._json import Seconds, StrPath
from kumiki._operation import Operation
from kumiki._records import read
from kumiki.audit._entries import Appended, Event, Pruned, Result, Witnessed
from kumiki.audit._keys import Policy, SignerKey
from kumiki.audit._reader import Handle, Reader


class Log(Reader):
    """A log that is open for appending. It is also a `Reader`, and a context manager that closes it.

    Any number of threads and processes may append. Open a log only once in each process, because
    the threads that use one `Log` share their writes to disk.

    Args:
        dir: The log's directory, which is created if it is missing. A torn tail is moved aside, and an entry
            records that.
        segment_bytes: The size at which the next file is begun. The default is 64 MiB.
        group_readable: Let the owning group read the files.
        dangerously_skip_fsync: Acknowledge entries before they are on disk. A power cut can then lose the
            entries since the last `sync` or checkpoint.
    """

    def __init__(
        self,
        dir: StrPath,
        *,
        segment_bytes: int | None = None,
        group_readable: bool = False,
        dangerously_skip_fsync: bool = False,
    ) -> None:
        settings = (_json.absolute(dir), segment_bytes, group_readable, dangerously_skip_fsync)
        self._writing = Handle(functools.partial(_native.Log.open, *settings))

    @classmethod
    def postgres(cls, url: str, *, name: str | None = None) -> Self:
        """The log called `name` in the database at a `postgres://` URL, which takes libpq's parameters."""
        log = cls.__new__(cls)
        log._writing = Handle(functools.partial(_native.Log.postgres, url, name))
        return log

    def append(self, actor: str, action: str, result: Result | str, detail: object = None) -> Appended:
        """Appends one entry, which is durable when this returns.

        Args:
            actor: Who acted.
            action: What was done.
            result: How it went, such as `"success"`.
            detail: Anything that can be written as JSON, including dataclasses, paths, enums and times.

        Raises:
            OutcomeUnknownError: The entry may or may not be in the log. After any other error, it is not there.
        """
        return Appended(*self._writing.get().append((actor, action, result, _json.dumps(detail))))

    async def append_async(self, actor: str, action: str, result: Result | str, detail: object = None) -> Appended:
        """As `append`. If the task is cancelled, the entry is still written."""
        log, event = self._writer(), (actor, action, result, _json.dumps(detail))
        return await Operation(lambda port: log.append_async(port, event), lambda data: Appended(**data)).run_async()

    def append_batch(self, events: Iterable[Event]) -> list[Appended]:
        """Appends entries with consecutive numbers in one write. If any is over a limit, none is written."""
        batch = [(actor, action, result, _json.dumps(detail)) for actor, action, result, detail in events]
        return [Appended(*appended) for appended in self._writer().append_batch(batch)]

    def sync(self) -> int:
        """Makes every entry durable, and returns how many there are."""
        return self._writer().sync()

    def checkpoint(self, signer: SignerKey) -> str:
        """Signs the log's present size and root. Keep the text where the log's writers cannot change it."""
        return self._writer().checkpoint(signer._native)

    def prove(self, seq: int, signer: SignerKey) -> str:
        """A proof, for `verify_proof`, that the log holds entry `seq`. It reveals no other entry."""
        return self._writer().prove(seq, signer._native)

    def prove_consistency(self, old_size: int, signer: SignerKey) -> str:
        """A proof, for `verify_consistency`, that the log extends its first `old_size` entries."""
        return self._writer().prove_consistency(old_size, signer._native)

    def witness(self, signer: SignerKey, policy: Policy, *, seq: int | None = None, timeout: Seconds = 10) -> Witnessed:
        """Asks the policy's witnesses to cosign a checkpoint or, with `seq`, the proof of that entry.

        Raises:
            VerificationError: There is no quorum. The message gives each witness's reason.
        """
        text, failures = self._writer().witness(seq, signer._native, policy._native, _json.seconds(timeout))
        return Witnessed(text, tuple(failures))

    def prune(self, *, before: int, signer: SignerKey, archive: "Log | None" = None) -> Pruned:
        """Permanently drops the whole segments before entry `before`. They are first copied to `archive`, if given."""
        kept_in = None if archive is None else archive._writer()
        return read(Pruned, json.loads(self._writer().prune(before, signer._native, kept_in)))

    def copy_from(self, source: Reader) -> int:
        """Appends the entries of `source` that this log lacks, byte for byte, and returns how many."""
        return self._writer().copy_from(source._reader())

    def close(self) -> None:
        """Closes this handle. A catalog that is already recording in the log continues to do so."""
        self._writing.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _writer(self) -> _native.Log:
        return self._writing.get()

    def _reader(self) -> _native.Reader:
        return self._writer().reader()
