"""Read the fields of YAML front matter as text, forgiving the quotes that people leave out."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

import yaml

from oncebitten.core.documents import UnreadableError

LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
MAX_DEPTH = 20
_MAX_PARTS = 10_000
_TOO_LONG = f"the front matter has more than {_MAX_PARTS:,} lines or values"
_SPACES = dict.fromkeys((0xA0, *range(0x2000, 0x200B), 0x202F, 0x3000), " ") | {0x200B: ""}
_NULLS = ("", "~", "null", "Null", "NULL")
_FIELD = re.compile(r"(\w+)[ \t]*:[ \t]*(\S.*)")
#: Starts as only YAML does, or is in quotes from end to end, or to the end of the line.
_YAML_VALUE = re.compile(
    r"""[\[{#]|[|>][-+0-9]*\s*(?:#|$)"""
    r"""|"(?:[^"\\]|\\.)*+(?:\\?$|"\s*(?:#|$))|'(?:[^']|'')*+(?:$|'\s*(?:#|$))"""
)


class Field(NamedTuple):
    #: None for a list or a table.
    text: str | None
    line: int


def plain_spaces(text: str) -> str:
    """Replace the no-break and zero-width spaces of pasted text, which YAML takes for letters."""
    return text if text.isascii() else text.translate(_SPACES)


def bounds(lines: Sequence[str]) -> tuple[int, int]:
    """The indexes of the lines that open and close the front matter."""
    bare = (plain_spaces(line).lstrip("\ufeff").rstrip() for line in lines)
    numbered = ((number, line) for number, line in enumerate(bare) if line)
    start, first = next(numbered, (0, ""))
    if not first:
        raise UnreadableError("empty")
    if first != "---":
        raise UnreadableError("the front matter must start here, with ---", start + 1)
    for end, line in numbered:
        if line in ("---", "..."):
            return start, end
    raise UnreadableError("the front matter that starts here has no closing ---", start + 1)


def fields(lines: Sequence[str], first_line: int, free_text: Collection[str]) -> dict[str, Field]:
    """The top-level fields. One named in `free_text` is taken as typed if it is not in quotes."""
    if len(lines) > _MAX_PARTS:
        raise UnreadableError(_TOO_LONG, first_line)
    lines = list(map(plain_spaces, lines))
    following = [*lines[1:], ""]
    source = "\n".join(
        line if after[:1].isspace() and after.strip() else _quoted(line, free_text)
        for line, after in zip(lines, following, strict=False)
    )
    try:
        return _parse(source, first_line)
    except yaml.MarkedYAMLError as error:
        is_in_value = "scanning" in (error.context or "")
        mark = error.context_mark if is_in_value else error.problem_mark
        line = first_line + min(mark.line if mark else 0, len(lines) - 1)
        raise UnreadableError("not valid YAML; check the quotes and the indent", line) from None
    except (yaml.YAMLError, ValueError):
        raise UnreadableError(
            "the front matter holds a character that YAML forbids", first_line
        ) from None


def _quoted(line: str, free_text: Collection[str]) -> str:
    match = _FIELD.fullmatch(line.rstrip())
    if not match or match[1] not in free_text or match[2] in _NULLS or _YAML_VALUE.match(match[2]):
        return line
    return f"{match[1]}: {json.dumps(match[2], ensure_ascii=False)}"


def _parse(source: str, first_line: int) -> dict[str, Field]:
    """Parse YAML events, so that `007` and `no` stay as typed, and no alias or tag is followed."""
    items: list[Field] = []
    depth = 0
    for number, event in enumerate(yaml.parse(source, LOADER)):
        if number > _MAX_PARTS:
            raise UnreadableError(_TOO_LONG, first_line)
        if isinstance(event, yaml.CollectionEndEvent):
            depth -= 1
        elif isinstance(event, yaml.NodeEvent):
            line = first_line + (event.start_mark.line if event.start_mark else 0)
            if depth > MAX_DEPTH:
                raise UnreadableError(f"it is nested more than {MAX_DEPTH} deep", line)
            if not (depth or isinstance(event, yaml.MappingStartEvent)):
                raise UnreadableError("the front matter must be lines of `name: value`", line)
            if depth == 1:
                items.append(Field(_text(event), line))
            depth += isinstance(event, yaml.CollectionStartEvent)
    found: dict[str, Field] = {}
    for name, value in zip(items[::2], items[1::2], strict=True):
        key = (name.text or "").lower()
        # A person may add `correction:` without seeing the empty one that is there.
        if value.text != "" or key not in found:
            found[key] = Field(value.text, name.line)
    return found


def _text(event: yaml.NodeEvent) -> str | None:
    if not isinstance(event, yaml.ScalarEvent):
        return None
    return "" if not event.style and event.value in _NULLS else event.value
