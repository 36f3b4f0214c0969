"""What the installed command lines look for: the two launchers, and a link to their interpreter."""

from __future__ import annotations

import os
import shlex
from importlib.util import find_spec
from pathlib import Path

from oncebitten.core.files import write_whole
from oncebitten.hook import launcher

# The client starts it in the agent's project, so neither that nor PYTHONPATH is searched.
_SERVER_PROGRAM = (
    "import sys; sys.path.append(sys.argv.pop(1)); from oncebitten.__main__ import main; main()"
)
_SERVER_SCRIPT = """\
#!/bin/sh
# Written by `oncebitten install`. Starts the MCP server for the client named.
[ -n "$ONCEBITTEN_HOME" ] || export ONCEBITTEN_HOME={home}
[ -n "$ONCEBITTEN_AGENT" ] || export ONCEBITTEN_AGENT="$1"
exec {command}
"""


def write(home: str) -> None:
    launcher.write(home)
    write_whole(str(server_in(home)), _server_script(home), mode=0o700)


def missing_part(home: str) -> Path | None:
    parts = (Path(launcher.path_in(home)), launcher.link_in(home))
    return next((part for part in parts if not os.access(part, os.X_OK)), None)


def server_in(home: str) -> Path:
    return Path(launcher.path_in(home)).with_name("mcp")


def has_mcp_extra() -> bool:
    """Whether version 2 of the SDK is there. Importing it to see would take a second."""
    spec = find_spec("mcp")
    return bool(
        spec
        and spec.origin
        and Path(spec.origin).with_name("server").joinpath("mcpserver").exists()
    )


def _server_script(home: str) -> bytes:
    installed_in = str(Path(__file__).parents[2])
    words = [launcher.interpreter(), "-EP", "-c", _SERVER_PROGRAM, installed_in, "mcp"]
    return os.fsencode(_SERVER_SCRIPT.format(home=shlex.quote(home), command=shlex.join(words)))
