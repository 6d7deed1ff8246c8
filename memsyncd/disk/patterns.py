"""Allow-lists, followed one folder at a time, so that a walk enters only folders that can hold a match."""

import re
from fnmatch import translate
from functools import cache, cached_property, lru_cache

Steps = tuple[str, ...]


class AllowList:
    """What is still to be matched at one folder.

    `*` and `**` skip hidden names. A pattern that starts with `**` is *nested*: it looks for instruction
    files all through a project, so it stays out of the trees that the project ignores. `!` excludes.
    """

    def __init__(self, fixed: frozenset[Steps], nested: frozenset[Steps], excluded: frozenset[Steps]) -> None:
        self.fixed, self.nested, self.excluded = fixed, nested, excluded

    @cached_property
    def _files(self) -> tuple[re.Pattern[str], re.Pattern[str]]:
        def last_steps(patterns: frozenset[Steps]) -> re.Pattern[str]:
            names = {
                "*" if steps == ("**",) else steps[0] for steps in _skipping(patterns) if len(steps) == 1
            }
            return re.compile("|".join(_regex(name).pattern for name in names) or "(?!)")

        return last_steps(self.fixed | self.nested), last_steps(self.excluded)

    def takes(self, name: str) -> bool:
        allowed, excluded = self._files
        return bool(allowed.match(name)) and not excluded.match(name)

    def names_folder(self, name: str) -> bool:
        return any(len(steps) > 1 and steps[0] == name for steps in self.fixed)

    def enter(self, name: str, *, nested: bool) -> AllowList | None:
        fixed, still_nested = _after(self.fixed, name), _after(self.nested if nested else frozenset(), name)
        return _shared(fixed, still_nested, _after(self.excluded, name)) if fixed or still_nested else None

    def allows(self, relative_path: str, *, nested: bool = True) -> bool:
        *folders, name = relative_path.split("/")
        here: AllowList | None = self
        for folder in folders:
            here = here and here.enter(folder, nested=nested)
        return bool(here and here.takes(name))


_shared = cache(AllowList)


@cache
def allow_list(patterns: tuple[str, ...]) -> AllowList:
    steps = {tuple(pattern.split("/")) for pattern in patterns if pattern[0] != "!"}
    nested = frozenset(pattern for pattern in steps if pattern[0] == "**")
    excluded = frozenset(tuple(pattern[1:].split("/")) for pattern in patterns if pattern[0] == "!")
    return _shared(frozenset(steps - nested), nested, excluded)


@cache
def _regex(step: str) -> re.Pattern[str]:
    return re.compile(("" if step.startswith(".") else r"(?!\.)") + translate(step))


@cache
def _skipping(patterns: frozenset[Steps]) -> frozenset[Steps]:
    """Adds each pattern as it is once its leading `**` has matched nothing."""
    shorter = frozenset(steps[1:] for steps in patterns if steps[0] == "**" and len(steps) > 1)
    return patterns | _skipping(shorter) if shorter else patterns


@lru_cache(256)
def _after(patterns: frozenset[Steps], folder: str) -> frozenset[Steps]:
    if not patterns:
        return patterns
    return frozenset(
        steps if steps[0] == "**" else steps[1:]
        for steps in _skipping(patterns)
        if (len(steps) > 1 or steps[0] == "**") and _regex(steps[0]).match(folder)
    )
