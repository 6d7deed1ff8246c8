"""Which paths count as memory, under the agents' table and the user's choices."""

import os
import re
from collections.abc import Collection
from functools import cache

from memsyncd.config import Config
from memsyncd.disk.links import LinkRules
from memsyncd.disk.patterns import AllowList, allow_list
from memsyncd.model import Mount, Scope, within
from memsyncd.places import Places


def allowed_in(scope: Scope, mount: Mount, config: Config) -> AllowList:
    usual = config.allowed.get(mount.layout, ())
    return allow_list(
        usual if mount.prefix else usual + scope.include + _in_subfolders(usual, scope.subfolders)
    )


@cache
def _in_subfolders(patterns: tuple[str, ...], subfolders: tuple[str, ...]) -> tuple[str, ...]:
    """The search at any depth is made from the root alone, where it knows what the project ignores."""
    own = [(pattern.startswith("!"), pattern.removeprefix("!").removeprefix("**/")) for pattern in patterns]
    literal = [re.sub(r"[*?[]", r"[\g<0>]", folder) for folder in subfolders if not folder.startswith("!")]
    return tuple(
        f"{'!' if is_excluded else ''}{each}/{rest}" for each in literal for is_excluded, rest in own
    )


def link_rules(places: Places, config: Config) -> LinkRules:
    folders = (os.path.split(entry.path) for entry in config.tracked)
    return LinkRules(places, frozenset(os.path.join(os.path.realpath(a), b) for a, b in folders))


def is_untracked(path: str, untracked: Collection[str], tracked: Collection[str]) -> bool:
    """The closest choice of the user's holds."""
    depth = max((len(each) for each in untracked if within(path, each)), default=0)
    return depth > 0 and not any(len(each) > depth and within(path, each) for each in tracked)
