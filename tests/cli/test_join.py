import json
import os
import random
import shutil
from contextlib import chdir

import pytest

from oncebitten.core.files import home_folder
from oncebitten.core.pattern import DAY_S
from oncebitten.diagnose import fingerprint
from oncebitten.ingest.captures.index import store_lines
from oncebitten.store import joins
from oncebitten.store.database import Database
from oncebitten.store.sqlite_file import backup
from tests.support import stories
from tests.support.captures import capture, files_holding, hint
from tests.support.evolving import Evolving
from tests.support.git import repository
from tests.support.lived_in import contents
from tests.support.publishing import as_of
from tests.support.reports import Fleet, report
from tests.support.transcripts import START

NOW = as_of(2)
SEEDS = range(int(os.environ.get("JOIN_SEEDS", "1")))
#: Each with its error and its fix.
FAILURES = {
    stories.FAILING: (stories.ERROR, stories.FIX),
    stories.PUSH: (stories.REJECTED, f"{stories.PUSH} --force"),
    **{f"tool{n} run": (f"bash: tool{n}: command not found", f"npx tool{n} run") for n in range(3)},
}
#: What is random, or of one host's files, or came of advice.
VARYING = ("id", "place", "stamp", "suggestion", "hit_count")
BADGE = "ACME-73914628"


class Folders:
    """Three checkouts that nothing ties together. Two have one name."""

    def __init__(self, run, folder):
        self.run, self.folder = run, folder
        self.all = [repository(folder / path) for path in ("one/app", "two/app", "fork")]
        self.a, self.b, self.c = self.all

    def __call__(self, folder, *words, day=2, **options):
        with chdir(folder):
            return self.run(*words, *as_of(day), **options)

    def json(self, folder, *words):
        return json.loads(self(folder, *words, "--json").stdout)

    def learn(self, folder, day, command=stories.FAILING):
        error, fix = FAILURES[command]
        session = stories.session(day, str(folder)).bash(command, error, 1).bash(fix, "done")
        self(folder, "learn", session.write(self.folder / "history" / f"{day}.jsonl"))

    def correct(self, folder, text, day=1.5):
        self(
            folder, "correct", self.json(folder, "patterns")[0]["id"], "--correction", text, day=day
        )

    def occurrences(self, folder):
        return sum(one["occurrences"] for one in self.json(folder, "patterns"))

    def work(self, dice, folder, day):
        """Something is learned, from any source."""
        command, source = dice.choice(list(FAILURES)), dice.randrange(5)
        source = 4 if day < 3 / 50 else source  # a report can name only a project that is stored
        error, at = FAILURES[command][0], START + day * DAY_S
        if source == 0:
            capture(command, error, cwd=folder, session_id=f"s{day}", call_id="c", at=at)
            self(folder, "list")
        elif source == 1:
            content = report({"error": error, "command": command}, at=at, project=str(folder))
            self(folder, "sync", Fleet(None, self.folder / "agents").write(content, day))
        elif source == 2:
            self(folder, "rule", "add", f"{command[:4]}*", "--say", f"Not on {day}.", day=day)
        else:
            self.learn(folder, day, command)

    def rule_on(self, dice, folder, day):
        found = sorted(self.json(folder, "patterns"), key=lambda one: one["fingerprint"])
        if len(found) > 1:
            one, other = (pattern["id"] for pattern in dice.sample(found, 2))
            correct = ("correct", one, "--correction", f"Do as on {day}.")
            choices = [correct, (*correct, "--by-agent"), ("merge", one, other)]
            choices += [("invalidate", one), ("approve", one, "--yes")]
            self(folder, *dice.choice(choices), day=day, status=None)


@pytest.fixture
def at(oncebitten, tmp_path):
    return Folders(oncebitten, tmp_path)


@pytest.fixture(params=["sqlite", "postgresql"])
def new_store(request, tmp_path_factory, monkeypatch):
    def switch():
        monkeypatch.setenv("ONCEBITTEN_HOME", str(tmp_path_factory.mktemp("store")))
        if request.param == "postgresql":
            server = request.getfixturevalue("postgresql_server")
            monkeypatch.setenv("ONCEBITTEN_DATABASE_URL", server.new_database_url())

    return switch


