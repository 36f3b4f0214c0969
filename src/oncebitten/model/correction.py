"""Somebody's word on what fixes an error."""

from __future__ import annotations

from dataclasses import dataclass

#: A hint holds 600 characters, some of which say where the advice is from.
MAX_CORRECTION_CHARS = 450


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
