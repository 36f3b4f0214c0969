import json
import os
import shutil
import subprocess
import time
from contextlib import closing

import pytest
from sqlalchemy import text

from oncebitten.core.pattern import DAY_S
from oncebitten.store import jobs
from oncebitten.store.database import Database
from tests.support import stories
from tests.support.evolving import Evolving, iso, lines
from tests.support.git import git
from tests.support.stories import ERROR, FAILING, FIX
from tests.support.transcripts import START

SCRIPT = "tools/render.py"
MISPLACED = "cat conf/app.yaml", "cat: conf/app.yaml: No such file or directory"
PLACED = "deploy/app.yaml"
SCRIPT_GONE = "`tools/render.py` is gone"
ADVICE_GONE = "its advice names `deploy/app.yaml`, which is gone"
UPGRADED = "pyyaml was upgraded from 5.4 to 6.0 in `requirements.txt`"
NO_EXPORT = "src/a.ts(1,2): error TS2305: Module '\"zod\"' has no exported member 'X'."


def pinned(version):
    return {"requirements.txt": f"PyYAML=={version}\nclick==8.0\n"}


def uv_lock(version):
    return f'[[package]]\nname = "pyyaml"\nversion = "{version}"\nsource = {{ registry = "x" }}\n'


def pyproject(version):
    return f'[project]\nname = "app"\ndependencies = ["PyYAML>={version}"]\n'


def npm_lock(**versions):
    packages = {f"packages/{n}/node_modules/zod": {"version": v} for n, v in versions.items()}
    return {"package-lock.json": json.dumps({"lockfileVersion": 3, "packages": packages})}


@pytest.fixture
def app(tmp_path, oncebitten, monkeypatch):
    return Evolving(tmp_path, oncebitten, monkeypatch)


@pytest.fixture
def scripted(app):
    """A lesson of day 0 about a script of ten lines, and about PyYAML."""
    app.commit(-5, {SCRIPT: lines(10), **pinned("5.4")})
    app.learn(0, FAILING, ERROR, FIX)
    return app


@pytest.fixture
def located(app):
    """A lesson of day 0 whose advice names a file."""
    app.commit(-5, {PLACED: lines(10)})
    app.learn(0, *MISPLACED, f"cat {PLACED}")
    assert app.pattern()["solution"] == "Use `deploy/app.yaml` in place of `conf/app.yaml`."
    return app


def test_a_lesson_whose_file_is_gone_is_demoted_and_comes_back_with_it(database, app):
    app.commit(-5, {SCRIPT: lines(10)})
    for day in (0, 1, 2):
        app.learn(day, FAILING, ERROR, FIX)
    assert app.sweep(4)["newly_stale"] == []

    app.commit(5, {SCRIPT: None})
    (stale,) = app.sweep(6)["newly_stale"]
    assert (stale["status"], stale["confidence"], stale["reason"]) == ("stale", 0.1, SCRIPT_GONE)
    again = app.sweep(6.5)
    assert (again["stale"], again["newly_stale"], again["revived"]) == (1, [], [])

    app.commit(7, {SCRIPT: lines(10)})
    (back,) = app.sweep(8)["revived"]
    # 0.4 * 3/10 + 0.2 * 0.8 + 0.2 * 1/5 + 0.2 * 1
    assert (back["status"], back["confidence"], back["reason"]) == ("active", 0.52, None)


def test_a_deletion_need_not_be_committed(scripted):
    scripted.write({SCRIPT: None})
    assert scripted.reason(3) == SCRIPT_GONE


def test_switching_the_branch_back_clears_the_finding(scripted):
    scripted.git(2, "switch", "--create", "trial")
    scripted.commit(2, pinned("6.0"))
    assert scripted.reason(3) == UPGRADED
    scripted.git(4, "switch", "main")
    assert scripted.reason(5) is None


def test_a_report_s_lesson_is_swept_from_within_its_project(app, oncebitten, tmp_path, monkeypatch):
    app.commit(-5, {SCRIPT: lines(10), **pinned("5.4")})
    report = tmp_path / "builder/outbox/COMP-1.md"
    report.parent.mkdir(parents=True)
    error = json.dumps([{"error": ERROR, "command": FAILING, "solution": FIX}])
    report.write_text(
        f"---\nproject: app\nfinished_at: {iso(0)}\nerrors_encountered: {error}\n---\n"
    )
    oncebitten("sync", report.parent, "--as-of", iso(0.5))
    app.commit(2, pinned("6.0"))
    assert app.sweep(3)["checkouts"][0]["skipped"] == "no checkout of it is known"
    monkeypatch.chdir(app.root)
    assert app.reason(3) == UPGRADED
    app.commit(4, {SCRIPT: None})
    assert app.reason(5) == "its advice names `tools/render.py`, which is gone"


