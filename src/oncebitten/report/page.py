"""Fill the templates with a survey."""

from __future__ import annotations

import base64
import hashlib
from collections import Counter
from collections.abc import Sequence
from importlib import resources

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from oncebitten import __version__
from oncebitten.browse import phrases
from oncebitten.browse.cures import TERMINAL
from oncebitten.core.pattern import Pattern
from oncebitten.core.text import clean, shorten
from oncebitten.report import chart, commands
from oncebitten.report.lesson_rows import MAX_PATTERNS
from oncebitten.report.next_steps import next_steps
from oncebitten.report.stops import STOP_DAYS
from oncebitten.report.survey import INCIDENT_DAYS, Survey
from oncebitten.report.timeline import kind_of, name_of

_MATRIX_AGENTS = 8


class Filters:
    """The menus above the rows. A row names each value by a number, so no name has to be parsed."""

    def __init__(self, survey: Survey) -> None:
        rows = [(one.patterns, one.project_ids) for one in survey.lessons.rows]
        rows += [([one.pattern], [one.project_id]) for one in survey.entries.values()]
        found = [self._values(patterns) for patterns, _ in rows]
        self._numbers = {
            name: {value: n for n, value in enumerate(sorted({v for f in found for v in f[name]}))}
            for name in ("kind", "status", "agent")
        }
        labels = {n: survey.projects[n].label for _, ids in rows for n in ids}
        #: For each menu, its numbers and labels.
        self.menus = {"project": sorted(labels.items(), key=lambda one: one[1].casefold())} | {
            name: [(number, value) for value, number in numbers.items()]
            for name, numbers in self._numbers.items()
        }

    def keys(self, patterns: Sequence[Pattern], project_ids: Sequence[int]) -> dict[str, str]:
        """A row's attributes."""
        numbers = {
            name: sorted(self._numbers[name][value] for value in values)
            for name, values in self._values(patterns).items()
        } | {"project": list(project_ids)}
        return {f"data-{name}": " ".join(map(str, some)) for name, some in numbers.items()}

    @staticmethod
    def _values(patterns: Sequence[Pattern]) -> dict[str, set[str]]:
        return {
            "kind": {name_of(kind_of(one)) for one in patterns},
            "status": {patterns[0].status},
            "agent": {agent for one in patterns for agent in one.agents},
        }


def render(survey: Survey) -> str:
    templates = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        finalize=_without_controls,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["shorten"] = shorten
    style, script = _asset("page.css"), _asset("page.js")
    by_agent: Counter[str] = Counter()
    for sessions in survey.sessions_by_agent.values():
        by_agent.update(sessions)
    templates.globals.update(
        survey=survey,
        words=phrases,
        chart=chart,
        commands=commands,
        filters=Filters(survey),
        steps=next_steps(survey),
        kind_name=lambda pattern: name_of(kind_of(pattern)),
        terminal=TERMINAL,
        version=__version__,
        incident_days=INCIDENT_DAYS,
        stop_days=STOP_DAYS,
        max_patterns=MAX_PATTERNS,
        matrix_agents=[agent for agent, _ in by_agent.most_common(_MATRIX_AGENTS)],
        agent_total=len(by_agent),
    )
    policy = (
        f"default-src 'none'; style-src {_allowing(style)}; script-src {_allowing(script)}; "
        "img-src data:; base-uri 'none'; form-action 'none'"
    )
    page = templates.get_template("page.html")
    return page.render(style=style, script=script, policy=Markup(policy))


def _without_controls(value: object) -> object:
    """Strip control characters: a bidi override in a stored name could disguise a fix."""
    return clean(value) if type(value) is str else value


def _asset(name: str) -> Markup:
    return Markup((resources.files(__package__) / "templates" / name).read_text("utf-8"))


def _allowing(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
