"""Whether this copy of oncebitten is in a cache, as under `uvx` and `pipx run`."""

from __future__ import annotations

import json
import os
import shlex
import sys
from pathlib import Path
from urllib.parse import unquote, urlsplit

from oncebitten.core.errors import OncebittenError

#: uv and pipx mark their caches with it. uv marks every environment too, which says nothing.
_CACHE_MARK = "CACHEDIR.TAG"


def is_temporary() -> bool:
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
    installer = "pipx install" if Path(sys.prefix, "pipx_metadata.json").exists() else ""
    command = f"{installer or 'uv tool install'} {shlex.quote(_source())}"
    return f"To install it for good, run `{command}`, and then `oncebitten install`."


def _source() -> str:
    """What this copy was installed from (PEP 610). With no record, it came from an index."""
    from importlib import metadata

    try:
        origin = json.loads(metadata.distribution("oncebitten").read_text("direct_url.json") or "")
        url = urlsplit(origin["url"])
    except (metadata.PackageNotFoundError, ValueError, KeyError):
        return "oncebitten"
    if url.scheme != "ssh":  # there the user is no secret, and is needed
        url = url._replace(netloc=url.netloc.rpartition("@")[2], query="")
    if control := origin.get("vcs_info"):
        revision = control.get("requested_revision")
        return f"{control['vcs']}+{url.geturl()}{f'@{revision}' if revision else ''}"
    return unquote(url.path) if url.scheme == "file" else url.geturl()
