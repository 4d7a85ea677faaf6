"""Measures the Python package beside Pint and sqlite3, and times how soon a run can be stopped.

Usage: python_package.py [--quick] [--dir DIR] [formulas] [appends] [stopping]

It needs a release build of the package, Pint, and for the formulas the outside data. The logs are
written under DIR, which must be on a real disk.
"""

import argparse
import asyncio
import concurrent.futures
import contextlib
import hashlib
import json
import os
import sqlite3
import statistics
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import kumiki
from kumiki import dimension

ROOT = Path(__file__).resolve().parent.parent
THREADS = 16
DETAIL = {"elapsedMs": 31, "tool": "search"}


def medians(rounds: int, contenders: Sequence[Callable[[], float]]) -> list[float]:
    """Measures the contenders in turn, round after round, so that a slow spell hits them alike."""
    samples = [[measure() for measure in contenders] for _ in range(rounds)]
    return [statistics.median(own) for own in zip(*samples, strict=True)]


def print_rates(work: str, ours: float, peer: str, theirs: float, target: int) -> None:
    outcome = "met" if ours / theirs >= target else "MISSED"
    print(f"| {work} | {ours:,.0f}/s | {peer}: {theirs:,.0f}/s | {ours / theirs:.1f}× | ≥ {target}×, {outcome} |")


def formulas(quick: bool, scratch: Path) -> None:
    """Both tools read the equation and all its units each time, and must give the labelled answers."""
    import dimension_pint  # Only this part needs Pint.

    data = Path(os.environ.get("KUMIKI_TEST_DATA", ROOT / "../shared/data"))
    rows = [json.loads(line) for line in (data / "dimension/feynman.jsonl").read_text("utf-8").splitlines()]

    def is_consistent(equation: str, variables: dict[str, str]) -> bool:
        return dimension.check(equation, variables).verdict is dimension.Verdict.CONSISTENT

    def rate(decide: Callable[[str, dict[str, str]], bool], passes: int) -> float:
        """From each equation's median time. Whole passes of the slower tool would be interrupted more often."""
        seconds: list[list[float]] = [[] for _ in rows]
        for _ in range(passes):
            for row, times in zip(rows, seconds, strict=True):
                equation, variables = row["equation"], row["variables"]
                start = time.perf_counter()
                verdict = decide(equation, variables)
                times.append(time.perf_counter() - start)
                if verdict != row["consistent"]:
                    sys.exit(f"{decide.__module__} disagrees with the label of {equation}")
        return len(rows) / sum(map(statistics.median, seconds))

    ours, theirs = medians(
        1 if quick else 9,
        [lambda: rate(is_consistent, 201), lambda: rate(dimension_pint.is_consistent, dimension_pint.PASSES)],
    )
    print_rates(f"{len(rows)} Feynman equations", ours, "Pint", theirs, 50)


def threaded_rate(work: Callable[[], object], seconds: float) -> float:
    """Calls of `work` a second, over threads that each repeat it for that long."""
    ready = threading.Barrier(THREADS)

    def repeat(_: int) -> tuple[float, float, int]:
        ready.wait()
        start, calls = time.perf_counter(), 0
        while calls == 0 or time.perf_counter() - start < seconds:
            work()
            calls += 1
        return start, time.perf_counter(), calls

    with concurrent.futures.ThreadPoolExecutor(THREADS) as pool:
        starts, ends, calls = zip(*pool.map(repeat, range(THREADS)), strict=True)
    return float(sum(calls) / (max(ends) - min(starts)))


def appends(quick: bool, scratch: Path) -> None:
    """The table is as in the Rust benchmark: WAL, full syncs, one shared connection, and a ready-made body."""
    table = sqlite3.connect(scratch / "sqlite", isolation_level=None, check_same_thread=False)
    table.executescript("""
        PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
        CREATE TABLE log (seq INTEGER PRIMARY KEY, prev BLOB, body BLOB, hash BLOB);
        INSERT INTO log VALUES (0, x'', x'', x'');
    """)
    lock, body = threading.Lock(), b"x" * 236

    def to_table() -> None:
        with lock:
            table.execute("BEGIN IMMEDIATE")
            (prev,) = table.execute("SELECT hash FROM log ORDER BY seq DESC LIMIT 1").fetchone()
            row = (prev, body, hashlib.sha256(prev + body).digest())
            table.execute("INSERT INTO log (prev, body, hash) VALUES (?, ?, ?)", row)
            table.execute("COMMIT")

    with kumiki.Log(scratch / "log") as log, contextlib.closing(table):
        ours, theirs = medians(
            3 if quick else 15,
            [
                lambda: threaded_rate(lambda: log.append("agent", "execute", "success", DETAIL), 0.5),
                lambda: threaded_rate(to_table, 0.5),
            ],
        )
        if not (report := log.verify()):
            sys.exit(str(report))
    print_rates(f"Durable appends from {THREADS} threads", ours, "chained sqlite3", theirs, 5)


def stopping(quick: bool, scratch: Path) -> None:
    """From cancelling a task to its exception, by when the agent is gone and the receipt is signed."""
    (scratch / "workspace").mkdir()
    gate = kumiki.Gate(scratch / "workspace", scratch / "state")
    contract = kumiki.Contract("Wait.", writable=["*"], checks=[lambda tree: False])

    async def seconds_to_stop(script: str) -> float:
        is_working = asyncio.Event()

        def on_progress(progress: kumiki.gate.Progress) -> None:
            if progress.type is kumiki.gate.ProgressType.AGENT:
                is_working.set()

        run = asyncio.create_task(gate.run_async(contract, ["sh", "-c", script], on_progress=on_progress))
        await asyncio.wait_for(is_working.wait(), 60)
        start = time.perf_counter()
        run.cancel()
        try:
            await run
        except asyncio.CancelledError as error:
            if kumiki.Outcome.of(error) is not None:
                return time.perf_counter() - start
        sys.exit("the run was not recorded as cancelled")

    for agent, prefix in (("an agent", ""), ("an agent that ignores SIGTERM", "trap '' TERM; ")):
        slowest = max(
            asyncio.run(seconds_to_stop(f"{prefix}echo; echo working; sleep 600")) for _ in range(1 if quick else 5)
        )
        print(f"| Stopping {agent}, at worst | {slowest:.2f} s | | | ≤ 3 s, {'met' if slowest <= 3 else 'MISSED'} |")


def main() -> None:
    parts = {part.__name__: part for part in (formulas, appends, stopping)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), help=f"any of {', '.join(parts)}")
    parser.add_argument("--quick", action="store_true", help="few rounds, to see that it runs")
    parser.add_argument("--dir", type=Path, default=ROOT / "target", help="where to write")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"there is no part called {min(unknown)}")

    arguments.dir.mkdir(parents=True, exist_ok=True)
    print("| Work | Kumiki | Baseline | Ratio | Target |\n| --- | --- | --- | --- | --- |")
    for name in arguments.parts:
        with tempfile.TemporaryDirectory(dir=arguments.dir) as scratch:
            parts[name](arguments.quick, Path(scratch))


if __name__ == "__main__":
    main()
