"""Whose word on a lesson holds across the fleet."""

import pytest

from tests.support.hosts import everything_in
from tests.support.reports import REFUSED
from tests.support.stories import ERROR, FAILING, PUSH, REJECTED

ADVICE = "Run it as `uv run python`."


def correct(host, text):
    host("correct", host.pattern(), "--correction", text, "--by-person")


@pytest.fixture
def both_failed(east, west):
    for host in (east, west):
        host.learn(host.session("failed").bash(FAILING, ERROR, 1))


@pytest.mark.parametrize(("is_admin", "origin"), [(True, "person"), (False, "agent")])
def test_a_correction_is_a_persons_only_from_an_admin(fleet, east, both_failed, is_admin, origin):
    correct(east, "Install PyYAML.")
    fleet.take(east, is_admin=is_admin)
    assert (fleet.pattern().solution, fleet.pattern().origin) == ("Install PyYAML.", origin)
    correct(east, "")
    fleet.take(east, is_admin=is_admin)
    assert fleet.pattern().solution is None


def test_a_risky_correction_from_a_write_token_is_withheld(fleet, east, both_failed):
    correct(east, "sudo pip install pyyaml")
    fleet.take(east)
    assert (fleet.pattern().solution, fleet.pattern().withheld) == (
        None,
        "it runs as the superuser",
    )


@pytest.mark.parametrize(("is_admin", "afterwards"), [(True, None), (False, ADVICE)])
def test_only_an_admins_invalidation_outlasts_a_new_success(
    fleet, east, west, is_admin, afterwards
):
    east.learn(east.fixed())
    east("invalidate", east.pattern(), "--as-of", "2026-01-01T00:00:00Z")
    upload = east.upload()
    upload["patterns"][0]["marks"][0]["at"] = upload["sessions"][0]["session"]["ended_at"]
    fleet.take(upload, is_admin=is_admin)
    assert fleet.pattern().solution is None
    west.learn(west.fixed(at=east.fixed().at + 60))
    fleet.take(west)
    assert fleet.pattern().solution == afterwards


def test_an_invalidation_is_taken_back_only_by_its_sender(fleet, east, west):
    east.learn(east.fixed()), west.learn(west.fixed())
    for host in (east, west):
        host("invalidate", host.pattern())
        fleet.take(host, host.agent)
    west("invalidate", west.pattern(), "--undo")
    fleet.take(west, "tester")
    assert fleet.pattern().solution is None
    east("invalidate", east.pattern(), "--undo")
    fleet.take(east, "builder")
    assert fleet.pattern().solution == ADVICE


def test_a_write_token_can_neither_replace_nor_dispute_a_person(fleet, east, west, both_failed):
    correct(east, "Install PyYAML.")
    fleet.take(upload := east.upload(), is_admin=True), fleet.take(west)
    before, part = everything_in(fleet.database), upload["patterns"][0]
    at = part["corrections"][0]["at"]
    upload["sessions"], part["corrections"][0]["text"] = [], "Give up."
    for advice in ("Install PyYAML.", "*"):
        part["marks"] = [{"kind": "invalid", "at": at, "advice": advice}]
        assert fleet.take(upload).dropped == 2
    part["corrections"] = part["marks"] = []
    fleet.take(upload)
    assert everything_in(fleet.database) == before


def test_a_claim_yields_to_a_person_and_to_no_other_agent(fleet, east, west, both_failed):
    correct(east, "First."), correct(west, "Second.")
    fleet.take(stolen := east.upload(), "builder")
    stolen["sessions"], stolen["patterns"][0]["corrections"] = [], []
    fleet.take(stolen, "tester")
    upload = west.upload()
    assert fleet.take(upload, "tester").dropped == 1
    assert fleet.pattern().solution == "First."
    fleet.take(upload, is_admin=True)
    assert fleet.pattern().solution == "Second."


def test_a_correction_made_on_the_server_outlives_its_failure(
    fleet, east, west, both_failed, oncebitten
):
    fleet.take(upload := east.upload(), "builder"), fleet.take(west, "tester")
    (part,) = upload["sessions"]
    oncebitten("correct", part["failures"][0]["id"], "--correction", "Install it.", "--by-person")
    part["failures"] = []
    fleet.take(upload, "builder")
    assert (fleet.pattern().solution, fleet.pattern().occurrences) == ("Install it.", 1)


@pytest.mark.parametrize("is_admin", [True, False])
def test_only_an_admins_approval_holds(fleet, east, is_admin):
    east.learn(east.session("forced").bash(PUSH, REJECTED, 1).bash(f"{PUSH} --force", "forced"))
    east("approve", east.pattern(), "--yes")
    assert fleet.take(east, is_admin=is_admin).dropped == (not is_admin)
    assert bool(fleet.pattern().solution) == is_admin
    east("approve", east.pattern(), "--revoke")
    fleet.take(east, is_admin=is_admin)
    assert fleet.pattern().solution is None


@pytest.mark.parametrize(("is_admin", "left"), [(True, 1), (False, 2)])
def test_only_an_admins_merge_holds(fleet, east, is_admin, left):
    east.learn(east.fixed(), east.session("other").bash("node app.js", REFUSED, 1))
    fleet.take(east)
    east("merge", *(one["id"] for one in east.json("patterns", "--all")))
    fleet.take(east, is_admin=is_admin)
    assert len(fleet.patterns()) == left
    east("merge", east.pattern(), "--undo")
    fleet.take(east, is_admin=is_admin)
    assert len(fleet.patterns()) == 2
