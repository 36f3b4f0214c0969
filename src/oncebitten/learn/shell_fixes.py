"""What fixed a failed shell command.

The calls after it are followed until one tries the same thing and does not meet the error. The
fix is what changed in between: the command, its folder, a set-up step, or edits.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from oncebitten.diagnose.chain import failing_stage
from oncebitten.diagnose.programs import does_work, is_plumbing, is_viewer
from oncebitten.learn import differences, setups
from oncebitten.learn.actions import Action, Run
from oncebitten.learn.differences import Change
from oncebitten.learn.phrasing import example, listing, relative
from oncebitten.learn.retries import Likeness, job, likeness
from oncebitten.learn.setups import Bearing
from oncebitten.model.failure import Fix, FixKind
from oncebitten.model.remedy import Remedy

#: Nearly all fixes come within ten calls; a bug in the code can take much longer.
WINDOW_CALLS = 150
_CHANGED_COMMAND_CALLS = 10
_OTHER_PROGRAM_CALLS = 4
_SETUP_CALLS = 30
#: They hand work to a sub-agent, whose edits are not in this transcript.
_DELEGATING_TOOLS = ("task", "agent", "spawn_agent")


class Search:
    """The search for one failure's fix, which also notes what was tried in vain."""

    def __init__(self, failed: Action, root: str) -> None:
        assert failed.diagnosis
        assert failed.diagnosis.problem
        self.failed, self.root = failed, root
        self.diagnosis, self.problem = failed.diagnosis, failed.diagnosis.problem
        self.suspects = self._suspects()
        self.tried: list[str] = []
        self.refuted: list[str] = []
        self._edits: list[Action] = []
        self._setups: list[tuple[Action, Run]] = []
        self._put_in_front: set[Run] = set()
        #: The last call that met the error, and how many calls have followed it.
        self._last, self._distance = failed, 0
        self._edited_since_last = False
        self._unseen_hands = False
        #: Another program that did the job. It is the fix only if the first is not got to work.
        self._stand_in: Fix | None = None

    def find_fix(self, later: Sequence[Action]) -> Fix | None:
        for action in later if self.suspects else ():
            self._distance += 1
            if self._stand_in and self._distance > _CHANGED_COMMAND_CALLS:
                break
            if action.kind == "shell":
                if fix := self._consider(action):
                    return fix
            elif action.kind == "edit" and action.worked:
                self._note_edit(action)
            elif action.step.tool.lower() in _DELEGATING_TOOLS:
                self._unseen_hands = True
            if self._distance > _SETUP_CALLS and not self._edits:
                break
        return self._stand_in

    def _suspects(self) -> list[Run]:
        """The command that failed, or all that may have."""
        position, runs = self.diagnosis.position, self.failed.runs
        if position is None:
            return [run for run in runs if does_work(run.stage) and not is_plumbing(run.tool)][-4:]
        stage = failing_stage(self.failed.parts[position - 1], self.problem.headline)
        return [run for run in runs if run.stage is stage]

    def _consider(self, action: Action) -> Fix | None:
        if self.suspects[0].tool == "cd" and (fix := self._cd_left_out(action)):
            return fix
        degree, old, new = self._best_retry(action)
        for run in action.runs:
            if run is new and degree > Likeness.SAME_TARGET:
                break
            if self._ran_well(action, run):
                if setups.edits_files(run):
                    self._note_edit(action)
                elif setups.changes_state(run):
                    self._setups.append((action, run))
                    if degree == Likeness.SAME and self._is_deliberate(run):
                        self._put_in_front.add(run)
        if new is None:
            return self._repaired(action)
        change = Change(old, new, self.problem, self.root)
        if self._meets_error(action):
            self._note_vain_attempt(action, change)
        elif self._shows_error_gone(action, new, degree):
            if degree > Likeness.SAME_TARGET:
                return self._explain(action, change, degree)
            remedy = differences.remedy_of(change)
            self._stand_in = self._stand_in or self._changed_command(action, change, remedy, degree)
        return None

    def _is_deliberate(self, run: Run) -> bool:
        """Whether a step was put in front of the very next try, as an answer to the error."""
        is_new = all(run.program != other.program for other in self.failed.runs)
        is_prompt = self._distance <= _OTHER_PROGRAM_CALLS and not self._edits
        return is_new and is_prompt and self.problem.cause not in ("code", "transient")

    def _best_retry(self, action: Action) -> tuple[Likeness, Run, Run | None]:
        best: tuple[Likeness, Run, Run | None] = Likeness.NONE, self.suspects[0], None
        for old in reversed(self.suspects):
            for new in action.runs:
                degree = likeness(old, new, self.diagnosis)
                if degree == Likeness.SAME_TARGET and not self._may_stand_in():
                    continue
                # A command that the failed chain also held is the rest of that chain, not a retry.
                if degree < Likeness.SAME and any(
                    run.program == new.program != old.program for run in self.failed.runs
                ):
                    continue
                if degree > best[0] and (degree == Likeness.SAME or not self._repairs(new)):
                    best = degree, old, new
        return best

    def _may_stand_in(self) -> bool:
        is_mended = bool(self._edits) and self.problem.cause == "code"
        return self._distance <= _OTHER_PROGRAM_CALLS and not is_mended

    def _repairs(self, run: Run) -> bool:
        return setups.is_repair(run) and not any(map(setups.is_repair, self.suspects))

    def _ran_well(self, action: Action, run: Run) -> bool:
        position = action.diagnosis.position if action.diagnosis else None
        return action.worked or (position is not None and run.position < position)

    def _meets_error(self, action: Action) -> bool:
        again = action.diagnosis
        if again is None or again.problem is None:
            return False
        if again.problem.fingerprint == self.problem.fingerprint:
            return True
        return not self.problem.weak and self.problem.headline in again.output

    def _shows_error_gone(self, action: Action, new: Run, degree: Likeness) -> bool:
        again = action.diagnosis
        if again is None or again.problem is None:
            if action.step.status == "error":  # a search that ran, and found nothing
                return is_viewer(new.stage) and self.problem.cause == "usage"
            return action.worked and not _is_hushed(action, new)
        if again.position is not None and again.position != new.position:
            return again.position > new.position
        # It failed in another way. That is progress only if the tool got as far as its work.
        if degree < Likeness.VARIANT or again.problem.shape == self.problem.shape:
            return False
        if self.problem.cause == "usage" and job(new):
            return again.problem.cause != "usage"
        if self.problem.cause in ("usage", "setup"):
            return again.problem.cause == "code" and not again.problem.weak
        return (
            self._edited_since_last
            and "test" not in self.problem.tags
            and "test" in again.problem.tags
        )

    def _explain(self, action: Action, change: Change, degree: Likeness) -> Fix | None:
        """The error is gone at `action`. Say what did it, if anything can be shown to have."""
        cause = self.problem.cause
        is_near = self._distance <= _CHANGED_COMMAND_CALLS
        remedy = differences.remedy_of(change) if is_near else None
        steps = self._telling_setups()
        bearing = self._bearing(steps[0][1]) if steps else Bearing.NONE
        if cause == "usage" and is_near and (remedy or degree == Likeness.VARIANT):
            return self._changed_command(action, change, remedy, degree)
        if cause == "usage" and degree < Likeness.SAME:
            return None  # by now it is other work
        if self._edits and self._edits_explain(bearing, remedy):
            return self._edited(action)
        if bearing >= Bearing.LIKELY or (steps and not remedy and degree == Likeness.SAME):
            return self._set_up(action, steps)
        if degree == Likeness.SAME and not remedy:
            return self._unchanged(action, change)
        if not is_near or (cause == "code" and not self._is_same_check(change)):
            return None
        return self._changed_command(action, change, remedy, degree)

    def _edits_explain(self, bearing: Bearing, remedy: Remedy | None) -> bool:
        """Whether the edits, more than a set-up step or a changed command, cleared the error."""
        if bearing == Bearing.PLAIN and "lint" not in self.problem.tags:
            return False
        if self.problem.cause == "code" or any(map(self._is_blamed, self._edits)):
            return True
        if "conflict" in self.problem.tags:
            return True
        return bearing < Bearing.LIKELY and not (self.problem.cause == "setup" and remedy)

    def _is_same_check(self, change: Change) -> bool:
        """Checking less, or something else, is no fix for a fault in the code."""
        old, new = change.old, change.new
        if {"test", "lint"} & set(self.problem.tags) or old.tool != new.tool:
            return False
        return not job(old) or (bool(old.operands) and set(old.operands) <= set(new.operands))

    def _changed_command(
        self, action: Action, change: Change, remedy: Remedy | None, degree: Likeness
    ) -> Fix | None:
        if not remedy and degree < Likeness.VARIANT:
            return None
        if not remedy and (moved := differences.moved(change)):
            return self._fix("directory", [action], action, "", moved)
        return self._fix(
            "command", [action], action, f"Ran {example(change.new, self.root)}", remedy
        )

    def _unchanged(self, action: Action, change: Change) -> Fix | None:
        if change.has_moved:
            summary = f"Ran it from {relative(change.new.folder, self.root)}"
            return self._fix("directory", [action], action, summary, differences.moved(change))
        if change.old.stage.heredoc != change.new.stage.heredoc:
            return self._fix("command", [action], action, "Ran a corrected script")
        if self._setups:
            return self._unexplained_step(action)
        # With nothing changed, only a status that no pipe hides can show that it passed.
        is_bare = change.new.part.stages[-1] is change.new.stage and action.worked
        if not is_bare or self._unseen_hands or action.step.prompt != self._last.step.prompt:
            return None
        return self._fix("retry", [], action, "Passed when run again unchanged")

    def _unexplained_step(self, action: Action) -> Fix | None:
        """Something was run in between, with no visible tie to the error."""
        _, run = self._setups[-1]
        if self.problem.cause == "code" and job(run) != "build":
            return None  # as with `git stash`: it is other code that passed
        fix = self._set_up(action, self._setups[-1:])
        if len(self._setups) > 1:
            return replace(fix, summary=f"Ran {example(run, self.root)} first", remedy=None)
        return fix

    def _edited(self, action: Action) -> Fix:
        edits = self._edits
        if "test" not in self.problem.tags:
            blamed = [edit for edit in edits if self._is_blamed(edit)]
            edits = blamed or edits
        files = list(dict.fromkeys(relative(p, self.root) for edit in edits for p in edit.paths))
        shown = [*files[:3], f"{len(files) - 3} more"] if len(files) > 4 else files
        return self._fix(
            "edit", edits, action, f"Edited {listing(shown or ['files from the shell'])}"
        )

    def _is_blamed(self, edit: Action) -> bool:
        return any(path.rpartition("/")[2] in self.diagnosis.output for path in edit.paths)

    def _set_up(self, action: Action, steps: list[tuple[Action, Run]]) -> Fix:
        runs = [run for _, run in steps]
        summary = f"Ran {listing(dict.fromkeys(example(run, self.root) for run in runs))} first"
        return self._fix("setup", [step for step, _ in steps], action, summary, self._advice(runs))

    def _advice(self, steps: list[Run]) -> Remedy | None:
        failed, bearing = self.suspects[-1], self._bearing(steps[0])
        # git's own commands change only what git then complains of; another tool's may be idle.
        is_tied = bearing > Bearing.SAME_TOOL or (
            bearing == Bearing.SAME_TOOL
            and failed.tool == "git"
            and self.problem.cause != "transient"
        )
        return setups.remedy_of(steps, failed, self.problem, self.root, tentative=not is_tied)

    def _repaired(self, action: Action) -> Fix | None:
        """A linter's own fixes check what is left, so a clean run of them needs no second run."""
        steps = [(step, run) for step, run in self._setups if step is action and self._repairs(run)]
        relints = any(job(run) == "lint" and self._bearing(run) for _, run in steps)
        is_mechanical = "format" in self.problem.tags or self.problem.weak
        is_proof = relints and is_mechanical and action.worked and not self._edits
        return self._set_up(action, steps) if is_proof else None

    def _cd_left_out(self, action: Action) -> Fix | None:
        cd = self.suspects[0]
        rest = [run for run in self.failed.runs if run.position > cd.position]
        if not rest or not action.worked or self._distance > _CHANGED_COMMAND_CALLS:
            return None
        if not any(run.program == rest[0].program for run in action.runs):
            return None
        remedy = None
        if cd.operands and cd.folder.endswith("/" + cd.operands[0].strip("./")):
            remedy = Remedy(
                key="already there",
                advice="The shell is already in that folder: drop the `cd`.",
                portable=True,
                only_if_inside=True,
            )
        return self._fix("directory", [action], action, "Ran it without that `cd`", remedy)

    def _telling_setups(self) -> list[tuple[Action, Run]]:
        """The set-up steps that bear most plainly on the error."""
        scores = [self._bearing(run) for _, run in self._setups]
        best = max(scores, default=0)
        steps = [step for step, score in zip(self._setups, scores, strict=True) if score == best]
        return [] if not best else steps[-1:] if best == Bearing.SAME_TOOL else steps

    def _bearing(self, run: Run) -> Bearing:
        least = Bearing.LIKELY if run in self._put_in_front else Bearing.NONE
        return max(least, setups.bearing(run, self.suspects[-1], self.diagnosis))

    def _note_edit(self, action: Action) -> None:
        if action not in self._edits:
            self._edits.append(action)
        self._edited_since_last = True

    def _note_vain_attempt(self, action: Action, change: Change) -> None:
        steps = [run for _, run in self._telling_setups()]
        set_up = self._advice(steps) if steps else None
        remedies = [remedy for remedy in (set_up, differences.remedy_of(change)) if remedy]
        self.refuted += [remedy.key for remedy in remedies]
        if self._edited_since_last:
            self.tried.append(self._edited(action).summary)
        shown = [*steps, change.new] if change.old.words != change.new.words else steps
        self.tried += [f"Ran {example(run, self.root)}" for run in shown]
        self._last, self._distance, self._setups, self._edited_since_last = action, 0, [], False

    def _fix(
        self,
        kind: FixKind,
        calls: list[Action],
        verify: Action,
        summary: str,
        remedy: Remedy | None = None,
    ) -> Fix:
        ids = tuple(dict.fromkeys(action.step.call_id for action in calls))
        if remedy and len(self.suspects) > 1 and kind == "command" and not remedy.portable:
            remedy.tentative = True  # it may be a change to a part that had not failed
        summary = remedy.advice if remedy else summary
        return Fix(kind, ids, verify.step.call_id, summary, remedy, verify.step.at)


def _is_hushed(action: Action, run: Run) -> bool:
    """Whether the command was run so that an error would show in neither status nor output."""
    after = action.parts[run.position : run.position + 1]
    if after and after[0].joiner == "||" and action.was_silent:
        return True
    is_last = run.part.stages[-1] is run.stage and not any(part.joiner != "&&" for part in after)
    drops_errors = any(op in ("2>", "&>") and to == "/dev/null" for op, to in run.stage.redirects)
    return drops_errors and not is_last
