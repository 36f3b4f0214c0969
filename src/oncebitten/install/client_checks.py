"""Are the hook and the MCP server installed, would each client run them, and do they work?"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Literal

from oncebitten.clients.wiring.jsonc import SettingsError
from oncebitten.clients.wiring.protocol import ClientSettings, Places
from oncebitten.hook import launcher
from oncebitten.install import program
from oncebitten.install.finding import Finding
from oncebitten.install.targets import CLIENTS, ServerTarget, Target, is_present
from oncebitten.install.trial import fault_in_server_trial, fault_in_trial

_INSTALL = "Run `oncebitten install`."
_NOT_CURRENT = "is edited, out of date, or for another store"


def check_clients(places: Places, home: str) -> Iterator[Finding]:
    found = {name: list(_check_client(client, places, home)) for name, client in CLIENTS.items()}
    with ThreadPoolExecutor() as pool:  # a server takes a second or two to start
        checks = pool.map(lambda client: list(_check_server(client, places)), CLIENTS.values())
        servers = dict(zip(CLIENTS, checks, strict=True))
    if any(found.values()):
        yield _check_launcher(home)
    else:
        yield Finding("hook", "fault", "It is installed in no client.", _INSTALL)
    for name, findings in found.items():
        yield from findings
        yield from (one for one in servers[name] if one not in findings)
        # Leaving one client out may be the user's choice.
        if not findings and is_present(CLIENTS[name], places):
            advice = f"Run `oncebitten install {name}`."
            yield Finding(name, "warning", "The hook is not installed.", advice)


def _check_launcher(home: str) -> Finding:
    if part := program.missing_part(home):
        return Finding("launcher", "fault", f"{part} is gone, or can't be run.", _INSTALL)
    if not launcher.is_current(home):
        message = "It was built from another version or copy of oncebitten."
        return Finding("launcher", "fault", message, _INSTALL)
    return Finding("launcher", "ok", launcher.path_in(home))


def _check_client(client: ClientSettings, places: Places, home: str) -> Iterator[Finding]:
    scopes = (Target(client, places, is_local) for is_local in (True, False))
    installed = 0
    for target in {target.file: target for target in scopes}.values():
        text = _text_with_ours(target)
        if isinstance(text, Finding):
            yield text
        elif text:
            installed += 1
            yield _check_hook(target, text, home)
            yield from _obstacles(target, text)
    if installed > 1:
        message = "The hook is installed user-wide and in this project, so it may run twice."
        advice = f"Run `oncebitten uninstall {client.NAME} --local`."
        yield Finding(client.NAME, "warning", message, advice)


def _check_server(client: ClientSettings, places: Places) -> Iterator[Finding]:
    """It is optional, so nothing is said where it is not installed."""
    scopes = (ServerTarget(client, places, is_local) for is_local in (True, False))
    for target in {(one.file, one.editor.route): one for one in scopes}.values():
        text = _text_with_ours(target)
        if isinstance(text, Finding):
            yield text
        elif text:
            yield _check_server_entry(target, text)
            yield from _obstacles(target, text)


def _text_with_ours(target: Target) -> str | Finding:
    """Empty if the file has nothing of ours, and a finding if that can't be told."""
    name = target.client.NAME
    try:
        text = target.settings_file.read() or ""
        return text if target.editor.is_installed(text) else ""
    except SettingsError as error:
        return Finding(name, "fault", f"{target.file} {error}.", "Correct the file.")
    except OSError as error:
        message = f"{target.file} can't be read: {error.strerror}."
        return Finding(name, "fault", message, "Check its owner and permissions.")


def _check_hook(target: Target, text: str, home: str) -> Finding:
    if missing := target.client.EDITOR.missing_events(text):
        return _fault(target, f"is out of date: it does not run on {', '.join(missing)}")
    if not target.editor.runs(text, target.command):
        return _fault(target, _NOT_CURRENT)
    if program.missing_part(home):
        return _fault(target, "has nothing to run")
    return _trial(target, fault_in_trial, "captured a test failure")


def _check_server_entry(target: Target, text: str) -> Finding:
    if not target.editor.runs(text, target.command):
        return _fault(target, _NOT_CURRENT)
    if not program.has_mcp_extra():
        return _fault(target, "needs version 2 of the `mcp` package", program.MCP_EXTRA_ADVICE)
    return _trial(target, fault_in_server_trial, "started, and listed its tools")


def _trial(target: Target, fault_in: Callable[[Target], str | None], success: str) -> Finding:
    name = target.client.NAME
    try:
        fault = fault_in(target)
    except OSError as error:
        message = f"The {target.NOUN} could not be tested: {error.strerror}."
        return Finding(name, "warning", message, "Set TMPDIR to a folder that you can write to.")
    if fault:
        return Finding(name, "fault", f"{fault}.", f"Run `{target.install_command}`.")
    return Finding(name, "ok", f"The {target.NOUN} in {target.file} {success}.")


def _fault(target: Target, what: str, advice: str = "") -> Finding:
    message = f"The {target.NOUN} in {target.file} {what}."
    return Finding(
        target.client.NAME, "fault", message, advice or f"Run `{target.install_command}`."
    )


def _obstacles(target: Target, text: str) -> Iterator[Finding]:
    for one in target.obstacles(text):
        status: Literal["fault", "warning"] = "fault" if one.is_certain else "warning"
        yield Finding(target.client.NAME, status, one.cause, one.advice)
