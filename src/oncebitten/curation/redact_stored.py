"""Apply today's redaction to all that is stored: the database, capture files and the snapshot."""

from __future__ import annotations

import os
import re
from bisect import insort
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain, pairwise
from typing import Any

from sqlalchemy import Connection

from oncebitten.browse.subjects import own_failures
from oncebitten.core.documents import UnreadableError, read_text
from oncebitten.core.errors import OncebittenError
from oncebitten.core.failure import Correction, Failure, Fix, StoredFailure
from oncebitten.core.project import Project
from oncebitten.core.remedy import Remedy
from oncebitten.core.session import SESSION_TEXTS, Session
from oncebitten.core.settings import Settings
from oncebitten.core.skipped import Skipped
from oncebitten.core.text import clean
from oncebitten.fixes.approval import agents_remedies, seal_of
from oncebitten.ingest.captures import failures as capture_failures
from oncebitten.ingest.captures.edits import align_files, keeping_trust
from oncebitten.ingest.captures.index import index_captures
from oncebitten.ingest.captures.regroup import regroup
from oncebitten.lessons.erasure import erase
from oncebitten.lessons.learnings import rebuild_learnings
from oncebitten.lessons.publish.files import republish
from oncebitten.redact import Redactor, holds_placeholder
from oncebitten.redact.placeholders import HIDDEN, hide_placeholders
from oncebitten.store import failures, joins, ledgers, notes, projects, rules, sessions, verdicts
from oncebitten.store.captures import editor as capture_editor
from oncebitten.store.captures import reader as capture_reader
from oncebitten.store.captures import terraphim
from oncebitten.store.captures.folders import Folder, Folders, project_named, project_of
from oncebitten.store.database import Database
from oncebitten.store.fast.projects import project_ids
from oncebitten.store.sessions import StoredSession
from oncebitten.store.verdicts import NO_PROJECT, Kind, Verdict

_FILE_FIELDS = ("command", "full_chain", "correction", "suggestion", "working_dir", "agent")
#: The verdicts that have text, beside corrections.
_OTHER_TEXTS: tuple[Kind, ...] = ("mark", "rule", "own")

#: A shorter run could be there by chance.
_MIN_CHARS = 8


# Redact what is already stored, one record at a time, noting each secret that goes.


