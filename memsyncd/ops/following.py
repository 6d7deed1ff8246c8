"""Lets a session take a project's memory along when it finds that the folder has been renamed."""

from collections.abc import Mapping

from memsyncd.session import Session


def following(session: Session) -> Session:
    def follow(renamed: Mapping[str, str]) -> None:
        from memsyncd.ops.track import follow_renames

        follow_renames(session, renamed)

    session.on_renamed = follow
    return session
