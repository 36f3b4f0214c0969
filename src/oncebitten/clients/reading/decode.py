"""Decode JSON into typed records: fast when it is sound, and as much as can be saved when not."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from functools import cache
from typing import Any, Generic, NamedTuple, TypeVar

import msgspec
from msgspec import inspect

T = TypeVar("T")

#: What msgspec raises for bad input: ValueError covers bytes that are not UTF-8.
REFUSALS = (msgspec.DecodeError, ValueError, RecursionError)

# An escaped backslash and a whole pair are matched only so as to be stepped over.
_SURROGATE_ESCAPE = re.compile(
    r"\\(?:\\|u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|(u[dD][89a-fA-F][0-9a-fA-F]{2}))"
)
# A crash can leave a run of NULs, and joined files a byte order mark, before a record.
_GAP = re.compile(r"[\s\0\ufeff]*")
_TOLERANT = json.JSONDecoder(strict=False, parse_constant=lambda _: None)
_SCALARS: dict[type[inspect.Type], type] = {
    inspect.StrType: str,
    inspect.IntType: int,
    inspect.FloatType: float,
    inspect.BoolType: bool,
}
_MISFIT = object()


class Salvage(NamedTuple, Generic[T]):
    """What could be saved from some damaged JSON."""

    records: list[T]
    #: The records that lost a field because it had the wrong type.
    misfits: list[T]
    #: Whether any text was left over that is not a JSON object.
    corrupt: bool


def decode(data: bytes | str | msgspec.Raw, schema: type[T]) -> T | None:
    """The record in `data`, or None if there is none to be saved."""
    try:
        return msgspec.json.decode(data, type=schema)
    except REFUSALS:
        raw = data.encode(errors="replace") if isinstance(data, str) else bytes(data)
        return next(iter(salvage(raw, schema).records), None)


def salvage(data: bytes, schema: type[T]) -> Salvage[T]:
    """Read what msgspec refuses.

    That is stray bytes, half an emoji, fields of the wrong type, an array of records, and
    records with no line end between them, which Claude Code sometimes writes.
    """
    text = data.decode(errors="replace")
    if "\\ud" in text or "\\uD" in text:
        text = _SURROGATE_ESCAPE.sub(lambda found: "\ufffd" if found[1] else found[0], text)
    records: list[T] = []
    misfits: list[T] = []
    corrupt = False
    position = _skip_gap(text, 0)
    try:
        while position < len(text):
            value, position = _TOLERANT.raw_decode(text, position)
            position = _skip_gap(text, position)
            for fields in value if isinstance(value, list) else [value]:
                dropped: list[object] = []
                record = _conform(fields, _shape(schema), dropped)
                if record is _MISFIT:
                    corrupt = True
                    continue
                records.append(record)
                if dropped:
                    misfits.append(record)
    except (ValueError, RecursionError):
        corrupt = True
    return Salvage(records, misfits, corrupt)


def _skip_gap(text: str, position: int) -> int:
    gap = _GAP.match(text, position)
    return gap.end() if gap else position


_shape: Callable[[type], inspect.Type] = cache(inspect.type_info)


def _conform(value: Any, shape: inspect.Type, dropped: list[object]) -> Any:
    """Build `shape` from `value`, leaving at its default each field that does not fit."""
    if isinstance(shape, inspect.AnyType):
        return value
    if isinstance(shape, inspect.RawType):
        return msgspec.Raw(msgspec.json.encode(value))
    if isinstance(shape, inspect.UnionType):
        options = (_conform(value, option, dropped) for option in shape.types)
        return next((option for option in options if option is not _MISFIT), _MISFIT)

    def fit(part: object, part_shape: inspect.Type) -> Any:
        fitted = _MISFIT if part is None else _conform(part, part_shape, dropped)
        if fitted is _MISFIT and part is not None:
            dropped.append(part)
        return fitted

    if isinstance(shape, inspect.StructType) and isinstance(value, dict):
        fields = {each.name: fit(value.get(each.encode_name), each.type) for each in shape.fields}
        return shape.cls(**{name: part for name, part in fields.items() if part is not _MISFIT})
    if isinstance(shape, inspect.DictType) and isinstance(value, dict):
        return {key: _conform(part, shape.value_type, dropped) for key, part in value.items()}
    if isinstance(shape, inspect.ListType) and isinstance(value, list):
        items = (fit(item, shape.item_type) for item in value)
        return [item for item in items if item is not _MISFIT]
    return _scalar(value, _SCALARS.get(type(shape)))


def _scalar(value: object, wanted: type | None) -> Any:
    """Also takes 1.0 or "1" for 1, and "true" for true."""
    try:
        return msgspec.convert(value, wanted, strict=False) if wanted else _MISFIT
    except (*REFUSALS, OverflowError):
        return _MISFIT