class Scrubber:
    """For one project. A record with nothing to remove comes back equal."""

    def __init__(self, redactor: Redactor) -> None:
        self._redactor = redactor
        self.secrets: set[str] = set()

    def text(self, text: str) -> str:
        return self._noted(text, capture_failures.redacted_text(text, self._redactor))

    def command(self, command: str) -> str:
        return self._noted(command, self._redactor.command(command))

    def advice(self, text: str, *, by_person: bool = True) -> str:
        safe = capture_failures.redacted_advice(text, self._redactor, by_person=by_person)
        return self._noted(text, safe)

    def remark(self, text: str) -> str:
        """A text of a ledger or a mark, which may quote anyone's advice."""
        return self._noted(text, self._redactor.for_advice(by_person=True).text(text))

    def session(self, session: Session) -> Session:
        texts: dict[str, Any] = {name: self.text(getattr(session, name)) for name in SESSION_TEXTS}
        for name in ("tools_used", "files_modified"):
            texts[name] = tuple(map(self.text, getattr(session, name)))
        return replace(session, **texts)

    def correction(self, correction: Correction) -> Correction:
        text = self.advice(correction.text, by_person=not correction.by_agent)
        return replace(correction, text=text, command=self.command(correction.command))

    def verdict(self, one: Verdict) -> Verdict | None:
        """None for a rule whose pattern was all secret, and so would match every command."""
        if one.kind == "own":
            safe = self.verdict(joins.unshelved(one))
            return safe and joins.shelved(safe)
        if one.kind == "rule":
            safe = rules.without_secrets(one, self.advice)
            return None if safe != one and rules.fault_of(safe.command, safe.text) else safe
        if one.kind == "correction":
            return Verdict.of_correction(
                one.project_id, one.detail, self.correction(one.correction)
            )
        return one._replace(reason=self.remark(one.reason), advice=self.remark(one.advice))

    def failure(self, failure: Failure) -> Failure:
        """Its diagnosis is left for the caller to make again."""
        safe = capture_failures.redacted(capture_failures.capture_of(failure), self._redactor)
        return replace(
            failure,
            command=self._noted(failure.command, safe.command),
            full_chain=self._noted(failure.full_chain, safe.full_chain),
            output=self._noted(failure.output, safe.error),
            cwd=self._noted(failure.cwd, safe.working_dir),
            fix=failure.fix and self._fix(failure.fix),
            tried=tuple(map(self.text, failure.tried)),
            refuted=tuple(map(self._wording, failure.refuted)),
        )

    def file(self, text: str) -> str:
        """A capture file's text, with all that a person added to it."""
        try:
            capture = capture_reader.parse(text, "", 0)
        except UnreadableError:
            return self._prose(text)
        safe = capture_failures.redacted(capture, self._redactor)
        pairs = {name: (getattr(capture, name), getattr(safe, name)) for name in _FILE_FIELDS}
        values = {
            name: self._noted(old, new)
            for name, (old, new) in pairs.items()
            if old.strip() != new.strip()
        }
        return capture_editor.rewritten(
            text, values, lambda rest: self._prose(rest, capture.full_chain)
        )

    def _prose(self, text: str, command: str = "") -> str:
        """Never cut short, and left byte for byte if it holds no secret."""
        room = 8 * len(text) + 1000
        safe = self._noted(clean(text), self._redactor.call(command, text, room)[1])
        if safe == clean(text):
            return text
        return safe.replace("\n", "\r\n") if "\r\n" in text else safe

    def _fix(self, fix: Fix) -> Fix:
        remedy = fix.remedy and self._remedy(fix.remedy)
        return replace(fix, summary=self._wording(fix.summary), remedy=remedy)

    def _remedy(self, remedy: Remedy) -> Remedy | None:
        changes: dict[str, Any] = {
            "key": self._wording(remedy.key),
            "advice": self._wording(remedy.advice),
            "sign": self.text(remedy.sign),
            "needs": tuple(map(self.text, remedy.needs)),
            "lacks": tuple(map(self.text, remedy.lacks)),
            "commands": tuple(
                self._noted(one, self._redactor.for_advice().command(one))
                for one in remedy.commands
            ),
        }
        for name in ("old", "new", "variables"):
            changes[name] = tuple(map(self._wording, getattr(remedy, name)))
        failed = self._noted(remedy.failed, self._redactor.command(remedy.failed))
        safe = remedy.but(**changes, folder=self.text(remedy.folder), failed=failed)
        return None if holds_placeholder(safe.advice) else safe

    def _wording(self, text: str) -> str:
        return self._noted(text, self._redactor.for_advice().text(text))

    def _noted(self, before: str, after: str) -> str:
        if before != after:
            self.secrets.update(removed_from(before, after))
        return after


@dataclass(slots=True)
class Redacted:
    """How many records held a secret, and which files."""

    failures: int = 0
    sessions: int = 0
    corrections: int = 0
    rules: int = 0
    remedies_dropped: int = 0
    files: list[str] = field(default_factory=list)
    #: What could not be looked at or changed, and so may still hold a secret.
    skipped: list[Skipped] = field(default_factory=list)


@dataclass(slots=True)
class _Changes:
    #: Each as it is stored, and redacted.
    failures: list[tuple[StoredFailure, StoredFailure]] = field(default_factory=list)
    sessions: list[StoredSession] = field(default_factory=list)
    #: With their project's id and their failure's.
    corrections: list[tuple[int, str, Correction]] = field(default_factory=list)
    #: Each as it is stored, and redacted.
    verdicts: dict[Verdict, Verdict | None] = field(default_factory=dict)
    files: dict[str, Scrubber] = field(default_factory=dict)
    #: Those of the files in which a rule finds a secret. The rest only repeat one.
    revealing: set[str] = field(default_factory=set)
    #: By project: its scrubber and its sessions, for the ledgers and marks.
    projects: dict[int, tuple[Scrubber, list[str]]] = field(default_factory=dict)


def redact_text(database: Database, project: Project | None, text: str) -> str:
    """Under the patterns of that project, or else of the working directory's."""
    root = project_named(None).root
    if project and database.exists():
        with database.read() as connection:
            if own_id := projects.find_own(connection, project):
                root = projects.every_project(connection)[own_id].root
    # The redactor stops at a NUL, and a filter must not lose what follows one.
    return "\0".join(map(Folders().redactor(root).text, text.split("\0")))


