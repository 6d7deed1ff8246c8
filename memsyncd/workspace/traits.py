"""What the agents' table says of one file."""

import os
from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING

from memsyncd.agents.schema import Agent, Trait
from memsyncd.agents.table import AGENTS, PROJECTS, annex_layout
from memsyncd.disk.patterns import allow_list
from memsyncd.model import CONTEXT, GLOBAL, SINGLE, Key, Scope, locate

if TYPE_CHECKING:
    from memsyncd.notes.format import Format

_PLAIN = Agent("any"), Trait()


@cache
def _candidates(layout: str) -> list[tuple[Agent, Trait]]:
    """The traits that can apply in one kind of folder, an agent's own before those of every workspace."""
    pairs = [(agent, trait) for agent in AGENTS for trait in agent.traits]
    own = [(a, t) for a, t in pairs if layout == {"home": a.name, "annex": annex_layout(a)}.get(t.where)]
    in_workspace = layout in (*PROJECTS, SINGLE)
    return own + [(agent, trait) for agent, trait in pairs if trait.where == "workspace" and in_workspace]


def has_topics(layout: str) -> bool:
    return any(trait.listed_in for _, trait in _candidates(layout))


def traits_of(scopes: Mapping[str, Scope], key: Key) -> tuple[Agent, Trait]:
    if found := locate(scopes, key):
        scope, mount, path = found
        # A file that is tracked alone is also known by the folder that it is in.
        paths = [path, f"{os.path.basename(mount.folder)}/{path}"] if mount.layout == SINGLE else [path]
        paths += [path[len(folder) + 1 :] for folder in scope.subfolders if path.startswith(f"{folder}/")]
        for agent, trait in _candidates(mount.layout):
            if any(map(allow_list(trait.files).allows, paths)):
                return agent, trait
    return _PLAIN


def format_of(scopes: Mapping[str, Scope], key: Key) -> Format:
    from memsyncd.notes.formats import FORMATS

    return FORMATS[traits_of(scopes, key)[1].form]


def agent_of(agents: tuple[Agent, ...], scopes: Mapping[str, Scope], key: Key) -> str:
    """The title of the agent that loads a file, or nothing for a file that any may."""
    agent, found = traits_of(scopes, key)[0], locate(scopes, key)
    if agent is _PLAIN[0] and found:
        own = (each for each in agents if found[1].layout in (each.name, annex_layout(each)))
        by_name = (each for each in agents if allow_list(each.workspace_files).allows(found[2]))
        agent = next(own, None) or next(by_name, agent)
    return agent.title or ("" if agent.name in ("any", "saved", GLOBAL, CONTEXT) else agent.name.capitalize())
