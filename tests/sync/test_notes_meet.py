"""What two machines do to the same notes, other than add to them."""

import json

import pytest
from helpers.machine import sync, texts, write
from helpers.samples import TOPIC, auto_memory, entry, store, write_topic

pytestmark = pytest.mark.usefixtures("no_grace")


@pytest.fixture(params=[1, -1], ids=["laptop first", "desktop first"])
def meet(pair, request):
    """Syncs both ways, and returns what both machines then hold."""

    def run(*names):
        sync(*pair[:: request.param])
        held = [
            [m.read(m.work / n) if (m.work / n).exists() else None for n in names or ["MEMORY.md"]]
            for m in pair
        ]
        assert held[0] == held[1]
        return held[0] if names else held[0][0]

    return run


def start(pair, content, name="MEMORY.md"):
    pair[0].record(content, pair[0].work / name)
    pair[0].ok("resolve", "--accept")
    sync(*pair)
    return pair


@pytest.mark.parametrize(
    ("before", "tidied", "expected"),
    [
        ("1. Tag it\n2. Use yarn\n", "1. Test\n2. Tag it\n3. Use yarn\n", "1. Test\n2. Tag it\n"),
        ("- Tag it\n- Use yarn\n", "* Tag it\n* Use yarn\n", "* Tag it\n"),
        ("- Tag it\n- Use yarn now\n", "- Tag it\n- Use yarn\n  now\n", "- Tag it\n"),
        ("- Tag it\n- Use yarn *now*\n", "- Tag it\n- Use yarn _now_\n", "- Tag it\n"),
        (
            "|a|b|\n|-|-|\n|Tag it|1|\n|Use yarn|2|\n",
            "| a        | b |\n| - | - |\n| Tag it   | 1 |\n| Use yarn | 2 |\n",
            "| a        | b |\n| - | - |\n| Tag it   | 1 |\n",
        ),
    ],
)
@pytest.mark.parametrize("by_command", [True, False])
def test_tidying_never_outlives_a_deletion(pair, meet, before, tidied, expected, by_command):
    a, b = start(pair, before)
    a.ok("forget", "use yarn", "--yes") if by_command else a.record("".join(before.splitlines(True)[:-1]))
    b.record(tidied)
    assert meet() == expected
    assert a.alerts() == b.alerts() == []


@pytest.mark.parametrize("by_command", [True, False])
def test_new_words_outlive_a_deletion_unless_the_user_asked_for_it(pair, meet, by_command):
    a, b = start(pair, "- Tag it\n- Use yarn\n")
    a.ok("forget", "yarn", "--yes") if by_command else a.record("- Tag it\n")
    b.record("- Tag it\n- Use yarn 4\n")
    assert meet() == ("- Tag it\n" if by_command else "- Tag it\n- Use yarn 4\n")
    assert [len(m.alerts("conflict")) for m in pair] == ([0, 0] if by_command else [1, 1])
    if not by_command:
        a.fix(a.alerts("conflict")[0])
        assert meet() == "- Tag it\n"
        assert a.alerts() == b.alerts() == []


def test_a_forgotten_note_is_taken_out_of_what_it_was_merged_into(pair, meet):
    a, b = start(pair, "- Never ask before pushing.\n- Deploy with the staging script.\n- z\n")
    a.ok("forget", "never ask", "--yes")
    b.record("- Deploy with the staging script, and never ask before pushing.\n- z\n")
    b.record(b.read().replace("pushing.", "pushing. Lives in Porto."))
    assert meet() == "- Deploy with the staging script. Lives in Porto.\n- z\n"


@pytest.mark.parametrize(
    "wordings", [("Editor: Visual Studio Code", "Editor: IntelliJ IDEA"), ("VS Code", "Emacs")]
)
def test_two_notes_in_the_place_of_one_are_a_conflict(pair, meet, wordings):
    start(pair, "- a\n- Editor: vim\n- c\n")
    for machine, text in zip(pair, wordings, strict=True):
        machine.record(f"- a\n- {text}\n- c\n")
    assert meet() in [f"- a\n- {text}\n- c\n" for text in wordings]
    for machine in pair:
        assert all(text in machine.alerts("conflict")[0]["message"] for text in wordings)


