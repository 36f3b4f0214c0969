import pytest

from oncebitten.core.pattern import Learning, LearningSample, Mark, Tally
from oncebitten.fixes.approval import remedy_of_text
from oncebitten.lessons.confidence import has_faded
from oncebitten.lessons.patterns import Standing, pattern_of

DAY = 86400
NOW = 1_800_000_000


def tally_of(learnings):
    """From learnings with their sessions' tasks, oldest first. A store adds them up in SQL."""
    return Tally(
        occurrences=len(learnings),
        resolved=sum(one.solution is not None for one, _ in learnings),
        agents=tuple(sorted({one.agent for one, _ in learnings})),
        first_seen=learnings[0][0].at,
        last_seen=max(one.last_at for one, _ in learnings),
        wasted_calls=sum(one.wasted_calls for one, _ in learnings[1:]),
        sample=tuple(
            LearningSample(one.symptom, one.tags, one.weak, one.context, task)
            for one, task in reversed(learnings[-12:])
        ),
    )


def pattern(
    occurrences, agents=1, resolved=0, age_s=0, weak=False, error=("boom", "other"), **known
):
    learnings = [
        Learning(
            *("sha256:0", error[0], "make", (), "why"),
            solution="fix" if number < resolved else None,
            confidence=0.1,
            tags=error[1:],
            agent=f"agent{number % agents}",
            at=NOW - age_s,
            last_at=NOW - age_s,
            wasted_calls=2,
            weak=weak,
        )
        for number in range(occurrences)
    ]
    tally = tally_of([(learning, "") for learning in learnings])
    remedy = remedy_of_text(known.pop("solution")) if "solution" in known else None
    return pattern_of(("id", "shop", "sha256:0"), tally, Standing(remedy, **known), NOW)


@pytest.mark.parametrize(
    ("given", "confidence", "status"),
    [
        ({"occurrences": 1}, 0.1, "candidate"),
        ({"occurrences": 2, "resolved": 2}, 0.1, "candidate"),
        ({"occurrences": 3}, 0.12 + 0.2 + 0.04, "active"),
        ({"occurrences": 3, "age_s": DAY - 1}, 0.12 + 0.2 + 0.04, "active"),
        ({"occurrences": 3, "age_s": DAY}, 0.12 + 0.16 + 0.04, "active"),
        ({"occurrences": 3, "age_s": 7 * DAY - 1}, 0.12 + 0.16 + 0.04, "active"),
        ({"occurrences": 3, "age_s": 7 * DAY}, 0.12 + 0.1 + 0.04, "active"),
        ({"occurrences": 3, "age_s": 30 * DAY - 1}, 0.12 + 0.1 + 0.04, "active"),
        ({"occurrences": 3, "age_s": 30 * DAY}, 0.12 + 0.04 + 0.04, "active"),
        ({"occurrences": 3, "age_s": 30 * DAY + 1}, 0.1, "stale"),
        ({"occurrences": 5, "age_s": 31 * DAY}, 0.1, "stale"),  # 0.2 + 0.04 + 0.04
        ({"occurrences": 4, "resolved": 0, "agents": 3, "age_s": 31 * DAY}, 0.32, "active"),
        ({"occurrences": 4, "resolved": 1, "agents": 1, "age_s": 31 * DAY}, 0.1, "stale"),  # 0.29
        ({"occurrences": 3, "resolved": 3, "age_s": 60 * DAY}, 0.4, "active"),
        ({"occurrences": 3, "resolved": 3, "age_s": 60 * DAY + 1}, 0.1, "stale"),
        ({"occurrences": 10, "resolved": 7}, 0.78, "active"),
        ({"occurrences": 10, "resolved": 8}, 0.8, "validated"),
        ({"occurrences": 10, "agents": 5, "resolved": 6}, 0.92, "active"),
        ({"occurrences": 10, "agents": 5, "resolved": 7}, 0.94, "validated"),
        ({"occurrences": 20, "agents": 7, "resolved": 20}, 1.0, "validated"),
    ],
)
def test_confidence_and_status_follow_the_formula(given, confidence, status):
    found = pattern(**given)
    assert (found.confidence, found.status) == (pytest.approx(confidence), status)
    assert (found.reason is not None) == (status == "stale")


def test_exactly_point_three_is_not_under_it():
    assert [has_faded(confidence, 31 * DAY) for confidence in (0.2999, 0.3)] == [True, False]


def test_the_four_terms_are_kept():
    found = pattern(20, resolved=2, age_s=31 * DAY)
    assert found.confidence_terms == {
        "base": 1,
        "recency": 0.2,
        "diversity": 0.2,
        "resolution": 0.1,
    }


def test_use_of_the_advice_counts_as_a_match():
    found = pattern(3, resolved=3, age_s=90 * DAY, solution="fix", last_used=NOW - 2 * DAY)
    assert (found.status, found.confidence) == ("active", 0.12 + 0.16 + 0.04 + 0.2)
    assert (found.last_seen, found.last_matched) == (NOW - 90 * DAY, NOW - 2 * DAY)


@pytest.mark.parametrize(
    ("age_s", "confidence", "status"), [(30 * DAY, 0.5, "candidate"), (31 * DAY, 0.1, "stale")]
)
def test_a_persons_correction_is_a_floor_until_the_pattern_is_stale(age_s, confidence, status):
    found = pattern(1, age_s=age_s, solution="fix", origin="person")
    assert (found.confidence, found.status) == (confidence, status)


@pytest.mark.parametrize(("unaided", "status"), [(2, "validated"), (3, "stale")])
def test_a_command_that_has_worked_unaided_three_times_is_resolved(unaided, status):
    assert pattern(10, resolved=10, solution="fix", unaided=unaided).status == status


@pytest.mark.parametrize(
    ("kind", "age_s", "status", "confidence"),
    [
        ("stale", 11, "stale", 0.1),
        ("stale", 9, "validated", 0.84),
        ("gone", 9, "stale", 0.1),
        ("invalid", 9, "invalid", 0.0),
        ("disputed", 9, "invalid", 0.0),
    ],
)
def test_only_a_stale_mark_gives_way_to_a_later_match(kind, age_s, status, confidence):
    found = pattern(10, resolved=10, age_s=age_s, marks=[Mark(kind, NOW - 10, "because")])
    assert (found.status, found.confidence) == (status, confidence)


def test_an_error_that_several_agents_meet_is_three_times_as_pressing():
    assert (pattern(6).priority, pattern(6, agents=2).priority) == (6, 18)
    assert pattern(6, weak=True).priority < pattern(1).priority


def test_scope_is_one_agent_or_the_system():
    assert [pattern(6, agents=n).tags for n in (1, 2, 3)] == [
        ("scope:agent:agent0",),
        (),
        ("scope:system",),
    ]


@pytest.mark.parametrize(
    ("error", "domains"),
    [
        (("HTTP 401", "api:auth"), ["auth"]),
        (("pods is forbidden: RBAC", "infra:permission", "api:auth"), ["auth", "access"]),
        (("x509: certificate has expired", "infra:network"), ["tls"]),
        (("found 3 vulnerabilities (CVE-2026-1234)", "other"), ["vulnerability"]),
        (("No module named 'miami_secretary'", "runtime:import"), []),
    ],
)
def test_security_domains_are_tagged(error, domains):
    tags = pattern(1, error=error).tags
    assert [tag.partition(":")[2] for tag in tags if tag.startswith("security:")] == domains


def test_the_first_occurrence_is_no_waste():
    assert pattern(3).wasted_calls == 4
