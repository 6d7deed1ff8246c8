"""The agents that memsync knows. Supporting another is one more entry."""

from typing import NamedTuple


class Source(NamedTuple):
    """A file in which an agent lists its workspaces."""

    reader: str
    path: str
    query: str = ""


class Annex(NamedTuple):
    """A folder under the agent's home that holds one folder of memory for each workspace."""

    folder: str
    files: tuple[str, ...]
    naming: str
    """"slug" if a folder's name is made from the workspace's path, "listed" if the agent's list gives it."""


class Agent(NamedTuple):
    """In `homes` and sources, {home} is the agent's home, {config} the user's folder for applications'
    settings, and $NAME a variable. The first home whose variables are all set is the one in use."""

    name: str
    homes: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    workspace_files: tuple[str, ...] = ()
    sources: tuple[Source, ...] = ()
    annex: Annex | None = None


WORKSPACE = "workspace"
"""The layout of a project folder: every agent's `workspace_files`."""
SINGLE = "file"
"""The layout of a scope that holds only what the user named."""

AGENTS = (
    Agent("any", workspace_files=("MEMORY.md", "memory.md", "memory/**/*.md")),
    Agent(
        "aiclaw",
        homes=("~/.aiclaw",),
        files=("memory.md",),
        workspace_files=(".aiclaw/memory.md",),
        sources=(Source("sqlite", "{config}/aiclaw/agent-home/sessions.db", "SELECT workdir FROM sessions"),),
    ),
    Agent(
        "claude",
        homes=("$CLAUDE_CONFIG_DIR", "~/.claude"),
        files=("CLAUDE.md", "rules/**/*.md", "agent-memory/**/*.md"),
        workspace_files=(
            "**/CLAUDE.md",
            "**/CLAUDE.local.md",
            ".claude/CLAUDE.md",
            ".claude/rules/**/*.md",
            ".claude/agent-memory/**/*.md",
            ".claude/agent-memory-local/**/*.md",
        ),
        sources=(Source("json", "$CLAUDE_CONFIG_DIR/.claude.json"), Source("json", "~/.claude.json")),
        annex=Annex("projects", ("memory/**/*.md",), "slug"),
    ),
    Agent(
        "codex",
        homes=("$CODEX_HOME", "~/.codex"),
        files=("AGENTS.md", "AGENTS.override.md", "memories/**/*.md", "!memories/phase2_workspace_diff.md"),
        workspace_files=("**/AGENTS.md", "**/AGENTS.override.md"),
        sources=(
            Source("sqlite", "{home}/state_*.sqlite", "SELECT cwd FROM threads"),
            Source("toml", "{home}/config.toml"),
        ),
    ),
    Agent(
        "gemini",
        homes=("$GEMINI_CLI_HOME/.gemini", "~/.gemini"),
        files=("GEMINI.md",),
        workspace_files=("**/GEMINI.md",),
        sources=(Source("json", "{home}/projects.json"),),
        annex=Annex("tmp", ("memory/*.md",), "listed"),
    ),
    # OpenClaw has no memory of its own beside its workspaces, which agents/openclaw.py finds.
    Agent(
        "openclaw",
        files=(
            *("USER.md", "users/*/USER.md", "DREAMS.md", "dreams.md", "SOUL.md", "IDENTITY.md"),
            *("BOOT.md", "BOOTSTRAP.md", "TOOLS.md", "HEARTBEAT.md"),
        ),
    ),
)

PROTECTED = (
    *(".ssh", ".aws", ".gnupg", ".netrc", ".npmrc", ".pypirc", ".docker", ".kube", ".password-store"),
    *(
        ".config/gcloud",
        ".config/gh",
        ".config/aiclaw",
        "Library/Keychains",
        "Library/Application Support/aiclaw",
    ),
    *(".openclaw/credentials", ".clawdbot/credentials"),
)
"""Under the home folder. No link leads memsync into these."""


def allow_lists(agents: tuple[Agent, ...]) -> dict[str, tuple[str, ...]]:
    """Each layout's patterns."""
    everywhere = tuple(pattern for agent in agents for pattern in agent.workspace_files)
    lists = {agent.name: agent.files for agent in agents}
    lists |= {annex_layout(agent): agent.annex.files for agent in agents if agent.annex}
    return lists | {WORKSPACE: everywhere, "openclaw": lists["openclaw"] + everywhere, SINGLE: ()}


def annex_layout(agent: Agent) -> str:
    return f"{agent.name}-project"
