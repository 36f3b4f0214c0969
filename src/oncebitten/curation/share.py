"""Write a project's lessons and rules into a checkout, for a team to commit."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal

from oncebitten import config
from oncebitten.browse import subjects
from oncebitten.config import trust
from oncebitten.config.inputs import Inputs
from oncebitten.config.lesson_files import MAX_FILES, LessonFile, checksum_of, names_in, read_folder
from oncebitten.config.origin import project_at
from oncebitten.config.places import LESSONS_PATH, checkout_at, holds_a_home, is_present
from oncebitten.core.documents import UnreadableError
from oncebitten.core.errors import InputError, OncebittenError
from oncebitten.core.files import home_folder, write_whole
from oncebitten.core.git import Git
from oncebitten.core.identity import pattern_id
from oncebitten.core.project import Project, git_folder_of
from oncebitten.curation.share_drafts import Draft, Scrubber, drafts_of, identity_in
from oncebitten.redact import Redactor
from oncebitten.store import verdicts
from oncebitten.store.captures.folders import resolved
from oncebitten.store.database import Database

#: "kept" is a file for the same lesson whose text is somebody else's, or was edited.
Change = Literal["created", "removed", "unchanged", "kept"]
DELETED = "its file was deleted"
_NOTHING = "Nothing was written."


@dataclass(frozen=True, slots=True)
class NewFile:
    file: LessonFile
    #: Those that this person shared earlier, which nobody has edited, and which it outdates.
    replaces: tuple[str, ...]


@dataclass(slots=True)
class Plan:
    #: The project's main checkout, and the one in which the person stands.
    root: str
    checkout: str
    new: list[NewFile] = field(default_factory=list)
    #: By path.
    changes: dict[str, Change] = field(default_factory=dict)
    #: By the id of a pattern or a rule, the reason.
    left_out: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    @property
    def folder(self) -> str:
        return os.path.join(self.checkout, LESSONS_PATH)


def plan_for(
    database: Database, project: Project, folder: str, given: Sequence[str], now: float
) -> Plan:
    """What sharing these ids, or with none all that may be served, would write in `folder`."""
    here, project, home = project_at(folder), resolved(database, project), home_folder()
    plan = Plan(here.root, os.path.realpath(checkout_at(folder, here.root)))
    _require_own_folder(plan)
    settings = config.load_at(folder, here.root, home, also=project.root)
    scrub = Scrubber((project.root, here.root, plan.checkout), Redactor.of(settings))
    drafts = drafts_of(database, project, scrub, now)
    named = {_id_of(database, project, drafts.found, one, now) for one in given}
    for one in sorted(named - {draft.id for draft in drafts.found}):
        why = f"is {drafts.refused[one]}" if one in drafts.refused else "has no fix to advise"
        raise InputError(
            f"{one[:8]} {why}, so it can't be shared.\n{_NOTHING} `oncebitten show {one[:8]}` "
            "says more, and `oncebitten correct` gives it a fix in your own words."
        )
    plan.left_out = {} if named else dict(drafts.refused)
    files, plan.warnings = read_folder(plan.folder, Inputs())
    written = set(trust.read_lesson_record(plan.root, home).written)
    current = {draft.identity: draft for draft in reversed(drafts.found)}
    outdated = [one for one in files if one.checksum in written]
    outdated = [one for one in outdated if _is_outdated(one, current, scrub)]
    names = set(names_in(plan.folder)) - {os.path.basename(one.path) for one in outdated}
    files = [one for one in files if one not in outdated]
    deleted, seen = set() if named else _deleted(plan), set[str]()
    for draft in drafts.found:
        if draft.identity in seen or (named and draft.id not in named):
            continue
        seen.add(draft.identity)
        try:
            file = LessonFile(os.path.join(plan.folder, draft.name), draft.text)
        except UnreadableError as error:
            plan.left_out[draft.id] = "too long for a file"
            plan.warnings.append(f"{draft.id[:8]} can't be shared: {error}")
            continue
        replaces = tuple(one.path for one in outdated if _subject_of(one) == draft.subject)
        if present := _present(file, draft.identity, names, files):
            is_same = any(one.path == present and one.checksum == file.checksum for one in files)
            plan.changes[present] = "unchanged" if is_same else "kept"
        elif draft.reservation and not named:
            plan.left_out[draft.id] = draft.reservation
        elif draft.identity in deleted and not replaces:
            plan.left_out[draft.id] = DELETED
        else:
            plan.new.append(NewFile(file, replaces))
    if len(names) + len(plan.new) > MAX_FILES and plan.new:
        raise InputError(
            f"that would make {len(names) + len(plan.new):,} files in {plan.folder}, and "
            f"{MAX_FILES} are read.\n{_NOTHING} Name the lessons to share, or delete old files."
        )
    return plan


def write(plan: Plan, chosen: Sequence[NewFile], *, by_person: bool) -> None:
    """Write the files, and note each change in the plan. A person's are trusted for them."""
    if not chosen:
        return
    home, checksums = home_folder(), [checksum_of(one.file.text) for one in chosen]
    trusted, written = trust.read_lesson_record(plan.root, home)
    record = trust.LessonRecord(trusted + checksums * by_person, written + checksums)
    try:
        os.makedirs(plan.folder, exist_ok=True)
        trust.write_lesson_record(plan.root, home, record)
        for one in chosen:
            write_whole(one.file.path, one.file.text.encode(), mode=0o644)
            plan.changes[one.file.path] = "created"
            for path in (path for path in one.replaces if path not in plan.changes):
                os.unlink(path)
                plan.changes[path] = "removed"
    except OSError as error:
        raise OncebittenError(
            f"{error.filename or plan.folder} can't be written ({error.strerror}).\n"
            "Mend that, then run `oncebitten share` again."
        ) from None


