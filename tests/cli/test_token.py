import pytest

from oncebitten.redact import DEFAULT
from tests.support.fakes import Fakes, leaks

AS_OF = "--as-of", "2026-03-24T10:15:00Z"


def test_a_token_is_made_listed_and_revoked(oncebitten, database):
    assert "No token is stored" in oncebitten("token", "list").stdout
    secret = oncebitten("token", "create", "--agent", "builder", "--note", "ci", *AS_OF).stdout
    (token,) = oncebitten.json("token", "list")
    assert secret.startswith(f"oncebitten_{token['id']}")
    assert len(secret.strip()) == len("oncebitten_") + 12 + 48
    said = oncebitten("token", "revoke", secret, "--as-of", "2026-03-25").stdout
    assert said == f"Revoked the write token {token['id']}, for builder.\n"
    oncebitten("token", "revoke", token["id"])
    row = oncebitten("token", "list").stdout.splitlines()[1]
    assert row.split() == [token["id"], "write", "builder", "2026-03-24", "2026-03-25", "ci"]


@pytest.mark.parametrize("agent", ["", " padded", "two\nlines", "x" * 999, Fakes().github_token()])
def test_an_agent_is_named_as_its_reports_will_be_stored(oncebitten, agent):
    said = oncebitten("token", "create", "--agent", agent, status=2).stderr
    assert "would not be stored as it is given" in said


def test_an_admin_is_no_agent(oncebitten):
    said = oncebitten("token", "create", "--role", "admin", "--agent", "builder", status=2).stderr
    assert "can't be bound to an agent" in said


def test_what_names_no_token_is_not_repeated(oncebitten):
    secret = Fakes().password()
    assert secret not in oncebitten("token", "revoke", secret, status=2).output


@pytest.mark.parametrize(
    "place",
    [
        "{}",
        "saw {}.",
        "https://host/?t={}&x",
        '["{}"]',
        "/tmp/{}/x",
        "a\\n{}",
        "my_{}",
        "t{}",
        "%20{}",
    ],
)
def test_the_redactor_removes_a_token(oncebitten, place):
    secret = oncebitten.json("token", "create")["token"]
    assert not leaks(secret[-48:], DEFAULT.text(place.format(secret)))


def test_the_redactor_keeps_the_names_of_metrics():
    names = "oncebitten_http_request_duration_seconds_bucket oncebitten_tier2_cost_per_session_usd"
    assert DEFAULT.text(names) == names
