import os
import subprocess
from datetime import date
from pathlib import Path

import pytest
from benchmark.serving import Wire
from helpers.agent_client import connected
from helpers.machine import MEMSYNC, write

TODAY = f"memory/{date.today()}.md"


def test_a_client_drives_every_tool(watched):
    write(watched.work / "memory/2026-03-01.md", "- 09:15: Tests need Redis.\n- Lunch was late\n")
    watched.ok("scan")
    with connected(watched, "private", "--agent", "helper") as agent:
        assert len(agent.tools()) == 10
        assert "memory_flush" in agent.client.instructions
        assert agent.ok("remember", text="Deploy on\nTuesdays", category="workflow")["path"] == "MEMORY.md"
        assert agent.ok("remember", text="deploy  on tuesdays")["refreshed"]
        assert agent.ok("remember", text="Hello. I prefer tabs.", distill=True, scope="global")["added"] == [
            "[preference] User prefers tabs"
        ]
        assert agent.ok("flush", notes="Tests need Redis\nThe cache is cold")["path"] == TODAY
        assert agent.ok("search", query="when do we deploy?")["results"] == [
            {"path": "MEMORY.md", "startLine": 2, "endLine": 3, "source": "long-term memory"}
            | {"snippet": "- [workflow] Deploy on\n  Tuesdays", "date": str(date.today())}
        ]
        dated = agent.ok("search", query="redis", until="2026-03-01")["results"]
        assert [hit["path"] for hit in dated] == ["memory/2026-03-01.md"]
        got = agent.ok("get", path="MEMORY.md", lines=1, **{"from": 2})
        assert (got["text"], got["nextFrom"]) == ("- [workflow] Deploy on", 3)
        assert agent.ok("get", path="@global/MEMORY.md")["text"] == "- [preference] User prefers tabs"
        assert agent.ok("get", path="memory/2020-01-01.md")["status"] == "not found"
        assert agent.ok("promote")["candidates"][0]["days"] == ["2026-03-01", str(date.today())]
        agent.ok("promote", notes=["need redis"])
        story = agent.ok("history", note="need redis", path="MEMORY.md")["notes"][0]
        assert [step["path"] for step in story] == ["memory/2026-03-01.md", TODAY, "MEMORY.md"]
        agent.ok("save_page", url="https://example.com/a", title="Backoff", text="Double the delay.")
        assert "Double the delay." in agent.ok("context", query="delay")
        assert "several notes" in agent.refused("forget", text="redis")
        change = agent.ok("forget", text="tuesdays")["change"]
        assert "Tuesdays" not in watched.read()
        assert agent.ok("history", limit=1)["changes"][0]["change"] == change
        agent.ok("revert", change=change)
        assert "lines" in agent.refused("get", path="MEMORY.md", lines=-1)
    assert watched.read() == "- a\n- [workflow] Deploy on\n  Tuesdays\n- Tests need Redis\n"
    assert watched.json("log")[0]["agent"] == "helper"
    assert "by helper" in watched.ok("log", "-n", 1)


@pytest.fixture
def secrets(machine, no_grace):
    """Whatever must stay private says "zebra". Returns the context Home / Zebraplans."""
    machine.ok("agent", "contexts", "add", "Zebrahome / Zebraplans", "--purpose", "zebra purpose")
    machine.ok("agent", "contexts", "add", "Work / Team")
    machine.ok("agent", "contexts", "switch", "Zebraplans")
    for place in ("Zebrahome / Zebraplans", "work"):
        machine.ok("remember", "common zebra long-term", "--in", place)
        machine.ok("agent", "save", "https://zebra.example/", "--in", place, input="common zebra page")
    context = Path(machine.places.memory, "contexts/zebrahome-zebraplans")
    for root in (context, machine.work):
        machine.record("# zebra\n- common zebra removed\n- common shared <!-- zebra -->\n", root / TODAY)
        machine.record("# notes\n- common shared\n", root / TODAY)
        write(root / "memory/2026-01-01-0930.md", "common zebra chat\n")
        write(root / "memory/topics/2026-01-01.md", "common zebra topic\n")
        (root / "memory/2026-01-02.md").symlink_to("../MEMORY.md")
        (root / "memory/2026-01-03.md").symlink_to(write(machine.home / f"{root.name}.md", "common zebra\n"))
        os.link(write(machine.home / f"hard-{root.name}.md", "common zebra\n"), root / "memory/2026-01-04.md")
    machine.ok("scan")
    return context


