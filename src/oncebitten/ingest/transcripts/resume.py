"""Read only the end of a transcript that has grown, and work out where to carry on next time.

A failure's fix depends on the `WINDOW_CALLS` after it and the `EARLIER_CALLS` before it. Once it
has them all it is settled. So a session is analysed again from a little before its first unsettled
call, and an `Earlier` sums up the rest. A file of lines is decoded from a checkpoint before that.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from sqlalchemy import Connection

from oncebitten.clients import transcripts
from oncebitten.clients.checkpoints import (
    EARLIER_TASK,
    START,
    CannotResumeError,
    Checkpoint,
    Progress,
    Rest,
)
from oncebitten.core import identity
from oncebitten.core.programs import is_glue
from oncebitten.core.session import Session
from oncebitten.core.skipped import Skipped
from oncebitten.core.step import Step
from oncebitten.core.text import clean
from oncebitten.diagnose.verdict import has_failed
from oncebitten.fixes.actions import Action
from oncebitten.fixes.analysis import Analysis, Earlier, sum_up
from oncebitten.fixes.episodes import EARLIER_CALLS
from oncebitten.fixes.shell_fixes import CHANGED_COMMAND_CALLS, WINDOW_CALLS
from oncebitten.ingest.transcripts.reader import ReadSession, read_sessions, size_of, stamp_of
from oncebitten.redact import DEFAULT, Redactor
from oncebitten.store import places, sessions
from oncebitten.store.fast.capture_files import source_stamp
from oncebitten.store.places import Place, SessionPlace

#: Moving a checkpoint takes a second pass, which fewer steps are not worth.
_LEAST_GAIN_STEPS = 25
#: By growing so much a transcript earns a whole reading, so that all of these cost it a constant
#: multiple of one. It finds what a late lesson says of early commands, and an edit between samples.
_GROWTH = 1.25


class Reading:
    """One reading of one file."""

    def __init__(self, file: Path, only_session: str = "") -> None:
        self._file, self._only_session = file, only_session
        self._name = places.name_of(file, only_session)
        #: A file of many sessions does not count as read when one of them is.
        self._source = f"session:{self._name}" if only_session else DEFAULT.text(str(file))
        # Taken before reading: a file that grows meanwhile is read again by the next run.
        self._stamp, self._file_stamp = stamp_of(file), transcripts.stamp(file)
        self._size, self._checksum = size_of(file), 0
        self._place: Place | None = None
        self._stored: dict[str, Session] = {}
        self._next: Place | None = None

    def is_needed(self, connection: Connection, *, is_last: bool) -> bool:
        """Take up the file's place, if it has a good one. `is_last`: no turn is known to follow."""
        place = places.load(self._name)
        if place is None or place.stamp != source_stamp(connection, self._source):
            return True
        if is_last and self._size > place.whole_size * _GROWTH:
            return True
        if place.stamp == self._stamp:
            return False
        is_same_analysis = place.stamp.split()[-1] == self._stamp.split()[-1]
        turns = {one.id: one.totals[0] for one in place.sessions if one.id}
        self._stored = {
            key: one.session
            for key, one in sessions.with_ids(connection, turns).items()
            if one.has_transcript and (one.reported or one.session.turns == turns[key])
        }
        # A report that has come since may tell of any call.
        waiting = (identity.report_session_id("", "", one.id) for one in self._stored.values())
        is_stored = self._stored.keys() == turns.keys() and not sessions.with_ids(
            connection, waiting
        )
        if is_same_analysis and is_stored and place.fits(self._file):
            self._place = place
        return True

    def read(self, now: float) -> list[ReadSession | Skipped]:
        """The sessions that have changed."""
        with suppress(OSError):
            self._checksum = places.checksum(self._file, self._size)
        if self._place:
            with suppress(CannotResumeError):
                return self._read(now, self._place, Progress(Checkpoint(*self._place.checkpoint)))
        with suppress(CannotResumeError):
            return self._read(now, None, Progress())
        return self._read(now, None, None)

    @property
    def marks(self) -> dict[str, str]:
        """The row of `sources` to store with what was read. A file with no session gets none."""
        return {self._source: self._stamp} if self._next else {}

    def keep_place(self, stored_ids: set[str]) -> None:
        """Once what was read is committed. A session that is a mere copy of another is not."""
        if place := self._next:
            stored = stored_ids | self._stored.keys()
            found = [
                one if one.id in stored else one._replace(id="", earlier={})
                for one in place.sessions
            ]
            places.save(self._name, place._replace(sessions=found))

    def _read(
        self, now: float, place: Place | None, progress: Progress | None
    ) -> list[ReadSession | Skipped]:
        tracker = _Tracker(place.sessions if place else [], self._stored, progress)
        items = list(read_sessions(self._file, now, self._only_session, tracker=tracker))
        if len(tracker.places) < len(tracker.known):
            raise CannotResumeError
        if not any(one.id for one in tracker.places):
            return items
        checkpoint = self._moved(tracker)
        is_whole = not any(one.earlier.get("calls") for one in tracker.known)
        self._next = Place(
            self._file_stamp,
            self._source,
            self._stamp,
            self._size,
            self._checksum if progress and progress.builders else None,
            place.whole_size if place and not is_whole else self._size,
            tuple(checkpoint),
            tracker.places,
        )
        return items

    def _moved(self, tracker: _Tracker) -> Checkpoint:
        """The checkpoint for the next reading. The marks of the steps before it are dropped."""
        progress = tracker.progress
        if not (progress and progress.builders):
            return START
        rest = tracker.latest_rest(self._size)
        if not rest or sum(rest.steps) < sum(progress.first) + _LEAST_GAIN_STEPS:
            return progress.start
        again = Progress(progress.start, rest.offset)
        deque(transcripts.read(self._file, has_failed=has_failed, progress=again), maxlen=0)
        texts = {str(self._file), *again.folders}
        if not again.reached or any(
            redactor.text(text) != text for redactor in tracker.redactors for text in texts
        ):
            return progress.start
        for index, (one, builder) in enumerate(zip(tracker.places, tracker.builders, strict=True)):
            first = _count(rest.steps, builder)
            tracker.places[index] = one._replace(first=first, marks=one.marks[first - one.first :])
        return again.reached


