"""agent contexts."""

import shlex

import click

from memsyncd.cli import options, terminal
from memsyncd.cli.lazy import example
from memsyncd.cli.outcome import report
from memsyncd.cli.terminal import paint
from memsyncd.notes.inert import safe
from memsyncd.ops import profiles
from memsyncd.query.phrases import count
from memsyncd.serve.browso_import import Import
from memsyncd.workspace.contexts import active_folder, find, listed

_purpose_option = click.option("--purpose", metavar="TEXT", help="What it is for. Agents are told.")


@click.group(
    invoke_without_command=True,
    epilog=example('agent contexts add "Work / Research" --purpose "Papers on retrieval"'),
)
@options.reports
@click.pass_context
def contexts(ctx: click.Context, as_json: bool) -> None:
    """List profiles and their contexts. Each context has its own memory and saved pages."""
    if ctx.invoked_subcommand:
        return None
    session = options.open_session()
    session.catch_up()
    known = listed(session.places)
    active, ordered = known.get(active_folder(session.settings)), sorted(known.values(), key=lambda c: c[1:])
    if as_json:
        return terminal.emit_list(
            {"profile": each.profile, "name": each.name, "purpose": each.purpose, "active": each == active}
            | {"path": f"{session.places.memory}/contexts/{each.folder}"}
            for each in ordered
        )
    marked = ((paint("*", "green") if each == active else " ", each) for each in ordered)
    return terminal.page(f"{mark} {safe(each.title)}  {safe(each.purpose)}".rstrip() for mark, each in marked)


@contexts.command(epilog=example('agent contexts add "Work / Research"'))
@click.argument("title", metavar='"PROFILE / CONTEXT"')
@_purpose_option
@options.writes
def add(title: str, purpose: str | None, dry_run: bool, as_json: bool) -> None:
    """Add a context. A new profile is made by its first one."""
    session = options.open_session()
    report(session, profiles.add(session, title, purpose or "", dry_run=dry_run), as_json, "Added")


@contexts.command(epilog=example('agent contexts edit Research --purpose "Papers on ranking"'))
@click.argument("name")
@click.option("--name", "title", metavar='"PROFILE / CONTEXT"', help="Its new name.")
@_purpose_option
@options.writes
def edit(name: str, title: str | None, purpose: str | None, dry_run: bool, as_json: bool) -> None:
    """Rename a context, or change its purpose."""
    session = options.open_session()
    report(session, profiles.edit(session, name, title, purpose, dry_run=dry_run), as_json, "Changed")


@contexts.command(epilog=example("agent contexts switch Research"))
@click.argument("name")
@options.writes
def switch(name: str, dry_run: bool, as_json: bool) -> None:
    """Make a context the active one on this machine. Open conversations keep theirs."""
    session = options.open_session()
    session.catch_up()
    old, new = listed(session.places).get(active_folder(session.settings)), find(session.places, name)
    profiles.switch(session, new, dry_run=dry_run)
    if as_json:
        return terminal.emit({"change": None, "files": [], "active": new.title})
    undo = f" Undo: memsync agent contexts switch {shlex.quote(old.title)}" if old else ""
    return terminal.say(safe(f"Would switch to {new.title}." if dry_run else f"Now in {new.title}.{undo}"))


@contexts.command(epilog=example("agent contexts clear Research"))
@click.argument("name")
@click.option("--remove", is_flag=True, help="Take the context itself off the list too.")
@options.writes
def clear(name: str, remove: bool, dry_run: bool, as_json: bool) -> None:
    """Delete a context's notes, archive and saved pages. They stay in history."""
    session = options.open_session()
    outcome = profiles.clear(session, find(session.places, name), remove=remove, dry_run=dry_run)
    report(session, outcome, as_json, "Cleared", nothing="That context is empty.", brief=True)


@contexts.command("import", epilog=example("agent contexts import ~/.config/Browso"))
@click.argument("folder", required=False, type=options.PATH)
@options.writes
def import_browso(folder: str | None, dry_run: bool, as_json: bool) -> None:
    """Copy Browso's profiles, memory and saved pages into contexts. Safe to repeat."""
    session = options.open_session()
    found = Import(session, folder)
    totals = {"context": len(found.contexts), "note": len(found.notes), "page": len(found.pages)}
    said = "Browso has " + ", ".join(count(number, noun) for noun, number in totals.items()) + "."
    extra = {f"{noun}s": number for noun, number in totals.items()}
    if dry_run:
        dry = {"change": None, "files": (), **extra}
        return terminal.emit(dry) if as_json else terminal.say(said, terminal.DRY_RUN)
    outcome, archived, skipped = found.run()
    remarks = [said, f"{count(len(archived), 'older note')} went to the archive."] if archived else [said]
    remarks += [f"Left out {safe(page)}" for page in skipped]
    extra |= {"skipped": len(skipped)}
    return report(
        session,
        outcome,
        as_json,
        "Imported",
        nothing="There is nothing new in it.",
        brief=True,
        remarks=remarks,
        extra=extra,
    )
