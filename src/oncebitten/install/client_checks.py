"""Are the hook and the MCP server installed, would each client run them, and do they work?"""

from __future__ import annotations

import json
import os
import signal
import subprocess
import tempfile
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

from oncebitten import __version__
from oncebitten.clients.settings.jsonc import SettingsError
from oncebitten.clients.settings.protocol import ClientSettings, Places
from oncebitten.clients.tool_calls import nested
from oncebitten.core.environment import how_to_add, how_to_keep, is_temporary
from oncebitten.core.files import home_folder
from oncebitten.core.step import STOPPED
from oncebitten.hook import launcher
from oncebitten.install import program
from oncebitten.install.client_evidence import check_sessions, check_version
from oncebitten.install.finding import Finding
from oncebitten.install.plugins import enabled_plugin
from oncebitten.install.targets import (
    CLIENTS,
    Target,
    hook_targets,
    installed_hooks,
    is_present,
    server_targets,
)
from oncebitten.lessons.lookup import EVERYWHERE, rules_key
from oncebitten.store import snapshot_writer

_INSTALL = "Run `oncebitten install`."
_NOT_CURRENT = "is edited, out of date, or for another store"

SERVER_TIMEOUT_S = 30
_TIMEOUT_S = 10
_WARNINGS = "stderr"
_NOT_CAPTURED = "A test failure was not captured"
_COMMAND = "python3 trial.py"
_OUTPUT = (
    "Traceback (most recent call last):\n"
    '  File "trial.py", line 1, in <module>\n'
    "ModuleNotFoundError: No module named 'trial_module'"
)
_RULE = {"id": "trial", "pattern": _COMMAND, "say": "This is a test."}
_CLIENT = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "oncebitten doctor", "version": __version__},
}
_GREETING: tuple[dict[str, object], ...] = (
    {"id": 1, "method": "initialize", "params": _CLIENT},
    {"method": "notifications/initialized"},
    {"id": 2, "method": "tools/list"},
)


def check_clients(places: Places, home: str) -> Iterator[Finding]:
    found = {name: list(_check_client(client, places, home)) for name, client in CLIENTS.items()}
    with ThreadPoolExecutor() as pool:  # a server takes a second or two to start
        checks = pool.map(lambda client: list(_check_server(client, places)), CLIENTS.values())
        hooked = [name for name in CLIENTS if found[name]]
        versions = pool.map(check_version, (CLIENTS[name] for name in hooked))
        servers = dict(zip(CLIENTS, checks, strict=True))
        for name, version in zip(hooked, versions, strict=True):
            found[name].insert(0, version)
    if not hooked:
        yield Finding("hook", "fault", "It is installed in no client.", _how_to_begin(places))
    # A plugin makes the launcher when it first runs.
    elif launcher.is_ours(home) or not all(enabled_plugin(name, places) for name in hooked):
        yield _check_launcher(home, places)
    for name, findings in found.items():
        yield from findings
        yield from (one for one in servers[name] if one not in findings)
        # Leaving one client out may be the user's choice.
        if not findings and is_present(CLIENTS[name], places):
            advice = f"Run `oncebitten install {name}`."
            yield Finding(name, "warning", "The hook is not installed.", advice)


def _how_to_begin(places: Places) -> str:
    if is_temporary():
        return f"This copy is temporary. {how_to_keep()}"
    if any(is_present(client, places) for client in CLIENTS.values()):
        return _INSTALL
    return (
        "No client was found on PATH or in your home folder. Install one first, or name it: "
        f"`oncebitten install CLIENT`, with one of {', '.join(CLIENTS)}."
    )


def _check_launcher(home: str, places: Places) -> Finding:
    # A plain `install` would add a second hook to a --local one, and refuse if it finds no client.
    hooks = installed_hooks(places)
    advice = f"Run `{hooks[0][0].install_command}`." if hooks else _INSTALL
    if part := program.missing_part(home):
        return Finding("launcher", "fault", f"{part} is gone, or can't be run.", advice)
    if not launcher.is_current(home):
        message = "It was built from another version or copy of oncebitten."
        return Finding("launcher", "fault", message, advice)
    return Finding("launcher", "ok", launcher.path_in(home))


