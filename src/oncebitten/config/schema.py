"""Every key that a config file may hold. docs/reference/settings.md is made from this."""

from __future__ import annotations

import os
import re
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

_LARGEST = 10**9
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
    #: Checks what the file gave, and returns it as plain data. Raises BadValue.
    read: Callable[[object], Any]
    #: For the reference, in Markdown.
    meaning: str
    #: The name of its value once the files are merged. Empty for a key that is read through
    #: `Settings.section`, whose reader has the default.
    field: str = ""
    default: object = None
    #: The project's list is added to the global one, and does not replace it.
    adds_up: bool = False
    #: Whether a file that is not trusted may give this value.
    is_harmless: Callable[[Any], bool] = lambda _: False


def _is_off(is_on: bool) -> bool:
    return not is_on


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
    "fleet.agent_stream": Key(_key_by_agent, "The Redis stream of each agent's tasks"),
    "fleet.system_stream": Key(_key, "The stream of work that comes into the system"),
    "fleet.graph_key": Key(_key_by_agent, "The sorted set of the agents that one has triggered"),
    "fleet.dead_letter_stream": Key(_key_by_agent, "The stream of tasks that were given up"),
    "fleet.group": Key(_key, "The consumer group of `dispatch`"),
    "fleet.escalation_stream": Key(_name, "A stream to which alerts go"),
    "fleet.webhook_url": Key(_address, "An address to which alerts are posted. Never printed"),
    "fleet.monitoring_agents": Key(_names, "Agents that may not trigger each other"),
    "thresholds.daily_cost": Key(
        amount, "Above this many dollars in any 24 hours, only critical work may start"
    ),
    "thresholds.agent_stream_length": Key(count, "The most entries in an agent's stream"),
    "thresholds.system_stream_length": Key(
        count, "The most entries in the system's stream, and in the escalation stream"
    ),
    "thresholds.consumer_lag": Key(count, "The most entries that may wait for a consumer group"),
    "thresholds.max_replicas": Key(count, "The most replicas that a finding suggests"),
    "thresholds.loop_window_minutes": Key(count, "Triggers this close together may make a loop"),
    "thresholds.hook_depth": Key(count, "A chain of triggers this deep is too deep"),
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
    "llm.provider": Key(_provider, 'Turns it on. `"openai"` is any OpenAI-compatible endpoint'),
    "llm.enabled": Key(switch, "`false` turns it off, as for one project", is_harmless=_is_off),
    "llm.model": Key(_model, 'The default is for `"anthropic"`. With `"openai"`, name one'),
    "llm.base_url": Key(
        _url,
        "By default the vendor's. `ANTHROPIC_BASE_URL` and `OPENAI_BASE_URL` don't change it, "
        "and no redirect is followed",
    ),
    "llm.api_key_env": Key(
        _variable_name,
        "The variable that holds the key. While the default one is unset, the vendor's own host "
        "gets `ANTHROPIC_API_KEY` or `OPENAI_API_KEY`, and any other host gets no key",
    ),
    "llm.timeout_seconds": Key(_seconds, "For a whole call"),
    "llm.max_output_tokens": Key(count, "Raise it for a model that reasons before it answers"),
    "llm.session_cap": Key(amount, "Dollars for one session, over all its turns"),
    "llm.cycle_cap": Key(amount, "Dollars for all summaries within six hours"),
    "llm.input_price": Key(
        amount, "Dollars for a million tokens, in place of the list price that genai-prices has"
    ),
    "llm.output_price": Key(amount, "The same for output. Give both prices or neither"),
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
    "publishing.enabled": Key(switch, "With `false`, no file is written", is_harmless=_is_off),
    "publishing.project_file": Key(
        _file,
        "Has the lessons that may be served. Name `AGENTS.md` to put them in a file that your "
        "agent already reads",
        is_harmless=stays_inside,
    ),
    "publishing.agent_file": Key(
        _agent_file,
        "Has those for errors that the agent has met, and those tagged `scope:system`. "
        "The path must hold `{agent}`",
        is_harmless=stays_inside,
    ),
    "publishing.wiki_dir": Key(
        _path, "Has a page for each validated pattern", is_harmless=stays_inside
    ),
    "publishing.max_lessons": Key(
        count, "The most that one store puts in a file. Corrections come first, then the most seen"
    ),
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
    "learnings.enabled": Key(
        switch,
        "With `false`, the hook captures and writes nothing",
        field="enabled",
        default=True,
        is_harmless=_is_off,
    ),
    "learnings.project_dir": Key(
        _folder_or_none,
        'The captures of a project that has run `init`, from its root. `""` sends them to '
        "`global_dir`",
        field="project_dir",
        default=".oncebitten/learnings",
        # Where it leads is checked once it is resolved.
        is_harmless=lambda _: True,
    ),
    # Even inside the repository it is not harmless: its lessons would be served everywhere.
    "learnings.global_dir": Key(
        _folder,
        "All other captures, from `ONCEBITTEN_HOME`",
        field="global_dir",
        default="learnings",
    ),
    "learnings.ignore.commands": Key(
        _globs,
        "Commands that are not captured. A glob must match the whole command, or the whole part "
        "that failed",
        field="ignore_globs",
        default=(),
        adds_up=True,
        is_harmless=bool,
    ),
    "learnings.redaction.enabled": Key(
        switch,
        "`false` drops `custom_patterns`. Built-in redaction can't be turned off",
        field="uses_custom_patterns",
        default=True,
        is_harmless=bool,
    ),
    "learnings.redaction.custom_patterns": Key(
        _expressions,
        "Your own secrets, in Python's syntax. The whole match is removed",
        field="custom_patterns",
        default=(),
        adds_up=True,
        is_harmless=bool,
    ),
    "learnings.redaction.keep_env": Key(
        _variable_names,
        "A capture loses the value of every `NAME=value`. These keep theirs, unless it looks "
        "like a secret",
        field="keep_env",
        default=(),
    ),
    "learnings.redaction.keep_harmless_values": Key(
        switch,
        "Advice keeps a value such as a small number, a mode or a path, since it is often the "
        "fix. With `false` it keeps none",
        field="keep_harmless_values",
        default=True,
        is_harmless=_is_off,
    ),
    "sharing.approved_only": Key(
        switch,
        "Agents get only what a person approved, wrote or committed. No project can turn off a "
        "global `true`",
        field="approved_only",
        default=False,
        is_harmless=bool,
    ),
    # Only the global file's value counts.
    "sharing.trust_lessons": Key(
        switch,
        "Every repository's shared lessons and rules are served without `trust`. Whoever can "
        "change a checkout can then advise your agent",
        field="trusts_lessons",
        default=False,
    ),
    "briefing.enabled": Key(
        switch, "With `false`, agents get hints but no briefing", is_harmless=_is_off
    ),
    "thresholds.session_cost": Key(
        amount, "A session that costs more dollars is `cost:burn`, and `dispatch` stops it"
    ),
    "thresholds.agent_hourly_cost": Key(
        amount, "An agent that spends more dollars in an hour is `cost:burn`"
    ),
    "thresholds.repeated_calls": Key(
        count, "The same call this often, without progress, is `loop:infinite`"
    ),
    "thresholds.unmatched_days": Key(
        count, "A pattern that nothing has matched for longer is stale"
    ),
    "retention.days": Key(_retention, "Repeats that are older are folded into sums"),
    **FLEET_KEYS,
    **PUBLISHING_KEYS,
    **LLM_KEYS,
}
#: Keys that a project's file can't set, even if it is trusted.
GLOBAL_ONLY = (*FLEET_KEYS, "sharing.trust_lessons")
SECTIONS = {name[:at] for name in KEYS for at, char in enumerate(name) if char == "."}
