"""What goes into a log, and what comes out of it."""

import dataclasses
import datetime
import enum
import json
from pathlib import Path
from typing import Any, NamedTuple, TypedDict

from kumiki._records import Answer, read
from kumiki._render import Layout, Rendered


class Result(Answer):
    """How an action went."""

    STARTED = "started"
    SUCCESS = "success"
    ERROR = "error"
    ABORTED = "aborted"
    DRY_RUN = "dry-run"


class Event(NamedTuple):
    """Something to record with `Log.append_batch`: who did what, and how it went."""

    actor: str
    action: str
    result: Result | str
    detail: object = None


class Appended(NamedTuple):
    """The acknowledgement of one entry."""

    seq: int
    hash: str


@dataclasses.dataclass(frozen=True, kw_only=True)
class Entry:
    """A stored event, whose hash has been checked against its bytes."""

    seq: int
    """The position in the log, from 0."""
    time: datetime.datetime = dataclasses.field(metadata={"key": "ts"})
    actor: str
    action: str
    result: Result
    detail: Any = None
    prev: str
    """The hash of the entry before, or `GENESIS` for the first."""
    hash: str
    line: str = dataclasses.field(repr=False)
    """The stored line."""


def read_entry(line: str) -> Entry:
    return read(Entry, json.loads(line), line=line)


class Filters(TypedDict, total=False):
    """Which entries to read. The conditions combine with AND."""

    start: int
    """The first sequence number. Earlier entries are not read."""
    actor: str
    action: str
    result: Result | str
    since: datetime.datetime
    """A time without a zone is local, as everywhere in Python."""
    until: datetime.datetime


class FaultKind(enum.StrEnum):
    """What is wrong with a log."""

    NO_LOG = "no-log"
    EDITED = "edited"
    REMOVED_OR_REORDERED = "removed-or-reordered"
    MISSING_SEGMENT = "missing-segment"
    TORN_TAIL = "torn-tail"
    LINE_ENDINGS_CONVERTED = "line-endings-converted"
    BOM_ADDED = "bom-added"
    UNKNOWN_VERSION = "unknown-version"
    MALFORMED = "malformed"
    UNEXPECTED_FILE = "unexpected-file"
    SHORTER_THAN_CHECKPOINT = "shorter-than-checkpoint"
    FORKED_FROM_CHECKPOINT = "forked-from-checkpoint"
    UNREADABLE_CHECKPOINT = "unreadable-checkpoint"
    UNTRUSTED_START = "untrusted-start"


@dataclasses.dataclass(frozen=True, kw_only=True)
class Report(Rendered):
    """What verification found. It is true only if there is a log and nothing is wrong with it."""

    valid: bool
    entries: int
    """How many entries, from the first, form an intact chain."""
    start: int = 0
    """The entry that checking began with. It is 0 unless the log was pruned."""
    broken_at: int | None
    reason: FaultKind | None
    message: str | None
    file: Path | None
    line: int | None
    summary: str = dataclasses.field(repr=False)

    def __bool__(self) -> bool:
        return self.valid

    def _layout(self) -> Layout:
        return Layout(self.summary, "good" if self.valid else "bad")


@dataclasses.dataclass(frozen=True, kw_only=True)
class Pruned:
    """The result of pruning a log."""

    start: int
    """The first entry that is kept."""
    dropped: int
    """How many entries were dropped."""


@dataclasses.dataclass(frozen=True)
class Witnessed:
    """A checkpoint, proof or receipt that a quorum of witnesses has cosigned."""

    text: str
    failures: tuple[str, ...]
    """The reason for each witness that did not cosign."""
