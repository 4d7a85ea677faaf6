import asyncio
import contextvars
import dataclasses
import datetime
import json
import sys
import threading
from pathlib import Path

import pytest
from kumiki.errors import InvalidInputError, RefusedError, VerificationError
from kumiki.gate import CheckStatus, CommandCheckOptions, ContractOptions, ProgressType
from support import WITNESS, git, write_42

import kumiki
from kumiki import Accepted, Check, Contract, Finding, NoVerdict, Reason, Rejected

WRITE_42 = ["sh", "-c", "echo 42 > answer"]


def test_a_detected_run_with_a_cli_is_accepted_and_changes_nothing_until_released(project):
    gate = kumiki.Gate("my-project", "state")
    steps = []
    outcome = gate.run("Make the tests pass.", agent="claude", on_progress=steps.append)

    assert isinstance(outcome, Accepted), outcome
    assert outcome.changed == (Path("calc.py"),)
    assert outcome.verdict.agent.model == "scripted"
    assert outcome.verdict.checks[0].tests.passed == 1
    assert (steps[0].type, steps[0].files, steps[0].lent) == (ProgressType.PREPARED, 3, ())
    assert [step.agent for step in steps if step.type is ProgressType.ATTEMPT_STARTED] == ["claude"]
    assert [step.event.text for step in steps if step.event and step.event.text] == ["Done."]
    assert "a - b" in (project / "calc.py").read_text()
    assert outcome.release().written == (Path("calc.py"),)
    assert "a + b" in (project / "calc.py").read_text()


def test_a_cli_that_is_given_no_permissions_may_edit_under_the_gate(project):
    outcome = kumiki.Gate(project, "state").run("Make the tests pass.", kumiki.Agent("claude", permissions=None))
    assert isinstance(outcome, Accepted), outcome


def test_a_release_to_a_branch_leaves_the_workspace_alone(project):
    outcome = kumiki.Gate(project, "state").run("Make the tests pass.", kumiki.Agent("claude", model="scripted"))
    branch = asyncio.run(outcome.release_to_branch_async("fix"))
    assert git(project, "rev-parse", "fix").strip() == branch.commit
    assert "a + b" in git(project, "show", "fix:calc.py")
    assert "a - b" in (project / "calc.py").read_text()
    with pytest.raises(RefusedError, match="fix"):
        outcome.release_to_branch("fix")


