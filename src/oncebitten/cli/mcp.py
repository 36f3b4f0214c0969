"""`oncebitten mcp`."""

from __future__ import annotations

import time
from importlib import import_module

import click
from click.core import ParameterSource

from oncebitten.cli.asking import can_ask
from oncebitten.cli.options import Common, common_options
from oncebitten.cli.terminal import Screen
from oncebitten.errors import OncebittenError


@click.command("mcp")
@common_options
def mcp_command(common: Common) -> None:
    """Serve the lessons to an agent over MCP, on stdin and stdout. Clients run this.

    The agent can search lessons, look up an error, get a briefing, record a correction and report
    a wrong lesson. What it records counts as an agent's claim.

    \b
    Example:
      oncebitten install --mcp    # has your clients start it
    """
    try:
        import_module("mcp.server.mcpserver")
    except ImportError:
        raise OncebittenError(
            "the MCP server needs version 2 of the `mcp` package, which is not installed.\n"
            "Install oncebitten[mcp], then start it again."
        ) from None
    from oncebitten.mcp.server import build

    if can_ask():
        Screen(stderr=True).say("Waiting for an MCP client on stdin. Ctrl-D ends it.")
    # A server outlives the moment at which it started.
    is_live = click.get_current_context().get_parameter_source("as_of") is ParameterSource.DEFAULT
    build(common.project, time.time if is_live else lambda: common.now, common.debug).run("stdio")
