from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from oncebitten.browse.json_shapes import iso
from oncebitten.fleet.monitor.loops import cycles
from tests.support.stories import NOW
from tests.support.watching import HOUR, MINUTE, ask, configure, fill, found, trigger

DEEP = ("hook-depth", "critical", "builder")


@pytest.fixture
def client(redis_server, oncebitten):
    return redis_server.client


def test_check_names_who_gave_whom_work(client, oncebitten):
    check = "fleet", "check", "--as-of", iso(NOW)
    assert "gave others work in the last 30 minutes: none" in oncebitten(*check).stdout
    trigger(client, "a", "b")
    assert "minutes: a → b" in oncebitten(*check).stdout


def test_an_agent_that_is_both_source_and_target_warns(client):
    trigger(client, "a", "b")
    trigger(client, "a", "c")
    assert found() == []
    trigger(client, "b", "c")
    assert found() == [("possible-loop", "warning", "b")]


@pytest.mark.parametrize(
    ("ago", "counts"), [(30 * MINUTE, True), (30 * MINUTE + 1, False), (-59, True), (-60, False)]
)
def test_only_edges_within_the_window_count(client, ago, counts):
    trigger(client, "a", "b")
    trigger(client, "b", "a", ago=ago)
    assert found() == [("hook-cycle", "critical", "a → b → a")] * counts


def test_each_cycle_is_critical_and_names_its_agents(client):
    trigger(client, "way-in", "c", "a", "b", "c", "way-out", "end")
    trigger(client, "a", "d", "a")
    trigger(client, "self", "self")
    assert found() == [
        ("hook-cycle", "critical", "self → self"),
        ("hook-cycle", "critical", "a → d → a"),
        ("hook-cycle", "critical", "a → b → c → a"),
        ("possible-loop", "warning", "way-out"),
    ]


def test_a_long_cycle_is_cut_short_in_words(client):
    agents = [f"a{number:04}" for number in range(2000)]
    trigger(client, *agents, agents[0])
    (finding,) = ask("check")["findings"]
    assert finding["subject"].endswith("a0019 → 1,980 more → a0000")


@given(st.dictionaries(st.sampled_from("abcdefg"), st.sets(st.sampled_from("abcdefg"), max_size=3)))
def test_cycles_are_real_and_leave_no_agent_out(graph):
    reach = {agent: set(targets) for agent, targets in graph.items()}
    for middle in reach:
        for targets in reach.values():
            targets |= reach[middle] if middle in targets else set()
    rings = cycles(graph)
    assert set().union(*rings) == {agent for agent in reach if agent in reach[agent]}
    assert all(b in graph[a] for ring in rings for a, b in pairwise([*ring, ring[0]]))


@pytest.mark.parametrize(
    ("depth", "is_deep"),
    [("1", False), ("2", True), ("2.0", True), ("9" * 5000, True), ("two", False), ("nan", False)],
    ids=lambda value: str(value)[:5],
)
def test_a_depth_of_two_or_more_is_critical(client, depth, is_deep):
    fill(client, "triggers.builder", 1, hook_origin_depth=depth)
    assert found() == [DEEP] * is_deep


@pytest.mark.parametrize(("ago", "is_recent"), [(30 * MINUTE, True), (30 * MINUTE + 0.001, False)])
def test_an_entry_counts_while_it_waits_or_is_recent(client, ago, is_recent):
    fill(client, "triggers.builder", 1, ago=ago, hook_origin_depth=2)
    client.xgroup_create("triggers.builder", "theirs", "0")
    assert found(now=NOW + HOUR) == [DEEP]
    client.xreadgroup("theirs", "pod-1", {"triggers.builder": ">"})
    assert found() == [DEEP] * is_recent


def test_the_check_says_when_the_isolation_rule_is_off_and_alerts_nobody(client, home, oncebitten):
    configure(home, '[fleet]\nescalation_stream = "escalations"')
    answer = ask("check")
    assert "fleet.monitoring_agents" in answer["notes"][0]
    assert "fleet.monitoring_agents" in oncebitten("fleet", "check").stdout
    assert (answer["ok"], answer["findings"], answer["warnings"]) == (True, [], "")
    assert client.xlen("escalations") == 0
    configure(home, '[fleet]\nmonitoring_agents = ["watch", "audit"]')
    assert ask("check")["notes"] == []


def test_monitoring_agents_may_not_trigger_each_other(client, home):
    trigger(client, "watch", "audit")
    trigger(client, "watch", "builder")
    for source in ("watch", "scout", "builder"):
        fill(client, "triggers.audit", 1, source_agent=source)
    assert found() == []
    configure(home, '[fleet]\nmonitoring_agents = ["watch", "audit", "scout"]')
    assert found() == [
        ("monitoring-trigger", "critical", "scout → audit"),
        ("monitoring-trigger", "critical", "watch → audit"),
    ]
