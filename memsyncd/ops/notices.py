"""What the user must know after a write, beyond what it changed."""

from memsyncd.notes.inert import safe
from memsyncd.record.transaction import Outcome
from memsyncd.session import Session
from memsyncd.workspace import limits


def notices_of(session: Session, outcome: Outcome) -> list[str]:
    found = list(outcome.notices)
    for file in outcome.files:
        found.append(session.atlas.traits(file.key)[1].notice)
        if (
            usage := limits.usage(session.atlas, file.key, file.after or b"")
        ) and usage.share >= limits.NEARLY:
            found.append(f"{safe(session.places.shorten(file.real))} is now at {usage}.")
    return list(dict.fromkeys(filter(None, found)))