def test_a_function_agent_is_told_why_it_failed_and_runs_on_the_callers_thread(gate):
    def check(tree):
        assert (tree / "answer").read_text() == "42", "it must be six times seven"
        return True

    seen = []

    def agent(attempt):
        seen.append((attempt.number, "six times seven" in attempt.prompt, threading.current_thread()))
        (attempt.dir / "answer").write_text(str(39 + attempt.number * 3 // 2))
        (attempt.dir / "pinned").write_text("changed")

    outcome = gate.run(Contract("Answer.", writable=["answer"], checks=[check]), agent)
    assert isinstance(outcome, Accepted)
    assert seen == [(1, False, threading.current_thread()), (2, True, threading.current_thread())]
    assert outcome.set_aside == (Path("pinned"),)
    assert outcome.verdict.agent is None


def test_async_agents_and_checks_run_on_the_callers_loop_with_its_context(gate):
    user = contextvars.ContextVar("user")
    seen = set()

    async def check(tree):
        seen.add(("check", user.get(), asyncio.get_running_loop()))
        return Finding.passed() if (tree / "answer").read_text() == "42" else Finding.failed("no")

    async def agent(attempt):
        seen.add(("agent", user.get(), asyncio.get_running_loop()))
        write_42(attempt)

    async def main():
        user.set("ada")
        outcome = await gate.run_async(Contract("Answer.", writable=["answer"], checks=[check]), agent)
        assert seen == {(who, "ada", asyncio.get_running_loop()) for who in ("agent", "check")}
        return await outcome.release_async()

    assert asyncio.run(main()).is_judged_tree


def test_an_async_agent_works_in_a_blocking_run_even_behind_a_lambda(gate, contract):
    async def agent(attempt):
        await asyncio.sleep(0)
        write_42(attempt)

    assert isinstance(gate.run(contract, agent), Accepted)
    assert isinstance(gate.run(contract, lambda attempt: agent(attempt)), Accepted)


def test_nothing_about_an_outcome_is_truthy_and_only_an_acceptance_can_be_released(gate, contract, workspace):
    accepted, rejected = gate.run(contract, WRITE_42), gate.run(contract, ["sh", "-c", "echo 43 > answer"])
    assert isinstance(rejected, Rejected) and rejected.reason is Reason.CHECK_FAILED
    for outcome in (accepted, rejected):
        receipt = kumiki.Receipt.verify_file(outcome.receipt, gate.verifier_key)
        check = outcome.verdict.checks[0]
        for result in (outcome, outcome.kind, outcome.verdict, receipt, receipt.outcome, check, check.status):
            with pytest.raises(TypeError, match="neither true nor false"):
                bool(result)
    assert not hasattr(rejected, "release")
    with pytest.raises(RefusedError, match="its outcome is rejected"):
        dataclasses.replace(accepted, verdict=rejected.verdict).release()
    assert (workspace / "answer").read_text() == "41"


def test_a_release_over_a_file_that_has_changed_is_refused(gate, contract, workspace):
    outcome = gate.run(contract, write_42)
    (workspace / "answer").write_text("mine")
    with pytest.raises(RefusedError, match="answer"):
        outcome.release()
    assert (workspace / "answer").read_text() == "mine"


@pytest.mark.parametrize(
    ("check", "note"),
    [
        (lambda tree: None, "the function returned None"),
        (lambda tree: "no", "a value of type str"),
        (lambda tree: 1, "a value of type int"),
        (lambda tree: 1 / 0, "ZeroDivisionError"),
        (lambda tree: sys.exit(0), "SystemExit"),
        (lambda tree: Finding.undecided("no licence \ud800"), "no licence"),
    ],
)
def test_a_check_that_gives_no_answer_never_passes(gate, check, note):
    def late_check(tree):
        return check(tree) if (tree / "answer").read_text() == "42" else False

    outcome = gate.run(Contract("Answer.", writable=["answer"], checks=[late_check]), write_42)
    assert isinstance(outcome, NoVerdict) and outcome.reason is Reason.CHECK_UNDECIDED
    assert note in outcome.verdict.checks[0].note


def test_a_hung_check_function_is_timed_out(gate):
    never = threading.Event()
    contract = Contract("Answer.", writable=["answer"], checks=[Check.function(lambda _: never.wait(), timeout=1)])
    outcome = gate.run(contract, write_42)
    never.set()
    assert isinstance(outcome, NoVerdict)
    assert outcome.verdict.baseline[0].status is CheckStatus.TIMED_OUT


def test_an_agent_function_that_overruns_is_told_and_its_work_is_not_judged(gate, contract):
    def agent(attempt):
        write_42(attempt)
        attempt.cancelled.wait()

    outcome = gate.run(contract.amend(attempt_timeout=datetime.timedelta(seconds=1)), agent)
    assert isinstance(outcome, NoVerdict) and "did not return within" in outcome.message


def test_an_exception_from_the_agent_is_raised_after_the_run_is_recorded(gate, contract):
    def agent(attempt):
        write_42(attempt)
        raise KeyError("secret")

    with pytest.raises(KeyError) as raised:
        gate.run(contract, agent)
    outcome = kumiki.Outcome.of(raised.value)
    assert outcome.reason is Reason.ABORTED and "KeyError" in outcome.message and "secret" not in outcome.message
    assert gate.reopen(outcome.run_id) == outcome


def test_a_pause_holds_back_an_agent_function(workspace, tmp_path, contract):
    switch, levels = kumiki.KillSwitch(), []
    resume = threading.Timer(1, switch.resume)

    def pause_at_baseline(tree):
        if (tree / "answer").read_text() == "41":
            switch.pause()
            resume.start()
        return True

    def agent(attempt):
        levels.append(switch.level)
        write_42(attempt)

    gate = kumiki.Gate(workspace, tmp_path / "state", kill_switch=switch)
    assert isinstance(gate.run(contract.amend(checks=[pause_at_baseline]), agent), Accepted)
    assert levels == [None]


def test_a_gate_signs_with_a_key_file(workspace, tmp_path, contract):
    key = kumiki.audit.SignerKey.load_or_generate(tmp_path / "key", "example.com/gate")
    outcome = kumiki.Gate(workspace, tmp_path / "state", signer_file=tmp_path / "key").run(contract, write_42)
    assert kumiki.Receipt.verify_file(outcome.receipt, key.verifier_key).verdict == outcome.verdict


def test_a_network_rule_that_cannot_hold_a_function_is_refused(gate, contract):
    with pytest.raises(InvalidInputError, match="network"):
        gate.run(contract.amend(agent_network="loopback"), write_42)


def test_questions_come_back_typed(gate, contract):
    def agent(attempt):
        (attempt.dir / ".pev-artifacts").mkdir(exist_ok=True)
        (attempt.dir / ".pev-artifacts/clarification.md").write_text("1. In which base?\n")

    outcome = gate.run(contract, agent)
    assert isinstance(outcome, kumiki.NeedsClarification)
    assert [question.text for question in outcome.questions] == ["In which base?"]


def test_receipts_verify_only_with_their_key_and_their_tree(gate, contract, workspace):
    outcome = gate.run(contract, write_42)
    receipt = kumiki.Receipt.verify(outcome.receipt.read_bytes(), str(gate.verifier_key))
    assert receipt.verdict == outcome.verdict and receipt.verdict.contract_hash == contract.digest
    with pytest.raises(VerificationError, match="starting tree"):
        receipt.verify_tree(workspace)
    gate.reopen(outcome.run_id).release()
    receipt.verify_tree(workspace)

    stranger = kumiki.audit.SignerKey.generate("kumiki-gate")
    with pytest.raises(VerificationError):
        kumiki.Receipt.verify_file(outcome.receipt, stranger.verifier_key)
    for envelope in (outcome.attest(), receipt.attest(stranger)):
        assert json.loads(envelope)["payloadType"] == "application/vnd.in-toto+json"


def test_a_receipt_is_witnessed_only_with_a_quorum(gate, contract):
    outcome = gate.run(contract, write_42)
    strict = kumiki.audit.Policy(f"log {gate.verifier_key}\nwitness w {WITNESS}\nquorum w\n")
    with pytest.raises(VerificationError):
        gate.witness(outcome.run_id, strict)
    with pytest.raises(VerificationError):
        kumiki.Receipt.verify_file(outcome.receipt, strict)
    lenient = kumiki.audit.Policy(f"log {gate.verifier_key}\nquorum none\n")
    witnessed = gate.witness(outcome.run_id, lenient)
    assert (witnessed.text.encode(), witnessed.failures) == (outcome.receipt.read_bytes(), ())
    assert kumiki.Receipt.verify_file(outcome.receipt, lenient).verdict == outcome.verdict


def test_runs_at_once_keep_their_own_progress_and_checks(gate):
    async def run(answer):
        steps = []
        check = Check.function(lambda tree: (tree / "answer").read_text() == answer, name="same name")
        contract = Contract("Answer.", writable=["answer"], checks=[check])
        outcome = await gate.run_async(
            contract, lambda it: (it.dir / "answer").write_text(answer), on_progress=steps.append
        )
        assert [step.run_id for step in steps if step.type is ProgressType.PREPARED] == [outcome.run_id]
        return type(outcome)

    async def main():
        return await asyncio.gather(*map(run, "1234"))

    assert asyncio.run(main()) == [Accepted] * 4
    assert gate.log.verify()


def test_the_best_of_parallel_agents_wins(gate, contract):
    outcome = gate.run_parallel(contract.amend(max_attempts=1), [["true"], WRITE_42])
    assert isinstance(outcome, Accepted) and outcome.verdict.tried == 2


def test_preflight_and_housekeeping(gate):
    check = Check.command("is 42", ["grep", "-q", "42", Path("answer")], track_tests=False)
    outcome = gate.preflight(Contract("Answer.", writable=["answer"], checks=[check]))
    assert outcome.reason is Reason.DRY_RUN and outcome.verdict.baseline[0].exit_code == 1
    assert gate.recover() is None
    assert gate.prune_log(before=1).dropped == 0, "only whole segments are dropped"
    assert gate.remove_old_runs(max_age=3600).runs == ()
    assert gate.remove_old_runs(max_bytes=0).runs == (outcome.run_id,)


def test_a_gate_keeps_its_places_when_the_current_directory_changes(workspace, contract, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    gate = kumiki.Gate(workspace.name, "state")
    monkeypatch.chdir(workspace)
    assert gate.run(contract, write_42).run_dir.is_relative_to(tmp_path / "state")


def test_a_catalog_is_served_to_the_agent_and_its_calls_are_in_the_gates_log(gate, contract, tmp_path):
    catalog = kumiki.Catalog()

    @catalog.tool
    async def answer() -> int:
        """Gives the answer."""
        return 42

    program = tmp_path / "claude"
    program.write_text(f"""#!{sys.executable}
import json, sys
sys.path.insert(0, {str(Path(__file__).parent)!r})
from support import call_over_http
if "--version" in sys.argv:
    sys.exit(print("1.2.3"))
file = next(word for word in sys.argv if word.startswith("--mcp-config=")).partition("=")[2]
server = json.load(open(file))["mcpServers"]["kumiki-catalog"]
reply = call_over_http(server["url"], "answer", {{}}, server["headers"]["Authorization"].split()[1])
open("answer", "w").write(str(reply["structuredContent"]["result"]))
print(json.dumps({{"type": "result", "subtype": "success", "is_error": False, "result": "Done."}}))
""")
    program.chmod(0o755)
    outcome = gate.run(contract, kumiki.Agent("claude", program=program), catalog=catalog)
    assert isinstance(outcome, Accepted), outcome
    assert [entry.result for entry in gate.log.entries(action="execute")] == ["started", "success"]


def test_every_option_reaches_the_contract():
    lists = [
        "new_tests",
        "test_files",
        "inline_tests",
        "runner_files",
        "hidden_files",
        "carry",
        "caches",
        "outputs",
        "writable",
    ]
    options = {name: [name] for name in lists} | {
        "hidden_paths": [Path("/hidden")], "expose": ["~/.npmrc"], "setup": ["make"], "pass_env": ["A"],
        "must_turn": ["t"], "env": {"B": "c"}, "require_new_test": True, "update_dependencies": True, "lend": False,
        "share_env": True, "allow_passing_baseline": True, "reset_tree": True, "feedback": False, "resume": False,
        "repeat": 2, "max_attempts": 5, "provider_retries": 4, "token_budget": 9, "confinement": "required",
        "isolation": "full", "pick": "smallest",
    }  # fmt: skip
    converted = {"attempt_timeout": 1.5, "time_budget": 7, "agent_network": ["a.test"], "check_network": "loopback"}
    check = {
        "timeout": 2, "hidden": True, "advisory": False, "dir": "d", "pass_codes": [3], "fail_codes": [4],
        "undecided_codes": [5], "track_tests": True, "test_ids": ["i"], "min_tests": 6, "tests_may_vanish": ["v"],
        "tolerate_failures": True, "canary": "own-run", "test_report": "r.xml",
    }  # fmt: skip
    assert {*options, *converted, "checks"} == set(ContractOptions.__annotations__)
    assert set(check) == set(CommandCheckOptions.__annotations__)

    contract = Contract("Task.", checks=[Check.command("c", ["true"], **check)], **options, **converted)
    written = json.loads(contract.to_json())
    for name, value in json.loads(json.dumps(options, default=str)).items():
        assert written[kumiki._json.camel_case(name)] == value
    assert (written["attemptTimeoutMs"], written["timeBudgetMs"]) == (1500, 7000)
    assert written["network"] == {"agent": {"allow": ["a.test"]}, "checks": "loopback"}
    assert written["checks"][0]["exitCodes"] == {"pass": [3], "fail": [4], "undecided": [5]}
    assert written["checks"][0]["tests"] == {
        "track": True, "ids": ["i"], "min": 6, "report": "r.xml", "mayVanish": ["v"], "tolerateFailures": True,
        "canary": "own-run",
    }  # fmt: skip
    assert Contract.from_json(contract.to_json()).digest == contract.digest


def test_an_amended_contract_file_is_still_kept_from_the_agent(gate, workspace):
    file = workspace / "contract.json"
    check = {"name": "is 42", "command": ["grep", "-q", "42", "answer"]}
    file.write_text(json.dumps({"task": "Answer.", "writable": ["**"], "checks": [check]}))
    outcome = gate.run(Contract.load(file, max_attempts=1), ["sh", "-c", "echo 42 | tee answer contract.json"])
    assert outcome.set_aside == (Path("contract.json"),)


@pytest.mark.parametrize(
    ("mistake", "error", "words"),
    [
        (lambda gate, it: it.amend(max_attempt=2), TypeError, "did you mean 'max_attempts'"),
        (lambda gate, it: it.amend(max_attempts=0), InvalidInputError, "maxAttempts"),
        (lambda gate, it: it.amend(writable="src"), InvalidInputError, "writable"),
        (lambda gate, it: it.amend(attempt_timeout=-1), InvalidInputError, "attempt_timeout"),
        (lambda gate, it: it.amend(checks=[["pytest"]]), TypeError, "Check.command"),
        (lambda gate, it: it.amend(checks=write_42), TypeError, "a list"),
        (lambda gate, it: Contract("Task."), InvalidInputError, "writable"),
        (lambda gate, it: Check.command("tests", "pytest -q"), TypeError, "list of words"),
        (lambda gate, it: gate.run(it, "./agent.sh"), InvalidInputError, "list of words"),
        (lambda gate, it: gate.run_parallel(it, kumiki.Agent("claude")), TypeError, "must be a list"),
        (lambda gate, it: gate.run_parallel(it, [write_42]), TypeError, "only programs"),
        (lambda gate, it: gate.run_parallel(it, []), InvalidInputError, "not 0"),
        (lambda gate, it: kumiki.Agent("claude", stall_timeout=float("inf")), InvalidInputError, "seconds"),
        (lambda gate, it: gate.run(it, []), InvalidInputError, "program"),
        (lambda gate, it: gate.run(it, write_42, on_progress=asyncio.sleep), TypeError, "plain function"),
        (lambda gate, it: gate.run("A task.", write_42), InvalidInputError, "tests"),
        (lambda gate, it: gate.reopen("nothing"), InvalidInputError, "no run"),
        (lambda gate, it: kumiki.Gate(gate.workspace, gate.workspace / "state"), InvalidInputError, "state"),
    ],
)
def test_a_mistake_is_named(gate, contract, mistake, error, words):
    with pytest.raises(error, match=words):
        mistake(gate, contract)
