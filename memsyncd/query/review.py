"""review: the net effect of the changes since a mark."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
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
    handle: Callable[[], str] | None = None
    """Gives words that pick it out among the notes of that change. A heading has none."""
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
        self._index = index
        self._passages = {each.id: each for each in queries.passages(index, marks.for_all)}
        self._headings = queries.headings(index, marks.for_all)
        touched = {each.file for each in self._passages.values()} | {row[1] for row in self._headings}
        self._keys = queries.keys_of(index, touched)
        self._marks = {
            file: marks.of(key) if marks.for_some else marks.for_all for file, key in self._keys.items()
        }
        self._chosen = set(self._keys if files.ids is None else files.ids)
        self._heirs: dict[int, list[Passage]] = {}
        self._verdicts: dict[tuple[int, int], tuple[bool, bool]] = {}
        """For each step to a new wording, whether it reworded the note, and whether it altered it."""
        for old, new, is_reworded, is_altered in queries.links(index, marks.for_all):
            if new in self._passages:
                self._heirs.setdefault(old, []).append(self._passages[new])
                self._verdicts[old, new] = is_reworded, is_altered
        ended: dict[int, int] = {}
        for each in self._passages.values():
            if each.note in ended:
                self._heirs[ended.pop(each.note)] = [each]  # It came back.
            if each.died and each.id not in self._heirs:
                ended[each.note] = each.id

    @cached_property
    def _touched(self) -> dict[int | None, list[Passage]]:
        found: defaultdict[int | None, list[Passage]] = defaultdict(list)
        for each in self._passages.values():
            found[each.born].append(each)
            found[each.died].append(each)
        return found

    def _is_old(self, passage: Passage) -> bool:
        return passage.is_baseline or passage.born <= self._marks[passage.file]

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
            if not old.died or old.died <= self._marks[old.file] or not self._is_old(old):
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
            Entry(key, each.text, None, each.died or 0, partial(self._handle, each, each.died or 0))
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
        old, last = chain[0], now[0]
        is_turned = values.is_turned(old.section, last.section) and not self._is_renamed(old)
        if not (verdict := self._verdicts.get((old.id, last.id)) if len(chain) == 2 else None):
            before, after = gist(old.text), " ".join(gist(each.text) for each in now)
            verdict = before != after, before != after and values.has_changed(before, after)
        is_reworded, is_altered = verdict
        if not (is_turned or is_altered):
            found.reworded += is_reworded
            found.moved += not is_reworded and (old.file, old.section) != (last.file, last.section)
            return
        steps = (e for e in chain[1:-1] if is_turned or values.has_changed(gist(old.text), gist(e.text)))
        step = next(steps, chain[-1])
        if not any(each.is_dismissed and each.died == step.born for each in chain):
            texts = old.text, "\n".join(each.text for each in now)
            if is_turned:
                texts = f"{old.section}: {gist(texts[0])}", f"{last.section}: {gist(texts[1])}"
            handle = partial(self._handle, step, step.born)
            found.changed.append(Entry(self._keys[last.file], *texts, step.born, handle, bool(step.died)))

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
            if file in self._chosen and seq > self._marks[file]:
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
