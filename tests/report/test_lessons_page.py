"""The page on a store with a bit of everything, in a real browser, and its commands in a shell."""

import json
import os
import pty
import shutil
import subprocess
import sysconfig
import time

import pytest

from oncebitten.browse.json_shapes import iso
from oncebitten.clients.claude_code import settings as claude_code
from oncebitten.core.files import home_folder
from oncebitten.core.pattern import DAY_S
from oncebitten.hook import launcher
from oncebitten.report import survey
from tests.support import stories
from tests.support.command import TIMEOUT_S
from tests.support.git import repository
from tests.support.transcripts import START

LONG = "./deploy.sh " + " ".join(f"--with-part-{n}" for n in range(150)) + " --the-end"
NO_TOML = "ModuleNotFoundError: No module named 'toml'"


class Site:
    """Two checkouts named `api`, and one whose name needs quoting."""

    def __init__(self, oncebitten, home, visit):
        self.run, self.home, self._visit = oncebitten, home, visit
        self.first = repository(home / "my  work" / "api")
        self.second = repository(home / "bob's $HOME" / "api")
        self.shop = repository(home / 'the "old" shop\'s')
        (home / ".claude").mkdir()
        today = round((time.time() - START) / DAY_S)
        days = iter(today - 9 + n / 4 for n in range(30))
        sessions = []
        for root in (self.first, self.second, self.shop):
            for _ in range(3):
                one = stories.fixed(next(days), str(root))
                one.bash(stories.PUSH, stories.REJECTED, 1).bash(f"{stories.PUSH} --force", "done")
                sessions.append(one)
        for root in (self.first, self.second):
            one = stories.session(next(days), str(root))
            one.bash("grep -r x --include=*.py .", "zsh: no matches found: --include=*.py", 1)
            sessions.append(one.bash("grep -r x --include='*.py' .", "a.py:x"))
        for _ in range(2):
            one = stories.session(next(days), str(self.first)).bash("python b.py", NO_TOML, 1)
            one.bash("uv run python b.py", "done").bash(LONG, "KeyError: 'region'", 1)
            for _ in range(20):
                one.bash("./check.sh", "", 1)
            sessions.append(one)
        self.session_id = sessions[0].session_id
        oncebitten("learn", stories.write_history(home / "history", *sessions))

    def page(self, *words, inside=None, **options):
        with pytest.MonkeyPatch.context() as patch:
            patch.chdir(inside or self.home)
            self.found = self.run.json("report", "--output", self.home / "page.html", *words)
        return self._visit(self.home / "page.html", **options)

    def paste(self, command):
        """In a shell, in a folder that is no project, saying yes to whatever it asks."""
        keyboard, terminal = pty.openpty()
        os.write(keyboard, b"y\n" * 5)
        try:
            return subprocess.run(
                ["sh", "-c", command],
                cwd=self.home,
                stdin=terminal,
                capture_output=True,
                text=True,
                timeout=TIMEOUT_S,
            )
        finally:
            os.close(keyboard)
            os.close(terminal)

    def send(self, command, root, session, *, is_prompted=True):
        """What the installed hook replies before a call."""
        event = claude_code.before_event(command, str(root)) | {"session_id": session}
        prompt = event | {"hook_event_name": "UserPromptSubmit", "prompt": "Go on"}
        words = [launcher.path_in(home_folder()), "claude-code"]
        for one in [prompt] * is_prompted + [event]:
            reply = subprocess.check_output(
                words, input=json.dumps(one).encode(), timeout=TIMEOUT_S
            )
        return reply.decode()


@pytest.fixture
def programs(home, monkeypatch):
    """oncebitten, a shell and git are on the PATH, and no client is."""
    (home / "bin").mkdir()
    for name in ("sh", "git"):
        (home / "bin" / name).symlink_to(shutil.which(name))
    monkeypatch.setenv("PATH", f"{sysconfig.get_path('scripts')}{os.pathsep}{home / 'bin'}")


@pytest.fixture
def site(oncebitten, home, visit, programs):
    return Site(oncebitten, home, visit)


def open_all(page):
    page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
    for button in page.locator("button.more:visible").all()[::-1]:
        button.click()


def commands_on(page, within="body"):
    """Whatever looks like one, as selecting it by hand would copy it."""
    open_all(page)
    texts = page.locator(f"{within} code").evaluate_all(
        "all => all.map(one => (getSelection().selectAllChildren(one), `${getSelection()}`))"
    )
    return [one for one in texts if one.startswith(("oncebitten", "cd "))]


def lesson(page, text):
    row = page.locator("#lessons .row", has_text=text)
    row.locator("summary").click()
    return row


def test_two_projects_of_one_name_are_filtered_apart(site):
    page = site.page("--all")
    labels = page.locator("[name=project] option").all_text_contents()
    assert labels[1:] == [f"api ({site.second})", f"api ({site.first})", site.shop.name]
    for place, lessons, unfixed in ((1, 2, 0), (2, 2, 1), (3, 1, 0)):
        page.locator("[name=project]").select_option(index=place)
        assert page.locator("#lessons .row:visible").count() == lessons
        assert page.locator("#unfixed .row:visible").count() == unfixed
        assert page.locator("#withheld .row:visible").count() == 1


