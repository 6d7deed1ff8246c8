"""Which paths count as memory, under the agents' table and the user's choices."""

import os
from collections.abc import Collection

from memsyncd.config import Config
from memsyncd.disk.links import LinkRules
from memsyncd.disk.patterns import AllowList, allow_list
from memsyncd.model import Mount, Scope, within
from memsyncd.places import Places


def allowed_in(scope: Scope, mount: Mount, config: Config) -> AllowList:
    return allow_list(config.allowed.get(mount.layout, ()) + (() if mount.prefix else scope.include))


def link_rules(places: Places, config: Config) -> LinkRules:
    folders = (os.path.split(entry.path) for entry in config.tracked)
    return LinkRules(places, frozenset(os.path.join(os.path.realpath(a), b) for a, b in folders))


def is_untracked(path: str, untracked: Collection[str], tracked: Collection[str]) -> bool:
    """The closest choice of the user's holds."""
    depth = max((len(each) for each in untracked if within(path, each)), default=0)
    return depth > 0 and not any(len(each) > depth and within(path, each) for each in tracked)