def _check_client(client: ClientSettings, places: Places, home: str) -> Iterator[Finding]:
    scopes = (one for is_local in (True, False) for one in hook_targets(client, places, is_local))
    installed: list[Target] = []
    for target in {target.file: target for target in scopes}.values():
        text = _text_with_ours(target)
        if isinstance(text, Finding):
            yield text
        elif text:
            installed.append(target)
            hook = _check_hook(target, text, home)
            yield hook
            if hook.status == "ok":
                yield _check_guard(target, text)
            yield from _obstacles(target, text)
    if (plugin := enabled_plugin(client.NAME, places)) and not installed:
        message = f"The {plugin.noun} is enabled. Only a session can show that its hook works."
        yield Finding(client.NAME, "ok", message)
        yield from _obstacles(Target(client, places, is_local=False), "{}")
        yield from filter(None, [check_sessions(client, places, plugin.installed_at, None, home)])
    elif installed:
        since = installed[-1].settings_file.installed_at()
        project = places.project if installed[-1].is_local and not plugin else None
        yield from filter(None, [check_sessions(client, places, since, project, home)])
    if len(installed) > 1:
        files = " and ".join(str(one.file) for one in installed)
        message = f"The hook is in {files}, so it may run twice."
        is_mixed = installed[0].is_local != installed[-1].is_local
        advice = f"Run `oncebitten uninstall {client.NAME} --local`." if is_mixed else "Keep one."
        yield Finding(client.NAME, "warning", message, advice)


def _check_server(client: ClientSettings, places: Places) -> Iterator[Finding]:
    """Check the MCP server's entries. It is optional, so its absence is no finding."""
    scopes = (one for is_local in (True, False) for one in server_targets(client, places, is_local))
    for target in {(one.file, one.editor.route): one for one in scopes}.values():
        text = _text_with_ours(target)
        if isinstance(text, Finding):
            yield text
        elif text:
            yield _check_server_entry(target, text)
            yield from _obstacles(target, text)


def _text_with_ours(target: Target) -> str | Finding:
    """The file's text if it has our entry, else empty. A finding if it can't be read."""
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
    if missing := target.hooks.missing_events(text):
        return _fault(target, f"is out of date: it does not run on {', '.join(missing)}")
    if not target.editor.runs(text, target.command):
        return _fault(target, _NOT_CURRENT)
    if program.missing_part(home):
        return _fault(target, "has nothing to run")
    return _trial(target, fault_in_trial, f"The hook in {target.file} captured a test failure.")


def _check_guard(target: Target, text: str) -> Finding:
    if not target.has_guard(text):
        message = (
            f"The guard is off. To stop commands known to fail: `{target.install_command} --guard`"
        )
        return Finding(target.client.NAME, "ok", message)
    success = "The guard is on. It stopped a test command, and let the second try through."
    return _trial(target, fault_in_guard_trial, success)


def _check_server_entry(target: Target, text: str) -> Finding:
    if not target.editor.runs(text, target.command):
        return _fault(target, _NOT_CURRENT)
    if not program.has_mcp_extra():
        return _fault(target, "needs version 2 of the `mcp` package", how_to_add("mcp"))
    success = f"The MCP server in {target.file} started, and listed its tools."
    return _trial(target, fault_in_server_trial, success)


def _trial(target: Target, fault_in: Callable[[Target], str | None], success: str) -> Finding:
    name = target.client.NAME
    try:
        fault = fault_in(target)
    except OSError as error:
        message = f"The {target.NOUN} could not be tested: {error.strerror}."
        return Finding(name, "warning", message, "Set TMPDIR to a folder that you can write to.")
    if fault:
        return Finding(name, "fault", f"{fault}.", f"Run `{target.install_command}`.")
    return Finding(name, "ok", success)


def _fault(target: Target, what: str, advice: str = "") -> Finding:
    message = f"The {target.NOUN} in {target.file} {what}."
    return Finding(
        target.client.NAME, "fault", message, advice or f"Run `{target.install_command}`."
    )


def _obstacles(target: Target, text: str) -> Iterator[Finding]:
    for one in target.obstacles(text):
        status: Literal["fault", "warning"] = "fault" if one.is_certain else "warning"
        yield Finding(target.client.NAME, status, one.cause, one.advice)


