"""Take free text apart into a remedy's fields, once, as it comes in.

That is a correction, a report's solution, or a fix that release 0.1.0 stored as a sentence.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from oncebitten.core.remedy import FIELDS, Remedy
from oncebitten.core.shell import split

_SPAN = re.compile(r"`([^`]+)`")
#: What stands before a quoted command that is to be avoided, and before one that is an aside.
_AGAINST = re.compile(
    r"(?i)\b(?:in place of|instead of|rather than|without|drop(?: the)?|avoid|not|no|never|"
    r"(?:don't|do not|never) (?:use|run|pass))\s*$"
)
_ASIDE = re.compile(r"(?i)\b(?:as in|in|set)\s*$")
_LEADING_VERB = re.compile(r"(?i)^(?:always )?(?:use|run|try|ran|used)(?: it as)?:? ")
_TRAILING_PROSE = re.compile(r"(?i),? (?:instead|first|before|rather|in place|not|to fix)\b.*|\.$")
#: By the start of the key that 0.1.0 gave it.
_KINDS = {
    "add prefix: ": "wrap",
    "add: ": "flag",
    "already there": "folder",
    "drop prefix: ": "unwrap",
    "drop: ": "flag",
    "first: ": "step",
    "from: ": "folder",
    "give ": "input",
    "set: ": "variable",
    "shell: ": "shell",
    "swap: ": "flag",
    "use: ": "replace",
}


@lru_cache(maxsize=4096)
def fields_of(text: str) -> dict[str, Any]:
    """From the commands that it quotes. With no quotes, it may be a command itself."""
    if "`" not in text:
        return {"new": (_TRAILING_PROSE.sub("", _LEADING_VERB.sub("", text.strip())),)}
    old, new, folder = list[str](), list[str](), ""
    for span in _SPAN.finditer(text):
        before = text[max(0, span.start() - 30) : span.start()]
        if _AGAINST.search(before):
            old.append(span[1])
        elif before.endswith("from ") and not new:
            folder = span[1]
        elif not _ASIDE.search(before) or (before.lower().endswith("set ") and not new):
            new.append(span[1])
    return {"old": tuple(old), "new": tuple(new), "folder": folder}


def taken_apart(stored: Mapping[str, Any], failed: str) -> Remedy:
    """A remedy that has only its sentence. One of no known form is text, and is served as it is."""
    remedy = Remedy(**{name: value for name, value in stored.items() if name in FIELDS})
    remedy = remedy.but(failed=failed, **fields_of(remedy.advice))
    kinds = (kind for start, kind in _KINDS.items() if remedy.key.startswith(start))
    kind = "text" if remedy.reported else next(kinds, "text")
    remedy = remedy.but(kind=kind, sign=remedy.sign if remedy.reported else "")
    if kind == "folder":
        return remedy.but(folder=remedy.key.partition("from: ")[2])
    if kind == "variable":
        stages = (s for text in remedy.commands for part in split(text) for s in part.leaves())
        given = {word.partition("=")[0]: word for stage in stages for word in stage.assignments}
        return remedy.but(new=(), variables=tuple(given[n] for n in remedy.lacks if n in given))
    return remedy
