"""Every client, with the modules of its package.

The hook can't wait for these imports. It takes the names from `core.step.CLIENTS`, and imports only
the `events` module of the client that called it.
"""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from oncebitten.clients.claude_code import settings as claude_code_settings
from oncebitten.clients.claude_code import stream as claude_code_stream
from oncebitten.clients.claude_code import transcript as claude_code_transcript
from oncebitten.clients.codex import settings as codex_settings
from oncebitten.clients.codex import stream as codex_stream
from oncebitten.clients.codex import transcript as codex_transcript
from oncebitten.clients.gemini_cli import settings as gemini_cli_settings
from oncebitten.clients.gemini_cli import stream as gemini_cli_stream
from oncebitten.clients.gemini_cli import transcript as gemini_cli_transcript
from oncebitten.clients.meter import StreamFormat
from oncebitten.clients.opencode import settings as opencode_settings
from oncebitten.clients.opencode import stream as opencode_stream
from oncebitten.clients.opencode import transcript as opencode_transcript
from oncebitten.clients.records import Format
from oncebitten.clients.settings.protocol import ClientSettings


class Client(NamedTuple):
    settings: ClientSettings
    transcript: Format
    #: What a headless run prints.
    stream: StreamFormat


CLIENTS = {
    client.settings.NAME: client
    for client in (
        Client(claude_code_settings, claude_code_transcript, claude_code_stream),
        Client(codex_settings, codex_transcript, codex_stream),
        Client(gemini_cli_settings, gemini_cli_transcript, gemini_cli_stream),
        Client(opencode_settings, opencode_transcript, opencode_stream),
    )
}


def history_folders(home: Path, environ: Mapping[str, str]) -> dict[str, list[Path]]:
    """Each client's history folders, whether or not they exist."""
    return {name: one.settings.history_folders(home, environ) for name, one in CLIENTS.items()}
