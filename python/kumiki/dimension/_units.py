"""Dimensions and units."""

from __future__ import annotations

import dataclasses
import json
from collections.abc import Mapping
from fractions import Fraction
from typing import Any, Self

from kumiki import _native

_BASES = ("L", "M", "T", "I", "Theta", "N", "J")


class Dimension:
    """A product of powers of the seven SI base dimensions. It has `*`, `/` and `**`.

    Args:
        text: A unit (`m/s^2`), dimension symbols (`[M L T^-2]`) or the name of a quantity (`force`).
    """

    def __init__(self, text: str) -> None:
        self._native = _BUILT_IN._native.parse(text)[0]

    @property
    def exponents(self) -> dict[str, Fraction]:
        """The exponents that are not zero, of `L`, `M`, `T`, `I`, `Theta`, `N` and `J`."""
        pairs = zip(_BASES, self._native.exponents(), strict=True)
        return {base: Fraction(*exponent) for base, exponent in pairs if exponent[0]}

    @property
    def is_dimensionless(self) -> bool:
        """Whether this is the dimension of a pure number."""
        return not self.exponents

    @property
    def name(self) -> str | None:
        """The best-known quantity that has this dimension, such as `force`."""
        return self._native.name()

    @property
    def si_units(self) -> str:
        """The dimension in SI base units, such as `kg m s⁻²`."""
        return self._native.si_units()

    def __mul__(self, other: Dimension) -> Dimension:
        return self._of(self._native.multiply(other._native)) if isinstance(other, Dimension) else NotImplemented

    def __truediv__(self, other: Dimension) -> Dimension:
        return self._of(self._native.divide(other._native)) if isinstance(other, Dimension) else NotImplemented

    def __pow__(self, power: float | Fraction) -> Dimension:
        # A float such as `1 / 3` stands for the simple fraction that rounds to it.
        simple = Fraction(power).limit_denominator(1000)
        exact = simple if isinstance(power, float) and float(simple) == power else Fraction(power)
        return self._of(self._native.pow(str(exact)))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Dimension) and self._native.exponents() == other._native.exponents()

    def __hash__(self) -> int:
        return hash(tuple(self._native.exponents()))

    def __str__(self) -> str:
        return self._native.text()

    def __repr__(self) -> str:
        return f"Dimension({self.si_units!r})"

    def __reduce__(self) -> tuple[type[Self], tuple[str]]:
        return type(self), (self.si_units,)

    @classmethod
    def _of(cls, native: _native.Dimension) -> Self:
        dimension = cls.__new__(cls)
        dimension._native = native
        return dimension

    @classmethod
    def _from_json(cls, data: Any) -> Self:
        return cls._of(_native.Dimension.from_json(json.dumps(data)))


@dataclasses.dataclass(frozen=True, kw_only=True)
class Unit:
    """What a unit's text was read as."""

    dimension: Dimension
    si_factor: float | None
    """The unit's size in SI base units. A logarithmic unit has none."""
    is_exact: bool
    warnings: tuple[str, ...]
    """A warning for each ambiguous spelling, which says how it was read."""


class Units:
    """The built-in units, and any of your own.

    Args:
        definitions: Names and what they stand for, such as `{"smoot": "67 in"}`. Each may use earlier ones.
    """

    def __init__(self, definitions: Mapping[str, str] | None = None) -> None:
        self._native = _native.Units(list((definitions or {}).items()))

    def parse(self, text: str) -> Unit:
        """Reads a unit in ASCII, Unicode or LaTeX, or raises `NotationError`."""
        dimension, si_factor, is_exact, warnings = self._native.parse(text)
        return Unit(dimension=Dimension._of(dimension), si_factor=si_factor, is_exact=is_exact, warnings=(*warnings,))

    def convert(self, value: float, source: str, target: str) -> float:
        """Converts `value` from `source` to `target`. A lone `°C` or `°F` is a temperature, not a difference."""
        return self._native.convert(value, source, target)


_BUILT_IN = Units()


def convert(value: float, source: str, target: str) -> float:
    """As `Units.convert`, with the built-in units."""
    return _BUILT_IN.convert(value, source, target)
