import html
import re

import pytest
from helpers.machine import write
from helpers.page_server import served
from hypothesis import given
from hypothesis import strategies as st

from memsyncd.notes.typed import for_typing, retyped


def links(text):
    return {html.unescape(link).partition("#")[0] for link in re.findall(r'href="(/[^"]*)"', text)}


def test_only_the_page_itself_can_read_or_write(machine):
    machine.record("- a private note\n", machine.home / ".claude/CLAUDE.md")
    with served(machine) as page:
        home = page.request(page.root)
        assert "a private note" in home.text
        assert "default-src 'none'" in home.headers["Content-Security-Policy"]
        assert page.host.startswith("127.0.0.1:")
        file = re.search(r'href="([^"]*/file/\d+)">claude', home.text)[1]
        form = {"mode": "add", "text": "planted"}
        refused = [
            page.request("/"),
            page.request("/static/page.js"),
            page.request(file.replace(page.root, "/wrong%C3%A9/")),
            page.request(file, Host="example.com"),
            page.request(file, Origin="http://127.0.0.1:1"),
            *(
                page.request(f"{file}/save", form, Origin=origin)
                for origin in ("http://example.com", "null", None)
            ),
        ]
        assert {response.status for response in refused} == {403}
        unknown = ("file/999", "file/MEMORY.md", "file/0?at=-1", "static/../server.py", "history?file=999")
        assert {page.request(page.root + path).status for path in unknown} == {404}
        assert len(machine.json("log")) == 1
        assert page.request(f"{file}/save", form).status == 303
    with served(machine) as again:
        assert again.root != page.root


def test_the_server_checks_a_hard_limit_itself(machine):
    path = write(machine.home / ".aiclaw/memory.md", "- a\n")
    with served(machine) as page:
        file = re.search(r'href="([^"]*/file/\d+)">aiclaw', page.request(page.root).text)[1]
        response = page.request(f"{file}/save", {"base": 1, "text": "- a\r\n- " + "é" * 16_400})
    assert (response.status, machine.read(path)) == (409, "- a\n")
    assert "é" * 16_400 in response.text


def fields(text):
    return dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', text))


@pytest.fixture
def opened(machine, no_grace):
    """The page, and the address of a file that holds the same note twice."""
    machine.record("# A\n- same  \n  more\n# B\n- same  \n  more\n- the zebra\n")
    with served(machine) as page:
        scope = re.search(r'href="([^"]*)"\s*>work<', page.request(page.root).text)[1]
        yield page, re.search(r'href="([^"]*)">MEMORY.md', page.request(scope).text)[1]


def test_a_delete_takes_the_copy_that_was_shown_and_only_once(machine, opened):
    page, file = opened
    machine.record("# New\n- one\n- two\n" + machine.read())
    for _ in range(2):
        assert page.request(f"{file}/delete", {"base": 1, "note": 3}).status == 303
        assert machine.read() == "# New\n- one\n- two\n# A\n- same  \n  more\n# B\n- the zebra\n"


def test_the_lines_of_a_note_that_were_not_retyped_keep_their_bytes(machine, opened):
    page, file = opened
    assert page.request(f"{file}/save", {"base": 1, "note": 1, "text": " "}).status == 409
    page.request(f"{file}/save", {"base": 1, "note": 1, "text": "- same\r\n  less"})
    assert machine.read().startswith("# A\n- same  \n  less\n# B")


def test_a_retyped_line_keeps_its_hard_break_and_the_page_goes_to_where_it_now_is(machine, opened):
    page, file = opened
    machine.record("- new\n" + machine.read())
    saved = page.request(f"{file}/save", {"base": 1, "note": 1, "text": "- same thing\r\n  more"})
    assert machine.read().startswith("- new\n# A\n- same thing  \n  more\n# B")
    assert saved.headers["Location"].endswith("#note-2")


