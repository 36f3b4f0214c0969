"""Every `oncebitten` that a container or a comment of compose.yaml runs is accepted."""

import json
import os
import re
import shlex
import subprocess
import sysconfig
import time

import click
import pytest

from tests.support.command import parsed
from tests.support.deployment import DEPLOY, dockerfile_stages, pods, services
from tests.support.watching import fill, spend

_IN_SHELL = r"(?:^|[` /])oncebitten ([a-z][^`;|<>)\n]*)"


def parse(words):
    return parsed(list(words)).split()[-1]


def ours_in(command):
    if command[0] == "oncebitten":
        return [command[1:]]
    return list(map(shlex.split, re.findall(_IN_SHELL, command[-1])))


def test_a_wrong_line_is_noticed():
    for wrong in ("serve --hots x", "fleet chek", "dispatch --agent builder"):
        with pytest.raises(click.UsageError):
            parse(wrong.split())


def test_those_of_the_containers():
    commands = [json.loads(dict(dockerfile_stages()[-1])["CMD"])]
    commands += [one["command"] for one in services().values() if one.get("command")]
    commands += [pod["containers"][0]["command"] for pod in pods().values()]
    names = sorted(parse(words) for command in commands for words in ours_in(command))
    assert names == ["check"] * 2 + ["dispatch"] + ["serve"] * 3 + ["sweep", "synthesize"]


def test_those_of_the_comments():
    found = re.findall(f"server{_IN_SHELL}", (DEPLOY / "compose.yaml").read_text())
    assert {parse(shlex.split(line)) for line in found} == {"create", "import"}


def run_job(name, home):
    command = pods()[f"oncebitten-{name}"]["containers"][0]["command"]
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    environment = os.environ | {"PATH": path}
    return subprocess.run(command, cwd=home, env=environment, capture_output=True, text=True)


@pytest.mark.parametrize("database", ["postgresql"], indirect=True)
@pytest.mark.parametrize("name", ["synthesize", "sweep"])
def test_the_scheduled_jobs_run_from_an_empty_home(database, home, name):
    spend(database, "builder", 1.0, now=time.time(), errors=["bash: jq: command not found"])
    done = run_job(name, home)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.startswith("1 pattern in ")


def test_the_checks_job_fails_if_it_cannot_run_and_not_for_a_finding(home, redis_server):
    fill(redis_server.client, "triggers.builder", 101)
    done = run_job("check", home)
    assert done.returncode == 0
    assert "triggers.builder holds 101 entries" in done.stdout
    (home / ".oncebitten").mkdir(exist_ok=True)
    (home / ".oncebitten/config.toml").write_text("[")
    assert run_job("check", home).returncode != 0
