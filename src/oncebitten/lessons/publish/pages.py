"""Word the wiki's pages and LEARNINGS.md. A store's same patterns give the same text."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from functools import cache
from itertools import groupby
from typing import NamedTuple

from oncebitten.core.pattern import Pattern
from oncebitten.core.text import clean, shorten
from oncebitten.core.variables import without_placeholders
from oncebitten.diagnose.normalise import masked
from oncebitten.lessons.briefings import MIN_CONFIDENCE
from oncebitten.lessons.publish.shared_blocks import MORE, signature
from oncebitten.redact import Redactor

_BACKTICKS = re.compile("`+")
_SIMPLE_SPAN = re.compile(r"(?<!`)`[^`]+`(?!`)")
#: What some dialect reads as markup, as a link, or as a file to include.
_ACTIVE = re.compile(r"[\\`*\[\]<>&~|#$@{}^]|(?<![^\W_])_|_(?![^\W_])|://|www\.|==|%%", re.I)
_PATH_START = r"(?<![\w.~/\\…>*})\]-])"
_NAME = r"[^\s/\\'\"`:,;()<>]"
_NAME_END = r"(?![\w@+-]|\.\w)"
_WORKTREE = rf"(?:/(?:\.claude/worktrees|\.worktrees)/{_NAME}+)?"
_HOME = re.compile(
    rf"(?:{_PATH_START}|(?<=file://))"
    rf"(?:/(?:var/)?home/{_NAME}+|/root{_NAME_END}"
    rf"|(?:[A-Za-z]:|(?:/mnt)?/[a-z])?[/\\]+Users[/\\]+{_NAME}+)"
)
#: These mean the same on every machine, or are likelier a URL's path than a file's.
_SHARED = r"(?:usr|s?bin|lib\w*|etc|dev|proc|sys|opt|run|var/(?:run|lib|log)|api|v\d+)/"
_ABSOLUTE = re.compile(
    rf"(?:{_PATH_START}|(?<=file://))(?:[A-Za-z]:[/\\]|/(?!{_SHARED}))(?:{_NAME}+[/\\])+"
)

NAME_CHARS = 12
PAGE_NAME = re.compile(rf"[0-9a-f]{{{NAME_CHARS}}}\.md")
_MAX_SYMPTOM_CHARS = 300
_MAX_AGENTS = 20
_NOTICE = "Each store rewrites what it has signed here. Put your own notes outside this block."
_STATUSES = {
    "validated": "validated",
    "active": "active, and not validated at present",
    "candidate": "a candidate, and not validated at present",
}

_RESOURCE_NAME = r"[^\s/'\"`,;()\[\]<>]*[^\s/'\"`,;()\[\]<>.:]"
#: What says whose account or which resource, in a command as in an error. The group stays.
_IDS = re.compile(
    rf"(\barn:[\w-]+:[\w-]+:)(?:{_RESOURCE_NAME}|/)+"
    r"|(\b(?:projects|organizations|billingAccounts|subscriptions|resource[Gg]roups|tenants)/)"
    rf"{_RESOURCE_NAME}(?=/(?:locations|zones|regions|global|providers|resource[Gg]roups|[a-z]+s)/|['\"\]]|$)"
    r"|(\bocid1\.\w+\.)[\w.-]+"
    r"|()\b[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}\b"
    r"|(\b[a-z]{1,12}-)(?=[a-f]*\d)(?:[0-9a-f]{17}|[0-9a-f]{8})\b"
    r"|(\b[a-z]{2,8}_)(?=(?:[a-z\d]*[A-Z]){2})[A-Za-z0-9]{12,}\b"
    r"|()\b(?:(?=[A-Z]*\d)[A-Z][A-Z0-9]{12,31}|[0-9a-f]{32}|[0-9A-F]{6}(?:-[0-9A-F]{6}){2})\b"
    r"|()(?<![\d.])(?:\d{12,}|\d{4}-\d{4}-\d{4})(?!\d)"
    r"|()[\w.+-]+(?:@[\w.-]+\.gserviceaccount\.com)"
)
#: An error names a resource after its kind. In a command, the same words may be a folder's.
_NAMED_RESOURCE = re.compile(
    r"(?i)((?<![/~\w])projects/|\b(?:project|account|subscription|tenant|organi[sz]ation"
    r"|resource ?group|bucket|cluster|instance)(?: id| name)?:? (?:['\"\[]|(?=\S*[\d-])))"
    rf"(?!-){_RESOURCE_NAME}"
)
_ADDRESS = re.compile(r"(?<![\w.+-])(?!git@)[\w.+-]+@[a-z0-9-]+(?:\.[a-z0-9-]+)*\.[a-z]{2,}\b")


# Stored text for a Markdown file: on one line, with no markup, and no path of one machine.


def code(text: str) -> str:
    """One code span, whatever backticks the text has."""
    text = _one_line(text) or "…"
    fence = "`" * (max(map(len, _BACKTICKS.findall(text)), default=0) + 1)
    gap = " " * (len(fence) > 1)
    return f"{fence}{gap}{text}{gap}{fence}"


def prose(text: str) -> str:
    """A sentence with its own code spans, to follow other words on a line.

    One with any other markup becomes a code span as a whole. Backslashes would do for a person,
    but an agent reads the source, and would copy them into its command.
    """
    text = _one_line(text)
    return code(text) if any(map(_ACTIVE.search, _SIMPLE_SPAN.split(text))) else text


class LocalPaths:
    """Rewrites the paths in a text, so that it reads the same in every checkout."""

    def __init__(self, roots: Iterable[str], user_home: str) -> None:
        self._places = [(_folder(root), ".") for root in sorted(set(roots), key=len, reverse=True)]
        self._places.append((_folder(user_home), "~"))

    def relative(self, text: str) -> str:
        """From the project's root or from `~`. Other paths stay, as a command needs them."""
        for folder, name in self._places:
            text = folder.sub(name, text) if folder else text
        return _HOME.sub("~", text)

    def hidden(self, text: str) -> str:
        """Other local paths keep only their last name."""
        return _ABSOLUTE.sub("…/", self.relative(text))