def test_a_note_that_was_reworded_meanwhile_is_not_deleted(machine, opened):
    page, file = opened
    machine.record(reworded := machine.read().replace("zebra", "zebra herd"))
    shown = page.request(page.request(f"{file}/delete", {"base": 1, "note": 4}).headers["Location"]).text
    assert ("nothing was deleted" in shown, "zebra herd" in shown, machine.read()) == (True, True, reworded)


def test_a_delete_tells_of_nested_notes_on_the_next_page(machine, opened):
    page, file = opened
    machine.record("".join(f"- {number}\n" for number in range(200)) + "  - inner\n")
    asked = page.request(page.request(f"{file}/delete?note=199").headers["Location"])
    assert "and those nested in it" in asked.text


def test_an_open_draft_cannot_bring_back_what_a_purge_erased(machine, opened):
    page, file = opened
    form = fields(page.request(page.request(f"{file}/edit").headers["Location"]).text) | {
        "text": machine.read() + "- mine\n"
    }
    machine.ok("purge", "the zebra", "--yes")
    assert "- mine" in page.request(f"{file}/save", form).text
    assert "zebra" not in machine.read()


def test_only_what_was_shown_is_overruled_or_restored(machine, opened):
    page, file = opened
    first = machine.read()
    draft = {"base": 1, "text": first.replace("the zebra", "the zebra is mine")}
    machine.record(first.replace("the zebra", "the zebra is theirs"))
    conflict = fields(page.request(f"{file}/save", draft).text)
    preview = fields(page.request(f"{file}/restore/1").text)
    machine.record(unseen := first.replace("the zebra", "the zebra is ours"))
    assert page.request(f"{file}/save", draft | conflict).status == 409
    assert "Look again" in page.request(f"{file}/restore/1", preview).text
    assert machine.read() == unseen


def test_every_link_leads_to_a_page_whatever_the_files_hold(watched):
    odd = {
        "work/MEMORY.md": b"\xef\xbb\xbf# T\r\n- caf\xe9 \x1b[2J\r\n\r\n| a |\r\n|---|\r\n| b |\r\n",
        "work/CLAUDE.md": "- wide\n".encode("utf-16"),
        "work/memory/\udcff.md": "- the password is hunter2-2027x\n",
        ".config/Browso/memory-store.json": '{"version": 2, "contexts": {"c": [{"id": "1"}]}}',
        ".config/Browso/knowledge-store.json": "{",
        ".hermes/memories/USER.md": "one\n§\n" + "two " * 400,
    }
    for name, content in odd.items():
        write(watched.home / name, content)
    (watched.work / "AGENTS.md").mkdir()
    watched.ok("agent", "save", "https://example.com", "--in", "work", input="text")
    watched.ok("scan")
    with served(watched) as page:
        waiting, seen = {page.root, f"{page.root}search?q=caf"}, set()
        while waiting:
            seen.add(link := waiting.pop())
            response = page.request(link)
            if response.status == 302:
                response = page.request(response.headers["Location"])
            assert response.status in (200, 409), link
            waiting |= links(response.text) - seen
    assert len(seen) > 60


@given(
    st.lists(st.sampled_from([b"a", b"b\xff", b"\n", b"\r\n", b"\r", b" ", b"\xef\xbb\xbf"])).map(b"".join)
)
def test_a_file_that_comes_back_from_a_browser_unchanged_keeps_every_byte(content):
    assert retyped(content, for_typing(content).replace("\n", "\r\n")) == content


@pytest.mark.parametrize(
    ("before", "typed", "after"),
    [
        (b"- a\n- b\n", "- a\r\n- c\r\n- b\r\n", b"- a\n- c\n- b\n"),
        (
            b"\xef\xbb\xbf- a\r\n- \xe9\n- b\r\n- c",
            "- a\n- \ufffd\n- c\n- d",
            b"\xef\xbb\xbf- a\r\n- \xe9\n- c\r\n- d",
        ),
    ],
)
def test_new_lines_get_the_files_own_ending(before, typed, after):
    assert retyped(before, typed) == after