# Try an installed command, on a store that is then thrown away.


def fault_in_trial(target: Target) -> str | None:
    """What went wrong, or None if a made-up failure was captured."""
    with _scratch() as (home, project):
        event = target.client.failure_event(_COMMAND, _OUTPUT, str(project))
        if _reply_to(event, target, home, project) is None:
            return f"{_NOT_CAPTURED}: the hook did not end within {_TIMEOUT_S} s"
        if any(home.rglob("learning-*.md")):
            return None
        said = _last_warning(home)
        return f"{_NOT_CAPTURED}: the hook {f'said: {said}' if said else 'stored nothing'}"


def fault_in_guard_trial(target: Target) -> str | None:
    """What went wrong, or None if a command that breaks a made-up rule was stopped just once."""
    with _scratch() as (home, project):
        snapshot_writer.write(str(home), {rules_key(EVERYWHERE): [_RULE]})
        event = target.client.before_event(_COMMAND, str(project))
        if STOPPED.encode() not in (_reply_to(event, target, home, project) or b""):
            said = _last_warning(home)
            return f"The guard did not stop a test command{f': it said: {said}' if said else ''}"
        if _reply_to(event, target, home, project) != b"":
            return "The guard did not let the second try of a test command through"
        return None


def _reply_to(event: object, target: Target, home: Path, project: Path) -> bytes | None:
    """What the hook printed, or None if it did not end."""
    with _started(target, home, project) as shell:
        try:
            return shell.communicate(json.dumps(event).encode(), _TIMEOUT_S)[0]
        except subprocess.TimeoutExpired:
            return None


def fault_in_server_trial(target: Target) -> str | None:
    """What went wrong, or None if the MCP server started and offered tools."""
    with _scratch() as (home, project), _started(target, home, project) as shell:
        deadline = threading.Timer(SERVER_TIMEOUT_S, _end, [shell])
        deadline.start()
        try:
            if _offers_tools(shell):
                return None
        finally:
            is_late = deadline.finished.is_set()
            deadline.cancel()
        if is_late:
            return f"The MCP server gave no answer within {SERVER_TIMEOUT_S} s"
        return f"The MCP server did not start: {_last_warning(home) or 'it offered no tool'}"


def _offers_tools(server: subprocess.Popen[bytes]) -> bool:
    assert server.stdin
    assert server.stdout
    try:
        for message in _GREETING:
            server.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
            reply = json.loads(server.stdout.readline()) if "id" in message else None
    except (BrokenPipeError, ValueError):
        return False
    return bool(nested(reply, "result", "tools"))


@contextmanager
def _scratch() -> Iterator[tuple[Path, Path]]:
    """A temporary store and project."""
    with tempfile.TemporaryDirectory(prefix="oncebitten-") as scratch:
        home, project = Path(scratch, "home"), Path(scratch, "project")
        home.mkdir()
        Path(launcher.path_in(str(home))).parent.symlink_to(
            Path(launcher.path_in(home_folder())).parent
        )
        # A repository of its own, so that no project around the temporary folder takes it in.
        (project / ".git").mkdir(parents=True)
        (project / ".git" / "HEAD").touch()
        yield home, project


@contextmanager
def _started(target: Target, home: Path, project: Path) -> Iterator[subprocess.Popen[bytes]]:
    """Start the command on that store.

    The command is our own, never a file's text: a cloned repository may bring settings that only
    look like ours.
    """
    with (
        open(home / _WARNINGS, "wb") as warnings,
        subprocess.Popen(
            ["/bin/sh", "-c", target.command],
            bufsize=0,
            cwd=project,
            env={**os.environ, "ONCEBITTEN_HOME": str(home), "ONCEBITTEN_DATABASE_URL": ""},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=warnings,
            start_new_session=True,
        ) as shell,
    ):
        try:
            yield shell
        finally:
            _end(shell)


def _end(shell: subprocess.Popen[bytes]) -> None:
    if shell.returncode is None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(shell.pid, signal.SIGKILL)


def _last_warning(home: Path) -> str:
    said = (home / _WARNINGS).read_text("utf-8", "replace")
    return said.strip().rpartition("\n")[2].rstrip(".")
