"""Reports as text for a terminal and as HTML for a notebook.

Much of a report is text from a user or an agent. All text is escaped here and nowhere else, so that
none of it can move a cursor, pass for a line of the report, or be taken for markup.
"""

import dataclasses
import html
import re
from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

Tone: TypeAlias = Literal["good", "bad", "neutral"]

_COLORS: dict[Tone, str] = {"good": "#2da44e", "bad": "#e5534b", "neutral": "#bf8700"}
# This matches control characters other than the line feed, the marks that reorder text, and surrogates.
_UNSAFE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Escapes each character that a terminal would act on. Line feeds are kept."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text)


def printable_in_color(text: str) -> str:
    """As `printable`, for text whose only escape sequences are the colours that the library drew."""
    parts = re.split("(\x1b\\[[0-9;]*m)", text)
    return "".join(part if at % 2 else printable(part) for at, part in enumerate(parts))


def _line(value: object) -> str:
    return printable(str(value)).replace("\n", "\\n")


def _markup(value: object) -> str:
    return html.escape(printable(str(value)))


@dataclasses.dataclass(frozen=True)
class Layout:
    """What a report shows: a title, labelled facts, a table and preformatted text, each optional."""

    title: str = ""
    tone: Tone = "neutral"
    facts: Sequence[tuple[str, object]] = ()
    header: Sequence[object] = ()
    rows: Sequence[Sequence[object]] = ()
    preformatted: str = ""

    def text(self) -> str:
        lines = [_line(self.title)] if self.title else []
        indent = "  " if self.title else ""
        for label, value in self._facts():
            lines.append(f"{indent}{label}: " + printable(str(value)).replace("\n", f"\n{indent}  | "))
        if self.rows:
            cells = [[_line(cell) for cell in row] for row in (self.header, *self.rows)]
            widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
            lines += [indent + "  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]
        if self.preformatted:
            lines.append(printable(self.preformatted))
        return "\n".join(lines)

    def html(self) -> str:
        cell = ' style="text-align:left;white-space:pre-wrap"'
        parts = [f"<strong>{_markup(self.title)}</strong>"] if self.title else []
        parts += [f"<div{cell}><em>{label}:</em> {_markup(value)}</div>" for label, value in self._facts()]
        if self.rows:
            head = "".join(f"<th{cell}>{_markup(name)}</th>" for name in self.header)
            body = "".join(
                "<tr>" + "".join(f"<td{cell}>{_markup(value)}</td>" for value in row) + "</tr>" for row in self.rows
            )
            parts.append(f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>")
        if self.preformatted:
            parts.append(f"<pre>{_markup(self.preformatted)}</pre>")
        # The classes keep MathJax from typesetting what stands between dollar signs.
        style = f"border-left:4px solid {_COLORS[self.tone]};padding-left:.8em"
        return f'<div class="tex2jax_ignore mathjax_ignore" style="{style}">{"".join(parts)}</div>'

    def _facts(self) -> list[tuple[str, object]]:
        return [(label, value) for label, value in self.facts if value is not None and value != ""]


class Rendered:
    """A result that `print` and a notebook show as a report."""

    __slots__ = ()

    def _layout(self) -> Layout:
        raise NotImplementedError

    def __str__(self) -> str:
        return self._layout().text()

    def _repr_html_(self) -> str:
        return self._layout().html()

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))


def briefly(items: Sequence[object], most: int = 10) -> str:
    """Writes a list on one line. Only the first `most` items are shown."""
    more = f" and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(map(_line, items[:most])) + more