def test_every_command_runs_as_pasted_or_is_refused_until_filled_in(site, monkeypatch):
    monkeypatch.setitem(survey._MAX_ROWS, "withheld", 2)
    folder = site.second / ".oncebitten" / "lessons"
    folder.mkdir(parents=True)
    (folder / "theirs.toml").write_text('fix = "Use the staging cluster."\n')
    for pattern in site.run.json("patterns", "--project", site.shop):
        site.run("invalidate", pattern["id"])  # enough for an alert
    pages = [site.page("--all"), site.page("--project", "none")]
    pages += [site.page(inside=root) for root in (site.first, site.second, site.shop)]
    found = list(dict.fromkeys(one for page in pages for one in commands_on(page)))
    verbs = {one.partition("oncebitten ")[2].split()[0] for one in found}
    assert verbs >= {"approve", "correct", "doctor", "install", "learn", "patterns", "report"}
    assert verbs >= {"review", "share", "show", "suggest", "trust"}
    # `doctor` reports a fault until the hook is in.
    for command in sorted(found, key=lambda one: " install" not in one):
        done = site.paste(command)
        is_unfilled = command.endswith((" 'THE FIX'", " ID"))
        assert done.returncode == (2 if is_unfilled else 0), (command, done.stdout, done.stderr)
    assert site.run.json("stats", "--all")["corrections"] == 0
    assert len(list(site.first.glob(".oncebitten/lessons/*.toml"))) == 2
    filled = next(one for one in found if "THE FIX" in one).replace("THE FIX", "Name the region.")
    assert site.paste(filled).returncode == 0


def test_a_projects_commands_are_about_that_project_alone(site):
    for root in (site.first, site.second, site.shop):
        page = site.page(inside=root)
        (review,) = [one for one in commands_on(page, "#next") if " review " in one]
        (waiting,) = json.loads(site.paste(f"{review} --json").stdout)
        assert site.found["withheld"]["ids"][0] in json.dumps(waiting)


def test_a_filter_says_how_many_rows_it_could_not_search(site, monkeypatch):
    monkeypatch.setattr(survey, "_MAX_LESSONS", 2)
    page = site.page("--all")
    assert page.locator("#lessons .tally").inner_text() == "4"
    for text, matches in (("uv run", 2), ("zsh", 0)):
        page.get_by_role("searchbox").fill(text)
        tally = page.locator("#lessons .tally").inner_text()
        assert tally == f"{matches} of 2 on this page; 2 more not searched"
        assert "the first 2 of 4" in page.locator("#lessons .capped:visible").inner_text()
    assert page.locator("#withheld .tally").inner_text() == "0 of 3"


def test_every_repeat_of_patterns_can_be_found_and_every_failure_has_a_kind(site):
    page, patterns = site.page("--all"), site.run.json("patterns", "--all")
    costliest = max(patterns, key=lambda one: one["wasted_calls"])
    assert costliest["weak"]
    assert costliest["symptom"] in page.locator("#general").inner_text()
    for pattern in (one for one in patterns if one["occurrences"] > 1):
        page.get_by_role("searchbox").fill(pattern["id"][:8])
        assert pattern["symptom"] in page.locator(".row:visible").first.text_content()
    legend = page.locator(".legend")
    assert "other" not in legend.inner_text().lower()
    assert sum(map(int, legend.locator("b").all_inner_texts())) == site.found["failures"]


def test_a_projects_page_counts_only_its_own(site, monkeypatch):
    before = site.page(inside=site.second).locator(".lead").inner_text()
    (site.home / "notes").mkdir()
    monkeypatch.chdir(site.home / "notes")
    site.run("capture", "make", "--error", "KeyError: 'notes'", "--exit-code", "1")
    page = site.page(inside=site.second)
    assert page.locator(".lead").inner_text() == before
    assert sum(map(sum, site.found["timeline"]["failures"].values())) == site.found["failures"]
    assert (
        site.run.json("stats", "--project", site.second)["failures"] == site.found["failures"] + 1
    )
    assert "Left out: 1 capture" in page.locator("#counting").inner_text()
    row = lesson(page, "zsh")
    assert row.locator(".cost").inner_text() == "Met in 1 session"
    assert "Also met in 1 other project" in row.inner_text()


@pytest.mark.parametrize("options", [(), ("--local",)])
def test_the_next_step_follows_the_set_up(site, options, monkeypatch):
    def installs():
        page = site.page("--project", site.first)
        return [one for one in commands_on(page) if " install" in one]

    assert "oncebitten install" in installs()
    with monkeypatch.context() as patch:
        patch.chdir(site.first)
        site.run("install", "--no-learn", *options)
    (guard,) = set(installs())
    assert guard.endswith(" ".join(("install claude-code", *options, "--guard")))
    assert site.paste(f"{guard} --no-learn").returncode == 0
    assert installs() == []