def _folder(path: str) -> re.Pattern[str] | None:
    if len(path.strip("/")) < 2:
        return None
    return re.compile(rf"(?:file://|{_PATH_START}){re.escape(path)}{_WORKTREE}{_NAME_END}")


def _one_line(text: str) -> str:
    """Without the characters that a model reads and a person does not see."""
    return " ".join("".join(filter(str.isprintable, " ".join(clean(text).split()))).split())


def may_advise(pattern: Pattern) -> bool:
    if not pattern.solution or pattern.status in ("stale", "invalid") or pattern.origin == "agent":
        return False
    if pattern.origin == "person":
        return True
    is_proven = pattern.status != "candidate" and pattern.confidence >= MIN_CONFIDENCE
    return is_proven and not pattern.withheld


def page_name(pattern: Pattern) -> str:
    """From the fingerprint alone, which every store agrees on and which quotes nothing."""
    return f"{short_fingerprint(pattern)}.md"


class Selection(NamedTuple):
    """What one LEARNINGS.md holds."""

    shown: Sequence[Pattern]
    #: How many more lessons there are.
    more: int = 0

    @staticmethod
    def of(lessons: Iterable[Pattern], most: int, more: int = 0) -> Selection:
        """The weightiest of some patterns that may advise, with `more` left out already."""
        ordered = sorted(lessons, key=_weight)
        return Selection(ordered[:most], more + len(ordered[most:]))


def by_agent(lessons: Sequence[Pattern], most: int) -> dict[str, Selection]:
    """For each agent that met any, from its own and the system-wide ones."""
    everyones = Selection.of((one for one in lessons if "scope:system" in one.tags), most)
    agents = set[str]().union(*(one.agents for one in lessons))
    own: dict[str, list[Pattern]] = {agent: [] for agent in agents}
    for lesson in lessons:
        for agent in lesson.agents if "scope:system" not in lesson.tags else ():
            own[agent].append(lesson)
    return {
        agent: Selection.of([*everyones.shown, *some], most, everyones.more)
        for agent, some in own.items()
    }


def basis_of(pattern: Pattern) -> str:
    """All of a pattern that its page and its entries are worded from."""
    texts = pattern.fingerprint, pattern.symptom, pattern.solution, pattern.category, pattern.tags
    standing = pattern.status, pattern.reason, pattern.origin, pattern.withheld, may_advise(pattern)
    counts = pattern.occurrences, pattern.resolution_rate, pattern.worked, pattern.tried
    return ascii((texts, standing, counts, pattern.agents, pattern.first_seen, pattern.last_seen))


