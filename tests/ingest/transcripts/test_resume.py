"""A transcript that is learned in pieces leaves what it would if it were learned whole."""

import json
from contextlib import closing, suppress
from random import Random

import pytest
from sqlalchemy import select

from oncebitten.clients.records import Source
from oncebitten.core import identity
from oncebitten.core.pattern import DAY_S, Injection, advice_id
from oncebitten.core.session import Session
from oncebitten.curation.redact_stored import redact_stored
from oncebitten.ingest.transcripts import learn as learning
from oncebitten.ingest.transcripts import reader
from oncebitten.ingest.transcripts.learn import learn
from oncebitten.lessons import injections
from oncebitten.lessons.erasure import erase
from oncebitten.store import notes, places, schema
from oncebitten.store.database import Database
from tests.support import long_sessions
from tests.support.long_sessions import LINE_FORMATS, MODULES, calls_of, cure, learned, missing
from tests.support.transcripts import START

NOW = START + DAY_S
SECRET = "-".join(("hunter", "Zq81", "vK47x"))


class KilledError(Exception):
    pass


def teach(database, folder, client):
    """Lessons from an earlier session, of which the session "long" is then briefed."""
    calls = ["Set up", *(call for name in MODULES[:3] for call in (missing(name), cure(name)))]
    file = long_sessions.claude_code("early", calls, START - DAY_S).write(folder / "early.jsonl")
    learn(database, [file], NOW)
    session_id = identity.session_id(Session(client, "long"))
    with database.write() as connection:
        told = [
            Injection(session_id, "briefing", one.fingerprint, one.project_id, "a", START, one.id)
            for one in connection.execute(select(schema.knowledge_patterns))
        ]
        injections.add_injections(connection, told)


def learned_whole(folder, file, client, **options):
    with closing(Database(f"sqlite:///{folder}/whole.db")) as database:
        places.drop_all()
        teach(database, folder, client)
        learn(database, [file], NOW, **options)
        return learned(database)


def differences(found, whole):
    """But for the uses of advice that a longer reading withdrew, on which nothing depends."""
    fixes = map(json.loads, found["failures"] + found["knowledge_patterns"])
    standing = {(one["fingerprint"], advice_id(one["solution"] or "")) for one in fixes}
    found["uses"] = [
        row
        for row, use in zip(found["uses"], map(json.loads, found["uses"]), strict=True)
        if use["kind"] == "unaided" or (use["fingerprint"], use["advice_id"]) in standing
    ]
    return [
        (table, "pieces" if row in found[table] else "whole", row)
        for table in whole
        for row in sorted(set(found[table]) ^ set(whole[table]))
    ]


def turn(database, file, **options):
    return learn(database, [file], NOW, is_live=True, is_last=False, **options)


def killed_turn(database, file, random, monkeypatch):
    def kill(*_given, **_named):
        raise KilledError

    steps = [(learning.sessions, "mark_read"), (places, "save"), (learning, "refresh")]
    with monkeypatch.context() as patched, suppress(KilledError):
        patched.setattr(*random.choice(steps), kill)
        turn(database, file)


@pytest.fixture
def sqlite(home):
    with closing(Database()) as database:
        yield database


@pytest.fixture
def work(monkeypatch):
    """Counts the records that are decoded, and the calls that are analysed."""
    done, checked, analyse = {"records": 0, "calls": 0}, Source.checked, reader.analyse

    def counting_records(source, record):
        done["records"] += 1
        return checked(source, record)

    def counting_calls(session, actions, *rest):
        done["calls"] += len(actions)
        return analyse(session, actions, *rest)

    monkeypatch.setattr(Source, "checked", counting_records)
    monkeypatch.setattr(reader, "analyse", counting_calls)
    return done


