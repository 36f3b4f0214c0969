"""`install --mcp`, and what `uninstall` and `doctor` make of it."""

import json
import shutil
import sys
import tomllib

import pytest

from oncebitten.clients.settings.protocol import HasServers
from oncebitten.install import client_checks
from oncebitten.install.targets import CLIENTS
from tests.support.git import repository
from tests.support.installed import files_in

SERVERS = sum(isinstance(client, HasServers) for client in CLIENTS.values())
THEIRS = {
    ".claude.json": '{\n  "mcpServers": {},\n  "projects": {"/a": {"mcpServers": {"b": {}}}}\n}',
    ".codex/config.toml": '# mine\r\n[mcp_servers.b]\r\ncommand = "b" # why\r\n[tui]\r\nx = 1',
    ".gemini/settings.json": '{\n\t// mine\n\t"mcpServers": {"b": {"command": "b"}}\n}\n',
    ".config/opencode/opencode.jsonc": '{\n  "mcp": {\n    "b": {}, // mine\n  },\n}\n',
}


def write(file, text):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(text.encode())


def server_actions(report):
    return [one["action"] for one in report["clients"] if one["part"] == "mcp"]


def server_findings(oncebitten, status):
    findings = json.loads(oncebitten("doctor", "--json", status=status).stdout)["findings"]
    lines = ("{status} {subject}: {message} {advice}".format(**one) for one in findings)
    return "\n".join(line for line in lines if "MCP" in line)


@pytest.mark.parametrize("theirs", [{}, THEIRS], ids=["new", "theirs"])
@pytest.mark.parametrize("scope", [(), ("--local",)])
def test_twice_is_once_and_uninstall_gives_back_every_byte(oncebitten, home, theirs, scope):
    for name, text in theirs.items():
        write(home / name, text)
    before = files_in(home)
    oncebitten("install", *CLIENTS, "--mcp", "--dry-run", *scope)
    assert files_in(home) == before
    for action in ("installed", "unchanged"):
        assert (
            server_actions(oncebitten.json("install", *CLIENTS, "--mcp", *scope))
            == [action] * SERVERS
        )
    installed = files_in(home)
    oncebitten("install", *CLIENTS, *scope)
    assert files_in(home) == installed
    assert server_actions(oncebitten.json("uninstall", *scope)) == ["removed"] * SERVERS
    assert files_in(home) == before


def test_uninstall_gives_back_the_bytes_without_its_records(oncebitten, home):
    theirs = {name: text for name, text in THEIRS.items() if name != ".claude.json"}
    for name, text in theirs.items():
        write(home / name, text + "\r\n")
    oncebitten("install", *CLIENTS, "--mcp")
    shutil.rmtree(home / ".oncebitten")
    oncebitten("uninstall")
    assert all((home / name).read_bytes().decode() == theirs[name] + "\r\n" for name in theirs)


def test_two_projects_and_the_user_share_claude_codes_file(oncebitten, home, tmp_path, monkeypatch):
    oncebitten("install", "claude-code", "--mcp")
    for name in ("a", "b"):
        (tmp_path / name).mkdir()
        monkeypatch.chdir(repository(tmp_path / name))
        oncebitten("install", "claude-code", "--mcp", "--local")
    oncebitten("uninstall")
    oncebitten("uninstall", "--local")
    entry = {"type": "stdio", "command": "/bin/sh"}
    entry["args"] = ["-c", "exec ~/.oncebitten/bin/mcp claude-code"]
    assert json.loads((home / ".claude.json").read_text()) == {
        "projects": {str(tmp_path / "a"): {"mcpServers": {"oncebitten": entry}}}
    }


def test_shared_files_get_no_local_path(oncebitten, tmp_path, home, monkeypatch):
    monkeypatch.setenv("ONCEBITTEN_HOME", str(tmp_path / "my-store"))
    (tmp_path / "shop").mkdir()
    monkeypatch.chdir(project := repository(tmp_path / "shop"))
    oncebitten("install", *CLIENTS, "--mcp", "--local")
    for name in (".codex/config.toml", ".gemini/settings.json", "opencode.json"):
        text = (project / name).read_text()
        assert "/bin/mcp" in text
        assert str(tmp_path) not in text
        assert sys.prefix not in text
    assert not (project / ".mcp.json").exists()
    assert "my-store/bin/mcp" in (home / ".claude.json").read_text()


