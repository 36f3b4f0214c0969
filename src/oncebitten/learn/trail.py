"""A failed shell command, and what has been changed since it last failed."""

from __future__ import annotations

from oncebitten.diagnose.chain import failing_stage
from oncebitten.diagnose.programs import does_work, is_plumbing
from oncebitten.learn import setups
from oncebitten.learn.actions import Action, Run
from oncebitten.learn.setups import Bearing
from oncebitten.model.remedy import Remedy

_FRESH_CALLS = 4


class Trail:
    def __init__(self, failed: Action, root: str) -> None:
        assert failed.diagnosis
        assert failed.diagnosis.problem
        self.failed, self.root = failed, root
        self.diagnosis, self.problem = failed.diagnosis, failed.diagnosis.problem
        self.suspects = self._suspects()
        self.edits: list[Action] = []
        self.setups: list[tuple[Action, Run]] = []
        self.put_in_front: set[Run] = set()
        #: The last call that met the error, and how many calls have followed it.
        self.last, self.distance = failed, 0
        self.edited_since_last = False
        self.unseen_hands = False

    def _suspects(self) -> list[Run]:
        """The command that failed, or all that may have."""
        position, runs = self.diagnosis.position, self.failed.runs
        if position is None:
            return [run for run in runs if does_work(run.stage) and not is_plumbing(run.tool)][-4:]
        stage = failing_stage(self.failed.parts[position - 1], self.problem.headline)
        return [run for run in runs if run.stage is stage]

    @property
    def is_fresh(self) -> bool:
        """Whether the agent is still answering the error."""
        return self.distance <= _FRESH_CALLS

    def note_edit(self, action: Action) -> None:
        if action not in self.edits:
            self.edits.append(action)
        self.edited_since_last = True

    def telling_setups(self) -> list[tuple[Action, Run]]:
        """The set-up steps that bear most plainly on the error."""
        scores = [self.bearing(run) for _, run in self.setups]
        best = max(scores, default=0)
        steps = [step for step, score in zip(self.setups, scores, strict=True) if score == best]
        return [] if not best else steps[-1:] if best == Bearing.SAME_TOOL else steps

    def bearing(self, run: Run) -> Bearing:
        is_tied = run in self.put_in_front or self._is_only_step(run)
        least = Bearing.LIKELY if is_tied else Bearing.NONE
        return max(least, setups.bearing(run, self.suspects[-1], self.diagnosis))

    def _is_only_step(self, run: Run) -> bool:
        """Whether nothing else was done about an error that does not pass by itself."""
        if len(self.setups) > 1 or self.edits or not self.is_fresh or run.tool == "git":
            return False
        if self.problem.cause == "setup" or "missing-file" in self.problem.tags:
            return run.program != self.suspects[-1].program or run.tool == run.program
        return self.problem.cause == "unknown" and run.tool != self.suspects[-1].tool

    def advice(self, steps: list[Run]) -> Remedy | None:
        failed, bearing = self.suspects[-1], self.bearing(steps[0])
        # git's own commands change only what git then complains of; another tool's may be idle.
        is_tied = bearing > Bearing.SAME_TOOL or (
            bearing == Bearing.SAME_TOOL
            and failed.tool == "git"
            and self.problem.cause != "transient"
        )
        return setups.remedy_of(steps, failed, self.problem, self.root, tentative=not is_tied)

    def repairs(self, run: Run) -> bool:
        return setups.is_repair(run) and not any(map(setups.is_repair, self.suspects))
