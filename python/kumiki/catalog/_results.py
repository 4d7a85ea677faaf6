"""What a catalog says about its entries."""

import dataclasses
from collections.abc import Iterator, Mapping
from typing import Any

from kumiki._records import read
from kumiki._render import Layout, Rendered


@dataclasses.dataclass(frozen=True, kw_only=True)
class Entry:
    """One entry on a `Page`."""

    name: str
    description: str
    domain: str | None
    step: int | None
    path: str
    """Where the entry's spec is."""
    has_handler: bool
    input_schema: Any = None
    """The JSON Schema of its inputs. It is given with a query, or with `detail`."""
    members: Mapping[str, Any] = dataclasses.field(repr=False)
    """The whole listing of the entry, as an MCP client would see it."""

    @classmethod
    def _from_json(cls, data: Any) -> "Entry":
        return read(cls, data, members=data)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Domain:
    """A group of entries, and its size."""

    name: str
    entries: int


@dataclasses.dataclass(frozen=True, kw_only=True)
class ServerNote:
    """The state of a mounted server."""

    name: str
    unavailable: str | None = None
    """Why the server cannot be called now, or `None` if it can."""
    instructions: str | None = None
    """The server's instructions for models."""


@dataclasses.dataclass(frozen=True, kw_only=True)
class Page(Rendered):
    """One page of entries, which can be indexed and iterated over."""

    total: int
    """How many entries match, on all pages."""
    entries: tuple[Entry, ...]
    next_cursor: str | None = None
    domains: tuple[Domain, ...] = ()
    """If nothing matches, the domains that exist."""
    servers: tuple[ServerNote, ...] = ()

    def __iter__(self) -> Iterator[Entry]:
        return iter(self.entries)

    def __len__(self) -> int:
        return len(self.entries)

    def __getitem__(self, index: int) -> Entry:
        return self.entries[index]

    def _layout(self) -> Layout:
        down = [("unavailable", f"{note.name}: {note.unavailable}") for note in self.servers if note.unavailable]
        rows = [(entry.name, entry.description.partition("\n")[0]) for entry in self.entries]
        return Layout(f"{len(self)} of {self.total} entries", "neutral", down, ("name", "description"), rows)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Problem:
    """A spec, directory or mount that was left out."""

    location: str
    line: int | None
    cause: str

    def __str__(self) -> str:
        return f"{self.location}{'' if self.line is None else f':{self.line}'}: {self.cause}"


@dataclasses.dataclass(frozen=True, kw_only=True)
class LoadReport(Rendered):
    """What a load or reload found. It is true only if there are no problems."""

    entries: int
    added: int
    changed: int
    removed: int
    problems: tuple[Problem, ...]
    ignored: tuple[str, ...]
    """The paths that were not read."""

    def __bool__(self) -> bool:
        return not self.problems

    def _layout(self) -> Layout:
        facts = [("problem", problem) for problem in self.problems]
        return Layout(f"{self.entries} entries", "good" if self else "bad", facts)
