"""Find capture files and read them, however a person has edited them. Nothing here redacts."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from oncebitten.core.capture import Capture
from oncebitten.core.decoding import UNDECODED
from oncebitten.core.digest import short_id
from oncebitten.core.documents import UnreadableError, moment, read_text, whole_number
from oncebitten.core.text import clean
from oncebitten.store import front_matter
from oncebitten.store.captures.stamps import names_in, stamp_of
from oncebitten.store.captures.writer import ERROR_HEADING, FIELDS, FORMAT, TIME_FIELDS

_FREE_TEXT = ("command", "full_chain", "correction", "suggestion", "working_dir", "project_root")
_CHOICES = {
    "masked": ("true", "false", "yes", "no"),
    "corrected_by": ("person", "agent"),
    "correction_scope": ("project", "global"),
}
_MAX_POSITION = 1_000_000
_ID = re.compile("[0-9a-f]{16}")
_TIME_IN_NAME = re.compile(r"learning-(\d{8})-(\d{6})-")
_FORMAT_LINE = re.compile(r"^format:[^\S\n]*\d", re.MULTILINE)
_FENCE = re.compile("`{3,}|~{3,}")


def scan(folder: str) -> list[str]:
    """The path of each Markdown file in the folder."""
    return list(filter(stamp_of, (os.path.join(folder, name) for name in names_in(folder))))


def read(path: str) -> Capture | None:
    """Read a capture. None if neither the file's name nor a `format` field says it is one."""
    saved = read_text(path, "surrogateescape")[0]
    text = clean(saved)
    if not claims_to_be_one(path, text):
        return None
    capture = parse(text, os.path.basename(path), modified_at(path))
    if UNDECODED in capture.correction and UNDECODED not in saved:
        raise UnreadableError("its correction has characters that are not UTF-8; save it as UTF-8")
    return capture


def claims_to_be_one(path: str, text: str) -> bool:
    return os.path.basename(path).startswith("learning-") or bool(_FORMAT_LINE.search(text))


def modified_at(path: str) -> float:
    try:
        return max(0, os.path.getmtime(path))
    except OSError as error:
        raise UnreadableError(error.strerror or "can't be read") from None


def parse(text: str, file_name: str, modified_at: float) -> Capture:
    """Parse a capture. The file's name and time stand in for a missing id and time."""
    lines = clean(text).split("\n")
    start, end = front_matter.bounds(lines)
    fields = front_matter.fields(lines[start + 1 : end], start + 2, _FREE_TEXT)
    version = fields.get("format")
    if version and version.text and whole_number(version.text, "format", version.line) > FORMAT:
        raise UnreadableError("written by a newer oncebitten; upgrade to read it", version.line)
    values = {
        name: _value(name, field)
        for name, field in fields.items()
        if name in (*FIELDS, "error") and field.text != ""
    }
    command = values.get("command") or values.get("full_chain", "")
    if not command.strip():
        raise UnreadableError("the front matter has no `command`", start + 1)
    given_id = values.get("id", file_name).lower()
    defaults = {"full_chain": command, "error": _error(lines[end + 1 :])}
    values["id"] = given_id if _ID.fullmatch(given_id) else short_id(given_id)
    values["command"] = command
    if "captured_at" not in values:
        values["captured_at"] = _time_in_name(file_name) or modified_at
    return Capture(**defaults | values)


def _value(name: str, field: front_matter.Field) -> Any:
    text, line = field
    if text is None:
        raise UnreadableError(f"{name} must be one value; put it in double quotes", line)
    if name in TIME_FIELDS:
        return moment(text, name, line)
    if name == "fingerprint_version":
        return whole_number(text, name, line)
    if name in ("failed_at", "exit_code"):
        number = whole_number(text, name, line)
        return number if name == "exit_code" or 0 < number < _MAX_POSITION else None
    if name in _CHOICES:
        text = text.strip().lower()
        if text not in _CHOICES[name]:
            raise UnreadableError(f"{name} must be {' or '.join(_CHOICES[name][:2])}", line)
        return text in ("true", "yes") if name == "masked" else text
    return clean(text)


def _time_in_name(name: str) -> float | None:
    if match := _TIME_IN_NAME.match(name):
        with suppress(UnreadableError):
            return moment(f"{match[1]}T{match[2]}", "the name", 0)
    return None


def _error(body: Sequence[str]) -> str:
    """The fenced block under the heading, or else the plain text there."""
    titles = [front_matter.plain_spaces(line).strip().lower() for line in body]
    if ERROR_HEADING.lower() in titles:
        body = body[titles.index(ERROR_HEADING.lower()) + 1 :]
    for number, line in enumerate(body):
        if fence := _FENCE.match(line):
            inside = body[number + 1 :]
            ends = (n for n, other in enumerate(inside) if other.rstrip() == fence[0])
            return "\n".join(inside[: next(ends, len(inside))])
        if line.startswith("## "):
            return "\n".join(body[:number]).strip("\n")
    return "\n".join(body).strip("\n")
