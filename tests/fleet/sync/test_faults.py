"""A host whose server misbehaves, or is badly named."""

import json
import shutil
import sqlite3
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from oncebitten.core.errors import InputError, OncebittenError
from oncebitten.fleet.sync.remote import Remote
from oncebitten.store import fleet_files
from oncebitten.store.snapshot_writer import encoded, table_of
from tests.support.hosts import LATELY
from tests.support.reports import REFUSED, report

TOKEN = "a-token-for-tests"
ENTRIES = {f"key {number}": "advice " * 20 for number in range(50)}
WHOLE = b"".join(table_of(encoded(ENTRIES), "1" * 16))


class Stub(ThreadingHTTPServer):
    """It answers each method with a status, a body and headers, or with what a function gives."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.requests = f"http://127.0.0.1:{self.server_port}", []
        self.answers = {"GET": (200, WHOLE, {"ETag": '"1"'}), "POST": self.acknowledge}

    def handle_error(self, *_):
        """A host may hang up first."""

    def acknowledge(self):
        return 200, json.dumps({"uploads": len(self.requests)}).encode(), {}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append((self.command, self.headers, body))
        answer = self.server.answers[self.command]
        status, content, headers = answer() if callable(answer) else answer
        self.send_response(status)
        for name, value in ({"Content-Length": len(content)} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def do_POST(self):
        self.do_GET()

    def do_DELETE(self):
        self.do_GET()

    def log_message(self, *_):
        pass


@pytest.fixture
def stub(east):
    with Stub() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        east.join(server.url, TOKEN)
        yield server
        server.shutdown()


@pytest.mark.parametrize("status", [429, 503])
def test_a_busy_server_is_asked_once_and_again_in_the_next_run(stub, east, status):
    stub.answers["POST"] = status, b'{"detail": "not now"}', {}
    done = east.learn(east.fixed(), east.fixed("two"))["fleet"]
    assert (done["waiting"], len(stub.requests)) == (2, 1)
    assert f"answered {status}: not now." in done["warnings"][0]
    stub.answers["POST"] = stub.acknowledge
    assert east.sync()["waiting"] == 0


@pytest.mark.parametrize("body", [b"<html>Sign in</html>", b"{}", b"[1]"])
def test_a_200_from_something_else_acknowledges_nothing(stub, east, body):
    stub.answers["POST"] = 200, body, {}
    assert east.learn(east.fixed())["fleet"]["waiting"] == 1


def test_what_changes_during_an_upload_is_sent_again(stub, east):
    def change_then_acknowledge():
        with closing(sqlite3.connect(east.store / "oncebitten.db")) as connection, connection:
            connection.execute("UPDATE sessions SET turns = 9")
        return stub.acknowledge()

    stub.answers["POST"] = change_then_acknowledge
    assert east.learn(east.fixed())["fleet"]["waiting"] == 1


def test_an_idle_host_uploads_nothing(stub, east):
    path = east.write_report(report(REFUSED, at=LATELY))
    east.sync(path), east.sync(path), east.sync()
    assert [method for method, _, _ in stub.requests] == ["POST", "GET", "GET", "GET"]


def test_no_path_of_a_transcript_a_report_or_a_checkout_is_sent(stub, east):
    east.report(report(REFUSED, at=LATELY, transcript=str(east.write(east.fixed()))))
    sent = json.loads(stub.requests[0][2])
    for failure in sent["sessions"][0]["failures"]:
        del failure["working_dir"]
    assert str(east.folder) not in json.dumps(sent)


def test_a_capture_that_awaits_trust_is_sent_only_once_it_has_it(stub, east, west):
    west("capture", "make", "--error", "make: *** No rule to make target 'all'.", "--exit-code", 2)
    west("correct", west.json("list")[0]["id"], "--correction", "Run cmake first.")
    shutil.copytree(west.store / "learnings", east.project / ".oncebitten" / "learnings")
    east.sync()
    assert not any(b"make" in body for _, _, body in stub.requests)
    east("trust", "--yes"), east.sync()
    sent = b"".join(body for _, _, body in stub.requests)
    assert b"No rule" in sent
    assert b"Run cmake first." in sent


def test_the_hook_itself_stays_off_the_network(stub, east):
    east.hook(east.hook.prompt("Go.")), east.hint()
    assert stub.requests == []


@pytest.mark.parametrize(
    ("content", "headers"),
    [
        (WHOLE[:-10], {}),
        (WHOLE[:-10], {"Content-Length": len(WHOLE)}),
        (WHOLE.replace(b"advice", b"advise", 1), {}),
        (WHOLE, {"Content-Encoding": "gzip"}),
        (b"", {}),
    ],
    ids=["short", "cut", "altered", "not gzip", "empty"],
)
def test_a_damaged_download_leaves_the_old_snapshot(stub, east, content, headers):
    east.sync()
    before = sorted(east.store.iterdir())
    stub.answers["GET"] = 200, content, headers
    done = east.sync()
    assert (done["snapshot"], len(done["warnings"])) == (None, 1)
    assert (east.store / fleet_files.SNAPSHOT).read_bytes() == WHOLE
    assert sorted(east.store.iterdir()) == before


def test_a_snapshot_that_was_damaged_here_is_fetched_whole(stub, east):
    east.sync(), east.sync()
    (east.store / fleet_files.SNAPSHOT).write_bytes(WHOLE[:-10])
    assert [one.status for one in east.doctor()] == ["fault"]
    east.sync()
    assert [headers["If-None-Match"] for _, headers, _ in stub.requests] == [None, '"1"', None]
    assert [one.status for one in east.doctor()] == ["ok"]


def test_no_redirect_is_followed_and_no_secret_is_repeated(stub, east):
    said = json.dumps({"detail": f"\x1b[31m{TOKEN}"}).encode()
    east.join(stub.url.replace("//", "//user:hunter2@"), TOKEN)
    for status in (307, 401):
        stub.answers["GET"] = status, said, {"Location": f"{stub.url}/elsewhere"}
        shown = east("sync", "--debug").output + (east.store / fleet_files.STATUS).read_text()
        assert f"answered {status}" in shown
        assert not any(one in shown for one in (TOKEN, "hunter2", "\x1b"))
    assert [one[1]["Authorization"] for one in stub.requests] == [f"Bearer {TOKEN}"] * 2


def test_a_silent_server_is_given_up_on(stub):
    released = threading.Event()
    stub.answers["GET"] = lambda: released.wait() and (200, b"", {})
    with pytest.raises(OncebittenError, match="did not answer in time"):
        Remote(stub.url, TOKEN, silence_s=0.05).get_json("/api/spend")
    released.set()


@pytest.mark.parametrize(
    "url",
    ["fleet.example", "ftp://x", "http://u:hunter2@x:port", "http://u:1/hunter2@x", "http://["],
)
def test_an_address_that_is_none_is_not_repeated(monkeypatch, url):
    monkeypatch.setenv("ONCEBITTEN_SERVER_URL", url)
    with pytest.raises(InputError, match=r"^ONCEBITTEN_SERVER_URL is not a server's") as raised:
        Remote.from_environment()
    assert "hunter2" not in str(raised.value)


def test_plain_http_is_warned_of_only_beyond_loopback():
    assert "plain HTTP" in Remote("http://fleet.example", TOKEN).warning
    safe = ("https://fleet.example", "http://127.0.0.1:1", "http://[::1]", "http://localhost")
    assert [Remote(url, TOKEN).warning for url in safe] == [None] * 4


def test_without_a_token_the_local_work_is_still_done(stub, east):
    done = east.join(stub.url, "").report(report(REFUSED, at=LATELY))
    assert (done["ingested"], stub.requests) == (1, [])
    assert "ONCEBITTEN_TOKEN is not set" in done["warnings"][0]["message"]
    assert [one.status for one in east.doctor()] == ["fault"]


def test_one_person_is_in_no_fleet(east):
    assert "fleet" not in east.learn(east.fixed())
    assert "no PATH" in east("sync", status=2).output
    assert "no server" in east("sync", "--resend", status=2).output
    assert (east.doctor(), list(east.store.glob("fleet*"))) == ([], [])


@pytest.mark.parametrize("body", [b"<html>Sign in</html>", b"{}", b"[1]"])
def test_tokens_are_not_taken_from_something_else(stub, oncebitten, monkeypatch, body):
    stub.answers = dict.fromkeys(("GET", "POST", "DELETE"), (200, body, {}))
    monkeypatch.setenv("ONCEBITTEN_SERVER_URL", stub.url)
    monkeypatch.setenv("ONCEBITTEN_TOKEN", TOKEN)
    for words in (["create"], ["list"], ["revoke", "0" * 12]):
        assert "names an oncebitten server" in oncebitten("token", *words, status=1).stderr
