"""Daily notes that are about the same thing."""

from memsyncd.index.catalog import Files
from memsyncd.index.connection import Index
from memsyncd.index.history import logged
from memsyncd.index.schema import KEY_UNDER
from memsyncd.model import Change, Key
from memsyncd.notes.words import endings


def current_texts(index: Index, key: Key) -> list[str]:
    query = "SELECT text FROM wordings JOIN files f ON f.id = file WHERE died IS NULL AND key = ?"
    return [row[0] for row in index.rows(query, (key,))]


def recurring(index: Index, files: Files) -> list[tuple[str, str, str]]:
    """The text, day and section of each current note whose theme has come up before, oldest first."""
    return index.rows(
        f"SELECT text, day, section FROM wordings w JOIN files f ON f.id = file WHERE died IS NULL"
        f" AND {files.sql('+file')} AND w.id IN (SELECT wording FROM themes WHERE theme IN"
        " (SELECT theme FROM themes GROUP BY theme HAVING count(*) > 1)) ORDER BY day, w.id"
    )


def sources(index: Index, text: str, change: Change) -> list[tuple[Change, Key, str]]:
    """The daily notes that a change copied into long-term memory as that text."""
    from memsyncd.index.fingerprints import theme_number

    rows = index.rows(
        "SELECT key, w.text, c.* FROM themes CROSS JOIN wordings w ON w.id = wording"
        f" JOIN files f ON f.id = file JOIN changes c ON c.seq = born WHERE {KEY_UNDER}"
        " AND theme = (SELECT value FROM json_each(?2) JOIN themes ON theme = value ORDER BY key LIMIT 1)"
        " AND born < (SELECT min(seq) FROM changes WHERE id = ?3) ORDER BY day, born",
        (f"{change.scope}/memory", str(list(map(theme_number, endings(text)))), change.id),
    )
    return [(logged(row).change, key, text) for key, text, *row in rows]
