"""The staleness sweep: mark lessons whose files or dependencies have changed.

It changes nothing in a checkout, fetches nothing and runs none of its programs. A checkout that is
missing or unreadable is no evidence either way, so earlier findings stand.
"""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from sqlalchemy import Connection, func, select

from oncebitten.config.origin import project_at
from oncebitten.core.documents import UnreadableError
from oncebitten.core.errors import InputError
from oncebitten.core.pattern import Mark, MarkKind, Pattern
from oncebitten.core.project import Project
from oncebitten.core.skipped import Skipped
from oncebitten.core.text import clean
from oncebitten.fixes.approval import remedy_of
from oncebitten.ingest.captures.index import index_captures
from oncebitten.lessons import patterns, statuses
from oncebitten.lessons.synthesis import refresh
from oncebitten.staleness.checkout import WorkingTree
from oncebitten.staleness.inspector import Findings, Inspector
from oncebitten.staleness.premises import Premise, premise_of
from oncebitten.staleness.references import Baseline, Trace
from oncebitten.staleness.rules import mark_after
from oncebitten.store import jobs, projects, verdicts
from oncebitten.store.captures.capture_files import this_host
from oncebitten.store.captures.folders import Folders, project_named
from oncebitten.store.database import Database, upsert
from oncebitten.store.fast.failures import problem_in
from oncebitten.store.fast.projects import project_ids
from oncebitten.store.notes import HostNotes
from oncebitten.store.schema import checkout_baselines, failures, sessions

#: How many of an error's latest failures are read: with a fix, and as many without.
_LATEST = 10


@dataclass(frozen=True, slots=True)
class Checkout:
    project: str
    root: str
    #: Why it could not be used as evidence, if so.
    skipped: str | None = None


@dataclass(slots=True)
class Sweep:
    #: How many of the patterns that were swept now have each status.
    counts: Counter[str] = field(default_factory=Counter)
    #: Since the previous sweep, by whatever rule.
    newly_stale: list[Pattern] = field(default_factory=list)
    revived: list[Pattern] = field(default_factory=list)
    checkouts: list[Checkout] = field(default_factory=list)
    #: Capture files and manifests that could not be read.
    skipped: list[Skipped] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class _Change:
    pattern: Pattern
    before: dict[MarkKind, Mark]
    after: dict[MarkKind, Mark]


def sweep(
    database: Database, now: float, project: Project | None = None, *, dry_run: bool = False
) -> Sweep:
    """Check each checkout, mark the stale lessons, refresh, and record the run.

    A dry run stores nothing, and so reports only what the checkouts would change.
    """
    done = Sweep(skipped=[] if dry_run else index_captures(database, now).skipped)
    if not database.exists():
        return done
    with database.alone("sweep") as is_alone:
        if is_alone or dry_run:
            return _sweep(database, now, project, done, dry_run=dry_run)
    done.skipped.append(Skipped(database.location, "another sweep is running on this store"))
    return done


def _sweep(
    database: Database, now: float, project: Project | None, done: Sweep, *, dry_run: bool
) -> Sweep:
    with database.read() as connection:
        chosen = project_ids(connection, project)
        known, heads = projects.every_project(connection), projects.heads_of(connection)
    if not dry_run:
        refresh(database, now, rereads_settings=True)
    sweeper = _Sweeper(database, now, done, dry_run=dry_run)
    changes = []
    for project_id in chosen:
        joined = [one for one, head in heads.items() if head == project_id]
        present = [one for one in joined if os.path.isdir(known[one].root)] or [project_id]
        roots = [known[one].root for one in present]
        for own_id in present:
            changes += sweeper.look_at(project_id, own_id, known[own_id], roots)
    if dry_run:
        _preview(changes, done)
        with database.read() as connection:
            done.counts = statuses.counts(connection, chosen)
        return done
    if changes:
        refresh(database, now)
    _compare(database, chosen, now, done)
    if project is None:  # a sweep of one project must not put off the weekly one of all
        with database.write() as connection:
            jobs.record(connection, "sweep", now)
    return done


def _root_for(trace: Trace, roots: Sequence[str]) -> str:
    """Of joined projects' checkouts, the one in which a failure ran, or else the first."""
    around = (root for root in roots if f"{trace.cwd}/".startswith(f"{root}/"))
    return max(around, key=len, default=roots[0])


