"""Whether a client runs our hook through the repository's plugin or extension."""

from __future__ import annotations

import os
from dataclasses import dataclass

from oncebitten.clients.claude_code import settings as claude_code
from oncebitten.clients.gemini_cli import settings as gemini_cli
from oncebitten.clients.settings.protocol import Places, deciding, peek

_NAME = "oncebitten"


@dataclass(frozen=True, slots=True)
class Plugin:
    #: The client's word for it.
    noun: str
    #: The client's command that removes it.
    removal: str
    installed_at: float


def enabled_plugin(client: str, places: Places) -> Plugin | None:
    """Ours, if the client has it and would run it in this project."""
    find = {claude_code.NAME: _in_claude_code, gemini_cli.NAME: _in_gemini_cli}.get(client)
    return find(places) if find else None


def _in_claude_code(places: Places) -> Plugin | None:
    """A project's settings may turn on a plugin that this user has never installed."""
    record = places.locate(claude_code.user_folder) / "plugins" / "installed_plugins.json"
    installed = peek(record, "plugins")
    for name in installed if isinstance(installed, dict) else ():
        is_ours = name.partition("@")[0] == _NAME
        if is_ours and deciding(claude_code.layers(places), "enabledPlugins", name)[1] is True:
            return Plugin("plugin", f"claude plugin uninstall {_NAME}", record.stat().st_mtime)
    return None


def _in_gemini_cli(places: Places) -> Plugin | None:
    """The last rule that covers the folder decides: PATH/ or PATH/*, after a "!" for off."""
    extensions = places.locate(gemini_cli.user_folder) / "extensions"
    rules = peek(extensions / "extension-enablement.json", _NAME, "overrides")
    here, is_on = os.path.join(places.here, ""), True
    for rule in map(str, rules if isinstance(rules, list) else ()):
        folder = rule.removeprefix("!")
        if here.startswith(folder[:-1]) if folder.endswith("*") else here == folder:
            is_on = not rule.startswith("!")
    record = extensions / _NAME / ".gemini-extension-install.json"
    if is_on and os.path.exists(record):
        return Plugin("extension", f"gemini extensions uninstall {_NAME}", record.stat().st_mtime)
    return None