def why_not_committable(plan: Plan) -> list[str]:
    """A warning, if git would pass the files over."""
    paths = [path for path, change in plan.changes.items() if change != "removed"]
    if not paths:
        return []
    if not git_folder_of(plan.checkout):
        return [f"{plan.checkout} is no git repository, so the files stay on this machine."]
    given = "".join(f"./{os.path.relpath(path, plan.checkout)}\0" for path in paths)
    with suppress(UnreadableError):
        words = ("check-ignore", "--stdin", "--verbose", "-z")
        fields = Git(plan.checkout).names(*words, given=given, statuses=(0, 1))
        for source, line, pattern in zip(fields[::4], fields[1::4], fields[2::4], strict=True):
            if not pattern.startswith("!"):
                return [
                    f"git ignores files of {LESSONS_PATH}, by line {line} of {source}. Narrow that "
                    f"line, or add them with `git add --force {LESSONS_PATH}`."
                ]
    return []


def _require_own_folder(plan: Plan) -> None:
    if holds_a_home(plan.checkout, home_folder()):
        raise InputError(
            f"{os.path.dirname(plan.folder)} is oncebitten's global folder, and no project's.\n"
            f"{_NOTHING} Run `oncebitten share` in a project."
        )
    for path in (os.path.dirname(plan.folder), plan.folder):
        if os.path.islink(path) or (is_present(path) and not os.path.isdir(path)):
            raise InputError(
                f"{path} is a link or a file, not a folder.\n"
                f"{_NOTHING} Move it away, then run `oncebitten share` again."
            )


def _id_of(
    database: Database, project: Project, drafts: Sequence[Draft], given: str, now: float
) -> str:
    """Of the rule or the pattern that a person means."""
    start = given.strip().lower()
    rules = {one.id for one in drafts if one.is_rule and start and one.id.startswith(start)}
    try:
        subject = subjects.find(database, given, now, project)
    except subjects.UnknownIdError:
        if len(rules) == 1:
            return rules.pop()
        if not rules:
            raise InputError(
                f"no lesson or rule of {project.name} has an id that starts with {start!r}.\n"
                f"{_NOTHING} `oncebitten patterns` and `oncebitten rule list` show the ids."
            ) from None
    if rules:
        raise InputError(f"more than one id starts with {start}.\n{_NOTHING} Give more of the id.")
    fingerprint = subjects.latest_of(subject).failure.problem.fingerprint
    with database.read() as connection:
        head = verdicts.group_of(connection, subject.project_id, fingerprint)[0]
    return pattern_id(subject.project_id, head)


def _subject_of(file: LessonFile) -> str:
    entry = file.entry
    subject: str = entry.get("pattern") or entry["match"].get("fingerprint") or entry["cause"]
    return subject


def _is_outdated(file: LessonFile, current: dict[str, Draft], scrub: Scrubber) -> bool:
    """Whether the person now has another fix or text for it, or a pattern finds a secret in it."""
    draft = current.get(identity_in(file.path))
    if draft is None:
        return bool(identity_in(file.path))
    said = file.entry.get("say") or file.entry["fix"]
    is_other = checksum_of(draft.text) != file.checksum
    return is_other and (file.is_rule or scrub.redacted(said) != said)


def _present(new: LessonFile, identity: str, names: set[str], files: list[LessonFile]) -> str:
    """The path of a file for the same lesson, be it edited, broken or renamed."""
    alike = sorted(name for name in names if identity_in(name) == identity)
    if alike:
        name = os.path.basename(new.path)
        return os.path.join(os.path.dirname(new.path), name if name in alike else alike[0])
    keys = ("pattern",) if new.is_rule else ("fix", "error", "command", "match")
    same = (one for one in files if all(one.entry.get(key) == new.entry[key] for key in keys))
    return next((one.path for one in same), "")


def _deleted(plan: Plan) -> set[str]:
    """The lessons whose files somebody has deleted, in any commit or since the last."""
    names: list[str] = []
    gone = ("--diff-filter=D", "--name-only", "--no-renames", "-z", "--", LESSONS_PATH)
    asked = ("log", "--all", "--full-history", "--format=", "--no-show-signature"), ("diff", "HEAD")
    for words in asked if git_folder_of(plan.checkout) else ():
        with suppress(UnreadableError):  # a repository with no commit has no HEAD
            names += Git(plan.checkout).names(*words, *gone)
    return set(map(identity_in, names))
