#!/usr/bin/env python3
"""Times the gate with a million entries in its log, beside a new state directory.

cargo build --release --example supervise --example audit_log
benches/audit_gate.py target/release/examples
"""

import itertools
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

ENTRIES = 1_000_000
ENTRIES_PER_RUN = 8
ROUNDS = 21
ORPHANS = 4
CONTRACT = {
    "task": "Write the new answer.",
    "writable": ["answer"],
    "checks": [{"name": "new", "command": ["grep", "-q", "new", "answer"]}],
}


class Project:
    """A workspace of one file, and a state directory that holds its first run."""

    def __init__(self, examples: Path, home: Path) -> None:
        self.examples, self.home = examples, home
        self.orphan_numbers = itertools.count()
        (home / "workspace").mkdir(parents=True)
        (home / "workspace/answer").write_text("old\n")
        (home / "contract.json").write_text(json.dumps(CONTRACT))
        self.first_run = self.run()

    def example(self, name: str, *args: str, stdin: str = "") -> str:
        command = [str(self.examples / name), *args]
        return subprocess.run(command, cwd=self.home, input=stdin, capture_output=True, text=True, check=True).stdout

    def supervise(self, *args: str) -> str:
        """Returns the run's id. Any outcome but an accepted run is an error."""
        reply = self.example("supervise", "--workspace", "workspace", "--state", "state", *args)
        return str(json.loads(reply)["runId"])

    def run(self) -> str:
        return self.supervise("--contract", "contract.json", "--", "sh", "-c", "echo new > answer")

    def run_after_crashes(self) -> str:
        for number in itertools.islice(self.orphan_numbers, ORPHANS):
            (self.home / f"state/scratch/orphan-{number}").mkdir()
        return self.run()

    def reopen_first_run(self) -> str:
        return self.supervise("--reopen", self.first_run)

    def fill_log(self) -> None:
        details = ({"runId": f"20260101T000000Z-{n // ENTRIES_PER_RUN:012x}"} for n in range(ENTRIES))
        events = ({"actor": "Gate", "action": "check", "result": "started", "detail": detail} for detail in details)
        self.example("audit_log", "append", "state/audit", stdin="\n".join(map(json.dumps, events)) + "\n")


def milliseconds(work: Callable[[Project], str], project: Project) -> float:
    start = time.perf_counter()
    work(project)
    return (time.perf_counter() - start) * 1000


def main(examples: Path) -> None:
    # The system's temporary directory may be in memory, where fsync is free.
    with tempfile.TemporaryDirectory(dir="/var/tmp") as home:
        new, old = Project(examples, Path(home, "new")), Project(examples, Path(home, "old"))
        old.fill_log()
        print("| Work | At a million entries | New directory | Ratio | Target |\n| --- | --- | --- | --- | --- |")
        print(f"| The one run that first meets them, unsigned | {milliseconds(Project.run, old):.0f} ms | | | |")
        for name, work in [
            ("A run", Project.run),
            (f"A run that finds {ORPHANS} orphans", Project.run_after_crashes),
            ("Reopening the oldest run", Project.reopen_first_run),
        ]:
            rounds = [(milliseconds(work, old), milliseconds(work, new)) for _ in range(ROUNDS)]
            large, small = map(statistics.median, zip(*rounds, strict=True))
            verdict = "met" if large <= 1.5 * small else "MISSED"
            print(f"| {name} | {large:.1f} ms | {small:.1f} ms | {large / small:.2f}× | ≤ 1.5×, {verdict} |")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]).resolve())
