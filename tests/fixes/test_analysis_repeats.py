import pytest

from oncebitten.core.step import Step
from oncebitten.fixes.analysis import MarkedAction, repeats
from oncebitten.redact import DEFAULT
from tests.support.sessions import sh

RED = sh("pytest", "FAILED test_a.py::test_a - assert 1 == 2\n1 failed in 0.10s", 1)


def found(steps):
    actions = [MarkedAction(make(), DEFAULT) for make in steps]
    return [(one.call, one.times) for one in repeats(actions, 10, DEFAULT)]


def other(kind, output="", **given):
    return lambda: Step(tool=kind.title(), kind=kind, input=given, output=output, status="ok")


def times(count, *makers):
    return [maker(number) for number in range(count) for maker in makers]


def test_tenth_call_with_the_same_result_is_a_loop():
    assert (found([RED] * 9), found([RED] * 10)) == ([], [("pytest", 10)])


def test_how_long_a_failure_took_is_no_progress():
    assert found(times(10, lambda n: sh("make", f"Error 1 in {n}.5s", 2))) == [("make", 10)]


def test_looking_around_is_no_progress():
    assert found(times(12, lambda _: RED, lambda n: sh(f"cat {n}.py", "x"))) == [("pytest", 12)]


def test_reading_the_same_text_is_a_loop():
    assert found([other("read", "text", path="a")] * 10) == [("Read(path: a)", 10)]


@pytest.mark.parametrize(
    "between",
    [
        lambda n: other("edit", new=str(n)),
        lambda n: sh(f"sed -i s/a/{n}/ a.py"),
        lambda n: sh(f"pip install a{n}"),
        lambda n: sh("cat log", f"line {n}"),
        lambda n: sh("ls", prompt=n + 1),
    ],
)
def test_rerun_after_a_change_is_no_loop(between):
    assert found(times(20, lambda _: RED, between)) == []


@pytest.mark.parametrize(
    "poll",
    [
        lambda n: sh("gh run view", f"{n} of 20 jobs done"),
        lambda n: sh("./ready", f"error: {n} of 20 are up", 1),
        lambda n: other("read", f"line {n}", path="log"),
        lambda _: sh("sleep 30; gh run view", "in progress"),
    ],
)
def test_polling_is_no_loop(poll):
    assert found(times(20, poll)) == []
