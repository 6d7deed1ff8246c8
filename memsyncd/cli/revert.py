"""revert and restore."""

import click

from memsyncd.cli import options
from memsyncd.cli.lazy import example
from memsyncd.cli.outcome import report
from memsyncd.index import history
from memsyncd.ops import revert as reverting
from memsyncd.ops.restore import restore as restore_files
from memsyncd.query.phrases import count


@click.command(epilog=example("revert 5f02", 'revert --note "never ask"'))
@click.argument("changes", nargs=-1, metavar="[CHANGE]...")
@click.option(
    "--note", metavar="TEXT", help="Only the note that contains TEXT. Alone, the change that brought TEXT in."
)
@click.option("--path", type=options.PATH, help="Only in this file, folder or scope.")
@click.option("--removed-only", is_flag=True, help="Bring back what was removed, and keep what was added.")
@click.option("--force", is_flag=True, help="Also where later changes reworded the same notes.")
@options.writes
def revert(
    changes: tuple[str, ...],
    note: str | None,
    path: str | None,
    removed_only: bool,
    force: bool,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Undo changes and keep everything written since. A revert is a change, so it can be reverted too."""
    if not changes and note is None:
        raise click.UsageError("give the id of a change, from memsync log, or --note TEXT")
    session = options.open_session()
    request = reverting.Request(changes, note, session.files_at(path), removed_only, force)
    result = reverting.revert(session, request, dry_run=dry_run)
    undone = ", ".join(history.short_id(session.index, each.change.id) for each in result.undone)
    kept = f"; {count(result.later, 'later change')} kept" if result.later else ""
    report(session, result.outcome, as_json, f"Reverted {undone}", kept)


@click.command(epilog=example('restore MEMORY.md --at "yesterday 18:00"'))
@click.argument("path", type=options.PATH)
@click.option("--at", required=True, metavar="CHANGE|TIME", help="Just after that change, or at that time.")
@options.writes
def restore(path: str, at: str, dry_run: bool, as_json: bool) -> None:
    """Put a file, folder or scope back exactly as it was. Files that are newer stay."""
    session = options.open_session()
    files = session.files_at(path)
    outcome = restore_files(session, path, files, options.point_of(session, at), dry_run=dry_run)
    report(session, outcome, as_json, "Restored")
