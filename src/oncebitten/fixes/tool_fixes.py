"""What fixed a failure of one of the client's own tools: an edit, a read, a search, an MCP call."""

from __future__ import annotations

from collections.abc import Sequence

from oncebitten.core.failure import Fix, FixKind
from oncebitten.core.programs import is_glue
from oncebitten.core.remedy import Remedy
from oncebitten.core.text import shorten
from oncebitten.diagnose.steps import describe_call
from oncebitten.diagnose.words import plain_words
from oncebitten.fixes.actions import Action
from oncebitten.fixes.differences import corrected
from oncebitten.fixes.phrases import code, example, is_plain, listing, relative
from oncebitten.fixes.retries import resembles

_WINDOW_CALLS = 10
_STAND_IN_CALLS = 5


def find_fix(failed: Action, later: Sequence[Action], root: str) -> Fix | None:
    later = later[:_WINDOW_CALLS]
    if failed.kind == "edit":
        return _redone(failed, later, root)
    for distance, action in enumerate(later):
        if not action.worked:
            continue
        if action.step.tool == failed.step.tool and _has_like_aim(failed, action):
            if action.given == failed.given:
                return _fix("retry", [action], "Passed when run again unchanged")
            summary = f"Called {shorten(describe_call(action.step.tool, action.given), 200)}"
            return _fix("command", [action], summary, _argument_changed(failed, action, root))
        if distance < _STAND_IN_CALLS and (fix := _done_in_shell(failed, action, root)):
            return fix
    return None


def _redone(failed: Action, later: Sequence[Action], root: str) -> Fix | None:
    """An edit that is refused says why, so there is nothing to advise."""
    reads = []
    for action in later:
        if action.worked and _names(action) & _names(failed):
            if action.kind == "read":
                reads.append(action)
            elif action.kind == "edit":
                file = relative(action.paths[0], root)
                if reads:
                    return _fix("reread", [reads[-1], action], f"Read {file}, then edited it")
                return _fix("edit", [action], f"Made the edit to {file} in another way")
    return None


def _names(action: Action) -> set[str]:
    return {path.rpartition("/")[2] for path in action.paths}


def _has_like_aim(failed: Action, later: Action) -> bool:
    if failed.paths:
        names = {name.rpartition(".")[0] or name for name in _names(failed)}
        return any((name.rpartition(".")[0] or name) in names for name in _names(later))
    longest = max(failed.given, key=lambda name: len(failed.given[name]), default="")
    changed = [name for name in failed.given if later.given.get(name) != failed.given[name]]
    return len(changed) <= 2 and (
        not longest or resembles(failed.given[longest], later.given.get(longest, ""))
    )


def _argument_changed(failed: Action, later: Action, root: str) -> Remedy | None:
    assert failed.diagnosis
    old, new = failed.given, later.given
    changed = [name for name in old if name in new and old[name] != new[name]]
    for name in changed:
        if "path" in name.lower() and (remedy := corrected(old[name], new[name], root)):
            return remedy
    if failed.kind != "other":
        return None
    steps = {
        f"{n}={new[n]}": f"{code([f'{n}:', new[n]])} in place of {code([old[n]])}" for n in changed
    }
    dropped = [name for name in old if name not in new and name in failed.diagnosis.output]
    steps |= {f"no {name}": f"no {code([name])}" for name in dropped}
    values = [value[name] for name in changed for value in (old, new)]
    if not 0 < len(steps) <= 2 or not all(map(is_plain, values)):
        return None
    return Remedy(
        key=f"give {' '.join(steps)}",
        advice=f"Give {listing(steps.values())}.",
        needs=tuple(plain_words(" ".join([*(old[name] for name in changed), *dropped]))),
    )


def _done_in_shell(failed: Action, later: Action, root: str) -> Fix | None:
    """The tool's job, done by a shell command that is given the same thing."""
    assert failed.diagnosis
    assert failed.diagnosis.problem
    aim = next(iter(failed.given.values()), "")
    for run in later.runs:
        if len(aim) > 3 and aim in run.words[1:] and not is_glue(run.stage):
            remedy = None
            # A path or pattern that the tool refused was that session's own mistake.
            if failed.kind == "other" or failed.diagnosis.problem.cause == "setup":
                # A search's pattern is that session's own; a skill's name may be the subcommand.
                head = run.words[: run.words.index(aim) + (failed.kind == "other")]
                shown = code([*head[:4], ""])
                remedy = Remedy(
                    key=f"shell: {run.program}",
                    advice=f"Use the shell for this: {shown}.",
                    commands=(run.part.text,),
                )
            return _fix("command", [later], f"Ran {example(run, root)}", remedy)
    return None


def _fix(kind: FixKind, calls: list[Action], summary: str, remedy: Remedy | None = None) -> Fix:
    ids = tuple(action.step.call_id for action in calls if kind != "retry")
    summary = remedy.advice if remedy else summary
    return Fix(kind, ids, calls[-1].step.call_id, summary, remedy, calls[-1].step.at)
