import time

import pytest
from prometheus_client.parser import text_string_to_metric_families

from oncebitten.core.identity import report_session_id
from oncebitten.core.project import Project
from oncebitten.store import projects, schema
from oncebitten.store.snapshot_writer import in_one_table
from tests.support.fakes import Fakes, leaks
from tests.support.ports import eventually
from tests.support.reports import REFUSED, SOLVED, report
from tests.support.server import bearing
from tests.support.stories import FAILING, FIX

SYNC = "/api/system/sync-completions"


def teach(server, project):
    """Five agents solve one error: 0.4 * 5/10 + 0.2 + 0.2 + 0.2 is a confidence of 0.8."""
    content = report(SOLVED, at=time.time(), project=project)
    sent = [(f"COMP-{project}.md", f"agent-{number}", content) for number in range(5)]
    assert server.send(*sent).json() == {"ingested": 5, "unchanged": 0, "warnings": []}
    return eventually(lambda: patterns(server, project=project))[0]


def patterns(server, **query):
    return server.client.get("/api/patterns", params=query).raise_for_status().json()


def brief(server, token="", **fields):
    body = {"task": FAILING} | fields
    return server.client.post("/api/briefing", json=body, headers=bearing(token))


def test_a_lesson_of_some_agents_reaches_another(server, name):
    pattern = teach(server, name)
    assert (pattern["solution"], pattern["confidence"], pattern["occurrences"]) == (FIX, 0.8, 5)
    told = brief(server, project=name, agent="newcomer", work_type="infrastructure").json()
    assert [lesson["id"] for lesson in told["lessons"]] == [pattern["id"]]
    assert FIX in told["text"]


def test_answers_are_what_the_commands_print(server, name, oncebitten, monkeypatch):
    teach(server, name)
    monkeypatch.setenv("ONCEBITTEN_DATABASE_URL", server.database_url)
    monkeypatch.setenv("ONCEBITTEN_HOME", str(server.home))
    assert patterns(server, project=name) == oncebitten.json("patterns", "--project", name)
    health = server.client.get("/api/health", params={"project": name}).json()
    assert health == oncebitten.json("health", "--project", name)
    printed = oncebitten.json("brief", FAILING, "--project", name)
    assert brief(server, project=name).json()["text"] == printed["text"] != ""


def test_a_report_counts_once_and_an_unreadable_one_is_named(server, name):
    sent = (name, "builder", report(REFUSED, project=name)), ("COMP-2.md", "builder", " ")
    warnings = [{"path": "COMP-2.md", "message": "not ingested: empty"}]
    assert server.send(*sent).json() == {"ingested": 1, "unchanged": 0, "warnings": warnings}
    assert server.send(*sent).json() == {"ingested": 0, "unchanged": 1, "warnings": warnings}


def test_patterns_come_by_status_and_in_pages(server, name):
    first = teach(server, name)
    server.send((name, "builder", report(REFUSED, at=time.time(), project=name)))
    (second,) = eventually(lambda: patterns(server, project=name, status="candidate"))
    assert second["symptom"] == REFUSED
    pages = [patterns(server, project=name, limit=1, offset=offset) for offset in range(3)]
    assert [[one["id"] for one in page] for page in pages] == [[first["id"]], [second["id"]], []]
    assert patterns(server, project="never-heard-of") == []


def test_a_report_without_a_project_stays_out_of_the_servers_folder(server, stored, name):
    (warning,) = server.send((name, name, report(project=None))).json()["warnings"]
    assert warning["message"] == "it gives no project, so it was stored in unknown"
    sent = {"name": "2", "agent": name, "content": report(project=None, task_id="T-2")}
    server.client.post(SYNC, json={"reports": [sent], "project": name})
    keys = dict(stored.rows("projects", "id", "key"))
    sessions = stored.rows("sessions", "agent_name", "project_id")
    theirs = {keys[project_id] for agent, project_id in sessions if agent == name}
    assert theirs == {"name:unknown", f"name:{name}"}


def test_a_name_that_two_projects_have_gets_their_remotes(server, stored, name):
    remotes = [f"example.com/{owner}/{name}" for owner in "ab"]
    with stored.database.write() as connection:
        for remote in remotes:
            projects.ensure(connection, Project(f"remote:{remote}", name))
    asked = [server.client.get(f"/api/{one}?project={name}") for one in ("patterns", "health")]
    for refused in (*asked, brief(server, project=name)):
        (detail,) = refused.json()["detail"]
        assert (refused.status_code, detail["loc"][1]) == (422, "project")
        assert detail["msg"].endswith(", ".join(remotes))
    (warning,) = server.send((name, "builder", report(project=name))).json()["warnings"]
    assert warning["message"].startswith("not ingested: several projects have the name")
    assert server.send((name, "builder", report(project=remotes[0]))).json()["ingested"] == 1


