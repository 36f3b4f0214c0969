import json
import socket
import sys

import httpx2
import pytest

from tests.support.ports import free_port
from tests.support.reports import report
from tests.support.server import bearing, private_server

SECRET = "long-enough-to-be-no-warning"


def test_it_will_not_start_without_an_admin(oncebitten):
    oncebitten("token", "create", "--role", "write")
    oncebitten("token", "revoke", oncebitten.json("token", "create", "--role", "admin")["id"])
    assert "won't start without an admin token" in oncebitten("serve", status=2).stderr


def test_a_stored_admin_will_do_and_it_binds_loopback(oncebitten):
    token = oncebitten.json("token", "create", "--role", "admin")["token"]
    with oncebitten.start("serve", "--port", 0, "--json") as process:
        try:
            url = json.loads(process.stdout.readline())["url"]
            with httpx2.Client(base_url=url, timeout=None, trust_env=False) as client:
                assert len(client.get("/api/tokens", headers=bearing(token)).json()) == 1
                assert client.get("/api/tokens").status_code == 401
        finally:
            process.terminate()
    assert url.startswith("http://127.0.0.1:")


def test_a_taken_port_is_named(oncebitten, monkeypatch):
    monkeypatch.setenv("ONCEBITTEN_TOKEN", SECRET)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        said = oncebitten("serve", "--port", port, status=1).stderr
    assert f"port {port} of 127.0.0.1 is already in use" in said


def test_a_database_that_is_not_there_is_named_without_its_password(oncebitten, monkeypatch):
    monkeypatch.setenv("ONCEBITTEN_TOKEN", SECRET)
    monkeypatch.setenv(
        "ONCEBITTEN_DATABASE_URL", f"postgresql://a:{SECRET}@127.0.0.1:{free_port()}"
    )
    said = oncebitten("serve", "--debug", status=1).output
    assert "can't use the database postgresql" in said
    assert SECRET not in said


@pytest.mark.parametrize("secret", ["pässword", "two\nlines"])
def test_a_token_that_no_client_could_send_is_refused(oncebitten, monkeypatch, secret):
    monkeypatch.setenv("ONCEBITTEN_TOKEN", secret)
    assert "no HTTP header can carry" in oncebitten("serve", status=2).stderr


def test_a_missing_extra_is_named(oncebitten, monkeypatch):
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    assert "To add the fleet extra" in oncebitten("serve", status=1).stderr


def test_the_project_and_the_clock_can_be_set():
    with private_server("--project", "shop", "--as-of", "2030-01-02T03:04:05Z") as server:
        server.send(("COMP-1.md", "builder", report("Error: no", project=None, at=None)))
        (pattern,) = server.client.get("/api/patterns").json()
    assert (pattern["project"], pattern["last_seen"]) == ("shop", "2030-01-02T03:04:05Z")
