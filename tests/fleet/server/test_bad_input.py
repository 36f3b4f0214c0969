import json
import socket
from select import select

import pytest

from oncebitten.fleet.server.limits import Buckets
from tests.support.command import TIMEOUT_S
from tests.support.ports import eventually
from tests.support.reports import report
from tests.support.server import bearing, private_server

SYNC = "/api/system/sync-completions"
MARK = "unechoed"
ODD_TEXTS = ["a\0b", "\0", "\ud83c", "x\udfffy", "\x1b[31m", "%s%n'\"--", "../..", "\U0010ffff", ""]


def post(server, path, body):
    """Half characters can only be sent as escapes."""
    return server.client.post(path, content=json.dumps(body))


@pytest.mark.parametrize(
    ("path", "body", "field"),
    [
        (SYNC, {MARK: 1}, ["reports"]),
        (SYNC, {"reports": MARK}, ["reports"]),
        (SYNC, {"reports": [{"name": MARK}]}, ["reports", 0, "content"]),
        (SYNC, {"reports": [{"name": MARK * 200, "content": ""}]}, ["reports", 0, "name"]),
        ("/api/briefing", {"task": [MARK]}, ["task"]),
        ("/api/briefing", [MARK], []),
        ("/api/tokens", {"role": MARK}, ["role"]),
        ("/api/tokens", {"role": "admin", "agent": MARK}, ["agent"]),
    ],
)
def test_a_malformed_field_is_named_and_not_echoed(server, path, body, field):
    refused = post(server, path, body)
    assert refused.status_code == 422
    assert [one["loc"] for one in refused.json()["detail"]] == [["body", *field]]
    assert MARK not in refused.text + server.log()


@pytest.mark.parametrize("query", ["limit=0", "limit=1001", "offset=" + "9" * 5000, "status=x"])
def test_a_malformed_query_is_named(server, query):
    (detail,) = server.client.get(f"/api/patterns?{query}").json()["detail"]
    assert detail["loc"] == ["query", query.partition("=")[0]]


@pytest.mark.parametrize("path", [SYNC, "/api/briefing", "/api/learnings", "/api/tokens"])
def test_what_is_hardly_json_is_422(server, path):
    deep = "[" * 50_000 + "]" * 50_000
    for body in ("", "{", b'{"task": "\xff"}', deep, "9" * 50_000, "NaN", "null"):
        assert server.client.post(path, content=body).status_code == 422, body[:20]


@pytest.mark.parametrize("text", ODD_TEXTS, ids=ascii)
def test_odd_text_is_cleaned_in_every_field(server, name, text):
    fields = ("task_id", "project", "task", "session_id", "client", "model", "work_type")
    content = report(f"Error: {text}", {"error": "Error: x", "solution": text}, agent=text)
    reports = [
        {"name": text, "agent": name, "content": report(**dict.fromkeys(fields, text))},
        {"name": name, "agent": text, "content": content},
        {"name": name + "x", "content": f"**Task ID:** {name}{text}\n## Errors\n- Error: {text}"},
    ]
    done = post(server, SYNC, {"reports": reports, "project": text}).json()
    assert done["ingested"] + done["unchanged"] == 3
    told = post(server, "/api/briefing", dict.fromkeys((*fields, "agent"), text))
    assert told.json()["lessons"] == []
    assert post(server, "/api/tokens", {"note": text}).status_code == 200
    assert server.client.get("/api/patterns?project=%00%ff%ed%a0%bc").json() == []
    assert server.client.delete("/api/tokens/%00%ff").status_code == 404
    assert " ERROR " not in server.log()


@pytest.mark.parametrize(
    "number", ["1e400", "-1", "9" * 400, "9" * 19, "NaN", "1e308", "0", "1e11"]
)
def test_huge_numbers_in_a_report_do_not_stop_it(server, name, number):
    fields = dict.fromkeys(("cost", "tokens", "turns", "finished_at", "started_at"), number)
    assert server.send((name, name, report(task_id=name, **fields))).json()["ingested"] == 1
    sent = json.dumps({"name": "2", "agent": name, "content": report(at=None), "modified_at": "N"})
    body = '{"reports": [%s]}' % sent.replace('"N"', number)  # noqa: UP031
    status = 200 if number in ("0", "1e11") else 422
    assert server.client.post(SYNC, content=body).status_code == status
    for path in ("/api/spend", "/api/patterns", "/api/health", "/metrics"):
        assert server.client.get(path).status_code == 200


def test_a_thousand_reports_are_the_most(server):
    assert server.send(*[("", "", "")] * 1000).status_code == 200
    assert server.send(*[("", "", "")] * 1001).status_code == 413


def test_a_body_of_the_stated_size_is_the_largest(server):
    for path, body, size in (
        (SYNC, '{"reports": []}', 8_388_608),
        ("/api/briefing", '{"task": ""}', 262_144),
    ):
        assert server.client.post(path, content=body.ljust(size)).status_code == 200
        refused = server.client.post(path, content=body.ljust(size + 1))
        assert refused.status_code == 413
        assert f"{size:,} bytes" in refused.text


def begin(server, header, body=b"", token=None):
    """A request whose body is never finished."""
    line = socket.create_connection(("127.0.0.1", server.port), TIMEOUT_S)
    head = f"POST {SYNC} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {token or server.token}\r\n"
    line.sendall(f"{head}{header}\r\n\r\n".encode() + body)
    return line


def status_on(line):
    with line:
        return int(line.recv(100).split()[1])


def test_too_large_a_body_is_refused_before_it_has_come(server):
    stated = f"Content-Length: {10**12}"
    assert status_on(begin(server, stated)) == 413
    assert status_on(begin(server, stated, token="wrong")) == 401
    chunks = (b"100000\r\n" + b" " * 0x100000 + b"\r\n") * 9
    assert status_on(begin(server, "Transfer-Encoding: chunked", chunks)) == 413


def test_bodies_that_wait_take_bounded_memory(server):
    """Two of nearly 8 MB fill the 16 MB."""
    size = 8 << 20
    large = f"Content-Length: {size}", b" " * (size - 1)
    lines = [begin(server, *large) for _ in range(2)]

    def refusal():
        # A large one is refused instead if its end arrives while the small one is held.
        for line in select(lines, [], [], 1)[0]:
            assert status_on(line) == 503
            lines[lines.index(line)] = begin(server, *large)
        return (got := server.send()).status_code == 503 and got

    refused = eventually(refusal)
    assert refused.headers["Retry-After"] == "2"
    assert server.client.post("/api/briefing", json={"task": "x"}).status_code == 200
    for line in lines:
        line.close()
    eventually(lambda: server.send().status_code == 200)
    assert " ERROR " not in server.log()


def test_a_bucket_holds_two_seconds_of_requests():
    buckets = Buckets(4)
    assert [buckets.take("a", 100) for _ in range(9)] == [0] * 8 + [0.25]
    assert buckets.take("b", 100) == 0
    assert [buckets.take("a", at) for at in (100.125, 100.25, 100.25)] == [0.125, 0, 0.25]
    assert [buckets.take("a", 999) for _ in range(9)] == [0] * 8 + [0.25]


def test_a_token_over_its_rate_is_told_how_long_to_wait():
    with private_server(ONCEBITTEN_RATE_LIMIT="0.001") as server:
        other = server.new_token()
        refused = server.send()
        assert refused.status_code == 429
        assert 800 < int(refused.headers["Retry-After"]) <= 1000
        assert server.client.get("/api/health", headers=bearing(other)).status_code == 200
        assert server.client.get("/healthz").status_code == 200
