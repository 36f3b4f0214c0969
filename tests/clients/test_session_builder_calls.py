import pytest

from oncebitten.clients.session_builder import MAX_WAITING_CHARS, MAX_WAITING_STEPS, CallQueue
from oncebitten.core.step import Step


@pytest.mark.parametrize(
    ("count", "output_chars", "is_released"),
    [(10, 10, False), (MAX_WAITING_STEPS, 0, True), (2, MAX_WAITING_CHARS // 2, True)],
)
def test_unanswered_call_holds_back_only_so_much(count, output_chars, is_released):
    calls = CallQueue()
    calls.open("unanswered", Step())
    for key in map(str, range(count)):
        calls.open(key, step := Step())
        step.output = "x" * output_chars
        calls.close(key)
    assert calls.has_ready() == is_released
