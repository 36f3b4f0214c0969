"""The names of a report's fields, and their other spellings."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Any

#: Text, a list of values, a table of them by name, or None for what could not be read.
Value = Any

ERRORS = "errors_encountered"
_SPELLINGS = {
    "task_id": (),
    "agent": ("agentname",),
    "project": ("projectname",),
    "work_type": (),
    "outcome": ("status", "result"),
    "finished_at": ("finished", "completedat", "completed", "endedat", "timestamp", "date"),
    "cost": ("costusd", "totalcost", "totalcostusd"),
    "tokens": ("totaltokens", "tokensused"),
    "turns": ("numturns", "turnsused"),
    "tools_used": ("tools",),
    "files_modified": ("fileschanged", "modifiedfiles", "changedfiles"),
    "transcript": ("transcriptpath",),
    ERRORS: ("errors", "errorencountered"),
    "task": (),
    "session_id": (),
    "client": (),
    "model": (),
    "started_at": ("started",),
    "hit_turn_limit": (),
}
_PARTS = {
    "error": ("message", "symptom", "errormessage"),
    "command": ("cmd", "failedcommand"),
    "solution": ("fix", "resolution", "workaround", "fixedby", "resolvedby"),
    "resolved": ("fixed", "solved", "isresolved"),
}
_FIELD_OF, _PART_OF = (
    {one: name for name, others in table.items() for one in (name.replace("_", ""), *others)}
    for table in (_SPELLINGS, _PARTS)
)
_NOT_LETTERS = re.compile("[^a-z]+")
_LABEL = re.compile(r"[\w.$/]{1,100}(?: ?\[\w{1,40}\])?: ")
_NOTHING = re.compile(
    r"(?:n/?a|nil|null|~|tbd|todo|unknown|false|no|not applicable|(?:none|nothing)"
    r"(?: (?:encountered|found|needed|reported|so far|worked|yet))?"
    r"|no (?:errors?|issues?|problems?|files?|tools?)(?: were)?"
    r"(?: (?:changed|encountered|found|modified|occurred|reported|used))?)"
    r"(?:$| ?[,;(–—]| -)|$",
    re.IGNORECASE,
)


def field_named(label: str) -> str:
    """Empty if it names none."""
    return _FIELD_OF.get(_letters(label[:60]), "")


def is_own_name(label: str) -> bool:
    """Whether it is a field's name, and not another word for it."""
    return _letters(label[:60]) == field_named(label).replace("_", "")


def part_named(label: str) -> str:
    """Which part of an error it names, if any."""
    return _PART_OF.get(_letters(label[:60]), "")


def labelled_error(label: str, text: str) -> str:
    """The error in `label: text`. Many an error begins with "Error:" itself."""
    is_its_own = label in ("Error", "ERROR") and text and not _LABEL.match(text)
    return f"{label}: {text}" if is_its_own else text


def says_nothing(text: str) -> bool:
    return bool(_NOTHING.match(text[:200].strip(" \t\n*_`\"'()[].!?-–—")))


@lru_cache(maxsize=1024)
def _letters(label: str) -> str:
    return _NOT_LETTERS.sub("", label.lower())
