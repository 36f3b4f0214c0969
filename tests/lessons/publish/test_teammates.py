"""Two stores publish to the same committed files, and each touches only what it wrote."""

import re
import shutil
from contextlib import contextmanager

import pytest

from tests.support import stories
from tests.support.projects import CONFIG
from tests.support.publishing import AGENTS, Site, as_of


def missing(module, fix=stories.FIX):
    def story(day, cwd):
        session = stories.session(day, cwd)
        session.bash(stories.FAILING, f"ModuleNotFoundError: No module named '{module}'", 1)
        return session.bash(fix, "done")

    return story


class Teammate:
    """A store and a clone of their own."""

    def __init__(self, folder, monkeypatch):
        self._home, self._monkeypatch = folder / "home", monkeypatch
        with self.at_work(is_ready=False):
            self.site = Site(folder / "shop", self._home)
            self.site.init()

    @contextmanager
    def at_work(self, is_ready=True):
        with self._monkeypatch.context() as patch:
            patch.setenv("ONCEBITTEN_HOME", str(self._home / ".oncebitten"))
            yield self.site if is_ready else None

    def learn(self, module, times=10, **options):
        with self.at_work() as site:
            site.learn(times, missing(module, **options), apart=0.03)
        return self

    def pull(self, files):
        for name in self.site.files():
            (self.site.root / name).unlink()
        for name, content in files.items():
            self.site.write(name, content)
        return self

    def publish(self, day=1):
        with self.at_work() as site:
            assert site.cycle(day=day)["warnings"] == []
        return self.site.files()

    def forget(self, module):
        with self.at_work() as site:
            patterns = site.run.json("patterns", "--all", *as_of(1))
            (pattern,) = (one for one in patterns if module in one["symptom"])
            site.run("forget", pattern["id"], *as_of(1))
        return self.site.files()


@pytest.fixture
def ana(oncebitten, tmp_path, monkeypatch):
    return Teammate(tmp_path / "ana", monkeypatch).learn("tomlkit")


@pytest.fixture
def bo(oncebitten, tmp_path, monkeypatch):
    return Teammate(tmp_path / "bo", monkeypatch).learn("tabulate")


def unsigned(files):
    """As release 0.1.0 wrote them."""
    signature = rb"(, |\n\nWritten by )store `\w+`\.?"
    return {name: re.sub(signature, b"", text) for name, text in files.items()}


def holders(files, module):
    return sum(module.encode() in content for content in files.values())


def test_each_adds_its_own_and_the_files_stay_as_they_pass_back_and_forth(ana, bo):
    both = bo.pull(ana.publish()).publish()
    assert (holders(both, "tomlkit"), holders(both, "tabulate")) == (3, 3)
    assert ana.pull(both).publish() == both == bo.publish()


def test_a_lesson_that_both_know_stands_once_whatever_their_counts(ana, bo):
    both = bo.learn("tomlkit", 12).pull(first := ana.publish()).publish()
    assert both["LEARNINGS.md"].count(b"tomlkit") == 1
    assert all(both[name] == first[name] for name in first if "patterns" in name)
    assert ana.pull(both).publish() == both


def test_another_fix_for_the_same_error_stands_beside_it(ana, bo):
    bo.learn("tomlkit", fix=f"poetry run {stories.FAILING}")
    both = bo.pull(ana.publish()).publish()
    assert both["LEARNINGS.md"].count(b"tomlkit") == 2
    assert ana.pull(both).publish() == both


@pytest.mark.parametrize("how", ["forget", "stale", "off"])
def test_a_store_takes_out_only_its_own(ana, bo, how):
    bo.learn("tomlkit").pull(first := ana.publish()).publish()
    if how == "forget":
        bo.forget("tomlkit")
        left = bo.forget("tabulate")
    else:
        bo.site.write(CONFIG, f"[publishing]\nenabled = {str(how == 'stale').lower()}\n")
        left = bo.publish(day=70)
    assert {name: left[name] for name in first} == first


def test_an_entry_of_its_own_that_git_brings_back_is_still_its_own(ana):
    old = ana.publish()
    ana.forget("tomlkit")
    assert "LEARNINGS.md" not in ana.learn("yaml", 1).pull(old).publish()


def test_a_file_with_other_line_ends_and_a_typed_entry_keeps_both(ana, bo):
    typed = ana.publish()["LEARNINGS.md"].replace(b"\n- ", b"\n- Ask Jo first.\n- ", 1)
    text = bo.pull({"LEARNINGS.md": typed.replace(b"\n", b"\r\n")}).publish()["LEARNINGS.md"]
    assert all(word in text for word in (b"- Ask Jo first.\r\n", b"tomlkit", b"tabulate"))
    assert text.count(b"\n") == text.count(b"\r\n")


def test_entries_without_a_signature_go_to_the_store_that_wrote_them(ana, bo):
    hers = unsigned(ana.publish())
    both = bo.pull(hers).publish()
    assert holders(both, "tomlkit") == 3
    left = ana.pull(unsigned(both)).forget("tomlkit")
    assert (holders(left, "tomlkit"), holders(left, "tabulate")) == (0, 3)
    assert f"{AGENTS}/builder/LEARNINGS.md" in left


def test_hosts_of_one_database_are_one_store(oncebitten, database, tmp_path, home):
    site = Site(tmp_path / "shop", home).validate()
    site.init()
    site.cycle()
    shutil.rmtree(site.home / "cycles")
    site.cycle(day=70)
    assert "LEARNINGS.md" not in site.files()


def test_a_note_below_an_entry_stays_with_it(ana):
    text = re.sub(rb"(store `\w+`)\n", rb"\1\n  - Ask Jo.\n", ana.publish()["LEARNINGS.md"])
    text = ana.pull({"LEARNINGS.md": text}).learn("tomlkit", 1).publish()["LEARNINGS.md"]
    assert (text.count(b"tomlkit"), text.count(b"Ask Jo."), b"11 sessions" in text) == (1, 1, True)
    assert "LEARNINGS.md" not in ana.forget("tomlkit")


def test_an_unsigned_entry_with_other_advice_is_a_teammates(ana, bo):
    bo.learn("tomlkit", 12, fix=f"poetry run {stories.FAILING}").publish()
    text = bo.pull(unsigned(ana.publish())).publish()["LEARNINGS.md"]
    assert text.count(b"tomlkit") == 2


def test_its_unsigned_entries_are_found_in_a_checkout_that_has_moved(ana):
    signed = ana.publish()
    shutil.rmtree(ana.site.home / "cycles")
    assert ana.pull(unsigned(signed)).publish() == signed


def test_redaction_reaches_an_unsigned_entry_whose_fingerprint_it_changes(ana):
    ana.pull(unsigned(ana.publish()))
    with ana.at_work() as site:
        site.write(CONFIG, "[learnings.redaction]\ncustom_patterns = ['tomlkit']\n")
        site.run("redact", "--stored", *as_of(1))
    assert holders(ana.publish(), "tomlkit") == 0
