"""Is the hook installed, would each client run it, and does it work?"""

from __future__ import annotations

from collections.abc import Iterator

from oncebitten.clients.wiring.jsonc import SettingsError
from oncebitten.clients.wiring.protocol import ClientSettings, Places
from oncebitten.hook import launcher
from oncebitten.install import program
from oncebitten.install.finding import Finding
from oncebitten.install.settings_file import SettingsFile
from oncebitten.install.targets import CLIENTS, Target, is_present
from oncebitten.install.trial import fault_in_trial

_INSTALL = "Run `oncebitten install`."


def check_clients(places: Places, home: str) -> Iterator[Finding]:
    found = {name: list(_check_client(client, places, home)) for name, client in CLIENTS.items()}
    if any(found.values()):
        yield _check_launcher(home)
    else:
        yield Finding("hook", "fault", "It is installed in no client.", _INSTALL)
    for name, findings in found.items():
        yield from findings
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
        try:
            text = SettingsFile(target.file).read() or ""
            is_installed = client.EDITOR.is_installed(text)
        except SettingsError as error:
            yield Finding(client.NAME, "fault", f"{target.file} {error}.", "Correct the file.")
        except OSError as error:
            message = f"{target.file} can't be read: {error.strerror}."
            yield Finding(client.NAME, "fault", message, "Check its owner and permissions.")
        else:
            if is_installed:
                installed += 1
                yield from _check_installed(target, text, home)
    if installed > 1:
        message = "The hook is installed user-wide and in this project, so it may run twice."
        advice = f"Run `oncebitten uninstall {client.NAME} --local`."
        yield Finding(client.NAME, "warning", message, advice)


def _check_installed(target: Target, text: str, home: str) -> Iterator[Finding]:
    name, reinstall = target.client.NAME, f"Run `{target.install_command}`."
    if not target.client.EDITOR.runs(text, target.command):
        message = f"The hook in {target.file} is edited, out of date, or for another store."
        yield Finding(name, "fault", message, reinstall)
    elif program.missing_part(home):
        yield Finding(name, "fault", f"The hook in {target.file} has nothing to run.", reinstall)
    else:
        yield _trial(target, reinstall)
    for obstacle in target.obstacles(text):
        yield Finding(
            name, "fault" if obstacle.is_certain else "warning", obstacle.cause, obstacle.advice
        )


def _trial(target: Target, reinstall: str) -> Finding:
    name = target.client.NAME
    try:
        fault = fault_in_trial(target)
    except OSError as error:
        message = f"No test event could be sent: {error.strerror}."
        return Finding(name, "warning", message, "Set TMPDIR to a folder that you can write to.")
    if fault:
        return Finding(name, "fault", f"A test failure was not captured: {fault}.", reinstall)
    return Finding(name, "ok", f"The hook in {target.file} captured a test failure.")
