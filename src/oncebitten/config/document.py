"""Read one config file, and say where its first mistake is."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Iterator
from typing import Any

from oncebitten.config.inputs import Inputs
from oncebitten.config.places import is_present
from oncebitten.config.schema import KEYS, SECTIONS, BadValue
from oncebitten.core.decoding import UNDECODED
from oncebitten.core.documents import UnreadableError, check_key_depth
from oncebitten.core.errors import InputError
from oncebitten.core.text import clean
from oncebitten.redact import DEFAULT

_Path = tuple[str, ...]
_MAX_LINES_TRIED = 100
#: What a line that does not parse may hold, and how to mend it.
_SLIPS = (
    (r"[“”‘’]", "Use straight quotes."),
    (r"[^\S \t]", "Replace its no-break space with a plain one."),
    (r"^```", "Remove the Markdown fence."),
    (r"=\s*$", "Give it a value."),
    (r'"[^"]*\\', "Put text that has backslashes in single quotes."),
    (r"(?i)=\s*(true|false|yes|no|on|off)\s*$", "A switch is true or false, in lower case."),
    (r"^\s*[\w.]+\s*:", "Write key = value."),
    (r"=\s*[^\s\"'\[{]", "Put text in quotes."),
)


def read_config(path: str, inputs: Inputs) -> dict[str, Any]:
    """The checked values by their dotted names; none if there is no such file."""
    inputs.watch(path)
    if not is_present(path):
        return {}
    try:
        text = inputs.text(path)
        check_key_depth(text)
        table = tomllib.loads(text)
    except UnreadableError as error:
        raise _mistake(path, 0, f"{error}.") from None
    except OSError as error:
        raise _mistake(path, 0, f"it can't be read ({error.strerror}).") from None
    except (RecursionError, ValueError) as error:
        raise _mistake(path, *syntax_fault(text, str(error))) from None
    values = {}
    for parts, value in _entries(table, ()):
        try:
            values[".".join(parts)] = _checked(parts, value)
        except BadValue as error:
            raise _mistake(path, line_of(text, parts), f"{shown_name(parts)} {error}") from None
    return values


def _entries(table: dict[str, Any], section: _Path) -> Iterator[tuple[_Path, object]]:
    for name, value in table.items():
        parts = (*section, name)
        if ".".join(parts) in SECTIONS and isinstance(value, dict):
            yield from _entries(value, parts)
        else:
            yield parts, value


def _checked(parts: _Path, value: object) -> object:
    name = ".".join(parts)
    if name in SECTIONS:
        keys = ", ".join(key.rpartition(".")[2] for key in KEYS if key.rpartition(".")[0] == name)
        raise BadValue(f"is a section. Write [{name}] on its own line, and under it: {keys}.")
    if name not in KEYS:
        is_section = isinstance(value, dict)
        raise BadValue(
            f"is not a known {'section' if is_section else 'key'}. {_meant(parts, is_section)}"
        )
    if UNDECODED in repr(value):
        raise BadValue("has characters that are not UTF-8. Save the file as UTF-8.")
    try:
        return KEYS[name].read(value)
    except BadValue as error:
        raise BadValue(f"{error}.") from None


def _meant(parts: _Path, is_section: bool) -> str:
    from difflib import SequenceMatcher

    def likeness(known: str) -> tuple[float, float]:
        """Compare by the last word first, which finds a key that is in the wrong section."""
        pairs = (parts[-1], known.rpartition(".")[2]), (".".join(parts), known)
        last, whole = (SequenceMatcher(None, a[:80].lower(), b).ratio() for a, b in pairs)
        return last, whole

    known = sorted(SECTIONS) if is_section else list(KEYS)
    best = max(known, key=lambda name: (likeness(name)[0], likeness(name)[1] * (len(parts) > 1)))
    if likeness(best)[0] < 0.6:
        near = [name for name in known if name.startswith(f"{parts[0]}.")]
        return f"The known ones are {', '.join(near or known)}."
    section, _, name = best.rpartition(".")
    return f"Did you mean [{best}]?" if is_section else f"Did you mean {name}, under [{section}]?"


def shown_name(parts: _Path) -> str:
    """A key's name, if safe to show: it may be a pasted secret, or a sentence aimed at an agent."""
    is_plain = re.fullmatch(r"[\w-]{1,30}", parts[-1]) and DEFAULT.text(parts[-1]) == parts[-1]
    return ".".join(parts) if is_plain else "the name there"


def line_of(text: str, parts: _Path) -> int:
    """Find a key's line, since tomllib keeps no positions.

    It is the last line that names the key before the key exists.
    """
    lines, found = text.split("\n"), 0
    naming = [n for n, line in enumerate(lines) if parts[-1] in line.partition("#")[0]]
    for number in naming[:_MAX_LINES_TRIED]:
        try:
            before: Any = tomllib.loads("\n".join(lines[:number]))
            for part in parts:
                before = before[part]
        except KeyError:
            found = number + 1
        except tomllib.TOMLDecodeError:
            continue
        else:
            break
    return found


def syntax_fault(text: str, message: str) -> tuple[int, str]:
    """The line of a syntax error, and advice. tomllib's own message may quote the file."""
    lines = text.rstrip().split("\n")
    place = re.search(r"\(at line (\d+), column \d+\)$", message)
    number = min(int(place[1]), len(lines)) if place else len(lines)
    line = lines[number - 1][:1000]
    named = (re.match(r"\s*(?:\[|([\w-]+)\s*[=:])", above) for above in reversed(lines[:number]))
    key = next((found[1] for found in named if found), None)
    is_known = any(name.endswith(f".{key}") for name in KEYS)
    if message.startswith(("Cannot overwrite", "Cannot declare")):
        advice = "It is given twice."
    else:
        slips = (advice for slip, advice in _SLIPS if re.search(slip, line))
        advice = next(slips, "Look for a missing quote, comma or bracket.")
    return number, f"{key if is_known else 'this'} is not valid TOML. {advice}"


def _mistake(path: str, line: int, fault: str) -> InputError:
    where = f"{clean(path)}, line {line}" if line else clean(path)
    return InputError(f"{where}: {fault}\nNothing is captured until the file is corrected.")
