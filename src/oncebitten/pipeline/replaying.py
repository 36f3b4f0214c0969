"""Replay history from an empty memory, to see what would have been advised. Stores nothing."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from oncebitten.model.failure import Failure, Outcome
from oncebitten.model.session import Skipped
from oncebitten.pipeline.reading import ReadSession, size_of
from oncebitten.pipeline.workers import read_files
from oncebitten.recall.hints import choose
from oncebitten.recall.memory import Memory


@dataclass(frozen=True, slots=True)
class Replayed:
    """One real failure, and the hint that earlier sessions would have given it."""

    path: str
    session_id: str
    project: str
    failure: Failure
    hint: str | None
    #: This session's first meeting with an error that an earlier session had met.
    is_repeat: bool


def replay(
    files: Sequence[Path],
    now: float,
    project: str | None = None,
    on_progress: Callable[[int], object] = lambda _bytes: None,
    workers: int = 1,
) -> Iterator[Replayed | Skipped]:
    """With `project`, all sessions count as that project's; without, each as its own."""
    sessions: list[ReadSession] = []
    for file, items in read_files(files, now, workers):
        for item in items:
            if isinstance(item, Skipped):
                yield item
            elif item.analysis.failures:
                for failure in item.analysis.failures:
                    failure.output = ""
                sessions.append(item)
        on_progress(size_of(file))
    sessions.sort(key=lambda read: (read.analysis.first_call_at, len(read.analysis.call_ids)))
    replayer = _Replayer()
    for read in sessions:
        yield from replayer.play(read, project or read.project.key, project or read.project.name)


class _Replayer:
    def __init__(self) -> None:
        self.memory = Memory()
        self.outcomes: dict[str, Outcome] = {}
        self.met: set[tuple[str, str]] = set()

    def play(self, read: ReadSession, project: str, name: str) -> list[Replayed]:
        analysis, rows = read.analysis, []
        met_here: set[tuple[str, str]] = set()
        for failure in analysis.failures:
            if failure.id not in self.outcomes:
                text = self._hint(project, failure)
                error = project, failure.problem.fingerprint
                is_repeat = error in self.met and error not in met_here
                rows.append(
                    Replayed(read.path, analysis.session.id, name, failure, text, is_repeat)
                )
                met_here.add(error)
        self.met |= met_here
        for failure in analysis.failures:
            self._learn(project, analysis.id, failure)
        return rows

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
