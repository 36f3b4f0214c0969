"""Find which of the server's projects, reports and sessions an upload tells of."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Connection

from oncebitten.model.project import Project
from oncebitten.pipeline.reports.recognising import NO_AGENT, Register
from oncebitten.pipeline.server.admitting import ON_HOST, Arrival, Sender
from oncebitten.recall.lookup import hosts_key
from oncebitten.store.rows import projects, reports
from oncebitten.store.rows.reports import SeenReport
from oncebitten.store.schema import projects as project_rows
from oncebitten.text.digest import short_id

_BLANK: dict[str, Any] = dict.fromkeys(
    ("report_id", "session_id", "stamp", "transcript", "transcript_stamp"), ""
)


@dataclass(slots=True)
class Placed:
    arrival: Arrival
    #: The id that its session has here.
    id: str
    #: Its reports' ids here, by the host's.
    report_ids: dict[str, str] = field(default_factory=dict)
    #: The sessions under which its reports were stored before.
    earlier: set[str] = field(default_factory=set)
    #: One of its reports gives another `finished_at` than before.
    is_redated: bool = False


def project_ids_of(
    connection: Connection, given: Mapping[str, Project], host: str
) -> dict[str, int]:
    """A path means nothing across hosts, so a project without a remote is its host's alone.

    It joins only one that the fleet knows by nothing but its name.
    """
    known = projects.all_projects(connection)
    by_key = {project.key: number for number, project in known.items()}
    found = {}
    for key, project in given.items():
        kind, named = project.key.partition(":")[0], f"name:{project.name}"
        if kind == "name" and project.key not in by_key:
            shared = (one for one in known.values() if not projects.is_a_hosts(one))
            alike = [one for one in shared if one.name == project.name]
            project = alike[0] if len(alike) == 1 else project
        elif kind not in ("remote", "name"):
            own = hosts_key(host, project.key)
            project = Project(named if named in by_key else own, project.name)
        if project.key not in by_key:
            by_key[project.key] = _add(connection, project)
            known[by_key[project.key]] = project
        found[key] = by_key[project.key]
    return found


def _add(connection: Connection, project: Project) -> int:
    if project.key.startswith("remote:"):
        return projects.ensure(connection, project)
    added = connection.execute(project_rows.insert().returning(project_rows.c.id), vars(project))
    return int(added.scalar_one())


def place(
    connection: Connection, arrivals: Sequence[Arrival], ids: Mapping[str, int], sender: Sender
) -> tuple[list[Placed], Register]:
    """A report's id comes from its agent and its name, which two hosts' reports may share.

    So each is recognised here as if it had been sent itself. The caller saves the register.
    """
    told = [_reports_of(one, ids, sender) for one in arrivals]
    batch = [row for found in told for rows in found.values() for row in rows]
    choices = (one for found in told for key, rows in found.items() for one in (key, rows[0].place))
    register = Register(connection, batch, choices, is_local=False)
    if sender.agent:
        register.keep_to(connection, sender.agent)
    sent = reports.having(connection, "place", (row.place for row in batch))
    sent_before = {row.place: row for row in sorted(sent, key=lambda row: row.is_current)}
    placed = []
    for arrival, found in zip(arrivals, told, strict=True):
        one, run = Placed(arrival, arrival.id), arrival.run
        is_nameless = run and run.is_report_only and not run.session.id
        for own_id, rows in found.items():
            free = [own_id, rows[0].place]
            before = (
                sent_before.get(rows[0].place)
                or next(filter(None, map(register.original_of, reversed(rows))), None)
                or register.version_before(rows[-1], free)
            )
            one.report_ids[own_id] = before.report_id if before else register.free_id(free)
            one.earlier |= {before.session_id} if before else set()
            one.is_redated |= before is not None and before.finished_at != rows[-1].finished_at
            if is_nameless:
                one.id = before.session_id if before else one.report_ids[own_id]
            for row in rows:
                register.take(row._replace(report_id=one.report_ids[own_id], session_id=one.id))
        one.earlier.discard(one.id)
        placed.append(one)
    return placed, register


def _reports_of(
    arrival: Arrival, project_ids: Mapping[str, int], sender: Sender
) -> dict[str, list[SeenReport]]:
    """Each content that each has had, the current one last."""
    found: dict[str, list[SeenReport]] = {}
    rows = arrival.rows.get("reports", []) if arrival.run else []
    for row in sorted(rows, key=lambda row: row["is_current"]):
        seen = SeenReport(
            **{name: row[name] for name in ("digest", "is_current", "name_key", "task_key")},
            **_BLANK,
            place=short_id("host", sender.host, row["report_id"]),
            path=ON_HOST,
            agent_key=short_id(arrival.agent) if row["agent_key"] or sender.agent else NO_AGENT,
            project_id=project_ids.get(row["project"]),
            finished_at=row["finished_at"] and float(row["finished_at"]),
        )
        found.setdefault(row["report_id"], []).append(seen)
    return found
