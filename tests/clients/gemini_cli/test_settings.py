import json
from string import Template

import pytest

from oncebitten.clients.gemini_cli import settings
from oncebitten.clients.gemini_cli.events import PASSED
from tests.support.git import repository
from tests.support.hook import NO_YAML


def handler_in(file):
    return json.loads(file.read_text())["hooks"]["AfterTool"][0]["hooks"][0]


@pytest.fixture
def file(oncebitten, home):
    oncebitten("install", "gemini-cli", "--no-learn")
    return home / ".gemini/settings.json"


def test_local_hook_goes_where_a_client_that_starts_here_reads(oncebitten, tmp_path, monkeypatch):
    (web := repository(tmp_path / "shop") / "web").mkdir()
    monkeypatch.chdir(web)
    oncebitten("install", "gemini-cli", "--local", "--no-learn")
    assert list(tmp_path.rglob("settings.json")) == [web / ".gemini/settings.json"]
    assert str(web / ".gemini") in oncebitten("doctor", "--json", status=None).stdout
    oncebitten("uninstall", "gemini-cli", "--local")
    assert not list(tmp_path.rglob(".gemini"))


def test_hook_takes_the_variables_that_were_set(hook, file, tmp_path):
    given = {"ONCEBITTEN_HOME": tmp_path / "a store", "ONCEBITTEN_AGENT": "builder"}
    passed = Template(handler_in(file)["env"][PASSED]).safe_substitute(given)
    hook.environment = {"HOME": hook.environment["HOME"], PASSED: passed}
    hook(settings.failure_event("python app.py", NO_YAML, str(hook.project)), "gemini-cli")
    (capture,) = (tmp_path / "a store").rglob("learning-*.md")
    assert "builder" in capture.read_text()


def test_doctor_knows_of_a_hook_that_would_lose_them(oncebitten, file, monkeypatch):
    def findings():
        return oncebitten("doctor", "--json", status=None).stdout

    monkeypatch.setenv("ONCEBITTEN_AGENT", "builder")
    file.write_text(file.read_text().replace(PASSED, "THEIRS"))
    assert "keeps ONCEBITTEN_AGENT" not in findings()
    monkeypatch.setenv("GITHUB_SHA", "1")
    assert "keeps ONCEBITTEN_AGENT from the hook" in findings()
    oncebitten("install", "gemini-cli", "--no-learn")
    assert "keeps ONCEBITTEN_AGENT" not in findings()
    assert list(handler_in(file)["env"]) == ["THEIRS", PASSED]
    assert "builder" not in file.read_text()
    file.write_text(file.read_text().replace("$ONCEBITTEN_TOKEN", "expanded"))
    assert "holds the values" in findings()