class _Tracker:
    """Tells the reader what to leave out, and makes each session's next place."""

    def __init__(
        self, known: list[SessionPlace], stored: dict[str, Session], progress: Progress | None
    ) -> None:
        self.known, self._stored, self.progress = known, stored, progress
        self.places: list[SessionPlace] = []
        #: For each of `places`, the index of its builder.
        self.builders: list[int | None] = []
        self.redactors = {DEFAULT}
        self._marks: dict[int, int] = {}

    @property
    def _place(self) -> SessionPlace | None:
        """Of the session that is being read."""
        return next(iter(self.known[len(self.places) :]), None)

    def folder(self, first_seen: str) -> str:
        place = self._place
        return place.folder if place and _start_of(place) else first_seen

    def wants(self, step: Step) -> bool:
        self._marks[step.number] = places.mark_of(step)
        place = self._place
        if place and step.number < place.final and not place.knows(step):
            raise CannotResumeError
        return not place or step.number >= _start_of(place)

    def earlier(self, session: Session) -> Earlier | None:
        place, progress = self._place, self.progress
        builder = progress.index_of(session) if progress else None
        first = _count(progress.first, builder) if progress else 0
        count = max(self._marks, default=first - 1) + 1
        marks = [self._marks.get(number, 0) for number in range(first, count)]
        final = count if builder is None or not progress else _count(progress.final, builder)
        used = session.turns, session.tokens, session.cost_usd
        totals = *used, session.ended_at, session.hit_turn_limit
        key = identity.session_id(Session(session.client, clean(session.id)))
        self._marks = {}
        self.builders.append(builder)
        self.places.append(SessionPlace("", "", marks, first, final, totals, {}))
        if place and place.id == key and (place.marks, place.totals) == (marks, totals):
            self.places[-1] = place
            return None
        if place and place.id == key and first <= _start_of(place) and count >= place.final:
            return self._filled_in(session, self._stored[key], Earlier(**place.earlier))
        if first or session.task == EARLIER_TASK or (place and _start_of(place)):
            raise CannotResumeError
        return Earlier()

    @staticmethod
    def _filled_in(session: Session, stored: Session, earlier: Earlier) -> Earlier:
        """Give the session the texts that a place does not hold."""
        session.task = stored.task if session.task == EARLIER_TASK else session.task
        session.tools_used = stored.tools_used[: earlier.tools]
        session.files_modified = stored.files_modified[: earlier.files]
        return earlier

    def note(
        self, analysis: Analysis, actions: Sequence[Action], folder: str, redactor: Redactor
    ) -> None:
        place = self.places[-1]._replace(id=analysis.id)
        self.redactors.add(redactor)
        if redactor.text(folder) == folder:
            settled = place.final - WINDOW_CALLS
            for run in reversed(analysis.repeats):  # a loop is counted from its start
                if run.last >= settled - EARLIER_CALLS:
                    settled = min(settled, run.first + EARLIER_CALLS)
            earlier = sum_up(analysis, actions, settled, redactor)
            place = place._replace(folder=folder, earlier=asdict(earlier))
        self.places[-1] = _with_open_failures(place, analysis, actions)

    def latest_rest(self, size: int) -> Rest | None:
        """Before all that is to be analysed again, but for sub-agents that are long silent."""
        assert self.progress
        rests = [one for one in self.progress.rests if one.offset <= size]
        long_ago = sum(self.progress.final) - WINDOW_CALLS
        then = next((one.steps for one in reversed(rests) if sum(one.steps) <= long_ago), ())
        limits = [
            (builder, _start_of(place))
            for place, builder in zip(self.places, self.builders, strict=True)
            if not (builder and place.id) or _count(then, builder) < place.first + len(place.marks)
        ]
        fitting = (
            rest
            for rest in reversed(rests)
            if all(_count(rest.steps, builder) <= most for builder, most in limits)
        )
        return next(fitting, None)


def _start_of(place: SessionPlace) -> int:
    """The number of the first step that is analysed again."""
    calls: int = place.earlier.get("calls", 0)
    return max(0, calls - EARLIER_CALLS)


def _count(steps: Sequence[int], builder: int | None) -> int:
    return steps[builder] if builder is not None and builder < len(steps) else 0


def _with_open_failures(
    place: SessionPlace, analysis: Analysis, actions: Sequence[Action]
) -> SessionPlace:
    """Say which later calls are likely to bring a fix, or a better one."""
    fixed = {one.call_id for one in analysis.failures if one.fix}
    open_before, programs = 0, dict[int, int]()
    for action in actions:
        if action.diagnosis:
            after = action.step.number + 1
            is_fixed = clean(action.step.call_id) in fixed
            open_before = open_before if is_fixed else after + CHANGED_COMMAND_CALLS
            until = after + (CHANGED_COMMAND_CALLS if is_fixed else WINDOW_CALLS)
            for run in action.runs:
                if not is_glue(run.stage):
                    mark = places.program_mark(run.tool)
                    programs[mark] = max(until, programs.get(mark, 0))
    still = tuple((mark, until) for mark, until in programs.items() if until > place.final)
    return place._replace(open_before=open_before, open_programs=still)
