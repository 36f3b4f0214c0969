"""The keys of [publishing]."""

from __future__ import annotations

import os

from oncebitten.config.keys import BadValue, Key, count, expanded, option, switch

MARKDOWN_SUFFIXES = (".md", ".markdown", ".mdc")
PROJECT, AGENT = "{project}", "{agent}"
DEFAULT_PATHS = {
    "wiki_dir": "wiki/docs/learnings/patterns",
    "project_file": "LEARNINGS.md",
    "agent_file": f"wiki/docs/learnings/agents/{AGENT}/LEARNINGS.md",
}
DEFAULT_MAX_LESSONS = 50


def stays_inside(path: str) -> bool:
    """As it is written. Where its links lead is checked each time that it is used."""
    return not os.path.isabs(path) and ".." not in path.split("/")


def _path(value: object, placeholders: tuple[str, ...] = (PROJECT,)) -> str:
    """Empty where it is turned off."""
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