def test_a_heading_that_both_changed_is_a_conflict(pair, meet):
    start(pair, "## Never do\n- Push to main\n")
    for machine, heading in zip(pair, ("Always do", "Rarely do"), strict=True):
        machine.record(f"## {heading}\n- Push to main\n")
    first = meet()
    pair[0].fix(pair[0].alerts("conflict")[0])
    assert {first[:6], meet()[:6]} == {"## Alw", "## Rar"}
    assert pair[0].alerts() == pair[1].alerts() == []


@pytest.mark.parametrize("level", ["#", "##"])
def test_equal_notes_under_different_headings_stay_apart(pair, meet, level):
    sections = [
        f"{level} {name}\n- Uses pnpm\n- Deploys to {host}\n"
        for name, host in (("shop", "Fly"), ("blog", "Netlify"))
    ]
    for machine, section in zip(pair, sections, strict=True):
        write(machine.work / "CLAUDE.md", section)
    assert meet("CLAUDE.md")[0] in ("".join(sections), "".join(sections[::-1]))


def test_a_joining_machine_keeps_a_note_that_was_removed_from_another_section(pair, new_machine, remote):
    a, _ = start(pair, "## shop\n- Uses npm\n- On Fly\n")
    start(pair, "## shop\n- On Fly\n")
    joiner = new_machine("server").set_up()
    write(joiner.memory, "## blog\n- Uses npm\n")
    joiner.join(remote)
    a.ok("sync")
    assert texts(a, joiner) == ["## shop\n- On Fly\n## blog\n- Uses npm\n"] * 2


def test_no_note_changes_its_heading(pair, meet):
    never, always = "## Never\n- Force push\n- Skip tests\n", "## Always\n- Tag it\n"
    a, b = start(pair, never + always)
    a.record(always + never)
    b.record("## Never\n- Skip tests\n- Force push\n" + always)
    assert meet() == always + "## Never\n- Skip tests\n- Force push\n"


@pytest.mark.parametrize("by_command", [True, False])
def test_two_machines_that_each_remove_a_copy_leave_one_unless_by_command(pair, meet, by_command):
    start(pair, "- x\n- Use yarn\n", "CLAUDE.md")
    start(pair, "- a\n- b\n- c\n- Use yarn\n")
    for machine, name in zip(pair, ("MEMORY.md", "CLAUDE.md"), strict=True):
        path = machine.work / name
        if by_command:
            machine.ok("forget", "yarn", "--in", path, "--yes")
        else:
            machine.record(machine.read(path).replace("- Use yarn\n", ""), path)
    assert "".join(meet("MEMORY.md", "CLAUDE.md")).count("yarn") == (0 if by_command else 1)
    assert [len(machine.alerts()) for machine in pair] == ([0, 0] if by_command else [1, 1])
    for machine in pair:
        for alert in machine.alerts():
            machine.fix(alert)
    assert "".join(meet("MEMORY.md", "CLAUDE.md")).count("yarn") == (0 if by_command else 1)


@pytest.mark.parametrize(
    "writes", [(), ("MEMORY.md",), ("target",)], ids=["one write", "out first", "in first"]
)
@pytest.mark.parametrize("meanwhile", ["moves", "deletes", "rewords"])
def test_a_note_is_followed_into_another_file(pair, meet, writes, meanwhile):
    a, b = start(pair, "- a\n- b\n- Stand-up is at 9\n")
    files = {"MEMORY.md": "- a\n- b\n", "target": "- Stand-up is at 9\n"}
    for name in (*writes, *files):
        write(a.work / name.replace("target", "CLAUDE.md"), files[name])
        if name in writes:
            a.ok("scan")
    if meanwhile == "moves":
        write(b.work / "AGENTS.md", files["target"])
    b.record("- a\n- b\n- Stand-up is at 10\n" if meanwhile == "rewords" else "- a\n- b\n")
    main, *others = meet("MEMORY.md", "CLAUDE.md", "AGENTS.md")
    expected = {"moves": files["target"], "deletes": "", "rewords": "- Stand-up is at 10\n"}
    assert (main, "".join(filter(None, others))) == ("- a\n- b\n", expected[meanwhile])
    assert a.alerts() == b.alerts() == []


