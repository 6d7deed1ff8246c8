import pytest
from helpers.samples import PIECES
from hypothesis import given
from hypothesis import strategies as st

from memsyncd.model import Key
from memsyncd.notes import markdown
from memsyncd.notes.difference import edits_between
from memsyncd.notes.formats import FORMATS
from memsyncd.query.phrases import edits_json

MARKDOWN = FORMATS["markdown"]


def said(content):
    return [note.text for note in MARKDOWN.notes(content.encode()) if not note.is_frame]


def test_each_kind_of_block_is_one_note():
    blocks = [
        "---\ntype: user\n---",
        "Two lines\nof prose.",
        "- item\n  continued",
        "```\n- not\n\n# notes\n```",
    ]
    table = "| a | b |\n|---|---|\n| 1 | 2 |\n| 3 | 4 |\n"
    content = "\n\n".join([blocks[0], "# Title", *blocks[1:], table])
    assert said(content) == [*blocks, "| 1 | 2 |", "| 3 | 4 |"]


def test_a_nested_item_is_its_own_note_and_a_fence_in_an_item_is_not():
    assert said("- a\n  ```\n  x\n  ```\n  - b\n- c\n") == ["- a\n  ```\n  x\n  ```", "  - b", "- c"]


def test_notes_know_their_section():
    notes = MARKDOWN.notes(b"# A\n## B\n- x\n## C\n- y\n# D\n- z\n")
    assert [note.section for note in notes if not note.is_frame] == ["A > B", "A > C", "D"]


def test_tags_around_a_list_do_not_swallow_it():
    assert said("<memory>\n- a\n- b\n</memory>\n") == ["- a", "- b"]


def test_openclaw_metadata_belongs_to_the_bullet_below():
    first, second = "<!-- openclaw-memory-promotion:1 -->\n- a", "<!-- observed: 2027-01-01 -->\n- b"
    assert said(f"{first}\n{second}\n<!-- END -->\n- c\n") == [first, second, "<!-- END -->", "- c"]


@pytest.mark.parametrize(
    "variant",
    [
        b"# H\r\n\r\n- one\r\n  more\r\n  - inner\r\n- two\r\n",
        b"# H\r\r- one\r  more\r  - inner\r- two\r",
        b"\xef\xbb\xbf# H\n\n- one\n  more\n  - inner\n- two\n",
        b"# H\n\n-\tone\n\tmore\n\t-\tinner\n-\ttwo\n",
        b"# H\n\n* one\n  more\n  * inner\n* two",
        b"# H\n\n1. one\n   more\n   1. inner\n2. two\n",
    ],
)
def test_the_way_a_file_is_saved_does_not_change_its_notes(variant):
    notes = [(note.words, note.section) for note in MARKDOWN.notes(variant) if not note.is_frame]
    assert notes == [("one more", "H"), ("inner", "H"), ("two", "H")]


@given(st.lists(st.tuples(st.sampled_from(PIECES), st.sampled_from([b"\n", b"\n", b"\r\n", b"\r", b""]))))
def test_blocks_cover_every_line_that_says_something_and_join_to_the_same_bytes(lines):
    content = b"".join(text + ending for text, ending in lines)
    document = markdown.parse(content)
    assert document.bom + b"".join(document.lines) == content
    covered = [
        n
        for block in document.notes
        for n in range(block.line - 1, block.last_line)
        if document.lines[n].strip()
    ]
    assert covered == [n for n, line in enumerate(document.lines) if line.strip()]


def difference(before, after):
    edits = edits_between(*({Key(): MARKDOWN.notes(text.encode())} for text in (before, after)))[Key()]
    found = edits_json(edits, str)
    return found["added"], found["removed"], [tuple(pair.values()) for pair in found["edited"]]


def test_a_rewording_is_told_from_a_replacement():
    assert difference("- Use yarn\n", "- Always use yarn, never pnpm\n")[2]
    assert difference("- Use yarn\n", "- Deploy on Fridays\n") == (
        ["- Deploy on Fridays"],
        ["- Use yarn"],
        [],
    )


def test_a_moved_note_is_no_change():
    assert difference("- a\n- b\n- c\n", "- c\n- a\n- b\n") == ([], [], [])
