import json
import shutil
from contextlib import closing

import pytest

from oncebitten.lessons.publish.files import file_names, republish
from oncebitten.lessons.publish.marked_files import BEGIN, END
from oncebitten.lessons.synthesis import synthesize
from oncebitten.store.database import Database
from tests.support import stories
from tests.support.command import finish
from tests.support.projects import CONFIG
from tests.support.publishing import AGENTS, WIKI, Site, as_of

ONLY_PROJECT = "[publishing]\nwiki_dir = false\nagent_file = ''\n"


@pytest.fixture
def cloned(oncebitten, tmp_path, home):
    """With a validated pattern. `init` has not run."""
    return Site(tmp_path / "shop", home).validate()


@pytest.fixture
def site(cloned):
    cloned.init()
    return cloned


def republished(day=1):
    with closing(Database()) as database:
        now = stories.START + day * 86400
        synthesize(database, now)
        return republish(database)


@pytest.mark.parametrize("is_trusted", [False, True])
def test_folder_that_came_with_a_clone_is_not_init(cloned, is_trusted):
    cloned.write(CONFIG, "[publishing]\nproject_file = 'NOTES.md'\n")
    if is_trusted:
        cloned.trust()
    cloned.cycle()
    assert cloned.files() == {}
    assert (cloned.home / "published/shop/NOTES.md").stat().st_mode & 0o777 == 0o600


def test_files_move_from_home_once_init_has_run(cloned):
    cloned.cycle()
    cloned.init()
    cloned.cycle()
    assert len(cloned.files()) == 3
    assert not (cloned.home / "published").exists()


def test_checkout_that_is_gone_or_cloned_anew_is_not_written_to(site):
    shutil.rmtree(site.root / ".oncebitten")
    site.cycle()
    assert site.files() == {}
    shutil.rmtree(site.root)
    assert site.cycle()["warnings"] == []
    assert not site.root.exists()


def test_every_initialised_clone_gets_the_same_bytes(site, tmp_path, home):
    second = Site(tmp_path / "second", home)
    second.init()
    site.cycle()
    assert second.files() == site.files() != {}


def test_another_store_and_another_hour_give_the_same_files(site, tmp_path, monkeypatch):
    site.cycle()
    before = site.files()
    monkeypatch.setenv("ONCEBITTEN_HOME", str(tmp_path / "other-home"))
    site.run("capture", "make", "--error", "no rule", "--exit-code", 2, "--project", "first")
    site.run("patterns", "--all")
    site._sessions = 0
    site.validate().init()
    # A recency of 0.8 makes it 0.80, which is still validated.
    assert {file["change"] for file in site.cycle(day=3)["files"]} == {"unchanged"}
    assert site.files() == before


def test_no_local_path_is_published(oncebitten, tmp_path, home):
    def story(day, cwd):
        error = f"Error: ENOENT: no such file or directory, open '{cwd}/dist/app.js'"
        return stories.session(day, cwd).bash("node a.js", error, 1).bash("npx node a.js", "ok")

    site = Site(tmp_path / "shop", home).learn(10, story)
    site.init()
    site.cycle()
    assert "open './dist/app.js'" in site.page().read_text()
    assert not [text for text in site.files().values() if bytes(tmp_path) in text]


def test_pattern_of_redaction_that_was_added_later_holds(site):
    site.write(CONFIG, "[learnings.redaction]\ncustom_patterns = ['yaml']\n")
    site.cycle()
    assert [b"yaml" in text for text in site.files().values()] == [False] * 3


def test_fix_that_waits_for_approval_is_not_published(oncebitten, tmp_path, home):
    site = Site(tmp_path / "shop", home).learn(10, stories.forced)
    site.init()
    site.cycle()
    (page,) = site.files().values()
    assert b"waits for a person's approval" in page
    assert b"--force" not in page


def test_stale_page_says_so_and_advises_again_when_revived(site):
    site.write("LEARNINGS.md", "# Ours\r\n")
    site.cycle()
    site.cycle(day=62)
    page = site.page().read_text()
    assert "is stale, and is no longer advised.** Reason: " in page
    assert "uv run" not in page
    assert site.files().keys() == {"LEARNINGS.md", f"{WIKI}/{site.page().name}"}
    assert site.files()["LEARNINGS.md"] == b"# Ours\r\n"
    site.learn(1, day=64).cycle(day=65)
    assert [b"uv run" in text for text in site.files().values()] == [True] * 3


