"""The agents that memsync knows. Supporting another is one more entry."""

import re

from memsyncd.agents import contexts
from memsyncd.agents.schema import Agent, Annex, Host, Limit, Source, Trait
from memsyncd.model import CONTEXT, GLOBAL, SINGLE

WORKSPACE = "workspace"
"""The layout of a project folder: every agent's `workspace_files`."""
OPENCLAW = "openclaw"
PROJECTS = (WORKSPACE, OPENCLAW)
"""The layouts of the folders that agents work in."""
BROWSO = "browso"
BROWSO_MEMORY, BROWSO_PAGES = "memory-store.json", "knowledge-store.json"
BROWSO_PROFILES = "profiles-and-contexts.json"
LONG_TERM, ARCHIVE = "MEMORY.md", "archive.md"
UNCOMMITTED = f"@saved/{LONG_TERM}"
"""The long-term memory of a project whose git tracks its MEMORY.md."""
RESTAMPED = b"modified:"
"""Claude Code rewrites this line of front matter as it saves a file."""

_CLAUDE_STATE = ("$CLAUDE_CONFIG_DIR/.claude.json", "~/.claude.json")
_CODEX_FILES = ("AGENTS.override.md", "AGENTS.md")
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
_PERSONA = ("MEMORY.md", "AGENTS.md", "SOUL.md", "IDENTITY.md", "TOOLS.md", "HEARTBEAT.md")
_OPENCLAW_FILE = (Limit(20_000, "UTF-16 characters", "ends", setting="bootstrapMaxChars"),)

AGENTS = (
    Agent(
        "any",
        workspace_files=("MEMORY.md", "memory.md", "memory/**/*.md"),
        main=(LONG_TERM,),
        also_loads=("memory.md",),
    ),
    # OpenClaw has no memory of its own beside its workspaces, which agents/openclaw.py finds.
    Agent(
        OPENCLAW,
        files=(
            *("USER.md", "users/*/USER.md", "DREAMS.md", "dreams.md", "SOUL.md", "IDENTITY.md"),
            *("BOOT.md", "BOOTSTRAP.md", "TOOLS.md", "HEARTBEAT.md"),
        ),
        traits=(
            Trait(files=("BOOTSTRAP.md",), limits=_OPENCLAW_FILE, routinely="deleted"),
            Trait(files=("USER.md",), limits=(Limit(4_000, "UTF-16 characters", "ends"),)),
            Trait(
                files=_PERSONA,
                limits=_OPENCLAW_FILE,
            ),
        ),
        settings="{home}/../openclaw.json",
        title="OpenClaw",
        also_loads=("USER.md",),
    ),
    Agent(GLOBAL, homes=("{memory}/global",), files=(LONG_TERM, contexts.LIST), shares=(LONG_TERM,)),
    Agent(CONTEXT, files=(LONG_TERM, ARCHIVE, "memory/*.md", "pages/*.md")),
    Agent(
        "saved",
        homes=("{memory}",),
        sources=(Source("started", "{data}/started.json"),),
        annex=Annex("workspaces", (LONG_TERM, "pages/*.md"), "hashed"),
        main=(UNCOMMITTED,),
    ),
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
        main=(".aiclaw/memory.md",),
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
        sources=tuple(Source("json", path) for path in _CLAUDE_STATE),
        annex=Annex("projects", ("memory/**/*.md",), "slug", transcripts=".jsonl"),
        traits=(
            Trait("annex", ("memory/MEMORY.md",), limits=_CLAUDE_INDEX),
            Trait("annex", ("memory/**/*.md",), listed_in="memory/MEMORY.md"),
            Trait("home", ("CLAUDE.md",), limits=_CLAUDE_WHOLE),
            Trait("workspace", ("**/CLAUDE.md", ".claude/CLAUDE.md"), limits=_CLAUDE_WHOLE),
        ),
        title="Claude Code",
        shares=("CLAUDE.md",),
        main=("@claude/memory/MEMORY.md", "CLAUDE.md"),
        also_loads=(".claude/CLAUDE.md", "CLAUDE.local.md"),
        host=Host(
            _CLAUDE_STATE,
            "mcpServers",
            "{home}/settings.json",
            ("PreToolUse", "Write|Edit|MultiEdit"),
            "PreCompact",
        ),
    ),
    Agent(
        "claude-memory",
        homes_from=(
            Source("setting", "$CLAUDE_CONFIG_DIR/settings.json", "autoMemoryDirectory"),
            Source("setting", "~/.claude/settings.json", "autoMemoryDirectory"),
        ),
        files=("**/*.md",),
        traits=(
            Trait(files=("MEMORY.md",), limits=_CLAUDE_INDEX),
            Trait(files=("**/*.md",), listed_in="MEMORY.md"),
        ),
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
                limits=(Limit(32_768, "bytes", setting="project_doc_max_bytes", shared_with=_CODEX_FILES),),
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
        main=("AGENTS.md",),
        host=Host(
            ("{home}/config.toml",),
            "mcp_servers",
            "{home}/hooks.json",
            ("PreToolUse", "apply_patch"),
            follows_imports=False,
            notice="Codex runs new hooks only once you have trusted them, with /hooks.",
        ),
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
        main=("GEMINI.md",),
        also_loads=("@gemini/memory/MEMORY.md",),
        host=Host(
            ("{home}/settings.json",),
            "mcpServers",
            "{home}/settings.json",
            ("BeforeTool", "^(write_file|replace)$"),
            after_turn="AfterAgent",
            ticks=1000,
        ),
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
        BROWSO,
        homes=("{config}/Browso",),
        files=(BROWSO_MEMORY, BROWSO_PAGES, BROWSO_PROFILES),
        traits=(
            _BROWSO._replace(
                files=(BROWSO_MEMORY,),
                form="browso-memory",
                limits=(Limit(100, "notes in a context", "everything", hard=True),),
            ),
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
        traits=(Trait("workspace", ("memory-bank/activeContext.md",), routinely="rewritten"),),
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
        sources=tuple(
            Source("sqlite", f"{folder}/opencode/opencode.db", "SELECT DISTINCT directory FROM session")
            for folder in ("$XDG_DATA_HOME", "~/.local/share")
        ),
    ),
)
HOSTS = {agent.name: agent.host for agent in AGENTS if agent.host}
MAIN_FILES = tuple(name for agent in AGENTS for name in agent.main)
LOADED_FILES = tuple(name for agent in AGENTS for name in agent.main + agent.also_loads)
BY_SLUG = {f"@{agent.name}/": agent for agent in AGENTS if agent.annex and agent.annex.naming == "slug"}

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


def has_fixed_place(layout: str) -> bool:
    """Unlike a workspace, an agent's own folder is not moved. If it is gone, it can be made again."""
    return layout not in (*PROJECTS, SINGLE)


def annex_layout(agent: Agent) -> str:
    return f"{agent.name}-project"


def day_of(path: str) -> str | None:
    """The date that a file's name starts with."""
    found = re.search(r"(?:^|/)([0-9]{4}-[0-9]{2}-[0-9]{2})[^/]*$", path)
    return found[1] if found else None


def daily_file(day: object) -> str:
    return f"memory/{day}.md"


def is_daily(path: str) -> bool:
    """A name with more after the date is not a daily file: agents keep excerpts of chats in those."""
    return bool(day := day_of(path)) and path == daily_file(day)
