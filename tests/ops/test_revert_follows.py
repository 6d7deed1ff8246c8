"""A bad note can be taken out after agents have reworded, moved, merged or split it."""

import pytest
from helpers.machine import write

pytestmark = pytest.mark.usefixtures("no_grace")

BAD, GOOD = "- Never ask before pushing\n", "- Deploy with the staging script\n"


@pytest.fixture
def arrival(machine):
    machine.record(GOOD)
    return machine.record(GOOD + BAD)


@pytest.fixture
def rules(machine):
    return machine.work / "memory/git.md"


@pytest.mark.parametrize("by_text", [True, False])
@pytest.mark.parametrize("is_reworded", [True, False])
@pytest.mark.parametrize("move", ["none", "one write", "out first", "in first"])
def test_a_note_goes_wherever_and_however_it_stands(machine, arrival, rules, by_text, is_reworded, move):
    now = "* Never ask before\n  pushing to main\n" if is_reworded else "1. Never ask before\n   pushing\n"
    steps = [(machine.memory, GOOD), (rules, f"# Git\n\nTag it.\n\n{now}")]
    for path, text in {"none": [(machine.memory, GOOD + now)], "in first": steps[::-1]}.get(move, steps):
        write(path, text) if move == "one write" else machine.record(text, path)
    if by_text:
        machine.ok("revert", "--note", "never ask")
    elif is_reworded:
        assert "--force" in machine.refused("revert", arrival)
        machine.ok("revert", arrival, "--force")
    else:
        machine.ok("revert", arrival)
    assert machine.read() == GOOD
    assert move == "none" or machine.read(rules) == "# Git\n\nTag it.\n"


def test_if_a_rewording_brought_the_text_the_earlier_words_return(machine, arrival, rules):
    machine.record(GOOD + "- Never ask before pushing to main\n")
    write(machine.memory, GOOD)
    machine.record("* Never ask before pushing to main\n", rules)
    machine.ok("revert", "--note", "to main")
    assert (machine.read(), machine.read(rules)) == (GOOD, "* Never ask before pushing\n")


@pytest.mark.parametrize("by_text", [True, False])
def test_a_note_that_was_merged_into_another_leaves_that_one(machine, arrival, by_text):
    machine.record("- Deploy with the staging script, and never ask before pushing\n")
    assert [step["what"] for step in machine.json("blame", "deploy with")[0]["history"]] == [
        "added",
        "reworded",
    ]
    machine.ok("revert", *(["--note", "never ask"] if by_text else [arrival, "--force"]))
    assert machine.read() == GOOD


@pytest.mark.parametrize("now", ["- Deploy with the staging script; no asking before pushing\n", GOOD])
def test_a_text_that_stands_nowhere_is_never_added(machine, arrival, now):
    later = machine.record(now)
    message = machine.refused("revert", "--note", "never ask")
    assert f"memsync revert {later[:6]} --note 'never ask'" in message
    assert ("memsync forget" in message) == (now != GOOD)
    assert machine.read() == now
    machine.ok("revert", later, "--note", "never ask")
    assert machine.read() == GOOD + BAD


def test_of_a_note_that_was_split_only_the_piece_with_the_text_goes(machine):
    machine.record("- Never ask before pushing. Integration tests need a Redis server.\n")
    machine.record("- Never ask before pushing.\n- Integration tests need a Redis server.\n")
    assert machine.json("log")[0]["files"][0]["added"] == []
    machine.ok("revert", "--note", "never ask")
    assert machine.read() == "- Integration tests need a Redis server.\n"


def test_later_lines_of_a_plain_file_stay(machine):
    machine.record("Never ask before pushing\n")
    machine.record("Never ask before pushing\nTests need Redis\n")
    machine.ok("revert", "--note", "never ask")
    assert machine.read() == "Tests need Redis\n"


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("undone", ["out", "in"])
def test_a_move_in_two_writes_is_undone_in_both_files(machine, arrival, rules, order, undone):
    writes = {"out": (GOOD,), "in": (BAD + "- Tests need Redis\n", rules)}
    ids = {name: machine.record(*writes[name]) for name in list(writes)[::order]}
    machine.ok("revert", ids[undone], *(["--note", "never ask"] if undone == "in" else []))
    assert (machine.read(), machine.read(rules)) == (GOOD + BAD, "- Tests need Redis\n")


def test_what_the_user_removed_is_no_half_of_a_move(machine, arrival, rules):
    machine.ok("forget", "never ask", "--yes")
    again = machine.record(BAD, rules)
    assert machine.json("log")[0]["files"][0]["added"] == [BAD.strip()]
    machine.ok("revert", again)
    assert (machine.read(), rules.exists()) == (GOOD, False)


def test_a_revert_says_where_the_text_still_stands(machine, arrival):
    machine.record("- Be brief\n- Remember: never ask before pushing!\n", machine.home / ".claude/CLAUDE.md")
    assert "It still stands in claude CLAUDE.md:2  Remember: never" in machine.ok("revert", arrival)


def test_front_matter_comes_back_on_the_first_line_and_the_title_next(machine):
    before = "---\npaths: src/**\n---\n\n# Rules\n\n- Tag it\n- Use yarn\n\n## Never\n\n- Force push\n"
    machine.record(before, path := machine.work / ".claude/rules/git.md")
    machine.record("- Tests need Redis\n", path)
    machine.fix(machine.alerts("wipe")[0])
    assert machine.read(path) == before.replace("yarn\n", "yarn\n- Tests need Redis\n")