def test_an_empty_page_asks_for_a_client_until_one_has_the_hook(oncebitten, home, visit, programs):
    oncebitten("report")
    assert "oncebitten install CLIENT" in commands_on(visit(home / "oncebitten-report.html"))
    oncebitten("install", "CLIENT", status=2)
    oncebitten("install", "codex", "--no-learn")
    oncebitten("report")
    page = visit(home / "oncebitten-report.html")
    assert commands_on(page) == ["oncebitten learn", "oncebitten report"]


def test_nothing_covers_a_section_or_runs_off_the_side_at_any_width(site):
    page = site.page("--all")
    open_all(page)
    for width in (320, 375, 580, 600, 700, 770, 930, 1200):
        page.set_viewport_size({"width": width, "height": 600})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        for name in ("lessons", "unfixed", "withheld"):
            page.locator(f"nav a[href='#{name}']").click()
            assert page.locator(f"#{name} h2").evaluate(
                """heading => {
                  const { x, y } = heading.getBoundingClientRect();
                  return document.elementFromPoint(x + 5, y + 5) === heading;
                }"""
            )


@pytest.mark.parametrize("width", [375, 1200])
def test_a_long_command_is_whole_once_its_row_is_opened(site, width):
    page = site.page("--all", viewport={"width": width, "height": 800})
    row = page.locator("#unfixed .row", has_text="region")
    is_cut = "one => one.scrollWidth > one.clientWidth || one.scrollHeight > one.clientHeight + 1"
    assert row.locator(".failed bdi").evaluate(is_cut)
    row.locator("summary").click()
    assert not row.locator(".failed bdi").evaluate(is_cut)
    assert row.locator(".failed bdi").inner_text() == LONG


def test_a_lesson_is_one_row_with_its_episode_its_scope_and_its_cure(site):
    page = site.page("--all")
    assert page.locator("#lessons .row").count() == 4
    assert "--force" not in page.content()
    own, machines = lesson(page, "'toml'"), lesson(page, "zsh")
    assert own.locator(".errors .symptom").all_inner_texts() == [stories.ERROR, NO_TOML]
    assert own.locator(".ran bdi").all_inner_texts() == [stories.FAILING, stories.FIX]
    assert own.locator(".scope").inner_text() == "About the project"
    assert machines.locator(".scope").inner_text() == "About your machine"
    assert not machines.locator("dd.sharing code").count()
    cures = {one["id"]: one for one in site.run.json("suggest", "--all")}
    for row in (own, machines):
        cure = cures[row.get_attribute("data-id")]
        assert row.locator(".snippet code").inner_text() == cure["cure"]
        assert cure["target"] in row.locator(".cure").inner_text()
        assert row.locator(".cost b").inner_text() == str(cure["wasted_calls"])


def test_a_lesson_says_whether_it_is_shared(site):
    def row(root=site.second):
        return lesson(site.page(inside=root), "'yaml'")

    assert row().locator("li.sharing").inner_text() == "Not shared"
    site.paste(row().locator("dd.sharing code").text_content())
    (file,) = site.second.glob(".oncebitten/lessons/*.toml")
    assert row().locator("li.sharing").inner_text() == "Shared"
    assert row().locator("dd.sharing").inner_text() == f"In .oncebitten/lessons/{file.name}."
    assert row(site.shop).locator("li.sharing").inner_text() == "Not shared"
    file.write_text(file.read_text().replace("uv run", "mallory"))
    edited = row()
    assert edited.locator("li.sharing").inner_text() == "Shared, not yet trusted"
    assert "another fix" in edited.locator("dd.sharing").inner_text()
    assert "mallory" not in edited.page.content()


def test_the_guards_real_stops_are_counted_by_lesson_rule_and_project(site):
    row = lesson(site.page(inside=site.first), "'yaml'")
    assert row.locator("li.guard").inner_text() == "Guard could stop it"
    site.run("install", "--guard", "--no-learn")
    site.run("rule", "add", "npm install*", "--say", "Use pnpm.", "--project", site.first)
    # The store knows the project of the first session, and the hook saw the second start.
    assert "stopped" in site.send(stories.FAILING, site.first, site.session_id, is_prompted=False)
    assert "stopped" in site.send(stories.FAILING, site.first, "two")
    assert not site.send(stories.FAILING, site.first, "two")
    assert "stopped" in site.send("npm install", site.first, "two")
    page = site.page(inside=site.first)
    assert lesson(page, "'yaml'").locator("li.guard").inner_text() == "Guard stopped it 2 times"
    assert page.locator("#guard .stops b").inner_text() == "3 stops"
    assert page.locator("#guard tbody td").all_inner_texts() == ["1"]
    row = lesson(site.page(inside=site.second), "'yaml'")
    assert row.locator("li.guard").inner_text() == "Guard will stop it"
    assert site.found["stops"]["total"] == 0
    site.page("--all")
    assert sorted(one["stops"] for one in site.found["lessons"]["costliest"]) == [0, 0, 0, 2]
    site.page("--all", "--as-of", iso(time.time() + 100 * DAY_S))
    assert site.found["stops"]["total"] == 0
    assert not any(one["would_stop"] for one in site.found["lessons"]["costliest"])