def test_a_briefed_session_is_recorded_under_the_id_of_its_report(server, stored, name):
    pattern, token = teach(server, name), server.new_token(agent=name)
    told = brief(server, token, project=name, session_id=name, client="codex").json()
    server.send((name, None, report(project=name, session_id=name, client="codex")), token=token)
    key = report_session_id("", "", name, "codex")
    assert (key, name) in stored.rows("sessions", "id", "agent_name")
    assert (key, name) in stored.rows("session_starts", "session_id", "agent_name")
    injections = stored.rows("injections", "session_id", "pattern_id", "tokens")
    assert (key, pattern["id"], told["tokens"]) in injections


def test_a_start_is_recorded_though_no_write_follows(server, stored, name):
    brief(server, project=name, agent=name, session_id=name)
    eventually(lambda: name in stored.rows("session_starts", "agent_name"))


def test_the_snapshot_is_sent_only_when_it_has_changed(server, name):
    def get(**headers):
        return server.client.get("/api/snapshot", headers=headers)

    teach(server, name)
    zipped, plain = get(), get(**{"Accept-Encoding": "identity"})
    assert zipped.headers["Content-Encoding"] == "gzip"
    assert "Content-Encoding" not in plain.headers
    assert zipped.content == plain.content == b"".join(in_one_table(str(server.home), "snapshot"))
    held = {"If-None-Match": plain.headers["ETag"]}
    assert (get(**held).status_code, get(**held).content) == (304, b"")
    teach(server, name + "x")
    eventually(lambda: get(**held).status_code == 200)


def test_spend_is_by_agent(server, name):
    sent = [
        (f"COMP-{cost}.md", name, report(at=time.time() - 60, cost=cost, task_id=cost))
        for cost in (1, 3)
    ]
    server.send(*sent)
    (spent,) = server.client.get("/api/spend", params={"agent": name}).json()["agents"]
    assert (spent["total_cost"], spent["session_count"], spent["max_cost"]) == (4, 2, 3)


def test_metrics_count_requests_by_route_and_never_by_path(server, name):
    def samples():
        text = server.client.get("/metrics").raise_for_status().text
        assert name not in text
        found = (one for family in text_string_to_metric_families(text) for one in family.samples)
        return {(one.name, *one.labels.values()): one.value for one in found}

    server.client.delete(f"/api/tokens/{name}")
    server.client.get(f"/{name}", headers=bearing("wrong"))
    found = samples()
    assert found["oncebitten_http_requests_total", "/api/tokens/{id}", "404"] == 1
    assert found["oncebitten_http_requests_total", "other", "401"] == 1
    assert found["oncebitten_http_request_duration_seconds_count", "/api/tokens/{id}"] == 1
    assert any(not key[0].startswith("oncebitten_http") for key in found)


def test_secrets_are_removed_again(server, stored, name):
    secrets = Fakes().github_token(), server.new_token()
    errors = [f"fatal: {name} refused {secret} here" for secret in secrets]
    content = report(*errors, project=name, task=" ".join(secrets), task_id=secrets[1])
    assert server.send((secrets[1], "builder", content)).json()["ingested"] == 1
    brief(server, project=secrets[0], agent=secrets[1], session_id=secrets[1])
    eventually(lambda: "[REDACTED:oncebitten-token]" in stored.rows("session_starts", "agent_name"))
    everything = server.log()
    with stored.database.read() as connection:
        for table in schema.projects.metadata.sorted_tables:
            everything += str(connection.execute(table.select()).all())
    assert f"{name} refused [REDACTED:github-token]" in everything
    assert not leaks(secrets[0], everything)
    assert not leaks(secrets[1][-48:], everything)


@pytest.mark.parametrize("field", ["transcript", "name", "project"])
def test_no_path_that_a_request_names_is_opened(server, stored, name, tmp_path, field):
    """Had the config been read, its mistake would have refused the report."""
    (tmp_path / ".oncebitten").mkdir()
    (tmp_path / ".oncebitten/config.toml").write_text("not = = toml")
    with stored.database.write() as connection:
        projects.ensure(connection, Project(f"folder:{tmp_path}", name, str(tmp_path)))
    path = str(tmp_path if field == "project" else tmp_path / "COMP-1.md")
    (tmp_path / "COMP-1.md").write_text(report(REFUSED))
    fields = {"project": name, "task_id": name} | {field: path}
    done = server.send((fields.pop("name", name), name, report(**fields))).json()
    unread = ["transcript was not read, since the report is no file here"]
    assert done["ingested"] == 1
    assert [one["message"] for one in done["warnings"]] == unread * (field == "transcript")
    assert name not in stored.rows("session_learnings", "agent_name")
