from oncebitten.core.remedy import Remedy
from oncebitten.diagnose.problems import find_problem
from oncebitten.lessons.hints import Lesson, choose
from tests.support.stories import ERROR, FAILING, NOW


def test_advice_that_would_pass_600_characters_gives_way_whole():
    lessons = [Lesson(Remedy(key="", advice="a" * size), 1, 1, NOW, "error") for size in (550, 400)]
    hint = choose(lessons, find_problem(ERROR), FAILING, "", NOW)
    assert hint.advice == "a" * 400
    assert len(hint.text) <= 600
