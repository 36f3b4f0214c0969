"""The reference of clients, from each one's `settings` module."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from docs.generate._markdown import code, joined, table
from oncebitten.clients.registry import CLIENTS
from oncebitten.clients.settings.protocol import ClientSettings, Places
from oncebitten.clients.settings.script_file import ScriptFile
from oncebitten.install import skill


class _Facts(NamedTuple):
    """What a client's modules do not say of it."""

    #: The kinds of file that `learn` reads.
    reads: str
    #: The command under which `dispatch` can follow it, and when its cost is known.
    headless: tuple[str, str] | None
    quirks: tuple[str, ...]
    briefed: str = "First prompt"
    #: Of a script, which has no table of hooks.
    guard_events: tuple[str, ...] = ()


_FACTS = {
    "claude-code": _Facts(
        reads="Sessions, sub-agents, `stream-json`",
        headless=(
            "claude -p --output-format stream-json --verbose --include-partial-messages",
            "With each reply. Without the last flag, output tokens count only at the end",
        ),
        quirks=(
            "A sub-agent gets hints, but no briefing.",
            "`claude --bare` runs no hooks.",
            "`claude -p` does not show the notice that shared lessons wait for `trust`.",
        ),
    ),
    "codex": _Facts(
        reads="Rollouts, also compressed or in code mode; `codex exec --json`",
        headless=(
            "codex exec --json --model MODEL -",
            "At the end. The stream names no model, so give `--model` to Codex or to `dispatch`",
        ),
        quirks=(
            "It silently skips a hook until you approve it in `/hooks`. The guard needs an "
            "approval of its own.",
            "Approvals go by position, so `uninstall` may leave an empty group before a hook of "
            "yours.",
            "A worktree gets the main checkout's hooks only if it has a `.codex` folder. Commit "
            "`.codex/hooks.json`, and every new one does.",
            "In its sandbox the agent can read the store but not write it. Its `correct` and "
            "`invalidate` are stored after the turn, from the transcript, unless the text came "
            "from a variable or stderr was discarded.",
            "With `--ephemeral` there is no transcript, and so no exit code: only an output that "
            "shows an error is captured.",
            "It runs hooks in your own shell. fish can't read the command that `install` writes "
            "to a shared file when `ONCEBITTEN_HOME` is set.",
            "A sub-agent of its default model gets hints, but no briefing.",
            "`codex exec` does not show the notice that shared lessons wait for `trust`.",
        ),
    ),
    "gemini-cli": _Facts(
        reads="JSON and JSONL sessions; `stream-json`",
        headless=(
            "gemini --output-format stream-json -p {prompt}",
            "At the end. The stream lacks most exit codes, so fixes are learned only by the hook",
        ),
        quirks=(
            "It runs hooks, user-wide ones too, only in a folder that you have trusted.",
            "It reads a project's settings only in the folder where it starts. Run "
            "`install --local`, `doctor` and `uninstall --local` there.",
            "In GitHub Actions it keeps `ONCEBITTEN_*` from the extension, the MCP server and the "
            "agent's shell. The hook that `install` writes still gets them.",
            "`gemini hooks migrate` saves hooks with their variables expanded. Run it with no "
            "token or database password in the environment.",
            "A sub-agent gets hints, but no briefing.",
            "After its experimental context management, lessons are not given again.",
        ),
    ),
    "opencode": _Facts(
        reads="The database of either version; exports; `opencode run --format json`",
        headless=("opencode run --format json {prompt}", "After each step"),
        quirks=(
            "Users report that early versions, such as 1.1, fail at start on a plugin of this "
            "form. Upgrade those first.",
            "Version 2 runs plugins in a background service, which hides the hook's warnings. "
            "A session's own `ONCEBITTEN_*` variables hold only from its first shell call, and "
            "`dispatch` can't stop it. `--standalone` avoids the service.",
            "Version 2 offers MCP tools to the model's scripts, unless the entry has "
            '`"codemode": false`.',
            "The `storage/` tree of versions before the database is not read.",
        ),
        guard_events=("tool.execute.before", "execute.before"),
    ),
    "copilot-cli": _Facts(
        reads="`events.jsonl`; `--output-format json`",
        headless=("copilot --output-format json -p {prompt}", "Never"),
        quirks=(
            "It also runs a project's Claude Code hooks. Through those alone, a background "
            "command's failure is seen only at the end of the turn.",
            "Its history has only the start of a long output. The hook sees the end.",
        ),
    ),
    "pi": _Facts(
        reads="Sessions; `--mode json`",
        headless=("pi -p --mode json {prompt}", "With each reply"),
        quirks=(
            "It finds a project's extension only when it starts at the top of the checkout.",
            "It offers MCP tools to the model's scripts, unless the entry has "
            '`"exposure": "direct"`.',
            "`sessionDir` in its settings also moves the history.",
        ),
        guard_events=("tool_call",),
    ),
    "cursor": _Facts(
        reads="Nothing",
        headless=None,
        briefed="Start, with no task",
        quirks=(
            "**It has never been run with oncebitten.** The support follows its hook "
            "documentation, and is tested on events built from that.",
            "It gets what other clients and people have taught, but teaches no fix, since its "
            "transcript has no documented format. Give one with `oncebitten correct`.",
            "When the guard lets a call through, Cursor logs a failed hook: that is the only "
            "documented way to neither allow nor deny.",
            "It also runs Claude Code's hooks. If their guard blocks your calls, run "
            "`oncebitten install claude-code --no-guard`.",
            "It does not show the notice that shared lessons wait for `trust`.",
            "Your email address, which is in every event, is never read.",
        ),
    ),
}

