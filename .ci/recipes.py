#!/usr/bin/env python3
"""Runs the recipes in docs/tasks, or only those named, with the example programs on PATH.

The `sh` blocks of a page run in one shell, in an empty directory. Each line of a `text` block must
be in the output of the `sh` block before it, where `…` stands for any text.
"""

import contextlib
import os
import re
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

TASKS = Path(__file__).resolve().parent.parent / "docs/tasks"
END_OF_BLOCK = "--- end of block ---"
TIMEOUT_SECONDS = 600


def run(blocks: list[str]) -> tuple[int, str]:
    script = "".join(f"{block}echo '{END_OF_BLOCK}'\n" for block in blocks)
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as output:
        shell = subprocess.Popen(
            ["bash", "-euo", "pipefail", "-c", script],
            cwd=folder,
            env={name: value for name, value in os.environ.items() if name != "CARGO_TARGET_DIR"},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        try:
            shell.wait(TIMEOUT_SECONDS)
        finally:
            # A recipe that fails half-way leaves its servers running.
            with contextlib.suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)
        output.seek(0)
        return shell.returncode, output.read()


def faults(page: Path) -> Iterator[str]:
    blocks = re.findall(r"^```sh\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", page.read_text(), re.DOTALL | re.MULTILINE)
    if not blocks:
        # Such a recipe is Rust code, which runs as a doctest.
        return
    code, output = run([commands for commands, _ in blocks])
    print(f"{page.name}: {output.count(END_OF_BLOCK)} of {len(blocks)} blocks ran")
    if code != 0:
        yield f"{page.name} exited with {code}:\n{output}"
        return
    for (_, expected), printed in zip(blocks, output.split(END_OF_BLOCK), strict=False):
        for line in expected.splitlines():
            pattern = ".*".join(map(re.escape, line.split("…")))
            if not re.search(f"^{pattern}$", printed, re.MULTILINE):
                yield f"{page.name} promises {line!r}, but the output was:\n{printed}"


if __name__ == "__main__":
    pages = [TASKS / f"{name}.md" for name in sys.argv[1:]] or sorted(TASKS.glob("*.md"))
    sys.exit("\n".join(fault for page in pages for fault in faults(page)) or None)
