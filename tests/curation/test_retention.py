"""A store with a retention is smaller than one without, and otherwise the same."""

import json
import random
from contextlib import closing, contextmanager
from itertools import count
from unittest.mock import ANY

import pytest
from sqlalchemy import func, select

from oncebitten.core.pattern import DAY_S
from oncebitten.core.session import Report
from oncebitten.curation import retention
from oncebitten.ingest.reports.batch import ingest_reports
from oncebitten.ingest.uploads.receive import receive
from oncebitten.lessons.synthesis import refresh
from oncebitten.store import outbox, pruned, schema
from oncebitten.store.database import Database
from tests.support import stories
from tests.support.hosts import Host, everything_in
from tests.support.reports import REFUSED, SOLVED, UNSOLVED, iso, report
from tests.support.snapshots import held_entries
from tests.support.stories import ERROR, FAILING, FIX
from tests.support.transcripts import START

NOW = START + 60 * DAY_S
RETENTION = "[retention]\ndays = 7\n"
STARTED = {"error": REFUSED, "command": "make serve", "solution": "docker compose up -d redis"}
on_sqlite = pytest.mark.parametrize("database", ["sqlite"], indirect=True)


class Store:
    """One of several that a test works on."""

    def __init__(self, home, url, config, oncebitten, monkeypatch):
        self.home, self._url = home, url
        self._oncebitten, self._monkeypatch = oncebitten, monkeypatch
        home.mkdir()
        (home / "config.toml").write_text(config)

    def __call__(self, *words, **options):
        self._enter()
        return self._oncebitten(*words, "--as-of", iso(NOW), **options)

    def json(self, *words):
        self._enter()
        return self._oncebitten.json(*words, "--as-of", iso(NOW))

    @contextmanager
    def opened(self):
        self._enter()
        with closing(Database()) as database:
            yield database

    def send(self, reports):
        with self.opened() as database:
            done = ingest_reports(database, reports, NOW)
            refresh(database, NOW)
        return done

    def rows(self, table):
        with self.opened() as database, database.read() as connection:
            return connection.scalar(select(func.count()).select_from(table))

    def heir(self):
        with self.opened() as database, database.read() as connection:
            return connection.scalar(select(func.min(schema.pruned.c.folded_into)))

    def text(self):
        with self.opened() as database:
            return str(everything_in(database))

    def redact(self, pattern):
        with open(self.home / "config.toml", "a") as config:
            config.write(f"[learnings.redaction]\ncustom_patterns = ['{pattern}']\n")
        self("redact", "--stored")

    def told(self):
        """All that an agent or a person is told, but for single failures."""
        found = {name: self.json(name, "--all") for name in ("patterns", "stats", "suggest")}
        found["stats"].pop("database", None)
        found["health"] = self.json("health", "--all")
        found["brief"] = self.json("brief", "render and serve", "--project", "app")
        return found | {"hints": held_entries(self.home)}

    def _enter(self):
        self._monkeypatch.setenv("ONCEBITTEN_HOME", str(self.home))
        if self._url:
            self._monkeypatch.setenv("ONCEBITTEN_DATABASE_URL", self._url)


@pytest.fixture
def new_store(database, request, tmp_path, oncebitten, monkeypatch):
    server = request.getfixturevalue("postgresql_server") if database.is_shared else None
    numbers = count()

    def made(config=RETENTION):
        home, url = tmp_path / f"home-{next(numbers)}", server and server.new_database_url()
        return Store(home, url, config, oncebitten, monkeypatch)

    return made


def sent(number, *errors, agent="builder", project="app"):
    text = report(*errors, at=START + 3600 * number, task_id=f"T-{number}", project=project)
    return Report(f"COMP-{number}.md", agent, text)


def marked(number):
    """One error, with a line that only this report has."""
    return sent(number, SOLVED | {"error": f"request mark-{number:04}-of-ours\n{ERROR}"})


@pytest.fixture
def folded(new_store):
    store = new_store()
    store.send([marked(number) for number in range(50)])
    assert store.json("synthesize")["folded"] == 18
    return store


def occurrences(store):
    return [one["occurrences"] for one in store.json("patterns", "--all")]