def comparable(at):
    """The store, without what came of advice: a joined project is given more of that."""
    records = [
        row
        for one in map(json.loads, contents(at.run))
        if one.get("table") not in ("uses", "hits")
        for row in one.get("rows", [one])
    ]
    return sorted(json.dumps(one | dict.fromkeys(VARYING)) for one in records)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_join_and_its_undo_equal_never_having_joined(at, new_store, seed):
    def live(is_joined):
        dice = random.Random(seed)
        new_store()
        for day in range(24):
            (at.work if day < 15 else at.rule_on)(dice, at.all[day % 3], day / 50)
        before = contents(at.run)
        if is_joined:
            at(at.a, "join", at.b)
            at(at.a, "join", "--undo")
            assert contents(at.run) == before
        for day in range(30, 39):
            if is_joined and day in (30, 33):
                at(at.b, "join", at.a if day == 30 else at.c)
            at.work(dice, dice.choice(at.all), day / 50)
        if is_joined:
            at(at.c, "join", "--undo", at.b)
            at(at.c, "join", "--undo")
        return comparable(at)

    assert live(True) == live(False)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_join_equals_having_been_one_project_from_the_start(at, new_store, seed):
    def live(folders):
        dice = random.Random(seed)
        new_store()
        for day in range(14):
            if day == 9 and len(folders) > 1:
                at(at.a, "join", at.b, at.c)
            at.work(dice, folders[day % len(folders)], day / 50)
        counted = ("fingerprint", "solution", "occurrences", "status", "first_seen", "last_seen")
        patterns = at.json(folders[-1], "patterns")
        return (
            sorted([one[name] for name in counted] for one in patterns),
            at.json(folders[-1], "rule", "list"),
            [(one["command"], one["captured_at"]) for one in at.json(folders[-1], "list")],
            [hint(command, error, folders[-1]) for command, (error, _) in FAILURES.items()],
        )

    assert live(at.all) == live([at.a])


def test_each_folder_and_each_name_has_the_lessons_of_both(at):
    at.learn(at.a, 0)
    at.learn(at.c, 1)
    at.correct(at.a, "Use the virtualenv.")
    assert "virtualenv" not in hint(cwd=at.c)
    assert "--undo" in at(at.c, "join", "app").stdout
    assert "virtualenv" in hint(cwd=at.c)
    for words in (["list"], ["query", "yaml"], ["patterns"], ["export"], ["sweep"]):
        assert at.json(at.a, *words) == at.json(at.c, *words)
    assert at.json(at.b, "list", "--project", "app") == at.json(at.a, "list")
    assert [one["occurrences"] for one in at.json(at.b, "patterns", "--all")] == [2]
    assert len(at.json(at.b, "sweep")["checkouts"]) == 2
    at(at.a, "join", at.c)
    assert [[one["name"] for one in group] for group in at.json(at.b, "join")] == [["fork", "app"]]
    at(at.a, "join", "--undo", "fork")
    assert "virtualenv" not in hint(cwd=at.c)
    assert at.json(at.a, "join") == []


def test_the_guard_in_one_folder_stops_what_a_rule_of_the_other_forbids(at, hook):
    def answer(session):
        call = {"tool_name": "Bash", "tool_input": {"command": "npm install"}}
        return hook(hook.event("PreToolUse", **call, session_id=session))[0]

    at(at.c, "rule", "add", "npm install*", "--say", "Use pnpm.")
    at(hook.project, "join", at.c)
    assert "Use pnpm." in answer("joined")
    at(hook.project, "join", "--undo")
    assert answer("apart") == ""


def test_the_later_correction_is_served_and_the_undo_gives_the_other_back(at):
    for day, folder in enumerate((at.a, at.b)):
        at.learn(folder, day)
        at.correct(folder, f"Take road {day}.", 1.5 + day / 10)
    at(at.a, "join", "app")
    assert "road 1" in hint(cwd=at.a)
    at(at.a, "join", "--undo", "app")
    assert ("road 0" in hint(cwd=at.a), "road 1" in hint(cwd=at.b)) == (True, True)


