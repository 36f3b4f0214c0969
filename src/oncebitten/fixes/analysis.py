"""Analyse one session: its real failures, each with what was tried and what fixed it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, NamedTuple

from oncebitten.core import identity
from oncebitten.core.failure import Failure
from oncebitten.core.programs import does_work, writes_file
from oncebitten.core.session import SESSION_TEXTS, Session, Thresholds
from oncebitten.core.step import Step
from oncebitten.core.text import MAX_NAME_CHARS, clean, shorten
from oncebitten.diagnose.steps import describe_call
from oncebitten.fixes.actions import Action, ExecutedCommands
from oncebitten.fixes.learned_noise import take_out_noise
from oncebitten.fixes.recovery import Recovery
from oncebitten.redact import Redactor

#: A failure reads the same each time, but for how long it took and when.
_TIMES = re.compile(r"\b\d[\d.]{0,12} ?(?:ms|s|secs?|seconds)\b|\d\d:\d\d:\d\d[\d.]{0,10}")
_WAITS = re.compile(r"(?:\b|_)(?:sleep|wait|watch|poll)|(?:Task|Bash)Output")

#: Beyond this many calls, those between a failure and its fix were mostly other work.
_RECOVERY_CALLS = 10
MAX_TASK_CHARS = 500
#: Of tools, and of files.
MAX_LISTED = 200
_DEFAULTS = Thresholds()

#: A longer task has pasted text after the request.
_REQUEST_CHARS = 120
_ASKS_FOR = {
    "security_audit": re.compile(r"\bsecurity[ _-](audit|review|scan)|\baudit\b.*\b(secur|vulner)"),
    "code_review": re.compile(r"\bcode[ _-]review|^\W*(please )?review\b|\breview (th\w+ )?pr\b"),
}
_INFRASTRUCTURE = re.compile(
    r"(^|/)(\.github/workflows|ansible|deploy|helm|infra|k8s|terraform)/"
    r"|(^|/)(dockerfile|(docker-)?compose\.|\.gitlab-ci\.)|\.tf(vars)?$",
    re.IGNORECASE,
)


# Find a call that was made again and again without progress.


class MarkedAction(Action):
    """With hashes of the call and of its result, which hold only within this process."""

    def __init__(self, step: Step, redactor: Redactor) -> None:
        given = (step.cwd, step.command) if step.kind == "shell" else repr(step.input)
        self.call_mark = hash((step.tool, given, step.paths))
        self.result_mark = hash((step.status, step.output))
        if step.status == "ok" and step.kind in ("read", "search"):
            step.output = ""
        super().__init__(step, redactor)


class Repeat(NamedTuple):
    #: Redacted.
    call: str
    times: int
    #: Of the call that reached the limit.
    at: float | None
    turn: int
    #: The numbers of its first and its last call.
    first: int = 0
    last: int = 0


def repeats(actions: Sequence[Action], limit: int, redactor: Redactor) -> list[Repeat]:
    """Each run in which one call gave the same result `limit` times or more.

    A run ends at a prompt, when any repeated call gives a result that it has not given before,
    and when a new call changes something. Waiting is not a loop.
    """
    marked = [one for one in actions if isinstance(one, MarkedAction)]
    made = Counter(one.call_mark for one in marked)
    if max(made.values(), default=0) < limit:
        return []
    runs: list[list[MarkedAction]] = []
    open_runs: dict[tuple[int, int], list[MarkedAction]] = {}
    results: dict[int, set[int]] = {}
    prompt = 0
    for action in marked:
        if action.step.status == "cancelled":
            continue
        known, result = results.setdefault(action.call_mark, set()), _result(action)
        is_new = result not in known
        if action.step.prompt != prompt or (
            open_runs and is_new and (known or _changes_something(action))
        ):
            open_runs = {}
        prompt = action.step.prompt
        known.add(result)
        if made[action.call_mark] >= limit:
            run = open_runs.setdefault((action.call_mark, result), [])
            run.append(action)
            if len(run) == limit:
                runs.append(run)
    return [
        Repeat(
            _call(run[0], redactor),
            len(run),
            run[limit - 1].step.at,
            run[limit - 1].step.turn,
            run[0].step.number,
            run[-1].step.number,
        )
        for run in runs
        if run[0].diagnosis or not _WAITS.search(run[0].step.command or run[0].step.tool)
    ]


def _result(action: MarkedAction) -> int:
    return hash(_TIMES.sub("", action.diagnosis.output)) if action.diagnosis else action.result_mark


def _changes_something(action: Action) -> bool:
    if not action.worked or action.kind in ("read", "search"):
        return False
    stages = (run.stage for run in action.runs)
    return action.kind != "shell" or any(does_work(one) or writes_file(one) for one in stages)


def _call(action: Action, redactor: Redactor) -> str:
    if action.diagnosis:
        return action.diagnosis.command
    if action.kind == "shell":
        return redactor.command(action.step.command)
    return describe_call(action.step.tool, action.given)


@dataclass(frozen=True, slots=True)
class Earlier:
    """What a session's first calls have shown, which no later call can change. It holds no text."""

    calls: int = 0
    first_call_at: float | None = None
    #: How many of the session's `tools_used` and `files_modified` they account for.
    tools: int = 0
    files: int = 0
    #: By fingerprint, whether the last command with it was fixed. None if no command had it.
    errors: dict[str, bool | None] = field(default_factory=dict)
    has_ended_call: bool = False
    #: The last command or edit that ended had failed.
    ends_in_failure: bool = False
    noise: frozenset[int] = frozenset()


