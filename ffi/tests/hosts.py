"""Builds the C examples against an installed library, and tests them and the Python host.

`.ci/ffi` runs this, with PKG_CONFIG_PATH and LD_LIBRARY_PATH set to a fresh installation.
"""

import ctypes
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
import unittest
import urllib.request
from collections.abc import Sequence
from pathlib import Path
from typing import Any

Word = str | Path
CRATE = Path(__file__).resolve().parent.parent
GATE, LOOP, CATALOG = (CRATE / f"examples/{name}.c" for name in ("gate", "loop", "catalog"))
DEFAULT_FEATURES = {"catalog", "gate", "witness"}
HOST: list[Word] = [sys.executable, CRATE / "examples/host.py"]
PIPE = subprocess.PIPE
COMPILERS = {"c": ["cc", "-std=c99", "-x", "c"], "c++": ["c++", "-std=c++11", "-x", "c++"]}
WARNINGS = ["-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Werror"]
# Rust points into the middle of its static hash tables, which valgrind calls "possibly lost".
# The fork that keeps a child process is not the host, and frees nothing when it exits.
VALGRIND = [
    "valgrind",
    "--quiet",
    "--error-exitcode=99",
    "--leak-check=full",
    "--show-leak-kinds=definite,indirect",
    "--errors-for-leak-kinds=definite,indirect",
    "--child-silent-after-fork=yes",
]
HELLO = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "test", "version": "1"},
}


def output(*command: Word) -> str:
    return subprocess.run(command, check=True, stdout=PIPE, text=True).stdout


def pkg_config(*flags: str) -> list[str]:
    return shlex.split(output("pkg-config", *flags, "kumiki"))


def request(number: int, method: str, params: object) -> str:
    return json.dumps({"jsonrpc": "2.0", "id": number, "method": method, "params": params}) + "\n"


def execute(number: int, name: str, inputs: object) -> str:
    arguments = {"name": name, "inputs": inputs}
    return request(number, "tools/call", {"name": "catalog_execute", "arguments": arguments})


INITIALIZED = json.dumps({"jsonrpc": "2.0", "method": "notifications/initialized"}) + "\n"


class Text(ctypes.Structure):
    _fields_ = (("data", ctypes.c_char_p), ("len", ctypes.c_size_t))


def text(string: str) -> Text:
    return Text(string.encode(), len(string.encode()))


