"""A person's rules about commands, as verdicts. `lessons.rules` matches commands against them."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable

from sqlalchemy import Connection

from oncebitten.core.digest import short_id
from oncebitten.core.errors import InputError
from oncebitten.core.failure import is_placeholder
from oncebitten.core.shell import split
from oncebitten.core.text import clean, shorten
from oncebitten.redact.placeholders import HIDDEN, hide_placeholders
from oncebitten.store import verdicts
from oncebitten.store.verdicts import Verdict

#: A hint has 600 characters for both, and for the words around them.
MAX_PATTERN_CHARS, MAX_SAY_CHARS = 120, 400
#: In one project, and again for all. The guard tries each on every command.
MAX_RULES = 100
_STARS = re.compile(f"[*{HIDDEN}]+")


def rule_id(pattern: str) -> str:
    return short_id("rule", pattern)


def as_rule(one: Verdict) -> dict[str, str]:
    return {"id": one.target, "pattern": one.command, "say": one.text}


def as_verdict(project_id: int, pattern: str, say: str, at: float) -> Verdict:
    return Verdict("rule", project_id, rule_id(pattern), created_at=at, text=say, command=pattern)


def by_project(connection: Connection) -> dict[int, list[Verdict]]:
    """Oldest first. Those for every project are under `NO_PROJECT`."""
    found: dict[int, list[Verdict]] = {}
    for one in sorted(verdicts.find(connection, "rule"), key=lambda one: (one.at, one.command)):
        found.setdefault(one.project_id, []).append(one)
    return found


def add(connection: Connection, given: Iterable[Verdict], *, overwrite: bool = True) -> int:
    """Give how many are new. Raises InputError at too many, so that the transaction stores none."""
    before = by_project(connection)
    verdicts.save(connection, given, overwrite=overwrite)
    after = by_project(connection)
    # Joined projects may have more between them.
    if any(len(some) > max(MAX_RULES, len(before.get(n, ()))) for n, some in after.items()):
        raise InputError(
            f"there is room for {MAX_RULES} rules in a project, and as many global ones.\n"
            "Nothing was changed. Cover several with one `*`, or use `oncebitten rule remove`."
        )
    return sum(map(len, after.values())) - sum(map(len, before.values()))


def one_line(text: str) -> str:
    return " ".join(clean(text).split())


def without_secrets(one: Verdict, redact: Callable[[str], str]) -> Verdict:
    """A star takes the place of a secret in the pattern, which so goes on matching."""
    pattern = _STARS.sub("*", hide_placeholders(redact(one_line(one.command))))
    say = shorten(redact(one_line(one.text)), MAX_SAY_CHARS)
    return as_verdict(one.project_id, pattern, say, one.at)


def fault_of(pattern: str, say: str) -> str:
    """Why this can't be a rule, and on a second line what to do. Empty if it can."""
    for name, text, most in (("pattern", pattern, MAX_PATTERN_CHARS), ("text", say, MAX_SAY_CHARS)):
        if len(text) > most:
            return f"the {name} has {len(text):,} characters, and may have {most}.\nShorten it."
    if not pattern.strip("*? "):
        return "the pattern names no command.\nGive one, as in 'npm install*'."
    if not say or is_placeholder(say):
        return "the rule says nothing.\nGive --say what an agent should do instead."
    if [part.text.strip() for part in split(pattern)] != [pattern]:
        return (
            "the pattern is not one command, and each part of a chain is matched by itself.\n"
            "Give the one part that is at fault, without `&&`, `||`, `;` or a comment."
        )
    return ""
