"""Our hook in Codex's hooks.json or config.toml, which also has its approval and our server."""

from __future__ import annotations

import hashlib
import json
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path

from oncebitten.clients.codex.toml_hooks import TomlHookTable, as_json
from oncebitten.clients.settings.hook_table import Entry, HookTable, Registration, entries
from oncebitten.clients.settings.jsonc import Document
from oncebitten.clients.settings.mcp_table import TomlServerTable, program_and_arguments
from oncebitten.clients.settings.protocol import GUARD_TIMEOUT_S, Obstacle, Places, settings_text
from oncebitten.clients.tool_calls import mapping, nested

NAME = "codex"
PROGRAM = "codex"
TESTED_VERSIONS = ("0.177.3",)
SHARES_PROJECT_FILE = True
SIDE_FILES: tuple[str, ...] = ("auth.json",)

_TIMEOUT_S = 10
_MAX_SESSION_END_TIMEOUT_S = 3
_DEFAULT_TIMEOUT_S = 600
EDITOR = HookTable(
    (
        Registration("PostToolUse", {"timeout": _TIMEOUT_S}, "Bash"),
        Registration("Stop", {"timeout": _TIMEOUT_S}),
        Registration("SessionEnd", {"timeout": _MAX_SESSION_END_TIMEOUT_S}),
        Registration("UserPromptSubmit", {"timeout": _TIMEOUT_S}),
        Registration("SessionStart", {"timeout": _TIMEOUT_S}, "compact"),
    ),
    guard=Registration("PreToolUse", {"timeout": GUARD_TIMEOUT_S}, "Bash"),
    has_approvals=lambda places: _has_approvals(places),
)
_TOML_EDITOR = TomlHookTable(EDITOR.registrations, EDITOR.guard, (), EDITOR.has_approvals)
_APPROVE = "Start Codex, type `/hooks`, and approve the hooks of oncebitten."
#: Codex keeps from a server every variable that its entry does not name.
_SERVER_VARIABLES = ["ONCEBITTEN_HOME", "ONCEBITTEN_AGENT", "ONCEBITTEN_DATABASE_URL"]


def user_folder(home: Path, environ: Mapping[str, str]) -> Path:
    return Path(environ.get("CODEX_HOME") or home / ".codex")


def history_folders(home: Path, environ: Mapping[str, str]) -> list[Path]:
    return [user_folder(home, environ) / name for name in ("sessions", "archived_sessions")]


def file(places: Places, *, is_local: bool) -> Path:
    """In a worktree, Codex takes a project's hooks from the main checkout."""
    folder = places.main_checkout / ".codex" if is_local else places.locate(user_folder)
    return folder / "hooks.json"


def other_files(places: Places, *, is_local: bool) -> list[tuple[Path, TomlHookTable]]:
    return [(file(places, is_local=is_local).with_name("config.toml"), _TOML_EDITOR)]


def needed_folders(places: Places, *, is_local: bool) -> list[Path]:
    """It looks in the main checkout only if the worktree has this folder too, even an empty one."""
    is_worktree = places.project.resolve() != places.main_checkout.resolve()
    return [places.project / ".codex"] if is_local and is_worktree else []


def failure_event(command: str, output: str, cwd: str) -> dict[str, object]:
    return {
        "hook_event_name": "PostToolUse",
        "cwd": cwd,
        "tool_name": "Bash",
        "tool_input": {"command": command},
        "tool_response": output,
    }


def before_event(command: str, cwd: str) -> dict[str, object]:
    return {
        "hook_event_name": "PreToolUse",
        "session_id": "trial",
        "cwd": cwd,
        "tool_name": "Bash",
        "tool_input": {"command": command},
    }


def obstacles(places: Places, hooks_file: Path, text: str) -> list[Obstacle]:
    source = places.locate(user_folder) / "config.toml"
    try:
        config = tomllib.loads(settings_text(source)) if source.is_file() else {}
    except (OSError, ValueError, RecursionError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        return [Obstacle(f"{source} can't be read: {cause}.", "Correct it: Codex needs it too.")]
    found = [
        Obstacle(f"{source} turns all hooks off.", f"Remove `{flag}` from its [features].")
        for flag in ("hooks", "codex_hooks")
        if nested(config, "features", flag) is False
    ]
    is_local = hooks_file.parent != source.parent
    roots = places.project, places.main_checkout
    levels = (nested(config, "projects", str(root), "trust_level") for root in roots)
    if is_local and next(filter(None, levels), None) != "trusted":
        cause = "Codex reads a project's settings only once it trusts the project."
        found.append(Obstacle(cause, "Start Codex here, and trust it if asked.", is_certain=False))
    found += (
        Obstacle(f"Codex runs no project's hooks in a worktree that lacks {folder}.", "Create it.")
        for folder in needed_folders(places, is_local=is_local)
        if not folder.is_dir()
    )
    table = as_json(text) if hooks_file.suffix == ".toml" else text
    return found + _approvals(config, hooks_file, table)


def server_file(places: Places, *, is_local: bool) -> Path:
    """Unlike its hooks, a worktree's other settings are its own."""
    return (places.project / ".codex" if is_local else places.locate(user_folder)) / "config.toml"


def server_table(places: Places, *, is_local: bool) -> TomlServerTable:
    return TomlServerTable(
        ("mcp_servers",),
        lambda command: {**program_and_arguments(command), "env_vars": _SERVER_VARIABLES},
    )


def server_obstacles(places: Places, file: Path) -> list[Obstacle]:
    return []


def _has_approvals(places: Places) -> bool:
    try:
        config = tomllib.loads(settings_text(places.locate(user_folder) / "config.toml"))
    except (OSError, ValueError, RecursionError):
        return False
    return bool(mapping(config, "hooks", "state"))


def _approvals(config: dict[str, object], hooks_file: Path, text: str) -> list[Obstacle]:
    # Codex resolves links in the folder's path when CODEX_HOME names it, and not otherwise.
    names = (hooks_file, hooks_file.parent.resolve() / hooks_file.name, hooks_file.resolve())
    events: dict[tuple[str, str], list[str]] = {}
    for entry in entries(Document(text)):
        keys = (f"{name}:{_label(entry)}:{entry.group}:{entry.index}" for name in names)
        states = [mapping(config, "hooks", "state", key) for key in keys]
        hashes = [state["trusted_hash"] for state in states if "trusted_hash" in state]
        if any(state.get("enabled") is False for state in states):
            problem = "it is turned off", "Start Codex, type `/hooks`, and turn it on."
        elif not hashes:
            problem = "it is not approved yet", _APPROVE
        elif _hash(entry) not in hashes:
            problem = "it has changed or moved, which voids the approval", _APPROVE
        else:
            continue
        events.setdefault(problem, []).append(entry.event)
    return [
        Obstacle(f"Codex skips the hook on {', '.join(skipped)}: {cause}.", advice)
        for (cause, advice), skipped in events.items()
    ]


def _label(entry: Entry) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", entry.event).lower()


def _hash(entry: Entry) -> str:
    """As Codex computes it. tests/live holds the two together."""
    handler = {"async": False, "timeout": _DEFAULT_TIMEOUT_S, **entry.handler}
    identity: dict[str, object] = {"event_name": _label(entry), "hooks": [handler]}
    if entry.matcher:
        identity["matcher"] = entry.matcher
    canonical = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return f"sha256:{hashlib.sha256(canonical.encode(errors='replace')).hexdigest()}"
