"""A scope's files and saved pages."""

from flask import Blueprint, render_template, request
from werkzeug import Response

from memsyncd.agents.table import LONG_TERM, is_daily
from memsyncd.index import catalog
from memsyncd.index.catalog import Recorded
from memsyncd.index.history import Filter
from memsyncd.query import show
from memsyncd.serve import pages
from memsyncd.web import picker
from memsyncd.web.history import timeline
from memsyncd.web.paging import page_of
from memsyncd.web.site import site
from memsyncd.workspace import layers
from memsyncd.workspace.traits import agent_of

views = Blueprint("scopes", __name__)


def _choice(scope: int | None) -> str:
    return picker.GLOBAL if scope is None else site().key_of(scope, is_file=False)


@views.get("/")
@views.get("/scope/<int:scope>")
def scope(scope: int | None = None) -> str:
    session, choice = site().session, _choice(scope)
    chosen = picker.scopes_of(session, choice)
    files = catalog.files_under(session.index, *(each.id for each in chosen))
    held = {
        key: Recorded(key)
        for each in chosen
        for key in show.unrecorded(session.atlas, session.config.agents, each)
    }
    held |= {file.key: file for file in catalog.listed(session.index, files)}
    saved = {key for key in held if "/pages/" in key and layers.is_page(session.atlas, key)}
    troubled = {key for path in show.troubles(session.atlas) for _, _, key in session.atlas.keys_at(path)}
    dated = sorted((file for file in held.values() if is_daily(file.key.path)), reverse=True)
    listed = sorted(file for file in held.values() if file.key not in saved and not is_daily(file.key.path))
    listed += dated
    listed.sort(key=lambda f: (not f.blob and f.key not in troubled, f.key.name != LONG_TERM))
    page = page_of(listed, 40)
    rows = [
        (
            file,
            show.state_now(session.atlas, file),
            agent_of(session.config.agents, session.atlas.scopes, file.key),
        )
        for file in page.items
    ]
    return render_template(
        "scope.html",
        choice=choice,
        scope=chosen[0] if choice and chosen else None,
        page=page._replace(items=rows),
        saved=sum(bool(held[key].blob) for key in saved),
        changes=timeline(Filter(files), 6, 3),
    )


@views.get("/scope/<int:scope>/pages")
def saved_pages(scope: int) -> str:
    session, choice = site().session, _choice(scope)
    keys = [key for each in picker.scopes_of(session, choice) for key in pages.keys_in(session, each)]
    page = page_of(keys, 20)
    page = page._replace(items=[(key, pages.read(session, key)) for key in page.items])
    return render_template("pages.html", choice=choice, page=page, asked=request.args.get("delete", type=int))


@views.post("/file/<int:file>/delete-page")
def delete_page(file: int) -> Response:
    session, key = site().session, site().key_of(file)
    outcome = pages.delete(session, [key] if layers.is_page(session.atlas, key) else [])
    return site().wrote(outcome, "Deleted", ".saved_pages", scope=site().id_of(key.scope))
