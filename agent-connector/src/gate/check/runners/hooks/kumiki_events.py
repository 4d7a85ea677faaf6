"""Writes the events of one test run where the gate reads them."""

from __future__ import annotations

import os
from _json import encode_basestring

# Set while a runner reports. A runner that a test starts is that test's own business.
INSIDE_A_RUN = "KUMIKI_INSIDE_TEST_RUN"


class Events:
    def __init__(self, runner: str) -> None:
        reports = os.path.join(os.path.dirname(os.path.dirname(__file__)), "reports")
        path = os.path.join(reports, runner + "-" + os.urandom(8).hex())
        self.file = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        self.pid = os.getpid()
        # Tests may replace these, as pyfakefs does.
        self.write, self.getpid = os.write, os.getpid
        os.environ[INSIDE_A_RUN] = "1"

    def add(self, kind: str, name: str) -> None:
        if self.getpid() == self.pid:
            self.write(self.file, f'["{kind}",{encode_basestring(name)}]\n'.encode(errors="replace"))

    def end(self) -> None:
        self.add("end", "")
        os.close(self.file)
        os.environ.pop(INSIDE_A_RUN, None)


def begin(runner: str) -> Events | None:
    return None if INSIDE_A_RUN in os.environ else Events(runner)