def test_invalid_page_says_so(site):
    site.cycle()
    site.run("invalidate", site.pattern()["id"], *as_of(1))
    assert republished() == []
    (page,) = site.files().values()
    assert b"was marked invalid" in page
    assert b"uv run" not in page


@pytest.mark.parametrize("notes", ["", "Our notes.\n"])
def test_forgotten_pattern_leaves_only_what_people_wrote(site, notes):
    site.cycle()
    page = site.page()
    page.write_text(page.read_text() + notes)
    site.run("forget", site.pattern()["id"], *as_of(1))
    republished()
    assert list(site.files().values()) == ([notes.encode()] if notes else [])


def test_republish_creates_nothing(site, home):
    assert (republished(), site.files()) == ([], {})
    site.cycle()
    (site.root / "LEARNINGS.md").unlink()
    site.learn(1, agent="tester")
    republished()
    assert site.files().keys() == {f"{AGENTS}/builder/LEARNINGS.md", f"{WIKI}/{site.page().name}"}
    assert "`builder`, `tester`" in site.page().read_text()


def test_blocks_from_a_teammates_store_outlive_a_store_that_knows_less(site, tmp_path, monkeypatch):
    site.cycle()
    theirs = site.files()
    monkeypatch.setenv("ONCEBITTEN_HOME", str(tmp_path / "my-home"))
    shutil.rmtree(tmp_path / "history-shop")
    site.learn(1).init()
    assert site.cycle(day=70)["patterns"]["stale"] == 1
    assert site.files() == theirs


def test_page_is_retired_even_if_the_notes_are_damaged(site):
    site.cycle()
    for notes in site.home.glob("cycles/*.json"):
        notes.write_text(json.dumps({"a": 1}))
    site.cycle(day=62)
    assert "is stale" in site.page().read_text()


def test_damaged_file_is_left_with_a_warning_and_the_rest_are_written(site):
    path = site.write("LEARNINGS.md", f"mine\n{BEGIN}\nmine too\n")
    result = site.run("synthesize", *as_of(1))
    assert f"{path} was left alone: line 2: " in result.stderr
    assert (path.read_text(), len(site.files())) == (f"mine\n{BEGIN}\nmine too\n", 3)


@pytest.mark.parametrize(
    ("link", "target", "cause"),
    [
        ("LEARNINGS.md", "../outside/notes.md", "a link leads out"),
        ("LEARNINGS.md", "../outside/new.md", "a link leads out"),
        ("wiki", "../outside", "a link leads out"),
        ("wiki", ".git/hooks", "git's own files"),
        ("LEARNINGS.md", "Makefile", "not Markdown"),
        ("wiki", ".oncebitten/kg", "keeps its own files"),
        ("LEARNINGS.md", "LEARNINGS.md", "symbolic links"),
    ],
)
def test_link_that_leads_astray_is_not_followed(site, tmp_path, link, target, cause):
    notes, makefile = site.write("../outside/notes.md", "mine"), site.write("Makefile", "all:")
    (site.root / link).symlink_to(target)
    assert cause in site.cycle()["warnings"][0]
    assert (notes.read_text(), makefile.read_text()) == ("mine", "all:")
    places = tmp_path / "outside", site.root / ".git", site.root / ".oncebitten"
    assert [file.name for place in places for file in place.rglob("*.md")] == ["notes.md"]


def test_link_put_in_later_is_not_followed_to_take_a_block_out(site):
    site.cycle()
    block = f"{BEGIN}\nanother's\n{END}\n"
    outside = site.write("../outside.md", block)
    (site.root / "LEARNINGS.md").unlink()
    (site.root / "LEARNINGS.md").symlink_to(outside)
    assert "a link leads out" in site.cycle(day=62)["warnings"][0]
    assert outside.read_text() == block


