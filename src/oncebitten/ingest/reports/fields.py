"""Read a completion report as agents and people really write one. Nothing here redacts."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import takewhile

import yaml

from oncebitten.core.bounded import larger_than
from oncebitten.core.decoding import UNDECODED
from oncebitten.core.documents import UnreadableError
from oncebitten.core.session import Completion, ReportedError
from oncebitten.core.text import clean
from oncebitten.ingest.reports import markdown, values
from oncebitten.ingest.reports.markdown import (
    ERRORS,
    FENCE,
    Value,
    field_named,
    is_own_name,
    labelled_error,
    part_named,
    says_nothing,
)
from oncebitten.ingest.reports.values import UnclearError, is_denial
from oncebitten.store.front_matter import LOADER, MAX_DEPTH

__all__ = ["MAX_REPORT_BYTES", "parse"]

MAX_REPORT_BYTES = 1 << 20
MAX_ERRORS = 100
_REQUIRED = (
    *("task_id", "outcome", ERRORS, "tools_used", "files_modified"),
    *("cost", "tokens", "turns"),
)
_READERS: dict[str, Callable[[Value], object]] = {
    "work_type": values.slug,
    "outcome": values.outcome,
    "finished_at": values.moment,
    "started_at": values.moment,
    "cost": values.dollars,
    "tokens": values.tokens,
    "turns": values.count_below(1 << 31),
    "tools_used": values.names,
    "files_modified": values.names,
    "hit_turn_limit": values.switch,
}
_MAY_BE_EMPTY = (ERRORS, "tools_used", "files_modified", "hit_turn_limit")
#: A title, or an agent's "Here is the report:", may come before the front matter.
_MAX_LINES_ABOVE = 40
_FIELD_LINE = re.compile(r""" ?[{\s]*["']?([A-Za-z][\w -]{0,40}?)["']?[ \t]*:""")
_DASHES = re.compile(r"-{3,}[ \t]*|\.\.\.[ \t]*")

_TOP_LEVEL = re.compile(r"""["'*]{0,2}([A-Za-z][\w ()$-]{0,40}?)["'*]{0,2}[ \t]*:\*{0,2}(.*)""")
#: YAML would take the rest of `issue #12 is closed` for a comment.
_NO_COMMENT = re.compile(r" #[^\s#].*")
_COMMENT = re.compile(r"(?:^|[ \t]+)#(?: .*)?$")


# Find a report's fields, in its front matter and in its text, and check each.


def parse(content: str) -> Completion:
    """Parse a report. Raises UnreadableError only where there is nothing to read."""
    if len(content) > MAX_REPORT_BYTES:
        raise UnreadableError(larger_than(MAX_REPORT_BYTES))
    if "\0" in content and UNDECODED in content:
        raise UnreadableError("not text")
    text = clean(content.replace("\0", "")).replace("\xa0", " ")
    if not text.strip():
        raise UnreadableError("empty")
    found = Completion()
    if UNDECODED in text:
        found.warnings.append("it has characters that are not UTF-8; save it as UTF-8")
    matter, rest = _split(_unwrapped([line.rstrip() for line in text.split("\n")]), found.warnings)
    given = _by_name(fields(matter), found.warnings) if matter else {}
    if not all(name in given for name in _REQUIRED):
        given = _by_name(markdown.fields(rest, only_marked=bool(given)), found.warnings) | given
    settled = {name for name, value in given.items() if _take(found, name, value)}
    if missing := [name for name in _REQUIRED if name not in settled]:
        found.warnings.append(f"it gives no {', '.join(missing)}; the rest was ingested")
    return found


def _unwrapped(lines: list[str]) -> list[str]:
    """Strip a code fence or an indent that surrounds the whole report."""
    indent = min(len(line) - len(line.lstrip(" ")) for line in lines if line.strip())
    lines = [line[indent:] for line in lines] if indent else lines
    for start, line in enumerate(lines[:_MAX_LINES_ABOVE]):
        if _DASHES.fullmatch(line) or line.startswith("**"):
            break
        if fence := FENCE.match(line):
            is_first = not any(map(str.strip, lines[:start]))
            if fence[2].lower() in ("markdown", "md") or (is_first and not _has_field(lines[1:])):
                ends = [n for n, one in enumerate(lines) if n > start and one.strip() == fence[1]]
                end = ends[-1] if ends else len(lines)
                return lines[:start] + lines[start + 1 : end] + lines[end + 1 :]
            break
    return lines


def _split(lines: list[str], warnings: list[str]) -> tuple[list[str], list[str]]:
    """The front matter, and all other lines."""
    for start, line in enumerate(lines[:_MAX_LINES_ABOVE]):
        is_fence = bool(FENCE.match(line))
        if (is_fence or _DASHES.fullmatch(line)) and _has_field(lines[start + 1 :]):
            end = _end_of(lines, start + 1)
            if end == len(lines):
                warnings.append("its front matter has no end; it is read again if it changes")
                # Half a line may be half a command.
                return lines[start + 1 : -1], lines[:start]
            above, below = lines[:start], lines[end + 1 :]
            if above and FENCE.match(above[-1]) and below and FENCE.match(below[0]):
                above, below = above[:-1], below[1:]
            return lines[start + 1 : end], above + below
        if _has_field([line]) or (line.lstrip().startswith("{") and _has_field(lines[start:])):
            end = _end_of(lines, start, also="## ")
            return lines[start:end], lines[:start] + lines[end:]
        if field_named(line.strip("#* ")) == ERRORS:
            break
    return [], lines


def _end_of(lines: Sequence[str], start: int, also: str = "\n") -> int:
    for number in range(start, len(lines)):
        line = lines[number]
        if _DASHES.fullmatch(line) or line.startswith(("```", "~~~", also)):
            return number
    return len(lines)


def _has_field(lines: Sequence[str]) -> bool:
    """Whether they begin as YAML does, and soon give one of a report's fields."""
    for line in lines[:_MAX_LINES_ABOVE]:
        if match := _FIELD_LINE.match(line):
            if field_named(match[1]):
                return True
        elif line.strip(" {") and not line.startswith(("# ", " ", "\t", "- ")):
            break
    return False


def _by_name(pairs: Sequence[tuple[str, Value]], warnings: list[str]) -> dict[str, Value]:
    """Map labels to field names. A field's own name takes precedence over a synonym."""
    found: dict[str, Value] = {}
    for label, value in pairs:
        name = field_named(label)
        if name and is_own_name(label):
            if name == ERRORS and isinstance(found.get(name), list) and isinstance(value, list):
                found[name] = found[name] + value
            elif not found.get(name):
                found[name] = value
            elif value and (not isinstance(value, str) or value != found[name]):
                warnings.append(f"{name} is given twice; the first was used")
    others = {field_named(label): value for label, value in reversed(pairs) if field_named(label)}
    return others | found


def _take(found: Completion, name: str, value: Value) -> bool:
    """Put a field's value in `found`, or warn of it. Return False if it was left blank."""
    if name in _MAY_BE_EMPTY and isinstance(value, str) and says_nothing(value):
        value = "no" if name == "hit_turn_limit" else []
    elif isinstance(value, str) and value.strip().lower() in ("", "~", "null", "none", "n/a", "-"):
        return False
    try:
        if name == ERRORS:
            found.errors = _errors(value, found.warnings)
        else:
            found.values[name] = _READERS.get(name, values.text)(value)
    except UnclearError as error:
        found.warnings.append(f"{name} {error}. It was left out")
    return True


def _errors(value: Value, warnings: list[str]) -> list[ReportedError]:
    if isinstance(value, str):
        if value.strip().isdecimal():
            if value.strip("0 "):
                raise UnclearError("must list the errors, not count them")
            return []
        is_list = value.lstrip().startswith(("- ", "* "))
        value = markdown.errors_in(value.split("\n")) if is_list else [value]
    if value is None:
        raise UnclearError("must be a list of errors")
    items = value if isinstance(value, list) else [value]
    if len(items) > MAX_ERRORS:
        warnings.append(f"{ERRORS} has more than {MAX_ERRORS} entries; the rest were left out")
    found = []
    for number, item in enumerate(items[:MAX_ERRORS], 1):
        parts = {"error": item} if isinstance(item, str) else item
        if not isinstance(parts, dict) or not isinstance(parts.get("error"), str):
            warnings.append(f"entry {number} of {ERRORS} has no error text. It was left out")
        elif not values.is_no_error(parts["error"]):
            error = _entry(parts)
            if error.solution and values.is_denial(parts.get("resolved")):
                warnings.append(
                    f"entry {number} of {ERRORS} has a solution but is marked as not resolved. "
                    "The solution was left out"
                )
                error = error._replace(solution="")
            found.append(error)
    return list(dict.fromkeys(found))


def _entry(parts: dict[str, Value]) -> ReportedError:
    command, solution = (_lines(parts.get(name)) for name in ("command", "solution"))
    error, aside = values.split(parts["error"].strip(), is_quoted=bool(command or solution))
    command = markdown.bare(command).removeprefix("$ ") if command[:1] in "`$" else command
    remark = "" if values.is_denial(parts.get("resolved")) else _lines(parts.get("resolved"))
    return ReportedError(error, command, values.as_solution(solution or aside or remark))


def _lines(value: Value) -> str:
    """A value as text, joining the lines if it is a list of steps."""
    steps = value if isinstance(value, list) else [value]
    text = "\n".join(one.strip() for one in steps[:20] if isinstance(one, str))
    return "" if says_nothing(text) else text


# The fields of a report's front matter. What is not valid YAML is read as Markdown would be.


class _Plain(str):
    """Text that had no quotes round it."""

    __slots__ = ()


def fields(lines: Sequence[str]) -> list[tuple[str, Value]]:
    if pairs := _valid(lines):
        return pairs
    found = []
    for label, first, block in _blocks(lines):
        if field_named(label):
            found += _valid([f"{label}: {first}", *block]) or [
                (label, markdown.value_of(label, _COMMENT.sub("", first), block))
            ]
    return found


def _blocks(lines: Sequence[str]) -> Iterator[tuple[str, str, list[str]]]:
    """Each field's name, the rest of its line, and the lines that belong to it."""
    matches = ((number, _TOP_LEVEL.fullmatch(line)) for number, line in enumerate(lines))
    starts = [(number, match) for number, match in matches if match and not part_named(match[1])]
    for (start, match), (end, _) in zip(starts, [*starts[1:], (len(lines), None)], strict=False):
        rest = [line.expandtabs(2) for line in lines[start + 1 : end] if line[:1] != "#"]
        if _COMMENT.sub("", match[2]).strip():
            rest = list(takewhile(lambda line: line[:1] in ("", " "), rest))
        yield match[1], match[2].strip(), rest


def _valid(lines: Sequence[str]) -> list[tuple[str, Value]]:
    source = "\n".join(lines)
    try:
        events = yaml.parse(source, LOADER)
        first = next((one for one in events if isinstance(one, yaml.NodeEvent)), None)
        if not isinstance(first, yaml.MappingStartEvent):
            return []
        pairs = _Tree(events, lines).pairs(1)
        for _ in events:  # what follows may show that this was not all
            pass
    except (yaml.YAMLError, ValueError):
        return []
    if any(": " in label or "\n" in label for label, _ in pairs):
        return []
    return [
        (label, _yaml_errors(value) if field_named(label) == ERRORS else value)
        for label, value in pairs
    ]


class _Tree:
    """From events, so that `007` and `no` stay as typed, and no tag is followed.

    An alias shares its anchor's value, and is never expanded.
    """

    def __init__(self, events: Iterator[yaml.Event], lines: Sequence[str]) -> None:
        self._events, self._lines = events, lines
        self._anchors: dict[str | None, Value] = {}

    def pairs(self, depth: int) -> list[tuple[str, Value]]:
        items = self._items(depth)
        if not all(isinstance(label, str) for label in items[::2]):
            raise ValueError
        return list(zip(items[::2], items[1::2], strict=True))

    def _items(self, depth: int) -> list[Value]:
        if depth > MAX_DEPTH:
            raise ValueError
        items = []
        for event in self._events:
            value: Value
            if isinstance(event, yaml.ScalarEvent):
                value = event.value if event.style else self._plain(event)
            elif isinstance(event, yaml.AliasEvent):
                if event.anchor not in self._anchors:
                    raise ValueError
                items.append(self._anchors[event.anchor])
                continue
            elif isinstance(event, yaml.MappingStartEvent):
                value = dict(self.pairs(depth + 1))
            elif isinstance(event, yaml.SequenceStartEvent):
                value = self._items(depth + 1)
            else:
                break
            self._anchors[event.anchor] = value
            items.append(value)
        return items

    def _plain(self, event: yaml.ScalarEvent) -> str:
        end = event.end_mark
        is_inside = end is not None and end.line < len(self._lines)
        rest = _NO_COMMENT.match(self._lines[end.line], end.column) if end and is_inside else None
        return _Plain(event.value + rest[0] if rest else event.value)


def _yaml_errors(value: Value) -> Value:
    """Undo what YAML makes of an error that has a colon and no quotes."""
    if isinstance(value, dict) and not any(map(part_named, value)):
        value = [{label: text} for label, text in value.items()]
    return [_error(one) for one in value] if isinstance(value, list) else _error(value)


def _error(item: Value) -> Value:
    if not isinstance(item, dict) or not item:
        return item
    parts = {part: item[label] for label in item if (part := part_named(label))}
    label = next((one for one in item if part_named(one) == "error"), None)
    if label is not None:
        # Elsewhere `status` is the report's outcome, or the start of an error.
        if any(one.lower() == "status" and is_denial(item[one]) for one in item):
            parts.setdefault("resolved", "no")
        if isinstance(item[label], _Plain):
            parts["error"] = labelled_error(label, item[label])
        return parts
    label, text = next(iter(item.items()))
    if part_named(label):
        return parts
    if isinstance(text, str):
        return parts | {"error": f"{label}: {text}" if text else label}
    if isinstance(text, dict) and text:
        inner = {part: text[name] for name in text if (part := part_named(name))}
        return {"error": label} | inner if inner else None
    return None
