"""The agents that memsync knows. Supporting another is one more entry."""

from typing import NamedTuple

from memsyncd.agents import contexts
from memsyncd.agents.traits import Limit, Trait
from memsyncd.model import CONTEXT, GLOBAL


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
    """"slug" if a folder's name is made from the workspace's path, "listed" if the agent's list gives it,
    and "hashed" for memsync's own."""


class Agent(NamedTuple):
    """In `homes` and sources, {home} is the agent's home, {config} the user's folder for applications'
    settings, {memory} memsync's own, and $NAME a variable.

    The first home whose variables are all set is the one in use."""

    name: str
    homes: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    workspace_files: tuple[str, ...] = ()
    sources: tuple[Source, ...] = ()
    annex: Annex | None = None
    homes_from: tuple[Source, ...] = ()
    """Settings that name its home, for an agent that has no fixed one."""
    traits: tuple[Trait, ...] = ()
    settings: str = ""
    """The file in which the user can change its limits. {folder} is that of the memory file."""
    title: str = ""
    shares: tuple[str, ...] = ()
    """Its files that are global memory, which every connected agent is given."""


WORKSPACE = "workspace"
"""The layout of a project folder: every agent's `workspace_files`."""
OPENCLAW = "openclaw"
PROJECTS = (WORKSPACE, OPENCLAW)
"""The layouts of the folders that agents work in."""
SINGLE = "file"
"""The layout of a scope that holds only what the user named."""

_AICLAW = Trait(form="aiclaw", limits=(Limit(32_768, "bytes", hard=True),), strict_text=True)
_CLAUDE_INDEX = (Limit(200, "lines"), Limit(25_000, "bytes"))
_CLAUDE_WHOLE = (Limit(4 << 20, "bytes", "nothing"),)
_HERMES = Trait(form="hermes", locked=True)
_BROWSO = Trait(notice="Quit Browso first: while it runs, it overwrites this with its next change.")
_LETTA = Trait(
    files=("**",),
    history_only="Letta keeps it in its own git, and stops its memory tools after an outside edit",
)
_WINDSURF_RULES = (".windsurf/rules/**/*.md", ".devin/rules/**/*.md")
_PERSONA = ("MEMORY.md", "AGENTS.md", "SOUL.md", "IDENTITY.md", "BOOTSTRAP.md", "TOOLS.md", "HEARTBEAT.md")

