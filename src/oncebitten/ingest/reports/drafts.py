"""Make a report ready to be stored: read it, find its project, redact it and diagnose it."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from oncebitten import config
from oncebitten.clients import transcripts
from oncebitten.config.origin import agent_name
from oncebitten.core.documents import UnreadableError
from oncebitten.core.errors import InputError
from oncebitten.core.failure import Failure
from oncebitten.core.files import home_folder
from oncebitten.core.pattern import DAY_S
from oncebitten.core.project import Project
from oncebitten.core.session import Completion, Report, Session, Thresholds
from oncebitten.core.settings import Settings
from oncebitten.core.skipped import Skipped
from oncebitten.core.text import clean, composed
from oncebitten.fixes import reported
from oncebitten.ingest.reports import fields
from oncebitten.ingest.transcripts.reader import ReadSession, read_sessions
from oncebitten.redact import DEFAULT, Redactor
from oncebitten.redact.scan import Scan, Span
from oncebitten.store import projects
from oncebitten.store.captures.folders import on_this_machine, project_named

_NO_AGENT = "unknown"
#: The project of what is sent from elsewhere and names none.
NO_PROJECT = "unknown"

_MAX_KEPT_CHARS = 500
_MAX_KEPT = 2000


@dataclass(slots=True)
class Draft:
    """Its texts are redacted, but for `report` and `named`."""

    report: Report
    agent: str
    project: Project
    session: Session
    #: As `StoredSession.reported`.
    given: tuple[str, ...]
    failures: list[Failure]
    thresholds: Thresholds
    warnings: list[str]
    #: Stored in place of a transcript's path.
    label: str
    #: The session that it names. Not redacted, since an id may look like a secret; never stored.
    named: str
    #: Whether its project was given by its name, and not by a place.
    is_by_name: bool = False
    transcript: str = ""
    transcript_stamp: str = ""
    #: The sessions of its transcript, its own first.
    read: list[ReadSession] = field(default_factory=list)


class Drafter:
    """For one batch. It looks each project and its settings up once."""

    def __init__(
        self,
        known: dict[int, Project],
        heads: dict[int, int],
        project: Project | None,
        now: float,
        *,
        is_local: bool,
        sole_agent: str | None = None,
    ) -> None:
        self._known, self._chosen, self._now, self._is_local = known, project, now, is_local
        self._here = project_named(None if is_local else NO_PROJECT)
        self._heads, self._sole_agent = heads, sole_agent
        self._projects: dict[str, Project] = {}
        self._rules: dict[tuple[str, str], tuple[Settings, Redactor]] = {}

    def draft(self, report: Report) -> Draft:
        """Raises UnreadableError, or InputError for a mistake in its project's config."""
        said = fields.parse(report.content)
        if self._sole_agent and _agent_of(said, report) != self._sole_agent:
            raise UnreadableError(f"it names another agent, and the token is {self._sole_agent}'s")
        named = reported.safe_name(said.text("project"), DEFAULT)
        chosen = project_named(named) if named else self._chosen
        project = self._resolved(chosen or self._here)
        settings, redactor = self._rules_of(project, report)
        if not settings.enabled:
            raise UnreadableError("capture is turned off in its project")
        if project.key.startswith("name:"):
            project = project_named(reported.safe_name(project.name, redactor))
        at = min(report.modified_at or self._now, self._now)
        session, given = reported.session_of(said, redactor, at)
        at = session.ended_at or at
        if at > self._now + DAY_S:
            said.warnings.append("finished_at is in the future")
        agent = reported.safe_name(composed(_agent_of(said, report)), redactor)
        draft = Draft(
            report,
            agent or agent_name(session.client) or _NO_AGENT,
            project,
            session,
            (*given, *["agent"] * bool(agent), *["project"] * bool(chosen)),
            reported.failures_of(said.errors, redactor, settings.ignores, at),
            Thresholds.of(settings),
            said.warnings,
            self._label(report, redactor),
            clean(said.text("session_id")),
            is_by_name=bool(
                chosen and not projects.firmness(chosen) and is_alike(project.name, chosen.name)
            ),
        )
        if name := said.text("transcript"):
            self._read_transcript(draft, name)
        if not (draft.read or session.id):
            if not agent:
                said.warnings.append(f"it gives no agent, so it was stored as {draft.agent}'s")
            if not chosen:
                said.warnings.append(f"it gives no project, so it was stored in {project.name}")
        return draft

    def _resolved(self, project: Project) -> Project:
        if project.key not in self._projects:
            wanted = project
            if project.key.startswith("name:"):
                names = [one.name for one in (*self._known.values(), *self._projects.values())]
                alike = (one for one in (*names, self._here.name) if is_alike(one, project.name))
                wanted = (
                    project if project.name in names else project_named(next(alike, project.name))
                )
            try:
                project_id = projects.find_among(self._known, wanted, self._heads, to_store=True)
            except InputError:
                raise UnreadableError(
                    "several projects have the name that it gives; give the remote or the "
                    "folder of one as its `project`"
                ) from None
            if self._is_local:
                wanted = on_this_machine(wanted, self._here)
            self._projects[project.key] = wanted if project_id is None else self._known[project_id]
        return self._projects[project.key]

    def _rules_of(self, project: Project, report: Report) -> tuple[Settings, Redactor]:
        # A stored project's root, too, may have come from another host.
        place = (os.path.dirname(report.path), project.root) if self._is_local else ("", "")
        if place not in self._rules:
            root = place[1] if os.path.isabs(place[1]) and os.path.isdir(place[1]) else ""
            settings = config.load_at(place[0], root, home_folder())
            self._rules[place] = settings, redactor_of(settings)
        return self._rules[place]

    def _label(self, report: Report, redactor: Redactor) -> str:
        if self._is_local and report.path:
            return redactor.text(report.path)
        name = report.path or "/".join(filter(None, (report.agent, report.name)))
        return reported.safe_name(name, redactor) or "(a report)"

    def _read_transcript(self, draft: Draft, name: str) -> None:
        if not (self._is_local and draft.report.path):
            draft.warnings.append("transcript was not read, since the report is no file here")
            return
        path = Path(
            os.path.normpath(Path(draft.report.path).parent / os.path.expanduser(clean(name)))
        )
        draft.transcript, draft.transcript_stamp = DEFAULT.text(str(path)), transcripts.stamp(path)
        if not os.path.isfile(path):
            draft.warnings.append("transcript names no file; it is read when it appears")
            return
        items = list(read_sessions(path, self._now, draft.named, draft.project.root))
        draft.warnings += [f"transcript: {one.reason}" for one in items if isinstance(one, Skipped)]
        read = [one for one in items if isinstance(one, ReadSession)]
        own = (
            [one for one in read if one.analysis.session.id == draft.named]
            or [one for one in read if not one.analysis.session.parent_id]
            or read
        )
        if len(own) > 1:
            draft.warnings.append("transcript holds several sessions; name one as session_id")
        elif own:
            draft.read = own + [one for one in read if _is_child(one, own[0])]


