"""Keeps the index's record of each note: its wordings, and how one led to the next."""

import sqlite3
from array import array
from collections import Counter
from dataclasses import dataclass, field
from math import log
from typing import NamedTuple

from memsyncd.index.fingerprints import fingerprint_of, number_for, theme_number
from memsyncd.index.words import searchable
from memsyncd.model import INCIDENT_SECONDS, Action, Change, Key
from memsyncd.notes.damage import is_plainly_reworded
from memsyncd.notes.difference import Difference, Successor, differences
from memsyncd.notes.forest import Forest
from memsyncd.notes.links import Links
from memsyncd.notes.matcher import match
from memsyncd.notes.note import Note
from memsyncd.notes.values import has_changed


class Written(NamedTuple):
    id: int
    fingerprint: int
    previous: int | None
    is_only_moved: bool
    note: Note
    was: Note | None


class Removed(NamedTuple):
    id: int
    fingerprint: int
    note: Note


@dataclass
class Revision:
    """What one change did to one file. None is a version in which the file did not exist."""

    file: int
    key: Key
    old: list[Note] | None = None
    new: list[Note] | None = None
    was: array[int] = field(default_factory=lambda: array("q"))
    """The wording of each old note."""
    now: array[int] = field(default_factory=lambda: array("q"))
    written: list[Written] = field(default_factory=list)
    removed: list[Removed] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    """By the columns of `edits`."""


