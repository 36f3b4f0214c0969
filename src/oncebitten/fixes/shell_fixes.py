"""Find the fix of a failed shell command: follow the calls until it works, and say what changed."""

from __future__ import annotations

from collections.abc import Sequence

from oncebitten.core.failure import Fix, FixKind
from oncebitten.core.programs import drops_errors, is_viewer
from oncebitten.fixes import setups
from oncebitten.fixes.actions import Action, Run
from oncebitten.fixes.differences import Change, remedy_of
from oncebitten.fixes.false_fixes import why_false
from oncebitten.fixes.retries import Likeness, job, likeness
from oncebitten.fixes.setups import Relevance, Trail
from oncebitten.fixes.wording import example, listing, relative

#: A bug in the code can take this long to fix.
WINDOW_CALLS = 150
_SETUP_CALLS = 30
#: They hand work to a sub-agent, whose edits are not in this transcript.
_DELEGATING_TOOLS = ("task", "agent", "spawn_agent")

#: Nearly all fixes come within ten calls.
CHANGED_COMMAND_CALLS = 10


# Follow the calls after a failed shell command, until one tries again and gets past the error.


class Search:
    """The search for one failure's fix, which also notes what was tried in vain."""

    def __init__(self, failed: Action, root: str) -> None:
        self.trail = Trail(failed, root)
        self.tried: list[str] = []
        #: Another program that did the job. It is the fix only if the first is not got to work.
        self._stand_in: Fix | None = None

    def find_fix(self, later: Sequence[Action]) -> Fix | None:
        for action in later if self.trail.suspects else ():
            self.trail.distance += 1
            if self._stand_in and self.trail.distance > CHANGED_COMMAND_CALLS:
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
        if self.trail.suspects[0].tool == "cd" and (fix := cd_left_out(self.trail, action)):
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
            return repaired(self.trail, action)
        change = Change(old, new, self.trail.problem, self.trail.root)
        if self.meets_error(action):
            self._note_vain_attempt(action, change)
        elif self.shows_error_gone(action, new, degree):
            if degree > Likeness.SAME_TARGET:
                return explain(self.trail, action, change, degree)
            self._stand_in = self._stand_in or changed_command(self.trail, action, change)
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
                if degree <= best[0]:
                    continue
                if degree == Likeness.SAME_TARGET and not self._may_stand_in():
                    continue
                # A command that the failed chain also held is the rest of that chain, not a retry.
                if degree < Likeness.SAME and any(
                    run.program == new.program != old.program for run in self.trail.failed.runs
                ):
                    continue
                if degree == Likeness.SAME or not self.trail.repairs(new):
                    best = degree, old, new
        return best

    def _may_stand_in(self) -> bool:
        is_mended = bool(self.trail.edits) and self.trail.problem.cause == "code"
        return self.trail.is_fresh and not is_mended

    def _ran_well(self, action: Action, run: Run) -> bool:
        position = action.diagnosis.position if action.diagnosis else None
        return action.worked or (position is not None and run.position < position)

    def meets_error(self, action: Action) -> bool:
        again = action.diagnosis
        if again is None or again.problem is None:
            return False
        if again.problem.fingerprint == self.trail.problem.fingerprint:
            return True
        return not self.trail.problem.weak and self.trail.problem.headline in again.output

    def shows_error_gone(self, action: Action, new: Run, degree: Likeness) -> bool:
        again = action.diagnosis
        if again is None or again.problem is None:
            if action.step.status == "error":  # a search that ran, and found nothing
                return is_viewer(new.stage) and self.trail.problem.cause == "usage"
            return action.worked and not is_hushed(action, new)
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
        if self.trail.edited_since_last:
            self.tried.append(edited(self.trail, action).summary)
        shown = [*steps, change.new] if change.old.words != change.new.words else steps
        self.tried += [f"Ran {example(run, self.trail.root)}" for run in shown]
        self.trail.last, self.trail.distance, self.trail.setups, self.trail.edited_since_last = (
            action,
            0,
            [],
            False,
        )


def is_hushed(action: Action, run: Run) -> bool:
    """Whether the command was run so that an error would show in neither status nor output."""
    after = action.parts[run.position : run.position + 1]
    if after and after[0].joiner == "||" and action.was_silent:
        return True
    is_last = run.part.stages[-1] is run.stage and not any(part.joiner != "&&" for part in after)
    return drops_errors(run.stage) and not is_last


# An error is gone. Say what did it: the command, its folder, a set-up step, or edits.


def explain(trail: Trail, action: Action, change: Change, degree: Likeness) -> Fix | None:
    """The error is gone at `action`. Say what did it, if anything can be shown to have."""
    cause = trail.problem.cause
    is_near = trail.distance <= CHANGED_COMMAND_CALLS
    is_changed = is_near and any(one.remedy.kind != "folder" for one in change.differences)
    steps = trail.telling_setups()
    bearing = trail.bearing(steps[0][1]) if steps else Relevance.NONE
    if cause == "usage" and is_near and (is_changed or degree == Likeness.VARIANT):
        return changed_command(trail, action, change)
    if cause == "usage" and degree < Likeness.SAME:
        return None  # by now it is other work
    if trail.edits and _edits_explain(trail, bearing, is_changed=is_changed):
        return edited(trail, action)
    is_plain = (
        bool(steps) and setups.bearing(steps[0][1], change.old, trail.diagnosis) >= Relevance.LIKELY
    )
    if is_plain or (steps and not is_changed and degree == Likeness.SAME):
        return _set_up(trail, action, steps)
    if degree == Likeness.SAME and not is_changed:
        return _unchanged(trail, action, change)
    if not is_near or (cause == "code" and not _is_same_check(trail, change)):
        return None
    return (
        changed_command(trail, action, change) if is_changed or degree >= Likeness.VARIANT else None
    )


