"""Which folders to watch, and which events in them call for a new survey."""

import os
from collections import defaultdict
from fnmatch import fnmatchcase

from memsyncd.daemon.watcher.event import Event
from memsyncd.disk.survey import Survey


class Watchlist:
    def __init__(self, survey: Survey) -> None:
        self._survey = survey
        self._names: defaultdict[str, set[str]] = defaultdict(set)
        for path in {*survey.triggers, *survey.links, *survey.links.values(), *survey.troubles}:
            folder, name = os.path.split(path)
            while not os.path.isdir(folder):
                folder, name = os.path.split(folder)
            self._names[os.path.realpath(folder)].add(name)
        self.folders = dict.fromkeys([*survey.folders, *self._names])

    def needs_survey(self, event: Event) -> bool:
        folder, name = os.path.split(event.path)
        if event.path in self.folders:
            return True
        if any(name == wanted or fnmatchcase(name, wanted) for wanted in self._names.get(folder, ())):
            return True
        return any(
            parent.allowed.takes(name)
            or ((event.is_folder or os.path.islink(event.path)) and parent.allowed.enter(name, nested=True))
            for parent in self._survey.folders.get(folder, ())
        )