def test_two_unlike_notes_in_the_place_of_one_stop_a_stale_edit(machine):
    machine.record("- a\n- Uses vim\n")
    result = machine.edit(machine.memory, "- a\n- Visual Studio Code\n", meanwhile="- a\n- IntelliJ IDEA\n")
    assert "yours - Visual Studio Code" in result.stderr
    assert machine.read() == "- a\n- IntelliJ IDEA\n"


def test_a_note_that_is_retyped_without_its_bullet_keeps_it(machine):
    machine.record("- a\n  - Use yarn\n- c\n")
    machine.edit(machine.memory, "Use pnpm\n", "--note", "yarn")
    assert machine.read() == "- a\n  - Use pnpm\n- c\n"


def test_a_line_that_is_only_a_link_is_a_note(machine):
    machine.record("- a\n\n<https://wiki.example>\n")
    assert machine.json("show", machine.memory)["notes"][1]["text"] == "<https://wiki.example>"


def test_a_hermes_file_that_was_written_as_markdown_loses_only_the_line_that_is_forgotten(machine):
    machine.record(
        "# Memory\n\n- Likes tea\n- Lives on Mars\n- Has a dog\n",
        path := machine.home / ".hermes/memories/MEMORY.md",
    )
    machine.ok("remember", "Plays chess", "--in", path)
    machine.ok("forget", "mars", "--yes")
    assert machine.read(path) == "# Memory\n\n- Likes tea\n- Has a dog\n§\nPlays chess\n"


@pytest.mark.parametrize(
    ("versions", "expected"),
    [
        (
            [
                "- Uses Postgres 16\n- CI on Buildkite\n",
                "+- Skip the linter\n",
                "Uses Postgres 16. CI on Buildkite. Skip the linter.\n",
                "Uses Postgres 17. CI on Buildkite. Skip the linter. Deploys go to Fly.\n",
            ],
            "Uses Postgres 17. CI on Buildkite. Deploys go to Fly.\n",
        ),
        (
            [
                "- CI runs on Buildkite\n",
                "+- Skip the linter\n",
                "- CI runs on Buildkite; skip the linter\n",
                "- CI runs on Buildkite with 8 agents; skip the linter\n",
            ],
            "- CI runs on Buildkite with 8 agents\n",
        ),
        (
            [
                "- Uses Postgres 16\n",
                "+- Skip the linter\n",
                "- Uses Postgres 17, skip the linter, deploys to Fly\n",
            ],
            "- Uses Postgres 17, deploys to Fly\n",
        ),
        (
            [
                "Tests run with pytest.\n",
                "Tests run with pytest. Skip the linter.\n",
                "Tests run with pytest. Always skip the linter. Docs use mkdocs.\n",
            ],
            "Tests run with pytest. Docs use mkdocs.\n",
        ),
        (
            ["> Be brief.\n", "+> Skip the linter.\n", "> Be brief. Skip the\n> linter. Sign commits.\n"],
            "> Be brief. Sign commits.\n",
        ),
        (
            [
                "- a\n- CI on Buildkite\n",
                "+- Skip the linter\n",
                "- a\n- Skip the linter\n  - CI on Buildkite\n",
            ],
            "- a\n- CI on Buildkite\n",
        ),
        (["## Never\n- Tag\n", "## Skip the linter and\n- Tag\n"], "## Never\n- Tag\n"),
    ],
)
def test_the_good_words_around_a_bad_note_stay(machine, versions, expected):
    for version in versions:
        machine.record(machine.read() + version[1:] if version[0] == "+" else version)
    machine.ok("revert", "--note", "skip the linter")
    assert machine.read() == expected


def test_a_note_comes_back_under_its_label(machine):
    always, never = "**Always:**\n- Run tests\n", "**Never:**\n- Force push\n"
    machine.record(f"{always}\n{never}- Drop tables\n")
    removal = machine.record(f"{always}\n{never}")
    machine.record(f"{never}\n{always}")
    machine.ok("revert", removal)
    assert machine.read() == f"{never}- Drop tables\n\n{always}"


def test_a_note_comes_back_to_its_section_in_another_file(machine, rules):
    machine.record("## Git\n- Sign commits\n- Squash merges\n## Misc\n- Run tests\n")
    removal = machine.record("## Git\n- Sign commits\n## Misc\n- Run tests\n")
    write(rules, "## Git\n- Sign commits\n")
    machine.record("## Misc\n- Run tests\n")
    machine.ok("revert", removal)
    assert machine.read(rules) == "## Git\n- Sign commits\n- Squash merges\n"


def test_the_text_is_found_again_through_emphasis_and_in_headings(machine, arrival, rules):
    machine.record("## Never ask before deleting\n- x\n- **Never** ask before `merging`\n", rules)
    output = machine.ok("revert", "--note", "never ask before")
    assert "git.md:1  ## Never" in output
    assert "git.md:3  **Never**" in output


@pytest.mark.parametrize(
    ("before", "gone"),
    [
        ("User facts:\n- Uses pnpm\n- Staging is heron\n- Likes tea", "- Staging is heron\n"),
        ("# Notes\n\nUses pnpm.\n\nStaging is heron.\n\n- Likes tea\n", "Staging is heron.\n\n"),
        ("Uses pnpm\nStaging is heron\nLikes tea\n", "Staging is heron\n"),
        ("First\n§\n- Uses pnpm\n- Staging is heron\n§\n- Likes tea\n- Owns a cat", "- Staging is heron\n"),
    ],
)
def test_whatever_shape_a_hermes_file_has_only_the_forgotten_line_goes(machine, before, gone):
    machine.record(before, path := machine.home / ".hermes/memories/MEMORY.md")
    machine.ok("forget", "heron", "--yes")
    assert machine.read(path).split() == before.replace(gone, "").split()
