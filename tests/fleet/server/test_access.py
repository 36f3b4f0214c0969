import pytest

from tests.support.fakes import leaks
from tests.support.reports import REFUSED, report
from tests.support.server import bearing

ROLES = ("read", "write", "admin")
ROUTES = {
    ("GET", "/api/patterns"): "read",
    ("GET", "/api/health"): "read",
    ("GET", "/api/spend"): "read",
    ("GET", "/api/snapshot"): "read",
    ("GET", "/metrics"): "read",
    ("POST", "/api/briefing"): "read",
    ("POST", "/api/system/sync-completions"): "write",
    ("POST", "/api/learnings"): "write",
    ("GET", "/api/tokens"): "admin",
    ("POST", "/api/tokens"): "admin",
    ("DELETE", "/api/tokens/{id}"): "admin",
}


def test_the_spec_gives_every_route_its_role(server):
    paths = server.client.get("/openapi.json").json()["paths"]
    roles = {(m.upper(), path): paths[path][m].get("x-role") for path in paths for m in paths[path]}
    assert roles == ROUTES | {("GET", "/healthz"): None}


def test_only_healthz_is_open(server):
    unknown = server.new_token()[:-4] + "zzzz"
    headers = ["", "Bearer", "Bearer wrong", f"Basic {server.token}", f"Bearer {unknown}"]
    for method, path in [*ROUTES, ("GET", "/openapi.json"), ("GET", "/nothing")]:
        for header in [*headers, b"Bearer \xff"]:
            refused = server.client.request(method, path, headers={"Authorization": header})
            assert refused.status_code == 401
            assert refused.headers["WWW-Authenticate"].startswith("Bearer")
    alive = server.client.get("/healthz", headers={"Authorization": ""})
    assert alive.json() == {"ok": True, "database": "up"}
    assert server.client.get("/docs").status_code == 404


@pytest.mark.parametrize("role", ROLES)
def test_a_role_is_judged_before_the_body(server, role):
    headers = bearing(server.new_token(role))
    for (method, path), needed in ROUTES.items():
        status = server.client.request(method, path, content="{", headers=headers).status_code
        is_allowed = ROLES.index(role) >= ROLES.index(needed)
        assert status in ((200, 404, 422) if is_allowed else (403,)), path


def test_a_token_is_shown_once_and_stored_hashed(server, stored):
    secret = server.new_token()
    rows = stored.rows("tokens", "id", "digest", "note")
    assert not leaks(secret[-48:], f"{rows}{server.client.get('/api/tokens').text}{server.log()}")
    assert not leaks(server.token, f"{rows}{server.log()}")


@pytest.mark.parametrize("variable", ["ONCEBITTEN_SERVER_URL", "ONCEBITTEN_DATABASE_URL"])
def test_a_revoked_token_is_refused_at_once(server, oncebitten, monkeypatch, variable):
    monkeypatch.setenv(variable, server.url if "SERVER" in variable else server.database_url)
    monkeypatch.setenv("ONCEBITTEN_TOKEN", server.token)
    made, other = oncebitten.json("token", "create", "--agent", "builder"), server.new_token()
    assert server.send(token=made["token"]).status_code == 200
    revoked = oncebitten.json("token", "revoke", made["id"])
    assert server.send(token=made["token"]).status_code == 401
    assert server.send(token=other).status_code == 200
    assert revoked["revoked_at"]
    assert revoked in oncebitten.json("token", "list")
    assert "no token has that id" in oncebitten("token", "revoke", "0" * 12, status=2).stderr


def test_an_agent_cannot_send_as_another(server, stored, name):
    token = server.new_token(agent=name)
    own, other = ("1", name, report(task_id=name)), ("2", "victim", report(task_id=name))
    refused = server.send(own, other, token=token)
    assert refused.status_code == 403
    assert refused.json()["detail"].startswith("reports[1].agent names another agent")
    assert name not in stored.rows("sessions", "task_id")
    posing = "3", name, report(task_id=name, agent="victim")
    nameless = "4", None, report(REFUSED, task_id=name)
    done = server.send(posing, nameless, token=token).json()
    assert [one["path"] for one in done["warnings"]] == ["3"]
    sessions = stored.rows("sessions", "task_id", "agent_name")
    assert [agent for task, agent in sessions if task == name] == [name]


def test_only_its_own_agents_writer_may_record_a_session(server, name):
    def status(token, **fields):
        body = {"task": "x"} | fields
        return server.client.post("/api/briefing", json=body, headers=bearing(token)).status_code

    reader, writer = server.new_token("read"), server.new_token(agent=name)
    assert (status(reader), status(reader, session_id=name)) == (200, 403)
    assert status(writer, agent="victim") == 200
    assert status(writer, agent="victim", session_id=name) == 403
    assert status(writer, session_id=name) == 200
