"""Follow the calls after a failed shell command, until one tries again and gets past the error."""

from __future__ import annotations

from collections.abc import Sequence

from oncebitten.diagnose.programs import drops_errors, is_viewer
from oncebitten.learn import attribution, differences, setups
from oncebitten.learn.actions import Action, Run
from oncebitten.learn.differences import Change
from oncebitten.learn.phrasing import example
from oncebitten.learn.retries import Likeness, job, likeness
from oncebitten.learn.trail import Trail
from oncebitten.model.failure import Fix

#: A bug in the code can take this long to fix.
WINDOW_CALLS = 150
_SETUP_CALLS = 30
#: They hand work to a sub-agent, whose edits are not in this transcript.
_DELEGATING_TOOLS = ("task", "agent", "spawn_agent")


class Search:
    """The search for one failure's fix, which also notes what was tried in vain."""

    def __init__(self, failed: Action, root: str) -> None:
        self.trail = Trail(failed, root)
        self.tried: list[str] = []
        self.refuted: list[str] = []
        #: Another program that did the job. It is the fix only if the first is not got to work.
        self._stand_in: Fix | None = None

    def find_fix(self, later: Sequence[Action]) -> Fix | None:
        for action in later if self.trail.suspects else ():
            self.trail.distance += 1
            if self._stand_in and self.trail.distance > attribution.CHANGED_COMMAND_CALLS:
                break
            if action.kind == "shell":
                if fix := self._consider(action):
                    return fix
            elif action.kind == "edit" and action.worked:
                self.trail.note_edit(action)
            elif action.step.tool.lower() in _DELEGATING_TOOLS:
                self.trail.unseen_hands = True
            if self.trail.distance > _SETUP_CALLS and not self.trail.edits:
                break
        return self._stand_in

    def _consider(self, action: Action) -> Fix | None:
        if self.trail.suspects[0].tool == "cd" and (
            fix := attribution.cd_left_out(self.trail, action)
        ):
            return fix
        degree, old, new = self._best_retry(action)
        for run in action.runs:
            if run is new and degree > Likeness.SAME_TARGET:
                break
            if self._ran_well(action, run):
                if setups.edits_files(run):
                    self.trail.note_edit(action)
                elif setups.changes_state(run):
                    self.trail.setups.append((action, run))
                    if degree == Likeness.SAME and self._is_deliberate(run):
                        self.trail.put_in_front.add(run)
        if new is None:
            return attribution.repaired(self.trail, action)
        change = Change(old, new, self.trail.problem, self.trail.root)
        if self._meets_error(action):
            self._note_vain_attempt(action, change)
        elif self._shows_error_gone(action, new, degree):
            if degree > Likeness.SAME_TARGET:
                return attribution.explain(self.trail, action, change, degree)
            remedy = differences.remedy_of(change)
            self._stand_in = self._stand_in or attribution.changed_command(
                self.trail, action, change, remedy, degree
            )
        return None

    def _is_deliberate(self, run: Run) -> bool:
        """Whether a step was put in front of the very next try, as an answer to the error."""
        is_new = all(run.program != other.program for other in self.trail.failed.runs)
        return (
            is_new
            and self.trail.is_fresh
            and not self.trail.edits
            and self.trail.problem.cause not in ("code", "transient")
        )

    def _best_retry(self, action: Action) -> tuple[Likeness, Run, Run | None]:
        best: tuple[Likeness, Run, Run | None] = Likeness.NONE, self.trail.suspects[0], None
        for old in reversed(self.trail.suspects):
            for new in action.runs:
                degree = likeness(old, new, self.trail.diagnosis)
                if degree == Likeness.SAME_TARGET and not self._may_stand_in():
                    continue
                # A command that the failed chain also held is the rest of that chain, not a retry.
                if degree < Likeness.SAME and any(
                    run.program == new.program != old.program for run in self.trail.failed.runs
                ):
                    continue
                if degree > best[0] and (degree == Likeness.SAME or not self.trail.repairs(new)):
                    best = degree, old, new
        return best

    def _may_stand_in(self) -> bool:
        is_mended = bool(self.trail.edits) and self.trail.problem.cause == "code"
        return self.trail.is_fresh and not is_mended

    def _ran_well(self, action: Action, run: Run) -> bool:
        position = action.diagnosis.position if action.diagnosis else None
        return action.worked or (position is not None and run.position < position)

    def _meets_error(self, action: Action) -> bool:
        again = action.diagnosis
        if again is None or again.problem is None:
            return False
        if again.problem.fingerprint == self.trail.problem.fingerprint:
            return True
        return not self.trail.problem.weak and self.trail.problem.headline in again.output

    def _shows_error_gone(self, action: Action, new: Run, degree: Likeness) -> bool:
        again = action.diagnosis
        if again is None or again.problem is None:
            if action.step.status == "error":  # a search that ran, and found nothing
                return is_viewer(new.stage) and self.trail.problem.cause == "usage"
            return action.worked and not _is_hushed(action, new)
        if again.position is not None and again.position != new.position:
            return again.position > new.position
        # It failed in another way. That is progress only if the tool got as far as its work.
        if degree < Likeness.VARIANT or again.problem.shape == self.trail.problem.shape:
            return False
        if self.trail.problem.cause == "usage" and job(new):
            return again.problem.cause != "usage"
        if self.trail.problem.cause in ("usage", "setup"):
            return again.problem.cause == "code" and not again.problem.weak
        return (
            self.trail.edited_since_last
            and "test" not in self.trail.problem.tags
            and "test" in again.problem.tags
        )

    def _note_vain_attempt(self, action: Action, change: Change) -> None:
        steps = [run for _, run in self.trail.telling_setups()]
        set_up = self.trail.advice(steps) if steps else None
        remedies = [remedy for remedy in (set_up, differences.remedy_of(change)) if remedy]
        self.refuted += [remedy.key for remedy in remedies]
        if self.trail.edited_since_last:
            self.tried.append(attribution.edited(self.trail, action).summary)
        shown = [*steps, change.new] if change.old.words != change.new.words else steps
        self.tried += [f"Ran {example(run, self.trail.root)}" for run in shown]
        self.trail.last, self.trail.distance, self.trail.setups, self.trail.edited_since_last = (
            action,
            0,
            [],
            False,
        )


def _is_hushed(action: Action, run: Run) -> bool:
    """Whether the command was run so that an error would show in neither status nor output."""
    after = action.parts[run.position : run.position + 1]
    if after and after[0].joiner == "||" and action.was_silent:
        return True
    is_last = run.part.stages[-1] is run.stage and not any(part.joiner != "&&" for part in after)
    return drops_errors(run.stage) and not is_last