_NOTHING_EARLIER = Earlier()


@dataclass(frozen=True, slots=True)
class Analysis:
    """A session as it is stored. Every text in it is redacted."""

    id: str
    session: Session
    #: For each call, the ids under which it may be seen.
    call_ids: list[tuple[str, ...]]
    failures: list[Failure]
    first_call_at: float
    #: Not redacted, and never stored.
    executed: ExecutedCommands
    #: The turn in which each of `call_ids` was made, and how many prompts came before it.
    places: Sequence[tuple[int, int]] = ()
    repeats: Sequence[Repeat] = ()
    thresholds: Thresholds = _DEFAULTS
    #: The ids of the lines that its calls printed whether or not they failed.
    noise: frozenset[int] = frozenset()
    #: The calls that this sums up are left out of all the rest, but for the session's own fields.
    earlier: Earlier = _NOTHING_EARLIER


def analyse(
    session: Session,
    actions: Sequence[Action],
    redactor: Redactor,
    at: float,
    thresholds: Thresholds = _DEFAULTS,
    earlier: Earlier = _NOTHING_EARLIER,
) -> Analysis:
    """`at` stands in for the times that the transcript lacks.

    Of the calls that `earlier` sums up, `actions` need only hold the last `EARLIER_CALLS`.
    """
    session = _redacted(session, redactor, at)
    started_at = session.started_at or at
    root = _root_of(session)
    noise = take_out_noise(actions, redactor, earlier.noise)
    start = sum(action.step.number < earlier.calls for action in actions)
    failures: dict[str, Failure] = {}
    for index, action in enumerate(actions):
        if action.diagnosis and index >= start:
            recovery = Recovery(actions, index, root)
            failure = _failure(session, action, recovery, action.step.at or started_at)
            failures.setdefault(failure.id, failure)
    own = actions[start:]
    calls = {_ids(session, one): (one.step.turn, one.step.prompt) for one in own}
    # What a completion report would have said.
    session.tools_used = _tools(session.tools_used, own, redactor)
    session.files_modified = _files(session.files_modified, own, root)
    if not session.outcome:
        session.outcome = _outcome(session, _followed_by(earlier, own, list(failures.values())))
    session.work_type = session.work_type or work_type_of(session)
    return Analysis(
        id=identity.session_id(session),
        session=session,
        call_ids=list(calls),
        failures=list(failures.values()),
        first_call_at=earlier.first_call_at or (own[0].step.at if own else None) or started_at,
        executed=ExecutedCommands(own, started_at),
        places=list(calls.values()),
        repeats=repeats(actions, thresholds.repeated_calls, redactor),
        thresholds=thresholds,
        noise=noise,
        earlier=earlier,
    )


def sum_up(
    analysis: Analysis, actions: Sequence[Action], calls: int, redactor: Redactor
) -> Earlier:
    """Of the session's first `calls`. The `actions` are those that were analysed."""
    earlier, session = analysis.earlier, analysis.session
    if calls <= earlier.calls:
        return earlier
    own = [one for one in actions if earlier.calls <= one.step.number < calls]
    ids = {clean(one.step.call_id) for one in own}
    return replace(
        _followed_by(earlier, own, [one for one in analysis.failures if one.call_id in ids]),
        calls=calls,
        first_call_at=analysis.first_call_at,
        tools=len(_tools(session.tools_used[: earlier.tools], own, redactor)),
        files=len(_files(session.files_modified[: earlier.files], own, _root_of(session))),
        noise=analysis.noise,
    )


def _root_of(session: Session) -> str:
    return session.cwd.replace("\\", "/").rstrip("/")