def _edits_explain(trail: Trail, bearing: Relevance, *, is_changed: bool) -> bool:
    """Whether the edits, more than a set-up step or a changed command, cleared the error."""
    if bearing == Relevance.PLAIN and "lint" not in trail.problem.tags:
        return False
    if trail.problem.cause == "code" or any(_is_blamed(trail, edit) for edit in trail.edits):
        return True
    if "conflict" in trail.problem.tags:
        return True
    return bearing < Relevance.LIKELY and not (trail.problem.cause == "setup" and is_changed)


def _is_same_check(trail: Trail, change: Change) -> bool:
    """Checking less, or something else, is no fix for a fault in the code."""
    old, new = change.old, change.new
    if {"test", "lint"} & set(trail.problem.tags) or old.tool != new.tool:
        return False
    return not job(old) or (bool(old.operands) and set(old.operands) <= set(new.operands))


def changed_command(trail: Trail, action: Action, change: Change) -> Fix | None:
    remedy = remedy_of(change)
    if remedy and why_false(remedy, trail.problem):
        return None
    kind: FixKind = "directory" if remedy and remedy.kind == "folder" else "command"
    return _fix(kind, [action], action, f"Ran {example(change.new, trail.root)}")


def _unchanged(trail: Trail, action: Action, change: Change) -> Fix | None:
    if change.has_moved:
        summary = f"Ran it from {relative(change.new.folder, trail.root)}"
        return _fix("directory", [action], action, summary)
    if change.old.stage.heredoc != change.new.stage.heredoc:
        return _fix("command", [action], action, "Ran a corrected script")
    if trail.setups:
        return _unexplained_step(trail, action)
    # With nothing changed, only a status that no pipe hides can show that it passed.
    is_bare = change.new.part.stages[-1] is change.new.stage and action.worked
    if not is_bare or trail.unseen_hands or action.step.prompt != trail.last.step.prompt:
        return None
    return _fix("retry", [], action, "Passed when run again unchanged")


def _unexplained_step(trail: Trail, action: Action) -> Fix | None:
    """Something was run in between, with no visible tie to the error."""
    _, run = trail.setups[-1]
    if trail.problem.cause == "code" and job(run) != "build":
        return None  # as with `git stash`: it is other code that passed
    return _set_up(trail, action, trail.setups[-1:])


def edited(trail: Trail, action: Action) -> Fix:
    edits = trail.edits
    if "test" not in trail.problem.tags:
        blamed = [edit for edit in edits if _is_blamed(trail, edit)]
        edits = blamed or edits
    files = list(dict.fromkeys(relative(p, trail.root) for edit in edits for p in edit.paths))
    shown = [*files[:3], f"{len(files) - 3} more"] if len(files) > 4 else files
    return _fix("edit", edits, action, f"Edited {listing(shown or ['files from the shell'])}")


def _is_blamed(trail: Trail, edit: Action) -> bool:
    return any(path.rpartition("/")[2] in trail.diagnosis.output for path in edit.paths)


def _set_up(trail: Trail, action: Action, steps: list[tuple[Action, Run]]) -> Fix:
    runs = [run for _, run in steps]
    summary = f"Ran {listing(dict.fromkeys(example(run, trail.root) for run in runs))} first"
    return _fix("setup", [step for step, _ in steps], action, summary)


def repaired(trail: Trail, action: Action) -> Fix | None:
    """A linter's own fixes check what is left, so a clean run of them needs no second run."""
    steps = [(step, run) for step, run in trail.setups if step is action and trail.repairs(run)]
    relints = any(job(run) == "lint" and trail.bearing(run) for _, run in steps)
    is_mechanical = "format" in trail.problem.tags or trail.problem.weak
    is_proof = relints and is_mechanical and action.worked and not trail.edits
    return _set_up(trail, action, steps) if is_proof else None


def cd_left_out(trail: Trail, action: Action) -> Fix | None:
    cd = trail.suspects[0]
    rest = [run for run in trail.failed.runs if run.position > cd.position]
    if not rest or not action.worked or trail.distance > CHANGED_COMMAND_CALLS:
        return None
    if not any(run.program == rest[0].program for run in action.runs):
        return None
    return _fix("directory", [action], action, "Ran it without that `cd`")


def _fix(kind: FixKind, calls: list[Action], verify: Action, summary: str) -> Fix:
    ids = tuple(dict.fromkeys(action.step.call_id for action in calls))
    return Fix(kind, ids, verify.step.call_id, summary, at=verify.step.at)
