"""Parse JSON that may have comments, trailing commas and a BOM, and keep each value's place."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass, field
from typing import Any

BOM = "\ufeff"
COMMENTS, TRAILING_COMMA, BYTE_ORDER_MARK = "comments", "a trailing comma", "a byte order mark"

_GAP = re.compile(r"(?:[ \t\r\n]+|(?P<comment>//[^\r\n]*|/\*.*?\*/))*", re.DOTALL)
_SCALARS = json.JSONDecoder()
_CLOSERS = {"{": "}", "[": "]"}
_MAX_DEPTH = 100
_MAX_VALUES = 1_000_000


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
