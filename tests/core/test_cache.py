import weakref

from oncebitten.core.cache import cached


class Result:
    def __init__(self, text):
        self.text = text


def test_a_text_is_worked_on_once():
    result_of = cached(Result)
    assert result_of("a") is result_of("a")
    assert (result_of("a").text, result_of("b").text) == ("a", "b")


def test_old_results_make_room_for_new_ones():
    result_of = cached(Result)
    kept = [weakref.ref(result_of(f"{number:1000}")) for number in range(1000)]
    assert kept[-1]() is not None
    assert sum(one() is not None for one in kept) < 200


def test_a_huge_text_is_not_kept_and_drives_nothing_out():
    result_of = cached(Result)
    small, huge = weakref.ref(result_of("a")), weakref.ref(result_of("a" * 10**6))
    assert small() is not None
    assert huge() is None
