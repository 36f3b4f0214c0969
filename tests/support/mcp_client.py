"""The official MCP client, against `oncebitten mcp` in a process of its own."""

import os
import sys
from contextlib import contextmanager
from functools import partial

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters, stdio_client

from tests.support.command import PROGRAM, TIMEOUT_S


class Connection:
    def __init__(self, portal, client):
        self._portal, self.client = portal, client

    def tools(self):
        return {tool.name: tool for tool in self._portal.call(self.client.list_tools).tools}

    def __call__(self, tool, **arguments):
        """The structured result, which the client checks against the tool's schema."""
        result = self._portal.call(partial(self.client.call_tool, tool, arguments))
        assert not result.is_error, result.content
        return result.structured_content

    def refusal(self, tool, **arguments):
        result = self._portal.call(partial(self.client.call_tool, tool, arguments))
        assert result.is_error, result.structured_content
        return result.content[0].text


@contextmanager
def connect(*words, cwd, **options):
    program, *arguments = *PROGRAM, "mcp", *map(str, words)
    server = StdioServerParameters(command=program, args=arguments, env=dict(os.environ), cwd=cwd)
    client = Client(stdio_client(server, sys.__stderr__), read_timeout_seconds=TIMEOUT_S, **options)
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(client):
        yield Connection(portal, client)
