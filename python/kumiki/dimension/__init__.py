"""Checks the dimensions and the numbers of formulas and of whole worked answers.

`check` takes an equation in LaTeX, Unicode or ASCII, and `check_document` a text in Markdown, LaTeX
or prose. A `Checker` holds declarations for many checks. A formula whose dimensions balance may
still be wrong.
"""

from kumiki.dimension._checker import Checker, CheckerOptions, PiGroup, check, check_document
from kumiki.dimension._report import (
    Assumption,
    Code,
    Coverage,
    Diagnostic,
    Report,
    Severity,
    Side,
    Span,
    Values,
    Verdict,
)
from kumiki.dimension._units import Dimension, Unit, Units, convert

__all__ = [
    "Assumption",
    "Checker",
    "CheckerOptions",
    "Code",
    "Coverage",
    "Diagnostic",
    "Dimension",
    "PiGroup",
    "Report",
    "Severity",
    "Side",
    "Span",
    "Unit",
    "Units",
    "Values",
    "Verdict",
    "check",
    "check_document",
    "convert",
]
