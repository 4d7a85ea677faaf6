"""The Pint peer of the dimension benchmark: prints rows done per second.

Usage: dimension_pint.py equations|units FILE...

With `units` it only reads each row's units, since Pint cannot read LaTeX.
"""

import json
import math
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pint

PASSES = 5
UNITS: Any = pint.UnitRegistry()


def of_pure_number(function: Callable[[float], float]) -> Callable[[Any], float]:
    """Wraps a function so that its argument must be dimensionless.

    The value is replaced by one that is in every function's domain.
    """

    def checked(argument: Any) -> float:
        if isinstance(argument, pint.Quantity):
            argument.m_as("dimensionless")
        return function(0.5)

    return checked


NAMES: dict[str, Any] = {
    "pi": math.pi,
    "sqrt": lambda value: value**0.5,
    "ln": of_pure_number(math.log),
    "arcsin": of_pure_number(math.asin),
    "arccos": of_pure_number(math.acos),
    **{name: of_pure_number(getattr(math, name)) for name in ("exp", "sin", "cos", "tanh")},
}


def is_consistent(equation: str, variables: dict[str, str]) -> bool:
    """Evaluates both sides with quantities, whose values differ so that no divisor is zero."""
    quantities = {
        name: UNITS.Quantity(1.1 + 0.37 * index, unit)
        for index, (name, unit) in enumerate(variables.items())
    }
    left, right = equation.split("=")
    try:
        eval(f"({left}) - ({right})", NAMES, quantities)
    except pint.DimensionalityError:
        return False
    return True


def main() -> None:
    job, *files = sys.argv[1:]
    lines = [line for file in files for line in Path(file).read_text("utf-8").splitlines()]
    rows = [json.loads(line) for line in lines]
    seconds: list[list[float]] = [[] for _ in rows]
    for _ in range(PASSES):
        for row, times in zip(rows, seconds, strict=True):
            start = time.perf_counter()
            if job == "units":
                for unit in row["variables"].values():
                    UNITS.Quantity(1.0, unit)
                times.append(time.perf_counter() - start)
                continue
            verdict = is_consistent(row["equation"], row["variables"])
            times.append(time.perf_counter() - start)
            if verdict != row["consistent"]:
                sys.exit(f"Pint disagrees with the label of {row['equation']}")
    print(len(rows) / sum(map(statistics.median, seconds)))


if __name__ == "__main__":
    main()
