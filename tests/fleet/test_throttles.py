import pytest

from oncebitten.fleet.throttles import ThrottledQuery


class Question:
    """Each answer is a new number, and takes its time on a clock of its own."""

    def __init__(self, takes_s):
        self.now, self.asked, self.takes_s = 0.0, 0, takes_s

    def __call__(self):
        self.now += self.takes_s
        self.asked += 1
        return self.asked


def test_a_quick_answer_is_never_kept():
    question = Question(0.25)
    resting = ThrottledQuery(lambda: question.now)
    assert [resting.answer(question), resting.answer(question)] == [1, 2]


@pytest.mark.parametrize(("takes_s", "kept_s"), [(0.5, 25), (2, 100), (20, 300)])
def test_a_slow_answer_is_kept_fifty_times_as_long_and_five_minutes_at_most(takes_s, kept_s):
    question = Question(takes_s)
    resting = ThrottledQuery(lambda: question.now)
    resting.answer(question)
    question.now += kept_s - 1
    assert resting.answer(question) == 1
    question.now += 1
    assert resting.answer(question) == 2


def test_a_fault_is_not_kept():
    resting = ThrottledQuery()
    with pytest.raises(ZeroDivisionError):
        resting.answer(lambda: 1 / 0)
    assert resting.answer(lambda: 1) == 1