def test_what_is_ruled_while_joined_stays_with_each_project_that_has_the_error(at):
    at.learn(at.a, 0)
    at.learn(at.b, 0.5)
    at.learn(at.c, 1, stories.PUSH)
    at.correct(at.a, "The old way.", 1.2)
    at(at.a, "join", at.b, at.c)
    at.correct(at.c, "The new way.")
    at(at.a, "approve", at.json(at.a, "query", stories.PUSH)[0]["id"], "--yes")
    at(at.a, "join", "--undo", at.b, at.c)
    given = [
        (one["type"], one["project"].removeprefix("git:").removesuffix("/.git"), one.get("text"))
        for one in at.json(at.a, "export", "--all")
        if one["type"] in ("correction", "approval")
    ]
    assert sorted(given) == [
        ("approval", str(at.c), None),
        ("correction", str(at.a), "The new way."),
        ("correction", str(at.b), "The new way."),
    ]


def test_what_a_session_was_told_goes_back_to_the_folder_in_which_it_was_told(at):
    (_, fork) = at.json(at.a, "join", at.c)
    who = {"client": "codex", "session": "s", "agent": "codex", "at": str(START)}
    who |= {"project": fork["key"], "project_name": "fork", "project_root": fork["root"]}
    database = Database()
    with database.write() as connection:
        store_lines(connection, [("start", who), (f"hint sha256:{'a' * 64}", who)])
    database.close()
    at(at.a, "join", "--undo")
    ledgers = [one for one in at.json(at.a, "export", "--all") if one["type"] == "rows"]
    assert [row["project"] for one in ledgers for row in one["rows"]] == [fork["key"]] * 2


def test_forget_leaves_nothing_of_either_projects_correction(at, home):
    for day, folder in enumerate((at.a, at.b)):
        at.learn(folder, day)
        at.correct(folder, f"Take bypath {day}.")
    at(at.a, "join", at.b)
    at(at.b, "forget", at.json(at.b, "patterns")[0]["id"])
    assert files_holding(home, "bypath") == []
    at(at.a, "join", "--undo")
    assert at.json(at.a, "patterns", "--all") == []


def test_the_secrets_of_either_folder_are_kept_out_of_what_both_are_told(at, home):
    for day, folder in enumerate((at.b, at.a)):
        at.learn(folder, day)
        at.correct(
            folder, f"Show {BADGE} at gate {day}." if folder == at.b else "Wait.", 1 + day / 2
        )
    at(at.a, "join", at.b)
    at(at.b, "init")
    config = "[learnings.redaction]\ncustom_patterns = ['ACME-\\d{8}']\n"
    (at.b / ".oncebitten" / "config.toml").write_text(config)
    at(at.b, "trust", "--yes")
    at(at.a, "redact", "--stored", "--project", at.a)
    assert files_holding(home, BADGE) == []
    assert "gate 0" in at(at.b, "export").stdout
    at.correct(at.a, f"Show {BADGE}.", 2)
    at(at.a, "capture", f"ship {BADGE}", "--error", "error: no", "--project", at.b)
    assert files_holding(home, BADGE) + files_holding(at.b, BADGE) == []


def test_a_moved_folder_is_joined_by_its_old_path_and_swept_where_it_is(at, tmp_path):
    at.learn(at.c, 0)
    moved = at.c.rename(tmp_path / "moved")
    assert at.occurrences(moved) == 0
    at(moved, "join", "../fork")
    assert at.occurrences(moved) == 1
    assert [one["root"] for one in at.json(at.a, "sweep")["checkouts"]] == [str(moved)]


def test_a_lesson_is_swept_in_the_checkout_where_its_error_came(oncebitten, tmp_path, monkeypatch):
    app, fork = (Evolving(tmp_path / name, oncebitten, monkeypatch) for name in ("app", "fork"))
    for one in (app, fork):
        one.commit(0, {"tools/render.py": "import yaml\n"})
    fork.learn(1, stories.FAILING, stories.ERROR, stories.FIX)
    monkeypatch.chdir(app.root)
    oncebitten("join", fork.root, *NOW)
    app.commit(2, {"tools/render.py": None})
    assert fork.reason(3) is None
    fork.commit(4, {"tools/render.py": None})
    assert "tools/render.py" in fork.reason(5)


