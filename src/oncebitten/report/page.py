"""Fill the templates with a survey."""

from __future__ import annotations

import base64
import hashlib
import shlex
from collections import Counter
from collections.abc import Iterable
from importlib import resources

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from oncebitten import __version__
from oncebitten.browse import phrases
from oncebitten.core.text import clean, shorten
from oncebitten.report import chart
from oncebitten.report.survey import INCIDENT_DAYS, Survey

_MATRIX_AGENTS = 8
_FILTER_AGENTS = 100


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
    patterns = [entry.pattern for entry in survey.entries.values()]
    by_agent: Counter[str] = Counter()
    for sessions in survey.sessions_by_agent.values():
        by_agent.update(sessions)
    templates.globals.update(
        survey=survey,
        words=phrases,
        chart=chart,
        version=__version__,
        incident_days=INCIDENT_DAYS,
        scope=f"--project {_quoted(survey.project)}" if survey.project else "--all",
        # A row names each of these by its place in the list, so no name has to be parsed.
        choices={
            "project": sorted({one.project for one in patterns}),
            "category": sorted({one.category for one in patterns}),
            "status": sorted({one.status for one in patterns}),
            "agent": _commonest(agent for one in patterns for agent in one.agents),
        },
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


def _quoted(name: str) -> str:
    """Quote a name for any shell, including fish, which reads a backslash in quotes.

    It is cleaned first, or removing an escape sequence could take a quote with it.
    """
    return shlex.quote(clean(name)).replace("\\", r"'\\'")


def _commonest(agents: Iterable[str]) -> list[str]:
    return sorted(agent for agent, _ in Counter(agents).most_common(_FILTER_AGENTS))


def _asset(name: str) -> Markup:
    return Markup((resources.files(__package__) / "templates" / name).read_text("utf-8"))


def _allowing(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
