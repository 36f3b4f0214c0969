"""Recover a Gemini CLI session's directory, of which its header has only a hash."""

from __future__ import annotations

import re
from itertools import islice
from pathlib import Path

from oncebitten.text import bounded
from oncebitten.text.decoding import decoded
from oncebitten.text.digest import digest

_WORKSPACE = re.compile(
    r"(?:Workspace Directories:\*\*\n {0,8}- |currently working in the directory: )(.{1,4096})"
)
_ABSOLUTE_PATH = re.compile(r"(?:(?<!\S)/|\b[A-Za-z]:\\)[^\n\"']{1,500}")
_PART_END = re.compile(r"[/\\\s:]|$")


def from_context(text: str) -> str:
    """The directory named in the context that opens a conversation."""
    named = _WORKSPACE.search(text)
    return named[1].strip() if named else ""


def from_marker(transcript: Path) -> str:
    """The directory written in the `.project_root` that is kept beside `chats`."""
    for folder in transcript.absolute().parents[1:3]:
        try:
            return decoded(bounded.read_file(folder / ".project_root", 4096)).strip()
        except OSError:
            continue
    return ""


def from_mentions(text: str, project_hash: str) -> str:
    """The directory with that hash, if a path in `text` lies under it."""
    for path in islice(_ABSOLUTE_PATH.finditer(text, 0, 5000), 10):
        for end in _PART_END.finditer(path[0], 1):
            if has_hash(root := path[0][: end.start()], project_hash):
                return root
    return ""


def has_hash(directory: str, project_hash: str) -> bool:
    return digest(directory) == project_hash
