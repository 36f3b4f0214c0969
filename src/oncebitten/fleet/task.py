"""A task, as an entry of a stream has it. Any producer may have written the entry."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, fields

from oncebitten.core.errors import InputError
from oncebitten.core.text import MAX_NAME_CHARS

MAX_TASK_BYTES = 1 << 20
#: Set for an agent that `dispatch` runs: the depth of the task that it is working on.
DEPTH_VARIABLE = "ONCEBITTEN_HOOK_ORIGIN_DEPTH"
_MAX_DEPTH_DIGITS = 9
_MAX_FOLDER_BYTES = 255
_YES = ("1", "true", "yes")


class UnfitError(InputError):
    """Why a task can't be run. It never quotes the task."""


@dataclass(frozen=True, slots=True)
class Task:
    """Named as the entry's fields are. Not redacted."""

    task: str
    task_id: str = ""
    work_type: str = ""
    project: str = ""
    critical: bool = False
    source_agent: str = ""
    hook_origin_depth: int = 0

    def as_entry(self) -> dict[str, str]:
        values = {name: getattr(self, name) for name in FIELDS}
        return {name: str(one) for name, one in values.items() if one != ""} | {
            "critical": str(int(self.critical))
        }


FIELDS = tuple(one.name for one in fields(Task))


def task_of(entry: Mapping[str, str]) -> Task:
    # A command's argument can't hold a NUL or a lone surrogate.
    text = entry.get("task", "").replace("\0", "\ufffd").encode(errors="replace")
    if not text.strip():
        raise UnfitError("the task is empty" if "task" in entry else "the entry has no task")
    if len(text) > MAX_TASK_BYTES:
        raise UnfitError(f"the task is longer than {MAX_TASK_BYTES >> 20} MiB")
    return Task(
        text.decode(),
        _name(entry, "task_id"),
        _name(entry, "work_type"),
        _name(entry, "project"),
        entry.get("critical", "").strip().lower() in _YES,
        _name(entry, "source_agent"),
        depth_in(entry.get("hook_origin_depth", "")),
    )


def depth_in(text: str) -> int:
    """Parse a depth. An invalid one raises: taken for 0, it would let a chain go on for ever."""
    digits = text.strip().removesuffix(".0") or "0"
    if not (digits.isdecimal() and len(digits) <= _MAX_DEPTH_DIGITS):
        raise UnfitError("hook_origin_depth is not a whole number from 0 to 999999999")
    return int(digits)


def place_of(entry_id: str) -> tuple[int, int]:
    """Split an entry id into its milliseconds and sequence number, which order the entries."""
    milliseconds, _, sequence = entry_id.partition("-")
    return int(milliseconds), int(sequence)


def checked_agent(name: str) -> str:
    """Validate an agent's name, which is also used as a folder's name and in Redis keys."""
    name = name.strip()
    is_plain = name.isprintable() and "/" not in name and name not in ("", ".", "..")
    if not (is_plain and len(name) <= MAX_NAME_CHARS and len(name.encode()) <= _MAX_FOLDER_BYTES):
        raise InputError(
            "--agent is no agent's name.\n"
            f"Give one line of at most {MAX_NAME_CHARS} characters, with no slash."
        )
    return name


def _name(entry: Mapping[str, str], field: str) -> str:
    """Read a name field. A long one is refused, not cut: half a secret can't be redacted."""
    text = entry.get(field, "").strip()
    if len(text) > MAX_NAME_CHARS:
        raise UnfitError(f"{field} is longer than {MAX_NAME_CHARS} characters")
    return "".join(char if char.isprintable() else " " for char in text).strip()
