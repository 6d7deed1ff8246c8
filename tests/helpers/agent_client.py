"""The official MCP client against a real server process, for tests that are not async."""

import json
from contextlib import contextmanager

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from helpers.machine import MEMSYNC


class Connection:
    def __init__(self, portal, client):
        self._portal, self.client = portal, client

    def tools(self):
        return {tool.name: tool for tool in self._portal.call(self.client.list_tools).tools}

    def call(self, tool, **arguments):
        """Whether it failed, and its text."""
        result = self._portal.call(self.client.call_tool, f"memory_{tool}", arguments)
        return result.is_error, result.content[0].text

    def ok(self, tool, **arguments):
        failed, text = self.call(tool, **arguments)
        assert not failed, text
        return text if tool == "context" else json.loads(text)

    def refused(self, tool, **arguments):
        failed, text = self.call(tool, **arguments)
        assert failed, text
        return text


@contextmanager
def connected(machine, audience, *arguments, command=None):
    command = command or [*MEMSYNC, "agent", "mcp", "--audience", audience, *map(str, arguments)]
    server = StdioServerParameters(command=command[0], args=command[1:], env=machine.env, cwd=machine.work)
    with start_blocking_portal() as portal:
        opened = portal.wrap_async_context_manager(Client(server))
        client = opened.__enter__()
        try:
            yield Connection(portal, client)
        finally:
            opened.__exit__(None, None, None)  # Given a failure, the client would bury it in groups.
