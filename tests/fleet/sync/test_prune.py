"""`prune` frees a host's own space. Only `forget` takes something from the fleet."""

import pytest

from tests.support.captures import capture, files_holding
from tests.support.hosts import LATELY

OLD = LATELY - 40 * 86400
PRUNE = ("prune", "--older-than", "30d", "--yes")


def captured(host, command="make lint", error="error: unused import", at=OLD):
    with host.entered():
        path = capture(command, error, client="claude-code", session_id="one", at=at)
    return host.json("show", path)["id"]


def occurrences(fleet):
    return {pattern.symptom: pattern.occurrences for pattern in fleet.patterns()}


@pytest.fixture
def joined(east, fleet):
    """A host that has sent all that it has."""
    east("capture", "make", "--error", "error: stays")
    east.link()
    fleet.take(east)
    return east


def test_the_fleet_keeps_what_a_host_prunes_whatever_is_sent_later(joined, fleet):
    captured(joined)
    recent = captured(joined, "make test", "error: no tests", at=LATELY)
    fleet.take(joined)
    before = occurrences(fleet)
    assert joined.json(*PRUNE)["pruned"] == 1
    assert not files_holding(joined.store, "unused import")
    fleet.take(joined)
    assert occurrences(fleet) == before
    joined("forget", recent)
    fleet.take(joined)
    assert set(occurrences(fleet)) == {"error: stays", "error: unused import"}


def test_what_was_not_sent_yet_still_reaches_the_fleet(joined, fleet):
    captured(joined)
    assert joined.json(*PRUNE)["pruned"] == 1
    fleet.take(joined)
    assert "error: unused import" in occurrences(fleet)


def test_the_fleet_keeps_a_correction(joined, fleet):
    joined("correct", captured(joined), "--correction", "Remove it")
    fleet.take(joined, is_admin=True)
    pruned = joined.json(*PRUNE, "--include-corrected")
    assert (pruned["pruned"], pruned["corrections_lost"]) == (1, 0)
    fleet.take(joined, is_admin=True)
    assert "Remove it" in {pattern.solution for pattern in fleet.patterns()}


def test_forgetting_a_pattern_withdraws_its_pruned_failures_too(joined, fleet):
    captured(joined)
    captured(joined, at=LATELY)
    fleet.take(joined)
    joined(*PRUNE)
    (pattern,) = (one for one in joined.json("patterns") if "unused" in one["symptom"])
    joined("forget", pattern["id"])
    fleet.take(joined)
    assert set(occurrences(fleet)) == {"error: stays"}


def test_a_shared_database_loses_no_row(oncebitten, database):
    path = capture(at=OLD)
    assert oncebitten.json(*PRUNE)["pruned"] == 1
    assert not path.exists()
    assert len(oncebitten.json("list")) == database.is_shared