class History:
    """Draws what happens next, as a function that does it to a store."""

    def __init__(self, seed, folder):
        self._draw, self._folder = random.Random(seed), folder
        self._reports, self._transcripts = {}, {}
        self._is_joined, self._merged = False, None

    def begin(self):
        steps = self.reports(150), self.transcripts(50)
        return lambda store: [step(store) for step in steps]

    def next(self, plain):
        self._patterns = [one for one in plain.json("patterns", "--all") if one["project"] == "app"]
        kinds = self.reports, self.transcripts, self.resend, self.revise, self.resume, self.grow
        kinds += self.merge, self.join, self.reindex, self.correct
        return self._draw.choice(kinds)()

    def reports(self, many=20):
        free = sorted(set(range(1400)) - self._reports.keys())
        numbers = self._draw.sample(free, many)
        return self._send({number: self._report(number) for number in numbers})

    def resend(self):
        return self._send(self._reports)

    def revise(self):
        numbers = self._draw.sample(sorted(self._reports)[:40], 12)
        return self._send({number: self._report(number, "failure") for number in numbers})

    def transcripts(self, many=8):
        kinds = *[stories.fixed] * 6, stories.failed
        for _ in range(many):
            day = round(self._draw.uniform(0, 58), 4)
            self._transcripts[day] = self._draw.choice(kinds)(day)
        return self._learn()

    def grow(self):
        for day in self._draw.sample(sorted(self._transcripts)[:12], 4):
            self._transcripts[day].bash(FAILING, ERROR, 1).bash(FIX, "done")
        return self._learn()

    def resume(self):
        original = self._transcripts[self._draw.choice(sorted(self._transcripts)[:12])]
        day = round(self._draw.uniform(58, 59), 4)
        self._transcripts[day] = stories.resumed(original, day)
        return self._learn()

    def merge(self):
        ids = [one["id"] for one in self._patterns[:2]]
        words = ["--undo", ids[0]] if self._merged else ids
        self._merged = not self._merged
        return lambda store: store("merge", *words, status=None)

    def join(self):
        words = ["--undo"] * self._is_joined
        self._is_joined = not self._is_joined
        return lambda store: store("join", *words, "web", "--project", "app")

    def reindex(self):
        return lambda store: store("reindex")

    def correct(self):
        pattern = self._draw.choice(self._patterns)["id"]
        return lambda store: store("correct", pattern, "--correction", "Run `make setup` first")

    def _report(self, number, outcome="partial"):
        errors = [self._draw.choice((SOLVED, SOLVED, SOLVED, UNSOLVED))]
        errors += [STARTED] * (self._draw.random() < 0.6)
        one = sent(
            number, *errors, agent=f"agent{number % 2}", project="app" if number % 5 else "web"
        )
        return Report(one.name, one.agent, one.content.replace("partial", outcome))

    def _send(self, reports):
        self._reports |= reports
        return lambda store: store.send(list(reports.values()))

    def _learn(self):
        for one in self._transcripts.values():
            path = self._folder / f"{one.session_id}.jsonl"
            if not path.exists() or path.read_bytes() != b"".join(one.lines()):
                one.write(path)
        return lambda store: store("learn", self._folder)


@pytest.mark.parametrize("seed", range(2))
def test_a_store_with_a_retention_equals_one_without(new_store, tmp_path, seed):
    plain, kept, history = new_store(""), new_store(), History(seed, tmp_path / "history")
    step, most_folded = history.begin(), 0
    for _ in range(8):
        for store in (plain, kept):
            step(store)
        assert kept.told() == plain.told()
        for store in (plain, kept):
            store("synthesize")
        assert kept.told() == plain.told()
        most_folded = max(most_folded, plain.rows(schema.failures) - kept.rows(schema.failures))
        step = history.next(plain)
    assert most_folded > 50
    imported = []
    for store in (plain, kept):
        store("reindex")
    assert kept.told() == plain.told()
    for store in (plain, kept):
        exported, before = store("export", "--all").stdout, store.told()
        imported.append(new_store(""))
        for target in (imported[-1], store):
            target("import", "-", stdin=exported)
        assert store.told() == before
    assert imported[0].told() == imported[1].told()


def test_nothing_is_folded_by_default_or_before_its_time(new_store):
    for config in ("", "[retention]\ndays = 90\n"):
        store = new_store(config)
        store.send([marked(number) for number in range(50)])
        assert (store.json("synthesize")["folded"], store.rows(schema.failures)) == (0, 50)


@on_sqlite
@pytest.mark.parametrize("days", ["6", "'90'", "true", "7.5"])
def test_a_retention_is_a_number_of_days_from_a_week_up(new_store, days):
    result = new_store(f"[retention]\ndays = {days}\n")("list", status=None)
    assert "whole number of days from 7 up" in result.stderr


def test_a_folded_failure_keeps_no_text(folded):
    assert (folded.rows(schema.failures), occurrences(folded)) == (32, [50])
    assert [number for number in range(21) if f"mark-{number:04}" in folded.text()] == [0, 1, 20]


@on_sqlite
def test_the_file_gets_smaller(new_store):
    store = new_store()
    store.send([marked(number) for number in range(1000)])
    sizes = [(store.home / "oncebitten.db").stat().st_size]
    store("synthesize")
    for name in ("oncebitten.db", "oncebitten.db.backup"):
        assert (store.home / name).stat().st_size < 0.6 * sizes[0]