AGENTS = (
    Agent("any", workspace_files=("MEMORY.md", "memory.md", "memory/**/*.md")),
    Agent(GLOBAL, homes=("{memory}/global",), files=("MEMORY.md", contexts.LIST), shares=("MEMORY.md",)),
    Agent(CONTEXT, files=("MEMORY.md", "archive.md", "memory/*.md", "pages/*.md")),
    Agent("saved", homes=("{memory}",), annex=Annex("workspaces", ("pages/*.md",), "hashed")),
    Agent(
        "aiclaw",
        homes=("~/.aiclaw",),
        files=("memory.md",),
        workspace_files=(".aiclaw/memory.md",),
        sources=(
            Source(
                "sqlite", "{config}/aiclaw/agent-home/sessions.db", "SELECT DISTINCT workdir FROM sessions"
            ),
        ),
        traits=(
            _AICLAW._replace(files=("memory.md",)),
            _AICLAW._replace(where="workspace", files=(".aiclaw/memory.md",)),
        ),
        title="AIClaw",
        shares=("memory.md",),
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
        traits=(
            Trait("annex", ("memory/MEMORY.md",), limits=_CLAUDE_INDEX),
            Trait("annex", ("memory/**/*.md",), is_topic=True),
            Trait("home", ("CLAUDE.md",), limits=_CLAUDE_WHOLE),
            Trait("workspace", ("**/CLAUDE.md", ".claude/CLAUDE.md"), limits=_CLAUDE_WHOLE),
        ),
        title="Claude Code",
        shares=("CLAUDE.md",),
    ),
    Agent(
        "claude-memory",
        homes_from=(
            Source("setting", "$CLAUDE_CONFIG_DIR/settings.json", "autoMemoryDirectory"),
            Source("setting", "~/.claude/settings.json", "autoMemoryDirectory"),
        ),
        files=("**/*.md",),
        traits=(Trait(files=("MEMORY.md",), limits=_CLAUDE_INDEX), Trait(files=("**/*.md",), is_topic=True)),
        title="Claude Code",
    ),
    Agent(
        "codex",
        homes=("$CODEX_HOME", "~/.codex"),
        files=("AGENTS.md", "AGENTS.override.md", "memories/**/*.md", "!memories/phase2_workspace_diff.md"),
        workspace_files=("**/AGENTS.md", "**/AGENTS.override.md"),
        sources=(
            Source("sqlite", "{home}/state_*.sqlite", "SELECT DISTINCT cwd FROM threads"),
            Source("toml", "{home}/config.toml"),
        ),
        traits=(
            Trait(
                "workspace",
                ("**/AGENTS.md", "**/AGENTS.override.md"),
                limits=(Limit(32_768, "bytes", setting="project_doc_max_bytes", shared=True),),
                if_installed=True,
            ),
            Trait(
                files=("memories/raw_memories.md", "memories/rollout_summaries/**"),
                history_only="Codex rebuilds it from its own database, so a change would not last",
            ),
        ),
        settings="{home}/config.toml",
        title="Codex",
        shares=("AGENTS.md",),
    ),
    Agent(
        "gemini",
        homes=("$GEMINI_CLI_HOME/.gemini", "~/.gemini"),
        files=("GEMINI.md",),
        workspace_files=("**/GEMINI.md",),
        sources=(Source("json", "{home}/projects.json"),),
        annex=Annex("tmp", ("memory/*.md",), "listed"),
        title="Gemini CLI",
        shares=("GEMINI.md",),
    ),
    # OpenClaw has no memory of its own beside its workspaces, which agents/openclaw.py finds.
    Agent(
        OPENCLAW,
        files=(
            *("USER.md", "users/*/USER.md", "DREAMS.md", "dreams.md", "SOUL.md", "IDENTITY.md"),
            *("BOOT.md", "BOOTSTRAP.md", "TOOLS.md", "HEARTBEAT.md"),
        ),
        traits=(
            Trait(files=("USER.md",), limits=(Limit(4_000, "UTF-16 characters", "ends"),)),
            Trait(
                files=_PERSONA,
                limits=(Limit(20_000, "UTF-16 characters", "ends", setting="bootstrapMaxChars"),),
            ),
        ),
        settings="{home}/../openclaw.json",
        title="OpenClaw",
    ),
    Agent(
        "hermes",
        homes=("$HERMES_HOME", "~/.hermes"),
        files=tuple(
            profile + name
            for profile in ("", "profiles/*/")
            for name in ("memories/MEMORY.md", "memories/USER.md", "SOUL.md")
        ),
        workspace_files=(".hermes.md", "HERMES.md"),
        sources=(Source("sqlite", "{home}/state.db", "SELECT DISTINCT cwd FROM sessions"),),
        traits=(
            _HERMES._replace(
                files=("**/memories/MEMORY.md",),
                limits=(Limit(2_200, "characters", "everything", hard=True, setting="memory_char_limit"),),
            ),
            _HERMES._replace(
                files=("**/memories/USER.md",),
                limits=(Limit(1_375, "characters", "everything", hard=True, setting="user_char_limit"),),
            ),
            Trait("workspace", (".hermes.md", "HERMES.md"), limits=(Limit(20_000, "characters", "ends"),)),
        ),
        settings="{folder}/../config.yaml",
        title="Hermes",
        shares=("memories/MEMORY.md", "memories/USER.md"),
    ),
    Agent(
        "browso",
        homes=("{config}/Browso",),
        files=("memory-store.json", "knowledge-store.json", "profiles-and-contexts.json"),
        traits=(
            _BROWSO._replace(files=("memory-store.json",), form="browso-memory"),
            _BROWSO._replace(files=("*.json",), form="browso-records"),
        ),
        title="Browso",
    ),
    Agent(
        "letta",
        homes=("~/.letta",),
        files=("agents/*/memory/**/*.md", "lc-local-backend/memfs/*/memory/**/*.md"),
        traits=(_LETTA,),
    ),
    Agent(
        "letta-local",
        homes=("$LETTA_LOCAL_BACKEND_DIR",),
        files=("memfs/*/memory/**/*.md",),
        traits=(_LETTA,),
    ),
    Agent("cursor", workspace_files=(".cursor/rules/**/*.mdc", ".cursor/rules/**/*.md", ".cursorrules")),
    Agent(
        "windsurf",
        homes=("~/.codeium/windsurf/memories",),
        files=("global_rules.md",),
        workspace_files=(*_WINDSURF_RULES, ".windsurfrules"),
        traits=(
            Trait(files=("global_rules.md",), limits=(Limit(6_000, "characters"),)),
            Trait("workspace", _WINDSURF_RULES, limits=(Limit(12_000, "characters"),)),
        ),
        title="Windsurf",
    ),
    Agent(
        "cline",
        homes=("~/Documents/Cline/Rules",),
        files=("**/*.md", "**/*.txt"),
        workspace_files=("memory-bank/**/*.md", ".clinerules", ".clinerules/**/*.md", ".clinerules/**/*.txt"),
    ),
    Agent("cline-home", homes=("~/Cline/Rules",), files=("**/*.md", "**/*.txt")),
    Agent(
        "copilot",
        homes=("$COPILOT_HOME", "~/.copilot"),
        files=("copilot-instructions.md", "instructions/**/*.instructions.md"),
        workspace_files=(".github/copilot-instructions.md", ".github/instructions/**/*.instructions.md"),
    ),
    Agent(
        "opencode",
        homes=("$OPENCODE_CONFIG_DIR", "$XDG_CONFIG_HOME/opencode", "~/.config/opencode"),
        files=("AGENTS.md",),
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
    return lists | {WORKSPACE: everywhere, OPENCLAW: lists[OPENCLAW] + everywhere, SINGLE: ()}


def annex_layout(agent: Agent) -> str:
    return f"{agent.name}-project"
