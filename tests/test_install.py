"""Install the package as a user would, with only what it declares. Needs the package index."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
from uv import find_uv_bin

from oncebitten import __version__
from tests.support import stories
from tests.support.git import git, repository
from tests.support.installed import command_in, send, send_failure
from tests.support.rig import wait_for_learner, wait_until
from tests.support.shared import REPOSITORY
from tests.support.source import copy_source

#: Taken before HOME is replaced, so that uv finds its cache and the user's index.
INSTALLER_ENVIRONMENT = dict(os.environ)
UV, PIPX = [find_uv_bin(), "--quiet"], [sys.executable, "-m", "pipx"]
SKILL = (REPOSITORY / "skills/oncebitten/SKILL.md").read_bytes()
NEXT_VERSION = "99.0"


def run(*words, env=INSTALLER_ENVIRONMENT, status=0, **options):
    done = subprocess.run(list(map(str, words)), env=env, capture_output=True, text=True, **options)
    assert done.returncode == status, done.stdout + done.stderr
    return done


def built(source, *options):
    run(*UV, "build", "--python", sys.executable, "--clear", *options, cwd=source)
    (wheel,) = source.glob("dist/*.whl")
    return wheel


def next_release(source):
    file = source / "src/oncebitten/__init__.py"
    file.write_text(file.read_text().replace(__version__, NEXT_VERSION))
    return source


def another_python():
    """Of another minor version if there is one. tests/install/test_program.py needs none."""
    path = os.pathsep.join([str(REPOSITORY / ".tools/python-3.13/bin"), *os.get_exec_path()])
    minors = {11, 12, 13} - {sys.version_info.minor}
    found = filter(None, (shutil.which(f"python3.{minor}", path=path) for minor in sorted(minors)))
    working = (one for one in found if not subprocess.run([one, "-V"], capture_output=True).stderr)
    return next(working, sys.executable)


@pytest.fixture(scope="module")
def wheels(tmp_path_factory):
    """This version's, by way of the sdist, and the next one's."""
    first, second = (copy_source(tmp_path_factory.mktemp("source") / "it") for _ in range(2))
    return built(first), built(next_release(second), "--wheel")


@pytest.fixture
def installers(home):
    """Their environment. pipx's folder is where it is on macOS, with a space in its name."""
    return INSTALLER_ENVIRONMENT | {
        "UV_TOOL_DIR": str(home / "tools"),
        "UV_TOOL_BIN_DIR": str(home / ".local/bin"),
        "UV_CACHE_DIR": run(UV[0], "cache", "dir").stdout.strip(),
        "UV_PYTHON_DOWNLOADS": "never",
        "PIPX_HOME": str(home / "Library/Application Support/pipx"),
        "PIPX_BIN_DIR": str(home / ".local/bin"),
        "PIPX_MAN_DIR": str(home / "man"),
        "PIPX_COMPLETION_DIR": str(home / "completions"),
        "PIPX_DEFAULT_BACKEND": os.environ.get("PIPX_DEFAULT_BACKEND", "uv"),
        "PYTHONDONTWRITEBYTECODE": "",
    }


def as_user(home, *words, **environment):
    program = home / ".local/bin/oncebitten"
    env = {"HOME": str(home), "PATH": os.defpath}
    return run(
        program, *words, cwd=home, status=environment.pop("status", 0), env=env | environment
    )


@pytest.mark.parametrize("origin", ["wheel", "git"])
@pytest.mark.parametrize("tool", ["uv", "pipx"])
def test_the_hook_survives_an_upgrade(tmp_path, home, wheels, installers, tool, origin):
    """From git it is upgraded in place. From a wheel its environment is made again."""
    installer = [*UV, "tool"] if tool == "uv" else PIPX
    source = repository(copy_source(tmp_path / "source"))
    first = wheels[0] if origin == "wheel" else f"git+{source.as_uri()}"
    run(*installer, "install", first, "--python", sys.executable, env=installers)
    assert as_user(home, "install", "claude-code", "--skill").stderr == ""
    assert (home / ".claude/skills/oncebitten/SKILL.md").read_bytes() == SKILL
    command, store = command_in(home / ".claude/settings.json"), home / ".oncebitten"
    (old_bundle,) = store.glob("bin/bundle-*")

    if origin == "git":
        git(next_release(source), "commit", "--all", "--message=Release")
        run(*installer, "upgrade", "oncebitten", env=installers)
    else:
        run(*installer, "uninstall", "oncebitten", env=installers)
        run(*installer, "install", wheels[1], "--python", another_python(), env=installers)
    shutil.rmtree(source)

    assert send_failure(command, home).stderr == ""
    assert len(list(store.rglob("learning-*.md"))) == 1
    send(command, json.dumps({"hook_event_name": "Stop", "session_id": "s", "cwd": str(home)}))
    wait_for_learner(home)
    wait_until(lambda: not old_bundle.exists(), "a new launcher")
    (bundle,) = store.glob("bin/bundle-*")
    assert NEXT_VERSION.encode() in bundle.read_bytes()
    assert send_failure(command, tmp_path).stderr == ""
    assert len(list(store.rglob("learning-*.md"))) == 2


@pytest.mark.parametrize("tool", ["uv", "pipx"])
def test_a_temporary_copy_learns_and_says_how_to_install_for_good(
    tmp_path, home, wheels, installers, tool
):
    installers["HOME"] = str(home)
    runner = [*UV, "tool", "run", "--from"] if tool == "uv" else [*PIPX, "run", "--spec"]
    runner[-1:] = ["--python", sys.executable, runner[-1], wheels[0], "oncebitten"]
    history = stories.write_history(tmp_path / "history", stories.fixed())
    learned = run(*runner, "learn", history, "--json", env=installers, cwd=home)
    assert json.loads(learned.stdout)["fixes"] == 1
    advice = re.search("for good, run `(.+?)`", learned.stderr)[1]
    installer = "uv tool" if tool == "uv" else "pipx"
    assert advice == f"{installer} install {shlex.quote(str(wheels[0]))}"

    refused = run(*runner, "install", "claude-code", env=installers, cwd=home, status=1)
    assert advice in refused.stderr
    assert not (home / ".claude").exists()
    assert not (home / ".oncebitten/bin").exists()


def test_the_distributions_are_whole(tmp_path, home, wheels, installers):
    (sdist,) = wheels[0].parent.glob("*.tar.gz")
    with tarfile.open(sdist) as archive:
        (skill,) = (one for one in archive if Path(one.name).name == "SKILL.md")
        assert archive.extractfile(skill).read() == SKILL
    run(*UV, "tool", "install", wheels[0], "--python", sys.executable, env=installers)
    history = stories.write_history(tmp_path / "history", stories.fixed())
    learned = as_user(home, "learn", history, "--json")
    assert (json.loads(learned.stdout)["fixes"], learned.stderr) == (1, "")
    assert 'class="bar"' in as_user(home, "report", "--output", "-").stdout
    assert list(home.glob("tools/oncebitten/lib/*/site-packages/oncebitten/py.typed"))
    url = f"postgresql:///store?host={tmp_path}"
    refusal = as_user(home, "list", ONCEBITTEN_DATABASE_URL=url, status=2)
    assert f"`uv tool install --force '{wheels[0]}[fleet]'`" in refusal.stderr
