"""Blends the notes that are close in meaning with those that share a word."""

from functools import lru_cache
from typing import Any

from memsyncd.disk.read import stamp_of
from memsyncd.engine import embedding
from memsyncd.engine.embedding import Model
from memsyncd.engine.session import Session
from memsyncd.notes.document import essence
from memsyncd.store import layout, vectors

_NEW_PER_SEARCH = 300
"""A search embeds this many notes that lack a vector, the newest first, so that it never takes long."""
_CLOSE = 0.2
_WORD_BONUS = 0.1
"""Added to the cosine of the best match by words, and less to each one after it."""


def _model(session: Session) -> Model | None:
    return embedding.load(session.places.model, stamp_of(f"{session.places.model}/model.onnx"))


def _vectors(session: Session, model: Model, candidates: str, most_new: int | None) -> dict[int, bytes]:
    """By wording."""
    rows = session.index.rows(f"SELECT w.id, print {candidates} ORDER BY w.id DESC")
    known = vectors.load(session.places, [its_print for _, its_print in rows])
    missing = list({its_print: each for each, its_print in rows if its_print not in known}.items())[:most_new]
    for start in range(0, len(missing), _NEW_PER_SEARCH):
        new = {}
        for number, (its_print, wording) in enumerate(missing[start : start + _NEW_PER_SEARCH], start):
            session.progress("Embedding", number, len(missing))
            text = session.index.value("SELECT text FROM wordings WHERE id = ?", (wording,))
            new[its_print] = model.embed(essence(text))
        vectors.save(session.places, new)
        known |= new
    return {each: known[its_print] for each, its_print in rows if its_print in known}


def embed_all(session: Session) -> int:
    model = _model(session)
    return len(_vectors(session, model, "FROM wordings w WHERE died IS NULL", None)) if model else 0


@lru_cache(2)
def _matrix(session: Session, model: Model, candidates: str, _version: object) -> tuple[list[int], Any]:
    import numpy

    found = _vectors(session, model, candidates, _NEW_PER_SEARCH)
    return list(found), numpy.frombuffer(b"".join(found.values()), numpy.float32).reshape(len(found) or 1, -1)


def blended(session: Session, text: str, candidates: str, by_words: list[int], limit: int) -> list[int]:
    """`candidates` is the FROM and WHERE that pick the wordings, as w."""
    if not (model := _model(session)):
        return by_words
    import numpy

    version = layout.read_ref(session.places.repository), stamp_of(session.places.file("vectors.db"))
    ids, matrix = _matrix(session, model, candidates, version)
    if not ids:
        return by_words
    cosines = matrix @ numpy.frombuffer(model.embed(text), numpy.float32)
    closest = numpy.argpartition(-cosines, min(limit, len(ids)) - 1)[:limit]
    scores = {ids[n]: float(cosines[n]) for n in closest if cosines[n] >= _CLOSE}
    places = {each: n for n, each in enumerate(ids)} if by_words else {}
    for rank, each in enumerate(dict.fromkeys(by_words), 1):
        scores[each] = (float(cosines[places[each]]) if each in places else _CLOSE) + _WORD_BONUS / rank**0.5
    return sorted(scores, key=scores.__getitem__, reverse=True)