def test_symlink_and_mode_of_codexs_config_stay(oncebitten, home, tmp_path):
    write(real := tmp_path / "codex.toml", 'model = "small"\n')
    real.chmod(0o640)
    (home / ".codex").mkdir()
    (home / ".codex/config.toml").symlink_to(real)
    oncebitten("install", "codex", "--mcp")
    assert ((home / ".codex/config.toml").readlink(), real.stat().st_mode & 0o777) == (real, 0o640)
    assert list(tomllib.loads(real.read_text())["mcp_servers"]) == ["oncebitten"]


def test_claude_codes_file_moves_with_its_folder(oncebitten, tmp_path, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path))
    oncebitten("install", "claude-code", "--mcp")
    assert "oncebitten" in json.loads((tmp_path / ".claude.json").read_text())["mcpServers"]


@pytest.mark.parametrize(
    ("file", "text", "cause"),
    [
        (".codex/config.toml", "a = 1\n[b", "is not valid TOML (end of document)"),
        (".codex/config.toml", "mcp_servers = 3", "needs a table"),
        (".claude.json", '{"mcpServers": []}', "needs an object for `mcpServers`"),
        (".claude.json", '{"mcpServers": {"oncebitten": {"url": "x"}}}', "another server named"),
    ],
)
def test_file_that_cannot_take_it_stops_every_change(oncebitten, home, file, text, cause):
    write(home / file, text)
    before = files_in(home)
    assert cause in oncebitten("install", *CLIENTS, "--mcp", status=2).stderr
    assert files_in(home) == before
    oncebitten("install", *CLIENTS)
    oncebitten("uninstall")
    assert files_in(home) == before


def test_missing_extra_is_told_by_install_and_doctor(oncebitten, home, monkeypatch):
    oncebitten("install", "claude-code", "--mcp")
    before = files_in(home)
    monkeypatch.setitem(sys.modules, "mcp", None)
    assert "[mcp]'`" in oncebitten("install", "codex", "--mcp", status=1).stderr
    assert files_in(home) == before
    assert "[mcp]'`" in server_findings(oncebitten, 3)


def test_doctor_starts_the_server_from_an_awkward_store(oncebitten, tmp_path, monkeypatch):
    monkeypatch.setenv("ONCEBITTEN_HOME", str(tmp_path / "it's my $store"))
    oncebitten("install", "claude-code")
    assert server_findings(oncebitten, 0) == ""
    oncebitten("install", "claude-code", "--mcp")
    assert "~/.claude.json started, and listed its tools" in server_findings(oncebitten, 0)


@pytest.mark.parametrize(
    ("script", "cause"),
    [("echo out of order >&2", "did not start: out of order"), ("sleep 600", "gave no answer")],
)
def test_doctor_finds_a_server_that_does_not_answer(oncebitten, home, monkeypatch, script, cause):
    if "sleep" in script:
        monkeypatch.setattr(client_checks, "SERVER_TIMEOUT_S", 0.2)
    oncebitten("install", "claude-code", "--mcp")
    (home / ".oncebitten/bin/mcp").write_text(f"#!/bin/sh\n{script}\n")
    found = server_findings(oncebitten, 3)
    assert cause in found
    assert "`oncebitten install claude-code --mcp`" in found


@pytest.mark.parametrize(
    ("client", "file", "old", "new", "cause"),
    [
        ("claude-code", ".claude.json", "~/.oncebitten", "/old/.oncebitten", "for another store"),
        (
            "claude-code",
            ".claude.json",
            "{",
            '{"projects": {"HOME": {"disabledMcpServers": ["oncebitten"]}},',
            "turned off in this project",
        ),
        ("codex", ".codex/config.toml", "args", "enabled = false\nargs", "server off"),
        ("gemini-cli", ".gemini/settings.json", "{", '{"mcp": {"allowed": ["b"]},', "mcp.allowed"),
    ],
)
def test_doctor_tells_why_a_client_would_not_start_it(
    oncebitten, home, client, file, old, new, cause
):
    oncebitten("install", client, "--mcp")
    write(home / file, (home / file).read_text().replace(old, new.replace("HOME", str(home)), 1))
    assert cause in server_findings(oncebitten, 3)
