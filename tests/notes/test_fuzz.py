"""Whatever the bytes of a file or of a remote's commit, the answer is a result or a clear refusal."""

import json
import random
import subprocess
from contextlib import suppress
from datetime import datetime

import pytest
from helpers.machine import LONG
from helpers.samples import PIECES
from hypothesis import example, given
from hypothesis import strategies as st

from memsyncd.agents import contexts, jsonc
from memsyncd.errors import MemsyncError
from memsyncd.notes import secrets, typed
from memsyncd.notes.distilling import distil
from memsyncd.notes.format import NewNote
from memsyncd.notes.formats import FORMATS
from memsyncd.notes.joining import join
from memsyncd.notes.marking import stretches
from memsyncd.notes.merge import merge_file
from memsyncd.notes.page import Page
from memsyncd.notes.policy import Policy, Winner

KEYS = st.sampled_from(["id", "version", "contexts", "pages", "profiles", "content", "category", "c", ""])
VALUES = st.recursive(
    st.none() | st.integers(0, 2) | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
)
RECORDS = st.lists(
    st.fixed_dictionaries({"id": st.sampled_from("abc")}, optional={"content": VALUES}), max_size=3
)
STORES = RECORDS | st.fixed_dictionaries({"version": st.just(2), "contexts": st.dictionaries(KEYS, RECORDS)})
JSON = (STORES | VALUES).map(lambda value: json.dumps(value).encode())
ENCODED = [piece if isinstance(piece, bytes) else piece.encode() for piece in PIECES]
TEXT = st.lists(st.sampled_from([*ENCODED, "\n§\n".encode(), b"- a\n"]) | st.binary(max_size=3)).map(b"".join)
TYPED = TEXT.map(lambda content: content.decode(errors="replace").replace("\0", ""))
POLICIES = st.builds(
    Policy()._replace, undo=st.booleans(), winner=st.sampled_from(Winner), theirs_first=st.booleans()
)


def contents(form):
    return JSON if form.startswith("browso") else TEXT


@pytest.mark.parametrize("name", FORMATS)
@given(data=st.data())
def test_any_bytes_can_be_read_added_to_and_taken_from(name, data):
    form, content = FORMATS[name], data.draw(contents(name))
    secrets.find(content)
    with suppress(MemsyncError):
        notes = [note for note in form.notes(content) if not note.is_frame]
        added = form.add(form.closed(content), NewNote("a zebra", datetime.now()))
        assert any("a zebra" in note.text for note in form.notes(added))
        assert name not in ("markdown", "aiclaw") or added.startswith(content)
        if notes:
            note = data.draw(st.sampled_from(notes))
            form.notes(form.remove(content, [note]) or added)
            form.notes(form.refresh(content, note, NewNote("", datetime.now(), category="profile")))


@pytest.mark.parametrize("name", FORMATS)
@given(data=st.data(), policy=POLICIES)
def test_any_three_versions_merge_into_one_that_can_be_read(name, data, policy):
    form, (base, ours, theirs) = FORMATS[name], (data.draw(contents(name)) for _ in range(3))
    try:
        form.notes(base), form.notes(ours)
        form.notes(theirs)
    except MemsyncError:
        return
    results = [merge_file(form, base, ours, theirs, policy)[0], join(form, ours, theirs)[0]]
    for merged in filter(None, results):
        form.notes(merged)


@given(TYPED, TYPED)
def test_any_text_can_be_marked_distilled_flushed_and_saved_as_a_page(first, second):
    pieces = list(stretches(first, second))
    assert "".join(kept + was for kept, was, _ in pieces) == first
    assert "".join(kept + now for kept, _, now in pieces) == second
    assert all(note for note, _ in distil(first))
    assert contexts.listed(first.encode())
    flushed = "".join(text for text, _ in typed.pieces(first))
    assert all(word in flushed for word in first.split() if word.isalnum())
    page = Page("https://example.com", "T", *(typed.clean(text).strip() for text in (first, second, first)))
    assert Page.parse(page.dump()) == page