def redact_stored(
    database: Database, project: Project | None, now: float, *, dry_run: bool = False
) -> Redacted:
    """One project's records, or with none the whole store's."""
    if not dry_run:
        republish(database)  # signs entries that have no owner yet, under their old fingerprints
        index_captures(database, now)
    done = Redacted()
    if not database.exists():
        changes = _plan(None, project, done.skipped)
    else:
        with (database.read if dry_run else database.write)() as connection:
            changes = _plan(connection, project, done.skipped)
            if not dry_run:
                # Killed later, it could not find again a secret that only another record shows.
                _rewrite(changes, changes.files.keys() - changes.revealing, done)
                _store(connection, changes)
    done.failures, done.sessions = len(changes.failures), len(changes.sessions)
    done.corrections = len(changes.corrections)
    done.rules = sum(one.kind == "rule" for one in changes.verdicts)
    done.remedies_dropped = sum(
        bool(old.learned_advice and not new.learned_advice) for old, new in changes.failures
    )
    if dry_run:
        done.files = sorted(changes.files)
        return done
    _rewrite(changes, changes.files.keys() - changes.revealing, done)
    _rewrite(changes, set(changes.files), done)
    if database.exists():
        align_files(database, {old.failure.id for old, _ in changes.failures})
        index_captures(database, now)
        warnings: list[str] = []
        erase(database, now, warnings)
        done.skipped += [Skipped("", warning) for warning in warnings]
    return done


def _rewrite(changes: _Changes, paths: set[str], done: Redacted) -> None:
    """Redact these files, and take them out of `changes`."""
    for path in sorted(paths):
        try:
            with keeping_trust(path):
                capture_editor.edit(path, changes.files.pop(path).file)
            insort(done.files, path)
        except OncebittenError as error:
            done.skipped.append(Skipped(clean(path), str(error).partition("\n")[0]))


def _plan(
    connection: Connection | None, project: Project | None, skipped: list[Skipped]
) -> _Changes:
    folders = Folders()
    roots: dict[int, list[str]] = {}
    if connection:
        for number in project_ids(connection, project):
            roots[number] = [one.root for one in projects.joined_with(connection, number)]
    if project is None:
        roots[NO_PROJECT] = [""]  # for the global rules
    files: dict[str, int | str] = {}
    for folder in folders.find(chain(*roots.values()), skipped):
        for path, owner in _files_in(folder, skipped).items():
            project_id = projects.find(connection, owner) if connection else None
            if project is None or project_id in roots:
                files[path] = owner.root if project_id is None else project_id
    # A file that was never indexed may be of a project that has no id.
    places = {
        place: folders.redaction_of(roots[place] if isinstance(place, int) else [place], any)
        for place in (*roots, *files.values())
    }
    first = {place: Scrubber(Redactor.of(settings)) for place, settings in places.items()}
    changes = _changes(connection, project, files, first)
    changes.revealing = set(changes.files)
    if not any(scrubber.secrets for scrubber in first.values()):
        return changes
    # A secret that shows as one in a command may stand bare in a fix, a task or a note.
    second = {
        place: Scrubber(knowing(first[place].secrets, settings))
        for place, settings in places.items()
    }
    return replace(_changes(connection, project, files, second), revealing=changes.revealing)


def _files_in(folder: Folder, skipped: list[Skipped]) -> dict[str, Project]:
    found = {}
    for path in capture_reader.scan(folder.path) if os.path.isdir(folder.path) else ():
        if os.path.islink(path):
            # A repository's link could point at any file of the user's.
            skipped.append(Skipped(clean(path), "a link is not followed; redact its file by hand"))
        elif not terraphim.is_theirs(path):
            try:
                if capture_reader.claims_to_be_one(path, read_text(path)[0]):
                    found[path] = folder.project or _project_named_in(path)
            except UnreadableError as error:
                skipped.append(Skipped(clean(path), str(error)))
    return found


def _project_named_in(path: str) -> Project:
    """A broken file names none, and gets the patterns of the working directory's."""
    with suppress(UnreadableError):
        if capture := capture_reader.read(path):
            return project_of(capture)
    return project_named(None)


