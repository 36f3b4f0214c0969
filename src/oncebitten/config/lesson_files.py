"""Read and write the files of `.oncebitten/lessons`: one lesson or one rule each, in TOML.

A file with a mistake is skipped, and costs no other.
"""

from __future__ import annotations

import json
import os
import re
import tomllib
from collections.abc import Callable, Mapping
from typing import Any

from oncebitten.config.document import line_of, shown_name, syntax_fault
from oncebitten.config.inputs import Inputs
from oncebitten.config.places import LESSONS_PATH, is_inside, is_present
from oncebitten.core.decoding import UNDECODED
from oncebitten.core.digest import digest, short_id
from oncebitten.core.documents import UnreadableError, check_key_depth
from oncebitten.core.remedy import KINDS
from oncebitten.core.shell import split
from oncebitten.core.text import clean, composed, shorten

MAX_FILES, MAX_FILE_BYTES = 500, 16 << 10
#: A hint has 600 characters for the advice and the words around it.
_MAX_CHARS = {"fix": 500, "say": 400, "pattern": 120, "when": 300}
_MAX_WARNINGS = 10
_CONFLICT = re.compile(r"^(?:<{7}|={7}|>{7}|\|{7})(?: |$)", re.MULTILINE)
_FINGERPRINT = re.compile("sha256:[0-9a-f]{64}")

#: See `lessons.triggers`.
STOP_KEYS = {
    **dict.fromkeys(("cause", "runs", "program", "folder"), str),
    **dict.fromkeys(("has", "words", "unset"), list),
}
#: Each key with its type, in the order in which they are written.
_RULE_KEYS: dict[str, Any] = {"pattern": str, "say": str}
_LESSON_KEYS: dict[str, Any] = {
    **dict.fromkeys(("when", "fix", "error", "command", "program", "cause"), str),
    "always": bool,
    "match": {
        **dict.fromkeys(("fingerprint", "kind", "shape", "port", "folder", "sign"), str),
        **dict.fromkeys(("subjects", "tied_to", "needs", "lacks", "old"), list),
    },
    "stop": STOP_KEYS,
}
_TYPES = {
    str: "text, in quotes",
    bool: "true or false, without quotes",
    list: 'a list of quoted texts, as in ["one", "two"]',
}


class LessonFile:
    """One that could be read."""

    def __init__(self, path: str, text: str, redact: Callable[[str], str] = str) -> None:
        """Raises UnreadableError."""
        self.path, self.text = path, text
        #: Equal whatever the encoding and line endings, which git may change.
        self.checksum = checksum_of(text)
        given = _checked(text)
        for key in given.keys() & {"when", "fix", "say"}:
            given[key] = redact(given[key])
        self.is_rule = "pattern" in given
        name = os.path.basename(path)
        #: An item of `Settings.rules` or of `Settings.lessons`.
        self.entry = _rule(given) if self.is_rule else _lesson(given, name)
        self.entry["path"] = f"{LESSONS_PATH}/{visible(name)}"


def stand_in_fingerprint(fix: str) -> str:
    """For a lesson that is of no one error. Sessions' records and silences know it by this."""
    return f"sha256:{digest(fix)}"


def checksum_of(text: str) -> str:
    return digest(text.strip())


def read_folder(
    folder: str, inputs: Inputs, redact: Callable[[str], str] = str
) -> tuple[list[LessonFile], list[str]]:
    """The good files by name, and warnings about the others."""
    if not folder:
        return [], []
    inputs.watch(folder)
    checkout = folder.removesuffix(LESSONS_PATH)
    if not is_inside(inputs.resolve(folder), checkout):
        return [], [f"{folder} is skipped: it is behind a link that leads out of the checkout."]
    try:
        names = names_in(folder)
    except OSError as error:
        return [], [f"{folder} is skipped: it can't be read ({error.strerror})."]
    files, warnings = [], []
    for path in (os.path.join(folder, name) for name in names[:MAX_FILES]):
        try:
            files.append(LessonFile(path, _text(path, checkout, inputs), redact))
        except UnreadableError as error:
            joint = ", " if str(error).startswith("line ") else ": "
            warnings.append(f"{clean(path)}{joint}{error} The file is skipped.")
    if (more := len(warnings) - _MAX_WARNINGS) > 0:
        warnings[_MAX_WARNINGS:] = [f"{more} more files of {folder} have faults, and are skipped."]
    if len(names) > MAX_FILES:
        warnings.append(
            f"{folder} has {len(names):,} files, and only the first {MAX_FILES} by name are read. "
            "Delete those that are no longer needed."
        )
    return files, warnings


def names_in(folder: str) -> list[str]:
    names = os.listdir(folder) if is_present(folder) else []
    return sorted(name for name in names if name[0] != "." and name.lower().endswith(".toml"))


def text_of(values: Mapping[str, Any], comment: str) -> str:
    """A file's text. Keys with nothing in them are left out."""
    tables = {name: one for name, one in values.items() if isinstance(one, dict)}
    lines = [f"# {comment}", *_lines({k: v for k, v in values.items() if k not in tables})]
    for name, table in tables.items():
        if inner := _lines(table):
            lines += ["", f"[{name}]", *inner]
    return "\n".join([*lines, ""])


