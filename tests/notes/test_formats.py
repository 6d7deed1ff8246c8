import fcntl
import json
import os
import subprocess
from contextlib import suppress
from datetime import date, datetime

import pytest
from helpers.machine import MEMSYNC, wait_until, write
from helpers.samples import entry, store
from hypothesis import given
from hypothesis import strategies as st

from memsyncd.notes.format import NewNote
from memsyncd.notes.formats import FORMATS
from memsyncd.notes.merge import merge_file
from memsyncd.notes.policy import Policy

pytestmark = pytest.mark.usefixtures("no_grace")


RENDERERS = {
    "markdown": lambda names: "".join(f"- {name}\n" for name in names),
    "aiclaw": lambda names: "".join(f"- (2027-01-01) {name}\n" for name in names),
    "hermes": "\n§\n".join,
    "browso-memory": lambda names: store(*map(entry, names)),
}
WORDS = ["tea", "vim 9", "日本語", "Zoë's cat", "port=80", "<b>", "quickly"]
note_lists = st.lists(st.sampled_from(WORDS), unique=True, min_size=1)


@pytest.mark.parametrize("name", RENDERERS)
@given(note_lists, note_lists)
def test_properties_of_every_format(name, old, new):
    form = FORMATS[name]
    before, after = (RENDERERS[name](names).encode() for names in (old, new))
    assert len(form.notes(before)) == len(old)
    assert form.remove(before, []) == form.tidy(before) == before
    assert merge_file(form, after, after, before, Policy(undo=True))[0] == before
    assert merge_file(form, before, after, before, Policy())[0] == after
    grown = form.add(before, NewNote("one more", datetime.now()))
    assert form.remove(grown, [note for note in form.notes(grown) if "one more" in note.text]) == before
    merged = merge_file(form, before, grown, after, Policy())[0]
    assert sorted(n.words[-8:] for n in form.notes(merged)) == sorted(
        ["one more", *(n.words[-8:] for n in form.notes(after))]
    )


@pytest.fixture
def hermes(machine):
    return machine.home / ".hermes/memories/MEMORY.md"


def test_hermes_entries_are_written_exactly(machine, hermes):
    machine.record("first\n\nwith a gap\n§\nsecond", hermes)
    bad = machine.record("first\n\nwith a gap\n§\nsecond\n§\nbad", hermes)
    machine.ok("remember", "  third \n", "--in", "hermes")
    machine.ok("revert", bad)
    machine.ok("forget", "second", "--yes")
    assert machine.read(hermes) == "first\n\nwith a gap\n§\nthird"
    assert "split" in machine.refused("remember", "a\n§\nb", "--in", hermes)


def test_hermes_limit_is_in_characters_and_follows_its_settings(machine, hermes):
    machine.record("語" * 2190, hermes)
    assert "2,201 of Hermes's 2,200 characters" in machine.refused("remember", "12345678", "--in", hermes)
    write(
        machine.home / ".hermes/config.yaml", "memory:\n  # memory_char_limit: 1\n  memory_char_limit: 4000\n"
    )
    machine.ok("remember", "12345678", "--in", hermes)


