from collections import Counter

import pytest
from helpers.samples import PIECES
from hypothesis import given
from hypothesis import strategies as st

from memsyncd.notes.formats import FORMATS
from memsyncd.notes.merge import merge_file
from memsyncd.notes.policy import Policy, Winner

MARKDOWN = FORMATS["markdown"]
HEAD = "| day | what |\n|---|---|\n"


def merged(base, ours, theirs, force=False, **policy):
    policy = Policy(Winner.THEIRS if force else Winner.OURS, **policy)
    content, conflicts = merge_file(MARKDOWN, base.encode(), ours.encode(), theirs.encode(), policy)
    return content.decode(), len(conflicts)


def reverted(before, after, now, **policy):
    return merged(after, now, before, undo=True, theirs_first=True, **policy)


def entry(name, heading="## Session"):
    return f"{heading}\n\n### Done\n- {name}\n- tests pass\n\n### Next\n- nothing\n\n"


@pytest.mark.parametrize(
    ("before", "after", "now", "expected"),
    [
        ("- a\n", "- a\n- b\n", "- a\n- b\n- c\n", "- a\n- c\n"),
        ("- a\n- b\n", "- a\n", "- a\n- c\n", "- a\n- b\n- c\n"),
        ("- a", "- a\n- b", "- a\n- b\n- c", "- a\n- c"),
        ("- a\n- b", "- a", "- z\n- a", "- z\n- a\n- b"),
        ("- at 9\n", "- at 10\n", "- x\n- at 10\n- y\n", "- x\n- at 9\n- y\n"),
        ("- a\n", "- a\n- b\n", "- b\n- c\n- a\n", "- c\n- a\n"),
        ("- a\n- b\n- c\n", "- c\n- a\n- b\n", "- c\n- a\n- b\n- d\n", "- a\n- b\n- c\n- d\n"),
        ("- a\n", "- a\n\n## New\n- b\n", "- a\n\n## New\n- b\n- c\n", "- a\n\n## New\n- c\n"),
        ("- a\n", "- a\n\n## New\n- b\n", "- a\n\n## New\n- b\n\n## Z\n- c\n", "- a\n\n## Z\n- c\n"),
        ("", HEAD + "| 1 | a |\n", HEAD + "| 1 | a |\n| 2 | b |\n", HEAD + "| 2 | b |\n"),
        ("x\n", "x\n\n```\na\n```\n", "x\n\n```\na\nb\n```\n", "x\n\n```\nb\n```\n"),
        ("One.\n", "One.\n\nTwo.\n", "One.\n\nTwo.\n\nThree.\n", "One.\n\nThree.\n"),
        ("- a\n\n- b\n", "- a\n", "- a\n\n- c\n", "- a\n\n- b\n\n- c\n"),
        ("# A\n- x\n- y\n", "# A\n- x\n", "# A\n- x\n\n# B\n- z\n", "# A\n- x\n- y\n\n# B\n- z\n"),
        ("- a\n- b\n", "- a\n", "- b\n- a\n- c\n", "- b\n- a\n- c\n"),
        (
            "# A\n- ok\n# B\n",
            "# A\n- ok\n# B\n- ok\n",
            "# A\n- ok\n# B\n- ok\n- z\n",
            "# A\n- ok\n# B\n- z\n",
        ),
    ],
)
def test_a_revert_keeps_what_came_later(before, after, now, expected):
    assert reverted(before, after, now) == (expected, 0)


@pytest.mark.parametrize("newest_first", [False, True])
@pytest.mark.parametrize("victim", range(4))
@pytest.mark.parametrize("separator", ["", "---\n\n"])
def test_a_revert_takes_one_whole_entry_of_a_templated_log(newest_first, victim, separator):
    def log(names):
        return "# Log\n\n" + "".join(
            separator + entry(name) for name in (names[::-1] if newest_first else names)
        )

    names = ["parser", "cache", "login", "export", "docs"]
    rest = names[:victim] + names[victim + 1 :]
    assert reverted(log(names[:victim]), log(names[: victim + 1]), log(names)) == (log(rest), 0)


