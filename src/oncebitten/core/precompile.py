"""Compile a regular expression to plain data, from which `_sre` makes it again without `re`."""

from __future__ import annotations

import _sre  # type: ignore[import-not-found]
import re
from typing import Any


def program_of(pattern: str) -> tuple[Any, ...] | None:
    """The arguments that follow the pattern in `_sre.compile`.

    They are private to CPython, so they are tried first: None means that `re` has to be used.
    """
    compiled = re.compile(pattern)
    try:
        code = re._compiler._code(re._parser.parse(pattern), 0)  # type: ignore[attr-defined]
        numbers = dict(compiled.groupindex)
        names = {number: name for name, number in numbers.items()}
        by_number = tuple(names.get(number) for number in range(compiled.groups + 1))
        program = (compiled.flags, [int(op) for op in code], compiled.groups, numbers, by_number)
        return program if _sre.compile(pattern, *program) == compiled else None
    except (AttributeError, RuntimeError, TypeError):
        return None
