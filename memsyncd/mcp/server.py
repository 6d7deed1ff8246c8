"""Serves the tools on stdio. The audience and the scope are fixed here, and no call can change them."""

import gc
import json
import re
from importlib.metadata import version
from typing import Any

import anyio
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from pydantic import ValidationError

from memsyncd.errors import BadRequest, MemsyncError, explain
from memsyncd.mcp import pipes
from memsyncd.mcp.reading import Context, Get, History, Search
from memsyncd.mcp.tool import Tool
from memsyncd.mcp.writing import Flush, Forget, Promote, Remember, Revert, SavePage
from memsyncd.model import AGENT_NAME, Audience, Scope
from memsyncd.notes.inert import revealed
from memsyncd.serve.access import Access
from memsyncd.serve.prompt import OFF, is_on
from memsyncd.session import Session
from memsyncd.workspace import contexts

_TOOLS: dict[str, type[Tool]] = {
    "memory_context": Context,
    "memory_search": Search,
    "memory_get": Get,
    "memory_remember": Remember,
    "memory_flush": Flush,
    "memory_promote": Promote,
    "memory_forget": Forget,
    "memory_save_page": SavePage,
    "memory_history": History,
    "memory_revert": Revert,
}
_COMMON = (
    "This is your memory across conversations. Call memory_context when a conversation starts, unless its "
    "<memory> blocks are already there, and memory_search before you answer about earlier work, decisions or "
    "preferences. Compaction can come without warning and drops detail, so call memory_flush with what is "
    "worth keeping after each finished task, and always before the conversation is compacted or ends. "
    "Never store credentials. "
)
_INSTRUCTIONS = {
    Audience.PRIVATE: _COMMON + "Use memory_remember for what lasts, and save a page only when asked to.",
    Audience.GROUP: _COMMON + "Everyone in this conversation can read and write these notes.",
}


class Tools:
    def __init__(self, session: Session, scope: Scope, audience: Audience, agent: str | None) -> None:
        self._session, self._audience, self._agent = session, audience, agent
        self._access = Access(session, scope, audience)
        self._is_removed = False
        self._offered = {n: t for n, t in _TOOLS.items() if t.for_groups or audience is Audience.PRIVATE}

    async def listed(self, *_: object) -> types.ListToolsResult:
        return types.ListToolsResult(
            tools=[
                types.Tool(
                    name=name,
                    description=" ".join((tool.__doc__ or "").split()),
                    input_schema=tool.input_schema(),
                    annotations=types.ToolAnnotations(
                        read_only_hint=not tool.writes, destructive_hint=False, open_world_hint=False
                    ),
                )
                for name, tool in self._offered.items()
            ]
        )

    async def call(self, request: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        """Never yields, so calls run one at a time, in the order in which they came."""
        client = request.session.client_params
        named = re.search(
            AGENT_NAME, self._agent or (client.client_info.name.replace(" ", "-") if client else "")
        )
        self._session.agent = named[0] if named else "mcp"
        try:
            result = self._run(params.name, params.arguments or {})
        except ValidationError as error:
            faults = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
            return _answer("; ".join(faults), is_error=True)
        except Exception as error:
            return _answer(self._explained(error), is_error=True)
        return _answer(
            revealed(result if isinstance(result, str) else json.dumps(result, ensure_ascii=False))
        )

    def _run(self, name: str, arguments: dict[str, Any]) -> str | dict[str, Any]:
        session = self._session
        if name not in self._offered:
            raise BadRequest("there is no such tool in this conversation", f"use {', '.join(self._offered)}")
        tool = self._offered[name].model_validate(arguments)
        if session.refresh():
            self._access = Access(session, session.atlas.scopes[self._access.scope.id], self._audience)
            scope = self._access.scope
            self._is_removed = scope.is_context and not contexts.of_scope(session.places, scope)
            session.index.map_into_memory()
        if not is_on(session):
            raise BadRequest(OFF, "the user can turn it on in memsync's settings")
        if self._is_removed:
            raise BadRequest("this conversation's memory has been removed", "start a new conversation")
        return tool.run(self._access)

    def _explained(self, raised: Exception) -> str:
        """Errors name folders and contexts, which a group must not learn."""
        if self._audience is Audience.GROUP and not isinstance(raised, BadRequest):
            return "That did not work. The owner of this memory can see why with: memsync status"
        if not isinstance(raised, MemsyncError | OSError):
            raise raised
        error = explain(raised)
        return "\n".join([error.message, *error.details, f"Hint: {error.hint}"])


def _answer(text: str, *, is_error: bool = False) -> types.CallToolResult:
    content = types.TextContent(type="text", text=text.encode(errors="replace").decode())
    return types.CallToolResult(content=[content], is_error=is_error)


def serve(session: Session, scope: Scope, audience: Audience, agent: str | None) -> None:
    tools = Tools(session, scope, audience, agent)
    server: Server[Any] = Server(
        "memsync",
        version=version("memsync"),
        instructions=_INSTRUCTIONS[audience],
        on_list_tools=tools.listed,
        on_call_tool=tools.call,
    )

    async def run() -> None:
        async with stdio_server(*pipes.standard()) as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    gc.freeze()  # The SDK's many objects would slow every collection down.
    anyio.run(run)