def test_a_write_waits_for_hermess_own_lock(machine, hermes):
    machine.record("a", hermes)
    with open(f"{hermes}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        process = subprocess.Popen([*MEMSYNC, "remember", "c", "--in", hermes], env=machine.env)

        def has_the_lock_open():
            folder = f"/proc/{process.pid}/fd"
            with suppress(FileNotFoundError):
                return any(os.path.realpath(f"{folder}/{name}") == lock.name for name in os.listdir(folder))

        wait_until(has_the_lock_open)
        write(hermes, "a\n§\nb")
    assert process.wait(30) == 0
    assert machine.read(hermes) == "a\n§\nb\n§\nc"


@pytest.fixture
def browso(machine):
    return machine.home / ".config/Browso/memory-store.json"


def test_browso_is_reverted_by_record_and_says_to_quit_it(machine, browso):
    machine.record(store(entry("b"), entry("a")), browso)
    bad = machine.record(store(entry("bad"), entry("a")), browso)
    machine.record(store(entry("c"), entry("bad", updatedAt=9), entry("a")), browso)
    assert "Quit Browso first" in machine.ok("revert", bad)
    assert machine.read(browso) == store(entry("c"), entry("b"), entry("a"))


def test_browso_is_shown_by_profile_context_and_category(machine, browso):
    profiles = {"version": 1, "activeContextId": "c1", "profiles": [{"id": "p1", "name": "Work"}]}
    profiles["contexts"] = [{"id": "c1", "profileId": "p1", "name": "Research"}]
    write(browso.with_name("profiles-and-contexts.json"), json.dumps(profiles))
    write(browso.with_name("Cookies"), "private")
    machine.record(store(entry("a"), context="c1"), browso)
    machine.ok("remember", "b", "--in", "browso")
    sections = [note["section"] for note in machine.json("show", browso)["notes"]]
    assert sections == ["Work > Research > instruction", "Work > Research > preference"]
    assert machine.json("status")["files"] == 2


@pytest.mark.parametrize("legacy", [list, lambda pages: {"version": 1, "pages": pages}])
def test_a_change_in_a_legacy_shape_is_reverted_in_the_current_one(machine, browso, legacy):
    knowledge = browso.with_name("knowledge-store.json")
    first, second = ({"id": f"page-{n}", "url": f"https://example.com/{n}", "title": n} for n in "ab")
    machine.record(json.dumps(legacy([second, first])), knowledge)
    removal = machine.record(json.dumps(legacy([first])), knowledge)
    machine.record(store(first, context="c7"), knowledge)
    assert machine.json("log")[0]["files"][0]["added"] == []
    machine.ok("revert", removal)
    assert machine.read(knowledge) == store(second, first, context="c7")


@pytest.mark.parametrize("half", ["", '{"version": 2, "contexts": {"context-de', '{"version": 3}'])
def test_half_written_json_is_never_an_empty_store(machine, browso, half):
    whole = store(entry("c"), entry("b"), entry("a"))
    machine.record(whole, browso)
    machine.record(half, browso)
    assert machine.json("log")[0]["files"][0]["removed"] == []
    assert "half-written" in machine.refused("remember", "x", "--in", browso)
    (alert,) = machine.alerts()
    assert alert["kind"] == "unreadable"
    machine.fix(alert)
    assert (machine.read(browso), machine.alerts()) == (whole, [])


@pytest.mark.parametrize(
    "path", [".letta/agents/a1/memory/system/persona.md", ".codex/memories/raw_memories.md"]
)
def test_generated_files_are_history_only(machine, path):
    machine.record("- a\n", machine.home / path)
    change = machine.record("- a\n- b\n", machine.home / path)
    assert "only keeps the history" in machine.refused("revert", change)


def test_rule_files_are_found(machine):
    paths = {
        *(
            "work/.cursor/rules/a/b.mdc",
            "work/.cursorrules",
            "work/.windsurf/rules/a.md",
            "work/.clinerules/a.txt",
        ),
        *(
            "work/memory-bank/progress.md",
            "work/.github/copilot-instructions.md",
            ".config/opencode/AGENTS.md",
        ),
        *(".copilot/instructions/a.instructions.md", ".codeium/windsurf/memories/global_rules.md"),
        *("Documents/Cline/Rules/a.md", ".hermes/profiles/x/memories/USER.md"),
    }
    for path in (*paths, "work/.cursor/mcp.json", ".hermes/.env", ".copilot/config.json"):
        write(machine.home / path, "- a\n")
    assert (machine.recorded(), machine.alerts()) == (paths, [])


def test_openclaw_metadata_goes_with_its_bullet(machine):
    kept = "<!-- observed: 2027-01-01 | status: active -->\n- Likes tea\n"
    machine.record(f"{kept}<!-- observed: 2027-01-02 | status: active -->\n- Lives on Mars\n")
    machine.ok("forget", "mars", "--yes")
    assert machine.read() == kept


class TestAIClaw:
    @pytest.fixture
    def path(self, machine):
        return machine.work / ".aiclaw/memory.md"

    def test_a_missing_file_is_absent_and_no_error(self, machine, path):
        assert "is missing" in machine.ok("show", path)
        assert machine.json("show", path)["notes"] == []

    def test_a_first_note_creates_the_folder_and_a_dated_bullet(self, machine, path):
        machine.ok("remember", "<b>likes</b> tea", "--in", path)
        assert machine.read(path) == f"- ({date.today()}) <b>likes</b> tea\n"
        assert "already" in machine.ok("remember", "<b>Likes</b>  tea", "--in", path)

    def test_its_notes_run_to_the_next_bullet(self, machine, path):
        content = "# Memory\r\n\r\n- (2027-01-01) one\r\n  more\r\n\r\nunindented\r\n- two"
        machine.record(content, path)
        assert [note["line"] for note in machine.json("show", path)["notes"]] == [3, 7]
        assert machine.run("show", path, "--raw").stdout_bytes == content.encode()

    def test_the_limit_is_in_bytes(self, machine, path):
        assert machine.edit(path, "中" * 10922 + "ab").exit_code == 0
        result = machine.edit(path, "中" * 10923)
        assert "32,769 of AIClaw's 32,768 bytes" in result.stderr
        assert path.stat().st_size == 32768

    @pytest.mark.parametrize(("content", "cause"), [(b"- a\0\n", "NUL"), (b"- \xff\n", "UTF-8")])
    def test_what_it_cannot_read_is_refused_and_reported(self, machine, path, content, cause):
        assert cause in machine.edit(path, content).stderr
        assert not path.exists()
        write(path, content)
        assert cause in machine.alerts("unreadable")[0]["message"]

    def test_an_oversize_file_can_be_shrunk_and_restored(self, machine, path):
        big = machine.record(f"- {'a' * 600_000}\n- b\n", path)
        machine.refused("remember", "c", "--in", path)
        assert machine.edit(path, f"- {'a' * 40_000}\n").exit_code == 0
        machine.ok("restore", path, "--at", big)
        assert path.stat().st_size > 600_000

    def test_saving_nothing_leaves_an_empty_file(self, machine, path):
        machine.record("- a\n", path)
        machine.edit(path, "")
        assert machine.read(path) == ""

    def test_a_protected_place_is_refused_even_if_absent(self, machine, path):
        path.parent.symlink_to(machine.home / ".ssh")
        assert "protected" in machine.refused("remember", "a", "--in", path)
        assert not (machine.home / ".ssh").exists()

    @pytest.mark.parametrize("make", [os.mkfifo, os.mkdir])
    def test_what_is_not_a_file_is_an_error_and_never_empty(self, machine, path, make):
        path.parent.mkdir()
        make(path)
        assert machine.edit(path, "- a\n").exit_code == 1
        assert " is a " in machine.refused("show", path)
