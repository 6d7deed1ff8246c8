"""review: the net effect of the changes since a mark."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from memsyncd.index import catalog
from memsyncd.index import review as queries
from memsyncd.index.catalog import Files
from memsyncd.index.connection import Index
from memsyncd.index.review import Passage
from memsyncd.model import Key
from memsyncd.notes import values
from memsyncd.notes.note import Note
from memsyncd.notes.words import gist, title_of
from memsyncd.query.marks import Marks


class Entry(NamedTuple):
    key: Key
    before: str | None
    after: str | None
    seq: int
    """The change that lost, altered or brought it."""
    handle: str = ""
    """Words that pick it out among the notes of that change. A heading has none."""
    is_overtaken: bool = False
    """It was reworded again later."""


@dataclass
class Review:
    lost: list[Entry] = field(default_factory=list)
    changed: list[Entry] = field(default_factory=list)
    new: list[Entry] = field(default_factory=list)
    reworded: int = 0
    moved: int = 0


def review(index: Index, marks: Marks, files: Files) -> Review:
    return _Net(index, marks, files).result()


class _Net:
    def __init__(self, index: Index, marks: Marks, files: Files) -> None:
        self._index, self._start = index, marks.for_all
        self._passages = {each.id: each for each in queries.passages(index, self._start)}
        self._headings = queries.headings(index, self._start)
        self._keys = queries.keys_of(
            index, {p.file for p in self._passages.values()} | {h[1] for h in self._headings}
        )
        self._mark_of: Callable[[int], int] = cache(lambda file: marks.of(self._keys[file]))
        self._chosen = set(self._keys if files.ids is None else files.ids)
        self._heirs: defaultdict[int, list[Passage]] = defaultdict(list)
        for old, new in queries.links(index, self._start):
            self._heirs[old] += [self._passages[new]] if new in self._passages else []
        latest: dict[int, Passage] = {}
        for each in self._passages.values():
            if (earlier := latest.get(each.note)) and not self._heirs.get(earlier.id):
                self._heirs[earlier.id].append(each)  # It came back.
            latest[each.note] = each
        self._touched: defaultdict[int | None, list[Passage]] = defaultdict(list)
        for each in self._passages.values():
            self._touched[each.born].append(each)
            self._touched[each.died].append(each)

    def _is_old(self, passage: Passage) -> bool:
        return passage.is_baseline or passage.born <= self._mark_of(passage.file)

    def _descendants(self, passage: Passage) -> list[Passage]:
        found = {passage.id: passage}
        waiting = [passage]
        while waiting:
            heirs = [heir for heir in self._heirs.get(waiting.pop().id, ()) if heir.id not in found]
            found |= {heir.id: heir for heir in heirs}
            waiting += heirs
        return sorted(found.values())

    def result(self) -> Review:
        found, inherited, gone = Review(), set[int](), list[Passage]()
        for old in self._passages.values():
            if not old.died or old.died <= self._mark_of(old.file) or not self._is_old(old):
                continue
            later = self._descendants(old)
            inherited.update(each.id for each in later)
            now = [each for each in later if each.died is None]
            if self._chosen.isdisjoint(each.file for each in later):
                continue
            if now:
                self._compare(found, later, now)
            elif not later[-1].is_dismissed and not self._leads_nowhere(later[-1]):
                gone.append(later[-1])
        said = queries.still_said(self._index, {each.fingerprint for each in gone})
        found.lost = [
            Entry(key, each.text, None, each.died or 0, self._handle(each, each.died or 0))
            for each in sorted(set(gone), key=lambda each: (each.died, each.id))
            if (each.fingerprint, (key := self._keys[each.file]).scope) not in said
        ]
        found.changed += self._changed_headings()
        firsts = {each.note: each.born for each in reversed(self._passages.values())}
        found.new = [
            Entry(self._keys[each.file], None, each.text, firsts[each.note])
            for each in self._passages.values()
            if each.died is None
            and each.id not in inherited
            and each.file in self._chosen
            and not self._is_old(each)
        ]
        return found

    def _compare(self, found: Review, chain: list[Passage], now: list[Passage]) -> None:
        old = chain[0]
        before, after = gist(old.text), " ".join(gist(each.text) for each in now)
        after = values.part_about(before, after) if len(after) > 2 * len(before) else after
        is_turned = values.is_turned(old.section, now[0].section) and not self._is_renamed(old)
        if before == gist(now[0].text) and not is_turned and not now[1:]:
            found.moved += (old.file, old.section) != (now[0].file, now[0].section)
        elif is_turned or values.has_changed(before, after):
            step = next(
                (e for e in chain[1:] if is_turned or values.has_changed(before, gist(e.text))), now[0]
            )
            if not any(each.is_dismissed and each.died == step.born for each in chain):
                texts = old.text, "\n".join(each.text for each in now)
                if is_turned:
                    texts = f"{old.section}: {before}", f"{now[0].section}: {after}"
                handle = self._handle(step, step.born)
                found.changed.append(
                    Entry(self._keys[now[0].file], *texts, step.born, handle, step.died is not None)
                )
        else:
            found.reworded += 1

    def _leads_nowhere(self, passage: Passage) -> bool:
        """An index line is no loss once its topic has gone too."""
        topic = Note.of_text(passage.text).target(self._keys[passage.file])
        return bool(topic and any(not file.blob for file in catalog.under(self._index, topic)))

    def _is_renamed(self, passage: Passage) -> bool:
        titles = passage.section.split(" > ")
        return any(
            file == passage.file and title_of(before) in titles for _, file, before, _ in self._headings
        )

    def _changed_headings(self) -> Iterator[Entry]:
        """A heading that changes its meaning changes that of every note below it."""
        net: dict[tuple[int, str], tuple[str, int]] = {}
        for seq, file, before, after in self._headings:
            if file in self._chosen and seq > self._mark_of(file):
                net[file, after] = net.pop((file, before), (before,))[0], seq
        for (file, after), (before, seq) in net.items():
            if values.is_turned(title_of(before), title_of(after)):
                yield Entry(self._keys[file], before, after, seq)

    def _handle(self, passage: Passage, seq: int) -> str:
        words = gist(passage.text).split()
        others = [each for each in self._touched[seq] if each.note != passage.note]
        if len(others) > 200:
            return " ".join(words[:12])
        rivals = [gist(each.text).casefold() for each in others]
        openings = (" ".join(words[:size]) for size in range(3, min(len(words), 30)))
        return next(
            (o for o in openings if not any(o.casefold() in rival for rival in rivals)), " ".join(words)
        )
