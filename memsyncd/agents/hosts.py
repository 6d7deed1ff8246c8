"""The agents that memsync can be wired into: where their settings are, and what their hooks are called."""

from typing import NamedTuple


class Host(NamedTuple):
    """In paths, {home} is its home, {work} the workspace and {annex} the folder that it keeps for that."""

    servers: tuple[str, str]
    """The file and the table that list its MCP servers."""
    hooks: str
    before_write: tuple[str, str]
    """The event before a tool runs, and the tools that write files."""
    loads: tuple[str, ...]
    """The memory that it loads by itself."""
    before_compaction: str = ""
    """An event whose hook can speak to the summary."""
    ticks: int = 1
    """Units of a hook's timeout in a second."""
    notice: str = ""


HOSTS = {
    "claude": Host(
        servers=("{home}/.claude.json", "mcpServers"),
        hooks="{home}/settings.json",
        before_write=("PreToolUse", "Write|Edit|MultiEdit"),
        loads=(
            *("{home}/CLAUDE.md", "{annex}/memory/MEMORY.md"),
            *("{work}/CLAUDE.md", "{work}/.claude/CLAUDE.md", "{work}/CLAUDE.local.md"),
        ),
        before_compaction="PreCompact",
    ),
    "codex": Host(
        servers=("{home}/config.toml", "mcp_servers"),
        hooks="{home}/hooks.json",
        before_write=("PreToolUse", "apply_patch"),
        loads=("{home}/AGENTS.md", "{work}/AGENTS.md"),
        notice="Codex runs new hooks only once you have trusted them, with /hooks.",
    ),
    "gemini": Host(
        servers=("{home}/settings.json", "mcpServers"),
        hooks="{home}/settings.json",
        before_write=("BeforeTool", "^(write_file|replace)$"),
        loads=("{home}/GEMINI.md", "{annex}/memory/MEMORY.md", "{work}/GEMINI.md"),
        ticks=1000,
    ),
}
