"""Every command, for `--help` and completion, which must not wait for the commands' imports."""

from __future__ import annotations

#: Under each heading: a command, its module and its description.
SECTIONS = {
    "Daily use": {
        "patterns": ("patterns", "List the errors that agents meet, and their fixes."),
        "show": ("show", "Open one of them by its id."),
        "correct": ("correct", "Give your own fix for an error."),
        "invalidate": ("invalidate", "Stop a wrong fix from being told to agents."),
        "review": ("review", "Approve, edit or reject fixes, one key each."),
        "report": ("report", "Write one HTML page: what goes wrong, and what to do."),
    },
    "First time": {
        "learn": ("learn", "Learn from the sessions that your agents have already had."),
        "install": ("install", "From now on, tell agents the fix when a command fails."),
        "doctor": ("doctor", "Check that it works, and say what to do if not."),
    },
    "Look closer": {
        "list": ("failures", "List the latest failures."),
        "query": ("query", "Search the failures."),
        "stats": ("upkeep", "How much is stored, and what came of the advice."),
        "health": ("health", "How well lessons are gathered and used, against targets."),
    },
    "Preview advice": {
        "explain": ("explain", "How one failure is diagnosed, and the hint it would get."),
        "brief": ("brief", "The lessons that an agent would be given for a task."),
        "replay": ("replay", "What would have been advised, had oncebitten been there."),
    },
    "Prevent and share": {
        "rule": ("rule", "Add, list and remove your rules about commands."),
        "suggest": ("suggest", "Lasting cures for the costliest repeats."),
        "share": ("share", "Write lessons and rules to files for your team."),
        "trust": ("init", "Trust the config, terms and lessons that came with a project."),
    },
    "Edit what is stored": {
        "approve": ("approve", "Let a fix that skips a check or destroys data be advised."),
        "forget": ("correct", "Remove a failure or pattern for good."),
        "merge": ("regroup", "Join two patterns that are one."),
        "join": ("join", "Make two projects one, or undo that."),
    },
    "Bring in and take out": {
        "capture": ("capture", "Store one failure."),
        "run": ("capture", "Run a command, and capture it if it fails."),
        "sync": ("sync", "Take in agents' completion reports."),
        "import": ("transfer", "Read an export, or a folder of captures."),
        "export": ("transfer", "Write what is stored to one file."),
    },
    "Set up": {
        "init": ("init", "Give this project a folder for captures, config and terms."),
        "completion": ("completion", "Set up Tab completion for bash, zsh or fish."),
        "uninstall": ("install", "Take the hooks out again."),
    },
    "Keep it up": {
        "synthesize": ("synthesize", "Score the patterns, and write LEARNINGS.md and the wiki."),
        "sweep": ("sweep", "Retire the lessons that the code has outgrown."),
        "prune": ("upkeep", "Delete old captures."),
        "reindex": ("regroup", "Diagnose what is stored again, with today's rules."),
        "redact": ("redact", "Remove secrets from stdin, or from what is stored."),
    },
    "Run a fleet": {
        "serve": ("serve", "Run the fleet's HTTP API."),
        "token": ("token", "Make, list and revoke the server's tokens."),
        "enqueue": ("enqueue", "Give an agent a task, through its stream."),
        "dispatch": ("dispatch", "Run an agent on each task of its stream."),
        "fleet": ("fleet", "Check streams, cost and loops, or ask if an agent may start."),
    },
    "Run by clients": {
        "hook": ("hook", "Answer one client event."),
        "mcp": ("mcp", "Serve the lessons to an agent over MCP."),
    },
}
#: `--help` describes the commands of these, and names the rest, so that it fits one screen.
DESCRIBED = ("Daily use", "First time")
COMMANDS = {name: entry for section in SECTIONS.values() for name, entry in section.items()}
#: What other tools call the same thing.
_OTHER_NAMES = {
    "help": "--help",
    "version": "--version",
    "search": "query",
    "find": "query",
    "ls": "list",
    "status": "doctor",
    "delete": "forget",
    "remove": "forget",
    "rm": "forget",
    "reject": "review",
    "lessons": "patterns",
    "errors": "patterns",
    "fix": "correct",
    "setup": "install",
    "guard": "install --guard",
}


def likely_meant(given: str) -> list[str]:
    from difflib import get_close_matches

    given = given.lower()
    if given in _OTHER_NAMES:
        return [_OTHER_NAMES[given]]
    begun = [name for name in COMMANDS if len(given) > 1 and name.startswith(given)]
    return begun or get_close_matches(given, COMMANDS, 2, cutoff=0.7)
