"""Parse and edit JSON that may have comments, keeping the text's own style."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

BOM = "\ufeff"
COMMENTS, TRAILING_COMMA, BYTE_ORDER_MARK = "comments", "a trailing comma", "a byte order mark"
_GAP = re.compile(r"(?:[ \t\r\n]+|(?P<comment>//[^\r\n]*|/\*.*?\*/))*", re.DOTALL)
_SCALARS = json.JSONDecoder()
_CLOSERS = {"{": "}", "[": "]"}
_MAX_DEPTH = 100
_MAX_VALUES = 1_000_000

Route = Sequence[str | int]
_SPACE = " \t\r\n"
_LINE_BREAK = re.compile(r"\r\n?|\n")
_REST_OF_LINE = re.compile(r"[ \t]*[\r\n]")
_KINDS: dict[type, str] = {dict: "an object", list: "a list"}


# Parse JSON that may have comments, trailing commas and a BOM, and keep each value's place.


class SettingsError(ValueError):
    """What is wrong with a file, in words that can follow its name. It never quotes the file."""

    @classmethod
    def at(cls, text: str, position: int, problem: str) -> SettingsError:
        lines = re.split(r"\r\n?|\n", text[:position].removeprefix(BOM))
        return cls(f"{problem} (line {len(lines)}, column {len(lines[-1]) + 1})")


@dataclass(slots=True)
class Node:
    value: Any
    start: int
    end: int
    children: list[Node] = field(default_factory=list)
    #: Its key in an object, and where that key begins. In an array, `entry_start` is `start`.
    key: str | None = None
    entry_start: int = 0
    #: Where the comma after it is.
    comma: int | None = None

    def child(self, step: str | int) -> Node | None:
        """Of two entries with one key, the last counts, as in JavaScript."""
        if isinstance(step, int):
            return self.children[step]
        return next((child for child in reversed(self.children) if child.key == step), None)


class Parser:
    """`root` is None for a text that holds no value."""

    def __init__(self, text: str) -> None:
        self.text = text
        #: What the text has that plain JSON does not.
        self.liberties = {BYTE_ORDER_MARK} if text.startswith(BOM) else set()
        #: The places that only a line break keeps out of the comment before them.
        self.after_line_comment: set[int] = set()
        self._values = 0
        self._at = len(text) - len(text.removeprefix(BOM))
        if "\0" in text[:4]:
            raise SettingsError.at(text, 0, "is not UTF-8 text")
        self.root = self._value(0) if self._next() else None
        if self._next():
            raise self._expected("the end of the file")

    def _next(self) -> str:
        """Skip spaces and comments, and give the character after them."""
        gap = _GAP.match(self.text, self._at)
        assert gap
        if comment := gap["comment"]:
            self.liberties.add(COMMENTS)
            if comment.startswith("//"):
                self.after_line_comment.add(gap.end())
        self._at = gap.end()
        return self.text[self._at : self._at + 1]

    def _value(self, depth: int) -> Node:
        opener, start = self._next(), self._at
        self._values += 1
        if self._values > _MAX_VALUES:
            raise SettingsError(f"has more than {_MAX_VALUES:,} values")
        if opener not in _CLOSERS:
            return Node(self._scalar(), start, self._at)
        if depth > _MAX_DEPTH:
            raise SettingsError.at(self.text, start, f"is nested more than {_MAX_DEPTH} deep")
        self._at += 1
        children: list[Node] = []
        while self._next() != _CLOSERS[opener]:
            if children and children[-1].comma is None:
                raise self._expected(f"a comma or {_CLOSERS[opener]}")
            children.append(self._entry(depth + 1, has_key=opener == "{"))
        if children and children[-1].comma is not None:
            self.liberties.add(TRAILING_COMMA)
        self._at += 1
        if opener == "{":
            return Node({child.key: child.value for child in children}, start, self._at, children)
        return Node([child.value for child in children], start, self._at, children)

    def _entry(self, depth: int, *, has_key: bool) -> Node:
        start, key = self._at, None
        if has_key:
            if self._next() != '"':
                raise self._expected("a name in double quotes")
            key = self._scalar()
            if self._next() != ":":
                raise self._expected("a colon")
            self._at += 1
        node = self._value(depth)
        node.key, node.entry_start = key, start
        if self._next() == ",":
            node.comma = self._at
            self._at += 1
        return node

    def _scalar(self) -> Any:
        if self.text.startswith(("NaN", "Infinity", "-Infinity"), self._at):
            raise self._expected("a value")
        try:
            value, self._at = _SCALARS.raw_decode(self.text, self._at)
        except ValueError as error:
            is_string = self.text.startswith('"', self._at)
            self._at = getattr(error, "pos", self._at)
            raise self._expected("a closed, escaped string" if is_string else "a value") from None
        return value

    def _expected(self, what: str) -> SettingsError:
        return SettingsError.at(self.text, self._at, f"is not valid JSON: expected {what}")


# Change one value in a JSON text, in the text's own style, and leave every other byte alone.


class Document:
    """A JSON object. A text that holds no value is taken for an empty one."""

    def __init__(self, text: str) -> None:
        found = _LINE_BREAK.search(text)
        self._newline = found[0] if found else "\n"
        if Parser(text).root is None:
            is_midline = text.removeprefix(BOM) and not text.endswith(("\r", "\n"))
            text += f"{self._newline if is_midline else ''}{{}}{self._newline}"
        self._load(text)
        self.require((), dict)
        entries = self._root.children
        self._is_one_line = bool(entries) and not self._breaks(self._root.start, self._root.end)
        self._indent = (self._margin(entries[0].entry_start) if entries else "") or "  "

    def get(self, route: Route) -> Any:
        node = self._find(route)
        return node and node.value

    def source(self, route: Route) -> str:
        node = self._find(route)
        return self.text[node.start : node.end] if node else ""

    def require(self, route: Route, kind: type) -> None:
        """Refuse a value of another kind. It may be absent."""
        node = self._find(route)
        if node and not isinstance(node.value, kind):
            name = f"`{route[-1]}`" if route else "its top level"
            raise SettingsError.at(self.text, node.start, f"needs {_KINDS[kind]} for {name}")

    def set(self, route: Route, value: object) -> None:
        """Replace a value, or add it along with the objects that lead to it."""
        if node := self._find(route):
            if node.value != value:
                self._load(self.text[: node.start] + _dumps(value) + self.text[node.end :])
        elif parent := self._find(route[:-1]):
            self._add(parent, f"{_dumps(route[-1])}: ", value)
        else:
            self.set(route[:-1], {route[-1]: value})

    def append(self, route: Route, value: object) -> None:
        if parent := self._find(route):
            self._add(parent, "", value)
        else:
            self.set(route, [value])

    def remove(self, route: Route) -> None:
        parent, node, text = self._find(route[:-1]), self._find(route), self.text
        assert parent
        assert node
        if node.comma is not None:
            text = text[: node.comma] + text[node.comma + 1 :]
        start = len(text[: node.entry_start].rstrip(_SPACE))
        if node.entry_start in self._after_line_comment and not _REST_OF_LINE.match(text, node.end):
            start = node.entry_start
        text = text[:start] + text[node.end :]
        if len(parent.children) == 1:
            closer = parent.end - 1 - (len(self.text) - len(text))
            if not text[parent.start + 1 : closer].strip(_SPACE):
                text = text[: parent.start + 1] + text[closer:]
        elif node.comma is None:
            comma = parent.children[-2].comma
            assert comma
            text = text[:comma] + text[comma + 1 :]
        self._load(text)

    def is_bare(self, route: Route) -> bool:
        """Whether it is an object or list with nothing in it, not even a comment."""
        node = self._find(route)
        return node is not None and node.value in ({}, []) and node.end - node.start == 2

    def _load(self, text: str) -> None:
        parser = Parser(text)
        assert parser.root
        self.text, self._root = text, parser.root
        self._after_line_comment = parser.after_line_comment

    def _find(self, route: Route) -> Node | None:
        node: Node | None = self._root
        for step in route:
            node = node and node.child(step)
        return node

    def _add(self, parent: Node, label: str, value: object) -> None:
        text, last = self.text, parent.children[-1] if parent.children else None
        at = len(text[: parent.end - 1].rstrip(_SPACE))
        outer = self._margin(parent.start)
        if self._is_one_line or (last and not self._breaks(parent.start, parent.end)):
            entry = f"{' ' if last else ''}{label}{_dumps(value)}"
        else:
            has_own_line = last and self._breaks(parent.start, last.entry_start)
            margin = (
                self._margin(last.entry_start) if last and has_own_line else outer + self._indent
            )
            lines = (label + _dumps(value, self._indent)).split("\n")
            entry = "".join(self._newline + margin + line for line in lines)
            if not last and not self._breaks(at, parent.end):
                entry += self._newline + outer
        if last is None:
            self._load(text[:at] + entry + text[at:])
        elif last.comma is None:
            self._load(text[: last.end] + "," + text[last.end : at] + entry + text[at:])
        else:
            self._load(text[:at] + entry + "," + text[at:])

    def _breaks(self, start: int, end: int) -> bool:
        return bool(_LINE_BREAK.search(self.text, start, end))

    def _margin(self, position: int) -> str:
        line = _LINE_BREAK.split(self.text[:position])[-1]
        return line[: len(line) - len(line.lstrip(" \t"))]


def _dumps(value: object, indent: str | None = None) -> str:
    return json.dumps(value, indent=indent, ensure_ascii=False)
