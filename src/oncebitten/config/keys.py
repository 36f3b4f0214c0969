"""What a key of a config file is, and checks for the common kinds of value."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any, NamedTuple

_LARGEST = 10**9


class BadValue(Exception):
    """Its message follows the key's name, and never quotes the value, which may be a secret."""


class Key(NamedTuple):
    #: The name of its value once the files are merged. Empty for one of `Settings.options`.
    field: str
    #: Checks what the file gave, and returns it as plain data. Raises BadValue.
    read: Callable[[object], Any]
    default: object
    #: The project's list is added to the global one, and does not replace it.
    adds_up: bool = False
    #: Whether a file that is not trusted may give this value.
    is_harmless: Callable[[Any], bool] = lambda _: False


def option(
    read: Callable[[object], Any], is_harmless: Callable[[Any], bool] = lambda _: False
) -> Key:
    """A key that is read through `Settings.section`."""
    return Key("", read, None, is_harmless=is_harmless)


def expanded(path: str) -> str:
    """With `/` between its names, and the home folder for `~`."""
    path = os.path.expanduser(path.strip().replace("\\", "/"))
    if path.startswith(("~", "$", "%")):
        raise BadValue("starts with a variable or an unknown user; only ~/ is expanded")
    return path


def switch(value: object) -> bool:
    if not isinstance(value, bool):
        raise BadValue("must be true or false, without quotes")
    return value


def amount(value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value < _LARGEST:
        raise BadValue("must be a number from 0 up, without quotes or a currency sign")
    return float(value)


def count(value: object) -> int:
    if isinstance(value, bool) or not isinstance(value, int) or not 0 < value < _LARGEST:
        raise BadValue("must be a whole number from 1 up, without quotes")
    return value
