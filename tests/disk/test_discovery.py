import json
import os
import sqlite3
from contextlib import closing

import pytest
from helpers.machine import write
from helpers.samples import slug


def database(path, table, column, folder):
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute(f"CREATE TABLE {table} ({column})")
        connection.executemany(f"INSERT INTO {table} VALUES (?)", [(str(folder),), ("",), (None,)])


def put(machine, *paths):
    for path in paths:
        write(machine.home / path, f"- from {path}\n")
    return set(paths)


def test_init_finds_every_agents_memory_and_nothing_else(bare):
    home = bare.home
    write(home / ".claude.json", json.dumps({"projects": {str(home / "shop"): {}}}))
    write(home / ".gemini/projects.json", json.dumps({"projects": {str(home / "gem"): "gem"}}))
    write(home / ".codex/config.toml", f'[projects."{home}/trusted"]\n')
    write(home / ".openclaw/openclaw.json", "{agents: {entries: {ops: {workspace: '~/ops'},}}, // comment\n}")
    database(home / ".codex/state_5.sqlite", "threads", "cwd", home / "cod")
    database(home / ".config/aiclaw/agent-home/sessions.db", "sessions", "workdir", home / "claw")
    auto = f".claude/projects/{slug(home / 'shop')}"
    memory = put(
        bare,
        *(".aiclaw/memory.md", "claw/.aiclaw/memory.md", ".codex/AGENTS.md", ".codex/memories/MEMORY.md"),
        *(".claude/CLAUDE.md", ".claude/rules/a/b.md", "shop/CLAUDE.md", f"{auto}/memory/MEMORY.md"),
        *(".claude/projects/-unknown/memory/MEMORY.md", "cod/AGENTS.md", "trusted/AGENTS.md"),
        *(".gemini/GEMINI.md", "gem/GEMINI.md", ".gemini/tmp/gem/memory/MEMORY.md", "ops/USER.md"),
        *(".openclaw/workspace/SOUL.md", ".openclaw/workspace/memory/2027-01-01.md", "clawd/MEMORY.md"),
        *(
            ".openclaw-job/workspace/MEMORY.md",
            ".clawdbot/workspace/MEMORY.md",
            ".openclaw/workspace-x/MEMORY.md",
        ),
    )
    put(
        bare,
        "shop/.env",
        "shop/README.md",
        f"{auto}/chat.jsonl",
        ".claude/.credentials.json",
        ".codex/auth.json",
    )
    put(
        bare,
        ".openclaw/workspace/memory/.dreams/a.md",
        ".openclaw/workspace/memory/token.txt",
        ".aiclaw/secret.key",
    )
    assert f"Found {len(memory)} memory files" in bare.ok("init", "--no-service")
    assert bare.recorded() == memory
    assert {file["path"] for file in bare.json("log", home / "shop")[0]["files"]} == {
        str(home / "shop/CLAUDE.md"),
        str(home / auto / "memory/MEMORY.md"),
    }
    assert sorted(os.listdir(home / ".config/aiclaw/agent-home")) == ["sessions.db"]


@pytest.mark.parametrize(
    ("variable", "path"),
    [
        ("CLAUDE_CONFIG_DIR", "CLAUDE.md"),
        ("CODEX_HOME", "AGENTS.md"),
        ("GEMINI_CLI_HOME", ".gemini/GEMINI.md"),
        ("OPENCLAW_WORKSPACE_DIR", "MEMORY.md"),
        ("OPENCLAW_STATE_DIR", "workspace/MEMORY.md"),
        ("OPENCLAW_HOME", ".openclaw/workspace/MEMORY.md"),
    ],
)
def test_an_override_seen_by_init_holds_without_the_shell(bare, variable, path):
    bare.env[variable] = str(bare.home / "moved")
    bare.ok("init", "--no-service")
    del bare.env[variable]
    assert put(bare, f"moved/{path}") == bare.recorded()


def test_with_nothing_found_init_says_how_to_add_a_file(bare):
    assert "memsync track PATH" in bare.ok("init", "--no-service")


def test_a_dry_run_of_init_leaves_no_trace(bare):
    put(bare, ".claude/CLAUDE.md")
    assert "Found 1 memory file " in bare.ok("init", "--dry-run")
    assert sorted(os.listdir(bare.home)) == [".claude", "work"]
    assert "memsync init" in bare.refused("log")


def test_nested_instruction_files_count_outside_ignored_trees(machine):
    write(machine.work / ".gitignore", "/out\nmemory/\nCLAUDE.local.md\n")
    write(machine.work / "api/.gitignore", "gen*/\n")
    wanted = put(machine, "work/api/v1/AGENTS.md", "work/CLAUDE.local.md", "work/memory/a/b.md")
    put(machine, "work/out/CLAUDE.md", "work/api/generated/CLAUDE.md", "work/node_modules/x/CLAUDE.md")
    put(machine, "work/clone/.git/HEAD", "work/clone/CLAUDE.md", "work/.cache/CLAUDE.md")
    assert machine.recorded() == wanted


def test_a_home_folder_as_workspace_is_not_searched(machine):
    machine.ok("track", machine.home)
    put(machine, "CLAUDE.md", "Downloads/x/CLAUDE.md")
    assert machine.recorded() == {"CLAUDE.md"}


