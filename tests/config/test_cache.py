import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import oncebitten
from oncebitten.core.errors import InputError
from tests.support.projects import BUN, CONFIG, SYNONYMS, TERM

LISTS = "[learnings]\nignore.commands = ['make*']\nredaction.custom_patterns = ['acme-\\d+']\n"
AS_THE_HOOK = """
import sys
sys.path.append(sys.argv[1])
from oncebitten.config import load
from oncebitten.core.regex import regex
settings = load(*sys.argv[2:])
assert settings.ignores("make all") and not settings.ignores("cmake")
assert regex(settings.custom_patterns[0]).search("id acme-12")[0] == "acme-12"
assert settings.terms
print(*sys.modules)
"""


def modules_loaded(project):
    """Without `site`, so an import of a third-party package fails."""
    words = [Path(oncebitten.__path__[0]).parent, project.root, project.home]
    output = subprocess.check_output([sys.executable, "-IS", "-c", AS_THE_HOOK, *words], text=True)
    return set(output.split())


def test_second_load_imports_nothing_heavy(own):
    own.commit()
    own.write(own.home / "config.toml", LISTS)
    own.write(TERM, SYNONYMS)
    heavy = {"re", "typing", "json", "tomllib", "subprocess"}
    assert modules_loaded(own) >= heavy
    assert not modules_loaded(own) & {*heavy, "dataclasses", "pathlib"}


def test_edit_that_keeps_the_size_and_the_time_is_seen(own):
    path = own.write(CONFIG, LISTS)
    before = path.stat()
    assert own.load().ignores("make")
    own.write(CONFIG, LISTS.replace("make", "bake"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert not own.load().ignores("make")


def test_files_that_come_and_go_are_seen(own):
    (own.root / ".oncebitten/kg/pages").mkdir()
    assert own.load().terms == ()
    path = own.write(".oncebitten/kg/pages/bun install.md", SYNONYMS)
    assert own.load().terms == (BUN,)
    path.unlink()
    assert own.load().terms == ()
    own.configure_globally(LISTS)
    assert own.load().ignores("make")


def test_broken_config_is_not_answered_from_the_cache(own):
    own.load()
    own.write(CONFIG, "[")
    with pytest.raises(InputError):
        own.load()


@pytest.mark.parametrize("damage", [lambda b: b[:80], lambda b: b.replace(b"acme", b"acne")])
def test_damaged_cache_is_rebuilt(own, damage):
    own.write(CONFIG, LISTS)
    expected = vars(own.load())
    [path] = (own.home / "cache").iterdir()
    path.write_bytes(damage(path.read_bytes()))
    assert vars(own.load()) == expected


def test_cache_that_cannot_be_written_is_no_error(own):
    shutil.rmtree(own.home / "cache", ignore_errors=True)
    own.write(own.home / "cache", "in the way")
    own.write(CONFIG, LISTS)
    assert own.load().ignores("make")


def test_nothing_is_written_while_capture_is_off(project):
    project.write(CONFIG, "learnings.enabled = false")
    assert not project.load().enabled
    assert not project.home.exists()
