"""A cycle words only the files that changed, and leaves what wording them all would."""

import os
import random
from pathlib import Path

import pytest

from oncebitten.core.files import home_folder
from oncebitten.lessons.publish import pages, seals
from tests.support import stories
from tests.support.publishing import AGENTS, WIKI, Site, as_of
from tests.support.stories import ERROR, FAILING, FIX

SETTINGS = (
    "",
    "[publishing]\nmax_lessons = 1\n",
    "[publishing]\nwiki_dir = 'pages'\n",
    "[learnings.redaction]\ncustom_patterns = ['render']\n",
    "[sharing]\napproved_only = true\n",
)


def missing(module):
    def story(*when):
        return stories.session(*when).bash(FAILING, ERROR.replace("yaml", module), 1).bash(FIX, "")

    return story


@pytest.fixture
def site(oncebitten, tmp_path, home):
    site = Site(tmp_path / "shop", home).validate().learn(10, missing("rich"), "tester")
    site.init()
    site.cycle(day=2)
    return site


@pytest.fixture
def worded(monkeypatch):
    """The kind of each file that is worded."""
    kinds = []

    def noting(name, word):
        return lambda *given: kinds.append(name) or word(*given)

    for name in ("page", "learnings"):
        monkeypatch.setattr(pages.Pages, name, noting(name, getattr(pages.Pages, name)))
    return kinds


def spoil(path):
    """In place, and keeping its size and its time."""
    before = path.stat()
    path.write_bytes(path.read_bytes().replace(b"evidence", b"EVIDENCE"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_only_the_files_that_show_a_changed_pattern_are_worded(site, worded):
    assert [file["change"] for file in site.cycle(day=2)["files"]] == ["unchanged"] * 5
    assert worded == []
    site.learn(1).cycle(day=2)
    assert sorted(worded) == ["learnings", "learnings", "page"]


@pytest.mark.parametrize("harm", [spoil, Path.unlink])
def test_a_file_that_was_edited_or_deleted_is_written_again(site, worded, harm):
    before = site.files()
    harm(site.root / AGENTS / "tester/LEARNINGS.md")
    site.cycle(day=2)
    assert (site.files(), worded) == (before, ["learnings"])


def test_a_new_version_words_every_file_again(site, monkeypatch):
    monkeypatch.setattr(pages, "_NOTICE", "Other words.")
    monkeypatch.setattr(seals.oncebitten, "__version__", "next")
    monkeypatch.setattr(seals, "_code", seals._code.__wrapped__)
    site.cycle(day=2)
    assert [b"Other words." in content for content in site.files().values()] == [True] * 5


@pytest.mark.parametrize("seed", range(3))
def test_cycles_step_by_step_leave_what_publishing_afresh_does(site, seed):
    draw, day, home = random.Random(seed), 2, Path(home_folder())

    def learn():
        story = draw.choice((stories.fixed, stories.failed, missing("rich"), missing("toml")))
        site.learn(draw.choice((1, 4)), story, f"agent-{draw.randrange(3)}", day - 2)

    def rule():
        said = draw.choice((["invalidate"], ["correct", "--correction", f"Ask desk {day}"]))
        site.run(*said, draw.choice(site.run.json("patterns", "--all"))["id"], *as_of(day))

    def harm():
        for name in draw.sample(sorted(site.files()), min(2, len(site.files()))):
            draw.choice((spoil, Path.unlink))(site.root / name)

    def configure():
        (home / "config.toml").write_text(draw.choice(SETTINGS))

    for _ in range(12):
        draw.choice((learn, learn, rule, harm, configure))()
        day += draw.choice((0, 0, 1, 20))
        site.cycle(day=day)
        step_by_step = site.files()
        (noted,) = home.glob("cycles/seals-*.json")
        kept = noted.read_bytes()
        noted.unlink()
        assert {file["change"] for file in site.cycle(day=day)["files"]} <= {"unchanged"}
        noted.write_bytes(kept)
    for name in step_by_step:
        (site.root / name).unlink()
    site.cycle(day=day)
    # Only a pattern that is validated gets a new page.
    assert site.files() == {
        name: content
        for name, content in step_by_step.items()
        if not name.startswith((WIKI, "pages")) or b"Status: validated" in content
    }
