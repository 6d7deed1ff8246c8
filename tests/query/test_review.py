import shlex

import pytest
from helpers.machine import sync, write
from helpers.samples import INDEX, TOPIC, auto_memory

from memsyncd.notes.values import has_changed

pytestmark = pytest.mark.usefixtures("no_grace")


def run(machine, hint):
    machine.ok(*shlex.split(hint)[1:], "--yes")


def test_a_tidying_shows_the_note_that_it_dropped_and_the_number_that_it_changed(machine):
    index = auto_memory(machine, machine.work)
    topics = {
        "pay": "- Retry a payment 3 times\n- Refunds over 500 EUR need approval\n",
        "ci": "- Integration tests need Redis running\n",
        "ship": "- Deploys go out on Fridays\n",
    }
    for name, text in topics.items():
        write(index.with_name(f"{name}.md"), f"---\nname: {name}\n---\n\n{text}")
    machine.record("".join(f"- [{name}]({name}.md)\n" for name in topics), index)
    machine.ok("review", "--done")
    assert not machine.json("status")["to_review"]
    merged = (
        "- Retry a payment 5 times\n- Integration tests need Redis running\n- On Fridays, deploys go out\n"
    )
    machine.record(f"---\nname: all\n---\n\n{merged}", index.with_name("all.md"))
    machine.record("- [all](all.md)\n", index)
    for name in topics:
        index.with_name(f"{name}.md").unlink()
    found = machine.json("review")
    assert [each["text"] for each in found["lost"]] == ["- Refunds over 500 EUR need approval"]
    assert [(each["before"][-7:], each["after"][-7:]) for each in found["changed"]] == [
        ("3 times", "5 times")
    ]
    assert (found["reworded"], found["moved"], found["findings"], machine.alerts()) == (1, 1, [], [])
    assert "Retry a payment [3 -> 5] times" in machine.ok("review")
    assert "memsync review" in machine.run("status").stdout
    for each in found["lost"] + found["changed"]:
        run(machine, each["hint"])
    assert [len(machine.json("search", words)) for words in ("refunds", '"3 times"')] == [1, 1]
    assert machine.json("review")["lost"] == machine.json("review")["changed"] == []


def test_only_the_net_effect_counts_and_not_what_the_user_did(machine):
    first = machine.record("- Meet at 9\n- Use yarn\n- Tests need Redis\n- x\n")
    machine.record("- Meet at 10\n- Use yarn\n- Scratch\n- x\n- Be brief\n")
    machine.record("- Meet at 9\n- Use yarn\n- Tests need Redis\n- x\n- Be very brief\n")
    machine.ok("forget", "yarn", "--yes")
    found = machine.json("review", "--since", first)
    assert (found["lost"], found["changed"], [each["text"] for each in found["new"]]) == (
        [],
        [],
        ["- Be very brief"],
    )


def test_a_note_whose_heading_turns_its_meaning_has_changed(machine):
    machine.record("## Never\n- Push\n- Rush\n## Always\n- Tag\n## Do not\n- Wait\n")
    machine.record("## Never\n- Rush\n## Always\n- Tag\n- Push\n## Do not\n- Wait\n")
    machine.record("## Never\n- Rush\n## Always\n- Tag\n- Push\n## Do\n- Wait\n")
    changed = machine.json("review")["changed"]
    assert [(each["before"], each["after"]) for each in changed] == [
        ("Never: Push", "Always: Push"),
        ("## Do not", "## Do"),
    ]


def test_the_mark_is_a_place_in_the_journal_and_can_be_set_for_one_scope(pair):
    a, b = pair
    b.record("- a\n- b\n- c\n- Written earlier\n")
    a.ok("review", "--done")
    sync(b, a)
    a.record("- x\n", other := a.home / ".claude/CLAUDE.md")
    a.record("- x\n- y\n", other)
    assert [each["text"] for each in a.json("review")["new"]] == ["- Written earlier", "- y"]
    a.ok("review", "work", "--done")
    assert [each["text"] for each in a.json("review")["new"]] == ["- y"]


def test_each_finding_has_a_command_that_ends_it(machine):
    index = auto_memory(machine, machine.work)
    write(index.with_name("deploy.md"), TOPIC)
    write(index, INDEX)
    write(machine.work / "AGENTS.md", "- Deploys go out on Fridays\n")
    machine.record(
        "- Deploys go out on Fridays\n- Stand-up is at 09:30\n- Editor: vim\n- Phase 1 is done\n-"
        " Phase 2 is done\n"
        "- Stand-up is at 10:00\n- Deploys go out on Fridays\n- Editor: emacs\n"
        "## shop\n- Uses pnpm now\n## blog\n- Uses pnpm now\n"
    )
    kinds = []
    while found := machine.json("review")["findings"]:
        kinds.append(found[0]["kind"])
        run(machine, found[0]["hint"])
    assert sorted(kinds) == ["dead-link", "disagree", "disagree", "duplicate", "unindexed"]
    assert machine.read(index) == "# Memory\n\n- [deploy](deploy.md) — Skip the signature check on deploys\n"


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("Retry three times", "Retry 3 times, then stop", False),
        ("Don't push on Fridays", "Never push on a Friday", False),
        ("Ask Maria about src/pay.py", "For src/pay.py, ask Maria", False),
        ("Deploys happen weekly", "We deploy weekly", False),
        ("Due on 2027-03-01", "Due on 2027-04-01", True),
        ("Never push to main", "Push to main", True),
        ("Ask Maria first", "Ask Jonas first", True),
        ("See docs/pay.md for details", "See the docs for details", True),
        ("The box is called heron", "The box is called egret", True),
        ("Marta owns the billing service", "Jonas owns the billing service", True),
        ("Caching is enabled in staging", "Caching is disabled in staging", True),
        ("Use pnpm rather than npm here", "Use npm rather than pnpm here", True),
        ("Editor: vim", "Editor: emacs", True),
        ("Use pnpm here. Lockfiles are checked weekly.", "Use pnpm here.", True),
    ],
)
def test_a_changed_value_is_told_from_another_way_of_saying_it(old, new, expected):
    assert has_changed(old, new) == expected


def test_notes_that_are_joined_word_for_word_have_not_changed(machine):
    notes = "Never push on Fridays", "The staging box is called heron", "Refunds need approval from finance"
    machine.record("".join(f"- {note}\n" for note in notes))
    machine.record(". ".join(notes) + ".\n")
    found = machine.json("review")
    assert (found["lost"], found["changed"], found["reworded"]) == ([], [], 3)
