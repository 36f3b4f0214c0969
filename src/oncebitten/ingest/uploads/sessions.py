"""Map the ids in an upload to the server's rows, and replace what it has of those sessions."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from sqlalchemy import Connection

from oncebitten.core import identity
from oncebitten.core.digest import short_id
from oncebitten.core.failure import REPORT_TOOL, Failure, StoredFailure
from oncebitten.core.pattern import DAY_S
from oncebitten.core.project import Project
from oncebitten.ingest import report_sessions
from oncebitten.ingest.copies import reword_copies
from oncebitten.ingest.costs.audit import Entry
from oncebitten.ingest.future_times import cap_failure
from oncebitten.ingest.intake import Intake
from oncebitten.ingest.reports import versions
from oncebitten.ingest.reports.versions import NO_AGENT, ReportRegister, SeenReport
from oncebitten.ingest.uploads.checks import ON_HOST, Sender, UploadedSession
from oncebitten.ingest.uploads.format import Received
from oncebitten.ingest.uploads.verdicts import part_from_failures
from oncebitten.lessons import findings, injections, llm_texts
from oncebitten.lessons.lookup import hosts_key
from oncebitten.store import claims, failures, ledgers, origins, projects, sessions, verdicts
from oncebitten.store.pruned import is_copy
from oncebitten.store.schema import projects as project_rows
from oncebitten.store.sessions import StoredSession

_BLANK: dict[str, Any] = dict.fromkeys(
    ("report_id", "session_id", "stamp", "transcript", "transcript_stamp"), ""
)

#: A host drops such rows when it has no failure of their error, so the server keeps missing ones.
_FEEDBACK = ("session_starts", "injections", "uses")


# Map the ids in an upload to the server's rows.


@dataclass(slots=True)
class Placed:
    arrival: UploadedSession
    #: The id that its session has here.
    id: str
    #: Its reports' ids here, by the host's.
    report_ids: dict[str, str] = field(default_factory=dict)
    #: The sessions under which its reports were stored before.
    earlier: set[str] = field(default_factory=set)
    #: One of its reports gives another `finished_at` than before.
    is_redated: bool = False


def claims_of(arrivals: Sequence[UploadedSession], sender: Sender) -> Iterator[str]:
    """All by which another writer could come to the same session, report or call."""
    yield f"host {sender.host}"
    for one in arrivals:
        yield one.id
        if one.run:
            session = one.run.session
            yield from versions.claims_on_session(session.client, session.id)
            yield from versions.claims_on_session(session.client, session.parent_id or "")
        for row in one.rows.get("reports", ()):
            yield from (row["report_id"], row["digest"])
        for failure, _, call_key in one.failures:
            yield from (failure.id, call_key)


def own_ids_of(connection: Connection, given: Mapping[str, Project], host: str) -> dict[str, int]:
    """Map an upload's project keys to the server's ids, adding the projects that are new.

    A path means nothing across hosts, so a project without a remote is its host's alone, unless one
    of the fleet's has been called by its name. `lookup.fleet_id` must agree with this.
    """
    return {key: _own_id(connection, project, host) for key, project in given.items()}


def _own_id(connection: Connection, project: Project, host: str) -> int:
    known, called = projects.every_project(connection), projects.called(connection)
    by_key = {one.key: number for number, one in known.items()}
    called_id = called.get(project.name)
    if project.key.startswith("remote:"):
        if project.key in by_key:
            return by_key[project.key]
        if called_id and not known[called_id].key.startswith("remote:"):
            claimed = Project(project.key, project.name, known[called_id].root)
            projects.identify_as(connection, called_id, claimed)
        return projects.ensure_own(connection, project)
    if called_id:
        return called_id
    if not project.key.startswith("name:"):
        project = Project(hosts_key(host, project.key), project.name)
    elif alike_id := _sole_namesake(connection, known, project.name):
        projects.keep_name(connection, project.name, alike_id)
        return alike_id
    return by_key.get(project.key) or _add(connection, project)


def _sole_namesake(connection: Connection, known: Mapping[int, Project], name: str) -> int | None:
    """A host's own project counts only if no other kind has the name."""
    heads = projects.heads_of(connection)
    alike = [number for number, one in known.items() if one.name == name]
    alike = [number for number in alike if not projects.is_a_hosts(known[number])] or alike
    return alike[0] if len({heads.get(number, number) for number in alike}) == 1 else None


