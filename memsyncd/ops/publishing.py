"""The user's answers to what sync has asked."""

from memsyncd.errors import Refused
from memsyncd.ops.targets import scope_for
from memsyncd.session import Session
from memsyncd.store import sync_state
from memsyncd.store.sync_state import LINKS
from memsyncd.sync import directory, run
from memsyncd.sync.scopes import Matcher


def add_project(session: Session, argument: str, *, dry_run: bool) -> None:
    """A folder that has become another project meets the remote anew, as that project."""
    scope = scope_for(session, argument, dry_run=dry_run)
    if scope.local:
        raise Refused(f"{scope.name} is tracked with --local", "remove `local` from its entry in config.toml")
    with run.open_mirror(session, run.remote_url(session)) as mirror:
        links = sync_state.links(session.places)
        if not dry_run and Matcher(session.atlas, links, directory.read(mirror), set()).has_another_remote(
            scope
        ):
            del links[scope.id]
            LINKS.save(session.places, links)