def test_a_move_says_where_to(scripted):
    scripted.commit(2, {SCRIPT: None, "bin/render.py": lines(10)})
    assert scripted.reason(3) == "`tools/render.py` was moved to `bin/render.py`"


def test_advice_that_names_a_file_that_is_gone_is_silenced_whatever_matches(located, oncebitten):
    def hint():
        words = "explain", MISPLACED[0], "--error", MISPLACED[1], "--project", "app"
        return oncebitten.json(*words, "--as-of", iso(9))["hint"]

    assert PLACED in hint()
    located.commit(2, {PLACED: None})
    assert located.reason(3) == ADVICE_GONE
    located.learn(5, *MISPLACED)
    assert (located.reason(8), hint()) == (ADVICE_GONE, None)
    told = oncebitten("explain", MISPLACED[0], "--error", MISPLACED[1], "--project", "app").stdout
    assert "names a file that is gone" in told
    assert PLACED not in told
    located.commit(8, {PLACED: "other: 1\n"})
    assert located.reason(9) is None
    assert PLACED in hint()


def test_the_wrong_path_and_the_right_file_s_contents_are_no_evidence(app):
    app.commit(-5, {PLACED: lines(10), "conf/app.yaml": lines(3)})
    app.learn(0, *MISPLACED, f"cat {PLACED}")
    app.commit(2, {"conf/app.yaml": None, PLACED: lines(10, "other")})
    assert app.reason(3) is None


def test_a_file_that_was_never_seen_is_not_gone(app):
    app.commit(-5, {})
    app.learn(0, *MISPLACED, f"cat {PLACED}")
    assert app.reason(3) is None


def test_a_file_that_is_now_ignored_is_not_gone(located):
    located.commit(2, {PLACED: None, ".gitignore": "deploy/\n"})
    assert located.reason(3) is None


def test_a_file_outside_a_sparse_checkout_is_not_gone(located):
    git(located.root, "sparse-checkout", "set", "other")
    assert not (located.root / PLACED).exists()
    assert located.reason(3) is None


def test_a_correction_is_held_to_the_time_at_which_it_was_given(scripted, oncebitten):
    scripted.commit(0.5, {"old.sh": "old\n", "new.sh": "new\n"})
    scripted.commit(2, {"old.sh": None})
    advice = "Forget old.sh and run ./new.sh first."
    oncebitten("correct", scripted.pattern()["id"], "--correction", advice, "--as-of", iso(4))
    assert scripted.reason(5) is None
    scripted.commit(6, {"new.sh": None})
    assert scripted.reason(7) == "its advice names `new.sh`, which is gone"


@pytest.mark.parametrize(
    ("name", "reason"), [(SCRIPT, SCRIPT_GONE), ("build/render.py", None), ("tmp/render.py", None)]
)
def test_without_git_an_earlier_sweep_is_the_witness(database, app, name, reason):
    app.write({name: lines(3)})
    app.learn(0, f"python {name}", ERROR)
    assert app.reason(1) is None
    app.write({name: None})
    assert [app.reason(2), app.reason(3)] == [reason, reason]


def test_without_git_versions_are_held_against_the_first_sweep_after_the_match(database, app):
    app.write(pinned("5.4"))
    app.learn(0, FAILING, ERROR, FIX)
    assert app.reason(1) is None
    app.write(pinned("6.0"))
    assert [app.reason(2), app.reason(3)] == [UPGRADED, UPGRADED]
    app.learn(4, FAILING, ERROR, FIX)
    assert [app.reason(6), app.reason(7)] == [None, None]


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        (pinned("6.0"), UPGRADED),
        (pinned("5.3"), None),
        (pinned("5.4.0"), None),
        ({"requirements.txt": "PyYAML==5.4\nclick==9.0\n"}, None),
        ({"requirements.txt": "click==8.0\n"}, None),
    ],
)
def test_only_a_higher_version_of_the_lesson_s_package_counts(scripted, files, reason):
    scripted.commit(2, files)
    assert scripted.reason(3) == reason