def head_ids(connection: Connection, own_ids: Mapping[str, int]) -> dict[str, int]:
    heads = projects.heads_of(connection)
    return {key: heads.get(number, number) for key, number in own_ids.items()}


def _add(connection: Connection, project: Project) -> int:
    claims.require(connection, [claims.PROJECTS])
    added = connection.execute(project_rows.insert().returning(project_rows.c.id), vars(project))
    return int(added.scalar_one())


def place(
    connection: Connection,
    arrivals: Sequence[UploadedSession],
    ids: Mapping[str, int],
    sender: Sender,
) -> tuple[list[Placed], ReportRegister]:
    """Give the uploaded sessions and reports their ids here. The caller saves the register.

    A report's id comes from its agent and its name, which two hosts' reports may share. So each is
    matched here as if it had been sent directly.
    """
    told = [_reports_of(one, ids, sender) for one in arrivals]
    batch = [row for found in told for rows in found.values() for row in rows]
    choices = (one for found in told for key, rows in found.items() for one in (key, rows[0].place))
    register = ReportRegister(connection, batch, choices, is_local=False)
    if sender.agent:
        register.keep_to(connection, sender.agent)
    sent = versions.versions_having(connection, "place", (row.place for row in batch))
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
    arrival: UploadedSession, project_ids: Mapping[str, int], sender: Sender
) -> dict[str, list[SeenReport]]:
    """Every version of each of the session's reports, by report id, the current one last."""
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


# Replace the server's copies of the uploaded sessions.


@dataclass(frozen=True, slots=True)
class _Scope:
    """What of a session an upload replaces. The rest has come another way, and stays."""

    calls: bool
    report: bool

    def covers(self, failure: Failure) -> bool:
        if findings.is_derived(failure):
            return False  # the server makes these itself
        return self.report if failure.tool == REPORT_TOOL else self.calls


def replace_sessions(
    intake: Intake,
    arrivals: Sequence[UploadedSession],
    own_ids: Mapping[str, int],
    sender: Sender,
    received: Received,
) -> None:
    connection = intake.connection
    project_ids = head_ids(connection, own_ids)
    found, register = place(connection, arrivals, project_ids, sender)
    _require_own(connection, found, sender)
    placed = {one.id: one for one in found}
    others = {key: one.earlier | _waiting_ids(one) for key, one in placed.items()}
    ids = [*placed, *(key for theirs in others.values() for key in theirs)]
    claims.require(connection, ids)
    known = sessions.with_ids(connection, ids)
    entries, scopes, heirs = [], {}, {}
    for key, one in placed.items():
        before = known.get(key)
        for old in (known[k] for k in sorted(others[key]) if k in known):
            is_superseded = old.id not in placed or not placed[old.id].arrival.run
            if old.is_report_only and is_superseded and sender.agent in (None, old.agent):
                heirs[old.id], before = (
                    key,
                    replace(report_sessions.with_report(before, old), id=key),
                )
        entry, scopes[key] = _entry(one, before, project_ids)
        entries += [entry] if entry else []
    register.save(connection, {k: one.id for one in found for k in one.report_ids.values()})
    if heirs:
        sessions.add_missing(connection, (entry.stored for entry in entries))
        report_sessions.fold(intake, heirs)
    _note_origins(connection, found, own_ids)
    intake.save_sessions(entries)
    _replace_failures(intake, placed, scopes, project_ids, sender, received)
    _cap_feedback(placed, entries, intake.present)
    _save_feedback(connection, placed, {k for k, one in known.items() if one.path}, project_ids)
    intake.touched.update(placed)
    received.sessions = len(entries)


