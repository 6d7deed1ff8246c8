"""Keeps a topic file and its index line together through a revert, as they go and as they come back."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta

from memsyncd.agents.table import LONG_TERM
from memsyncd.index import catalog, history, wordings
from memsyncd.index.history import Filter
from memsyncd.model import INCIDENT_SECONDS, Key
from memsyncd.notes.format import Malformed
from memsyncd.notes.note import Note
from memsyncd.ops import facts
from memsyncd.ops.revert_text import Removal
from memsyncd.ops.undoing import Planner, Undo
from memsyncd.record.transaction import Draft
from memsyncd.session import Session


class Topics:
    """Asks the index beforehand about each topic that the revert could touch."""

    def __init__(self, session: Session, planner: Planner, steps: Sequence[Undo | Removal]) -> None:
        self._session = session
        self._lines: dict[Key, Undo] = {}
        """For a topic, what brings back its index line."""
        self._last_versions: dict[Key, str] = {}
        self._made_with_line: set[Key] = set()
        atlas, index = session.atlas, session.index
        for topic in {key for step in steps for key in step.keys}:
            holder = atlas.index_of(topic)
            is_gone = holder and not catalog.blob_of(index, topic)
            if holder and is_gone and (line := wordings.last_index_line(index, holder, topic)):
                self._lines[topic] = planner.of_notes((), [line])._replace(force=True)
        for seq in {seq for step in steps for seq in step.seqs}:
            for edit in planner.edits(seq):
                if edit.key.name == LONG_TERM and not atlas.index_of(edit.key):
                    for wording in (*wordings.written_by(index, edit), *wordings.removed_by(index, edit)):
                        if topic_key := facts.topic_of(atlas, wording):
                            self._look_up(topic_key, seq)

    def _look_up(self, topic: Key, seq: int) -> None:
        index, files = self._session.index, catalog.file_with(self._session.index, topic)
        changes = list(history.changes(index, Filter(files))) if files.ids else []
        if not changes:
            return
        (last,) = history.edits_of(index, changes[0].seq, files)
        if last.before and not last.after and not last.moved_out:
            self._last_versions[topic] = last.before
        if abs(changes[-1].change.time - history.at_seq(index, seq).change.time) <= timedelta(
            seconds=INCIDENT_SECONDS
        ):
            self._made_with_line.add(topic)

    def make_whole(self, draft: Draft) -> None:
        for file in draft.changed() if self._last_versions or self._made_with_line else ():
            was, now = (_listed(draft, file.key, content) for content in (file.before, file.after))
            for topic in (now.keys() - was.keys()) & self._last_versions.keys():
                if draft[topic] is None:
                    draft[topic] = self._session.repository.content(self._last_versions[topic])
            for topic in (was.keys() - now.keys()) & self._made_with_line:
                is_untouched = draft[topic] == draft.replacement(topic).before
                if is_untouched and facts.is_all_about(draft.notes(topic), was[topic], was[topic].words):
                    draft[topic] = None
        for topic, undo in self._lines.items():
            if draft[topic] is not None and not facts.index_lines(draft, topic):
                undo.run(self._session, draft)
        facts.drop_emptied_topics(draft)


def _listed(draft: Draft, key: Key, content: bytes | None) -> dict[Key, Note]:
    with suppress(Malformed):
        notes = draft.atlas.notes(key, content)
        return {topic: note for note in notes if (topic := facts.listed_topic(draft.atlas, key, note))}
    return {}