@pytest.mark.parametrize(("day", "reason"), [(0.04, None), (0.045, UPGRADED)])
def test_an_upgrade_within_an_hour_is_the_same_piece_of_work(scripted, day, reason):
    scripted.commit(day, pinned("6.0"))
    assert scripted.reason(3) == reason


def test_an_upgrade_in_hand_is_not_yet_evidence(scripted):
    scripted.write(pinned("6.0"))
    assert scripted.reason(0.02) is None


@pytest.mark.parametrize("landing", ["merge", "rebase"])
def test_a_lesson_from_a_branch_outlives_that_branch_s_landing(scripted, landing, monkeypatch):
    scripted.git(0, "switch", "--create", "work")
    scripted.commit(0.02, {SCRIPT: lines(10, "other"), **pinned("6.0")})
    scripted.git(0, "switch", "main")
    scripted.commit(0.5, {"other.txt": "x"})
    if landing == "merge":
        scripted.git(5, "merge", "--no-edit", "work")
    else:
        scripted.git(5, "rebase", "main", "work")
    assert scripted.reason(6) is None
    scripted.commit(7, pinned("6.1"))
    assert scripted.reason(8).startswith("pyyaml was upgraded")


def test_the_lock_file_outranks_the_manifest(app):
    app.commit(-5, {"uv.lock": uv_lock("6.0"), "pyproject.toml": pyproject("5")})
    app.learn(0, FAILING, ERROR, FIX)
    app.commit(2, {"pyproject.toml": pyproject("6")})
    assert app.reason(3) is None
    app.commit(4, {"uv.lock": uv_lock("6.1")})
    assert app.reason(5) == "pyyaml was upgraded from 6.0 to 6.1 in `uv.lock`"


def test_an_ignored_lock_file_does_not_undo_what_git_shows(app):
    app.commit(-5, {".gitignore": "uv.lock\n", "pyproject.toml": pyproject("5")})
    app.learn(0, FAILING, ERROR, FIX)
    app.commit(2, {"uv.lock": uv_lock("6.0"), "pyproject.toml": pyproject("6")})
    reason = "pyyaml was upgraded from 5 to 6 in `pyproject.toml`"
    assert [app.reason(3), app.reason(4)] == [reason, reason]


def test_another_workspace_s_upgrade_is_no_evidence(app):
    app.commit(-5, {"packages/web/src/a.ts": "x\n", **npm_lock(web="3.0.0", api="3.0.0")})
    app.learn(0, "cd packages/web && npx tsc", NO_EXPORT)
    app.commit(2, npm_lock(web="3.0.0", api="4.0.0"))
    assert app.reason(3) is None
    app.commit(4, npm_lock(web="4.0.0", api="4.0.0"))
    assert app.reason(5) == "zod was upgraded from 3.0.0 to 4.0.0 in `package-lock.json`"


@pytest.mark.parametrize(
    ("command", "error", "name", "content", "package"),
    [
        (
            "cargo build",
            "error[E0432]: unresolved import `serde_json::Foo`",
            "Cargo.toml",
            '[dependencies]\nserde_json = "{}"\n',
            "serde-json",
        ),
        (
            "go build ./...",
            "main.go:4:2: no required module provides package github.com/a/cobra/doc; to add it:",
            "api/go.mod",
            "module api\n\nrequire github.com/a/cobra v{}\n",
            "github.com/a/cobra",
        ),
        (
            "npx tsc --old",
            "error TS5023: Unknown compiler option '--old'.",
            "package.json",
            '{{"devDependencies": {{"typescript": "^{}"}}}}',
            "typescript",
        ),
    ],
)
def test_each_ecosystem(app, command, error, name, content, package):
    app.commit(-5, {name: content.format("1.9.0")})
    app.learn(0, command, error)
    app.commit(2, {name: content.format("1.10.0")})
    assert app.reason(3) == f"{package} was upgraded from 1.9.0 to 1.10.0 in `{name}`"