_OPENING = """
# Clients

`make docs` writes this page from the modules in `clients/`.

Every client gets capture, hints, briefings, the guard, word of a loop, the MCP server and the
skill. A briefing is given again after a compaction.
"""
_TESTED = """
`tests/live` runs those versions headless on Linux, against a scripted model. Interactive sessions,
macOS and compaction inside a sub-agent have never been tested.
"""
_FILES = """
## Files

`install` changes only its own entries, and first copies the file to `backups/` in
`ONCEBITTEN_HOME`. `uninstall` gives back the rest byte for byte. A file that a team may share gets
no local path, so a teammate who has not run `install` gets a hook that does nothing, and an MCP
server that fails to start. Settings that an administrator manages for the whole machine are not
read.

Each path is the user-wide one, and then the one for `--local`.
"""
_EVENTS = """
## Events

The hook never allows, rewrites or runs a command, and any fault lets a call through. An event that
arrives twice, as from a plugin and from `install`, counts once. In brackets is what an event is
limited to. The scripts for OpenCode and pi also follow requests and the end of a session.
"""
_HEADLESS = """
## Headless runs

`dispatch` reads cost, errors and fixes from these commands' output. It can stop a run at
[`thresholds.session_cost`](settings.md#thresholds) only if the cost is known before the end.
"""
_HOME, _PROJECT = Path("/no-such-home"), Path("/no-such-project")


class _Variables(dict):
    """An empty environment that notes what is asked of it."""

    def get(self, name: str, default: str | None = None) -> str | None:
        self[name] = ""
        return default


def page() -> str:
    def each(heads: tuple[str, ...], row: Callable[[ClientSettings, _Facts], tuple]) -> str:
        rows = ((name, row(one.settings, _FACTS[name])) for name, one in CLIENTS.items())
        linked = ((f"[`{name}`](#{name})", *cells) for name, cells in rows if cells)
        return table(("Client", *heads), linked)

    return joined(
        _OPENING,
        each(("Tested with", "Briefed at", "`learn` reads"), _support),
        _TESTED,
        _FILES,
        each(("Hook", "MCP entry", "Skill", "History", "Moved by"), _files),
        _EVENTS,
        each(("Events", "With `--guard`"), _events),
        _HEADLESS,
        each(("Command", "The cost is known"), _headless),
        "## Quirks",
        "Beside these, `install` and `doctor` name whatever would keep a hook from running.",
        *(
            joined(f"### {name}", "\n".join(f"- {quirk}" for quirk in _FACTS[name].quirks))
            for name in CLIENTS
        ),
    )


def _support(client: ClientSettings, facts: _Facts) -> tuple[str, ...]:
    return " and ".join(client.TESTED_VERSIONS) or "**Never run**", facts.briefed, facts.reads


def _files(client: ClientSettings, _facts: _Facts) -> tuple[str, ...]:
    variables = _Variables()
    places = Places(_HOME, variables, _PROJECT, _PROJECT, _PROJECT)

    def skill_folder(places: Places, *, is_local: bool) -> Path:
        return skill._folder(client.NAME, places, is_local) / skill._FILE.parent

    finders = client.file, client.server_file, skill_folder
    paths = [[find(places, is_local=is_local) for is_local in (False, True)] for find in finders]
    paths.append(client.history_folders(_HOME, variables))
    shown = (code(*dict.fromkeys(some)) for some in paths)
    cells = (one.replace(str(_HOME), "~").replace(f"{_PROJECT}/", "") for one in shown)
    return *cells, code(*variables)


def _events(client: ClientSettings, facts: _Facts) -> tuple[str, ...]:
    editor = client.EDITOR
    if isinstance(editor, ScriptFile):
        return code(*editor.events), code(*facts.guard_events)
    *events, guard = (
        code(one.event) + (f" ({one.matcher.replace('|', ', ')})" if one.matcher else "")
        for one in (*editor.registrations, editor.guard)
    )
    return ", ".join(events), guard


def _headless(client: ClientSettings, facts: _Facts) -> tuple[str, ...]:
    if not CLIENTS[client.NAME].stream:
        return ()
    command, cost = facts.headless
    return code(command), cost