def test_a_failure_with_a_correction_of_its_own_stays(new_store):
    store = new_store()
    store.send([marked(number) for number in range(50)])
    (one,) = store.json("query", "mark-0005-of-ours", "--exact", "--all")
    store("correct", one["id"], "--correction", "Run `make setup` first")
    store("synthesize")
    assert store.json("show", one["id"])["correction"] == "Run `make setup` first"


def test_a_pattern_that_was_looked_at_is_not_read_again(folded, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(retention, "_groups", None)
        assert folded.json("synthesize")["folded"] == 0
    folded.send([marked(50)])
    assert folded.json("synthesize")["folded"] == 1


def test_a_fold_that_is_cut_short_loses_and_doubles_nothing(new_store, monkeypatch):
    store, fold, calls = new_store(), pruned.fold, count(1)
    store.send([marked(number) for number in range(50)])
    before = store.told() | {"health": ANY}  # which counts the cycles

    def cut_short(*given):
        fold(*given)
        if next(calls) == 3:
            raise KeyboardInterrupt

    monkeypatch.setattr(retention, "_BATCH", 5)
    monkeypatch.setattr(pruned, "fold", cut_short)
    store("synthesize", status=None)
    for left in (40, 32):
        store("reindex")
        assert (store.rows(schema.failures), store.told()) == (left, before)
        store("synthesize")


@pytest.mark.parametrize("is_imported", [False, True])
def test_forgetting_a_failure_takes_its_text_from_all_that_it_stood_for(
    folded, new_store, is_imported
):
    store, heir = folded, folded.heir()
    if is_imported:
        store = new_store()
        store("import", "-", stdin=folded("export", "--all").stdout)
    store("forget", heir)
    assert ("mark-0001" in store.text(), occurrences(store)) == (False, [49])


def test_a_forgotten_pattern_does_not_come_back_with_a_folded_report(folded):
    folded("forget", folded.json("patterns", "--all")[0]["id"])
    again = marked(5)
    folded.send([Report(again.name, again.agent, f"{again.content}More.\n")])
    assert (occurrences(folded), folded.rows(schema.pruned)) == ([], 0)
    assert "yaml" not in folded.text()


@pytest.mark.parametrize(("pattern", "secret"), [(r"mark-\d+", "mark-0"), ("yaml", "yaml")])
def test_redaction_reaches_what_is_folded(folded, pattern, secret):
    folded.redact(pattern)
    assert occurrences(folded) == [50]
    assert secret not in folded.text() + folded("export", "--all").stdout


@on_sqlite
def test_a_host_unfolds_what_its_server_has_yet_to_get(folded):
    with folded.opened() as database, database.write() as connection:
        outbox.save_link(connection, outbox.Link("http://127.0.0.1", "host", 0, ""))
    assert folded.json("synthesize")["folded"] == 0
    assert (folded.rows(schema.failures), occurrences(folded)) == (50, [50])


def test_a_session_that_its_host_sends_again_counts_once(new_store, tmp_path, hook_program):
    host, store = Host(tmp_path / "host", hook_program), new_store()
    host.learn(*(host.fixed(f"run-{number}", at=START + 3600 * number) for number in range(40)))
    host.link()
    body = json.dumps(host.upload()).encode()
    for _ in range(2):
        with store.opened() as database:
            receive(database, body, NOW, agent=None, is_admin=True)
        assert (store.json("synthesize")["folded"], occurrences(store)) == (8, [40])


@on_sqlite
def test_a_damaged_store_gets_its_sums_back_from_the_backup(folded):
    with open(folded.home / "oncebitten.db", "r+b") as file:
        file.write(bytes(4096))
    folded("doctor", status=None)
    assert occurrences(folded) == [50]


@pytest.mark.parametrize("way", ["forget", "redact"])
def test_what_a_host_erases_goes_from_all_that_it_stood_for(new_store, tmp_path, hook_program, way):
    host, store = Host(tmp_path / "host", hook_program), new_store()

    def send():
        with store.opened() as database:
            receive(database, json.dumps(host.upload()).encode(), NOW, agent=None, is_admin=True)

    runs = (host.session(f"run-{n}", START + 3600 * n) for n in range(40))
    host.learn(
        *(
            run.bash(FAILING, f"request mark-{n:04}-of-ours\n{ERROR}", 1).bash(FIX, "done")
            for n, run in enumerate(runs)
        )
    )
    host.link()
    send()
    assert store.json("synthesize")["folded"] == 8
    if way == "forget":
        host("forget", store.heir())
    else:
        redaction = "[learnings.redaction]\ncustom_patterns = ['mark-0001']\n"
        (host.store / "config.toml").write_text(redaction)
        host("redact", "--stored")
    send()
    store("reindex")
    assert ("mark-0001" in store.text(), occurrences(store)) == (False, [40 - (way == "forget")])
