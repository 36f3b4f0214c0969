"""Run the manual's examples, in the example history's project, as a reader would type them."""

import json
import os
import re
import subprocess
import sysconfig
import time

import pytest

from examples import history
from oncebitten.clients.claude_code.settings import failure_event
from tests.support.captures import hint
from tests.support.command import TIMEOUT_S
from tests.support.manual import PAGES, blocks
from tests.support.stories import ERROR, FAILING

#: tests/deploy has the first. The second's ids are for an agent to fill in.
_ELSEWHERE = ("fleet.md", "SKILL.md")
_OURS = re.compile(r"(?m)^(?:\w+=\S+ )?oncebitten .*")
SCRIPTS = {
    page.name: "\n".join(lines)
    for page in PAGES
    if page.name not in _ELSEWHERE and (lines := _OURS.findall("".join(blocks(page, "sh"))))
}


@pytest.fixture
def shop(oncebitten, home, monkeypatch):
    """The project, whose history is where `learn` finds it."""
    project, folder = home / "example-shop", home / ".claude/projects/example"
    for one in (project, folder):
        one.mkdir(parents=True)
    for session in history.sessions(time.time()):
        file = history.write(session, folder)
        file.write_text(file.read_text().replace(history.ROOT, str(project)))
    monkeypatch.chdir(project)
    return project


def run(script):
    """There is nobody to answer a question, and no client for `doctor` to find on the PATH."""
    script = re.sub(r"(?m)^(oncebitten (?:approve \w+|share)) +#", r"\1 --yes #", script)
    environment = os.environ | {"PATH": f"{sysconfig.get_path('scripts')}:/usr/bin:/bin"}
    ended = subprocess.run(
        ["sh", "-ec", script],
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=TIMEOUT_S,
    )
    assert ended.returncode == 0, ended.stdout + ended.stderr
    return ended.stdout


def undated(text):
    return re.sub(r"\d{4}-\d\d-\d\d|\d+ days ago", "THEN", " ".join(text.split()))


def test_the_readme_shows_what_is_printed(shop):
    learned, told = blocks("README.md", "text")
    assert undated(learned) in undated(run(SCRIPTS["README.md"]))
    assert undated(told) in undated(run(f'oncebitten explain "{FAILING}" --error "{ERROR}"'))


@pytest.mark.parametrize("name", sorted(SCRIPTS.keys() - {"README.md"}))
def test_a_pages_commands_succeed(name, shop, oncebitten, postgresql_server):
    oncebitten("learn")
    (shop / "learning-mine.md").write_text(*blocks("docs/captures.md", "markdown"))
    oncebitten("import", "learning-mine.md")
    (shop / "build.log").write_text(ERROR)
    (shop / "event.json").write_text(json.dumps(failure_event(FAILING, ERROR, str(shop))))
    url = postgresql_server.new_database_url()
    assert run(SCRIPTS[name].replace("postgresql://me@db/lessons", f"'{url}'"))


def test_the_config_examples_load(oncebitten, home):
    examples = [one for page in PAGES for one in blocks(page, "toml") if "mcp_servers" not in one]
    examples = [one for one in examples if not one.startswith("# .oncebitten/lessons/")]
    assert examples
    (home / ".oncebitten").mkdir()
    for example in examples:
        (home / ".oncebitten/config.toml").write_text(example)
        assert oncebitten("redact", stdin="text").output.strip() == "text"


def test_the_example_lesson_and_rule_give_their_advice(shop, oncebitten):
    (shop / ".oncebitten/lessons").mkdir(parents=True)
    for example in blocks("docs/sharing.md", "toml")[:2]:
        (shop / example.split()[1]).write_text(example)
    oncebitten("trust")
    for command, advice in (("make test", "make migrate"), ("npm install", "uses pnpm")):
        assert advice in oncebitten("explain", command, "--error", "relation does not exist").stdout


def test_the_example_term_gives_its_advice(home):
    (home / ".oncebitten/kg").mkdir(parents=True)
    (home / ".oncebitten/kg/bun install.md").write_text(*blocks("docs/config.md", "markdown"))
    assert "`bun install`" in hint("npm install", "npm error code E404")


def test_the_example_report_is_ingested(oncebitten, home):
    (home / "COMP-1.md").write_text(*blocks("docs/completion-reports.md", "markdown"))
    assert oncebitten.json("sync", home) == {"ingested": 1, "unchanged": 0, "warnings": []}
