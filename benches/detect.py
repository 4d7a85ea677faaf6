#!/usr/bin/env python3
"""detect.py SUPERVISE: what a detected contract costs beside a plain one, and what counting tests costs in memory."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

RUNS = 5
FIX = "sed -i 's/a - b/a + b/' src/*"

PROJECTS = {
    "Cargo": {
        "Cargo.toml": '[package]\nname = "p"\nedition = "2024"\n[workspace]\n',
        "src/lib.rs": "pub fn add(a: i32, b: i32) -> i32 { a - b }\n#[test]\nfn adds() { assert_eq!(add(2, 3), 5); }\n",
    },
    "unittest": {
        "src/calc.py": "def add(a, b): return a - b\n",
        "test_calc.py": "import calc, unittest\nclass T(unittest.TestCase):\n    def test_add(self): assert calc.add(2, 3) == 5\n",
    },
    "node:test": {
        "src/calc.js": "exports.add = (a, b) => a - b;\n",
        "calc.test.js": "const { test } = require('node:test'), assert = require('assert');\n"
        "test('adds', () => assert.equal(require('./src/calc.js').add(2, 3), 5));\n",
    },
    "node:test with a script after it": {
        "package.json": '{"scripts": {"test": "node --test && echo linted"}}',
        "src/calc.js": "exports.add = (a, b) => a - b;\n",
        "calc.test.js": "const { test } = require('node:test'), assert = require('assert');\n"
        "test('adds', () => assert.equal(require('./src/calc.js').add(2, 3), 5));\n",
    },
}

NAME = "some::module::of_the_project::a_test_with_a_name_of_usual_length_%d"
REPORTS = {
    "libtest": ("\\nrunning 1000000 tests", f"test {NAME} ... ok", "test result: ok. 1000000 passed; 0 failed"),
    "TAP": ("1..1000000", f"ok %d - {NAME}", ""),
    "JUnit XML": ("<testsuite>", f"<testcase name='{NAME}'/>", "</testsuite>"),
}


def gate(files: dict[str, str], contract: dict[str, object] | None, *flags: str) -> tuple[float, int, str]:
    """Returns the seconds, the peak memory in kB, and what was printed."""
    with tempfile.TemporaryDirectory() as name:
        top = Path(name)
        for path, text in files.items():
            (top / "project" / path).parent.mkdir(parents=True, exist_ok=True)
            (top / "project" / path).write_text(text)
        (top / "contract.json").write_text(json.dumps(contract))
        given = ["--contract", f"{top}/contract.json"] if contract else ["--task", "Fix it."]
        command = [sys.argv[1], "--workspace", f"{top}/project", "--state", f"{top}/state", *given, *flags]
        with (top / "out").open("w") as out:
            started = time.monotonic()
            child = subprocess.Popen([*command, "--", "sh", "-c", FIX], stdout=out, stderr=subprocess.DEVNULL)
            _, status, usage = os.wait4(child.pid, 0)
            seconds = time.monotonic() - started
        printed = (top / "out").read_text()
        if status != 0:
            sys.exit(f"not accepted: {printed}")
        return seconds, usage.ru_maxrss, printed


def compare_costs() -> None:
    print("| Project | Detected | Plain | Ratio |\n| --- | --- | --- | --- |")
    for name, files in PROJECTS.items():
        found = json.loads(gate(files, None, "--print-contract")[2])
        checks = [{"name": check["name"], "command": check["command"]} for check in found["checks"]]
        plain = {"task": "Fix it.", "writable": ["src/**"], "env": found["env"], "checks": checks}
        pairs = [(gate(files, None)[0], gate(files, plain)[0]) for _ in range(RUNS)]
        detected, written = (statistics.median(times) for times in zip(*pairs, strict=True))
        print(f"| {name} | {detected:.2f} s | {written:.2f} s | {detected / written:.2f} |", flush=True)


def measure_memory() -> None:
    print("\n| A million results, at baseline and after | Peak memory |\n| --- | --- |")
    for name, (head, line, tail) in REPORTS.items():
        program = f'BEGIN {{ print "{head}"; for (n = 1; n <= 1e6; n++) printf "{line}\\n", n, n; print "{tail}" }}'
        check = {"name": "tests", "command": ["sh", "-c", "awk -f report.awk; grep -q + src/sum"]}
        contract: dict[str, object] = {"task": "Fix it.", "writable": ["src/**"], "checks": [check]}
        _, peak, printed = gate({"src/sum": "a - b", "report.awk": program}, contract)
        if json.loads(printed)["checks"][0]["tests"]["passed"] != 1_000_000:
            sys.exit(f"not counted: {printed}")
        print(f"| {name} | {peak * 1024 / 1e6:.0f} MB |", flush=True)


if __name__ == "__main__":
    compare_costs()
    measure_memory()
