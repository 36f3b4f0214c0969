"""The patch format of `apply_patch`, a tool of both Codex and OpenCode. Light."""

from __future__ import annotations

from oncebitten.text.regex import regex

_FILE = regex(r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): ([^\r\n]{1,4096})")


def patched_paths(patch: str) -> tuple[str, ...]:
    """The files that a patch adds, changes, moves or deletes."""
    return tuple(dict.fromkeys(path.strip() for path in _FILE.findall(patch)))
