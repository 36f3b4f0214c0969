"""Tell a new report from a copy, and from a new version, of one that has been read."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from sqlalchemy import Column, Connection, select

from oncebitten.core.digest import short_id
from oncebitten.core.identity import report_session_id
from oncebitten.ingest.reports.drafts import Draft
from oncebitten.store import claims
from oncebitten.store.database import in_batches, upsert
from oncebitten.store.schema import reports, session_starts, sessions
from oncebitten.store.sql import moment_in, rows_among

#: The `agent_key` of a report that gives no agent.
NO_AGENT = ""


# The completion reports that have been read, as rows.


class SeenReport(NamedTuple):
    """One content of a report, in one place. The keys are hashes."""

    place: str
    digest: str
    is_current: bool
    report_id: str
    session_id: str
    path: str
    stamp: str
    transcript: str
    transcript_stamp: str
    name_key: str
    agent_key: str
    task_key: str
    project_id: int | None
    finished_at: float | None


def versions_having(connection: Connection, column: str, values: Iterable[str]) -> list[SeenReport]:
    query = f"SELECT {', '.join(SeenReport._fields)} FROM reports WHERE {column} IN :among"
    return [
        SeenReport._make((place, digest, bool(is_current), *rest, end and moment_in(end)))
        for place, digest, is_current, *rest, end in rows_among(connection, query, values)
    ]


def save_versions(connection: Connection, seen: Sequence[SeenReport]) -> None:
    claims.require(connection, (one.report_id for one in seen))
    upsert(connection, reports, [one._asdict() for one in seen])


def choices_of_id(agent: str, name: str, project: str, seen: SeenReport) -> list[str]:
    """The ids that a report may get, in order: each is the fallback if the one before is taken."""
    first = report_session_id(agent, name)
    return [first, short_id(first, project), short_id(first, seen.place, seen.digest)]


def claims_on_session(client: str, name: str) -> list[str]:
    """What to claim for the session that a client calls `name`. The first is its family's too."""
    return [report_session_id("", "", name, one) for one in ("", client)] if name else []


class ReportRegister:
    """What is known of the reports in one batch. It is kept up to date as they are taken."""

    def __init__(
        self,
        connection: Connection,
        batch: Sequence[SeenReport],
        ids: Iterable[str],
        *,
        is_local: bool,
    ) -> None:
        self._is_local = is_local
        found = versions_having(connection, "place", (one.place for one in batch))
        found += versions_having(connection, "digest", (one.digest for one in batch))
        found += versions_having(connection, "report_id", [*ids, *(one.report_id for one in found)])
        self._rows: dict[tuple[str, str], SeenReport] = {}
        self._changed: dict[tuple[str, str], None] = {}
        self._keys: defaultdict[str, dict[tuple[str, str], None]] = defaultdict(dict)
        self._others: set[str] = set()
        for row in found:
            self._add(row)

    def keep_to(self, connection: Connection, agent: str) -> None:
        """From now on, ignore other agents' reports when looking for copies and versions."""
        session_ids = (row.session_id for row in self._rows.values())
        self._others = sessions_of_others(connection, session_ids, agent)

    def original_of(self, new: SeenReport) -> SeenReport | None:
        """The report of which this is a copy.

        None if it is a new version of the one in its place.
        """
        if self._previous_in_place(new):
            return None
        # With no task or end time to tell runs apart, only its name can.
        is_telling = new.task_key or new.finished_at
        for old in self._own_under(new.digest):
            is_same_agent = (
                NO_AGENT in (new.agent_key, old.agent_key) or new.agent_key == old.agent_key
            )
            is_same_name = is_telling or old.name_key == new.name_key
            if is_same_agent and is_same_name and _shares_project(old, new):
                return old
        return None

    def version_before(self, new: SeenReport, choices: Sequence[str]) -> SeenReport | None:
        if earlier := self._previous_in_place(new):
            return earlier
        for old in (one for choice in choices for one in self._own_under(choice) if one.is_current):
            if old.place == new.place and new.path:
                continue
            differences = _differences(old, new)
            is_same_run = new.finished_at is not None and new.finished_at == old.finished_at
            if old.path and new.path:
                is_next = not differences and (is_same_run or self._is_gone(old))
            else:
                is_next = differences < 2
            if is_next and _shares_project(old, new):
                return old
        return None

    def free_id(self, choices: Sequence[str]) -> str:
        return next((one for one in choices if not self._under(one)), choices[-1])

    def take(self, new: SeenReport) -> None:
        for old in self._under(new.place):
            if old.is_current and (new.path or old.report_id == new.report_id):
                self._add(old._replace(is_current=False), is_changed=True)
        self._add(new, is_changed=True)

    def save(self, connection: Connection, session_ids: Mapping[str, str]) -> None:
        """Store the changed rows. `session_ids` maps each report's id to its session's."""
        for report_id, session_id in session_ids.items():
            for row in self._under(report_id):
                self._add(row._replace(session_id=session_id), is_changed=True)
        save_versions(connection, [self._rows[key] for key in self._changed])

    def _previous_in_place(self, new: SeenReport) -> SeenReport | None:
        """The version last read from the same place, unless this is another run's report."""
        for old in self._own_under(new.place):
            if not (old.is_current and (new.path or _shares_project(old, new))):
                continue
            # A copy under another name that is then edited was a template.
            is_template = any(
                one.is_current and one.name_key != old.name_key and not self._is_gone(one)
                for one in self._under(old.report_id)
            )
            if _differences(old, new) < (1 if is_template else 2):
                return old
        return None

    def _is_gone(self, seen: SeenReport) -> bool:
        return self._is_local and bool(seen.path) and not os.path.lexists(seen.path)

    def _under(self, name: str) -> list[SeenReport]:
        """The rows whose place, digest or report id is `name`."""
        rows = (self._rows[key] for key in self._keys.get(name, ()))
        return [row for row in rows if name in (row.place, row.digest, row.report_id)]

    def _own_under(self, name: str) -> list[SeenReport]:
        return [row for row in self._under(name) if row.session_id not in self._others]

    def _add(self, row: SeenReport, *, is_changed: bool = False) -> None:
        key = row.place, row.digest
        self._rows[key] = row
        for name in (row.place, row.digest, row.report_id):
            self._keys[name][key] = None
        if is_changed:
            self._changed[key] = None


