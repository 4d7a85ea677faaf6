"""Runs each Python example of the manual, beside a project whose tests fail and a scripted `claude`."""

import re
from pathlib import Path

import pytest
from support import finish, start_python

ROOT = Path(__file__).resolve().parents[2]
FENCE = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)


def examples(*pages):
    for page in pages:
        text = (ROOT / page).read_text("utf-8")
        for found in FENCE.finditer(text):
            yield pytest.param(found[1], id=f"{page}:{text.count(chr(10), 0, found.start()) + 1}")


@pytest.mark.parametrize("source", list(examples("README.md", "python/README.md", "docs/python.md")))
def test_an_example_runs(project, source):
    code, out, err = finish(start_python(source))
    assert (code, err) == (0, ""), out
    if ".release()" in source:
        assert "a + b" in (project / "calc.py").read_text(), out


def test_the_first_example_is_a_gated_run_in_six_lines():
    source = FENCE.search((ROOT / "docs/python.md").read_text("utf-8"))[1]
    assert ".release()" in source and len(source.splitlines()) <= 6
