"""Specs that are made from hints and docstrings."""

import dataclasses
import datetime
import decimal
import enum
import functools
import uuid
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, NewType, NotRequired, TypedDict

import pydantic
import pytest
from kumiki.errors import ToolInputError

from kumiki import Call, Catalog


class Color(enum.Enum):
    RED = "red"


@dataclasses.dataclass
class Node:
    label: str
    children: "list[Node]" = dataclasses.field(default_factory=list)


class Filter(TypedDict):
    color: Color
    limit: NotRequired[int]


class Part(pydantic.BaseModel):
    count: int = pydantic.Field(gt=0)


class Order(pydantic.BaseModel):
    parts: list[Part]


def catalog_taking(hint, received):
    def take(value):
        """Takes a value."""
        received.append(value)
        return value

    take.__annotations__["value"] = hint
    catalog = Catalog()
    catalog.tool(take)
    return catalog


@pytest.mark.parametrize(
    ("hint", "sent", "expected", "wrong"),
    [
        (int, 3.0, 3, True),
        (float, 3, 3.0, "3"),
        (bool, True, True, 1),
        (str | None, None, None, 1),
        (int | Color, "red", Color.RED, "blue"),
        (Literal["a", 1], 1, 1, True),
        (Path, "a/b", Path("a/b"), 1),
        (datetime.date, "2026-01-02", datetime.date(2026, 1, 2), "soon"),
        (uuid.UUID, str(uuid.UUID(int=1)), uuid.UUID(int=1), "x"),
        (decimal.Decimal, "0.10", decimal.Decimal("0.10"), "ten"),
        (NewType("Id", int), 1, 1, "1"),
        (Sequence[Color], ["red"], [Color.RED], ["blue"]),
        (set[int], [1], {1}, [1, 1]),
        (tuple[int, ...], [1, 2], (1, 2), [1, "2"]),
        (tuple[int, str], [1, "a"], (1, "a"), [1]),
        (dict[str, Color], {"k": "red"}, {"k": Color.RED}, {"k": 1}),
        (Annotated[int, "A size.", {"minimum": 1}], 1, 1, 0),
        (Filter, {"color": "red"}, {"color": Color.RED}, {"limit": 1}),
        (Node, {"label": "a", "children": [{"label": "b"}]}, Node("a", [Node("b")]), {"label": "a", "children": [{}]}),
        (Order, {"parts": [{"count": 1}]}, Order(parts=[Part(count=1)]), {"parts": [{"count": 0}]}),
    ],
)
def test_a_tool_gets_the_type_that_it_asked_for_or_is_not_called(hint, sent, expected, wrong):
    received = []
    catalog = catalog_taking(hint, received)
    returned = catalog.execute("take", value=sent)
    catalog.execute("take", value=returned)
    with pytest.raises(ToolInputError):
        catalog.execute("take", value=wrong)
    assert received == [expected, expected] and type(received[0]) is type(expected)


@pytest.mark.parametrize(
    "hint", [bytes, Callable[[], int], dict[int, str], "Missing", Annotated[int, pydantic.Field(gt=0)]], ids=str
)
def test_a_hint_that_cannot_be_kept_is_refused_at_once(hint):
    with pytest.raises(TypeError, match="cannot make a tool of take"):
        catalog_taking(hint, [])


@pytest.mark.parametrize(
    "docstring",
    [
        """Gives a forecast.

        Args:
            city (str): Where, as a name: not a code.
            days: How far
                ahead.
        """,
        """Gives a forecast.

        Parameters
        ----------
        city : str
            Where, as a name: not a code.
        days : int, optional
            How far
            ahead.
        """,
        """Gives a forecast.

        :param str city: Where, as a name: not a code.
        :param days: How far
            ahead.
        :type days: int
        """,
    ],
    ids=["google", "numpy", "sphinx"],
)
def test_a_docstring_describes_the_tool_and_its_parameters(docstring):
    def forecast(city: str, call: Call, days: int = 3) -> str: ...

    forecast.__doc__ = docstring
    catalog = Catalog()
    assert catalog.tool(forecast) is forecast
    (entry,) = catalog.list(detail=True)
    assert entry.description == "Gives a forecast."
    assert entry.input_schema == {
        "type": "object",
        "properties": {
            "city": {"type": "string", "description": "Where, as a name: not a code."},
            "days": {"type": "integer", "description": "How far ahead.", "default": 3},
        },
        "required": ["city"],
        "additionalProperties": False,
    }


def test_methods_partials_and_objects_are_tools_and_what_is_bound_stays_bound():
    def read(path: str, root: str, **rest: Any):
        """Reads a file."""
        return [root, path, rest]

    class Counter:
        """Counts."""

        async def __call__(self, by: int):
            return by + 1

        def double(self, n: int):
            """Doubles."""
            return 2 * n

    catalog = Catalog()
    for function in (functools.partial(read, root="/safe"), Counter(), Counter().double):
        catalog.tool(function)
    assert catalog.execute("read", path="p", more=1) == ["/safe", "p", {"more": 1}]
    assert (catalog.execute("Counter", by=1), catalog.execute("double", n=2)) == (2, 4)
    with pytest.raises(ToolInputError):
        catalog.execute("read", path="p", root="/")