def _shares_project(old: SeenReport, new: SeenReport) -> bool:
    return None in (old.project_id, new.project_id) or old.project_id == new.project_id


def _differences(old: SeenReport, new: SeenReport) -> int:
    """Count the differences in task and end time; 2 means another run.

    Another task alone counts as 2, unless the report is a file whose end time is unchanged.
    """
    pairs = (old.task_key, new.task_key), (old.finished_at, new.finished_at)
    in_task, in_end = (bool(one and other) and one != other for one, other in pairs)
    is_same_end = bool(new.path and new.finished_at) and old.finished_at == new.finished_at
    return 2 if in_task and not is_same_end else in_task + in_end


# Which agent a session belongs to.


def sessions_of_others(connection: Connection, session_ids: Iterable[str], agent: str) -> set[str]:
    """The ids under which another agent has a session, or has been seen to start one."""
    columns = sessions.c.id, session_starts.c.session_id
    return _of_others(connection, columns, session_ids, agent)


def named_by_others(connection: Connection, names: Iterable[str], agent: str) -> set[str]:
    """The client session ids that another agent's session has, as its own or its parent's."""
    columns = sessions.c.client_session_id, sessions.c.parent_session_id
    return _of_others(connection, columns, names, agent)


def _of_others(
    connection: Connection, columns: Iterable[Column[str]], values: Iterable[str], agent: str
) -> set[str]:
    batches = list(in_batches(values))
    queries = (
        select(column).where(column.in_(batch), column.table.c.agent_name != agent)
        for column in columns
        for batch in batches
    )
    return {value for query in queries for value in connection.scalars(query)}


# Keep one agent from writing into another's session by giving its id.


def others_sessions(
    connection: Connection, named: Collection[tuple[str, str]], agent: str
) -> set[tuple[str, str]]:
    """The (client, session id) pairs in `named` that refer to another agent's session."""
    ids = {
        (client, name): {report_session_id("", "", name, one) for one in (client, "")}
        for client, name in named
    }
    taken = sessions_of_others(connection, (one for both in ids.values() for one in both), agent)
    names = named_by_others(connection, (name for _, name in named), agent)
    return {pair for pair, both in ids.items() if pair[1] in names or both & taken}


def leave_others_sessions(connection: Connection, drafts: Sequence[Draft], agent: str) -> None:
    """Drop each session id that is another agent's, with a warning.

    The report is not refused, or an agent could silence another by using its ids first.
    """
    named = {(one.session.client, one.named) for one in drafts if one.named}
    taken = others_sessions(connection, named, agent)
    for draft in drafts:
        if (draft.session.client, draft.named) in taken:
            draft.named, draft.session = "", replace(draft.session, id="")
            draft.warnings.append("session_id is that of another agent's session. It was left out")
