"""Every key that a config file may hold."""

from __future__ import annotations

import re
import warnings

from oncebitten.config.fleet_keys import FLEET_KEYS
from oncebitten.config.keys import BadValue, Key, amount, count, expanded, option, switch
from oncebitten.config.llm_keys import LLM_KEYS
from oncebitten.config.publishing_keys import PUBLISHING_KEYS


def _folder_or_none(value: object) -> str:
    if not isinstance(value, str) or not value.isprintable():
        raise BadValue("must be a folder's path, in quotes")
    return expanded(value)


def _folder(value: object) -> str:
    if path := _folder_or_none(value):
        return path
    raise BadValue("is empty, and must name a folder")


def _texts(value: object) -> tuple[str, ...]:
    items = [value] if isinstance(value, str) else value
    if not isinstance(items, list) or not all(isinstance(item, str) for item in items):
        raise BadValue('must be a list of quoted texts, as in ["one", "two"]')
    return tuple(items)


def _globs(value: object) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, _texts(value))))


def _expressions(value: object) -> tuple[str, ...]:
    patterns = _texts(value)
    for number, pattern in enumerate(patterns, 1):
        if fault := pattern and _fault_in(pattern):
            raise BadValue(f"has a bad regular expression as entry {number}: {fault}")
    return tuple(filter(None, patterns))


def _fault_in(pattern: str) -> str:
    if "\b" in pattern:
        return r"in double quotes \b is a backspace, so put it in single quotes"
    try:
        with warnings.catch_warnings():
            # Python warns of [[:alpha:]], and then reads it as something else.
            warnings.simplefilter("error", FutureWarning)
            return "it matches empty text" if re.compile(pattern).match("") else ""
    except re.error as error:
        # The rest of the message is a piece of the pattern.
        kind = re.split(r"""['"\\?]|(?<=range) """, error.msg)[0].strip()
        return kind if error.pos is None else f"{kind}, at character {error.pos + 1}"
    except FutureWarning:
        return "Python has no nested sets or classes such as [[:alpha:]]"
    except (OverflowError, RecursionError, ValueError):
        return "it can't be compiled"


def _variable_names(value: object) -> tuple[str, ...]:
    names = tuple(name for text in _texts(value) for name in text.replace(",", " ").split())
    if not all(name.isidentifier() for name in names):
        raise BadValue('must hold only names of variables, as in ["NODE_ENV"]')
    return names


KEYS = {
    "learnings.enabled": Key("enabled", switch, True, is_harmless=lambda is_on: not is_on),
    # Where it leads is checked once it is resolved.
    "learnings.project_dir": Key(
        "project_dir", _folder_or_none, ".oncebitten/learnings", is_harmless=lambda _: True
    ),
    # Even inside the repository it is not harmless: its lessons would be served everywhere.
    "learnings.global_dir": Key("global_dir", _folder, "learnings"),
    "learnings.ignore.commands": Key("ignore_globs", _globs, (), adds_up=True, is_harmless=bool),
    "learnings.redaction.enabled": Key("uses_custom_patterns", switch, True, is_harmless=bool),
    "learnings.redaction.custom_patterns": Key(
        "custom_patterns", _expressions, (), adds_up=True, is_harmless=bool
    ),
    "learnings.redaction.keep_env": Key("keep_env", _variable_names, ()),
    "learnings.redaction.keep_harmless_values": Key(
        "keep_harmless_values", switch, True, is_harmless=lambda is_on: not is_on
    ),
    "briefing.enabled": option(switch, is_harmless=lambda is_on: not is_on),
    "thresholds.session_cost": option(amount),
    "thresholds.agent_hourly_cost": option(amount),
    "thresholds.repeated_calls": option(count),
    "thresholds.unmatched_days": option(count),
    **FLEET_KEYS,
    **PUBLISHING_KEYS,
    **LLM_KEYS,
}
SECTIONS = {name[:at] for name in KEYS for at, char in enumerate(name) if char == "."}