def test_an_unreadable_lock_file_is_named_and_changes_nothing(app):
    app.commit(-5, {"uv.lock": uv_lock("5.4"), "pyproject.toml": pyproject("5")})
    app.learn(0, FAILING, ERROR, FIX)
    app.commit(2, {"uv.lock": "[[package", "pyproject.toml": pyproject("6")})
    done = app.sweep(3)
    assert done["stale"] == 0
    assert done["skipped"] == [{"path": f"{app.root}/uv.lock", "reason": "its syntax is broken"}]
    app.commit(4, {"uv.lock": uv_lock("6.0")})
    assert app.sweep(5)["stale"] == 1
    app.commit(6, {"uv.lock": "[[package"})
    assert app.sweep(7)["stale"] == 1


@pytest.mark.parametrize(
    ("day", "content", "reason"),
    [
        (
            2,
            lines(5) + lines(5, "new"),
            "`tools/render.py` was reworked: 5 of its 10 lines have changed",
        ),
        (2, lines(6) + lines(4, "new"), None),
        (2, lines(10) + lines(90, "new"), None),
        (2, lines(10).replace(" = ", "=").replace("\n", "\r\n"), None),
        (0.02, lines(10, "fixed"), None),
    ],
)
def test_reworked_is_half_of_the_lines_after_the_fix(scripted, day, content, reason):
    scripted.commit(day, {SCRIPT: content})
    assert scripted.reason(3) == reason


def test_a_match_revives_and_old_evidence_is_not_used_again(database, scripted):
    scripted.commit(2, {SCRIPT: lines(10, "new"), **pinned("6.0")})
    assert UPGRADED in scripted.reason(3)
    scripted.learn(4, FAILING, ERROR, FIX)
    assert len(scripted.sweep(4.5)["revived"]) == 1
    assert scripted.reason(8) is None
    scripted.commit(9, pinned("7.0"))
    assert scripted.reason(10) == "pyyaml was upgraded from 6.0 to 7.0 in `requirements.txt`"


def test_nor_is_old_evidence_that_was_committed_late(scripted):
    scripted.write(pinned("6.0"))
    assert scripted.reason(3) == UPGRADED
    scripted.learn(4, FAILING, ERROR, FIX)
    assert [scripted.reason(4.5), scripted.reason(6)] == [None, None]
    scripted.commit(7, {})
    assert scripted.reason(8) is None


def test_as_of_reads_the_checkout_as_it_was(scripted):
    scripted.commit(5, pinned("6.0"))
    scripted.commit(10, {SCRIPT: None, **pinned("7.0")})
    scripted.commit(15, {SCRIPT: lines(10)})
    assert scripted.reason(4) is None
    assert scripted.reason(6) == UPGRADED
    assert scripted.reason(11).startswith(f"{SCRIPT_GONE}; pyyaml was upgraded from 5.4 to 7.0")


@pytest.mark.parametrize("place", ["tools", ".claude/worktrees/fix/tools", "../side/tools"])
def test_a_lesson_from_a_subfolder_or_worktree(app, place):
    app.commit(-5, {SCRIPT: lines(10), "render.py": "another\n", ".gitignore": ".claude\n"})
    if "/" in place:
        app.git(0, "worktree", "add", os.path.dirname(place))
    app.learn(0, "python render.py", ERROR, cwd=os.path.normpath(app.root / place))
    app.commit(2, {SCRIPT: None, "render.py": None})
    assert app.reason(3) == SCRIPT_GONE


def emptied(root):
    for one in root.iterdir():
        if one.name != ".git":
            shutil.rmtree(one) if one.is_dir() else one.unlink()


def damaged(root):
    (root / ".git/config").write_text("[broken")


@pytest.mark.parametrize(
    ("spoil", "why"),
    [
        (shutil.rmtree, "the checkout is not there"),
        (emptied, "the checkout is empty"),
        (lambda root: shutil.rmtree(root / ".git"), "the folder is now another project"),
        (damaged, "`git rev-list` fails there; `git status` may say why"),
    ],
)
@pytest.mark.parametrize("was_stale", [False, True])
def test_a_checkout_that_says_nothing_changes_nothing(scripted, spoil, why, was_stale):
    scripted.commit(2, {SCRIPT: None})
    if was_stale:
        scripted.sweep(3)
    spoil(scripted.root)
    done = scripted.sweep(4)
    assert done["checkouts"] == [{"project": "app", "root": str(scripted.root), "skipped": why}]
    assert done["stale"] == was_stale


