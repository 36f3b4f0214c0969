"""Change one value in a JSON text, in the text's own style, and leave every other byte alone."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from typing import Any

from oncebitten.clients.wiring.jsonc import BOM, Node, Parser, SettingsError

Route = Sequence[str | int]
_SPACE = " \t\r\n"
_LINE_BREAK = re.compile(r"\r\n?|\n")
_REST_OF_LINE = re.compile(r"[ \t]*[\r\n]")
_KINDS: dict[type, str] = {dict: "an object", list: "a list"}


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
