import pytest

from oncebitten.core.pattern import DAY_S
from oncebitten.report.timeline import timeline_of


@pytest.mark.parametrize(
    ("days", "step", "bars"), [(0, 1, 7), (44, 1, 45), (45, 7, 7), (314, 7, 45), (315, 28, 12)]
)
def test_bars_widen_to_hold_the_whole_history(days, step, bars):
    timeline = timeline_of([(20_000 - days, "a", 2), (20_000, "b", 3)])
    assert (timeline.days_per_bar, len(timeline.starts)) == (step, bars)
    assert timeline.starts[-1] + step * DAY_S == 20_001 * DAY_S
    assert [(name, sum(bars)) for name, bars in timeline.failures.items()] == [("b", 3), ("a", 2)]


def test_a_date_from_long_ago_is_left_out():
    assert list(timeline_of([(0, "a", 1), (20_000, "b", 1)]).failures) == ["b"]