def test_another_repository_in_the_same_folder_is_no_evidence(app):
    app.commit(-5, {SCRIPT: lines(10)})
    app.git(0, "remote", "add", "origin", "https://example.invalid/a/app")
    app.learn(0, FAILING, ERROR, FIX)
    app.commit(2, {SCRIPT: None})
    app.git(2, "remote", "set-url", "origin", "https://example.invalid/b/other")
    assert app.reason(3) is None


def test_a_checkout_that_has_moved_is_found_from_the_working_directory(app, monkeypatch):
    app.commit(-5, {SCRIPT: lines(10)})
    app.git(0, "remote", "add", "origin", "https://example.invalid/a/app")
    app.learn(0, FAILING, ERROR, FIX)
    app.commit(2, {SCRIPT: None})
    monkeypatch.chdir(app.root.rename(app.root.with_name("moved")))
    assert app.reason(3) == SCRIPT_GONE


@pytest.mark.parametrize("was_stale", [False, True])
def test_a_shallow_clone_neither_finds_nor_clears(scripted, was_stale):
    scripted.commit(2, pinned("6.0"))
    if was_stale:
        scripted.sweep(3)
    whole = scripted.root.rename(scripted.root.with_name("whole"))
    git(whole.parent, "clone", "--depth=1", whole.as_uri(), scripted.root)
    git(scripted.root, "remote", "remove", "origin")
    assert [scripted.sweep(day)["stale"] for day in (4, 5)] == [was_stale, was_stale]


def test_what_a_baseline_found_it_can_clear(app):
    app.commit(1.5, pinned("5.4"))
    app.learn(0, FAILING, ERROR, FIX)
    assert app.reason(2) is None
    app.commit(3, pinned("6.0"))
    assert app.reason(4) == UPGRADED
    app.commit(5, pinned("5.4"))
    assert app.reason(6) is None


def test_without_the_git_program_a_repository_is_no_evidence(scripted, monkeypatch, tmp_path):
    scripted.commit(2, {SCRIPT: None})
    monkeypatch.setenv("PATH", str(tmp_path))
    done = scripted.sweep(3)
    assert done["stale"] == 0
    assert done["checkouts"][0]["skipped"].startswith("git can't be run")


def test_no_program_of_the_repository_s_is_run_and_nothing_in_it_changes(scripted, tmp_path):
    scripted.commit(2, {SCRIPT: lines(10, "new"), ".gitattributes": "* diff=x filter=x\n"})
    program = tmp_path / "program"
    program.write_text(f"#!/bin/sh\ntouch {tmp_path}/ran\n")
    program.chmod(0o755)
    for name in ("core.fsmonitor", "core.pager", "diff.external", "diff.x.textconv", "gpg.program"):
        git(scripted.root, "config", name, program)
    for name in ("filter.x.clean", "filter.x.smudge"):
        git(scripted.root, "config", name, program)
    scripted.write({"requirements.txt": None})

    def state():
        return {path: path.stat().st_mtime_ns for path in scripted.root.rglob("*")}

    before = state()
    assert "reworked" in scripted.reason(3)
    assert (state(), (tmp_path / "ran").exists()) == (before, False)


def test_many_patterns_take_few_calls_to_git_and_hold_no_lock(
    app, oncebitten, tmp_path, monkeypatch
):
    names = [first + second for first in "abcdefgh" for second in "abcde"]
    app.commit(-5, {f"{name}.py": lines(10, name) for name in names} | pinned("5.4"))
    sessions = [
        stories.session(at / 10, str(app.root)).bash(
            f"python {name}.py", f"ImportError: cannot import name 'x{name}' from 'yaml'", 1
        )
        for at, name in enumerate(names)
    ]
    oncebitten("learn", stories.write_history(tmp_path / "h", *sessions), "--as-of", iso(4))
    for at, name in enumerate(names):
        app.commit(at / 10, {"README.md": name})
    app.commit(6, dict.fromkeys((f"{name}.py" for name in names[:20]), None) | pinned("6.0"))
    app.commit(7, {f"{name}.py": "new\n" for name in names[20:]})
    calls, run = [], subprocess.run

    def counted(words, **options):
        calls.append(words)
        with closing(Database(lock_wait_s=0)) as other, other.write():
            return run(words, **options)

    monkeypatch.setattr(subprocess, "run", counted)
    reasons = [one["reason"] for one in app.sweep(8)["newly_stale"]]
    tally = [sum(word in one for one in reasons) for word in ("gone", "reworked", "upgraded")]
    assert tally == [20, 20, 40]
    assert len(calls) <= 8


