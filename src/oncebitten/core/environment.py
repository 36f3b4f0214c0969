"""How this copy of oncebitten was installed, and the command that installs it again.

No command names the bare package: it is on no index, where the name may be a stranger's.
"""

from __future__ import annotations

import json
import os
import shlex
import sys
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import unquote, urlsplit

from oncebitten.core.errors import OncebittenError

#: uv and pipx mark their caches with it. uv marks every environment too, which says nothing.
_CACHE_MARK = "CACHEDIR.TAG"
#: A module that only each extra brings.
_EXTRAS = {"fleet": "fastapi", "llm": "anthropic", "mcp": "mcp"}
_UNKNOWN_SOURCE = "PATH_TO_CLONE"


def is_temporary() -> bool:
    """Whether it is in a cache, as under `uvx` and `pipx run`."""
    folders = (*Path(sys.prefix).parents, *Path(__file__).parents)
    return any(
        os.path.exists(folder / _CACHE_MARK) and not os.path.exists(folder / "pyvenv.cfg")
        for folder in folders
    )


def refuse_if_temporary() -> None:
    if is_temporary():
        raise OncebittenError(
            f"this copy is temporary, so its hook would stop when {sys.prefix} is cleaned away.\n"
            f"Nothing was changed. {how_to_keep()}"
        )


def how_to_keep() -> str:
    command = f"{_tool_installer()} {_requirement(())}"
    return f"To install it for good, run `{command}`, and then `oncebitten install`."


def how_to_add(extra: str) -> str:
    if is_temporary() or any(map(_has_record, ("pipx_metadata.json", "uv-receipt.toml"))):
        # uv removes the extras that are not named again.
        extras = [name for name, module in _EXTRAS.items() if name == extra or find_spec(module)]
        command = f"{_tool_installer()} --force {_requirement(extras)}"
    else:
        python = shlex.quote(sys.executable)
        pip = f"{python} -m pip install" if find_spec("pip") else f"uv pip install -p {python}"
        command = f"{pip} {_requirement([extra])}"
    return f"To add the {extra} extra, run `{command}`."


def _has_record(name: str) -> bool:
    return Path(sys.prefix, name).exists()


def _tool_installer() -> str:
    return "pipx install" if _has_record("pipx_metadata.json") else "uv tool install"


def _requirement(extras: Sequence[str]) -> str:
    """What this copy was installed from (PEP 610), with these extras, as words for a shell."""
    from importlib import metadata

    wanted = f"[{','.join(extras)}]" if extras else ""
    try:
        origin = json.loads(metadata.distribution("oncebitten").read_text("direct_url.json") or "")
        url = urlsplit(origin["url"])
    except (metadata.PackageNotFoundError, ValueError, KeyError):
        return shlex.quote(_UNKNOWN_SOURCE + wanted)
    if url.scheme != "ssh":  # there the user is no secret, and is needed
        url = url._replace(netloc=url.netloc.rpartition("@")[2], query="")
    address = url.geturl()
    if control := origin.get("vcs_info"):
        revision = control.get("requested_revision")
        address = f"{control['vcs']}+{address}{f'@{revision}' if revision else ''}"
    elif url.scheme == "file":
        path = unquote(url.path)
        editable = "-e " if origin.get("dir_info", {}).get("editable") else ""
        return editable + shlex.quote((path if os.path.exists(path) else _UNKNOWN_SOURCE) + wanted)
    return shlex.quote(f"oncebitten{wanted} @ {address}" if wanted else address)