class _Sweeper:
    def __init__(self, database: Database, now: float, done: Sweep, *, dry_run: bool) -> None:
        self._database, self._now, self._done, self._dry_run = database, now, done, dry_run
        self._host, self._here, self._folders = this_host(database), project_named(None), Folders()
        with database.read() as connection:
            groups = verdicts.merged_groups(connection)
            self._marks = verdicts.marks_by_pattern(connection)
            self._corrected_at = {
                (number, fingerprint, remedy_of(one).advice): one.at
                for number, one in verdicts.served_corrections(connection)
                for fingerprint in groups.get((number, one.fingerprint), (one.fingerprint,))
            }
            self._id_here = projects.find(connection, self._here)

    def look_at(
        self, project_id: int, own_id: int, project: Project, roots: Sequence[str]
    ) -> list[_Change]:
        """Check one checkout. No transaction is open while it is read.

        Joined projects have several `roots`, and a lesson is judged where its error last came.
        """
        root = project.root
        try:
            root = self._root_of(project_id, project)
            tree = WorkingTree(root, self._now)
            redact = self._folders.redactor(root).text
            with self._database.read() as connection:
                latest = {
                    fingerprint: traces
                    for fingerprint, traces in _traces_of(connection, project_id).items()
                    if _root_for(traces[0], roots) == project.root
                }
                premises = self._premises(connection, project_id, root, latest)
                before = _baselines_of(connection, own_id, self._host)
            inspector = Inspector(tree, premises.values(), self._now)
            seen = before if tree.is_on_disk else {}
            found = {
                pattern: inspector.findings(premise, seen.get(pattern.fingerprint, Baseline()))
                for pattern, premise in premises.items()
            }
        except (UnreadableError, InputError) as error:
            self._done.checkouts.append(Checkout(project.name, root, str(error).partition("\n")[0]))
            return []
        self._done.checkouts.append(Checkout(project.name, root))
        self._done.skipped += [
            Skipped(redact(clean(os.path.join(root, path))), reason)
            for path, reason in sorted(inspector.upgrades.unreadable.items())
        ]
        changes = [self._change(project_id, *judged, redact) for judged in found.items()]
        changes = [change for change in changes if change.after != change.before]
        if not self._dry_run:
            with self._database.write() as connection:
                _store(connection, project_id, changes)
                if tree.is_on_disk:
                    after = {pattern.fingerprint: one.baseline for pattern, one in found.items()}
                    _replace_baselines(connection, own_id, self._host, after)
        return changes

    def _root_of(self, project_id: int, project: Project) -> str:
        """Its recorded checkout; else the working directory's, if that is of this project."""
        fault = "no checkout of it is known"
        if os.path.isabs(project.root) and os.path.isdir(project.root):
            there = project_at(project.root)
            if there.root == os.path.realpath(project.root) and _may_be(project, there):
                return there.root
            fault = "the folder is now another project"
        elif project.root:
            fault = "the checkout is not there"
        if self._id_here == project_id and _may_be(project, self._here):
            return self._here.root
        raise UnreadableError(fault)

    def _premises(
        self, connection: Connection, project_id: int, root: str, latest: dict[str, list[Trace]]
    ) -> dict[Pattern, Premise]:
        return {
            one: premise_of(
                one,
                latest[one.fingerprint],
                root,
                self._corrected_at.get((project_id, one.fingerprint, one.solution or "")),
            )
            for one in patterns.of_projects(connection, [project_id], self._now)
            if one.fingerprint in latest
        }

    def _change(
        self, project_id: int, pattern: Pattern, found: Findings, redact: Callable[[str], str]
    ) -> _Change:
        marked = {one.kind: one for one in self._marks.get((project_id, pattern.fingerprint), ())}
        reasons: dict[MarkKind, list[str] | None] = {"gone": found.gone, "stale": found.stale}
        after = {}
        for kind, raw in reasons.items():
            safe = raw and [redact(clean(reason)) for reason in raw]
            if mark := mark_after(kind, marked.get(kind), safe, pattern, self._now):
                after[kind] = mark
        return _Change(pattern, {kind: marked[kind] for kind in reasons if kind in marked}, after)


def _may_be(stored: Project, found: Project) -> bool:
    """Whether they may be one project: a folder may gain a repository, and that a remote."""
    was, now = (one.key.partition(":")[0] for one in (stored, found))
    return stored.key == found.key or was in ("name", "folder") or (was, now) == ("git", "remote")