class Lineage:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._db = connection
        self._next: int = connection.execute("SELECT coalesce(max(id), 0) + 1 FROM wordings").fetchone()[0]
        self.first_of_batch = self._next
        self._vocabulary: set[str] = set()

    def revise(self, seq: int, change: Change, files: dict[Key, Revision]) -> None:
        """Fills in each revision from its notes before and after."""
        old = Forest({key: each.old for key, each in sorted(files.items()) if each.old is not None})
        new = Forest({key: each.new for key, each in sorted(files.items()) if each.new is not None})
        links = match(old, new, loose=change.action is Action.CONFLICT)
        if change.is_unasked and (missed := self._likely_missed(change, links, files)):
            links = match(old, new, dict.fromkeys(missed, -1))
        found = differences(links)
        for key, revision in files.items():
            if revision.new:
                self._carry_over(key, revision, links)
            self._write(seq, f"{change.id} {key.escape()}", revision, found[key], files)
            self._remove(seq, revision, found[key].removed)
            kept = links.unchanged.get(key, 0)
            revision.counts["notes"] = sum(map(bool, revision.now[kept:])) - sum(
                map(bool, revision.was[kept:])
            )
            if revision.new and key not in links.unchanged:
                self._follow_sections(key, revision, links)

    def _likely_missed(self, change: Change, links: Links, files: dict[Key, Revision]) -> list[int]:
        """A note that sync has just delivered, and that a lookalike replaces, was probably never seen.

        Nor was a note that sync's own write had pushed out of the file for a moment.
        """
        missed = []
        for i in links.changed():
            was, j = links.old.notes[i], links.image[i]
            if j < 0 or not was.is_content or was.identity:
                continue
            is_delivered, was_displaced = self._db.execute(
                "SELECT origin = 'sync' OR action = 'mend', EXISTS (SELECT 1 FROM changes"
                " WHERE seq = born + 1 AND action = 'mend' AND undoes = '')"
                " FROM wordings w JOIN changes c ON c.seq = born"
                " WHERE w.id = ? AND action != 'first' AND arrived >= ?",
                (files[links.old.key_of(i)].was[was.number], change.time.timestamp() - INCIDENT_SECONDS),
            ).fetchone() or (False, False)
            if was_displaced or (is_delivered and _only_looks_alike(links, i, j)):
                missed.append(i)
        return missed

    def _carry_over(self, key: Key, revision: Revision, links: Links) -> None:
        span, kept = links.new.span(key), links.unchanged.get(key, 0)
        home = links.old.span(key) if key in links.old.files else range(0)
        revision.now = revision.was[:kept]
        revision.now.extend(
            revision.was[i - home.start] if i in home else 0
            for i in links.source[span.start + kept : span.stop]
        )

    def _write(
        self, seq: int, birth: str, revision: Revision, difference: Difference, files: dict[Key, Revision]
    ) -> None:
        sources: dict[Note, list[Successor]] = {note: [] for note in difference.added}
        for each in difference.successors:
            if each.note.is_frame:
                self._add_heading(seq, revision, each)
            else:
                sources.setdefault(each.note, []).append(each)
        rows, links, words, repeats = [], [], [], Counter[int]()
        for note, earlier in sources.items():
            wording, self._next = self._next, self._next + 1
            before = [files[each.origin].was[each.was.number] for each in earlier]
            fingerprint, folded = fingerprint_of(note.words), note.words.casefold()
            previous, same_note = (
                next(iter(before), None),
                before[0] if earlier and earlier[0].is_main else None,
            )
            # The id owes nothing to other notes, so a rebuild or a purge leaves it as it is.
            repeats[fingerprint] += 1
            own_id = number_for(f"{birth} {fingerprint} {repeats[fingerprint]}")
            facts = revision.file, note.text, folded, note.section, seq, note.number, note.is_content
            rows.append((wording, fingerprint, previous, *facts, same_note, own_id))
            words.append((wording, searchable(note.words), searchable(note.section)))
            self._vocabulary.update(folded.split())
            for each, old in zip(earlier, before, strict=True):
                is_reworded = each.was.words != note.words
                is_altered = is_reworded and has_changed(each.was.words, note.words)
                links.append((wording, old, is_reworded, each.is_moved, is_altered, seq, each.was.number))
                revision.counts["edited"] += is_reworded
                if each.is_moved and note.is_content:
                    revision.counts["moved"] += 1
                    files[each.origin].counts["moved_out"] += files[each.origin] is not revision
            revision.counts["added"] += note.is_content and not earlier
            is_only_moved = any(each.was.words == note.words for each in earlier)
            revision.written.append(
                Written(
                    wording,
                    fingerprint,
                    previous,
                    is_only_moved,
                    note,
                    earlier[0].was if len(earlier) == 1 else None,
                )
            )
            revision.now[note.number] = wording
        self._db.executemany(
            "INSERT INTO wordings (id, fingerprint, previous, file, text, folded, section, born,"
            " first_number, is_content, note) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?,"
            " coalesce((SELECT note FROM wordings WHERE id = ?), ?))",
            rows,
        )
        self._db.executemany("INSERT INTO words (rowid, text, section) VALUES (?, ?, ?)", words)
        if links:
            self._db.executemany("INSERT INTO links VALUES (?, ?, ?, ?, ?)", (link[:5] for link in links))
            ended = ((*link[5:], link[1]) for link in links)
            self._db.executemany("UPDATE wordings SET died = ?, last_number = ? WHERE id = ?", ended)

    def _add_heading(self, seq: int, revision: Revision, each: Successor) -> None:
        is_reworded = each.was.words != each.note.words
        sections = (each.was.section, each.note.section) if each.is_moved else (None, None)
        row = seq, revision.file, each.was.text, each.note.text, is_reworded, *sections
        self._db.execute("INSERT INTO headings VALUES (?, ?, ?, ?, ?, ?, ?)", row)
        revision.counts.update(edited=int(is_reworded), moved=int(each.is_moved))

    def _remove(self, seq: int, revision: Revision, notes: list[Note]) -> None:
        revision.removed = [Removed(revision.was[n.number], fingerprint_of(n.words), n) for n in notes]
        revision.counts["removed"] = sum(note.is_content for note in notes)
        self._db.executemany(
            "UPDATE wordings SET died = ?, removed = 1, last_number = ? WHERE id = ?",
            [(seq, each.note.number, each.id) for each in revision.removed],
        )

    def _follow_sections(self, key: Key, revision: Revision, links: Links) -> None:
        """A note is found by the headings that it has now, and no longer by those that it had."""
        rewritten = {each.id for each in revision.written}
        for j, wording in zip(links.new.span(key), revision.now, strict=True):
            note, was = links.new.notes[j], links.old.notes[links.source[j]] if links.source[j] >= 0 else None
            if was and was.section != note.section and wording and wording not in rewritten:
                text = searchable(note.words)
                self._db.execute("UPDATE wordings SET section = ? WHERE id = ?", (note.section, wording))
                self._db.executemany(
                    "INSERT INTO words (words, rowid, text, section) VALUES (?, ?, ?, ?)",
                    [
                        ("delete", wording, text, searchable(was.section)),
                        (None, wording, text, searchable(note.section)),
                    ],
                )

    def finish_batch(self) -> None:
        self._db.executemany("INSERT OR IGNORE INTO vocabulary VALUES (?)", zip(sorted(self._vocabulary)))
        self._vocabulary.clear()
        # A query reads each piece of the word index, so they are made one whenever it has grown by a tenth.
        if int(log(self._next, 1.1)) > int(log(self.first_of_batch, 1.1)):
            self._db.execute("INSERT INTO words (words) VALUES ('optimize')")
        self.first_of_batch = self._next

    def add_themes(self, seq: int, file: int) -> None:
        written = self._db.execute("SELECT text, id FROM wordings WHERE born = ? AND file = ?", (seq, file))
        rows = sorted((theme_number(text), wording) for text, wording in written)
        self._db.executemany("INSERT INTO themes VALUES (?, ?)", rows)


def _only_looks_alike(links: Links, i: int, j: int) -> bool:
    was, now = links.old.notes[i], links.new.notes[j]
    return links.old.key_of(i) == links.new.key_of(j) and not is_plainly_reworded(was.words, now.words)
