from oncebitten.core.remedy import Remedy
from oncebitten.diagnose.problems import find_problem
from oncebitten.lessons.gate import FailedCall
from oncebitten.lessons.hints import hint_from
from oncebitten.lessons.lesson import Lesson
from oncebitten.lessons.lookup import Source, error_key
from tests.support.stories import ERROR, FAILING, NOW


def test_advice_that_would_pass_600_characters_gives_way_whole():
    lessons = [
        Lesson(Remedy(key="a", advice="a" * size), 1, 1, NOW, "error") for size in (550, 400)
    ]
    call = FailedCall(find_problem(ERROR), "", FAILING, FAILING, ERROR, "")
    known = {error_key(1, call.problem.fingerprint): [one.as_plain() for one in lessons]}
    hint = hint_from(Source(known.get, 1), None, (), call, NOW)
    assert hint.advice == "a" * 400
    assert len(hint.text) <= 600