def visible(text: str) -> str:
    """On one line, without the characters that a model reads and a person does not see."""
    shown = "".join(filter(str.isprintable, " ".join(clean(text).split())))
    return composed(" ".join(shown.split()))


def _lines(values: Mapping[str, Any]) -> list[str]:
    return [f"{key} = {_written(value)}" for key, value in values.items() if value]


def _written(value: object) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_written, value))}]"
    if isinstance(value, str):
        value = visible(value)
        if "'" not in value and ('"' in value or "\\" in value):
            return f"'{value}'"
    return json.dumps(value, ensure_ascii=False)


def _text(path: str, checkout: str, inputs: Inputs) -> str:
    inputs.watch(path)
    if os.path.islink(path) and not is_inside(inputs.resolve(path), checkout):
        raise UnreadableError("it is a link that leads out of the checkout.")
    try:
        if os.path.getsize(path) > MAX_FILE_BYTES:
            raise UnreadableError(f"it is larger than {MAX_FILE_BYTES >> 10} KiB.")
        return inputs.text(path)
    except OSError as error:
        raise UnreadableError(f"it can't be read ({error.strerror}).") from None


def _checked(text: str) -> dict[str, Any]:
    if marker := _CONFLICT.search(text):
        line = text.count("\n", 0, marker.start()) + 1
        raise UnreadableError("a merge left a conflict marker here. Keep one side.", line)
    check_key_depth(text)
    try:
        table = tomllib.loads(text)
    except (RecursionError, ValueError) as error:
        line, advice = syntax_fault(text, str(error))
        raise UnreadableError(advice, line) from None
    is_rule = "fix" not in table and not table.keys().isdisjoint(_RULE_KEYS)
    given = _typed(table, _RULE_KEYS if is_rule else _LESSON_KEYS, (), text)

    def fault(reason: str, *key: str) -> UnreadableError:
        return UnreadableError(f"{'.'.join(key)} {reason}", line_of(text, key) or 1)

    for key in _RULE_KEYS if is_rule else ("fix",):
        if not given.get(key):
            raise fault("is missing or empty. A lesson needs fix; a rule, pattern and say.", key)
    for key, most in _MAX_CHARS.items():
        if len(given.get(key, "")) > most:
            raise fault(f"has {len(given[key]):,} characters, and may have {most}.", key)
    if is_rule and not given["pattern"].strip("*? "):
        raise fault("names no command. Give one, as in 'npm install*'.", "pattern")
    if is_rule and len(split(given["pattern"])) != 1:
        raise fault("is not one command. Each part of a chain is matched by itself.", "pattern")
    match = given.get("match")
    if match and not _FINGERPRINT.fullmatch(match.get("fingerprint", "")):
        raise fault("must be sha256: and 64 hex digits.", "match", "fingerprint")
    if match and match.get("kind", "text") not in KINDS:
        raise fault(f"must be one of {', '.join(KINDS)}.", "match", "kind")
    if given.get("stop") and not any(map(given["stop"].get, ("cause", "runs", "program", "words"))):
        raise fault("names no command. Give it runs, program, words or cause.", "stop")
    return given


def _typed(
    table: dict[str, Any], keys: Mapping[str, Any], section: tuple[str, ...], text: str
) -> dict[str, Any]:
    given: dict[str, Any] = {}
    for name, value in table.items():
        parts, kind, reason = (*section, name), keys.get(name), ""
        if kind is list and isinstance(value, str):
            value = [value]
        if kind is None:
            reason = f"is not a known key here. Those are {', '.join(keys)}."
        elif isinstance(kind, dict):
            reason = "" if isinstance(value, dict) else f"is a section. Write [{name}]."
        elif type(value) is not kind or (kind is list and set(map(type, value)) - {str}):
            reason = f"must be {_TYPES[kind]}."
        elif UNDECODED in repr(value):
            reason = "has characters that are not UTF-8. Save the file as UTF-8."
        if reason:
            raise UnreadableError(f"{shown_name(parts)} {reason}", line_of(text, parts) or 1)
        if isinstance(kind, dict):
            given[name] = _typed(value, kind, parts, text)
        elif kind is list:
            given[name] = list(filter(None, map(visible, value)))
        else:
            given[name] = visible(value) if kind is str else value
    return given


def _rule(given: dict[str, Any]) -> dict[str, Any]:
    return {"id": short_id("rule", given["pattern"])} | given


def _lesson(given: dict[str, Any], name: str) -> dict[str, Any]:
    entry = dict.fromkeys(("when", "error", "command", "program", "cause"), "") | given
    match, command, error = given.get("match", {}), entry["command"], entry["error"]
    if not (match or entry["cause"]):  # a person wrote it
        subject = f"`{shorten(command, 120)}`" if command else "a command"
        symptom = f' with "{shorten(error, 120)}"' if error else ""
        entry["when"] = entry["when"] or f"If {subject} fails{symptom}:" * bool(command or error)
        entry["program"] = entry["program"] or re.split("[ *?]", command)[0]
    return entry | {
        "id": short_id("lesson", name),
        "fingerprint": match.get("fingerprint") or stand_in_fingerprint(given["fix"]),
        "match": match,
        "always": given.get("always", not (match or command or error or entry["cause"])),
        "stop": {key: value for key, value in given.get("stop", {}).items() if value} or None,
    }
