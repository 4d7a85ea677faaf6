"""Ctrl-C, cancelled tasks, the kill switch, exit and fork."""

import asyncio
import json
import signal
import threading

import pytest
from support import Stubborn, finish, in_background, start_python, write_42

import kumiki
from kumiki import Check, Contract, NoVerdict, Outcome, Reason

OPEN_GATE = """
import asyncio, json, signal, sys, threading, time, kumiki
signal.signal(signal.SIGINT, signal.default_int_handler)
gate, command = kumiki.Gate(sys.argv[1], sys.argv[2]), json.loads(sys.argv[3])
contract = kumiki.Contract("Answer.", writable=["answer"], checks=[lambda tree: False])
"""


def start_host(gate, command, source):
    return start_python(OPEN_GATE + source, gate.workspace, gate.state, json.dumps(command))


def assert_recorded_as_aborted(gate):
    (entry,) = gate.log.entries(action="verdict")
    receipt = gate.state / "runs" / entry.detail["runId"] / "receipt.tlog-proof"
    assert kumiki.Receipt.verify_file(receipt, gate.verifier_key).verdict.reason is Reason.ABORTED


@pytest.mark.parametrize(
    "run",
    [
        "gate.run(contract, command)",
        "asyncio.run(gate.run_async(contract, command))",
        "gate.run(contract.amend(checks=[kumiki.Check.command('slow', command)]), ['true'])",
    ],
)
def test_ctrl_c_is_raised_only_when_nothing_survives_and_the_run_is_recorded(gate, run):
    stubborn = Stubborn()
    source = f"""
try:
    {run}
except KeyboardInterrupt as error:
    print(kumiki.Outcome.of(error).reason, flush=True)
    sys.stdin.read()
"""
    host = start_host(gate, stubborn.command, source)
    stubborn.wait_until_running()
    host.send_signal(signal.SIGINT)
    assert host.stdout.readline() == "aborted\n", finish(host)
    assert stubborn.running() == 0
    assert_recorded_as_aborted(gate)
    assert finish(host) == (0, "", "")


def test_ctrl_c_interrupts_an_agent_function(gate):
    host = start_host(gate, [], "gate.run(contract, lambda _: (print('working', flush=True), time.sleep(600)))")
    assert host.stdout.readline() == "working\n"
    host.send_signal(signal.SIGINT)
    code, _, err = finish(host)
    assert code == -signal.SIGINT and "was recorded as no-verdict (aborted)" in err
    assert_recorded_as_aborted(gate)


def test_cancelling_one_task_ends_its_run_and_no_other(gate, contract):
    stubborn = Stubborn()

    async def main():
        may_finish = asyncio.Event()

        async def patient(attempt):
            await may_finish.wait()
            write_42(attempt)

        other = asyncio.create_task(gate.run_async(contract, patient))
        task = asyncio.create_task(gate.run_async(contract, stubborn.command))
        await asyncio.to_thread(stubborn.wait_until_running)
        task.cancel()
        with pytest.raises(asyncio.CancelledError) as raised:
            await task
        assert stubborn.running() == 0
        assert Outcome.of(raised.value).reason is Reason.ABORTED
        assert_recorded_as_aborted(gate)
        may_finish.set()
        assert isinstance(await other, kumiki.Accepted)

    asyncio.run(main())


@pytest.mark.parametrize("role", ["agent", "check"])
def test_a_timeout_cancels_an_async_function_and_lets_it_clean_up(gate, contract, role):
    cleaned = []

    async def main():
        async def hang(_):
            limit.reschedule(0)
            try:
                await asyncio.Event().wait()
            finally:
                await asyncio.sleep(0)
                cleaned.append(True)

        checks, agent = ([], hang) if role == "agent" else ([Check.function(hang)], write_42)
        with pytest.raises(TimeoutError) as raised:
            async with asyncio.timeout(None) as limit:
                await gate.run_async(contract.amend(checks=checks), agent)
        assert Outcome.of(raised.value).reason is Reason.ABORTED
        assert cleaned == [True]

    asyncio.run(main())


def test_an_exception_from_a_listener_ends_the_run(gate, contract):
    stubborn = Stubborn()

    def listener(progress):
        if progress.type == "attempt-started":
            stubborn.wait_until_running()
            raise LookupError

    with pytest.raises(LookupError):
        gate.run(contract, stubborn.command, on_progress=listener)
    assert stubborn.running() == 0
    assert_recorded_as_aborted(gate)


def test_the_kill_switch_ends_a_run_whose_agent_is_a_function(workspace, tmp_path, contract):
    switch = kumiki.KillSwitch()
    gate = kumiki.Gate(workspace, tmp_path / "state", kill_switch=switch)

    def agent(attempt):
        write_42(attempt)
        switch.abort("enough")
        attempt.cancelled.wait()

    outcome = gate.run(contract, agent)
    assert isinstance(outcome, NoVerdict) and "enough" in outcome.message
    switch.reset()
    assert isinstance(gate.run(contract, write_42), kumiki.Accepted)


