"""Checking equations and documents."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import TypedDict, Unpack

from kumiki import _json, _native
from kumiki.dimension._report import Report
from kumiki.dimension._units import Dimension, Units


class CheckerOptions(TypedDict, total=False):
    """The keyword arguments of a check."""

    unknowns: Sequence[str]
    """Names whose dimensions are to be solved for."""
    common_symbols: bool
    """Give undeclared names their conventional meanings, such as `c` and `ħ`."""
    units: Units | Mapping[str, str]
    """Units of your own."""
    values: bool
    """Also compute the sides and compare them."""


@dataclasses.dataclass(frozen=True)
class PiGroup:
    """A dimensionless product of variables."""

    text: str
    exponents: Mapping[str, int]

    def __str__(self) -> str:
        return self.text


class Checker:
    """Declared variables, against which any number of equations can be checked, from any thread.

    Args:
        variables: Names, each with its unit, its dimension or the name of its quantity.
        **options: See `CheckerOptions`.

    Raises:
        NotationError: A name or a unit cannot be read.
    """

    def __init__(
        self, variables: Mapping[str, str | Dimension] | None = None, **options: Unpack[CheckerOptions]
    ) -> None:
        units = _json.keywords(options, CheckerOptions).get("units")
        self._native = _native.Checker(
            [(name, it.si_units if isinstance(it, Dimension) else it) for name, it in (variables or {}).items()],
            options.get("unknowns", ()),
            options.get("common_symbols", False),
            None if units is None else (units if isinstance(units, Units) else Units(units))._native,
            options.get("values", False),
        )

    def check(self, equation: str | Sequence[str]) -> Report:
        """Checks one equation, or a system of equations that share their unknowns.

        Raises:
            NotationError: An equation cannot be read, or uses a name that was not declared.
        """
        if isinstance(equation, str):
            return Report(self._native.check(equation))
        return Report(self._native.check_system(equation))

    def check_document(self, text: str) -> Report:
        """Checks the dimensions and values in a whole text. What cannot be read is listed as skipped."""
        return Report(self._native.check_document(text))

    def pi_groups(self, *, repeating: Sequence[str] = ()) -> list[PiGroup]:
        """Buckingham's dimensionless groups of the variables, built on those in `repeating`."""
        return [PiGroup(text, dict(factors)) for text, factors in self._native.pi_groups(repeating)]


def check(
    equation: str | Sequence[str],
    variables: Mapping[str, str | Dimension] | None = None,
    **options: Unpack[CheckerOptions],
) -> Report:
    """Checks an equation, or a system of them. See `Checker` and `Checker.check`."""
    if not options and (report := _native.check_equation(equation, variables)) is not None:
        return Report(report)
    return Checker(variables, **options).check(equation)


def check_document(
    text: str, variables: Mapping[str, str | Dimension] | None = None, **options: Unpack[CheckerOptions]
) -> Report:
    """Checks a whole text, and learns its symbols from it. See `Checker` and `Checker.check_document`."""
    return Checker(variables, **options).check_document(text)