def test_a_name_that_fits_several_or_none_is_refused(at, monkeypatch):
    at.learn(at.a, 0)
    at.learn(at.b, 1)
    said = at(at.c, "join", "app", status=2).stderr
    assert (str(at.a) in said, str(at.b) in said) == (True, True)
    for words, reason in (
        (["nowhere"], "no stored project"),
        ([""], "empty"),
        (["."], "this project already"),
        (["--undo"], "not joined"),
        (["--undo", at.a], "not joined"),
        ([at.a, "--project", "nowhere"], "no stored project"),
    ):
        assert reason in at(at.c, "join", *words, status=2).stderr
    monkeypatch.setenv("CLAUDECODE", "1")
    at(at.c, "join", at.a, status=3)
    assert at.json(at.c, "join") == []


def test_a_join_that_is_cut_short_changes_nothing(at, database, monkeypatch):
    at.learn(at.a, 0)
    at.learn(at.b, 1)
    before = contents(at.run)

    def interrupt(_):
        raise KeyboardInterrupt

    monkeypatch.setattr(joins, "_links", interrupt)
    at(at.a, "join", at.b, status=130)
    assert contents(at.run) == before


@pytest.fixture
def joined(at):
    """Each has a session from before and one since, and a correction of its own."""
    for day, folder in enumerate((at.a, at.b)):
        at.learn(folder, day / 10)
        at.correct(folder, f"Take road {day}.", 1.5 + day / 10)
    at(at.a, "join", at.b)
    at.learn(at.b, 1)
    return at


def assert_joined_and_can_be_undone(at):
    assert (at.occurrences(at.a), "road 1" in hint(cwd=at.a)) == (3, True)
    at(at.a, "join", "--undo")
    assert (at.occurrences(at.a), at.occurrences(at.b)) == (1, 2)
    assert ("road 0" in hint(cwd=at.a), "road 1" in hint(cwd=at.b)) == (True, True)


def test_a_join_travels_in_an_export(joined, new_store):
    export = joined(joined.b, "export").stdout
    new_store()
    for _ in range(2):
        joined(joined.c, "import", "-", stdin=export)
    assert_joined_and_can_be_undone(joined)


def test_a_join_outlasts_new_fingerprints(joined, monkeypatch):
    before, digest = joined.json(joined.a, "patterns"), fingerprint.digest
    monkeypatch.setattr(fingerprint, "digest", lambda text: digest(f"later {text}"))
    assert joined.json(joined.a, "reindex")["regrouped"] == 3
    assert joined.json(joined.a, "patterns")[0]["fingerprint"] != before[0]["fingerprint"]
    assert_joined_and_can_be_undone(joined)


def recover(at):
    with open(os.path.join(home_folder(), "oncebitten.db"), "w"):
        pass
    at(at.a, "doctor", status=3)


def test_a_join_comes_back_from_a_backup_that_is_older(at, monkeypatch):
    for day, folder in enumerate((at.a, at.b)):
        at.learn(folder, day / 10)
        at.correct(folder, f"Take road {day}.", 1.5 + day / 10)
    shutil.rmtree(at.folder / "history")
    monkeypatch.setattr(backup, "_is_due", lambda _: False)
    at(at.a, "join", at.b)
    recover(at)
    at.learn(at.b, 1)
    assert_joined_and_can_be_undone(at)


def test_an_undo_comes_back_from_a_backup_that_is_older(joined, monkeypatch):
    shutil.rmtree(joined.folder / "history")
    monkeypatch.setattr(backup, "_is_due", lambda _: False)
    joined(joined.a, "join", "--undo")
    recover(joined)
    assert (joined.occurrences(joined.a), joined.occurrences(joined.b)) == (1, 2)
    assert "road 0" in hint(cwd=joined.a)