def _note_origins(
    connection: Connection, placed: Sequence[Placed], own_ids: Mapping[str, int]
) -> None:
    known, keys = projects.every_project(connection), {}
    for one in placed:
        keys[one.id] = one.arrival.project
        for failure, key, _ in one.arrival.failures:
            keys[origins.subject_of("failures", failure.id)] = key
    origins.note(connection, {s: known[own_ids[key]] for s, key in keys.items() if key in own_ids})


def _require_own(connection: Connection, placed: Sequence[Placed], sender: Sender) -> None:
    if not sender.agent:
        return
    ids = [key for one in placed for key in (one.id, *one.earlier)]
    taken = versions.sessions_of_others(connection, ids, sender.agent)
    taken |= injections.told_to_others(connection, ids, sender.agent)
    # A parent's cost is taken to include its sub-agents', whose own would then be cleared.
    names = {one.id: one.arrival.run.session.id for one in placed if one.arrival.run}
    children = sessions.children_of(connection, filter(None, names.values()))
    paid = {c.session.parent_id for c in children if c.agent != sender.agent and c.session.cost_usd}
    for one in placed:
        if not taken.isdisjoint((one.id, *one.earlier)) or names.get(one.id, "") in paid:
            raise sender.refusal(f"the session that `{one.arrival.where}` names")


def _waiting_ids(placed: Placed) -> set[str]:
    """The provisional id of a report that names this session but no client."""
    name = placed.arrival.run and placed.arrival.run.session.id
    return {identity.report_session_id("", "", name)} - {placed.id} if name else set()


def _entry(
    placed: Placed, known: StoredSession | None, project_ids: Mapping[str, int]
) -> tuple[Entry | None, _Scope]:
    arrival = placed.arrival
    if arrival.run is None:
        return None, _Scope(calls=not (known and known.has_transcript), report=False)
    run = replace(arrival.run, id=placed.id, project_id=project_ids[arrival.project])
    scope = _Scope(
        calls=not (known and known.has_transcript and _is_behind(run, known)),
        report=run.reported is not None or not known or known.reported is None,
    )
    if known and not scope.calls:
        run = known if run.reported is None else report_sessions.with_report(known, run)
    elif known and not scope.report:
        run = report_sessions.with_report(run, known)
    slices = {round(r["created_at"], 3): r["cost"] for r in arrival.rows.get("spending", ())}
    shape = sorted(slices.items()) if slices and scope.calls else None
    return Entry(
        run, arrival.thresholds, shape, is_new=known is None, is_redated=placed.is_redated
    ), scope


def _is_behind(run: StoredSession, known: StoredSession) -> bool:
    """Whether the upload has an older copy of the transcript than the server, or none."""
    are_counted = "turns" not in (*(run.reported or ()), *(known.reported or ()))
    return not run.has_transcript or (are_counted and run.session.turns < known.session.turns)


