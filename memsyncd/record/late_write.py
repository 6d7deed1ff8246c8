"""Merges in what a program wrote to a file just as memsync replaced it."""

from memsyncd.disk.read import Present, read
from memsyncd.disk.replace import append
from memsyncd.model import Action, Change, Key, Origin
from memsyncd.record.replace import Replacement, swap
from memsyncd.store.intents import Intent, PlannedSwap
from memsyncd.store.journal import Journal
from memsyncd.store.layout import Entry
from memsyncd.workspace.traits import format_of


def bring_in(
    journal: Journal, intent: Intent, step: PlannedSwap, displaced: bytes, now: bytes | None
) -> None:
    from memsyncd.notes.format import Malformed
    from memsyncd.notes.joining import join
    from memsyncd.notes.merge import merge_file
    from memsyncd.notes.policy import Policy, Winner

    source, result = (journal.objects.read(blob) if blob else b"" for blob in (step.source, step.result))
    change, form = intent.entries[-1].change, format_of(journal.scopes, step.key)
    is_race = change.origin is Origin.SYNC or change.action is Action.MEND
    is_superseded = is_race and now is not None and not now.startswith(result)
    is_tail = now is not None and displaced.startswith(source) and not is_superseded
    if intent.round and not intent.merging and is_tail:
        # Against a writer that never pauses, each replace would race again. An append races with nothing.
        tail = displaced[len(source) :]
        glued = (now or b"")[-1:] not in b"\r\n" and tail[:1] not in b"\r\n"
        append(step.swap.path, b"\n" + tail if glued else tail)
        if isinstance(appended := read(step.swap.path), Present):
            versions = (
                [displaced, appended.content]
                if is_race and displaced != appended.content
                else [appended.content]
            )
            journal.append(_entries(journal, step.key, versions, is_race))
        return
    try:
        if is_superseded:
            # The later save speaks for all that the file had, so this one can only add to it.
            had = {note.words for note in form.notes(source)}
            merged = join(form, now or b"", displaced, lambda note: note.words in had).content
        else:
            policy = Policy(Winner.THEIRS, theirs_first=True, keep_repeats=not (intent.merging or is_race))
            merged = merge_file(form, source, now or b"", displaced, policy)[0]
    except Malformed:
        merged = displaced
    if merged != now:
        versions = [displaced, merged] if is_race and not is_superseded else [merged]
        entries = _entries(journal, step.key, versions, is_race)
        swap(journal, [Replacement(step.key, step.swap.path, now, merged)], entries, intent.round + 1)


def _entries(journal: Journal, key: Key, versions: list[bytes], is_race: bool) -> list[Entry]:
    """A save that raced with sync is recorded as it was written, and then mended.

    Only its own bytes show which version it began from, and its writer may build on them again.
    """
    changes = [Change.new(journal.machine, Origin.EXTERNAL, key.scope) for _ in versions]
    if is_race:
        changes[-1] = changes[-1]._replace(origin=Origin.MEMSYNC, action=Action.MEND)
    return [
        Entry(change, {key: journal.objects.write_blob(content)})
        for change, content in zip(changes, versions, strict=True)
    ]
