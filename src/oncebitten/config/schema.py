"""Every key that a config file may hold."""

from __future__ import annotations

import os
import re
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

_LARGEST = 10**9

_COUNTS = (
    "agent_stream_length",
    "system_stream_length",
    "consumer_lag",
    "max_replicas",
    "loop_window_minutes",
    "hook_depth",
)

_MAX_TIMEOUT_S = 3600

MARKDOWN_SUFFIXES = (".md", ".markdown", ".mdc")
PROJECT, AGENT = "{project}", "{agent}"
DEFAULT_PATHS = {
    "wiki_dir": "wiki/docs/learnings/patterns",
    "project_file": "LEARNINGS.md",
    "agent_file": f"wiki/docs/learnings/agents/{AGENT}/LEARNINGS.md",
}
DEFAULT_MAX_LESSONS = 50


# What a key of a config file is, and checks for the common kinds of value.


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
    """Expand `~` in a path, and turn its backslashes into slashes."""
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


# The keys of [fleet], and the thresholds that only a fleet has.


def _name(value: object) -> str:
    if not isinstance(value, str) or not value.isprintable():
        raise BadValue("must be a name, in quotes")
    return value.strip()


def _key(value: object) -> str:
    if name := _name(value):
        return name
    raise BadValue("is empty")


def _key_by_agent(value: object) -> str:
    if _key(value).count("{agent}") != 1:
        raise BadValue("must hold {agent} once")
    return _key(value)


def _names(value: object) -> tuple[str, ...]:
    items = value.split(",") if isinstance(value, str) else value
    if not isinstance(items, list):
        raise BadValue('must be a list of names, as in ["one", "two"]')
    return tuple(filter(None, map(_name, items)))


def _address(value: object) -> str:
    if _name(value) and not _name(value).startswith(("http://", "https://")):
        raise BadValue("must start with https:// or http://")
    return _name(value)


FLEET_KEYS: dict[str, Key] = {
    "fleet.agent_stream": option(_key_by_agent),
    "fleet.system_stream": option(_key),
    "fleet.graph_key": option(_key_by_agent),
    "fleet.dead_letter_stream": option(_key_by_agent),
    "fleet.group": option(_key),
    "fleet.escalation_stream": option(_name),
    "fleet.webhook_url": option(_address),
    "fleet.monitoring_agents": option(_names),
    "thresholds.daily_cost": option(amount),
    **{f"thresholds.{name}": option(count) for name in _COUNTS},
}


# The keys of [llm]. A file that is not trusted may only turn it off.


def _provider(value: object) -> str:
    if value not in ("anthropic", "openai"):
        raise BadValue('must be "anthropic", or "openai" for any OpenAI-compatible endpoint')
    return str(value)


def _model(value: object) -> str:
    if not isinstance(value, str) or not value.strip() or not value.isprintable():
        raise BadValue("must be a model's name, in quotes")
    return value.strip()


def _url(value: object) -> str:
    shape = r"https?://(?:[\w.-]+|\[[0-9a-f:.]+\])(?::\d{1,5})?(?:/[\w./~%:@+-]*)?"
    if not isinstance(value, str) or not re.fullmatch(shape, value, re.ASCII | re.IGNORECASE):
        raise BadValue('must be a URL with no password or query, as in "http://127.0.0.1:8080/v1"')
    return value


def _variable_name(value: object) -> str:
    # Upper case, since some vendors' keys would pass for a name in mixed case.
    if not isinstance(value, str) or not re.fullmatch(r"[A-Z_][A-Z0-9_]*", value):
        raise BadValue('must name the variable that holds the key, as in "MY_LLM_KEY"')
    return value


def _seconds(value: object) -> float:
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    if not is_number or not 0 < amount(value) <= _MAX_TIMEOUT_S:
        raise BadValue(f"must be a number of seconds above 0 and up to {_MAX_TIMEOUT_S}")
    return amount(value)


LLM_KEYS: dict[str, Key] = {
    "llm.enabled": option(switch, is_harmless=lambda is_on: not is_on),
    "llm.provider": option(_provider),
    "llm.model": option(_model),
    "llm.base_url": option(_url),
    "llm.api_key_env": option(_variable_name),
    "llm.timeout_seconds": option(_seconds),
    "llm.max_output_tokens": option(count),
    "llm.session_cap": option(amount),
    "llm.cycle_cap": option(amount),
    "llm.input_price": option(amount),
    "llm.output_price": option(amount),
}


# The keys of [publishing].


def stays_inside(path: str) -> bool:
    """Whether the path, as written, stays in the project. Its links are checked at each use."""
    return not os.path.isabs(path) and ".." not in path.split("/")


def _path(value: object, placeholders: tuple[str, ...] = (PROJECT,)) -> str:
    """Check a publishing path. `false` turns it off, and gives an empty string."""
    if value is False:
        return ""
    if not isinstance(value, str) or not value.isprintable():
        raise BadValue("must be a path in quotes, or false")
    rest = value
    for placeholder in placeholders:
        rest = rest.replace(placeholder, "name")
    if "{" in rest or "}" in rest:
        raise BadValue(f"may have only {' and '.join(placeholders)} in braces")
    return expanded(value)


def _file(value: object, placeholders: tuple[str, ...] = (PROJECT,)) -> str:
    path = _path(value, placeholders)
    if path and not path.lower().endswith(MARKDOWN_SUFFIXES):
        raise BadValue('must name a Markdown file, as in "docs/LEARNINGS.md"')
    return path


def _agent_file(value: object) -> str:
    path = _file(value, (PROJECT, AGENT))
    if path and AGENT not in path:
        raise BadValue(f'must have {AGENT} in it, as in "agents/{AGENT}/LEARNINGS.md"')
    return path


PUBLISHING_KEYS: dict[str, Key] = {
    "publishing.enabled": option(switch, is_harmless=lambda is_on: not is_on),
    "publishing.wiki_dir": option(_path, is_harmless=stays_inside),
    "publishing.project_file": option(_file, is_harmless=stays_inside),
    "publishing.agent_file": option(_agent_file, is_harmless=stays_inside),
    "publishing.max_lessons": option(count),
}


def _folder_or_none(value: object) -> str:
    if not isinstance(value, str) or not value.isprintable():
        raise BadValue("must be a folder's path, in quotes")
    return expanded(value)


# The other keys.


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


def _retention(value: object) -> int:
    # A week's learnings are counted one by one, for a pattern's windows.
    if isinstance(value, bool) or not isinstance(value, int) or not 7 <= value < _LARGEST:
        raise BadValue("must be a whole number of days from 7 up, without quotes")
    return value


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
    "sharing.approved_only": Key("approved_only", switch, False, is_harmless=bool),
    # Only the global file's value counts.
    "sharing.trust_lessons": Key("trusts_lessons", switch, False),
    "briefing.enabled": option(switch, is_harmless=lambda is_on: not is_on),
    "thresholds.session_cost": option(amount),
    "thresholds.agent_hourly_cost": option(amount),
    "thresholds.repeated_calls": option(count),
    "thresholds.unmatched_days": option(count),
    "retention.days": option(_retention),
    **FLEET_KEYS,
    **PUBLISHING_KEYS,
    **LLM_KEYS,
}
SECTIONS = {name[:at] for name in KEYS for at, char in enumerate(name) if char == "."}