def learn_in_pieces(database, folder, monkeypatch, build, seed):
    random, file = Random(seed), folder / "long.jsonl"
    client = build.__name__.replace("_", "-")
    records = build("long", calls_of(random, 600)).records
    content = b"".join(json.dumps(record).encode() + b"\n" for record in records)
    teach(database, folder, client)
    for size in sorted(random.randrange(len(content)) for _ in range(14)):
        mishap = random.choice(["kill", "rewrite", "cut", "replace", *[""] * 12])
        if mishap == "rewrite":  # the same records, at other offsets
            file.write_bytes(content[:size].replace(b'": ', b'":'))
        elif mishap == "cut":
            file.write_bytes(content[: size // 2])
        else:
            if mishap == "replace":
                file.unlink(missing_ok=True)
            file.write_bytes(content[:size])
        if mishap == "kill":
            killed_turn(database, file, random, monkeypatch)
        else:
            turn(database, file)
    file.write_bytes(content)
    turn(database, file)
    found, whole = learned(database), learned_whole(folder, file, client)
    assert len(whole["failures"]) > 10
    assert len(whole["uses"]) > 3
    assert differences(found, whole) == []


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("build", LINE_FORMATS)
def test_pieces_of_a_file_of_lines_equal_the_whole(sqlite, tmp_path, monkeypatch, build, seed):
    learn_in_pieces(sqlite, tmp_path, monkeypatch, build, f"{build.__name__} {seed}")


def test_pieces_equal_the_whole_in_each_kind_of_store(database, tmp_path, monkeypatch):
    learn_in_pieces(database, tmp_path, monkeypatch, long_sessions.claude_code, "any store")


def store_as_document(transcript, file):
    file.write_text(json.dumps(transcript.document(), indent=1))


@pytest.mark.parametrize(
    ("build", "write", "options"),
    [
        (long_sessions.opencode, long_sessions.store_in_database, {"only_session": "long"}),
        (long_sessions.gemini_cli, store_as_document, {}),
    ],
)
def test_pieces_of_a_file_that_its_client_rewrites_equal_the_whole(
    sqlite, tmp_path, work, build, write, options
):
    random, file, client = Random(1), tmp_path / "long", build.__name__.replace("_", "-")
    calls = calls_of(random, 600)
    teach(sqlite, tmp_path, client)
    for size in (*sorted(random.sample(range(1, 590), 6)), len(calls) - 5, len(calls)):
        write(build("long", calls[:size]), file)
        work["calls"] = 0
        turn(sqlite, file, **options)
    assert 0 < work["calls"] < 250
    assert differences(learned(sqlite), learned_whole(tmp_path, file, client, **options)) == []


@pytest.mark.parametrize("build", LINE_FORMATS)
def test_a_turn_reads_only_the_end_and_keeps_no_text(sqlite, tmp_path, home, work, build):
    calls, file = calls_of(Random(2), 1200, SECRET), tmp_path / "long.jsonl"
    turn(sqlite, build("long", calls).write(file))
    work.update(records=0, calls=0)
    transcript = build("long", [*calls, missing("toml"), cure("toml")])
    new = turn(sqlite, transcript.write(file))
    assert (new.calls, new.failures, new.fixes) == (2, 1, 1)
    assert work["calls"] < 250
    assert work["records"] < len(transcript.records) / 4
    [kept] = [one.read_bytes() for one in (home / ".oncebitten" / "places").iterdir()]
    for text in (SECRET, "Get the build", "use_yaml", "ModuleNotFound", "src/part"):
        assert text.encode() not in kept


def test_a_turn_touches_only_the_errors_that_it_changed(sqlite, tmp_path, monkeypatch):
    calls, file = calls_of(Random(3), 300), tmp_path / "long.jsonl"
    turn(sqlite, long_sessions.claude_code("long", calls).write(file))
    monkeypatch.setattr(learning, "refresh", lambda *_given, **_named: None)

    def touched_by(*more):
        calls.extend(more)
        turn(sqlite, long_sessions.claude_code("long", calls).write(file))
        with sqlite.read() as connection:
            return set(connection.scalars(select(schema.touched.c.fingerprint)))

    assert touched_by(("git status", "clean", 0)) == set()
    assert len(touched_by(("cargo build", "error: could not find `Cargo.toml`", 101))) == 1


@pytest.mark.parametrize("change", ["same size", "grown", "damaged place", "new store"])
def test_a_place_that_no_longer_fits_is_passed_over(sqlite, tmp_path, home, change):
    calls = ["Go", *((f"cat part{number}.py", "x" * 43, 0) for number in range(400))]
    file = long_sessions.pi("long", calls).write(tmp_path / "long.jsonl")
    turn(sqlite, file)
    error = "ModuleNotFoundError: No module named 'yaml'"
    if change in ("same size", "grown"):
        content = file.read_text().replace("x" * 43, error, 1).replace("false", "true ", 1)
        file.write_text(content.replace("cat part0", "node par0") + "\n" * (change == "grown"))
        assert turn(sqlite, file).failures == 1
    elif change == "damaged place":
        [place] = (home / ".oncebitten" / "places").iterdir()
        place.write_bytes(place.read_bytes()[:-9])
        assert turn(sqlite, long_sessions.pi("long", [*calls, cure("a")]).write(file)).calls == 1
    else:
        with closing(Database(f"sqlite:///{tmp_path}/other.db")) as other:
            assert turn(other, file).calls == 400


def test_a_resumed_session_under_a_new_id_is_read_from_its_start(sqlite, tmp_path):
    calls, file = calls_of(Random(4), 400), tmp_path / "long.jsonl"
    transcript = long_sessions.claude_code("long", calls)
    turn(sqlite, transcript.write(file))
    transcript.session_id = "later"
    new = turn(sqlite, transcript.bash(*missing("toml")).write(file))
    assert new.sessions == 1
    assert all("Get the build" in row for row in learned(sqlite)["sessions"])


def test_the_end_of_a_session_that_has_grown_much_reads_it_whole(sqlite, tmp_path, work):
    calls, file = calls_of(Random(5), 700), tmp_path / "long.jsonl"
    for size in (300, 600):
        turn(sqlite, long_sessions.pi("long", calls[:size]).write(file))
    analysed = []
    for size in (600, 610):
        work["calls"] = 0
        learn(sqlite, [long_sessions.pi("long", calls[:size]).write(file)], NOW)
        analysed.append(work["calls"])
    assert analysed[0] > 550 > 250 > analysed[1] > 0


def test_erasing_text_drops_the_places(sqlite, tmp_path):
    turn(sqlite, long_sessions.pi("long", ["Go", missing("yaml")]).write(tmp_path / "long.jsonl"))
    assert places.names()
    with sqlite.write() as connection:
        notes.renew_note(connection, "unerased")
    erase(sqlite, NOW, [])
    assert not places.names()


def test_a_place_does_not_name_the_program_that_failed(sqlite, tmp_path, home):
    mistyped = "opensesame", "bash: opensesame: command not found", 127
    turn(sqlite, long_sessions.pi("long", ["Go", mistyped]).write(tmp_path / "long.jsonl"))
    [place] = (home / ".oncebitten" / "places").iterdir()
    assert b"opensesame" not in place.read_bytes()


@pytest.mark.parametrize("later", [[], [("python use_yaml.py --again", missing("yaml")[1], 1)]])
@pytest.mark.parametrize("worked", [False, True])
def test_a_later_turn_does_not_undo_what_was_redacted_since(sqlite, tmp_path, home, worked, later):
    command = "uv run --index bluebird --with yaml python use_yaml.py"
    calls = [
        "Go",
        missing("yaml"),
        (command, "done", 0) if worked else (command, *missing("yaml")[1:]),
    ]
    file, config = tmp_path / "long.jsonl", home / ".oncebitten" / "config.toml"

    def holds_it():
        return "bluebird" in "".join(learned(sqlite)["failures"])

    turn(sqlite, long_sessions.pi("long", calls).write(file))
    assert holds_it()
    config.write_text('[learnings.redaction]\ncustom_patterns = ["bluebird"]\n')
    redact_stored(sqlite, None, NOW)
    config.unlink()
    assert not holds_it()
    turn(sqlite, long_sessions.pi("long", [*calls, *later, ("ls", "a.py", 0)]).write(file))
    assert not holds_it()
