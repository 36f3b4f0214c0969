"""Change one value in a TOML text, however it is spelled, and keep every comment.

tomlkit edits only within one statement: across several it reorders tables and drops comments.
"""

from __future__ import annotations

import re
import tomllib
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import tomlkit

Route = tuple[str | int, ...]

_TOKEN = re.compile(
    r'"""(?:\\.|[^\\])*?"{3,5}|' + r"'''.*?'{3,5}|" + r'"(?:\\.|[^"\\])*"|'
    r"'[^']*'|#[^\r\n]*|[][{}=\n]",
    re.DOTALL,
)


class _Statement(NamedTuple):
    """A table's header or a key with its value, as whole lines."""

    start: int
    end: int
    route: Route
    #: That of the header above it. None for a header.
    table: Route | None


class TomlDocument:
    """The text must be valid. An edit may leave it invalid, so check the result."""

    def __init__(self, text: str) -> None:
        self._newline = "\r\n" if "\r\n" in text else "\n"
        self.text = text if text.endswith("\n") else text + self._newline

    def set(self, route: Route, value: object) -> None:
        """Replace a value, or add a key to a table that is there."""
        if holder := self._holder(route):
            self._edit(holder, route, lambda parent, key: parent.__setitem__(key, _inline(value)))
        elif value and isinstance(value, list):
            for item in value:
                self.append(route, item)
        else:
            header = next(one for one in self._statements() if one.route == route[:-1])
            last = [header, *(one for one in self._statements() if one.table == header.route)][-1]
            self._insert(last.end, _pair(str(route[-1]), value))

    def append(self, route: Route, table: dict[str, Any]) -> None:
        """To a list of tables that is in no other list."""
        if holder := self._holder(route):
            self._edit(holder, route, lambda parent, key: parent[key].append(_inline(table)))
        else:
            self._insert(len(self.text), _as_tables(".".join(map(str, route)), table))

    def remove(self, route: Route) -> None:
        holder = self._holder(route)
        if holder and holder.route != route:
            self._edit(holder, route, lambda parent, key: parent.__delitem__(key))
            return
        for one in reversed(list(self._statements())):
            if one.route[: len(route)] == route:
                self._replace(one, "")

    def _holder(self, route: Route) -> _Statement | None:
        """The key whose value is, or holds, what is at the route."""
        pairs = (one for one in self._statements() if one.table is not None)
        return next((one for one in pairs if route[: len(one.route)] == one.route), None)

    def _edit(self, holder: _Statement, route: Route, change: Callable[[Any, Any], None]) -> None:
        parent: Any = tomlkit.parse(self.text[holder.start : holder.end])
        document = parent
        for step in route[len(holder.table or ()) : -1]:
            parent = parent[step]
        change(parent, route[-1])
        self._replace(holder, tomlkit.dumps(document))

    def _replace(self, statement: _Statement, new: str) -> None:
        before, old = self.text[: statement.start], self.text[statement.start : statement.end]
        lost = (Counter(_comments(old)) - Counter(_comments(new))).elements()
        new = "".join(comment + self._newline for comment in lost) + new
        if not new and statement.table is None and before.endswith(self._newline * 2):
            before = before.removesuffix(self._newline)
        self.text = before + new + self.text[statement.end :]

    def _insert(self, position: int, lines: str) -> None:
        lines = lines.replace("\n", self._newline)
        self.text = self.text[:position] + lines + self.text[position:]

    def _statements(self) -> Iterator[_Statement]:
        table: Route = ()
        lengths: Counter[Route] = Counter()
        for start, key_end, end in _spans(self.text):
            source = self.text[start:end]
            if key_end:
                keys = _keys(f"{self.text[start:key_end]} 0")
                yield _Statement(start, end, (*table, *keys), table)
            elif keys := _keys(source):
                table = ()
                for place, key in enumerate(keys, 1):
                    table += (key,)
                    lengths[table] += place == len(keys) and source.lstrip().startswith("[[")
                    table += (lengths[table] - 1,) if lengths[table] else ()
                yield _Statement(start, end, table, None)


def _spans(text: str) -> Iterator[tuple[int, int, int]]:
    """Where each statement starts, where its `=` ends (or 0), and where it ends."""
    start = key_end = depth = 0
    for token in _TOKEN.finditer(text):
        depth += (token[0] in "[{") - (token[0] in "]}")
        if token[0] == "=" and not depth:
            key_end = token.end()
        elif token[0] == "\n" and not depth:
            yield start, key_end, token.end()
            start, key_end = token.end(), 0


def _keys(statement: str) -> list[str]:
    keys: list[str] = []
    value: Any = tomllib.loads(statement)
    while value and isinstance(value, dict):
        ((key, value),) = value.items()
        keys.append(key)
    return keys


def _comments(text: str) -> list[str]:
    return [token for token in _TOKEN.findall(text) if token.startswith("#")]


def _inline(value: Any) -> Any:
    return tomlkit.value(_spelled(value))


def _spelled(value: Any) -> str:
    if isinstance(value, dict):
        return f"{{ {', '.join(_pair(*pair).rstrip() for pair in value.items())} }}"
    if isinstance(value, list):
        return f"[{', '.join(map(_spelled, value))}]"
    return str(tomlkit.item(value).as_string())


def _pair(key: str, value: object) -> str:
    return f"{key} = {_spelled(value)}\n"


def _as_tables(name: str, table: dict[str, Any]) -> str:
    lists = {key: value for key, value in table.items() if isinstance(value, list)}
    pairs = (_pair(key, value) for key, value in table.items() if key not in lists)
    inner = (_as_tables(f"{name}.{key}", item) for key, items in lists.items() for item in items)
    return "".join([f"\n[[{name}]]\n", *pairs, *inner])
