"""Amounts, counts, times and words, as people write them."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime

from oncebitten.errors import InputError
from oncebitten.store.report_format.markdown import bare
from oncebitten.store.report_format.names import Value, says_nothing
from oncebitten.text.moments import parse_moment

_MAX_VALUE_CHARS = 100
_REMARK = re.compile(r" ?\(.*|^(?:~|≈|about|approx\w*\.?|ca\.) ?")
_NUMBER = re.compile(r"\+?([0-9][0-9.,'’_ ]*|\.[0-9]+)(e[-+]?[0-9]{1,2})?")
_THOUSANDS = re.compile(
    r"[1-9][0-9]{0,2}([.,])[0-9]{3}(?:\1[0-9]{3})*|[0-9]{1,2}(?:,[0-9]{2})+,[0-9]{3}"
)
_DOLLARS = re.compile(r"(?:us ?)?\$|usd|dollars?")
_SCALES = {"k": 1e3, "m": 1e6}
_OUTCOMES = {
    "partial": r"partial\w*|partly|incomplete",
    "failure": r"fail\w*|error|unsuccessful|aborted",
    "success": r"success\w*|succeeded|completed?|done|ok|pass(?:ed)?",
}
#: Hours from UTC. Those that several places use, such as CST and IST, are left out.
_ZONES = {
    "UTC": 0,
    "GMT": 0,
    "Z": 0,
    "UT": 0,
    "WET": 0,
    "CET": 1,
    "CEST": 2,
    "EET": 2,
    "EEST": 3,
    "EST": -5,
    "EDT": -4,
    "CDT": -5,
    "MST": -7,
    "MDT": -6,
    "PST": -8,
    "PDT": -7,
    "JST": 9,
}


class UnclearError(Exception):
    """Its message follows the field's name, and never quotes the value, which may be a secret."""


def text(value: Value) -> str:
    if isinstance(value, list) and len(value) == 1:
        value = value[0]
    if not isinstance(value, str):
        raise UnclearError("must be one line of text")
    return str(value).strip()


def slug(value: Value) -> str:
    return "_".join(re.split(r"[\s-]+", text(value).lower()))


def outcome(value: Value) -> str:
    said = _short(value)
    for name, words in _OUTCOMES.items():
        if re.match(rf"\W*(?:{words})(?:$|\W*$| ?[-–—,.:;(]| success)", said) and "|" not in said:
            return name
    raise UnclearError("must be success, failure or partial")


def switch(value: Value) -> bool:
    said = _short(value)
    if said not in ("true", "yes", "y", "1", "false", "no", "n", "0"):
        raise UnclearError("must be true or false")
    return said in ("true", "yes", "y", "1")


def dollars(value: Value) -> float:
    said, signs = _DOLLARS.subn("", _REMARK.sub("", _short(value)))
    said, cents = re.subn(r" ?(?:¢|cents?)$", "", said.strip())
    if re.fullmatch(r"[1-9][0-9]{0,2},[0-9]{3}", said) and not signs:
        raise UnclearError("could be read two ways; write it as 1420 or as 1.42")
    is_grouped = _THOUSANDS.fullmatch(said) and said.count(".") != 1
    amount = _number(said, bool(is_grouped), "an amount in US dollars, such as 1.42")
    if amount >= 1e9:
        raise UnclearError("is too large")
    return amount / 100 if cents else amount


def count_below(limit: int) -> Callable[[Value], int]:
    def count(value: Value) -> int:
        said = re.sub(r" ?(?:tokens?|turns?)$", "", _REMARK.sub("", _short(value)))
        scale = _SCALES.get(said[-1:], 1)
        said = said[:-1].strip() if scale > 1 else said
        is_grouped = scale == 1 and bool(_THOUSANDS.fullmatch(said))
        amount = round(_number(said, is_grouped, "a whole number") * scale, 3)
        if not amount.is_integer() or amount >= limit:
            raise UnclearError("is too large" if amount >= limit else "is not a whole number")
        return int(amount)

    return count


def tokens(value: Value) -> int:
    """One number, or a table of them by kind."""
    count = count_below(10**15)
    if not isinstance(value, dict):
        return count(value)
    totals = [one for name, one in value.items() if "total" in name.lower()]
    return count(totals[0]) if totals else count(str(sum(map(count, value.values()))))


def names(value: Value) -> list[str]:
    """A list, or one text with commas or lines in it."""
    if isinstance(value, str):
        value = re.split(r"[,;\n]", value.strip().removeprefix("[").removesuffix("]"))
    if not isinstance(value, list | dict):
        raise UnclearError("must be a list")
    # `- Bash: 12` and `- app.py: the port` are tables.
    items = [next(iter(one), "") if isinstance(one, dict) else one for one in value]
    if not all(isinstance(one, str) for one in items):
        raise UnclearError("must be a list of names")
    return [bare(one) for one in dict.fromkeys(items) if not says_nothing(one)]


def moment(value: Value) -> float:
    said = " ".join(text(value)[:_MAX_VALUE_CHARS].split())
    if epoch := re.fullmatch(r"([0-9]{10})(?:([0-9]{3})|(\.[0-9]+))?", said):
        return int(epoch[1]) + int(epoch[2] or 0) / 1000 + float(epoch[3] or 0)
    with suppress(InputError):
        return parse_moment(said)
    from dateutil import parser

    def zone(name: str | None, offset: int | None) -> int:
        if offset is None and name and name not in _ZONES:
            raise UnclearError("has a time zone that is not clear; give an offset such as +02:00")
        return 3600 * _ZONES[name] if offset is None and name else offset or 0

    # To dateutil, as to POSIX, GMT+2 is two hours behind.
    said = re.sub(r"(?:UTC|GMT) ?(?=[-+][0-9])| ?\(.*", "", said.upper())
    year_first = bool(re.match("[0-9]{4}", said))
    orders = [False] if year_first else [True] if re.match(r"\d+\.\d+\.", said) else [False, True]
    try:
        # With two defaults, so that a date that lacks a part shows.
        readings = [
            [parser.parse(said, default=default, dayfirst=first, tzinfos=zone) for first in orders]
            for default in (datetime(2000, 1, 1, tzinfo=UTC), datetime(2004, 3, 3, tzinfo=UTC))
        ]
        if readings[0] != readings[1]:
            raise ValueError
        if readings[0][0] != readings[0][-1]:
            raise UnclearError("could be day or month first; write it as 2026-03-24T10:15:00Z")
        return parse_moment(readings[0][0].isoformat())
    except (ValueError, ArithmeticError, InputError):
        raise UnclearError("is not a time such as 2026-03-24T10:15:00Z") from None


def _short(value: Value) -> str:
    return " ".join(text(value)[:_MAX_VALUE_CHARS].lower().replace("*", "").split())


def _number(said: str, is_grouped: bool, wanted: str) -> float:
    if match := _NUMBER.fullmatch(said):
        digits = re.sub(r"['’_]| (?=[0-9]{3}(?![0-9]))", "", match[1]).rstrip(".")
        point = -1 if is_grouped else max(digits.rfind(","), digits.rfind("."))
        whole, fraction = (digits, "") if point < 0 else (digits[:point], digits[point + 1 :])
        if whole.isdigit() or not whole or _THOUSANDS.fullmatch(whole):
            with suppress(ValueError):
                return float(f"{re.sub('[.,]', '', whole)}.{fraction}{match[2] or ''}")
    raise UnclearError(f"is not {wanted}")
