"""Record a correction of a failure or a pattern."""

from __future__ import annotations

from dataclasses import dataclass, replace

from oncebitten.browse.subjects import PatternDetail, Subject, failures_of
from oncebitten.core.errors import InputError, OncebittenError
from oncebitten.core.failure import MAX_CORRECTION_CHARS, Correction, StoredFailure, is_placeholder
from oncebitten.core.settings import Settings
from oncebitten.core.text import clean
from oncebitten.fixes.approval import remedy_of, unapproved_risk
from oncebitten.ingest.captures.edits import clear_suggestions, correction_fields, ids_suggesting
from oncebitten.ingest.captures.failures import redacted_advice
from oncebitten.ingest.captures.index import index_captures
from oncebitten.lessons.synthesis import refresh
from oncebitten.redact import Redactor
from oncebitten.store import projects, verdicts
from oncebitten.store.captures import capture_files
from oncebitten.store.captures import editor as capture_editor
from oncebitten.store.captures.folders import Folders
from oncebitten.store.database import Database


@dataclass(frozen=True, slots=True)
class Corrected:
    #: As it is stored. Empty if the correction was removed.
    text: str
    warnings: list[str]


def correct(
    database: Database,
    subject: Subject,
    text: str,
    now: float,
    *,
    is_global: bool = False,
    by_agent: bool = False,
) -> Corrected:
    """Store a correction, for the next matching failure. An empty text removes it."""
    members = failures_of(database, subject)
    latest, given, folders = members[0], clean(text).strip(), Folders()
    with database.read() as connection:
        for project in projects.joined_with(connection, latest.project_id) if by_agent else ():
            require_capture_on(folders.settings(project.root))
        redactor = folders.advice_redactor(connection, latest.project_id)
    text = storable(given, redactor, by_agent=by_agent)
    failure = latest.failure
    correction = Correction(
        failure.problem.fingerprint, text, now, failure.command, by_agent, is_global
    )
    is_pattern = isinstance(subject, PatternDetail)
    if not text:
        # What `show` gives as a failure's correction may be its pattern's.
        owners = [stored for stored in members if stored.correction]
        reaches_pattern = is_pattern or not owners
    else:
        is_out_of_reach = latest.file and not capture_files.paths_here(database, {failure.id})
        reaches_pattern = bool(is_pattern or is_out_of_reach)
        owners = [] if reaches_pattern else members
    replaced = [stored.correction for stored in owners]
    replaced += [latest.pattern_correction] if reaches_pattern else []
    if by_agent and any(one and not one.by_agent for one in replaced):
        raise InputError(
            "a person has corrected this, and an agent may not replace that.\n"
            "Nothing was changed. Ask them to run `oncebitten correct`."
        )
    _write_files(database, owners, correction)
    ids = [stored.failure.id for stored in owners]
    with database.write() as connection:
        places = [(stored.failure.id, stored.failure.problem.fingerprint) for stored in owners]
        if reaches_pattern:
            group = verdicts.group_of(connection, latest.project_id, correction.fingerprint)
            places += [(verdicts.WHOLE_PATTERN, fingerprint) for fingerprint in group]
        for failure_id, fingerprint in places:
            placed = replace(correction, fingerprint=fingerprint)
            verdicts.save_correction(connection, latest.project_id, failure_id, placed)
        if text and not by_agent:
            advice = remedy_of(correction).advice
            verdicts.remove_rejection(connection, latest.project_id, correction.fingerprint, advice)
        capture_files.mark_unread(connection, ids)
        echoes = ids_suggesting(connection, {one.text for one in replaced if one} - {text})
    clear_suggestions(database, echoes)
    index_captures(database, now, is_quick=bool(text))
    refresh(database, now)
    return Corrected(text, _warnings(given, correction, latest) if text else [])


def require_capture_on(settings: Settings) -> None:
    """Refuse an agent's addition where capture is off. A person may still edit what is stored."""
    if not settings.enabled:
        raise InputError("capture is turned off in this project.\nNothing was recorded.")


def storable(given: str, redactor: Redactor, *, by_agent: bool = False) -> str:
    """Redact a correction for storing. A placeholder, or one too long for a hint, is refused."""
    if is_placeholder(given):
        raise InputError(
            f"{given!r} stands for the fix, and would be served to agents as it is.\n"
            "Nothing was changed. Put what fixes the error in its place."
        )
    text = redacted_advice(given, redactor, by_person=not by_agent)
    if len(text) > MAX_CORRECTION_CHARS:
        once_redacted = "" if text == given else " once redacted"
        raise InputError(
            f"the correction has {len(text):,} characters{once_redacted}, and a hint has room for "
            f"{MAX_CORRECTION_CHARS}.\n"
            "Nothing was changed. Shorten it, or name a file that holds the details."
        )
    return text


def _write_files(database: Database, owners: list[StoredFailure], correction: Correction) -> None:
    paths = capture_files.paths_here(database, {stored.failure.id for stored in owners})
    for stored in owners:
        if stored.file and stored.failure.id not in paths:
            raise OncebittenError(
                f"the correction is in {stored.file}, which is not here.\n"
                "Nothing was changed. Run this where that file is, or use `oncebitten forget`."
            )
    for files in paths.values():
        for path in files:
            capture_editor.set_fields(path, correction_fields(correction))


def _warnings(given: str, correction: Correction, stored: StoredFailure) -> list[str]:
    found = []
    if correction.text != given:
        found.append(
            "Part of the correction was redacted, since it may be a secret. To keep the value of a "
            "variable that holds none, list its name in `keep_env`."
        )
    if stored.failure.problem.weak:
        found.append(
            "This error has many causes, so the correction is served only for "
            f"`{correction.command}`."
        )
    if correction.by_agent and unapproved_risk(remedy_of(correction), stored.approved):
        found.append("It is stored but not served: so risky a command needs a person's approval.")
    if correction.by_agent and remedy_of(correction).advice in stored.rejected:
        found.append("It is stored but not served: a person has rejected that advice.")
    return found
