import os
from pathlib import Path

import pytest
from helpers.agent_client import connected
from helpers.machine import write

MODEL = os.environ.get("MEMSYNC_TEST_MODEL")
NOTES = "- The user is allergic to peanuts\n- Deploys go out on Tuesdays\n- The cat is called Biscuit\n"


def found(machine, query):
    return [hit["text"] for hit in machine.json("search", query)]


def test_with_a_broken_model_or_none_search_is_by_words(machine):
    machine.record(NOTES)
    machine.refused("agent", "model", machine.work)
    assert not os.path.exists(machine.places.model)
    write(Path(machine.places.model, "model.onnx"), "broken")
    assert (found(machine, "food intolerance"), found(machine, "peanut")) == ([], [NOTES.splitlines()[0]])


@pytest.mark.skipif(not MODEL, reason="MEMSYNC_TEST_MODEL names no embedding model")
def test_search_by_meaning_keeps_to_its_audience_and_forgets_with_a_purge(machine):
    machine.record(NOTES)
    assert "3 notes" in machine.ok("agent", "model", MODEL)
    assert found(machine, "food intolerance")[0] == "- The user is allergic to peanuts"
    machine.record(NOTES + "- The car needs new tyres\n")
    assert found(machine, "vehicle maintenance")[0] == "- The car needs new tyres"
    with connected(machine, "group") as agent:
        assert agent.ok("search", query="food intolerance") == {"results": []}
    with connected(machine, "private") as agent:
        for note, query in (
            ("The violin needs tuning", "musical instrument"),
            ("It snows", "winter weather"),
        ):
            agent.ok("remember", text=note)
            assert agent.ok("search", query=query)["results"][0]["snippet"] == f"- {note}"
    machine.ok("purge", "allergic to peanuts", "--yes")
    assert not os.path.exists(machine.places.file("vectors.db"))
    machine.ok("agent", "model", "--remove")
    assert found(machine, "vehicle maintenance") == []
