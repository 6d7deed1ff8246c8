"""Finds where a file went, once, so that history can say it and nothing later has to guess."""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import islice, pairwise
from typing import Any

from memsyncd.disk.survey import Survey
from memsyncd.errors import Damaged
from memsyncd.model import Action, Key, locate
from memsyncd.places import Places
from memsyncd.store import layout
from memsyncd.store.journal import Journal
from memsyncd.store.objects import Edit, blob_id
from memsyncd.store.project_git import is_tracked
from memsyncd.store.state import StateFile

_SEARCHED_COMMITS = 50


def find(journal: Journal, edits: Mapping[Key, str | None]) -> dict[Key, Key]:
    """For each file that `edits` delete, the one file of its scope that has just begun with its bytes."""
    deleted = {key: journal.files.get(key) for key, blob in edits.items() if not blob}
    deleted = {key: blob for key, blob in deleted.items() if blob != blob_id(b"")}
    if not deleted:
        return {}
    created = [Edit(key, None, blob) for key, blob in edits.items() if key not in journal.files]
    # An editor may bring a file back, so a deletion is recorded later than the creation that goes with it.
    with suppress(Damaged):
        for commit, parent in pairwise(islice(journal.objects.ancestry(journal.tip), _SEARCHED_COMMITS)):
            if ("Action", Action.FIRST) not in layout.trailers(commit.message):
                created += [
                    edit for edit in journal.objects.edits(parent.tree, commit.tree) if not edit.before
                ]
    began: dict[tuple[str, str | None], set[Key]] = {}
    sought = set(deleted.values())
    for key, _, blob in created:
        if (
            (now := edits.get(key, journal.files.get(key)))
            and blob in sought
            and (now == blob or _has_grown_from(journal, blob, now))
        ):
            began.setdefault((key.scope, blob), set()).add(key)
    return {
        key: min(new) for key, blob in deleted.items() if len(new := began.get((key.scope, blob), ())) == 1
    }


def _has_grown_from(journal: Journal, first: str | None, now: str) -> bool:
    """A copy that has since been overwritten is another file."""
    with suppress(Damaged):
        was, lines = (set(journal.objects.read(blob).splitlines()) for blob in (first or now, now))
        return 2 * len(was & lines) > len(was)
    return False


def handovers(journal: Journal, survey: Survey, unseen: Iterable[Key]) -> dict[Key, Key]:
    """Files that now belong to a scope that is a closer fit, or have become a link to another file."""
    scopes, found = journal.scopes | survey.scopes, {}
    for key in unseen:
        if place := locate(scopes, key):
            path = os.path.join(place[1].folder, place[2])
            if file := survey.files.get(survey.links.get(path, path)):
                found[key] = file.key
            elif place[1].is_worktree and not os.path.isdir(place[1].folder):
                # Its project has a removed worktree's copies, and git has what was committed there.
                main = survey.files.get(os.path.realpath(f"{place[0].root}/{place[2]}"))
                if main and (journal.files.get(main.key) == journal.files[key] or is_tracked(main.real)):
                    found[key] = main.key
    return found


def handed_over_in_format_1(places: Places) -> dict[Key, Key]:
    """Release 0.1.0 listed those keys at index 3 of atlas.json, without their new keys."""
    listed = StateFile("atlas.json", list[Any]).load(places) or []
    return {Key(key): Key() for keys in listed[3:4] if isinstance(keys, list) for key in keys}
