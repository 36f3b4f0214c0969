"""Replay history from an empty memory, to see what would have been advised. Stores nothing."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from oncebitten.config.origin import agent_name
from oncebitten.core.digest import short_id
from oncebitten.core.failure import Failure, Outcome
from oncebitten.core.pattern import Learning
from oncebitten.core.session import Skipped, Thresholds
from oncebitten.fixes.analysis import Analysis
from oncebitten.ingest.feedback import watch
from oncebitten.ingest.transcripts.reader import ReadSession, read_files, size_of
from oncebitten.lessons.briefings import Briefing, briefing_for
from oncebitten.lessons.confidence import ACTIVE_OCCURRENCES
from oncebitten.lessons.feedback import Watchlist
from oncebitten.lessons.hints import choose
from oncebitten.lessons.learnings import learnings_of
from oncebitten.lessons.memory import Memory
from oncebitten.lessons.patterns import tally_of
from oncebitten.lessons.synthesis import Scorer

#: A project and a fingerprint.
_Error = tuple[str, str]


@dataclass(frozen=True, slots=True)
class Replayed:
    """One real failure, and the hint that earlier sessions would have given it."""

    failure: Failure
    hint: str | None
    #: This session's first meeting with an error that an earlier session had met.
    is_repeat: bool
    #: Its session's briefing held its pattern.
    is_briefed: bool


@dataclass(frozen=True, slots=True)
class ReplayedSession:
    path: str
    id: str
    project: str
    #: None for a sub-agent or a copy, which have no first prompt of their own.
    briefing: Briefing | None
    failures: list[Replayed]


def replay(
    files: Sequence[Path],
    now: float,
    project: str | None = None,
    on_progress: Callable[[int], object] = lambda _bytes: None,
    workers: int = 1,
) -> Iterator[ReplayedSession | Skipped]:
    """With `project`, all sessions count as that project's; without, each as its own."""
    sessions: list[ReadSession] = []
    for file, items in read_files(files, now, workers):
        for item in items:
            if isinstance(item, Skipped):
                yield item
            else:
                for failure in item.analysis.failures:
                    failure.output = ""
                sessions.append(item)
        on_progress(size_of(file))
    sessions.sort(key=lambda read: (read.analysis.first_call_at, len(read.analysis.call_ids)))
    replayer = _Replayer()
    for read in sessions:
        yield replayer.play(read, project or read.project.key, project or read.project.name)


class _Replayer:
    """Holds in memory what a store holds in its tables."""

    def __init__(self) -> None:
        self.memory = Memory()
        self.outcomes: dict[str, Outcome] = {}
        self.calls: set[str] = set()
        self.learnings: defaultdict[_Error, list[tuple[Learning, str]]] = defaultdict(list)
        self.repeated: dict[_Error, None] = {}
        self.watched: defaultdict[str, Watchlist] = defaultdict(Watchlist)
        self.followed: dict[tuple[str, str, str], float] = {}
        self.unaided: dict[_Error, int] = {}

    def play(self, read: ReadSession, project: str, name: str) -> ReplayedSession:
        analysis, rows = read.analysis, []
        calls = {one for ids in analysis.call_ids for one in ids}
        seen = calls & self.calls
        is_briefed = not analysis.session.parent_id and not (seen and seen == calls)
        briefing = self._briefing(project, analysis) if is_briefed else None
        new = [failure for failure in analysis.failures if failure.id not in self.outcomes]
        met_here: set[_Error] = set()
        for failure in new:
            error = project, failure.problem.fingerprint
            is_repeat = error in self.learnings and error not in met_here
            is_warned = (
                any(one.fingerprint == error[1] for one in briefing.lessons) if briefing else False
            )
            rows.append(Replayed(failure, self._hint(project, failure), is_repeat, is_warned))
            met_here.add(error)
        for failure in analysis.failures:
            self._learn(project, analysis.id, failure)
        self._take_feedback(project, analysis, new, seen)
        self.calls |= calls
        return ReplayedSession(read.path, analysis.session.id, name, briefing, rows)

    def _briefing(self, project: str, analysis: Analysis) -> Briefing:
        session, now = analysis.session, analysis.first_call_at
        scorer = Scorer(self.memory, self.followed, self.unaided, {})
        for error in self.repeated:
            names, tally = (short_id(*error), *error), tally_of(self.learnings[error])
            scorer.score(error[0], names, tally, now, Thresholds().unmatched_days)
        get, agent = scorer.cards.entries().get, agent_name(session.client)
        return briefing_for(get, project, session.task, agent, "", now)

    def _hint(self, project: str, failure: Failure) -> str | None:
        lessons = self.memory.lessons(project, failure.problem, failure.program, failure.command)
        hint = choose(lessons, failure.problem, failure.full_chain, failure.cwd, failure.at)
        return hint.text if hint else None

    def _learn(self, project: str, session_id: str, failure: Failure) -> None:
        outcome = Outcome(
            session_id, failure.at, failure.program, failure.problem, failure.fix, failure.refuted
        )
        if original := self.outcomes.get(failure.id):
            # A copy counts for nothing, but its session may have found the fix that was lacking.
            if original.fix or not failure.fix:
                return
            outcome = replace(outcome, session_id=original.session_id)
        self.outcomes[failure.id] = outcome
        self.memory.add(project, outcome)

    def _take_feedback(
        self, project: str, analysis: Analysis, new: list[Failure], seen: set[str]
    ) -> None:
        for learning in learnings_of(new, agent_name(analysis.session.client)):
            error = project, learning.fingerprint
            self.learnings[error].append((learning, analysis.session.task))
            self.unaided.pop(error, None)
            if len(self.learnings[error]) >= ACTIVE_OCCURRENCES and not learning.weak:
                self.repeated[error] = None
        for use in watch(self.watched[project], analysis, seen):
            error = project, use.fingerprint
            if use.kind == "followed":
                self.followed[*error, use.advice_id] = use.at
            elif use.kind == "unaided":
                self.unaided[error] = self.unaided.get(error, 0) + 1
