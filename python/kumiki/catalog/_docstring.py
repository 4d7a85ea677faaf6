"""Reads a function's description, and those of its parameters, from a Google, NumPy or Sphinx docstring."""

import dataclasses
import inspect
import re
import textwrap

_PARAMETER_SECTIONS = {"args", "arguments", "parameters", "params", "keyword args", "keyword arguments", "attributes"}
_GOOGLE_HEADING = re.compile(r"(\w[\w ]*):")
_GOOGLE_ITEM = re.compile(r"\*{0,2}(\w+)\s*(?:\(.*?\))?\s*:(.*)", re.DOTALL)
_NUMPY_ITEM = re.compile(r"\*{0,2}(\w+(?:, *\w+)*)[^\n]*(.*)", re.DOTALL)
_SPHINX_ITEM = re.compile(r":(?:param|parameter|arg|argument|keyword) (?:[^:]* )?(\w+):(.*)", re.DOTALL)


@dataclasses.dataclass(frozen=True)
class Docstring:
    description: str
    """The docstring without its sections on parameters. The section on the result is kept, as it helps a model."""
    parameters: dict[str, str]


def parse(text: str | None) -> Docstring:
    lines = inspect.cleandoc(text or "").splitlines()
    kept: list[str] = []
    parameters: dict[str, str] = {}
    at = 0
    while at < len(lines):
        line = lines[at].rstrip()
        heading = _GOOGLE_HEADING.fullmatch(line)
        if _is_numpy_heading(lines, at) and line.lower() in _PARAMETER_SECTIONS:
            end = next((later for later in range(at + 2, len(lines)) if _is_numpy_heading(lines, later)), len(lines))
            _read_items(lines[at + 2 : end], _NUMPY_ITEM, parameters)
        elif heading and heading[1].lower() in _PARAMETER_SECTIONS:
            end = _end_of_indented(lines, at + 1)
            _read_items(lines[at + 1 : end], _GOOGLE_ITEM, parameters)
        elif _SPHINX_ITEM.match(line) or line.startswith(":type "):
            end = _end_of_indented(lines, at + 1)
            _read_items(lines[at:end], _SPHINX_ITEM, parameters)
        else:
            end = at + 1
            kept.append(line)
        at = end
    return Docstring("\n".join(kept).strip(), parameters)


def _is_numpy_heading(lines: list[str], at: int) -> bool:
    return at + 1 < len(lines) and re.fullmatch(r"-{3,}", lines[at + 1].strip()) is not None


def _end_of_indented(lines: list[str], start: int) -> int:
    return next((at for at in range(start, len(lines)) if lines[at][:1].strip()), len(lines))


def _read_items(lines: list[str], pattern: re.Pattern[str], parameters: dict[str, str]) -> None:
    """Each item begins at the section's margin, and goes on through the lines that are indented further."""
    for item in re.split(r"\n(?=\S)", textwrap.dedent("\n".join(lines)).strip()):
        if found := pattern.fullmatch(item):
            for name in found[1].split(","):
                parameters[name.strip()] = " ".join(found[2].split())
