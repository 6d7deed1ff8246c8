"""What the table can say of an agent."""

from typing import Literal, NamedTuple

Unit = Literal["bytes", "lines", "characters", "UTF-16 characters", "notes in a context"]


class Limit(NamedTuple):
    amount: int
    unit: Unit
    loads: Literal["head", "ends", "nothing", "everything"] = "head"
    """What the agent still loads of a file that is over the limit."""
    hard: bool = False
    """The agent refuses to go past it, and so do memsync's edits."""
    setting: str = ""
    """The name under which the user can change it in the agent's settings."""
    shared_with: tuple[str, ...] = ()
    """The first of these files in each folder above counts towards the limit."""


class Trait(NamedTuple):
    """What an agent needs of some of its files."""

    where: Literal["home", "workspace", "annex"] = "home"
    files: tuple[str, ...] = ()
    form: str = "markdown"
    limits: tuple[Limit, ...] = ()
    if_installed: bool = False
    """Other agents read that file too, so the limits matter only where this one is installed."""
    locked: bool = False
    """The agent writes it under an flock on the file's name plus ".lock"."""
    strict_text: bool = False
    """The agent's editor refuses a file that is not UTF-8."""
    listed_in: str = ""
    """Set for topic files, which each hold one memory: the file that has a line for each of them."""
    routinely: Literal["", "rewritten", "deleted"] = ""
    """What the agent is meant to do to it, which is therefore no loss."""
    history_only: str = ""
    """Why memsync does not write to it."""
    notice: str = ""
    """What the user must know about a write to it."""


class Host(NamedTuple):
    """How an agent is connected to memsync. Paths are written as in `Agent.homes`."""

    servers: tuple[str, ...]
    """The file that lists its MCP servers."""
    table: str
    hooks: str
    before_write: tuple[str, str]
    """The event before a tool runs, and the tools that write files."""
    before_compaction: str = ""
    """An event whose hook can add to the summary."""
    after_turn: str = "Stop"
    ticks: int = 1
    """Units of a hook's timeout in a second."""
    most_characters: int = 9_500
    """What it takes from one hook, less a margin."""
    follows_imports: bool = True
    """It loads the files that its memory names as @path."""
    notice: str = ""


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
    transcripts: str = ""
    """How the names of its transcripts end, if they lie in those folders and say where the agent ran."""


class Agent(NamedTuple):
    """In `homes` and sources, {home} is the agent's home, {config} the user's folder for applications'
    settings, {data} memsync's store, {memory} its own memory, and $NAME a variable.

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
    main: tuple[str, ...] = ()
    """Its main memory files in a workspace. `remember` takes the first that exists, in the table's order."""
    also_loads: tuple[str, ...] = ()
    host: Host | None = None
