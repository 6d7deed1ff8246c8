"""Reads the PATH argument."""

import os
import re
from contextlib import suppress

from memsyncd.errors import Refused
from memsyncd.index import catalog
from memsyncd.index.catalog import Files
from memsyncd.index.connection import Index
from memsyncd.model import Key
from memsyncd.notes.inert import safe
from memsyncd.query import phrases
from memsyncd.workspace.atlas import Atlas, literal, not_recorded
from memsyncd.workspace.settings import Settings


def files_at(index: Index, atlas: Atlas, argument: str | None) -> Files:
    if argument is None:
        return Files()
    selected = atlas.select(from_printed(index, atlas, argument))
    if not (files := catalog.files_under(index, *selected)).ids and all(key.path for key in selected):
        raise not_recorded(argument)
    return files


def is_one_file(index: Index, atlas: Atlas, argument: str) -> bool:
    """Whether it names a file rather than a folder or a scope."""
    return any(catalog.file_with(index, key).ids for key in atlas.select(argument))


def is_missing(atlas: Atlas, settings: Settings, path: str) -> bool:
    """Whether that would be a memory file of a scope that is present, if it existed."""
    if os.path.lexists(path):
        return False
    from memsyncd.workspace.keys import key_for

    with suppress(Refused):
        return bool(key_for(atlas, settings.config, path))
    return False


def from_printed(index: Index, atlas: Atlas, argument: str) -> str:
    """The path of the file that a command has printed under that name. Any other argument stays as it is."""
    path = atlas.places.expand(argument)
    if os.path.lexists(path) or atlas.named(argument):
        return argument
    if any(catalog.under(index, key) for _, _, key in atlas.keys_at(literal(path))):
        return argument
    spaced = re.sub(r" {2,}", " ", argument.strip())
    wanted = {argument, spaced, re.sub(r":\d+$", "", spaced)}
    name = argument.rpartition("/")[2].rpartition(" ")[2].partition(":")[0]
    files = [file for file in catalog.listed(index) if name in file.key or name in safe(file.key)]
    found = [file for file in files if wanted & _names(atlas, file.key)]
    found = found or [file for file in files if file.key.name in wanted and file.key.scope in atlas.scopes]
    root = atlas.root_for(".")
    here = [file for file in found if atlas.scopes[file.key.scope].root == root]
    found = here or [file for file in found if file.blob] or found
    if len({atlas.path_of(file.key) for file in found}) > 1:
        listed = phrases.listed([atlas.shown(file.key) for file in found], 10)
        raise Refused(f"several files are called {argument}", "give one of these", tuple(listed))
    return atlas.path_of(found[0].key) if found else argument


def _names(atlas: Atlas, key: Key) -> set[str]:
    if key.scope not in atlas.scopes:
        return set()
    scope = atlas.name_of(key.scope)
    names = key.path, f"{scope} {key.path}", f"{scope}/{key.path}", atlas.shown(key), atlas.path_of(key)
    return {*names, *map(safe, names)}