def test_a_row_goes_back_to_its_place_in_a_newest_first_table():
    rows = [f"| {day} | fact |\n" for day in (3, 2, 1)]
    result = reverted(HEAD + rows[1] + rows[2], HEAD + rows[2], HEAD + rows[0] + rows[2])
    assert result == (HEAD + "".join(rows), 0)


def test_an_entry_that_has_rolled_out_of_a_log_takes_no_boilerplate_from_newer_ones():
    first, second, third, fourth = (entry(n * 9, f"## {n * 9}") for n in "abcd")
    assert reverted(first, first + second, first + third + fourth)[0] == first + third + fourth


@pytest.mark.parametrize(
    ("now", "forced"),
    [
        ("- a\n- Always use yarn, never pnpm\n- c\n", "- a\n- c\n"),
        ("- a\n- Use yarn\n  but only version 4\n- c\n", "- a\n- c\n"),
    ],
)
def test_a_note_that_was_changed_later_is_a_conflict_until_forced(now, forced):
    assert reverted("- a\n", "- a\n- Use yarn\n", now) == (now, 1)
    assert reverted("- a\n", "- a\n- Use yarn\n", now, force=True)[0] == forced


@pytest.mark.parametrize(
    ("base", "ours", "theirs", "expected"),
    [
        ("- a\n", "- a\n- b\n", "- a\n- c\n", "- a\n- b\n- c\n"),
        ("- a\n", "- a\n- b\n", "- a\n- b\n- c\n", "- a\n- b\n- c\n"),
        ("- a\n", "- a\n- x\n- b\n", "- a\n- x\n- c\n", "- a\n- x\n- b\n- c\n"),
        ("- a", "- a\n- b", "- a\n- c", "- a\n- b\n- c"),
        ("- a\n- b\n- c\n", "- a\n- c\n", "- a\n- b\n- c\n- d\n", "- a\n- c\n- d\n"),
        ("- a\n", "- a\n\n# B\n- b\n", "- a\n- c\n", "- a\n- c\n\n# B\n- b\n"),
        ("One.\n", "One.\n\nTwo.\n", "One.\n\nThree.\n", "One.\n\nTwo.\n\nThree.\n"),
        (entry("a"), entry("a") + entry("b"), entry("a") + entry("c"), entry("a") + entry("b") + entry("c")),
        ("# A\n- a\n# B\n- b\n", "# B\n- b\n", "# A\n- a\n- x\n# B\n- b\n", "# A\n- x\n# B\n- b\n"),
        (
            "# A\n- a\n# B\n- b\n- c\n",
            "# B\n- b\n- c\n# A\n- a\n",
            "# A\n- a\n- x\n# B\n- b\n- c\n",
            "# B\n- b\n- c\n# A\n- a\n- x\n",
        ),
        ("- a\r\n", "\ufeff- a\r\n- b\r\n", "- a\n- c\n", "\ufeff- a\r\n- b\r\n- c\r\n"),
    ],
)
def test_both_sides_of_a_merge_stand(base, ours, theirs, expected):
    assert merged(base, ours, theirs) == (expected, 0)


def test_an_edit_beats_a_deletion_and_keeps_the_whole_note():
    base, edited, deleted = "- a\n- meet at 9\n  in the hall\n", "- a\n- meet at 10\n  in the hall\n", "- a\n"
    assert merged(base, edited, deleted)[0] == merged(base, deleted, edited)[0] == edited


documents = st.lists(st.sampled_from(PIECES), max_size=14).map(
    lambda lines: b"".join(x + b"\n" for x in lines)
)


@given(documents, documents, documents, st.booleans(), st.sampled_from(Winner))
def test_a_merge_of_anything_invents_no_line(base, ours, theirs, undo, winner):
    result = merge_file(MARKDOWN, base, ours, theirs, Policy(winner, undo))[0]
    assert not Counter(result.split()) - Counter(ours.split()) - Counter(theirs.split())


@given(documents, documents)
def test_with_one_side_unchanged_a_merge_gives_the_other(base, changed):
    assert merge_file(MARKDOWN, base, base, changed, Policy())[0] == changed
    assert merge_file(MARKDOWN, base, changed, base, Policy())[0] == changed