def _store(connection: Connection, project_id: int, changes: list[_Change]) -> None:
    for change in changes:
        place = project_id, change.pattern.fingerprint
        verdicts.remove_marks(connection, *place, change.before.keys() - change.after.keys())
        for mark in change.after.values():
            verdicts.save_mark(connection, *place, mark)


def _compare(database: Database, chosen: list[int], now: float, done: Sweep) -> None:
    """Fill in the counts, and which became stale or revived since the last sweep.

    The earlier state is kept in a file, because every command that learns updates the table.
    """
    notes = HostNotes(database, "swept", list[str])
    with notes.locked(), database.read() as connection:
        noted, changed = notes.read(), set[str]()
        for project_id, stale in statuses.having(connection, chosen, ["stale"]).items():
            changed |= stale.keys() ^ set(noted.get(str(project_id), ()))
            noted[str(project_id)] = list(stale)
        found = statuses.served(connection, changed, now)
        done.counts = statuses.counts(connection, chosen)
        done.newly_stale = [one for one in found if one.status == "stale"]
        done.revived = [one for one in found if one.status not in ("stale", "invalid")]
        notes.write(noted)


def _preview(changes: list[_Change], done: Sweep) -> None:
    for change in changes:
        pattern = change.pattern
        holding = [
            m for m in change.after.values() if m.kind == "gone" or m.at >= pattern.last_matched
        ]
        if holding and pattern.status not in ("stale", "invalid"):
            done.newly_stale.append(replace(pattern, reason=holding[0].reason))
        elif not holding and any(mark.reason == pattern.reason for mark in change.before.values()):
            done.revived.append(pattern)


# What sweeps saw in a checkout, as rows.


def _baselines_of(connection: Connection, project_id: int, host: str) -> dict[str, Baseline]:
    """This host's baselines for a project, by fingerprint."""
    query = select(checkout_baselines).filter_by(project_id=project_id, host=host)
    return {
        row.fingerprint: Baseline(
            row.matched_at,
            frozenset(row.files),
            row.versions,
            row.found_stale,
            frozenset(row.advised_files),
        )
        for row in connection.execute(query)
    }


def _replace_baselines(
    connection: Connection, project_id: int, host: str, baselines: Mapping[str, Baseline]
) -> None:
    place = {"project_id": project_id, "host": host}
    connection.execute(checkout_baselines.delete().filter_by(**place))
    rows = [
        place
        | {"fingerprint": fingerprint, "matched_at": seen.matched_at, "versions": seen.versions}
        | {"files": sorted(seen.files), "advised_files": sorted(seen.advised_files)}
        | {"found_stale": seen.found_stale}
        for fingerprint, seen in baselines.items()
        if seen.files or seen.versions or seen.advised_files
    ]
    upsert(connection, checkout_baselines, rows)


# The latest failures of each pattern, without their output.


def _traces_of(connection: Connection, project_id: int) -> dict[str, list[Trace]]:
    """The latest failures of each pattern, by its fingerprint, the latest first."""
    place = func.row_number().over(
        partition_by=(failures.c.fingerprint, failures.c.solution.is_(None)),
        order_by=(failures.c.captured_at.desc(), failures.c.id),
    )
    ranked = select(failures.c.id, place.label("place")).filter_by(project_id=project_id).subquery()
    names = ("fingerprint", "captured_at", "command", "full_chain", "problem", "cwd", "fix")
    query = (
        select(*(failures.c[name] for name in names), sessions.c.cwd.label("session_cwd"))
        .join_from(ranked, failures, failures.c.id == ranked.c.id)
        .join(sessions, sessions.c.id == failures.c.session_id)
        .where(ranked.c.place <= _LATEST)
        .order_by(failures.c.captured_at.desc(), failures.c.id)
    )
    groups = verdicts.merged_groups(connection)
    found: dict[str, list[Trace]] = {}
    for row in connection.execute(query):
        fix = row.fix or {}
        trace = Trace(
            row.captured_at,
            row.command,
            row.full_chain,
            problem_in(row.problem),
            row.cwd,
            row.session_cwd,
            advice=(fix.get("remedy") or {}).get("advice", ""),
            advised_at=fix.get("at") or row.captured_at,
        )
        fingerprint = groups.get((project_id, row.fingerprint), (row.fingerprint,))[0]
        found.setdefault(fingerprint, []).append(trace)
    return found