def _agent_of(said: Completion, report: Report) -> str:
    named = said.text("agent")
    return report.agent if not named or is_alike(named, report.agent) else named


def is_alike(one: str, other: str) -> bool:
    return one.casefold() == other.casefold()


def _is_child(one: ReadSession, parent: ReadSession) -> bool:
    return one.analysis.session.parent_id == parent.analysis.session.id


# A redactor for thousands of short texts. It caches those that hold no secret.


def redactor_of(settings: Settings) -> Redactor:
    """Return one shared redactor per set of rules, since diagnoses are cached by redactor."""
    lists = tuple(settings.custom_patterns), tuple(settings.keep_env)
    return _kept_redactor(*lists, settings.keep_harmless_values)


class BulkRedactor(Redactor):
    def __init__(
        self,
        custom_patterns: Sequence[str] = (),
        keep_env: Sequence[str] = (),
        keep_harmless_values: bool = True,
    ) -> None:
        super().__init__(custom_patterns, keep_env, keep_harmless_values)
        #: A report's command and error are each looked at beside several other texts.
        self._innocent: set[tuple[str, bool]] = set()

    def _apply_rules(self, scan: Scan) -> list[Span]:
        key = scan.written, scan.is_command
        if key in self._innocent:
            return []
        spans = super()._apply_rules(scan)
        if not spans and len(scan.written) <= _MAX_KEPT_CHARS:
            if len(self._innocent) >= _MAX_KEPT:
                self._innocent.clear()
            self._innocent.add(key)
        return spans


_kept_redactor = lru_cache(maxsize=64)(BulkRedactor)
