"""The image is not built. Its install steps are run in a folder, which needs the package index."""

import json
import os
import shlex
import shutil
import sys
from pathlib import Path

from uv import find_uv_bin

from tests.support import server
from tests.support.deployment import dockerfile_stages, run
from tests.support.reports import SOLVED, report
from tests.support.shared import REPOSITORY

#: Taken before HOME is replaced, so that uv finds its cache and the user's index.
INSTALLER_ENVIRONMENT = dict(os.environ)


def test_it_runs_as_a_numbered_user_whom_kubernetes_can_tell_from_root():
    assert dict(dockerfile_stages()[-1])["USER"] == "10001:10001"


def test_the_build_is_sent_only_what_it_copies():
    lines = (REPOSITORY / ".dockerignore").read_text().splitlines()
    copies = [rest.split()[:-1] for keyword, rest in dockerfile_stages()[0] if keyword == "COPY"]
    assert "*" in lines
    assert {line[1:] for line in lines if line.startswith("!")} == set().union(*copies)


def test_what_its_steps_install_serves_without_the_source(
    tmp_path, monkeypatch, postgresql_server, redis_server
):
    installed = install(tmp_path / "source", tmp_path / "installed")
    shutil.rmtree(tmp_path / "source")
    assert not (installed / "bin/pytest").exists()
    command = json.loads(dict(dockerfile_stages()[-1])["CMD"])
    assert command[:2] == ["oncebitten", "serve"]
    monkeypatch.setattr(server, "PROGRAM", [installed / "bin" / command[0]])
    monkeypatch.setenv("ONCEBITTEN_DATABASE_URL", postgresql_server.new_database_url())
    with server.private_server() as serving:
        assert serving.send(("COMP-1.md", "builder", report(SOLVED))).json()["ingested"] == 1
        assert "oncebitten_redis_up 1" in serving.client.get("/metrics").text


def install(source: Path, installed: Path) -> Path:
    source.mkdir()
    environment = INSTALLER_ENVIRONMENT | {"UV_PYTHON": sys.executable}
    for keyword, rest in dockerfile_stages()[0]:
        words = shlex.split(rest)
        if keyword == "ENV":
            environment |= dict(word.split("=") for word in words)
            environment["UV_PROJECT_ENVIRONMENT"] = str(installed)
        elif keyword == "COPY":
            for name in words[:-1]:
                copy = shutil.copytree if (REPOSITORY / name).is_dir() else shutil.copy
                copy(REPOSITORY / name, source / words[-1])
        elif keyword == "RUN" and words[0] == "uv":
            run(find_uv_bin(), *words[1:], cwd=source, env=environment)
    return installed
