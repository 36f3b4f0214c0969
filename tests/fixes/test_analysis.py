import pytest

from oncebitten.core.session import Session
from oncebitten.fixes.actions import Action
from oncebitten.fixes.analysis import analyse
from oncebitten.redact import DEFAULT
from tests.support.sessions import ROOT, START, edit, read, sh
from tests.support.stories import ERROR, FAILING, FIX

FAILS = sh(FAILING, ERROR, 1)


def session_of(*makers, **fields):
    steps = [make() for make in makers]
    for number, step in enumerate(steps):
        step.call_id = str(number)
    actions = [Action(step, DEFAULT) for step in steps]
    return analyse(Session("test", "s", cwd=ROOT, **fields), actions, DEFAULT, START).session


@pytest.mark.parametrize(
    ("steps", "outcome"),
    [
        ((), ""),
        ((read("a"),), "success"),
        ((FAILS, sh(FIX)), "success"),
        ((FAILS, sh("git commit -m x")), "partial"),
        ((sh("make"), FAILS, read("a")), "failure"),
    ],
)
def test_outcome_follows_the_errors_that_were_left(steps, outcome):
    assert session_of(*steps).outcome == outcome


def test_turn_limit_is_a_failure():
    assert session_of(sh("make"), hit_turn_limit=True).outcome == "failure"


def test_tools_and_the_files_that_were_really_changed():
    session = session_of(read("a"), edit("b"), edit("c", "String not found"), edit("b"))
    assert (session.tools_used, session.files_modified) == (("Read", "Edit"), ("b",))


@pytest.mark.parametrize(
    ("task", "file", "work_type"),
    [
        ("Review PR 12", "a.py", "code_review"),
        ("Do a security audit", "a.py", "security_audit"),
        ("Raise the limit", "deploy/app.yaml", "infrastructure"),
        ("Fix the review page", "a.py", ""),
    ],
)
def test_work_type_is_given_only_where_it_is_plain(task, file, work_type):
    assert session_of(edit(file), task=task).work_type == work_type