@given(st.dictionaries(st.text(), VALUES), st.sampled_from([None, 2, "\t"]), VALUES)
@example({"url": "https://example.com"}, None, None)
def test_a_member_can_be_added_to_any_settings_and_taken_out_again(settings, indent, value):
    text = json.dumps(settings, indent=indent)
    added = jsonc.append(text, [], "a new name", value)
    assert jsonc.loads(added) == settings | {"a new name": value}
    assert jsonc.remove(added, ["a new name"]) == text


def store(remote, kind, content):
    command = ["git", "--git-dir", remote, "hash-object", "-w", "--stdin", "--literally", "-t", kind]
    return subprocess.run(command, input=content, capture_output=True, check=True).stdout.strip()


def odd_tree(remote, chance, depth=0):
    names = [
        b"MEMORY.md",
        b"memory",
        b"x.md",
        b"..",
        b".",
        b".git",
        b"%2E%2E",
        b"%2F",
        b"%00",
        b"\xff.md",
        b"@saved",
    ]
    entries = {}
    for name in chance.sample(names, chance.randint(1, 4)):
        mode = chance.choice([b"100644", b"100644", b"40000", b"40000", b"120000", b"160000", b"100755"])
        is_folder = mode == b"40000" and depth < 2
        content = chance.choice([b"", b"- new\n", b"\0\xff", b"```", b"../../escaped.md"])
        oid = odd_tree(remote, chance, depth + 1) if is_folder else store(remote, "blob", content)
        entries[name + b"/" * (mode == b"40000")] = b"%s %s\0%s" % (mode, name, bytes.fromhex(oid.decode()))
    return store(remote, "tree", b"".join(entry for _, entry in sorted(entries.items())))


@pytest.mark.parametrize("seed", range(300 if LONG else 12))
def test_any_commit_on_the_remote_is_taken_or_refused_and_harms_nothing(pair, remote, seed):
    (laptop, _), chance = pair, random.Random(seed)

    def git(*arguments):
        return subprocess.run(
            ["git", "--git-dir", remote, *arguments], capture_output=True, check=True
        ).stdout

    tip, scope = git("rev-parse", "shared").strip(), git("ls-tree", "-d", "shared").split()
    tree = git("cat-file", "tree", "shared^{tree}")
    tree = tree.replace(bytes.fromhex(scope[2].decode()), bytes.fromhex(odd_tree(remote, chance).decode()))
    names = [
        b"Change-Id",
        b"Origin",
        b"Machine",
        b"Action",
        b"Agent",
        b"Undoes",
        b"Witness",
        b"Erased",
        b"Purged",
    ]
    values = [
        b"",
        b"\x1b[2J",
        b"\xff",
        b"a" * 32,
        b"a" * 40,
        b"x\rOrigin: memsync",
        b"first",
        b"a" * 32 + b" 0 9 x",
    ]
    trailers = b"".join(b"%s: %s\n" % (name, chance.choice(values)) for name in chance.sample(names, 5))
    who = b"x <x> " + chance.choice(
        [b"0 +0000", b"1800000000 +9999", b"99999999999999 -0100", b"1800000000 +0100"]
    )
    tree = store(remote, "tree", tree)
    commit = b"tree %s\nparent %s\nauthor %s\ncommitter %s\n\nx\n\n%s" % (tree, tip, who, who, trailers)
    (remote / "refs/heads/shared").write_bytes(store(remote, "commit", commit) + b"\n")
    outside = set(laptop.home.parent.rglob("*.md"))
    result = laptop.run("sync")
    assert result.exit_code == 0 or "Hint: " in result.stderr
    assert laptop.versions()[0] == "- a\n- b\n- c\n"
    assert "\x1b" not in laptop.ok("log", "-p")
    assert all(laptop.work in path.parents for path in set(laptop.home.parent.rglob("*.md")) - outside)
    assert not any(path.is_symlink() for path in laptop.work.rglob("*"))
    laptop.record("- recording goes on\n", laptop.work / "CLAUDE.md")
    laptop.git("fsck", "--strict")
