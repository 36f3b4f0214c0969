"""What fixed a failure of one of the client's own tools: an edit, a read, a search, an MCP call."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from oncebitten.core.failure import Fix, FixKind
from oncebitten.core.programs import is_glue
from oncebitten.core.remedy import Remedy
from oncebitten.core.text import shorten
from oncebitten.diagnose.steps import describe_call
from oncebitten.diagnose.words import plain_words
from oncebitten.fixes.actions import Action, Run
from oncebitten.fixes.arguments import corrected
from oncebitten.fixes.retries import resembles
from oncebitten.fixes.wording import example, is_plain, quotable, relative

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
            return _fix("command", [action], summary)
        if distance < _STAND_IN_CALLS and (run := _done_in_shell(failed, action)):
            return _fix("command", [action], f"Ran {example(run, root)}")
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


def remedies(
    failed: Action, later: Sequence[Action], root: str
) -> Iterator[tuple[Action, Remedy, bool]]:
    """Each with its call, and whether the error names what it changes."""
    assert failed.diagnosis
    assert failed.diagnosis.problem
    if failed.kind == "edit":
        return  # an edit that is refused says why
    for distance, action in enumerate(later[:_WINDOW_CALLS]):
        if action.worked and action.step.tool == failed.step.tool:
            if _has_like_aim(failed, action) and (found := _input_changed(failed, action, root)):
                yield action, *found
                return
        elif (
            action.worked and distance < _STAND_IN_CALLS and (run := _done_in_shell(failed, action))
        ):
            # A path or pattern that the tool refused was that session's own mistake.
            if failed.kind == "other" or failed.diagnosis.problem.cause == "setup":
                # A search's pattern is that session's own; a skill's name may be the subcommand.
                head = run.words[: run.words.index(_aim(failed)) + (failed.kind == "other")]
                new, key = (quotable([*head[:4], ""]),), f"shell: {run.program}"
                remedy = Remedy(
                    key=key, advice="", kind="shell", new=new, commands=(run.part.text,)
                )
                yield action, remedy, True
            return


def _input_changed(failed: Action, later: Action, root: str) -> tuple[Remedy, bool] | None:
    """The fields that the error names, by name or by value; else the only one that differs."""
    assert failed.diagnosis
    old, new, said = failed.given, later.given, failed.diagnosis.output[:1000]
    differing = [name for name in old | new if old.get(name) != new.get(name)]
    for name in differing:
        is_path = "path" in name.lower() and name in old and name in new
        if is_path and (remedy := corrected(old[name], new[name], root)):
            return remedy, True
    named = [n for n in differing if n in said or (len(old.get(n, "")) > 2 and old[n] in said)]
    names = named or differing
    if not 0 < len(names) <= 2 or not (named or failed.kind == "other"):
        return None
    # A value that the session chose, such as a path or an id, is no part of the advice.
    was = [
        f"{name}: {old[name]}" if _is_setting(old[name]) else name for name in names if name in old
    ]
    now = [
        f"{name}: {new[name]}" if _is_setting(new[name]) else name for name in names if name in new
    ]
    if not was and named and all(": " not in one for one in now):
        return None  # the error says as much
    if set(was) & set(now) or not all(map(is_plain, names)):
        return None
    remedy = Remedy(
        key="give " + " ".join([*(f"no {one}" for one in was), *now]),
        advice="",
        kind="input",
        old=tuple(was),
        new=tuple(now),
        needs=tuple(plain_words(" ".join(one if ": " in one else f"{one}:" for one in was))),
        lacks=tuple(f"{name}:" for name in names if name not in old),
    )
    return remedy, bool(named)


def _is_setting(value: str) -> bool:
    return is_plain(value) and len(value) <= 24 and "/" not in value and not value.isdigit()


def _aim(failed: Action) -> str:
    return next(iter(failed.given.values()), "")


def _done_in_shell(failed: Action, later: Action) -> Run | None:
    """The shell command that did the tool's job, being given the same thing."""
    aim = _aim(failed)
    runs = (run for run in later.runs if aim in run.words[1:] and not is_glue(run.stage))
    return next(runs, None) if len(aim) > 3 else None


def _fix(kind: FixKind, calls: list[Action], summary: str) -> Fix:
    ids = tuple(action.step.call_id for action in calls if kind != "retry")
    return Fix(kind, ids, calls[-1].step.call_id, summary, at=calls[-1].step.at)