@given(st.lists(st.integers(0, 50), min_size=2, max_size=12), st.data())
def test_any_one_insertion_can_be_taken_out_later(places, data):
    versions = [["# A", "- ok", "# B", "- ok"]]
    for number, place in enumerate(places):
        lines = versions[-1][:]
        lines.insert(place % (len(lines) + 1), f"- fact {number}")
        versions.append(lines)
    victim = data.draw(st.integers(0, len(places) - 1))
    before, after, now = ("\n".join(v) + "\n" for v in (versions[victim], versions[victim + 1], versions[-1]))
    assert reverted(before, after, now) == (now.replace(f"- fact {victim}\n", ""), 0)


@pytest.mark.parametrize(
    ("base", "ours", "theirs", "expected"),
    [
        (
            "A:\n- a\n\nB:\n- b\n",
            "B:\n- b\n\nA:\n- a\n",
            "A:\n- a\n\nB:\n- b\n- c\n",
            "B:\n- b\n- c\n\nA:\n- a\n",
        ),
        ("", "**A**\n- x\n- a\n", "**B**\n- x\n- b\n", "**A**\n- x\n- a\n\n**B**\n- x\n- b\n"),
        (
            "|a|b|\n|-|-|\n|1|2|\n",
            "|b|a|\n|-|-|\n|2|1|\n",
            "|a|b|\n|-|-|\n|1|2|\n|3|4|\n",
            "|b|a|\n|-|-|\n|2|1|\n| 4 | 3 |\n",
        ),
        ("- Meet at 9\n", "* Meet\n  at 9\n", "- Meet at 10\n", "* Meet\n  at 10\n"),
        (
            "- At 9. In the hall.\n",
            "- At 10. In the hall.\n",
            "- At 9. In the yard.\n",
            "- At 10. In the yard.\n",
        ),
        (
            "会議は九時。場所は本社。\n",
            "会議は十時。場所は本社。\n",
            "会議は九時。場所は支社。\n",
            "会議は十時。場所は支社。\n",
        ),
        ("Use tabs\n", "Use tabs\nBe brief\n", "Use tabs\nTag it\n", "Use tabs\nBe brief\nTag it\n"),
        ("```\na\nb\n```\n", "```\nA\nb\n```\n", "```\na\n  b\n```\n", "```\nA\n  b\n```\n"),
        (
            "---\na: 1\nb: 2\n---\n",
            "---\nb: 2\nc: 3\n---\n",
            "---\na: 1\nb: 4\n---\n",
            "---\nb: 4\nc: 3\n---\n",
        ),
        ("- a\n  - b\n", "1. a\n   * b\n", "- a\n  - b\n  - c\n", "1. a\n   * b\n   * c\n"),
        ("- a\n  1. b\n  2. c\n", "- a\n  1. c\n", "- a\n  1. b\n  2. c\n- d\n", "- a\n  1. c\n- d\n"),
        ("## A\n- a\n", "### A\n- a\n", "## A\n- a\n### B\n- b\n", "### A\n- a\n#### B\n- b\n"),
        ("- a\n- b\n", "- a\n  - b\n", "- b\n  - a\n", "- a\n  - b\n"),
    ],
)
def test_words_place_order_and_layout_are_merged_apart(base, ours, theirs, expected):
    assert merged(base, ours, theirs) == (expected, 0)


@pytest.mark.parametrize(
    ("base", "ours", "theirs"),
    [
        ("- Always deploy on\n  Friday\n", "- Never deploy on\n  Friday\n", "- Always deploy on\n  Monday\n"),
        (HEAD + "| 1 | a b |\n", HEAD + "| 2 | a b |\n", HEAD + "| 1 | a c |\n"),
        ("---\na: 1\n---\n", "---\na: 1\nb: 2\n---\n", "---\nb: 3\na: 1\n---\n"),
    ],
)
def test_no_note_says_what_neither_side_wrote(base, ours, theirs):
    content, conflicts = merged(base, ours, theirs)
    assert (sorted(content.split()), conflicts) == (sorted(ours.split()), 1)


@given(documents, documents)
def test_a_change_to_one_note_leaves_every_other_byte(above, below):
    def file(hour, middle=b""):
        return b"# Top\n\n- Meet at %d\n\n# Rest\n\n%s\n%s" % (hour, above, middle)

    assert merge_file(MARKDOWN, file(9), file(9, below), file(10), Policy()) == (file(10, below), ())
