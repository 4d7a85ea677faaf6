#!/usr/bin/env python3
"""Serves a Python function as a catalog entry, with every call in an audit log.

It needs only the standard library and libkumiki_ffi.so:

    python3 host.py --audit audit-log --call word-count '{"text": "to be or not to be"}'
    python3 host.py --audit audit-log            # an MCP server on stdio

With --call it prints each reply. It exits 1 if one is a failure, or the log does not verify.
"""

import argparse
import json
import signal
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from ctypes import (
    CDLL,
    CFUNCTYPE,
    POINTER,
    Structure,
    byref,
    c_bool,
    c_char,
    c_char_p,
    c_size_t,
    c_uint32,
    c_uint64,
    c_void_p,
    cast,
    string_at,
)
from threading import Event
from typing import Any

# From kumiki.h.
OK, INVALID_INPUT, TIMEOUT, HANDLER_FAILED = 1000, 1003, 1010, 1014


class Text(Structure):
    """kumiki_text. Text() with no arguments is KUMIKI_NONE."""

    _fields_ = (("data", POINTER(c_char)), ("len", c_size_t))

    def __str__(self) -> str:
        return string_at(self.data, self.len).decode()


def text(string: str) -> Text:
    """The structure keeps the bytes alive. The library refuses any that are not UTF-8."""
    data = string.encode(errors="surrogatepass")
    return Text(cast(c_char_p(data), POINTER(c_char)), len(data))


Out = POINTER(c_void_p)
HandlerCallback = CFUNCTYPE(None, c_void_p, c_void_p, Text, Text)
FreeCallback = CFUNCTYPE(None, c_void_p)

# The arguments of the functions that this host uses. Each returns a kumiki_result.
SIGNATURES: dict[str, list[Any]] = {
    "log_open": [Text, Text, Out],
    "log_verify": [Text, Text, Text, POINTER(c_bool), Out],
    "catalog_builder_new": [Text, Out],
    "catalog_builder_spec": [c_void_p, Text, Text],
    "catalog_builder_handler": [c_void_p, Text, HandlerCallback, c_void_p, FreeCallback],
    "catalog_builder_audit": [c_void_p, c_void_p, Text],
    "catalog_builder_build": [c_void_p, Out],
    "catalog_execute": [c_void_p, Text, Text, Out],
    "call_reply": [c_void_p, Text],
    "call_fail": [c_void_p, c_uint32, Text],
    "server_stdio": [c_void_p, Out],
    "server_http": [c_void_p, Text, Out],
    "server_url": [c_void_p, Out],
    "server_wait": [c_void_p, c_uint64],
}


class KumikiError(Exception):
    """A result other than OK."""

    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code


class Kumiki:
    """The library. ctypes lets go of the GIL in each call, so handlers can run meanwhile."""

    def __init__(self, path: str) -> None:
        self._library = CDLL(path)
        self._library.kumiki_last_error.restype = c_char_p
        for name, arguments in SIGNATURES.items():
            function = getattr(self._library, f"kumiki_{name}")
            function.argtypes, function.restype = arguments, c_uint32

    def call(self, name: str, *arguments: object) -> None:
        code = getattr(self._library, f"kumiki_{name}")(*arguments)
        if code != OK:
            raise KumikiError(code, self._library.kumiki_last_error().decode())

    @contextmanager
    def new(self, kind: str, name: str, *arguments: object) -> Iterator[c_void_p]:
        """Calls a function whose last argument receives a kumiki_KIND, and frees that after."""
        owned = c_void_p()
        self.call(name, *arguments, byref(owned))
        try:
            yield owned
        finally:
            getattr(self._library, f"kumiki_{kind}_free")(owned)

    def string(self, name: str, *arguments: object) -> str:
        with self.new("string", name, *arguments) as string:
            return string_at(string).decode()


