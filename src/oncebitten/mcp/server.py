"""Offer the tools over MCP, and turn whatever stops one into words."""

from __future__ import annotations

import traceback
from collections.abc import Callable
from functools import wraps
from inspect import getdoc

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from oncebitten import __version__
from oncebitten.core.errors import OncebittenError, in_words
from oncebitten.core.text import shorten
from oncebitten.mcp.tools import Tools

_INSTRUCTIONS = (
    "oncebitten keeps the commands that failed in a project, and what fixed them. Before a build, "
    "migration or deployment, call get_briefing. When a command fails for a reason of set-up, "
    "tooling or usage, call look_up_error. A lesson reports what worked before: check that it "
    "fits. Call record_correction only for a fix that you have seen work, and report_wrong_lesson "
    "for advice that you tried in vain. Pass your working folder as `folder`."
)
_READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
#: Each replaces or silences earlier advice, so neither is marked as only adding.
_WRITES = ToolAnnotations(read_only_hint=False, idempotent_hint=True, open_world_hint=False)
_MAX_ERROR_CHARS = 600


def build(
    project: str | None, clock: Callable[[], float], debug: Callable[[str], object]
) -> MCPServer:
    """Build the server. `project` is for calls that name none. `debug` must not use stdout."""
    server = MCPServer(
        "oncebitten", instructions=_INSTRUCTIONS, version=__version__, log_level="WARNING"
    )
    tools = Tools(project, clock, debug)
    offered: list[tuple[Callable[..., object], ToolAnnotations]] = [
        (tools.search_lessons, _READS),
        (tools.look_up_error, _READS),
        (tools.get_briefing, _READS),
        (tools.record_correction, _WRITES),
        (tools.report_wrong_lesson, _WRITES),
    ]
    for tool, effects in offered:
        server.add_tool(
            _in_words(tool, debug),
            title=tool.__name__.replace("_", " ").capitalize(),
            description=" ".join((getdoc(tool) or "").split()),
            annotations=effects,
        )
    return server


def _in_words(tool: Callable[..., object], debug: Callable[[str], object]) -> Callable[..., object]:
    @wraps(tool)
    def guarded(**arguments: object) -> object:
        debug(f"call: {tool.__name__}")
        try:
            return tool(**arguments)
        except (OncebittenError, OSError) as error:
            message = in_words(error)
        except Exception as error:
            # The SDK would log the exception's own message, which may quote what is not redacted.
            debug("".join(traceback.format_tb(error.__traceback__)))
            message = in_words(error, "Carry on without.")
        raise ToolError(shorten(message, _MAX_ERROR_CHARS))

    return guarded