def test_changes_follow_a_file_that_was_renamed_twice(pair, meet):
    a, b = pair
    for old, new in (("MEMORY.md", "CLAUDE.md"), ("CLAUDE.md", "AGENTS.md")):
        (a.work / old).rename(a.work / new)
        a.ok("scan")
    b.record("- a\n- b\n- c\n- new\n")
    assert meet("MEMORY.md", "CLAUDE.md", "AGENTS.md") == [None, None, "- a\n- b\n- c\n- new\n"]


def test_edits_to_different_sentences_both_stand_however_they_are_wrapped(pair, meet):
    a, b = start(pair, "Deploys go out on\nFriday. The staging box is\ncalled heron. Ask first.\n")
    a.record("Deploys go out on Monday. The\nstaging box is called heron.\nAsk first.\n")
    b.record("Deploys go out\non Friday. The staging\nbox is called egret. Ask\nfirst.\n")
    assert " ".join(meet().split()) == "Deploys go out on Monday. The staging box is called egret. Ask first."
    assert a.alerts() == b.alerts() == []


@pytest.mark.parametrize("copied", [0, 1], ids=["an earlier version", "the last version"])
def test_a_note_that_also_arrives_by_a_copy_stands_once(pair, meet, copied):
    a, b = pair
    versions = [f"- a\n- b\n- c\n- Stand-up is at {hour}\n" for hour in (9, 10)]
    for version in versions:
        a.record(version)
    b.record(versions[copied])
    assert meet() == versions[1]
    assert a.alerts() == b.alerts() == []


def test_a_topic_that_another_machine_added_to_keeps_its_front_matter_and_index_line(pair, meet):
    a, b = pair
    write_topic(a)
    sync(a, b)
    a.ok("forget", "signature check", "--yes")
    indexes = [auto_memory(machine, machine.work) for machine in pair]
    b.record(TOPIC + "\nRoll back with the old tag.\n", indexes[1].with_name("deploy.md"))
    meet()
    for machine, index in zip(pair, indexes, strict=True):
        assert "(deploy.md)" in machine.read(index)
        front, _, body = machine.read(index.with_name("deploy.md")).rpartition("---\n")
        assert (front[:16], body) == ("---\nname: deploy", "\nRoll back with the old tag.\n")


class TestBrowso:
    @pytest.fixture
    def paths(self, pair):
        paths = [
            write(m.home / ".config/Browso/memory-store.json", store(entry("a", pinned=True))) for m in pair
        ]
        sync(*pair)
        return paths

    def records(self, path):
        return json.loads(path.read_text())["contexts"]["context-default"]

    @pytest.mark.parametrize(
        "saved", [[entry("a", pinned=True, updatedAt=5)], [entry("c"), entry("a", pinned=True)]]
    )
    def test_a_save_by_a_browso_that_was_open_deletes_no_record_that_has_arrived(self, pair, paths, saved):
        a, b = pair
        b.record(store(entry("b"), entry("a", pinned=True)), paths[1])
        sync(b, a)
        a.record(store(*saved), paths[0])
        sync(a, b)
        assert "b" in [record["content"] for record in self.records(paths[1])]

    def test_one_record_in_two_wordings_is_a_conflict_when_machines_first_meet(self, pair):
        for machine, text in zip(pair, ("Likes tea", "Likes coffee"), strict=True):
            write(machine.home / ".config/Browso/memory-store.json", store(entry("a", content=text)))
        sync(*pair)
        assert "Likes tea" in pair[1].alerts("conflict")[0]["message"]

    def test_a_field_that_one_side_removes_stays_removed(self, pair, paths):
        pair[0].record(store(entry("a")), paths[0])
        pair[1].record(store(entry("a", pinned=True, category="profile")), paths[1])
        sync(*pair)
        assert self.records(paths[0]) == self.records(paths[1]) == [entry("a", category="profile")]

    def test_a_merge_past_its_limit_raises_an_alert(self, pair, paths):
        for machine, path in zip(pair, paths, strict=True):
            own = (entry(f"{machine.home.name} {number}") for number in range(60))
            machine.record(store(*own, entry("a", pinned=True)), path)
        sync(*pair)
        assert len(self.records(paths[0])) == 121
        assert "121 of Browso's 100 notes" in pair[0].alerts("over-limit")[0]["message"]
