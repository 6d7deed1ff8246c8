"""memsync agent."""

import click

from memsyncd.cli.lazy import LazyGroup, example

_SECTIONS = {
    "Serve": {
        "connect": ("agent.connect", "Wire memsync into Claude Code, Codex or Gemini CLI"),
        "context": ("agent.serve", "Print what an agent should load"),
        "mcp": ("agent.serve", "The MCP server, on stdio"),
        "hook": ("agent.serve", "What an agent's hooks call"),
    },
    "Keep": {
        "promote": ("agent.pages", "Copy daily notes that recur into MEMORY.md"),
        "save": ("agent.pages", "Save a page"),
        "pages": ("agent.pages", "List, delete or clear saved pages"),
        "contexts": ("agent.contexts", "Profiles and their contexts"),
        "model": ("agent.connect", "Turn on search by meaning"),
    },
}


@click.group(cls=LazyGroup, sections=_SECTIONS, epilog=example("agent connect claude"))
def agent() -> None:
    """Let an agent use memsync as its memory."""
