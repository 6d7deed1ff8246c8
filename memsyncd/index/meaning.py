"""Blends the notes that are close in meaning with those that share a word."""

from functools import lru_cache
from typing import Any

from memsyncd.disk.read import stamp_of
from memsyncd.index import embedding, vectors
from memsyncd.index.connection import Index
from memsyncd.index.embedding import Model
from memsyncd.notes.words import essence
from memsyncd.store import layout

_NEW_PER_SEARCH = 300
"""A search embeds this many notes that lack a vector, the newest first, so that it never takes long."""
_READ_AT_ONCE = 5000
_CLOSE = 0.2
_WORD_BONUS = 0.1
"""Added to the cosine of the best match by words, and less to each one after it."""


class _Vectors:
    """Those that this process has read or worked out with one model, a row for each fingerprint."""

    def __init__(self, model: Model) -> None:
        self.model, self.rows, self.data = model, dict[int, int](), bytearray()

    def _add(self, found: dict[int, bytes]) -> None:
        for fingerprint, vector in found.items():
            self.rows[fingerprint] = len(self.rows)
            self.data += vector

    def rows_of(self, index: Index, candidates: str, most_new: int | None) -> dict[int, int]:
        """By wording."""
        wordings = index.rows(f"SELECT w.id, fingerprint {candidates} ORDER BY w.id DESC")
        unread = {fingerprint: each for each, fingerprint in wordings if fingerprint not in self.rows}
        fingerprints = list(unread)
        for start in range(0, len(fingerprints), _READ_AT_ONCE):
            self._add(vectors.load(index.places, fingerprints[start : start + _READ_AT_ONCE]))
        missing = [fingerprint for fingerprint in fingerprints if fingerprint not in self.rows][:most_new]
        for start in range(0, len(missing), _NEW_PER_SEARCH):
            new = {}
            for number, fingerprint in enumerate(missing[start : start + _NEW_PER_SEARCH], start):
                index.progress("Embedding", number, len(missing))
                text = index.value("SELECT text FROM wordings WHERE id = ?", (unread[fingerprint],))
                new[fingerprint] = self.model.embed(essence(text))
            vectors.save(index.places, new)
            self._add(new)
        return {each: self.rows[fingerprint] for each, fingerprint in wordings if fingerprint in self.rows}


@lru_cache(1)
def _load(folder: str, _version: object) -> _Vectors | None:
    model = embedding.load(folder)
    return _Vectors(model) if model else None


def _vectors(index: Index) -> _Vectors | None:
    return _load(index.places.model, stamp_of(f"{index.places.model}/model.onnx"))


def embed_all(index: Index) -> int:
    known = _vectors(index)
    return len(known.rows_of(index, "FROM wordings w WHERE died IS NULL", None)) if known else 0


@lru_cache(2)
def _chosen(index: Index, known: _Vectors, candidates: str, _version: object) -> tuple[dict[int, int], Any]:
    """Each candidate's row, and the same as two arrays."""
    import numpy

    rows = known.rows_of(index, candidates, _NEW_PER_SEARCH)
    return rows, numpy.array([list(rows), list(rows.values())])


def blended(index: Index, text: str, candidates: str, by_words: list[int], limit: int) -> list[int]:
    """`candidates` is the FROM and WHERE that pick the wordings, as w."""
    if not (known := _vectors(index)):
        return by_words
    import numpy

    version = layout.read_ref(index.places.repository), len(known.rows)
    rows, (ids, places) = _chosen(index, known, candidates, version)
    if not rows:
        return by_words
    matrix = numpy.frombuffer(known.data, numpy.float32).reshape(len(known.rows), -1)
    cosines = matrix @ numpy.frombuffer(known.model.embed(text), numpy.float32)
    closest = ids[numpy.argpartition(-cosines[places], min(limit, len(rows)) - 1)[:limit]].tolist()
    scores = {each: float(cosines[rows[each]]) for each in closest if cosines[rows[each]] >= _CLOSE}
    for rank, each in enumerate(dict.fromkeys(by_words), 1):
        scores[each] = (float(cosines[rows[each]]) if each in rows else _CLOSE) + _WORD_BONUS / rank**0.5
    return sorted(scores, key=scores.__getitem__, reverse=True)
