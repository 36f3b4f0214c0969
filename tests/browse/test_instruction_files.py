import os

import pytest

from oncebitten.browse.instruction_files import for_user, in_project
from oncebitten.clients.settings.protocol import Places

RULES = "Keep functions short.\n" * 20
BOTH = {"AGENTS.md": RULES, "CLAUDE.md": RULES}


def places_with(folder, files, environ=None):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if text.startswith("-> "):
            (folder / name).symlink_to(text[3:])
        else:
            (folder / name).write_text(text)
    return Places(folder / "home", environ or {}, folder, folder)


@pytest.mark.parametrize(
    ("client", "files", "expected"),
    [
        ("claude-code", {}, "CLAUDE.md"),
        ("claude-code", {"AGENTS.md": RULES}, "AGENTS.md"),
        ("claude-code", BOTH, "CLAUDE.md"),
        ("claude-code", BOTH | {"CLAUDE.md": f"{RULES}@AGENTS.md"}, "AGENTS.md"),
        ("claude-code", BOTH | {"CLAUDE.md": f"{RULES}Not `@AGENTS.md`"}, "CLAUDE.md"),
        ("claude-code", BOTH | {"CLAUDE.md": "Read [this](AGENTS.md)."}, "AGENTS.md"),
        ("claude-code", BOTH | {"CLAUDE.md": "-> AGENTS.md"}, "AGENTS.md"),
        ("claude-code", {"AGENTS.md": RULES, ".claude/CLAUDE.md": "@../AGENTS.md"}, "AGENTS.md"),
        ("claude-code", {"CLAUDE.md": "@AGENTS.md"}, "CLAUDE.md"),
        ("claude-code", {"CLAUDE.md": "# AGENTS.md", "AGENTS.md": "-> CLAUDE.md"}, "CLAUDE.md"),
        ("codex", {"CLAUDE.md": RULES}, "AGENTS.md"),
        ("codex", BOTH | {"AGENTS.md": "-> CLAUDE.md"}, "CLAUDE.md"),
        ("codex", BOTH | {"AGENTS.override.md": RULES}, "AGENTS.override.md"),
        ("opencode", {"CLAUDE.md": RULES}, "CLAUDE.md"),
        ("gemini-cli", BOTH, "GEMINI.md"),
        ("gemini-cli", BOTH | {"GEMINI.md": f"{RULES}@./AGENTS.md"}, "AGENTS.md"),
        ("gemini-cli", {".gemini/settings.json": '{"context": {"fileName": "A.md"}}'}, "A.md"),
        ("gemini-cli", {".gemini/settings.json": '{"context": {"fileName": ["/a"]}}'}, "GEMINI.md"),
        ("", {}, "AGENTS.md"),
    ],
)
def test_a_line_goes_where_the_client_reads_it(tmp_path, client, files, expected):
    assert in_project(client, tmp_path, places_with(tmp_path, files)).file == tmp_path / expected


def test_imports_are_read_though_they_go_round_or_name_a_pipe(tmp_path):
    files = {"CLAUDE.md": "@docs/a.md @pipe.md", "docs/a.md": "@../CLAUDE.md @~/b.md"}
    places = places_with(tmp_path, files | {"home/b.md": "Use pnpm."})
    os.mkfifo(tmp_path / "pipe.md")
    assert "Use pnpm." in in_project("claude-code", tmp_path, places).text


def test_the_user_wide_file_follows_the_clients_folder(tmp_path):
    places = places_with(tmp_path, {"home/.claude/CLAUDE.md": ""}, {"CODEX_HOME": str(tmp_path)})
    assert for_user("codex", places).file == tmp_path / "AGENTS.md"
    assert for_user("opencode", places).file == tmp_path / "home/.claude/CLAUDE.md"
