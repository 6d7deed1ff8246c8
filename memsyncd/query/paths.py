"""Reads the PATH argument."""

import os
from contextlib import suppress

from memsyncd.errors import Refused
from memsyncd.index import catalog
from memsyncd.index.catalog import Files
from memsyncd.index.connection import Index
from memsyncd.workspace.atlas import Atlas, not_recorded
from memsyncd.workspace.settings import Settings


def files_at(index: Index, atlas: Atlas, argument: str | None) -> Files:
    if argument is None:
        return Files()
    selected = atlas.select(argument)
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
