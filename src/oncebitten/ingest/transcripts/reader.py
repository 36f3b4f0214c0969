"""Find transcripts, and turn each into analysed sessions."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Protocol

from oncebitten import config
from oncebitten.clients import registry, transcripts
from oncebitten.clients.checkpoints import Progress
from oncebitten.clients.records import UnknownRecords
from oncebitten.config.origin import project_at
from oncebitten.core.errors import InputError
from oncebitten.core.files import home_folder
from oncebitten.core.project import Project
from oncebitten.core.session import Session, Thresholds
from oncebitten.core.skipped import Skipped
from oncebitten.core.step import Step
from oncebitten.core.text import clean
from oncebitten.core.workers import shared_map
from oncebitten.diagnose.verdict import has_failed
from oncebitten.fixes.actions import Action
from oncebitten.fixes.analysis import Analysis, Earlier, MarkedAction, analyse
from oncebitten.ingest.transcripts.receipts import Note, notes_in
from oncebitten.redact import DEFAULT, Redactor

#: Raise it when a reader or the analysis finds more in the same transcript: `learn` then reads
#: every transcript again.
ANALYSIS_VERSION = 3

#: Below this, starting the workers takes longer than they save.
MIN_SHARED_BYTES = 32 << 20
_FILES_AHEAD = 80


@dataclass(frozen=True, slots=True)
class ReadSession:
    path: str
    project: Project
    analysis: Analysis
    notes: Sequence[Note] = ()


@dataclass(frozen=True, slots=True)
class UnknownKind:
    """Records that no reader understands, in all the files that were read."""

    client: str
    kind: str
    count: int


def split_unknown(skipped: Sequence[Skipped]) -> tuple[list[Skipped], list[UnknownKind]]:
    """What could not be read, and the total of each unknown kind of record, largest first."""
    totals: Counter[tuple[str, str]] = Counter()
    for one in skipped:
        if isinstance(one, UnknownRecords):
            totals[one.client, one.kind] += one.count
    unreadable = [one for one in skipped if not isinstance(one, UnknownRecords)]
    return unreadable, [UnknownKind(*key, count) for key, count in totals.most_common()]


def stamp_of(file: Path) -> str:
    """Text that changes whenever reading the file again may find more."""
    return f"{transcripts.stamp(file)} v{ANALYSIS_VERSION}"


def history_folders() -> list[Path]:
    """Where the clients keep their history, whether or not it is there."""
    by_client = registry.history_folders(Path.home(), os.environ)
    return [folder for folders in by_client.values() for folder in folders]


def find_files(paths: Sequence[Path]) -> list[Path]:
    """The candidate files under the paths, or in the clients' own folders if none is given."""
    for path in paths:
        if not os.path.exists(path):
            raise InputError(
                f"{path} does not exist.\n"
                "Nothing was read. Give a transcript or a folder of them, or give no path to "
                "have each client's history found."
            )
    roots = paths or [folder for folder in history_folders() if os.path.exists(folder)]
    return list(transcripts.find([Path(os.path.abspath(root)) for root in roots]))


def age_key(file: Path) -> tuple[float, int]:
    """By first call, then by size: a resumed session repeats the calls of a shorter one."""
    return transcripts.first_call_at(file) or 0, size_of(file)


def size_of(file: Path) -> int:
    try:
        return file.stat().st_size
    except OSError:
        return 0


class Tracker(Protocol):
    """Spares a reading what an earlier one has settled: see `resume`."""

    progress: Progress | None

    def folder(self, first_seen: str) -> str:
        """In which the session that is being read began."""

    def wants(self, step: Step) -> bool: ...

    def earlier(self, session: Session) -> Earlier | None:
        """Called at each session's end. None if nothing about it has changed."""

    def note(
        self, analysis: Analysis, actions: Sequence[Action], folder: str, redactor: Redactor
    ) -> None:
        """Called for each session that was analysed."""