@pytest.mark.parametrize("path", ["../outside.md", "{tmp}/outside.md", "a/../../outside.md"])
def test_path_outside_the_repository_waits_for_trust(site, tmp_path, path):
    site.write(CONFIG, f"{ONLY_PROJECT}project_file = '{path.format(tmp=tmp_path)}'\n")
    site.track(CONFIG)
    assert "publishing.project_file" in site.cycle()["warnings"][0]
    assert list(site.files()) == ["LEARNINGS.md"]
    assert not (tmp_path / "outside.md").exists()
    site.trust()
    assert site.cycle()["warnings"] == []
    assert site.files() == {}
    assert "uv run" in (tmp_path / "outside.md").read_text()


def test_git_is_never_written_into(site):
    site.write(CONFIG, f"{ONLY_PROJECT}project_file = '.GIT/notes.md'\n")
    assert "git's own files" in site.cycle()["warnings"][0]
    assert site.files() == {}


def test_global_path_does_not_lead_into_a_repository_without_init(cloned):
    cloned.configure_globally(f"{ONLY_PROJECT}project_file = '{cloned.root}/A.md'\n")
    assert "`oncebitten init` has not run" in cloned.cycle()["warnings"][0]
    assert cloned.files() == {}


def test_projects_share_a_wiki_by_name(cloned, tmp_path, home):
    Site(tmp_path / "web", home, "https://example.com/team/web.git").learn(9, day=0.001)
    cloned.configure_globally(f"{ONLY_PROJECT}project_file = '~/wiki/all.md'\n")
    assert "named twice" in cloned.cycle()["warnings"][0]
    cloned.configure_globally(f"{ONLY_PROJECT}project_file = '~/wiki/{{project}}.md'\n")
    assert cloned.cycle()["warnings"] == []
    assert sorted(file.name for file in (home / "wiki").iterdir()) == ["shop.md", "web.md"]


def test_turning_it_off_takes_the_blocks_out(site):
    site.cycle()
    site.write(CONFIG, "[publishing]\nenabled = false\n")
    assert {file["change"] for file in site.cycle()["files"]} == {"removed"}
    assert site.files() == {}


def test_mistake_in_a_projects_config_leaves_its_files(site):
    site.cycle()
    before = site.files()
    site.write(CONFIG, "[publishing\n")
    assert "the files of shop were left alone" in site.cycle(day=62)["warnings"][0]
    assert site.files() == before


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("project_file = 'Makefile'", "must name a Markdown file"),
        ("agent_file = 'LEARNINGS.md'", "must have {agent}"),
        ("wiki_dir = 'wiki/{agent}'", "only {project} in braces"),
        ("wiki_dir = '$WIKI/x'", "starts with a variable"),
        ("wiki_dir = true", "a path in quotes, or false"),
        ("max_lessons = 0", "from 1 up"),
    ],
)
def test_bad_value_is_named(oncebitten, home, line, cause):
    (home / ".oncebitten").mkdir()
    (home / ".oncebitten/config.toml").write_text(f"[publishing]\n{line}\n")
    assert cause in oncebitten("synthesize", status=2).stderr


def test_agents_name_is_no_path(site):
    site.learn(1, agent="../../../../../../x").cycle()
    folders = sorted(folder.name for folder in (site.root / AGENTS).iterdir())
    assert [name.partition("-")[0] for name in folders] == ["builder", "x"]


def test_names_become_distinct_file_names():
    names = ["qa", "QA", "a/b", "a b", "a-b", "..", "", ".git", "é" * 300, "Builder.2"]
    found = file_names({name: name for name in names})
    assert len({name.casefold() for name in found.values()}) == len(names)
    assert all("/" not in n and n[0] != "." and len(n.encode()) < 255 for n in found.values())
    assert (found["a-b"], found["Builder.2"]) == ("a-b", "Builder.2")


def test_cycles_at_once_leave_one_block_in_each_file(site):
    processes = [site.run.start("synthesize", "--json", *as_of(1)) for _ in range(3)]
    reports = [json.loads(finish(process)[0]) for process in processes]
    warnings = [report["warnings"] for report in reports]
    assert [] in warnings
    assert all("Another cycle is running" in one for some in warnings for one in some)
    assert sum(len(report["newly_validated"]) for report in reports) == 1
    assert [text.count(BEGIN.encode()) for text in site.files().values()] == [1] * 3


def test_forget_names_a_file_that_it_could_not_rewrite(site):
    site.cycle()
    site.page().chmod(0o444)
    assert "it is read-only" in site.run("forget", site.pattern()["id"], *as_of(1)).stderr
