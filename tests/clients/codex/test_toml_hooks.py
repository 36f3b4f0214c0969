import json
import re
import tomllib

import pytest

from oncebitten.clients.codex import settings
from oncebitten.clients.settings.hook_table import entries
from oncebitten.clients.settings.jsonc import Document
from tests.support.git import git, repository

OLD = "oncebitten hook codex"
SPELLINGS = {
    "tables": f"""
# 1
[[hooks.Stop]] # 2
[[hooks.Stop.hooks]]
# 3
type = "command"
command = '{OLD}' # 4

# 5
[tui]
note = '''
[[hooks.Stop]]
'''
[[ "hooks" . 'Stop' ]]
  [[hooks.Stop.hooks]]
  command = "theirs # [" # 6
""",
    "inline handlers": f"""
[[hooks.Stop]]
hooks = [
  # 1
  {{ type = "command", command = "{OLD}" }}, # 2
]
[[hooks.Stop]]
hooks = [{{ command = "theirs # [" }}] # 3""",
    "one group": f"""
[[hooks.Stop]]
hooks = [
  {{ command = "theirs # [" }}, # 1
  {{ type = "command", command = "{OLD}" }}, # 2
]
""",
    "inline groups": f"""
[hooks] # 1
Stop = [
  {{ hooks = [{{ type = "command", command = "{OLD}" }}] }}, # 2
  {{ hooks = [{{ command = "theirs # [" }}] }}, # 3
]
PostToolUse = [{{ hooks = [{{ command = "theirs" }}] }}]
""",
    "dotted": f"""
hooks.Stop = [{{hooks = [{{command = "{OLD}"}}]}}, {{hooks = [{{command = "theirs # ["}}]}}] # 1
since = 2026-01-01
""",
    "all inline": f"""
hooks = {{ Stop = [{{hooks = [{{command = "{OLD}"}}]}}, {{hooks = [{{command = "theirs # ["}}]}}] }}
""",
}


@pytest.fixture
def config(oncebitten, home):
    (home / ".codex").mkdir()
    return home / ".codex/config.toml"


def parsed(config):
    return tomllib.loads(config.read_text("utf-8-sig"))


def ours(config):
    return list(entries(Document(json.dumps({"hooks": parsed(config).get("hooks", {})}))))


@pytest.mark.parametrize("spelling", [*SPELLINGS, "windows"])
def test_moved_hook_is_kept_up_to_date_where_it_is_and_then_removed(oncebitten, config, spelling):
    text = SPELLINGS.get(spelling) or "\ufeff" + SPELLINGS["tables"].replace("\n", "\r\n")
    config.write_bytes(text.encode())
    (before,), rest = ours(config), parsed(config) | {"hooks": None}

    def check(events):
        found = ours(config)
        assert sorted(one.event for one in found) == sorted(events)
        assert all("bin/hook" in one.handler["command"] for one in found)
        assert [one.route for one in found if one.event == "Stop"] == [before.route] * bool(events)
        assert parsed(config) | {"hooks": None} == rest
        assert "theirs # [" in str(parsed(config)["hooks"]["Stop"])
        after = config.read_bytes().decode()
        assert sorted(re.findall(r"# \d", after)) == re.findall(r"# \d", text)
        assert after.count("\r\n") in (0, after.count("\n"))
        assert not config.with_name("hooks.json").exists()
        return after

    events = [one.event for one in settings.EDITOR.registrations]
    oncebitten("install", "codex", "--no-learn", "--guard")
    guarded = check([*events, "PreToolUse"])
    oncebitten("install", "codex", "--no-learn")
    assert config.read_bytes().decode() == guarded
    oncebitten("install", "codex", "--no-learn", "--no-guard")
    check(events)
    oncebitten("uninstall", "codex")
    check([])


@pytest.mark.parametrize("spelling", ["tables", "inline handlers", "inline groups"])
def test_uninstall_leaves_an_approved_hook_of_the_users_in_its_place(oncebitten, config, spelling):
    config.write_text(SPELLINGS[spelling] + '\n[hooks.state."f:stop:1:0"]\ntrusted_hash = "x"\n')
    oncebitten("uninstall", "codex")
    assert parsed(config)["hooks"]["Stop"] == [
        {"hooks": []},
        {"hooks": [{"command": "theirs # ["}]},
    ]


def test_hook_that_is_in_both_files_is_left_in_one(oncebitten, config):
    oncebitten("install", "codex", "--no-learn")
    config.write_text(SPELLINGS["tables"])
    oncebitten("install", "codex", "--no-learn")
    assert len(ours(config)) == len(settings.EDITOR.registrations)
    assert not config.with_name("hooks.json").exists()


def test_broken_file_stops_install_only_if_it_may_hold_our_hook(oncebitten, config):
    config.write_text(f'command = "{OLD}"\n[')
    assert "not valid TOML" in oncebitten("install", "codex", "--no-learn", status=2).stderr
    config.write_text('[projects."/src/oncebitten"]\n[')
    oncebitten("install", "codex", "--no-learn")
    assert config.with_name("hooks.json").exists()


def test_hook_of_a_worktree_goes_into_the_main_checkout(oncebitten, tmp_path, monkeypatch):
    main = repository(tmp_path / "shop")
    git(main, "worktree", "add", tmp_path / "branch")
    monkeypatch.chdir(tmp_path / "branch")
    oncebitten("install", "codex", "--local", "--no-learn")
    assert list(tmp_path.glob("*/.codex/hooks.json")) == [main / ".codex/hooks.json"]
    oncebitten("uninstall", "codex", "--local")
    assert not list(tmp_path.glob("*/.codex/hooks.json"))
