"""memsync agent."""

import click

from memsyncd.cli.lazy import LazyGroup

_SECTIONS = {
    "Serve": {
        "connect": ("agent.wiring", "Wire memsync into Claude Code, Codex or Gemini CLI"),
        "context": ("agent.serving", "Print what an agent should load"),
        "mcp": ("agent.serving", "The MCP server, on stdio"),
        "hook": ("agent.serving", "What an agent's hooks call"),
    },
    "Keep": {
        "promote": ("agent.keeping", "Copy daily notes that recur into MEMORY.md"),
        "save": ("agent.keeping", "Save a page"),
        "pages": ("agent.keeping", "List, delete or clear saved pages"),
        "contexts": ("agent.profiles", "Profiles and their contexts"),
        "model": ("agent.wiring", "Turn on search by meaning"),
    },
}


@click.group(cls=LazyGroup, sections=_SECTIONS)
def agent() -> None:
    """Let an agent use memsync as its memory.

    \b
    Example:
      memsync agent connect claude
    """
