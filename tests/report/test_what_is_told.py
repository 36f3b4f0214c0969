"""The page says of each error what the hook would say, wherever that comes from."""

import shutil

import pytest

from oncebitten.store import fleet_files
from oncebitten.store.snapshot_writer import in_one_table
from tests.support import stories
from tests.support.git import repository

NO_LEDGER = "ConnectionRefusedError: could not reach the ledger database"


@pytest.fixture
def learn(oncebitten, home):
    return lambda *sessions: oncebitten("learn", stories.write_history(home / "h", *sessions))


@pytest.fixture
def page(oncebitten, home, visit):
    def written(*words):
        oncebitten("report", "--output", home / "page.html", *words)
        return visit(home / "page.html")

    return written


@pytest.fixture
def app(home, monkeypatch):
    monkeypatch.chdir(root := repository(home / "app"))
    return root


def share(root, name, text):
    (root / ".oncebitten/lessons").mkdir(parents=True, exist_ok=True)
    (root / ".oncebitten/lessons" / name).write_text(text)


def test_a_fix_that_the_hook_would_not_give_is_not_shown(oncebitten, learn, page, app):
    # The hook gives no advice to change folder when the missing path is absolute.
    error = "FileNotFoundError: [Errno 2] No such file or directory: '/srv/conf/site.ini'"
    command = "python load.py /srv/conf/site.ini"
    sessions = [stories.session(day, str(app)) for day in (0, 1)]
    learn(*(one.bash(command, error, 1).bash(f"cd web && {command}", "ok") for one in sessions))
    (pattern,) = oncebitten.json("patterns")
    assert pattern["solution"] is None
    shown = page("--as-of", pattern["last_seen"])
    assert shown.locator("#lessons .row").count() == 0
    assert shown.locator("#unfixed .row").count() == 1
    assert "oncebitten share" not in shown.locator("main").text_content()


def test_a_fix_that_waits_for_approval_is_not_said_to_be_hinted(oncebitten, learn, app, home):
    learn(*(stories.fixed(day, str(app)) for day in (0, 1)))
    assert oncebitten.json("report")["lessons"]["costliest"][0]["is_hinted"]
    (home / ".oncebitten/config.toml").write_text("[sharing]\napproved_only = true\n")
    assert "agents get no hint of it" in oncebitten("patterns").stdout
    assert not oncebitten.json("report")["lessons"]["costliest"][0]["is_hinted"]


def test_an_error_that_a_shared_file_answers_is_not_said_to_lack_a_fix(
    oncebitten, learn, page, app
):
    learn(*(stories.session(day, str(app)).bash("make db", NO_LEDGER, 1) for day in (0, 1)))
    share(app, "db.toml", 'error = "ledger database"\nfix = "Start the <b>ledger</b> first."\n')
    waiting = page()
    assert "Give a fix" in waiting.locator("#next").inner_text()
    assert "Start the" not in waiting.content()
    oncebitten("trust", "--yes")
    trusted = page()
    assert "Give a fix" not in trusted.locator("#next").inner_text()
    assert "Start the <b>ledger</b> first." in trusted.locator("#unfixed .fix").inner_text()


def test_an_edited_shared_file_gives_the_fix_once_it_is_trusted(oncebitten, learn, page, app):
    learn(*(stories.fixed(day, str(app)) for day in (0, 1)))
    (pattern,) = oncebitten.json("patterns")
    oncebitten("share", pattern["id"], "--yes", "--as-of", pattern["last_seen"])
    (file,) = app.glob(".oncebitten/lessons/*.toml")
    file.write_text(file.read_text().replace("uv run", "poetry run"))
    oncebitten("trust", "--yes")
    assert page().locator("#lessons .fix code").first.inner_text() == "poetry run python"


@pytest.mark.parametrize("has_history", [False, True])
def test_a_new_clone_shows_its_shared_files(oncebitten, learn, page, app, has_history):
    if has_history:
        learn(stories.fixed(0, "/src/other"))
    share(app, "db.toml", 'error = "ledger database"\nfix = "Start the ledger first."\n')
    share(app, "npm.toml", 'pattern = "npm install*"\nsay = "Use pnpm."\n')
    waiting = page().locator("#shared")
    assert waiting.locator(".held code").text_content() == f"cd {app} && oncebitten trust"
    assert waiting.inner_text().count("not yet trusted") == 2
    assert "pnpm" not in waiting.page.content()
    oncebitten("trust", "--yes")
    said = page().locator("#shared").inner_text()
    assert "Start the ledger first." in said
    assert "Rule for npm install*: Use pnpm." in said
    assert page("--project", "other").locator("#shared").count() == 0


def test_the_guard_of_one_checkout_is_not_claimed_for_another(oncebitten, learn, page, app, home):
    roots = app, repository(home / "web")
    learn(*(stories.fixed(day, str(roots[day % 2])) for day in range(6)))
    oncebitten("install", "claude-code", "--local", "--guard", "--no-learn")
    shown = page("--all", "--as-of", oncebitten.json("patterns")[0]["last_seen"])
    for name, verb in (("app", "will"), ("web", "could")):
        shown.locator("[name=project]").select_option(label=name)
        assert shown.locator("li.guard:visible").inner_text() == f"Guard {verb} stop it"


def test_a_machines_lesson_names_the_project_that_needs_it_approved(oncebitten, learn, page, app):
    learn(
        *(
            stories.session(day, root)
            .bash("grep -r x --include=*.py .", "zsh: no matches found: --include=*.py", 1)
            .bash("grep -r x --include='*.py' .", "a.py:x")
            for day, root in enumerate((str(app), "/src/web", "/src/web"))
        )
    )
    (app / ".oncebitten").mkdir()
    (app / ".oncebitten/config.toml").write_text("[sharing]\napproved_only = true\n")
    oncebitten("trust", "--yes")
    assert page("--all").locator(".marks .warn").inner_text() == "Not told until approved in app"


def test_review_is_the_next_step_only_if_it_has_something_to_ask(oncebitten, learn, page, app):
    conflict = "CONFLICT (content): Merge conflict in src/run.rs"
    session = stories.session(0, str(app)).bash("git pull --rebase origin main", conflict, 1)
    learn(session.bash("git reset --hard origin/main", "HEAD is now at 1a2b3c4"))
    assert oncebitten.json("review", "--withheld") == []
    shown = page()
    assert "oncebitten approve" in shown.locator("#withheld").inner_text()
    assert "review" not in shown.locator("#next").text_content()


def test_a_withdrawn_fix_comes_back_by_the_pages_command(oncebitten, learn, page, app):
    learn(stories.fixed(0, str(app)))
    oncebitten("invalidate", oncebitten.json("patterns")[0]["id"])
    oncebitten(*page().locator("#withheld .held code").text_content().split()[1:])
    assert page().locator("#lessons .fix").count() == 1


def test_a_fleets_host_says_that_the_fleets_lessons_are_left_out(learn, page, home):
    learn(stories.fixed(0))
    assert page().locator("#fleet").count() == 0
    store = home / ".oncebitten"
    fleets = b"".join(in_one_table(str(store), "snapshot"))
    shutil.rmtree(store)
    store.mkdir()
    (store / fleet_files.SNAPSHOT).write_bytes(fleets)
    shown = page()
    assert shown.locator("h1").inner_text() == "Nothing has been learned on this machine yet."
    assert shown.locator("#fleet").is_visible()
