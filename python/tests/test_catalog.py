import asyncio
import contextvars
import json
import pickle
import sys
import threading
import urllib.error

import pytest
from kumiki.errors import (
    InvalidInputError,
    StateError,
    ToolDeniedError,
    ToolError,
    ToolInputError,
    ToolNotFoundError,
    ToolTimeoutError,
)
from support import PATIENCE, call_over_http

import kumiki
from kumiki import Call, Catalog, Mounts

USER = contextvars.ContextVar("user", default="nobody")


@pytest.fixture
def catalog():
    catalog = Catalog()

    @catalog.tool
    def add(a: int, b: int = 1) -> int:
        """Adds two numbers."""
        return a + b

    @catalog.tool(domain="context")
    async def where(call: Call) -> list:
        """Tells its loop, its user and its caller."""
        return [id(asyncio.get_running_loop()), USER.get(), call.caller]

    return catalog


def test_tools_are_listed_searched_and_executed(catalog):
    assert [entry.name for entry in catalog] == ["add", "where"]
    assert catalog.list("adding numbers")[0].input_schema["required"] == ["a"]
    assert [entry.name for entry in catalog.list(domain="context")] == ["where"]
    assert catalog.list(limit=1, cursor=catalog.list(limit=1).next_cursor)[0].name == "where"
    assert catalog.execute("add", a=2) == 3
    assert catalog.execute("add", {"a": 2, "b": 5}) == catalog.execute("add", '{"a": 2, "b": 5}') == 7

    catalog.tool(lambda name, inputs: [name, inputs], name="late.json", description="Added after the first use.")
    assert catalog.execute("late.json", name=1, inputs=2) == [1, 2]


def test_async_tools_run_on_each_callers_loop_with_its_context(catalog):
    catalog.tool(lambda: USER.get(), name="user", description="Tells its user.")

    async def call_as(user):
        USER.set(user)
        assert await catalog.execute_async("where") == [id(asyncio.get_running_loop()), user, None]
        return await catalog.execute_async("user")

    async def main():
        return await asyncio.gather(*map(call_as, users))

    users = [f"user {number}" for number in range(100)]
    assert asyncio.run(main()) == asyncio.run(main()) == users
    assert catalog.execute("where")[0] == catalog.execute("where")[0], "callers without a loop share one"


def test_a_tool_can_call_another_although_every_place_is_taken_but_not_for_ever():
    catalog = Catalog(max_in_flight=1)

    @catalog.tool(description="Counts down.")
    async def count(n: int):
        return 0 if n == 0 else 1 + await catalog.execute_async("count", n=n - 1)

    assert catalog.execute("count", n=3) == 3
    with pytest.raises(ToolError, match="nested more than 16"):
        catalog.execute("count", n=-1)


def test_failures_are_exceptions_with_their_cause(catalog):
    @catalog.tool(description="Fails as it is told.")
    def fail(how: str):
        raise {"bug": KeyError("k"), "input": ToolInputError("too big"), "deny": ToolDeniedError("no")}[how]

    with pytest.raises(ToolNotFoundError, match="add"):
        catalog.execute("ad")
    with pytest.raises(ToolInputError, match="integer"):
        catalog.execute("add", a="two")
    with pytest.raises(ToolInputError, match="too big"):
        catalog.execute("fail", how="input")
    with pytest.raises(ToolDeniedError):
        catalog.execute("fail", how="deny")
    with pytest.raises(ToolError, match="KeyError") as raised:
        catalog.execute("fail", how="bug")
    assert isinstance(raised.value.__cause__, KeyError)
    assert pickle.loads(pickle.dumps(raised.value)).code == "handler-failed"


@pytest.mark.parametrize("result", [object(), float("nan"), 2**70, "\ud800", b"bytes"], ids=ascii)
def test_a_result_that_json_cannot_hold_fails_the_call(result):
    catalog = Catalog()
    catalog.tool(lambda: result, name="odd", description="Returns something odd.")
    with pytest.raises(ToolError) as raised:
        catalog.execute("odd")
    assert raised.value.code == "handler-failed"


def test_an_async_tool_that_exits_does_not_stop_the_loop(catalog):
    @catalog.tool(description="Exits.")
    async def leave():
        sys.exit(3)

    with pytest.raises(ToolError, match="sys.exit"):
        catalog.execute("leave")
    assert catalog.execute("where")[1] == "nobody"


def test_a_plain_tool_that_overruns_is_told(catalog):
    told = threading.Event()

    @catalog.tool(description="Waits.", timeout=1)
    def wait(call: Call):
        call.cancelled.wait()
        told.set()

    with pytest.raises(ToolTimeoutError):
        catalog.execute("wait")
    assert told.wait(PATIENCE)


def test_cancelling_the_caller_cancels_an_async_tool_and_is_recorded(tmp_path):
    log = kumiki.Log(tmp_path)
    catalog, ended = Catalog(log=log), []

    async def main():
        @catalog.tool(description="Waits.")
        async def wait():
            task.cancel()
            try:
                await asyncio.Event().wait()
            finally:
                ended.append(True)

        task = asyncio.create_task(catalog.execute_async("wait"))
        with pytest.raises(asyncio.CancelledError):
            await task
        assert ended == [True]
        assert [entry.result for entry in log] == ["started", "aborted"]

    asyncio.run(main())