class Handler:
    """A Python function as a C callback. Keep it until `released` is set."""

    def __init__(self, kumiki: Kumiki, function: Callable[[Any], object]) -> None:
        self._kumiki, self._function = kumiki, function
        self.released = Event()
        self.callback = HandlerCallback(self._run)
        self.free = FreeCallback(lambda _user_data: self.released.set())

    def _run(self, _user_data: int | None, call: int, _name: Text, inputs: Text) -> None:
        try:
            result = json.dumps(self._function(json.loads(str(inputs))))
            self._kumiki.call("call_reply", call, text(result))
        except Exception as error:  # noqa: BLE001 (an exception cannot cross into C)
            code = INVALID_INPUT if isinstance(error, ValueError) else HANDLER_FAILED
            self._kumiki.call("call_fail", call, code, text(str(error)))


SPEC = {
    "name": "word-count",
    "description": "Counts the words of a text, and finds the commonest.",
    "handler": "word_count_v1",
    "inputSchema": {
        "type": "object",
        "properties": {"text": {"type": "string"}},
        "required": ["text"],
    },
}


def word_count(inputs: dict[str, str]) -> dict[str, object]:
    words = Counter(inputs["text"].lower().split())
    if not words:
        raise ValueError("the text has no words")
    return {"words": words.total(), "commonest": words.most_common(1)[0][0]}


@contextmanager
def open_catalog(kumiki: Kumiki, audit_dir: str) -> Iterator[c_void_p]:
    handler = Handler(kumiki, word_count)
    with ExitStack() as stack:
        log = stack.enter_context(kumiki.new("log", "log_open", text(audit_dir), Text()))
        options = text(json.dumps({"builtins": True}))
        with kumiki.new("catalog_builder", "catalog_builder_new", options) as builder:
            # Once all is freed, wait for any call that has outlived its timeout.
            stack.callback(handler.released.wait)
            key = text("word_count_v1")
            kumiki.call("catalog_builder_handler", builder, key, handler.callback, None, handler.free)
            kumiki.call("catalog_builder_spec", builder, text("word-count"), text(json.dumps(SPEC)))
            kumiki.call("catalog_builder_audit", builder, log, Text())
            catalog = stack.enter_context(kumiki.new("catalog", "catalog_builder_build", builder))
        yield catalog


def execute(kumiki: Kumiki, catalog: c_void_p, name: str, inputs: str) -> bool:
    try:
        print(kumiki.string("catalog_execute", catalog, text(name), text(inputs)))
    except KumikiError as error:
        print(json.dumps({"error": {"code": error.code, "message": str(error)}}))
        return False
    return True


def serve(kumiki: Kumiki, catalog: c_void_p, address: str | None) -> None:
    if address is None:
        starting = kumiki.new("server", "server_stdio", catalog)
    else:
        options = text(json.dumps({"address": address}))
        starting = kumiki.new("server", "server_http", catalog, options)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), starting as server:
        if address is not None:
            print(json.dumps({"url": kumiki.string("server_url", server)}), flush=True)
        while not has_ended(kumiki, server):
            pass


def has_ended(kumiki: Kumiki, server: c_void_p) -> bool:
    """Waits only briefly, since Python notices Ctrl-C only between calls."""
    try:
        kumiki.call("server_wait", server, 200)
    except KumikiError as error:
        if error.code != TIMEOUT:
            raise
        return False
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--audit", metavar="DIR", required=True, help="the audit log")
    parser.add_argument("--library", metavar="FILE", default="libkumiki_ffi.so")
    how = parser.add_mutually_exclusive_group()
    how.add_argument("--call", nargs=2, metavar=("NAME", "INPUTS"), action="append")
    how.add_argument("--http", metavar="ADDR", help="serve HTTP, as on 127.0.0.1:0")
    args = parser.parse_args()

    try:
        kumiki = Kumiki(args.library)
        with open_catalog(kumiki, args.audit) as catalog:
            succeeded = [execute(kumiki, catalog, *call) for call in args.call or ()]
            if not args.call:
                serve(kumiki, catalog, args.http)
        valid = c_bool()
        report = kumiki.string("log_verify", text(args.audit), Text(), Text(), byref(valid))
    except (KumikiError, OSError) as error:
        print(f"host.py: {error}", file=sys.stderr)
        return 2
    print(f"audit log: {report}", file=sys.stderr)
    never_called = json.loads(report)["reason"] == "no-log"
    return 0 if all(succeeded) and (valid or never_called) else 1


if __name__ == "__main__":
    sys.exit(main())
