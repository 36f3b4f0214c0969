"""Install the package as a user would, with only what it declares. Needs the package index."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from uv import find_uv_bin

from tests.support import stories
from tests.support.git import repository
from tests.support.shared import REPOSITORY

#: Taken before HOME is replaced, so that uv finds its cache and the user's index.
INSTALLER_ENVIRONMENT = dict(os.environ)


def uv(folder, *words, python=sys.executable):
    command = [find_uv_bin(), "--quiet", *words, "--python", python]
    subprocess.run(command, cwd=folder, env=INSTALLER_ENVIRONMENT, check=True)


def wheel(source):
    uv(source, "build")  # by way of the sdist
    (built,) = source.glob("dist/*.whl")
    return built


def git_url(source):
    return f"git+{repository(source).as_uri()}"


@pytest.mark.parametrize("package", [wheel, git_url])
def test_installed_outside_the_checkout_it_learns(tmp_path, home, package):
    source = tmp_path / "source"
    shutil.copytree(REPOSITORY / "src", source / "src", ignore=shutil.ignore_patterns("*.pyc"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(REPOSITORY / name, source)
    uv(tmp_path, "venv", "an env")
    uv(tmp_path, "pip", "install", package(source), python=tmp_path / "an env/bin/python")
    shutil.rmtree(source)

    def run(*words, **environment):
        command = [tmp_path / "an env/bin/oncebitten", *words]
        environment["HOME"] = str(home)
        return subprocess.run(command, cwd=home, env=environment, capture_output=True, text=True)

    learned = run("learn", stories.write_history(tmp_path / "history", stories.fixed()), "--json")
    assert (learned.returncode, learned.stderr) == (0, "")
    assert json.loads(learned.stdout)["fixes"] == 1
    assert 'class="bar"' in run("report", "--output", "-").stdout
    assert list(tmp_path.glob("an env/lib/*/site-packages/oncebitten/py.typed"))
    refusal = run("list", ONCEBITTEN_DATABASE_URL=f"postgresql:///store?host={tmp_path}")
    assert "Install oncebitten[fleet]" in refusal.stderr