def _changes(
    connection: Connection | None,
    project: Project | None,
    files: Mapping[str, int | str],
    scrubbers: Mapping[int | str, Scrubber],
) -> _Changes:
    changes = _Changes()
    for path, place in files.items():
        with suppress(UnreadableError):  # deleted meanwhile
            text = read_text(path, "surrogateescape")[0]
            if scrubbers[place].file(text) != text:
                changes.files[path] = scrubbers[place]
    if connection is None:
        return changes
    for stored in own_failures(connection, project):
        if (safe := _scrubbed(stored, scrubbers[stored.project_id])) != stored:
            changes.failures.append((stored, safe))
        if safe.correction and safe.correction != stored.correction:
            changes.corrections.append((stored.project_id, stored.failure.id, safe.correction))
    for (project_id, _), given in verdicts.pattern_corrections(connection).items():
        if project_id in scrubbers and (new := scrubbers[project_id].correction(given)) != given:
            changes.corrections.append((project_id, verdicts.WHOLE_PATTERN, new))
    heads = projects.heads_of(connection)
    for said in (one for kind in _OTHER_TEXTS for one in verdicts.find(connection, kind)):
        scrubber = scrubbers.get(heads.get(said.project_id, said.project_id))
        if scrubber and (safe_verdict := scrubber.verdict(said)) != said:
            changes.verdicts[said] = safe_verdict
    changes.projects = {n: (one, []) for n, one in scrubbers.items() if isinstance(n, int)}
    for run in sessions.all_sessions(connection):
        if scrubber := scrubbers.get(run.project_id):
            changes.projects[run.project_id][1].append(run.id)
            session, agent = scrubber.session(run.session), scrubber.text(run.agent)
            if (session, agent) != (run.session, run.agent):
                changes.sessions.append(replace(run, session=session, agent=agent))
    return changes


def _scrubbed(stored: StoredFailure, scrubber: Scrubber) -> StoredFailure:
    return replace(
        stored,
        failure=scrubber.failure(stored.failure),
        suggestion=scrubber.advice(stored.suggestion),
        correction=stored.correction and scrubber.correction(stored.correction),
    )


def _store(connection: Connection, changes: _Changes) -> None:
    notes.renew_note(connection, "unerased")
    sessions.overwrite(connection, changes.sessions)
    for correction in changes.corrections:
        verdicts.save_correction(connection, *correction)
    verdicts.remove(connection, changes.verdicts)
    verdicts.save(connection, filter(None, changes.verdicts.values()), overwrite=False)
    found: list[tuple[StoredFailure, Failure]] = []
    for old, new in changes.failures:
        _carry_approvals(connection, old, new)
        failures.update(connection, [old.failure.id], suggestion=new.suggestion)
        found.append((replace(new, failure=old.failure), capture_failures.reread(new.failure)))
    regroup(connection, found)
    touched = {run.id for run in changes.sessions}
    for project_id, (scrubber, session_ids) in changes.projects.items():
        touched |= ledgers.redact(connection, project_id, session_ids, scrubber.remark)
    rebuild_learnings(connection, touched, is_regrouped=True)


def _carry_approvals(connection: Connection, old: StoredFailure, new: StoredFailure) -> None:
    """A fix is the same fix with a secret gone from its command."""
    safe = {remedy.advice: seal_of(remedy) for remedy in agents_remedies(new)}
    for remedy in agents_remedies(old):
        if seal_of(remedy) in old.approved:
            verdicts.remove_approvals(connection, old.project_id, [seal_of(remedy)])
            verdicts.add_approvals(
                connection, old.project_id, filter(None, [safe.get(remedy.advice)])
            )


# Secrets that today's rules find in stored text, and so remove wherever else they were copied.


def removed_from(before: str, after: str) -> Iterator[str]:
    """What the placeholders stand for, where it is unlike a word, a number or a path."""
    before, at = hide_placeholders(before), 0
    for kept, following in pairwise(re.split(f"{HIDDEN}+", hide_placeholders(after))):
        start = before.find(kept, at)
        end = before.find(following, start + len(kept) + 1) if following else len(before)
        if min(start, end) < 0:
            return
        value, at = before[start + len(kept) : end].strip(HIDDEN), end
        is_plain = value.isdigit() or not any(map(str.isdigit, value)) or value[:1] in "/~.$"
        if len(value) >= _MIN_CHARS and not is_plain and HIDDEN not in value and " " not in value:
            yield value


def knowing(secrets: Iterable[str], settings: Settings) -> Redactor:
    """A project's redactor, which also removes these: whole, or cut short with an ellipsis."""
    longest_first = sorted(secrets, key=len, reverse=True)
    forms = [
        rf"{re.escape(secret)}|{re.escape(secret[:_MIN_CHARS])}[^\s…]{{0,{len(secret)}}}(?=…)"
        for secret in longest_first
    ]
    echoes = [f"(?i:{'|'.join(forms)})"] if forms else []
    return Redactor(
        [*settings.custom_patterns, *echoes], settings.keep_env, settings.keep_harmless_values
    )
