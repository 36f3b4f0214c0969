"""`NAME=value`: the name stays, and the placeholder says what kind of value it had."""

from __future__ import annotations

from oncebitten.redact import names
from oncebitten.redact.characters import (
    ALPHANUMERIC,
    DIGITS,
    line_after,
    line_before,
    positions,
    run_start,
)
from oncebitten.redact.harmless import is_path, is_reference
from oncebitten.redact.randomness import looks_generated
from oncebitten.redact.values import read_value, substitution_end

TYPE_CHECKING = False
if TYPE_CHECKING:
    from oncebitten.redact.scan import Scan, Span

#: The kinds of a value that was removed because it was a variable's, not because it looked secret.
VALUE_KINDS = ("temp-path", "path", "number", "boolean", "url", "value")

_NAME = ALPHANUMERIC + "_"
_DECLARERS = ("export ", "declare -x ", "readonly ", "local ", "typeset -x ", "env ", "$env:")
# After these, a quoted NAME=value is one argument. After `sh -c`, it is the start of a script.
_TAKES_ONE_VARIABLE = (
    "-e",
    "--env",
    "--build-arg",
    "export",
    "env",
    "echo",
    "-",
    "[",
    ",",
    "Environment=",
)
_TEMPORARY = (
    "/tmp",
    "/var/tmp",
    "/private/tmp",
    "/var/folders",
    "/private/var/folders",
    "/dev/shm",
)
# Names, and a few values, of settings that an error message needs to be able to repeat.
_SETTINGS = (
    "env environment mode level target region zone host hostname user username name profile "
    "agent model options args lang all locale tz arch os platform version branch tag ref sha "
    "commit hash rev pkg package module file dir path image service namespace ns context cluster "
    "project bucket db database table schema type format provider backend driver toolchain cc cxx "
    "cmd command test filter pattern debug log term shell editor pager repo owner org id app "
    "production development"
)
_BOOLEANS = ("true", "false", "yes", "no", "on", "off")


def find(scan: Scan, keep_env: frozenset[str]) -> list[Span]:
    text, spans, done = scan.text, [], 0
    assigned: set[str] | None = None
    for equals in positions(text, "="):
        if equals < done or text[equals + 1 : equals + 2] in "=~ \t\n":
            continue
        start, name = _name_before(text, equals)
        if not name.isidentifier() or name in keep_env:
            continue
        if name.isupper():
            if not _starts_a_variable(text, start):
                continue
        elif not text.endswith(_DECLARERS, 0, start):
            if not scan.is_command or text[max(start - 1, 0) : start] not in " \t\n;&|(":
                continue
            assigned = _assigned_names(text) if assigned is None else assigned
            if name not in assigned:
                continue
        if span := _value(scan, start, name, equals + 1):
            spans.append(span)
            done = span[1]
    return spans


def may_be_secret(scan: Scan, start: int, end: int) -> bool:
    """Whether a variable's value might be a secret although its name doesn't say so."""
    value = scan.text[start:end]
    if len(value) < 8 or " " in value or value[0] in "-$":
        return False
    name = name_of_value(scan.text, start)
    words = names.words_of(name)
    if not words or any(word in _SETTINGS.split() for word in (words[-1], value.lower())):
        return False
    is_file_or_host = value.replace("/", ".").rpartition(".")[2].isalpha() and not value.isalnum()
    is_given = scan.is_command and name.isupper() and not name.endswith(("FLAGS", "OPTS"))
    return looks_generated(value, 12) or (is_given and not (is_file_or_host and "." in value))


def name_of_value(text: str, start: int) -> str:
    return _name_before(text, text.rfind("=", 0, start))[1]


def _name_before(text: str, equals: int) -> tuple[int, str]:
    end = equals - text.endswith("+", 0, equals)
    start = run_start(text, end, _NAME)
    if text[start - 1 : start + 1] in ("\\n", "\\t", "-e"):
        start += 1
    return start, text[start:end]


def _starts_a_variable(text: str, start: int) -> bool:
    """Not a flag (`-DNDEBUG=1`), a URL's parameter, or the end of some base64."""
    before = text[max(start - 2, 0) : start].rjust(2, "\n")
    if before[1] in "+-":
        return before[0] == "\n"  # a line of a diff
    if before[1] == "&":
        return before[0] in "& "
    return before[1] not in "?./$%"


def _assigned_names(command: str) -> set[str]:
    from oncebitten.core import shell

    return {
        word.partition("=")[0].rstrip("+")
        for part in shell.split(command)
        for stage in part.leaves(substituted=True)
        for word in stage.assignments + (stage.words if _declares(stage.words) else [])
        if "=" in word
    }


def _declares(words: list[str]) -> bool:
    return bool(words) and words[0] in ("export", "declare", "local", "readonly", "typeset", "env")


def _value(scan: Scan, name_at: int, name: str, at: int) -> Span | None:
    text = scan.text
    kind, strength = names.classify(name)
    if text[at] == "`":
        return None
    if text[at] == "(" and strength < names.LIKELY:  # an array
        end = substitution_end(text, at - 1)
        return (at + 1, end - 1, "value") if end > 0 else None
    start, end = read_value(text, at, is_secret=strength >= names.LIKELY)
    if start == at:
        end = max(end, _end_with_spaces(scan, name_at, at))
    value = text[start:end]
    is_literal = text.endswith("'", 0, start) and strength > 0
    if not value or is_reference(value, any_name=scan.is_command and not is_literal):
        return None
    plain_kind = _kind_of(value)
    if strength == names.CERTAIN or looks_generated(value):
        is_secret = bool(kind) and not plain_kind.endswith("path")
    else:
        is_secret = strength == names.LIKELY and plain_kind == "value"
    return start, end, kind if is_secret else plain_kind


def _end_with_spaces(scan: Scan, name_at: int, at: int) -> int:
    """Where an unquoted value ends if more than a word is known to belong to it, or 0."""
    text, before = scan.text, line_before(scan.text, name_at)
    line = line_after(text, at)
    if before.endswith(("'", '"')) and before[-1] in line:
        lead = before[:-1].rstrip()
        value = line.partition(before[-1])[0].rstrip("\\")
        is_one = lead.endswith(_TAKES_ONE_VARIABLE) or not lead
        return at + len(value) if is_one and "$" not in value and "\\n" not in value else 0
    if before or scan.is_command or _kind_of(line.partition(" ")[0]) in ("number", "boolean"):
        return 0
    # In the output of `env`, each line is one variable.
    neighbours = line_before(text, max(name_at - 1, 0)), line_after(text, at + len(line) + 1)
    if any("=" in other and _is_upper_name(other.partition("=")[0]) for other in neighbours):
        return at + len(line.partition(" #")[0].rstrip(" \t\\"))
    return 0


def _is_upper_name(name: str) -> bool:
    return name.isidentifier() and name.isupper()


def _kind_of(value: str) -> str:
    value = value.lstrip("\"'")
    if value.lower() in _BOOLEANS:
        return "boolean"
    if not value.removeprefix("-").replace(".", "", 1).strip(DIGITS) and value[-1:].isdigit():
        return "number"
    if value.partition("://")[0].replace("+", "").replace(":", "").isalnum() and "://" in value:
        return "url"
    if (
        f"{value}/".startswith(tuple(f"{root}/" for root in _TEMPORARY))
        or value.startswith(("$TMPDIR", "${TMPDIR", "$(mktemp", "%TEMP%"))
        or "\\AppData\\Local\\Temp" in value
    ):
        return "temp-path"
    is_relative = "/" in value and " " not in value and value.startswith((".", "$"))
    return "path" if is_path(value) or is_relative else "value"
