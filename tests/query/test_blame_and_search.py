import json
import random

import pytest
from helpers.machine import write

from memsyncd.index.catalog import Files
from memsyncd.index.wordings import EVER, fold, matching
from memsyncd.notes.words import gist
from memsyncd.session import Session

pytestmark = pytest.mark.usefixtures("no_grace")


def found(machine, *arguments):
    return [hit["text"] for hit in machine.json("search", *arguments)]


def test_a_note_keeps_its_identity_through_rewording_and_moves(machine):
    other = machine.work / "CLAUDE.md"
    machine.record("- a\n")
    added = machine.record("- a\n- Stand-up is at 09:30\n")
    reworded = machine.record("- Stand-up is at 10:00\n- a\n")
    moved = machine.record("- Stand-up is at 10:00\n", other)
    machine.record("- a\n")
    (story,) = machine.json("blame", "stand-up")
    steps = [(step["what"], step["id"]) for step in story["history"]]
    assert steps == [("added", added), ("reworded", reworded), ("moved", moved)]
    assert machine.json("blame", other) == [story]
    assert "reworded: Stand-up is at [09:30 -> 10:00]" in machine.ok("blame", "09:30")


def test_blame_tells_repeated_lines_apart_and_covers_removed_notes(machine):
    first = machine.record("## Mon\n- tests pass\n- gone soon\n")
    second = machine.record("## Tue\n- tests pass\n\n## Mon\n- tests pass\n")
    assert [(note["line"], note["change"]) for note in machine.json("blame", machine.memory)] == [
        (2, second),
        (5, first),
    ]
    assert [step["what"] for step in machine.json("blame", "gone soon")[0]["history"]] == ["added", "removed"]
    assert first[:6] in machine.ok("blame", machine.memory)


def test_any_part_of_a_note_finds_just_the_notes_that_have_it(machine):
    chance = random.Random(1)
    pieces = ["ba", "Ra", "run", "ning", "é", "ß", "語", "™", "c++", "'s", "_", "7", '"', "*", " ", " ", " "]
    notes = {f"x {''.join(chance.choices(pieces, k=12))} y" for _ in range(300)}
    machine.record("".join(f"- {note}\n" for note in notes))
    session, folded = Session(machine.places), [gist(note).casefold() for note in notes]
    for note in folded:
        start = chance.randrange(len(note) - 1)
        part = fold(f"- {note[start : start + chance.randint(2, 14)]}")
        having = [each for each in folded if each == part] or [each for each in folded if part in each]
        assert sorted(each.folded for each in matching(session.index, f"- {part}", Files(), EVER)) == sorted(
            having
        )


def test_search_ranks_filters_and_covers_history(machine):
    long = "- Among many other things that we run in staging there is also a small Redis somewhere"
    machine.record(f"{long}\n- Redis caches sessions\n- Redis 5 is enough\n")
    machine.record(f"{long}\n- Redis caches sessions\n")
    write(machine.work / "memory/2020-03-01.md", "- Upgraded redis on the old box today\n")
    write(machine.home / ".claude/CLAUDE.md", "- Global rule about when to use Redis\n")
    assert found(machine, "redis")[::3] == ["- Redis caches sessions", long]
    assert found(machine, "caching session") == ["- Redis caches sessions"]
    assert found(machine, "redis", "--in", "claude") == ["- Global rule about when to use Redis"]
    assert found(machine, "redis", "--until", "2020-03-01") == ["- Upgraded redis on the old box today"]
    assert len(found(machine, "redis", "--since", "yesterday")) == 3
    assert found(machine, "enough") == []
    assert machine.json("search", "enough", "--history")[0]["state"] == "removed"


@pytest.mark.parametrize(
    ("query", "note"),
    [
        ("数据库", "项目使用数据库迁移"),
        ("迁移", "项目使用数据库迁移"),
        ("テスト", "毎回テストを実行する"),
        ("cafe", "Le café est prêt"),
        ("PRÊT", "Le café est prêt"),
        ("c++", "Prefers C++ here"),
        ("->", "Use a -> b"),
        ('say "hi', 'Never say "hi" OR NEAR(x)*'),
        ("NEAR(x)*", 'Never say "hi" OR NEAR(x)*'),
        ("100%", "Keep 100% coverage"),
    ],
)
def test_search_takes_any_script_and_any_punctuation(machine, query, note):
    machine.record(f"- {note}\n- 据库 数 in plain C with 100 things\n")
    assert [hit["text"] for hit in json.loads(machine.ok("search", "--json", "--", query))] == [f"- {note}"]