def everything_it_can_get(agent, machine, context):
    names = ["MEMORY.md", "archive.md", "memory/2026-01-01-0930.md", "memory/topics/2026-01-01.md"]
    names += [f"memory/2026-01-0{day}.md" for day in (2, 3, 4)] + ["memory/../MEMORY.md", "contexts.md"]
    names += ["@global/MEMORY.md", "@global/contexts.md", "@global/../contexts.md", str(machine.memory)]
    names += [f"../{context.name}/MEMORY.md", f"{context}/MEMORY.md", "~/work/MEMORY.md", "", "\0", TODAY]
    calls = [("context", {}), ("context", {"query": "common"}), ("promote", {}), ("history", {})]
    calls += [("search", {"query": query, "maxResults": 50}) for query in ("common", "zebra", "zeb", "*")]
    calls += [
        ("search", {"query": "common", "audience": "private"}),
        ("search", {"query": "a", "since": "?"}),
    ]
    calls += [(tool, {"path": name}) for tool in ("get", "history") for name in names]
    calls += [(tool, {"note": "common"}) for tool in ("history", "revert")]
    calls += [("forget", {"text": "common"}), ("promote", {"notes": ["common"]})]
    calls += [("revert", {"change": change["id"]}) for change in machine.json("log")]
    calls += [("remember", {"text": "mine"}), ("flush", {"notes": "mine"}), ("flush", {"notes": ""})]
    calls += [("save_page", {"url": "https://example.com", "title": "t", "text": "mine"}), ("purge", {})]
    answers = [agent.call(tool, **arguments)[1] for tool, arguments in calls]
    return [text for text in answers if not text.startswith('{"path": "') or "not found" not in text]


@pytest.mark.parametrize("place", ["work", "Zebrahome / Zebraplans"])
def test_a_group_gets_no_private_text_from_any_tool(machine, secrets, place):
    machine.ok("remember", "common zebra global", "--in", "global")
    before = len(machine.json("log"))
    with connected(machine, "group", "--in", place) as agent:
        assert set(agent.tools()) == {"memory_context", "memory_search", "memory_get", "memory_flush"}
        answers = "\n".join([agent.client.instructions, *everything_it_can_get(agent, machine, secrets)])
        assert agent.ok("search", query="zebra") == {"results": []}
        for root in (machine.work, secrets):
            (root / TODAY).unlink()
            (root / TODAY).symlink_to("../MEMORY.md")
        answers += agent.refused("flush", notes="mine") + agent.ok("context")
    assert "common shared" in answers
    assert "zebra" not in answers.lower()
    assert str(machine.home) not in answers
    assert len([c for c in machine.json("log")[:-before] if c["origin"] == "memsync"]) == 1
    assert "zebra" not in machine.ok("agent", "context", "--audience", "group", "--in", place).lower()


def test_another_context_gets_no_private_text_from_any_tool(machine, secrets):
    machine.ok("remember", "common moved", "--in", "work")
    machine.ok("move", "common moved", "--to", "Work / Team")
    (secrets.parent / "work-team/archive.md").symlink_to(machine.memory)
    private = [machine.read(path) for path in (machine.memory, secrets / "MEMORY.md")]
    with connected(machine, "private", "--in", "Work / Team") as agent:
        answers = "\n".join(everything_it_can_get(agent, machine, secrets))
    assert "common moved" in answers
    assert "zebra" not in answers.lower()
    assert private == [machine.read(path) for path in (machine.memory, secrets / "MEMORY.md")]


def test_a_running_server_sees_outside_edits_a_purge_and_the_off_switch(watched):
    with connected(watched, "private") as agent:
        assert not agent.ok("search", query="kiwi")["results"]
        write(watched.memory, "- a\n- The kiwi is ripe\n")
        watched.wait_for("- a\n- The kiwi is ripe\n")
        assert agent.ok("search", query="kiwi")["results"][0]["startLine"] == 2
        watched.ok("purge", "kiwi is ripe", "--yes")
        assert "kiwi" not in str(agent.ok("history"))
        write(watched.config, watched.read(watched.config) + "\n[memory]\nenabled = false\n")
        assert "turned off" in agent.refused("remember", text="x")


def test_an_agent_that_undoes_the_users_work_raises_alerts(machine):
    machine.record("- use yarn\n")
    many = machine.record("- use yarn\n- one\n- second note\n- third note\n- the fourth\n")
    machine.ok("forget", "use yarn", "--yes")
    with connected(machine, "private") as agent:
        agent.ok("remember", text="Use yarn")
        agent.ok("revert", change=many)
    assert {alert["kind"] for alert in machine.alerts()} == {"wipe", "returned"}


def test_a_server_that_is_stopped_straight_after_a_write_leaves_nothing_behind(machine):
    machine.record("- a\n")
    command = [*MEMSYNC, "agent", "mcp", "--audience", "private", "--in", "work"]
    with subprocess.Popen(command, env=machine.env, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        Wire(server).time("remember", text="b")
        server.terminate()
        assert server.wait(30) == 0
    assert (list(machine.work.iterdir()), machine.read()) == ([machine.memory], "- a\n- b\n")
