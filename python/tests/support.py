import json
import os
import subprocess
import sys
import textwrap
import threading
import time
import urllib.request
import uuid
from pathlib import Path

# No test asserts how long anything takes. This limit only ends a test that hangs.
PATIENCE = 60

# The key of a witness that has no address, and so never cosigns.
WITNESS = "w+0e69a033+BG4htJhnipMrfFE19pdsrs5Gzd/lDAt94KB8S8X0iroF"

SCRIPTED_CLAUDE = """#!/bin/sh
[ "$1" = --version ] && { echo '1.2.3 (Claude Code)'; exit; }
cat >/dev/null
case "$*" in *acceptEdits*) printf 'def add(a, b):\\n    return a + b\\n' >calc.py ;; esac
echo '{"type":"system","subtype":"init","session_id":"s1","model":"scripted"}'
echo '{"type":"assistant","message":{"model":"scripted","content":[{"type":"text","text":"Done."}]}}'
echo '{"type":"result","subtype":"success","is_error":false,"result":"Done.","session_id":"s1"}'
"""


def make_project(root):
    """Writes `my-project` and a scripted `claude` under `root`, and returns a PATH that finds that one first."""
    project, programs = root / "my-project", root / "bin"
    (project / "tests").mkdir(parents=True)
    (project / "pyproject.toml").write_text('[tool.pytest.ini_options]\npythonpath = ["."]\n')
    (project / "calc.py").write_text("def add(a, b):\n    return a - b\n")
    (project / "tests/test_calc.py").write_text("from calc import add\n\ndef test_add():\n    assert add(1, 2) == 3\n")
    for words in (["init"], ["config", "user.name", "T"], ["config", "user.email", "t@example.com"], ["add", "."]):
        git(project, *words)
    git(project, "commit", "-m", "Start")
    programs.mkdir()
    (programs / "claude").write_text(SCRIPTED_CLAUDE)
    (programs / "claude").chmod(0o755)
    return os.pathsep.join([str(programs), str(Path(sys.executable).parent), os.environ["PATH"]])


def git(dir, *words):
    return subprocess.run(["git", *words], cwd=dir, check=True, capture_output=True, text=True).stdout


def write_42(attempt):
    (attempt.dir / "answer").write_text("42")


def start_python(source, *arguments, **options):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    command = [sys.executable, "-c", textwrap.dedent(source), *map(str, arguments)]
    return subprocess.Popen(command, text=True, **pipes, **options)


def finish(process):
    """The exit code and both outputs of a process that is to end by itself."""
    with process:
        try:
            out, err = process.communicate(timeout=PATIENCE)
        finally:
            process.kill()
    return process.returncode, out, err


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "the condition never became true"
        time.sleep(0.01)


class Stubborn:
    """A command that ignores SIGTERM, and leaves such a process in another session too."""

    def __init__(self):
        self.mark = f"600.{uuid.uuid4().int % 10**12}"
        self.command = ["sh", "-c", f"trap '' TERM; setsid sleep {self.mark} & sleep {self.mark}"]

    def running(self):
        count = 0
        for file in Path("/proc").glob("[0-9]*/cmdline"):
            try:
                count += file.read_bytes() == f"sleep\0{self.mark}\0".encode()
            except OSError:
                continue
        return count

    def wait_until_running(self):
        wait_until(lambda: self.running() == 2)


def in_background(function):
    thread = threading.Thread(target=function, daemon=True)
    thread.start()
    return thread


def call_over_http(url, name, inputs, token=None):
    """Executes an entry as an MCP client would, and returns the tool's result."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
    if token:
        headers["Authorization"] = f"Bearer {token}"

    def post(method, params):
        body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode()
        with opener.open(urllib.request.Request(url, body, headers), timeout=PATIENCE) as response:
            if session := response.headers["Mcp-Session-Id"]:
                headers["Mcp-Session-Id"] = session
            last = [line for line in response.read().decode().splitlines() if "{" in line][-1]
        return json.loads(last.removeprefix("data:"))["result"]

    client = {"name": "test", "version": "1"}
    post("initialize", {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client})
    return post("tools/call", {"name": "catalog_execute", "arguments": {"name": name, "inputs": inputs}})