def test_a_reason_is_redacted(scripted, home):
    (home / ".oncebitten/config.toml").write_text(
        '[learnings.redaction]\ncustom_patterns = ["falcon[0-9]+"]\n'
    )
    scripted.commit(2, {SCRIPT: None, "falcon77/render.py": lines(10)})
    reason = scripted.reason(3)
    assert "was moved to" in reason
    assert "falcon77" not in reason


def test_a_dry_run_stores_nothing(database, scripted):
    scripted.commit(2, {SCRIPT: None})
    (would,) = scripted.sweep(3, "--dry-run")["newly_stale"]
    assert (would["reason"], scripted.pattern()["reason"]) == (SCRIPT_GONE, None)
    with database.read() as connection:
        assert jobs.last_run(connection, "sweep", START + 9 * DAY_S) is None
    assert len(scripted.sweep(3)["newly_stale"]) == 1
    scripted.commit(4, {SCRIPT: lines(10)})
    assert len(scripted.sweep(5, "--dry-run")["revived"]) == 1
    assert scripted.pattern()["reason"] == SCRIPT_GONE


def test_only_a_sweep_of_every_project_puts_off_the_weekly_one(database, scripted):
    scripted.commit(2, {SCRIPT: None})
    scripted.learn(1, FAILING, ERROR, cwd="/src/web")
    assert scripted.sweep(3, "--project", "web")["stale"] == 0
    assert scripted.sweep(4)["stale"] == 1
    assert scripted.sweep(5, "--project", "app")["patterns"] == 1
    with database.read() as connection:
        assert jobs.last_run(connection, "sweep", START + 3.5 * DAY_S) is None
        assert jobs.last_run(connection, "sweep", START + 9 * DAY_S) == START + 4 * DAY_S


def test_what_age_has_made_stale_is_reported_too(learned):
    done = learned.json("sweep", "--as-of", iso(62.5))
    assert {one["project"]: one["reason"] for one in done["newly_stale"]} == {
        "app": "nothing has matched it for over 60 days",
        "web": "its confidence is under 0.3, and it has not been seen for over 30 days",
    }


def test_the_report_gives_the_reason_and_not_the_silenced_advice(located, oncebitten):
    located.commit(2, {PLACED: None})
    assert oncebitten("sweep", "--as-of", iso(3)).stdout.splitlines() == [
        "1 pattern in 1 project: 1 stale",
        "",
        "Newly stale (1)",
        f"  {located.pattern()['id'][:8]}  app: {MISPLACED[1]}",
        f"       why  {ADVICE_GONE}",
    ]


def test_an_unknown_project_is_told_from_an_empty_store(oncebitten, home, history):
    assert "Nothing has been learned yet" in oncebitten("sweep").stdout
    assert not (home / ".oncebitten").exists()
    oncebitten("learn", history)
    assert "others are app, web." in oncebitten("sweep", "--project", "shop").stdout


@pytest.mark.parametrize("database", ["postgresql"], indirect=True)
def test_the_spec_s_staleness_query_runs_as_written(database, oncebitten, tmp_path):
    today = (time.time() - START) / DAY_S
    ages = {"old": 60.5, "recent": 59.5}
    sessions = [stories.fixed(today - age, f"/src/{name}") for name, age in ages.items()]
    oncebitten("learn", stories.write_history(tmp_path / "history", *sessions))
    oncebitten("sweep")
    (old,) = oncebitten.json("patterns", "--project", "old")
    query = """
        SELECT id, symptom, solution, confidence, last_matched_at,
        EXTRACT(DAYS FROM NOW() - last_matched_at) as days_since_match
        FROM knowledge_patterns
        WHERE confidence > 0 AND (
        last_matched_at < NOW() - INTERVAL '60 days'
        OR last_matched_at IS NULL
        )
        ORDER BY confidence DESC;
    """
    with database.read() as connection:
        (row,) = connection.execute(text(query))
    assert row[:4] == (old["id"], ERROR, "Run it as `uv run python`.", 0.1)
    assert row.days_since_match == 60
