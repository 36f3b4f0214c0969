"""Analyse one session: its real failures, each with what was tried and what fixed it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from oncebitten.diagnose.redact import Redactor
from oncebitten.learn import identity, shell_fixes, tool_fixes
from oncebitten.learn.actions import Action
from oncebitten.learn.conduct import Conduct
from oncebitten.learn.repeats import Repeat, repeats
from oncebitten.learn.work import outcome_of, work_type_of
from oncebitten.model.failure import Failure
from oncebitten.model.session import Session
from oncebitten.model.thresholds import Thresholds
from oncebitten.text.clean import MAX_NAME_CHARS, clean, shorten

#: Beyond this many calls, those between a failure and its fix were mostly other work.
_RECOVERY_CALLS = 10
MAX_TASK_CHARS = 500
#: Of tools, and of files.
MAX_LISTED = 200
_DEFAULTS = Thresholds()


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
    conduct: Conduct
    #: The turn in which each of `call_ids` was made, and how many prompts came before it.
    places: Sequence[tuple[int, int]] = ()
    repeats: Sequence[Repeat] = ()
    thresholds: Thresholds = _DEFAULTS


def analyse(
    session: Session,
    actions: Sequence[Action],
    redactor: Redactor,
    at: float,
    thresholds: Thresholds = _DEFAULTS,
) -> Analysis:
    """`at` stands in for the times that the transcript lacks."""
    session = _redacted(session, redactor, at)
    started_at = session.started_at or at
    root = session.cwd.replace("\\", "/").rstrip("/")
    failures: dict[str, Failure] = {}
    for index, action in enumerate(actions):
        if action.diagnosis:
            later = actions[index + 1 : index + 1 + shell_fixes.WINDOW_CALLS]
            failure = _failure(session, action, later, root, action.step.at or started_at)
            failures.setdefault(failure.id, failure)
    calls = {_ids(session, one): (one.step.turn, one.step.prompt) for one in actions}
    _describe_work(session, actions, list(failures.values()), redactor, root)
    return Analysis(
        id=identity.session_id(session),
        session=session,
        call_ids=list(calls),
        failures=list(failures.values()),
        first_call_at=(actions[0].step.at if actions else None) or started_at,
        conduct=Conduct(actions, started_at),
        places=list(calls.values()),
        repeats=repeats(actions, thresholds.repeated_calls, redactor),
        thresholds=thresholds,
    )


def _describe_work(
    session: Session,
    actions: Sequence[Action],
    failures: Sequence[Failure],
    redactor: Redactor,
    root: str,
) -> None:
    """Fill in what a completion report would have said."""
    tools = list(dict.fromkeys(action.step.tool for action in actions))[:MAX_LISTED]
    session.tools_used = tuple(_tool_name(tool, redactor) for tool in tools if tool)
    edited = (path for one in actions if one.kind == "edit" and one.worked for path in one.paths)
    files = dict.fromkeys(path.removeprefix(f"{root}/") if root else path for path in edited)
    session.files_modified = tuple(files)[:MAX_LISTED]
    session.outcome = session.outcome or outcome_of(session, actions, failures)
    session.work_type = session.work_type or work_type_of(session)


@lru_cache(maxsize=1024)
def _tool_name(tool: str, redactor: Redactor) -> str:
    return redactor.text(tool)[:MAX_NAME_CHARS]


def _failure(
    session: Session, action: Action, later: Sequence[Action], root: str, at: float
) -> Failure:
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
    # A call from the same reply was made before the agent had seen the error.
    answers = [
        other
        for other in later
        if other.step.status != "cancelled" and not (step.turn and other.step.turn == step.turn)
    ]
    if step.kind == "shell":
        search = shell_fixes.Search(action, root)
        failure.fix = search.find_fix(answers)
        failure.tried, failure.refuted = tuple(search.tried), tuple(search.refuted)
    else:
        failure.fix = tool_fixes.find_fix(action, answers, root)
    failure.wasted_calls = _wasted_calls(failure, answers)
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
    return replace(
        session,
        id=clean(session.id),
        parent_id=session.parent_id and clean(session.parent_id),
        cwd=redactor.text(clean(session.cwd)),
        remote="",
        task=shorten(redactor.call("", session.task)[1], MAX_TASK_CHARS),
        model=clean(session.model),
        started_at=session.started_at or at,
        ended_at=session.ended_at or session.started_at or at,
    )
