import pytest

from oncebitten.learn.patterns import pattern_of
from oncebitten.model.pattern import Learning

DAY = 86400
NOW = 1_800_000_000


def pattern(occurrences, agents=1, resolved=0, age_s=0, weak=False):
    learnings = [
        Learning(
            *("sha256:0", "boom", "make", (), "why"),
            solution="fix" if number < resolved else None,
            confidence=0.1,
            tags=("other",),
            agent=f"agent{number % agents}",
            at=NOW - age_s,
            last_at=NOW - age_s,
            wasted_calls=2,
            weak=weak,
        )
        for number in range(occurrences)
    ]
    return pattern_of("id", "shop", learnings, None, NOW)


@pytest.mark.parametrize(
    ("given", "confidence", "status"),
    [
        ({"occurrences": 2, "resolved": 2}, 0.1, "candidate"),
        ({"occurrences": 3}, 0.12 + 0.2 + 0.04, "active"),
        ({"occurrences": 3, "age_s": DAY}, 0.12 + 0.16 + 0.04, "active"),
        ({"occurrences": 3, "age_s": 7 * DAY}, 0.12 + 0.1 + 0.04, "active"),
        ({"occurrences": 3, "age_s": 30 * DAY}, 0.12 + 0.04 + 0.04, "active"),
        ({"occurrences": 3, "age_s": 30 * DAY + 1}, 0.12 + 0.04 + 0.04, "stale"),
        ({"occurrences": 3, "resolved": 3, "age_s": 99 * DAY}, 0.4, "active"),
        ({"occurrences": 10, "resolved": 8}, 0.8, "validated"),
        ({"occurrences": 10, "agents": 5, "resolved": 6}, 0.92, "active"),
        ({"occurrences": 20, "agents": 7, "resolved": 20}, 1.0, "validated"),
    ],
)
def test_confidence_and_status_follow_the_formula(given, confidence, status):
    found = pattern(**given)
    assert (found.confidence, found.status) == (pytest.approx(confidence), status)


def test_an_error_that_several_agents_meet_is_three_times_as_pressing():
    assert pattern(6, agents=2).priority == 3 * pattern(6).priority
    assert pattern(6, weak=True).priority < pattern(1).priority


def test_scope_is_one_agent_or_the_system():
    assert [pattern(6, agents=n).tags for n in (1, 2, 3)] == [
        ("scope:agent:agent0",),
        (),
        ("scope:system",),
    ]


def test_the_first_occurrence_is_no_waste():
    assert pattern(3).wasted_calls == 4
