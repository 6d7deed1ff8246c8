"""What matters only of a file as it is now: its limits, secrets, flaws, links and repeated notes."""

import posixpath
import re
import sqlite3
from collections.abc import Mapping

from memsyncd.agents.table import ARCHIVE, LONG_TERM
from memsyncd.index.fingerprints import number_for
from memsyncd.model import Key, Scope, secret_id
from memsyncd.notes import flaws, secrets
from memsyncd.notes.document import is_utf8
from memsyncd.notes.format import Format
from memsyncd.notes.note import Note
from memsyncd.notes.repeats import shapes_of
from memsyncd.workspace import limits
from memsyncd.workspace.traits import traits_of

_MENTION = re.compile(r"(?<![\w./%-])[\w./%-]+\.md\b|\[\[([\w -]+)\]\]")


class Inspector:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._db = connection

    def note_flaws(self, file: int, seq: int, form: Format, content: bytes) -> None:
        """For every change, since sync holds the very one that brought a flaw."""
        found = flaws.count(form, content)
        known = dict(self._db.execute("SELECT kind, count FROM flaws WHERE file = ? ORDER BY seq", (file,)))
        for kind in known.keys() - found.keys():
            self._db.execute("DELETE FROM flaws WHERE file = ? AND kind = ?", (file, kind))
        for kind, count in found.items():
            if count > known.get(kind, 0):
                self._db.execute("INSERT INTO flaws VALUES (?, ?, ?, ?)", (file, kind, seq, count))
            elif count < known[kind]:
                self._db.execute(
                    "UPDATE flaws SET count = ? WHERE file = ? AND kind = ?", (count, file, kind)
                )

    def inspect(self, scopes: Mapping[str, Scope], file: int, seq: int, key: Key, content: bytes) -> None:
        trait = traits_of(scopes, key)[1]
        # A limit that the user can change, or that other files share, is worked out when asked.
        near = content and any(
            limit.setting or limits.measure(content, limit.unit) >= limits.NEARLY * limit.amount
            for limit in trait.limits
        )
        self._db.execute("UPDATE files SET near_limit = ? WHERE id = ?", (bool(near), file))
        if trait.strict_text and not is_utf8(content):
            self._db.execute("UPDATE files SET fault = 'it is not valid UTF-8' WHERE id = ?", (file,))
        self.note_secrets(file, seq, key, content)
        if trait.listed_in or key.name == LONG_TERM:
            self._note_mentions(file, key, content.decode(errors="replace"))

    def note_secrets(self, file: int, seq: int, key: Key, content: bytes) -> None:
        self._db.execute("UPDATE secrets SET line = NULL WHERE file = ?", (file,))
        self._db.executemany(
            "INSERT INTO secrets VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET line = excluded.line",
            [(file, secret_id(key, each.value), each.kind, each.line, seq) for each in secrets.find(content)],
        )

    def _note_mentions(self, file: int, key: Key, text: str) -> None:
        self._db.execute("DELETE FROM mentions WHERE file = ?", (file,))
        rows: list[tuple[int, Key, str | None]] = []
        for line in (line for line in text.split("\n") if ".md" in line or "[[" in line):
            if target := Note.of_text(line).target(key):
                rows.append((file, target, line))
            names = (f"{found[1]}.md" if found[1] else found[0] for found in _MENTION.finditer(line))
            rows += [
                (file, Key(posixpath.normpath(f"{posixpath.dirname(key)}/{name}")), None) for name in names
            ]
        self._db.executemany("INSERT INTO mentions VALUES (?, ?, ?)", rows)

    def note_repeats(self, first: int) -> None:
        """For the current wordings from `first` on."""
        rows = self._db.execute(
            "SELECT w.id, key, text, section FROM wordings w JOIN files f ON f.id = file"
            " WHERE w.id >= ? AND died IS NULL AND is_content AND day IS NULL",
            (first,),
        )
        shaped = sorted(
            (number_for(f"{_group_of(key)} {shape}"), wording)
            for wording, key, text, section in rows
            if key.name != ARCHIVE and "/pages/" not in key
            for shape in shapes_of(text, f"{key} {section}")
        )
        self._db.executemany("INSERT INTO shapes VALUES (?, ?)", shaped)
        self._db.executemany(
            "INSERT OR IGNORE INTO repeats SELECT shape FROM shapes WHERE shape = ? LIMIT 1 OFFSET 1",
            {row[:1] for row in shaped},
        )


def _group_of(key: Key) -> str:
    """CLAUDE.md and AGENTS.md say the same on purpose. An index and its topics should not."""
    folder, found, _ = key.partition("/memory/")
    return folder if found else key.removesuffix(f"/{LONG_TERM}")
