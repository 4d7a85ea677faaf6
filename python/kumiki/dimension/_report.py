"""The answer to a check."""

import dataclasses
import enum
import json
from collections.abc import Mapping

from kumiki import _native
from kumiki._records import Answer, NoTruthValue, read
from kumiki._render import Layout, Rendered, Tone, printable, printable_in_color
from kumiki.dimension._units import Dimension


class Verdict(Answer):
    """Whether dimensions agree. It says nothing about values."""

    CONSISTENT = "consistent"
    INCONSISTENT = "inconsistent"
    UNDETERMINED = "undetermined"


class Values(Answer):
    """Whether the values of the sides agree."""

    AGREE = "agree"
    DIFFER = "differ"
    UNCHECKED = "unchecked"


class Severity(enum.StrEnum):
    """How much a finding matters."""

    ERROR = "error"
    WARNING = "warning"


class Code(enum.StrEnum):
    """The kind of a finding."""

    MISMATCH = "mismatch"
    NOT_DIMENSIONLESS = "not-dimensionless"
    AMBIGUOUS_UNIT = "ambiguous-unit"
    AMBIGUOUS_NOTATION = "ambiguous-notation"
    SKIPPED_TEXT = "skipped-text"
    UNCHECKED = "unchecked"
    VALUE_MISMATCH = "value-mismatch"
    DROPPED_UNITS = "dropped-units"
    IMPRECISE = "imprecise"


@dataclasses.dataclass(frozen=True, kw_only=True)
class Span:
    """A part of the text that was checked. Its bounds count characters, so the part is `text[start:end]`."""

    equation: int
    """The equation's position among those that were checked together."""
    start: int = dataclasses.field(metadata={"key": "charStart"})
    end: int = dataclasses.field(metadata={"key": "charEnd"})


@dataclasses.dataclass(frozen=True, kw_only=True)
class Side:
    """One side of an equation."""

    text: str
    dimension: Dimension | None
    span: Span


@dataclasses.dataclass(frozen=True, kw_only=True)
class Assumption:
    """A conventional meaning that was given to an undeclared name."""

    name: str
    meaning: str
    dimension: Dimension


@dataclasses.dataclass(frozen=True, kw_only=True)
class Diagnostic:
    """One finding. The fields that its code does not have are `None`."""

    severity: Severity
    code: Code
    message: str
    span: Span | None
    found: Dimension | None = None
    expected: Dimension | None = None
    missing_factor: Dimension | None = None
    """What the offending term must be multiplied by."""
    suggestions: tuple[str, ...] = ()
    """The variables that would supply the missing factor if raised to some power, most likely first."""
    reference: Span | None = None
    """The part of the text that the offending term was compared with."""
    ratio: float | None = None
    """The offending value divided by the value that it was compared with."""
    cause: str | None = None
    """What that ratio suggests, such as `prefix`."""

    def __str__(self) -> str:
        return printable(f"{self.severity}: {self.message}")


@dataclasses.dataclass(frozen=True, kw_only=True)
class Coverage:
    """How many of a document's chains of equations were checked, only define a symbol, or were skipped."""

    chains: int
    checked: int
    dimensions: int
    values: int
    definitions: int
    skipped: int


@dataclasses.dataclass(frozen=True, kw_only=True)
class _Details:
    values: Values | None = None
    coverage: Coverage | None = None
    sides: tuple[Side, ...]
    inferred: Mapping[str, Dimension]
    undetermined: tuple[str, ...]
    assumed: tuple[Assumption, ...]
    diagnostics: tuple[Diagnostic, ...]


_VERDICTS = {True: Verdict.CONSISTENT, False: Verdict.INCONSISTENT, None: Verdict.UNDETERMINED}


class Report(NoTruthValue, Rendered):
    """The answer to a check. It prints with each finding drawn under its line of the text."""

    # The details are made on first use, because that takes longer than the check and most callers need none.
    __slots__ = ("_details", "_native")
    _ask_instead = "look at its verdict and its values"

    def __init__(self, native: _native.Report) -> None:
        self._native = native
        self._details: _Details | None = None

    @property
    def verdict(self) -> Verdict:
        """Whether the dimensions agree."""
        return _VERDICTS[self._native.dimensions_agree()]

    @property
    def values(self) -> Values | None:
        """Whether the values agree, or `None` if they were not compared. A document's values always are."""
        return self._read().values

    @property
    def coverage(self) -> Coverage | None:
        """How much was checked, if this is the report on a document."""
        return self._read().coverage

    @property
    def diagnostics(self) -> tuple[Diagnostic, ...]:
        """The errors and warnings."""
        return self._read().diagnostics

    @property
    def sides(self) -> tuple[Side, ...]:
        """Every side of every equation that was checked."""
        return self._read().sides

    @property
    def inferred(self) -> Mapping[str, Dimension]:
        """The unknowns that were solved for."""
        return self._read().inferred

    @property
    def undetermined(self) -> tuple[str, ...]:
        """The unknowns that the equations do not fix."""
        return self._read().undetermined

    @property
    def assumed(self) -> tuple[Assumption, ...]:
        """The conventional meanings that were used."""
        return self._read().assumed

    def render(self, *, color: bool = False) -> str:
        """The report as text, with ANSI colours if asked."""
        return printable_in_color(self._native.render(True)) if color else str(self)

    def to_json(self) -> str:
        """The report as the `dimension-check` entry gives it."""
        return self._native.to_json()

    def __repr__(self) -> str:
        return f"<Report {self.verdict}{'' if self.values is None else f', values {self.values}'}>"

    def _read(self) -> _Details:
        if self._details is None:
            self._details = read(_Details, json.loads(self._native.to_json()))
        return self._details

    def _layout(self) -> Layout:
        tones: dict[Verdict, Tone] = {Verdict.CONSISTENT: "good", Verdict.INCONSISTENT: "bad"}
        tone = "bad" if self._native.values_differ() else tones.get(self.verdict, "neutral")
        return Layout(tone=tone, preformatted=self._native.render(False))