class Hosts(unittest.TestCase):
    def setUp(self) -> None:
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.dir = Path(scratch.name)
        self.audit = self.dir / "audit"

    def compile(self, source: Path, language: str = "c", static: bool = False) -> Path:
        libs = pkg_config("--libs", *(["--static"] if static else []))
        if static:
            libs[libs.index("-lkumiki_ffi")] = "-l:libkumiki_ffi.a"
        program = self.dir / f"{source.stem}-{language}-{static}"
        flags = [*WARNINGS, "-g", *pkg_config("--cflags"), "-Wl,--gc-sections"]
        output(*COMPILERS[language], source, "-x", "none", *flags, *libs, "-o", program)
        self.assertEqual("libkumiki_ffi.so." in output("readelf", "-d", program), not static)
        return program

    def gate(self, *command: Word, arguments: Sequence[Word] = ()) -> tuple[int, Any, str | None]:
        """Gives the exit code, the verdict and the released answer."""
        run = Path(tempfile.mkdtemp(dir=self.dir))
        (run / "project").mkdir()
        command = (*command, run / "project", run / "state", *arguments)
        done = subprocess.run(command, check=False, stdout=PIPE, text=True, timeout=400)
        answer = run / "project/answer.txt"
        verdict = json.loads(done.stdout or "{}")
        return done.returncode, verdict, answer.read_text() if answer.exists() else None

    def assert_accepted(self, *command: Word) -> None:
        code, verdict, answer = self.gate(*command)
        self.assertEqual(
            (code, verdict.get("outcome"), verdict.get("attempts"), answer),
            (0, "accepted", 2, "42"),
        )

    def start(self, *command: Word) -> Any:
        server = subprocess.Popen(command, stdin=PIPE, stdout=PIPE, text=True, bufsize=1)
        self.addCleanup(server.__exit__, None, None, None)
        self.addCleanup(server.kill)
        return server

    def greet(self, *command: Word) -> Any:
        server = self.start(*command)
        server.stdin.write(request(0, "initialize", HELLO))
        self.assertIn("serverInfo", server.stdout.readline())
        server.stdin.write(INITIALIZED)
        return server

    def converse(self, command: Sequence[Word], calls: Sequence[tuple[str, object]]) -> list[object]:
        """Makes each call over MCP on stdio, and gives each result or error code."""
        server, answers = self.greet(*command), []
        for number, (name, inputs) in enumerate(calls, 1):
            server.stdin.write(execute(number, name, inputs))
            reply = json.loads(server.stdout.readline())["result"]["structuredContent"]
            answers.append(reply["error"]["code"] if "error" in reply else reply["result"])
        server.stdin.close()
        self.assertEqual(server.wait(120), 0)
        return answers

    def assert_audited(self, *calls: tuple[str, str]) -> None:
        """Checks the chain from the format's definition, without the library."""
        ended, previous = [], "GENESIS"
        for line in (self.audit / f"{0:020}.jsonl").read_bytes().splitlines():
            entry, leaf = json.loads(line), line[: line.rindex(b',"hash":')] + b"}"
            self.assertEqual(entry["prev"], previous)
            previous = hashlib.sha256(b"\0" + leaf).hexdigest()
            self.assertEqual(entry["hash"], previous)
            if entry["result"] != "started":
                ended.append((entry["detail"]["name"], entry["result"]))
        self.assertEqual(ended, list(calls))

    def test_the_library_exports_what_the_header_declares_for_its_features(self) -> None:
        header = Path(*pkg_config("--variable=includedir"), "kumiki.h").read_text()
        declared = set()
        for item in header.split("/**")[1:]:
            comment, code = item.split("*/", 1)
            sentence = "".join(re.findall(r"Needs the features? .*", comment))
            present = [name in DEFAULT_FEATURES for name in re.findall(r"`(\w+)`", sentence)]
            if any(present) if " or " in sentence else all(present):
                declared.update(re.findall(r"\b(kumiki_\w+)\(", code))
        library = Path(*pkg_config("--variable=libdir"), "libkumiki_ffi.so")
        exported = output("nm", "-D", "--defined-only", "--format=just-symbols", library)
        self.assertEqual(set(exported.split()), declared)

    def test_the_readme_s_program(self) -> None:
        source = self.dir / "first.c"
        source.write_text((CRATE / "README.md").read_text().split("```c\n")[1].split("```")[0])
        self.assertEqual(json.loads(output(self.compile(source)))["verdict"], "consistent")

    def test_detection_with_no_agent_installed(self) -> None:
        """In a process of its own, whose PATH cannot lead to a real agent."""
        script = (
            "from ctypes import *; out = c_char_p();"
            "print(CDLL('libkumiki_ffi.so').kumiki_detect(byref(out)), out.value.decode())"
        )
        printed = output("env", f"PATH={self.dir}", f"HOME={self.dir}", sys.executable, "-c", script)
        code, found = printed.split(maxsplit=1)
        available = {each["agent"]: each["isAvailable"] for each in json.loads(found)}
        self.assertEqual((code, available["claude"], any(available.values())), ("1000", False, False))

    def test_gate_as_c_and_cpp_shared_and_static(self) -> None:
        for language in COMPILERS:
            for static in (False, True):
                with self.subTest(language=language, static=static):
                    self.assert_accepted(self.compile(GATE, language, static))

    def test_gate_under_valgrind(self) -> None:
        self.assert_accepted(*VALGRIND, self.compile(GATE))

    def test_a_host_s_own_loop_under_valgrind(self) -> None:
        self.assert_accepted(self.compile(LOOP, "c++"))
        self.assert_accepted(*VALGRIND, self.compile(LOOP))

    def test_gate_releases_nothing_that_was_rejected(self) -> None:
        contract = self.dir / "contract.json"
        check = {"name": "never", "command": ["false"]}
        contract.write_text(json.dumps({"task": "Try.", "writable": ["**"], "checks": [check]}))
        code, verdict, answer = self.gate(self.compile(GATE), arguments=[contract])
        self.assertEqual((code, verdict["outcome"], answer), (1, "rejected", None))

    def test_c_handler_under_valgrind(self) -> None:
        self.compile(CATALOG, "c++")
        calls = [("is-speed", {"unit": unit}) for unit in ("km/h", "kg", "zorks")]
        answers = self.converse([*VALGRIND, self.compile(CATALOG), self.audit], calls)
        self.assertEqual(answers, [True, False, "invalid-inputs"])
        self.assert_audited(*[("is-speed", end) for end in ("success", "success", "error")])

    def test_a_client_that_leaves_does_not_kill_a_c_host(self) -> None:
        server = self.greet(self.compile(CATALOG), self.audit)
        server.stdout.close()
        server.stdin.write(execute(1, "is-speed", {"unit": "m/s"}))
        server.stdin.close()
        self.assertGreaterEqual(server.wait(120), 0, "it was killed by a signal")

    def test_a_c_server_is_mounted_and_ends_in_good_order_with_the_catalog(self) -> None:
        ended = self.dir / "ended"
        server = {
            "command": "sh",
            "args": ["-c", '"$0" "$1" && touch "$2"', *map(str, (self.compile(CATALOG), self.audit, ended))],
            "env": {"LD_LIBRARY_PATH": os.environ["LD_LIBRARY_PATH"]},
        }
        spec = json.dumps({"config": {"mcpServers": {"c": server}}, "waitMs": 120_000})
        library = ctypes.CDLL("libkumiki_ffi.so")
        builder, catalog, reply = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_char_p()
        call = text("c.is-speed"), text('{"unit": "km/h"}')
        results = [
            library.kumiki_catalog_builder_new(Text(), ctypes.byref(builder)),
            library.kumiki_catalog_builder_mount(builder, text(spec)),
            library.kumiki_catalog_builder_build(builder, ctypes.byref(catalog)),
            library.kumiki_catalog_execute(catalog, *call, ctypes.byref(reply)),
        ]
        self.assertEqual((results, ended.exists()), ([1000] * 4, False))
        library.kumiki_string_free(reply)
        library.kumiki_catalog_builder_free(builder)
        library.kumiki_catalog_free(catalog)
        self.assertTrue(ended.exists())
        self.assert_audited(("is-speed", "success"))

    def test_python_handler_over_stdio(self) -> None:
        calls: list[tuple[str, object]] = [
            ("word-count", {"text": "木 組 木"}),
            ("word-count", {"text": " "}),
            ("word-count", {"text": 5}),
            ("word-cuont", {}),
        ]
        self.assertEqual(
            self.converse([*HOST, "--audit", self.audit], calls),
            [
                {"words": 3, "commonest": "木"},
                "invalid-inputs",
                "invalid-inputs",
                "entry-not-found",
            ],
        )
        self.assert_audited(("word-count", "success"), *[(name, "error") for name, _ in calls[1:]])

    def test_python_handler_over_http(self) -> None:
        server = self.start(*HOST, "--audit", self.audit, "--http", "127.0.0.1:0")
        url = json.loads(server.stdout.readline())["url"]
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        headers = {
            "Accept": "application/json, text/event-stream",
            "Content-Type": "application/json",
        }
        call = execute(1, "word-count", {"text": "a b b"})
        for message in (request(0, "initialize", HELLO), INITIALIZED, call):
            with opener.open(urllib.request.Request(url, message.encode(), headers)) as response:
                headers.setdefault("Mcp-Session-Id", response.headers["Mcp-Session-Id"])
                body = response.read().decode()
        self.assertIn('"commonest":"b"', body)
        server.terminate()
        self.assertEqual(server.wait(120), 0)
        self.assert_audited(("word-count", "success"))

    def test_python_handler_in_process(self) -> None:
        calls = ["--call", "word-count", '{"text": "a a"}', "--call", "absent", "{}"]
        command = [*HOST, "--audit", self.audit, *calls]
        done = subprocess.run(command, check=False, stdout=PIPE, text=True, timeout=120)
        counted, missing = map(json.loads, done.stdout.splitlines())
        self.assertEqual((done.returncode, counted["result"]["words"]), (1, 2))
        self.assertIn("absent", missing["error"]["message"])
        self.assert_audited(("word-count", "success"), ("absent", "error"))


if __name__ == "__main__":
    unittest.main(verbosity=2)