def _tools(known: Sequence[str], actions: Sequence[Action], redactor: Redactor) -> tuple[str, ...]:
    tools = list(dict.fromkeys(action.step.tool for action in actions))[:MAX_LISTED]
    names = (_tool_name(tool, redactor) for tool in tools if tool)
    return tuple(dict.fromkeys((*known, *names)))[:MAX_LISTED]


def _files(known: Sequence[str], actions: Sequence[Action], root: str) -> tuple[str, ...]:
    edited = (path for one in actions if one.kind == "edit" and one.worked for path in one.paths)
    files = (path.removeprefix(f"{root}/") if root else path for path in edited)
    return tuple(dict.fromkeys((*known, *files)))[:MAX_LISTED]


@lru_cache(maxsize=1024)
def _tool_name(tool: str, redactor: Redactor) -> str:
    return redactor.text(tool)[:MAX_NAME_CHARS]


def _failure(session: Session, action: Action, recovery: Recovery, at: float) -> Failure:
    step, diagnosis = action.step, action.diagnosis
    assert diagnosis
    assert diagnosis.problem
    failure = Failure(
        id=identity.call_id(session, step.call_id),
        call_id=clean(step.call_id),
        at=at,
        tool=clean(step.tool),
        command=diagnosis.failed_command or diagnosis.command,
        full_chain=diagnosis.command,
        failed_at=diagnosis.position,
        program=diagnosis.program,
        output=diagnosis.output,
        exit_code=step.exit_code,
        masked=diagnosis.masked,
        cwd=action.cwd,
        problem=diagnosis.problem,
    )
    failure.fix, failure.tried, failure.refuted = recovery.fix(), recovery.tried, recovery.refuted
    failure.wasted_calls = _wasted_calls(failure, recovery.answers)
    return failure


def _wasted_calls(failure: Failure, later: Sequence[Action]) -> int:
    """The failed call, and those between it and the call that worked or the next that failed."""
    if failure.fix:
        for count, action in enumerate(later[:_RECOVERY_CALLS], 1):
            if action.diagnosis or action.step.call_id == failure.fix.verify_call_id:
                return count
    return 1


def _ids(session: Session, action: Action) -> tuple[str, ...]:
    given = (action.step.call_id, action.step.alias)
    return tuple(identity.call_id(session, one) for one in given if one)


def _redacted(session: Session, redactor: Redactor, at: float) -> Session:
    texts: dict[str, Any] = {
        name: redactor.text(clean(text))
        for name in SESSION_TEXTS
        if name not in ("task", "model") and (text := getattr(session, name))
    }
    return replace(
        session,
        **texts,
        id=clean(session.id),
        parent_id=session.parent_id and clean(session.parent_id),
        remote="",
        task=shorten(redactor.call("", session.task)[1], MAX_TASK_CHARS),
        model=clean(session.model),
        started_at=session.started_at or at,
        ended_at=session.ended_at or session.started_at or at,
    )


# How a session's work went, and what kind it was, as far as its transcript shows.


def _followed_by(
    earlier: Earlier, actions: Sequence[Action], failures: Sequence[Failure]
) -> Earlier:
    """With how these calls went."""
    ended = [action for action in actions if action.worked or action.diagnosis]
    doing = [action for action in ended if action.kind in ("shell", "edit")]
    commands = {action.step.call_id for action in doing if action.diagnosis and action.parts}
    errors = dict(earlier.errors)
    for one in failures:
        error = one.problem.fingerprint
        errors[error] = bool(one.fix) if one.call_id in commands else errors.get(error)
    return replace(
        earlier,
        errors=errors,
        has_ended_call=earlier.has_ended_call or bool(ended),
        ends_in_failure=bool(doing[-1].diagnosis) if doing else earlier.ends_in_failure,
    )


def _outcome(session: Session, whole: Earlier) -> str:
    """How the calls went, and not whether the task was done. Empty if none was seen to end."""
    if session.hit_turn_limit or whole.ends_in_failure:
        return "failure"
    if not whole.has_ended_call:
        return ""
    return "partial" if False in whole.errors.values() else "success"


def work_type_of(session: Session) -> str:
    """One of the three kinds that briefings treat apart, or else empty."""
    request = session.task[:_REQUEST_CHARS].lower()
    for work_type, asks in _ASKS_FOR.items():
        if asks.search(request):
            return work_type
    infrastructure = sum(bool(_INFRASTRUCTURE.search(path)) for path in session.files_modified)
    return "infrastructure" if 2 * infrastructure > len(session.files_modified) else ""