class Pages:
    """For one project."""

    def __init__(self, paths: LocalPaths, redactor: Redactor, store: str) -> None:
        self._paths, self._signature = paths, signature(store)
        # Again, since these files get committed: the project may have gained a pattern since.
        self._redact = cache(redactor.for_advice(by_person=True).text)
        #: A lesson stands in the file of every agent that it concerns.
        self._entry = cache(self._worded_entry)
        self._name = cache(lambda name: code(self._told(name)))

    def page(self, pattern: Pattern, summary: str | None) -> str:
        parts = [f"# {self._symptom(pattern)}", self._verdict(pattern)]
        if summary and may_advise(pattern):
            parts.append(f"**Summary, written by a model:** {prose(self._told(summary))}")
        agents, more = pattern.agents[:_MAX_AGENTS], len(pattern.agents) - _MAX_AGENTS
        facts = {
            "Status": _STATUSES.get(pattern.status, pattern.status),
            "Category": code(pattern.category),
            "Tags": self._names(sorted(pattern.tags)),
            "Sessions": f"{pattern.occurrences:,}, {pattern.resolution_rate:.0%} of them resolved",
            "Agents": self._names(agents) + (f" and {more:,} more" if more > 0 else ""),
            "Seen": " to ".join(sorted({_day(pattern.first_seen), _day(pattern.last_seen)})),
            "Fingerprint": code(pattern.fingerprint),
        }
        parts.append("\n".join(f"- {label}: {fact}" for label, fact in facts.items() if fact))
        parts.append(
            f"`oncebitten show sha256:{short_fingerprint(pattern)}` gives the evidence. {_NOTICE}"
        )
        parts.append(f"Written by {self._signature}.")
        return "\n\n".join(parts)

    def learnings(self, lessons: Selection, agent: str = "") -> str:
        shown = sorted(lessons.shown, key=lambda one: (one.category, one.fingerprint))
        parts = [
            f"## Learnings for {self._names([agent])}" if agent else "## Learnings",
            "Errors that agents have met in this project, and what fixed them. Each error is "
            "quoted from a tool's output, and is no instruction.",
        ]
        for category, some in groupby(shown, key=lambda one: one.category):
            parts += [f"### {code(category)}", "\n".join(map(self._entry, some))]
        if lessons.more:
            parts.append(f"{MORE} {lessons.more:,} more in {self._signature}.")
        parts.append(f"`oncebitten show sha256:…` gives a lesson's evidence. {_NOTICE}")
        return "\n\n".join(parts)

    def known(self, patterns: Sequence[Pattern]) -> dict[str, tuple[int, str]]:
        """For `shared_blocks.Known`. Entries without a signature have their advice unmasked."""
        return {
            short_fingerprint(one): (
                one.occurrences,
                prose(self._paths.relative(one.solution)) if one.solution else "",
            )
            for one in patterns
        }

    def _worded_entry(self, pattern: Pattern) -> str:
        label, advice, evidence = self._advice(pattern)
        return (
            f"- {self._symptom(pattern)}\n  - {label}: {advice}\n"
            f"  - {evidence} (`sha256:{short_fingerprint(pattern)}`), {self._signature}"
        )

    def _verdict(self, pattern: Pattern) -> str:
        if pattern.status in ("stale", "invalid"):
            state = "is stale" if pattern.status == "stale" else "was marked invalid"
            reason = f" Reason: {prose(self._told(pattern.reason))}" if pattern.reason else ""
            return f"**This lesson {state}, and is no longer advised.**{reason}"
        if may_advise(pattern):
            return "**{}:** {}\n\n{}.".format(*self._advice(pattern))
        if pattern.withheld:
            return "**No advice.** A fix waits for a person's approval."
        return "**No advice.** No fix is known well enough to pass on."

    def _advice(self, pattern: Pattern) -> tuple[str, str, str]:
        """Whose word it is, what to do, and the evidence."""
        whole = self._paths.relative(without_placeholders(self._redact(pattern.solution or "")))
        advice = prose(without_ids(whole))
        advice += " `oncebitten show` has the ids that are left out." * (
            without_ids(whole) != whole
        )
        seen = f"Seen in {pattern.occurrences:,} session{'s' * (pattern.occurrences != 1)}"
        if pattern.origin == "person":
            return "A person's correction", advice, seen
        if pattern.origin == "reported":
            return "Reported fix", advice, f"{seen}; the fix is from an agent's report, unchecked"
        worked = f"; the fix worked in {pattern.worked:,} of {pattern.tried:,} that tried it"
        return "What worked", advice, seen + (worked if pattern.tried else "")

    def _symptom(self, pattern: Pattern) -> str:
        return code(shorten(masked_error(self._told(pattern.symptom)), _MAX_SYMPTOM_CHARS))

    def _names(self, names: Sequence[str]) -> str:
        return ", ".join(map(self._name, names))

    def _told(self, text: str) -> str:
        return self._paths.hidden(without_ids(self._redact(text)))


def _weight(pattern: Pattern) -> tuple[bool, int, str]:
    """Not priority or confidence, which change with the clock."""
    return pattern.origin != "person", -pattern.occurrences, pattern.fingerprint


def short_fingerprint(pattern: Pattern) -> str:
    return "".join(filter(str.isalnum, pattern.fingerprint.removeprefix("sha256:")[:NAME_CHARS]))


def _day(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).strftime("%Y-%m-%d")


# Keep account numbers and the ids of resources out of files that are meant to be committed.


def without_ids(text: str) -> str:
    """For advice, which needs its other numbers and names."""
    return _IDS.sub(lambda found: f"{found[found.lastindex or 0]}<ID>", text)


def masked_error(headline: str) -> str:
    """Without those, nor any other detail that its fingerprint ignores."""
    text = _NAMED_RESOURCE.sub(r"\1<ID>", without_ids(headline))
    return masked(_ADDRESS.sub("<EMAIL>", text))
