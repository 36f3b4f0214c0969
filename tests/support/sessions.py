"""Sessions made of neutral steps, for tests of pairing and recall that need no transcript."""

from oncebitten.core.failure import Outcome
from oncebitten.core.session import Session
from oncebitten.core.step import Step
from oncebitten.fixes.actions import Action
from oncebitten.fixes.analysis import analyse
from oncebitten.lessons.entries import entries_of, items_of
from oncebitten.lessons.gate import FailedCall
from oncebitten.lessons.hints import hint_from
from oncebitten.lessons.lookup import Source
from oncebitten.lessons.memory import Memory
from oncebitten.redact import DEFAULT

ROOT = "/src/app"
DAY = 86400
START = 1_800_000_000


def sh(command, output="", exit_code=0, **more):
    status = "error" if exit_code else "ok"
    fields = {"status": status, "exit_code": exit_code, "cwd": ROOT} | more
    return lambda: Step(command=command, output=output, **fields)


def tool(name, kind, given, error="", paths=()):
    status = "error" if error else "ok"
    return lambda: Step(
        tool=name, kind=kind, input=dict(given), paths=paths, output=error, status=status, cwd=ROOT
    )


def edit(path, error=""):
    return tool("Edit", "edit", {}, error, (f"{ROOT}/{path}",))


def read(path, error=""):
    return tool("Read", "read", {"file_path": f"{ROOT}/{path}"}, error, (f"{ROOT}/{path}",))


def failures_of(*steps, session_id="s", at=START):
    """The failures of a session whose calls have the ids "1", "2", …"""
    actions = []
    for number, make in enumerate(steps, 1):
        step = make()
        step.call_id, step.at = str(number), at + number
        actions.append(Action(step, DEFAULT))
    return analyse(Session("test", session_id, cwd=ROOT), actions, DEFAULT, at).failures


def fix_of(*steps):
    return failures_of(*steps)[0].fix


def advice_of(*steps):
    fix = fix_of(*steps)
    return fix.remedy.advice if fix and fix.remedy else None


class History:
    """Sessions a day apart, and the hint that the next would get."""

    def __init__(self):
        self.memory = Memory()
        self.days = 0

    def session(self, *steps, project="shop"):
        name = f"s{self.days}"
        for f in failures_of(*steps, session_id=name, at=START + self.days * DAY):
            told = name, f.at, f.program, f.problem, f.fix, f.refuted
            self.memory.add(
                project, Outcome(*told, call=(f.command, f.full_chain, f.output, f.cwd))
            )
        self.days += 1
        return self

    def hint(self, step, project="shop"):
        (failure,) = failures_of(step)
        return hint_in(self.memory, failure, START + self.days * DAY + 60, project)


def hint_in(memory, failure, now, project="shop"):
    source = Source(entries_of(items_of(memory)).get, project)
    hint = hint_from(source, None, (), FailedCall.stored(failure), now)
    return hint and hint.text
