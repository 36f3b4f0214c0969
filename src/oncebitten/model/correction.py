"""Somebody's word on what fixes an error."""

from __future__ import annotations

from dataclasses import dataclass

#: A hint holds 600 characters, some of which say where the advice is from.
MAX_CORRECTION_CHARS = 450
#: What an example command has where the fix goes.
_SLOT_WORDS = {"the", "your", "fix", "text", "correction", "here", "goes", "todo", "tbd", "xxx"}


def is_placeholder(text: str) -> bool:
    """Whether it says nothing, as `THE FIX` or `<text>` does in a command that was not edited."""
    words = "".join(char if char.isalnum() else " " for char in text.lower()).split()
    is_slot = text.isupper() or text[:1] + text[-1:] in ("<>", "[]", "{}")
    return text in ("...", "…") or (is_slot and bool(words) and _SLOT_WORDS.issuperset(words))


@dataclass(frozen=True, slots=True)
class Correction:
    fingerprint: str
    text: str
    at: float
    #: The command that failed. A weak fingerprint's correction is served for this command alone.
    command: str = ""
    #: An agent's claim is served as one, and only if it is safe.
    by_agent: bool = False
    #: It is for every project, not only its own.
    is_global: bool = False
    #: It was found in a capture file, and not given to `correct`, so it needs that file's trust.
    is_from_file: bool = False