def read_sessions(
    file: Path,
    now: float,
    only_session: str = "",
    target_root: str = "",
    tracker: Tracker | None = None,
) -> Iterator[ReadSession | Skipped]:
    """The sessions of a file, each under its own project's configuration.

    `only_session` spares reading the rest of a database that holds many. `target_root` is
    the project to which a person has assigned them, whose redaction patterns hold too.
    """
    actions: list[Action] = []
    notes: list[Note] = []
    rules: _Rules | None = None
    progress = tracker.progress if tracker else None
    for item in transcripts.read(
        file, only_session, with_contents=True, has_failed=has_failed, progress=progress
    ):
        if isinstance(item, UnknownRecords):
            item = replace(item, reason=DEFAULT.text(item.reason), kind=DEFAULT.text(item.kind))
        if isinstance(item, Skipped):
            yield replace(item, path=clean(item.path))
            continue
        rules = rules or _Rules(tracker.folder(item.cwd) if tracker else item.cwd, target_root)
        if isinstance(item, Step):
            if not tracker or tracker.wants(item):
                notes += notes_in(item)
                actions += rules.action_of(item)
            continue
        earlier = tracker.earlier(item) if tracker else Earlier()
        if rules.refusal:
            yield Skipped(clean(str(file)), rules.refusal)
        elif earlier:
            at, thresholds = _modified_at(file, now), Thresholds.of(rules.settings)
            try:
                analysis = analyse(item, actions, rules.redactor, at, thresholds, earlier)
            except Exception as error:  # one odd session must not cost all the others
                yield Skipped(clean(str(file)), f"its analysis failed ({type(error).__name__})")
                actions, notes, rules = [], [], None
                continue
            if tracker:
                tracker.note(analysis, actions, rules.cwd, rules.redactor)
            project = rules.project_at(analysis.session.cwd, item.remote)
            yield ReadSession(rules.redactor.text(str(file)), project, analysis, notes)
        actions, notes, rules = [], [], None


class _Rules:
    """The configuration of the project in which a session began."""

    def __init__(self, cwd: str, target_root: str) -> None:
        self.cwd, self.refusal, self.redactor = cwd, "", DEFAULT
        try:
            self._project = project_at(cwd)
            self.settings = config.load_at(cwd, self._project.root, home_folder(), also=target_root)
        except InputError as error:
            self.refusal = str(error).partition("\n")[0]
            return
        if not self.settings.enabled:
            self.refusal = "capture is turned off in its project"
        else:
            self.redactor = Redactor.of(self.settings)

    def project_at(self, cwd: str, remote: str) -> Project:
        return self._project if cwd == self.cwd and not remote else project_at(cwd, remote)

    def action_of(self, step: Step) -> list[Action]:
        if self.refusal:
            return []
        action = MarkedAction(step, self.redactor)
        action.ignore_if(self.settings.ignores)
        return [action]


def _modified_at(file: Path, now: float) -> float:
    try:
        return min(now, file.stat().st_mtime)
    except OSError:
        return now


# Read many transcripts on several cores, and give the results in order.


Items = Iterable[ReadSession | Skipped]


def read_files(
    files: Sequence[Path],
    now: float,
    workers: int = 1,
    *,
    only_session: str = "",
    target_root: str = "",
    oldest_first: bool = False,
) -> Generator[tuple[Path, Items], None, None]:
    """Each file with what it holds. More than one worker needs a `__main__` that is guarded."""
    if only_session or len(files) < 2 or sum(map(size_of, files)) < MIN_SHARED_BYTES:
        workers = 1
    with shared_map(workers, "transcripts") as shared:
        if oldest_first:
            keys = list(shared(age_key, files, len(files)))
            files = [files[place] for place in sorted(range(len(files)), key=keys.__getitem__)]
        if shared.pool is None:
            for path in files:
                yield path, read_sessions(path, now, only_session, target_root)
        else:
            read = partial(_read_whole, now=now, target_root=target_root)
            yield from zip(files, shared(read, files, _FILES_AHEAD), strict=True)


def _read_whole(file: Path, now: float, target_root: str) -> Items:
    return list(read_sessions(file, now, target_root=target_root))
