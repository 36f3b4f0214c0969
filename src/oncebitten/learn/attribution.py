"""An error is gone. Say what did it: the command, its folder, a set-up step, or edits."""

from __future__ import annotations

from dataclasses import replace

from oncebitten.learn import differences, setups
from oncebitten.learn.actions import Action, Run
from oncebitten.learn.differences import Change
from oncebitten.learn.phrasing import example, listing, relative
from oncebitten.learn.retries import Likeness, job
from oncebitten.learn.setups import Bearing
from oncebitten.learn.trail import Trail
from oncebitten.model.failure import Fix, FixKind
from oncebitten.model.remedy import Remedy

#: Nearly all fixes come within ten calls.
CHANGED_COMMAND_CALLS = 10


def explain(trail: Trail, action: Action, change: Change, degree: Likeness) -> Fix | None:
    """The error is gone at `action`. Say what did it, if anything can be shown to have."""
    cause = trail.problem.cause
    is_near = trail.distance <= CHANGED_COMMAND_CALLS
    remedy = differences.remedy_of(change) if is_near else None
    steps = trail.telling_setups()
    bearing = trail.bearing(steps[0][1]) if steps else Bearing.NONE
    if cause == "usage" and is_near and (remedy or degree == Likeness.VARIANT):
        return changed_command(trail, action, change, remedy, degree)
    if cause == "usage" and degree < Likeness.SAME:
        return None  # by now it is other work
    if trail.edits and _edits_explain(trail, bearing, remedy):
        return edited(trail, action)
    is_plain = (
        bool(steps) and setups.bearing(steps[0][1], change.old, trail.diagnosis) >= Bearing.LIKELY
    )
    if is_plain or (steps and not remedy and degree == Likeness.SAME):
        return _set_up(trail, action, steps)
    if degree == Likeness.SAME and not remedy:
        return _unchanged(trail, action, change)
    if not is_near or (cause == "code" and not _is_same_check(trail, change)):
        return None
    return changed_command(trail, action, change, remedy, degree)


def _edits_explain(trail: Trail, bearing: Bearing, remedy: Remedy | None) -> bool:
    """Whether the edits, more than a set-up step or a changed command, cleared the error."""
    if bearing == Bearing.PLAIN and "lint" not in trail.problem.tags:
        return False
    if trail.problem.cause == "code" or any(_is_blamed(trail, edit) for edit in trail.edits):
        return True
    if "conflict" in trail.problem.tags:
        return True
    return bearing < Bearing.LIKELY and not (trail.problem.cause == "setup" and remedy)


def _is_same_check(trail: Trail, change: Change) -> bool:
    """Checking less, or something else, is no fix for a fault in the code."""
    old, new = change.old, change.new
    if {"test", "lint"} & set(trail.problem.tags) or old.tool != new.tool:
        return False
    return not job(old) or (bool(old.operands) and set(old.operands) <= set(new.operands))


def changed_command(
    trail: Trail, action: Action, change: Change, remedy: Remedy | None, degree: Likeness
) -> Fix | None:
    if not remedy and degree < Likeness.VARIANT:
        return None
    if not remedy and (moved := differences.moved(change)):
        return _fix(trail, "directory", [action], action, "", moved)
    return _fix(
        trail, "command", [action], action, f"Ran {example(change.new, trail.root)}", remedy
    )


def _unchanged(trail: Trail, action: Action, change: Change) -> Fix | None:
    if change.has_moved:
        summary = f"Ran it from {relative(change.new.folder, trail.root)}"
        return _fix(trail, "directory", [action], action, summary, differences.moved(change))
    if change.old.stage.heredoc != change.new.stage.heredoc:
        return _fix(trail, "command", [action], action, "Ran a corrected script")
    if trail.setups:
        return _unexplained_step(trail, action)
    # With nothing changed, only a status that no pipe hides can show that it passed.
    is_bare = change.new.part.stages[-1] is change.new.stage and action.worked
    if not is_bare or trail.unseen_hands or action.step.prompt != trail.last.step.prompt:
        return None
    return _fix(trail, "retry", [], action, "Passed when run again unchanged")


def _unexplained_step(trail: Trail, action: Action) -> Fix | None:
    """Something was run in between, with no visible tie to the error."""
    _, run = trail.setups[-1]
    if trail.problem.cause == "code" and job(run) != "build":
        return None  # as with `git stash`: it is other code that passed
    fix = _set_up(trail, action, trail.setups[-1:])
    if len(trail.setups) > 1:
        return replace(fix, summary=f"Ran {example(run, trail.root)} first", remedy=None)
    return fix


def edited(trail: Trail, action: Action) -> Fix:
    edits = trail.edits
    if "test" not in trail.problem.tags:
        blamed = [edit for edit in edits if _is_blamed(trail, edit)]
        edits = blamed or edits
    files = list(dict.fromkeys(relative(p, trail.root) for edit in edits for p in edit.paths))
    shown = [*files[:3], f"{len(files) - 3} more"] if len(files) > 4 else files
    return _fix(
        trail, "edit", edits, action, f"Edited {listing(shown or ['files from the shell'])}"
    )


def _is_blamed(trail: Trail, edit: Action) -> bool:
    return any(path.rpartition("/")[2] in trail.diagnosis.output for path in edit.paths)


def _set_up(trail: Trail, action: Action, steps: list[tuple[Action, Run]]) -> Fix:
    runs = [run for _, run in steps]
    summary = f"Ran {listing(dict.fromkeys(example(run, trail.root) for run in runs))} first"
    return _fix(trail, "setup", [step for step, _ in steps], action, summary, trail.advice(runs))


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
    remedy = None
    if cd.operands and cd.folder.endswith("/" + cd.operands[0].strip("./")):
        remedy = Remedy(
            key="already there",
            advice="The shell is already in that folder: drop the `cd`.",
            portable=True,
            only_if_inside=True,
        )
    return _fix(trail, "directory", [action], action, "Ran it without that `cd`", remedy)


def _fix(
    trail: Trail,
    kind: FixKind,
    calls: list[Action],
    verify: Action,
    summary: str,
    remedy: Remedy | None = None,
) -> Fix:
    ids = tuple(dict.fromkeys(action.step.call_id for action in calls))
    if remedy and len(trail.suspects) > 1 and kind == "command" and not remedy.portable:
        remedy.tentative = True  # it may be a change to a part that had not failed
    summary = remedy.advice if remedy else summary
    return Fix(kind, ids, verify.step.call_id, summary, remedy, verify.step.at)