def _replace_failures(
    intake: Intake,
    placed: Mapping[str, Placed],
    scopes: Mapping[str, _Scope],
    project_ids: Mapping[str, int],
    sender: Sender,
    received: Received,
) -> None:
    connection, present = intake.connection, intake.present
    given = [
        _stored(one, failure, project_ids[project], call_key)
        for one in placed.values()
        for failure, project, call_key in one.arrival.failures
        if scopes[one.id].covers(failure)
    ]
    old = {
        one.failure.id: one
        for one in failures.of_sessions(connection, placed)
        if scopes[one.session_id].covers(one.failure)
    }
    keys = [key for one in given for key in (one.failure.id, one.call_key) if key]
    barred, ids = verdicts.forgotten_among(connection, keys), {one.failure.id for one in given}
    # A resumed session repeats the calls of one that another host may have sent.
    for one in failures.of_calls(connection, keys):
        if one.failure.id in ids and sender.agent in (None, one.agent):
            old[one.failure.id] = one
        elif one.failure.id not in old:
            barred |= {one.failure.id} | ({one.call_key} if one.session_id not in placed else set())
    barred.discard("")
    new = {
        one.failure.id: replace(
            one, failure=cap_failure(one.failure, present, old.get(one.failure.id))
        )
        for one in given
        if barred.isdisjoint((one.failure.id, one.call_key))
    }
    kept = {key for one in placed.values() for key in one.arrival.pruned} - new.keys()
    leaving = [
        one
        for key, one in old.items()
        if key not in kept and _pattern(one) != _pattern(new.get(key))
    ]
    claims.require(connection, (one.session_id for one in old.values()))
    if leaving:  # each may be its pattern's last
        claims.require_all(connection)
    part_from_failures(connection, leaving, sender)
    failures.remove(connection, (one.failure.id for one in leaving))
    intake.save_failures(new.values())
    for key, one in old.items():
        if key not in kept and _may_live_on(one, new.get(key), present):
            heirless = reword_copies(intake, one)
            failures.remove(connection, (copy.failure.id for copy in heirless))
            leaving += heirless
    if leaving:
        llm_texts.remove_orphans(connection, leaving)
    received.failures = len(new)
    intake.touched.update(one.session_id for one in (*old.values(), *leaving))


def _may_live_on(old: StoredFailure, new: StoredFailure | None, present: float) -> bool:
    """Whether its host has forgotten or redacted text that the retention may have copied."""
    may_be_heir = old.failure.at < present - DAY_S and not is_copy(old.failure)
    return may_be_heir and (new is None or _texts(old.failure) != _texts(new.failure))


def _texts(failure: Failure) -> tuple[str, ...]:
    remedy = failure.fix and failure.fix.remedy
    return failure.full_chain, failure.output, failure.cwd, *(remedy.commands if remedy else ())


def _stored(placed: Placed, failure: Failure, project_id: int, call_key: str) -> StoredFailure:
    """Build a failure's row. Findings and reported errors get ids made from the server's."""
    if findings.is_finding(failure):
        call_key = findings.finding_id(placed.id, failure.call_id)
        failure = replace(failure, id=call_key)
    elif failure.tool == REPORT_TOOL and (report_id := placed.report_ids.get(failure.call_id)):
        key = short_id(report_id, failure.problem.fingerprint)
        call_key = short_id(report_id, failure.output)
        failure = replace(failure, id=key, call_id=report_id)
    return StoredFailure(failure, project_id, placed.id, call_key)


def _pattern(stored: StoredFailure | None) -> tuple[int, str] | None:
    return (stored.project_id, stored.failure.problem.fingerprint) if stored else None


def _cap_feedback(placed: Mapping[str, Placed], entries: Sequence[Entry], present: float) -> None:
    """Replace future times with the session's end, which stays the same when it is resent."""
    ends = {entry.stored.id: entry.stored.session.ended_at for entry in entries}
    for key, one in placed.items():
        for row in (row for name in _FEEDBACK for row in one.arrival.rows.get(name, ())):
            if row["created_at"] > present:
                row["created_at"] = ends.get(key) or present


def _save_feedback(
    connection: Connection,
    placed: Mapping[str, Placed],
    lasting: set[str],
    project_ids: Mapping[str, int],
) -> None:
    arrivals = {key: one.arrival for key, one in placed.items()}
    emptied = {key for key, one in arrivals.items() if not (one.run or one.rows or one.pruned)}
    for name in _FEEDBACK:
        ledgers.remove_of_sessions(connection, name, emptied - lasting)
        rows = [
            row | {"session_id": key, "agent_name": one.arrival.agent}
            for key, one in placed.items()
            for row in one.arrival.rows.get(name, ())
            if one.arrival.run or name != "uses"
        ]
        ledgers.overwrite(connection, name, rows, project_ids)
