"""The shape of a JSON value, gathered from examples of it and from schemas."""

import re
from dataclasses import dataclass, field
from typing import Self

#: The steps of a path that are no field's name: any item of a list, and any value of a map.
ITEM, VALUE = "[]", "*"
_KINDS = {str: "string", bool: "boolean", int: "number", float: "number"}
#: Keys such as ids and agents' names are data.
_FIELD = re.compile(r"(?![0-9a-f]{8,}$)[a-z][a-z0-9_]*")


@dataclass
class Shape:
    #: Of a scalar: its types, or the values that it may have.
    kinds: list[str] = field(default_factory=list)
    parts: dict[str, Self] = field(default_factory=dict)
    meaning: str = ""

    def at(self, *steps: str) -> "Shape":
        """A part, which is added if it is new."""
        return self.parts.setdefault(steps[0], Shape()).at(*steps[1:]) if steps else self

    def add(self, other: "Shape") -> None:
        self.kinds = self.kinds or other.kinds
        self.meaning = self.meaning or other.meaning
        for name, part in other.parts.items():
            self.at(VALUE if VALUE in self.parts else name).add(part)

    def add_example(self, value: object) -> None:
        if isinstance(value, dict):
            if not all(map(_FIELD.fullmatch, value)):
                self._become_a_map()
            for name, inner in value.items():
                self.at(VALUE if VALUE in self.parts else name).add_example(inner)
        elif isinstance(value, list):
            self.at(ITEM)
            for inner in value:
                self.at(ITEM).add_example(inner)
        elif value is not None:
            self.kinds = sorted({*self.kinds, _KINDS[type(value)]})

    def add_schema(self, schema: dict, root: dict | None = None) -> None:
        """Where an example has shown a type, that stands: a time is stored as a number."""
        root = root or schema
        if "$ref" in schema:
            self.add_schema(root["$defs"][schema["$ref"].rpartition("/")[2]], root)
        for one in schema.get("anyOf", ()):
            self.add_schema(one, root)
        for name, one in schema.get("properties", {}).items():
            self.at(name).add_schema(one, root)
            self.at(name).meaning = " ".join(one.get("description", "").split())
        if isinstance(values := schema.get("additionalProperties"), dict):
            self._become_a_map().add_schema(values, root)
        if "items" in schema:
            self.at(ITEM).add_schema(schema["items"], root)
        if "enum" in schema:
            self.kinds = [f"`{one}`" for one in schema["enum"]]
        elif (kind := schema.get("type", "null")) not in ("null", "object", "array"):
            self.kinds = self.kinds or [kind.replace("integer", "number")]

    def _become_a_map(self) -> "Shape":
        earlier, self.parts = self.parts, {}
        for part in earlier.values():
            self.at(VALUE).add(part)
        return self.at(VALUE)
