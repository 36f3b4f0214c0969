"""Every client, with the modules of its package.

The hook can't wait for these imports. It takes the names from `core.step.CLIENTS`, and imports only
the `events` module of the client that called it.
"""

from __future__ import annotations

from collections.abc import Mapping
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from oncebitten.clients.meter import StreamFormat
from oncebitten.clients.records import DatabaseFormat, Format, Layout
from oncebitten.clients.settings.protocol import ClientSettings
from oncebitten.core import step


class Client(NamedTuple):
    """Beside these, each package has `events`. A module that it does not have is None."""

    settings: ClientSettings
    transcript: Format | None
    #: What a headless run prints.
    stream: StreamFormat | None
    #: For a client that keeps all its sessions in SQLite.
    database: DatabaseFormat | None
    layout: Layout | None


def _client(name: str) -> Client:
    package = f"oncebitten.clients.{name.replace('-', '_')}"
    paths = (f"{package}.{part}" for part in Client._fields)
    modules: list[Any] = [find_spec(path) and import_module(path) for path in paths]
    return Client(*modules)


CLIENTS = {name: _client(name) for name in step.CLIENTS}


def history_folders(home: Path, environ: Mapping[str, str]) -> dict[str, list[Path]]:
    """Each client's history folders, whether or not they exist."""
    return {name: one.settings.history_folders(home, environ) for name, one in CLIENTS.items()}