@pytest.mark.parametrize("verdict", [False, None, "yes", RuntimeError("broken")])
def test_only_true_from_a_guard_lets_a_call_run(tmp_path, verdict):
    log, ran = kumiki.Log(tmp_path), []
    catalog = Catalog(log=log)
    catalog.tool(lambda n: ran.append(n), name="run", description="Runs.")

    @catalog.guard
    async def small_only(call):
        if call.inputs["n"] < 10:
            return True
        if isinstance(verdict, Exception):
            raise verdict
        return verdict

    catalog.execute("run", n=1)
    with pytest.raises(ToolDeniedError):
        catalog.execute("run", n=10)
    assert ran == [1]
    assert [entry.result for entry in log] == ["started", "success", "aborted"]


def test_an_allow_list_hides_and_denies_even_when_it_is_empty():
    assert [entry.name for entry in Catalog(builtins=True, allow=["d8-*"])] == ["d8-apply", "d8-completeness"]
    with pytest.raises(ToolDeniedError):
        Catalog(builtins=True, allow=[]).execute("d8-apply", op="not", a="TRUE")


def test_specs_in_a_directory_get_handlers_and_are_reloaded(tmp_path):
    (tmp_path / "echo.yaml").write_text("name: echo\ndescription: Echoes.\nhandler: echo_v1\n")
    (tmp_path / "broken.json").write_text("{")
    catalog = Catalog(tmp_path)
    catalog.handler("echo_v1")(lambda call: [call.name, call.inputs])
    assert catalog.execute("echo", [1]) == ["echo", [1]]
    assert not catalog.report() and "broken.json" in catalog.report().problems[0].location

    with catalog.serve_http() as server:
        (tmp_path / "broken.json").write_text(json.dumps({"name": "new", "description": "New.", "handler": "echo_v1"}))
        assert catalog.reload().added == 1
        assert call_over_http(server.url, "new", {})["structuredContent"]["result"] == ["new", {}]


def test_a_server_checks_tokens_and_runs_async_tools_on_the_loop_that_started_it(catalog):
    async def main():
        USER.set("host")
        async with catalog.serve_http(tokens={"ci": "s3cret-s3cret-s3cret"}) as server:
            reply = await asyncio.to_thread(call_over_http, server.url, "where", {}, "s3cret-s3cret-s3cret")
            assert reply["structuredContent"]["result"] == [id(asyncio.get_running_loop()), "host", "ci"]
            with pytest.raises(urllib.error.HTTPError, match="401") as refused:
                await asyncio.to_thread(call_over_http, server.url, "where", {})
            refused.value.close()
            with pytest.raises(StateError, match="before serving"):
                catalog.tool(lambda: 1, name="late", description="Late.")
        catalog.tool(lambda: 1, name="late", description="Late.")

    asyncio.run(main())


def test_a_server_on_stdio_can_be_mounted_although_its_tool_prints(tmp_path):
    script = tmp_path / "server.py"
    script.write_text('''
import kumiki
catalog = kumiki.Catalog()

@catalog.tool
def shout(text: str) -> str:
    """Shouts."""
    print("noise", end="", flush=True)
    return text.upper()

catalog.serve_stdio(expose=["*"])
''')
    servers = {"loud": {"command": sys.executable, "args": [script]}, "gone": {"command": tmp_path / "missing"}}

    async def main():
        async with Mounts(servers=servers, wait=PATIENCE) as mounts:
            catalog = Catalog(mounts=mounts)
            assert "HÉ" in (await catalog.execute_async("loud.shout", text="hé"))["content"][0]["text"]
            assert any("gone" in str(problem) for problem in catalog.report().problems)
        with pytest.raises(ToolError):
            catalog.execute("loud.shout", text="again")

    asyncio.run(main())


@pytest.mark.parametrize(
    ("mistake", "error", "words"),
    [
        (lambda it: it.tool(lambda: 1, name="add", description="Again."), InvalidInputError, "already"),
        (lambda it: it.tool(lambda: 1, name="bare"), TypeError, "docstring"),
        (lambda it: it.tool("name"), TypeError, "name='name'"),
        (lambda it: it.tool(lambda: 1, name="", description="No name."), InvalidInputError, "name"),
        (lambda it: it.tool(lambda: 1, name="t", description="T.", timeout=-1), InvalidInputError, "seconds"),
        (lambda it: it.execute("add", {"a": 1}, b=2), TypeError, "not both"),
        (lambda it: it.serve_http(tokens={}), InvalidInputError, "everyone"),
        (lambda it: it.serve_http(host="nowhere"), InvalidInputError, "host"),
        (lambda it: Catalog(allow="add"), InvalidInputError, "allow"),
        (lambda it: Catalog("no such directory").list(), InvalidInputError, "no such directory"),
        (lambda it: Catalog(mounts=Mounts()).list(), StateError, "not been started"),
        (lambda it: Mounts("no such file.json").start(), InvalidInputError, "no such file"),
    ],
)
def test_a_mistake_is_named_and_leaves_the_catalog_working(catalog, mistake, error, words):
    with pytest.raises(error, match=words):
        mistake(catalog)
    assert catalog.execute("add", a=1) == 2
