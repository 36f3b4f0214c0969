"""The fields of a report's front matter. What is not valid YAML is read as Markdown would be."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile

import yaml

from oncebitten.store.front_matter import LOADER, MAX_DEPTH
from oncebitten.store.report_format import markdown
from oncebitten.store.report_format.entries import is_denial
from oncebitten.store.report_format.names import (
    ERRORS,
    Value,
    field_named,
    labelled_error,
    part_named,
)

_TOP_LEVEL = re.compile(r"""["'*]{0,2}([A-Za-z][\w ()$-]{0,40}?)["'*]{0,2}[ \t]*:\*{0,2}(.*)""")
#: YAML would take the rest of `issue #12 is closed` for a comment.
_NO_COMMENT = re.compile(r" #[^\s#].*")
_COMMENT = re.compile(r"(?:^|[ \t]+)#(?: .*)?$")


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
        (label, _errors(value) if field_named(label) == ERRORS else value) for label, value in pairs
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
            if isinstance(event, yaml.AliasEvent):
                if event.anchor not in self._anchors:
                    raise ValueError
                items.append(self._anchors[event.anchor])
                continue
            if isinstance(event, yaml.ScalarEvent):
                value = event.value if event.style else self._plain(event)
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


def _errors(value: Value) -> Value:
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