def test_a_run_that_waits_on_a_paused_switch_can_be_cancelled(workspace, tmp_path):
    switch = kumiki.KillSwitch()
    switch.pause()
    gate = kumiki.Gate(workspace, tmp_path / "state", kill_switch=switch)
    contract = Contract("Answer.", writable=["answer"], checks=[lambda tree: False])
    with pytest.raises(TimeoutError):
        asyncio.run(asyncio.wait_for(gate.run_async(contract, write_42), 0.2))
    assert_recorded_as_aborted(gate)
    assert switch.level == "pause"


def test_exiting_during_a_run_ends_and_records_it(gate):
    stubborn = Stubborn()
    source = "threading.Thread(target=gate.run, args=(contract, command), daemon=True).start(); sys.stdin.read()"
    host = start_host(gate, stubborn.command, source)
    stubborn.wait_until_running()
    assert finish(host) == (0, "", "")
    assert stubborn.running() == 0
    assert_recorded_as_aborted(gate)


@pytest.mark.parametrize(
    "body", ["time.sleep(600)", "while True: pass", "while True: log.append('tool', 'spin', 'success')"]
)
def test_exiting_while_a_handler_runs_is_clean(tmp_path, body):
    source = f"""
        import asyncio, sys, threading, time, kumiki
        log, started = kumiki.Log(sys.argv[1]), threading.Semaphore(0)
        catalog = kumiki.Catalog(log=log)

        @catalog.tool(description="Never returns.")
        def plain():
            started.release()
            {body}

        @catalog.tool(description="Never returns.")
        async def waiting():
            started.release()
            await asyncio.sleep(600)

        def call(name):
            try:
                catalog.execute(name)
            except kumiki.KumikiError:
                pass

        catalog.serve_http()
        for name in ("plain", "waiting"):
            threading.Thread(target=call, args=(name,), daemon=True).start()
            started.acquire()
        sys.exit(7)
    """
    assert finish(start_python(source, tmp_path)) == (7, "", "")
    results = [entry.result for entry in kumiki.audit.Reader(tmp_path).entries(action="execute")]
    assert results == ["started", "started", "aborted", "aborted"]


def test_after_a_fork_logs_catalogs_and_gates_work_and_what_is_the_parents_raises(gate, tmp_path):
    source = f"""
import os, warnings
warnings.simplefilter("ignore", DeprecationWarning)
log = kumiki.Log({str(tmp_path / "log")!r})
catalog, switch = kumiki.Catalog(log=log), kumiki.KillSwitch()
switched = kumiki.Gate(gate.workspace, gate.state, kill_switch=switch)

@catalog.tool
async def pid() -> int:
    "Gives the process's id."
    return os.getpid()

def work():
    for _ in range(50):
        log.append("worker", "work", "success")
    assert catalog.execute("pid") == os.getpid()
    assert gate.run(contract, ["true"]).reason == "no-change"

work()
server = catalog.serve_http()
children = []
for _ in range(2):
    if (child := os.fork()) == 0:
        work()
        for action in (server.stop, server.wait, switch.pause, switched.recover):
            try:
                action()
            except kumiki.errors.ForkError:
                continue
            sys.exit("it did not raise")
        sys.exit(0)
    children.append(child)
work()
assert [os.waitpid(child, 0)[1] for child in children] == [0, 0]
with kumiki.Mounts(servers={{"own": {{"url": server.url}}}}) as mounts:
    reply = kumiki.Catalog(mounts=mounts).execute("own.catalog_execute", name="pid", inputs={{}})
assert reply["structuredContent"]["result"] == os.getpid()
"""
    assert finish(start_host(gate, [], source)) == (0, "", "")
    report = kumiki.audit.Reader(tmp_path / "log").verify()
    assert report and report.entries == 4 * 52 + 2
    assert gate.log.verify()


@pytest.mark.parametrize("work", ["append", "verify", "check", "document", "logic"])
def test_the_gil_is_released_during_work(tmp_path, work):
    """With a switch interval of an hour, another thread runs only if this one lets go of the GIL."""
    source = f"""
        import sys, threading, time, kumiki
        log, ticks = kumiki.Log(sys.argv[1]), []
        formula = kumiki.logic.Formula("a & b & c & d")
        work = {{
            "append": lambda: log.append("a", "b", "success"),
            "verify": log.verify,
            "check": lambda: kumiki.dimension.check("x = x", {{"x": "m"}}),
            "document": lambda: kumiki.dimension.check_document("$1 m = 100 cm$"),
            "logic": formula.valid,
        }}[{work!r}]
        work()
        sys.setswitchinterval(3600)

        def tick():
            while True:
                time.sleep(0.001)
                ticks.append(None)

        threading.Thread(target=tick, daemon=True).start()
        ticks.clear()
        while not ticks:
            work()
    """
    assert finish(start_python(source, tmp_path)) == (0, "", "")


def test_stopping_a_server_releases_a_thread_that_waits_on_it():
    server, returned = kumiki.Catalog().serve_http(), threading.Event()
    waiter = in_background(lambda: (server.wait(), returned.set()))
    server.stop()
    waiter.join()
    assert returned.is_set()
