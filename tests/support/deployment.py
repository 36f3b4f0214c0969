"""The files under deploy/, as the real tools read them."""

import json
import os
import subprocess
from functools import cache

import yaml

from tests.support.programs import find, program
from tests.support.shared import REPOSITORY

DEPLOY = REPOSITORY / "deploy"
SECRETS = {"POSTGRES_PASSWORD": "first", "REDIS_PASSWORD": "second", "ONCEBITTEN_TOKEN": "third"}
_WORKLOADS = ("Deployment", "StatefulSet", "CronJob")


def run(*words, **options):
    """Its output. It must end well."""
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def compose_config(secrets):
    """Without the .env of someone who runs a fleet from this checkout."""
    command = [find("docker"), "compose"]
    if not command[0] or subprocess.run([*command, "version"], capture_output=True).returncode:
        command = [program("docker-compose")]
    command += ["--env-file", os.devnull, "--file", DEPLOY / "compose.yaml"]
    return subprocess.run(
        [*command, "--profile", "monitoring", "config", "--format", "json"],
        env={name: os.environ[name] for name in ("PATH", "HOME")} | secrets,
        capture_output=True,
        text=True,
    )


@cache
def services():
    done = compose_config(SECRETS)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)["services"]


@cache
def resources():
    """By kind and name."""
    built = yaml.safe_load_all(run(program("kustomize"), "build", DEPLOY))
    return {(one["kind"], one["metadata"]["name"]): one for one in built}


def pods():
    """Each workload's pod, by its name."""
    specs = {name: one["spec"] for (kind, name), one in resources().items() if kind in _WORKLOADS}
    return {
        name: spec.get("jobTemplate", {"spec": spec})["spec"]["template"]["spec"]
        for name, spec in specs.items()
    }


def dockerfile_stages():
    """Each stage's instructions, as pairs of a keyword and the rest."""
    stages = []
    for line in (DEPLOY / "Dockerfile").read_text().replace("\\\n", " ").splitlines():
        keyword, _, rest = line.partition(" ")
        if keyword == "FROM":
            stages.append([])
        if keyword.isupper():
            stages[-1].append((keyword, rest))
    return stages
