import asyncio

import pytest
from kumiki.agent import AgentOptions, EventType, KillLevel, TurnStatus

import kumiki
from kumiki import Agent, Permissions


def test_a_turn_gives_its_text_and_events_and_is_logged(project, tmp_path):
    events = []
    with kumiki.Log(tmp_path / "log") as log:
        turn = Agent("claude").invoke("Hello.", dir=project, on_event=events.append, log=log, timeout=100)
        assert [entry.result for entry in log] == ["started", "success"]
    assert (turn.status, turn.text, turn.session_id) == (TurnStatus.COMPLETED, "Done.", "s1")
    assert events[-1].type is EventType.END
    assert "a - b" in (project / "calc.py").read_text(), "outside the gate, a CLI may edit only when allowed to"
    with pytest.raises(TypeError):
        bool(turn)

    Agent("claude", allow_edits=True).invoke("Mend it.", dir=project)
    assert "a + b" in (project / "calc.py").read_text()


def test_a_prompt_stays_text():
    prompt = "$(touch x); `y` 'é' \"\n"
    assert asyncio.run(Agent.command(["cat"]).invoke_async(prompt)).text.strip() == prompt.strip()


def test_detection_is_true_only_for_what_is_there(project):
    assert Agent("claude").detect().version == "1.2.3"
    assert not Agent("claude", program=project / "missing").detect()


def test_every_option_is_taken(project):
    options = {
        "model": "m", "args": ["--flag"], "program": project / "p", "env": {"A": "b", "C": None}, "env_allow": ["PATH"],
        "stall_timeout": 1.5, "prompt_via": "argument", "output_format": "events", "capture_limit": 9999,
        "journal_prompt": True, "permissions": Permissions(edit=True, own_tools=["WebFetch"]),
        "accept_losses": ["configured-directories", "read-only-commands"], "mcp_servers": {"s": {"command": "true"}},
    }  # fmt: skip
    assert set(options) == set(AgentOptions.__annotations__)
    turn = Agent("claude", **options).invoke("Hello.", dry_run=True)
    assert turn.status is TurnStatus.DRY_RUN and turn.command[0] == str(project / "p")
    assert "--flag" in turn.command and "WebFetch" in " ".join(turn.command)


def test_a_kill_switch_can_be_pulled_through_its_directory(tmp_path):
    switch = kumiki.KillSwitch(watch=tmp_path)
    assert switch.level is None
    (tmp_path / "abort").write_text("wrong branch")
    assert (switch.level, switch.reason) == (KillLevel.ABORT, "wrong branch")
    assert Agent.command(["true"]).invoke("", kill_switch=switch).status is TurnStatus.ABORTED