@pytest.mark.usefixtures("no_grace")
@pytest.mark.parametrize("target", ["dotfiles/notes.md", "work/AGENTS.md"])
def test_a_link_and_its_target_are_one_file_and_writes_go_through(machine, target):
    link, real = machine.work / "CLAUDE.md", write(machine.home / target, "- a\n")
    link.symlink_to(real)
    machine.ok("scan")
    bad = machine.record("- a\n- b\n", real)
    assert machine.json("status")["files"] == 1
    assert machine.json("log", link) == machine.json("log", real) == machine.json("log")
    machine.ok("revert", bad)
    assert link.is_symlink()
    assert real.read_text() == "- a\n"


@pytest.mark.parametrize("target", [".ssh/id_ed25519", ".ssh/notes.md", "work/.env", "elsewhere/token"])
def test_a_link_to_something_private_is_neither_read_nor_written(machine, target):
    link = machine.work / "CLAUDE.md"
    old = machine.record("- a\n", link)
    link.unlink()
    link.symlink_to(write(machine.home / target, "PRIVATE\n"))
    assert "left alone" in machine.alerts("unreadable")[0]["message"]
    assert "left alone" in machine.refused("restore", link, "--at", old)
    assert link.read_text() == "PRIVATE\n"
    assert b"PRIVATE" not in machine.git("cat-file", "--batch-all-objects", "--batch")


def test_a_linked_folder_is_followed_unless_it_is_protected_or_huge(machine):
    put(machine, "notes/a.md", ".ssh/b.md")
    (machine.work / "memory").symlink_to(machine.home / "notes")
    (machine.home / "notes/keys").symlink_to(machine.home / ".ssh")
    (machine.home / "notes/all").symlink_to(machine.home)
    (machine.home / "notes/again").symlink_to(machine.home / "notes")
    assert machine.recorded() == {"work/memory/a.md"}


def test_tracking_a_link_vouches_for_it(machine):
    (machine.work / "CLAUDE.md").symlink_to(write(machine.home / "rules.txt", "- a\n"))
    machine.ok("track", machine.work / "CLAUDE.md")
    assert machine.recorded() == {"work/CLAUDE.md"}


def test_track_takes_any_file_or_pattern_and_keeps_comments(machine):
    machine.config.write_text("# mine\n" + machine.config.read_text())
    wanted = put(machine, "odd [1].txt", "work/notes/a.txt")
    put(machine, "other.txt")
    machine.ok("track", machine.home / "odd [1].txt")
    machine.ok("track", machine.work, "--include", "notes/*.txt")
    assert machine.recorded() == wanted
    assert machine.config.read_text().startswith("# mine\n")


@pytest.mark.parametrize("what", ["work", "~/work/MEMORY.md"])
def test_untracking_is_no_deletion_and_can_be_undone(machine, what):
    machine.record("- a\n")
    undo = machine.ok("untrack", what).split("Undo: memsync ")[1].split()
    write(machine.memory, "- private\n")
    machine.ok("scan")
    assert machine.versions() == ["- a\n"]
    machine.ok(*undo)
    assert machine.versions() == ["- a\n", "- private\n"]


def test_a_workspace_that_moves_keeps_its_history_under_its_name(machine):
    machine.record("- a\n")
    moved = machine.work.rename(machine.home / "moved")
    assert machine.json("scan") == []
    machine.ok("track", moved, "--name", "work")
    machine.record("- a\n- b\n", moved / "MEMORY.md")
    assert machine.versions() == ["- a\n", "- a\n- b\n"]


def test_two_folders_cannot_share_a_name(machine):
    (machine.home / "other").mkdir()
    assert "still exists" in machine.refused("track", machine.home / "other", "--name", "work")


def test_a_user_can_add_an_agent(machine):
    entry = '[[agent]]\nname = "mine"\nhomes = ["~/.mine"]\nfiles = ["*.md"]\nworkspace_files = ["MINE.md"]\n'
    machine.config.write_text(machine.config.read_text() + entry)
    assert put(machine, ".mine/a.md", "work/MINE.md") == machine.recorded()


def test_a_workspace_inside_a_memory_folder_hides_nothing(machine):
    wanted = put(machine, "work/memory/2027-01-01.md", "work/memory/CLAUDE.md")
    machine.ok("track", machine.work / "memory")
    machine.record("- later\n", machine.work / "memory/2027-01-01.md")
    assert machine.recorded() == wanted


def test_odd_lines_in_an_ignore_file_or_an_agents_list_stop_nothing(machine):
    write(machine.work / ".gitignore", "[z-a]\n[\\w-.]x\n!\nout\n")
    write(machine.home / ".claude.json", '{"projects": {"/a\\ud800": {}, "relative": {}}}')
    write(machine.home / ".gemini/projects.json", "{half")
    put(machine, "work/out/CLAUDE.md")
    assert put(machine, "work/src/CLAUDE.md") == machine.recorded()
    assert "projects.json cannot be read" in machine.run("doctor").stdout


def test_claudes_auto_memory_is_found_in_a_chosen_folder_and_for_a_subfolders_repository(bare):
    (bare.work / ".git").mkdir()
    write(bare.home / ".claude.json", json.dumps({"projects": {str(bare.work / "api"): {}}}))
    write(bare.home / ".claude/settings.json", '{"autoMemoryDirectory": "~/brain"}')
    wanted = put(bare, "brain/MEMORY.md", f".claude/projects/{slug(bare.work)}/memory/MEMORY.md")
    bare.ok("init", "--no-service")
    assert bare.recorded() == wanted
    assert [scope["name"] for scope in bare.json("show")["scopes"]] == ["claude-memory", "work"]
