"""JSON without the `json` package, which imports `re`. These call the C code beneath it."""

from __future__ import annotations

import _json


class _Options:
    strict = False
    object_hook = object_pairs_hook = None
    parse_float = parse_constant = float
    parse_int = int


def loads(text: str) -> object:
    """The value at the start of the text. Raises ValueError if there is none."""
    try:
        return _json.make_scanner(_Options())(text.lstrip("\ufeff \t\r\n"), 0)[0]  # type: ignore[arg-type]
    except (StopIteration, RecursionError, SystemError) as error:
        raise ValueError("not valid JSON") from error


def dumps(value: object) -> str:
    """Text, or objects of text, as ASCII."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{dumps(key)}: {dumps(item)}" for key, item in value.items()) + "}"
    return _json.encode_basestring_ascii(str(value))
