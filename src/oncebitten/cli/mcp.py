"""`oncebitten mcp`."""

from __future__ import annotations

import io
import sys
from collections.abc import Iterator
from importlib import import_module
from typing import IO

import click

from oncebitten.cli.options import Common, common_options
from oncebitten.cli.prompts import can_ask
from oncebitten.cli.stdin import MAX_STDIN_BYTES, TOO_LONG, stdin_stream
from oncebitten.cli.terminal import Screen
from oncebitten.core import bounded
from oncebitten.core.environment import how_to_add
from oncebitten.core.errors import OncebittenError


@click.command("mcp")
@common_options
def mcp_command(common: Common) -> None:
    """Serve the lessons to an agent over MCP, on stdin and stdout. Clients run this.

    The agent can search lessons, look up an error, get a briefing, record a correction and report
    a wrong lesson. What it records counts as an agent's claim.

    \b
    Examples:
      oncebitten install --mcp         # has your clients start it
      oncebitten mcp --project shop    # for a client that you set up by hand
    """
    try:
        import_module("mcp.server.mcpserver")
    except ImportError:
        raise OncebittenError(
            "the MCP server needs version 2 of the `mcp` package, which is not installed.\n"
            + how_to_add("mcp")
        ) from None
    from oncebitten.mcp.server import build

    if can_ask():
        Screen(stderr=True).say("Waiting for an MCP client on stdin. Ctrl-D ends it.")
    sys.stdin = io.TextIOWrapper(bounded.stream_of(_messages(stdin_stream())))
    build(common.project, common.clock, common.debug).run("stdio")


def _messages(stream: IO[bytes]) -> Iterator[bytes]:
    """Yield stdin's lines up to a size limit. The SDK would buffer a line of any length."""
    for line in bounded.lines(stream, MAX_STDIN_BYTES):
        if not line:
            Screen(stderr=True).say(f"oncebitten: a message {TOO_LONG} was passed over.")
        yield line
