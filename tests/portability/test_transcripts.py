"""Sessions that each client wrote on macOS and on Windows."""

import sqlite3
import unicodedata
from contextlib import closing

import pytest

from oncebitten.core import project
from oncebitten.core.project import identify
from tests.portability.test_wording import MAC_TEMP, UNKNOWN, powershell_7, traceback
from tests.support.git import repository
from tests.support.stories import ERROR, FAILING, FIX
from tests.support.transcripts import START, ClaudeCode, Codex, GeminiCli, OpenCode

NAME = "My Café"
POWERSHELL = r"C:\Windows\System32\WindowsPowerShell\v1.0\powershell.exe"
ON_A_MAC = f"/Users/zoë/{NAME}"
#: How the four clients may each spell one folder.
FOLDERS = {
    "macos": [unicodedata.normalize(form, ON_A_MAC) for form in ("NFD", "NFC", "NFC", "NFD")],
    "scratch-on-macos": [f"{MAC_TEMP}/{NAME}"] * 4,
    "windows": [
        rf"c:\Users\a.b\{NAME}",
        rf"\\?\C:\Users\a.b\{NAME}",
        rf"C:\users\A.B\{NAME}",
        f"/c/Users/a.b/{NAME}",
    ],
}


def write_sessions(folder, cwds, calls, *, is_windows):
    """The same calls, as a command, an output and a status, by each client."""
    kinds = (ClaudeCode, Codex, GeminiCli, OpenCode)
    claude, codex, gemini, opencode = (
        kind(f"session-of-{kind.__name__}", cwd=cwd, at=START + 3600 * number)
        for number, (kind, cwd) in enumerate(zip(kinds, cwds, strict=True))
    )
    codex.header()
    gemini.header().prompt(
        f"<session_context>\n- **Workspace Directories:**\n  - {gemini.cwd}\n</session_context>"
    )
    shell = [POWERSHELL, "-NoProfile", "-Command"] if is_windows else ["/bin/zsh", "-lc"]
    for command, output, status in calls:
        claude.call("PowerShell" if is_windows else "Bash", {"command": command})
        claude.result(f"Exit code {status}\n{output}" if status else output, bool(status))
        codex.call("shell", {"command": [*shell, command]}).exited(output, status)
        gemini.shell(command, output, status)
        opencode.bash(command, output, status)
    for session in (claude, codex, gemini):
        session.write(folder / f"{session.session_id}.jsonl")
    with closing(sqlite3.connect(folder / "opencode.db")) as database:
        opencode.store(database)
    return folder


@pytest.mark.parametrize("system", FOLDERS)
def test_four_clients_teach_one_project_a_fix_that_holds_on_linux(oncebitten, tmp_path, system):
    is_windows, cwds = system == "windows", FOLDERS[system]
    script = rf"{cwds[0]}\tools\render.py" if is_windows else f"{cwds[0]}/tools/render.py"
    output = traceback(script, ERROR, "\r\n" if is_windows else "\n")
    calls = [(FAILING, output, 1), (FIX, "done", 0)]
    oncebitten("learn", write_sessions(tmp_path, cwds, calls, is_windows=is_windows))
    (pattern,) = oncebitten.json("patterns", "--project", NAME)
    assert (pattern["occurrences"], len(pattern["agents"])) == (4, 4)
    here = oncebitten.json("explain", FAILING, "--error", ERROR, "--project", NAME)
    assert here["fingerprint"] == pattern["fingerprint"]
    assert "uv run" in here["hint"]


@pytest.mark.parametrize(
    ("system", "output"),
    [
        ("macos", "(eval):1: command not found: pytest"),
        ("windows", powershell_7("pytest", f"The term 'pytest' {UNKNOWN}")),
        ("windows", "'pytest' is not recognized as an internal or external command,\r\n"),
    ],
    ids=["zsh", "powershell", "cmd"],
)
def test_another_shells_complaint_earns_a_hint_in_bash(oncebitten, tmp_path, system, output):
    calls = [("pytest -q", output, 1), ("uv run pytest -q", "3 passed in 0.1s\r\n", 0)]
    history = write_sessions(tmp_path, FOLDERS[system], calls, is_windows=system == "windows")
    oncebitten("learn", history)
    error = "bash: line 1: pytest: command not found"
    hint = oncebitten.json("explain", "pytest", "--error", error, "--project", NAME)["hint"]
    assert "uv run" in hint
    assert "4 of 4" in hint


@pytest.mark.parametrize(
    "command",
    [
        [POWERSHELL, "-Command", "npm test"],
        [r"C:\Program Files\PowerShell\7\pwsh.exe", "-NoProfile", "-Command", "npm test"],
        ["cmd.exe", "/d", "/c", "npm test"],
        [r"C:\Program Files\Git\bin\bash.exe", "-lc", "npm test"],
        r""""C:\\Program Files\\PowerShell\\7\\pwsh.exe" -NoProfile -Command 'npm test'""",
        r""""C:\\Windows\\System32\\cmd.exe" /c 'npm test'""",
    ],
)
def test_the_shell_that_codex_puts_round_a_command_is_taken_off(tmp_path, command):
    session = Codex(cwd=r"C:\My App").header()
    session.item("CommandExecution", "a", command=command, cwd="file:///C:/My%20App", exit_code=1)
    step = session.read(tmp_path).step
    assert (step.command, identify(step.cwd).key) == ("npm test", identify(session.cwd).key)


def test_geminis_marker_in_lower_case_names_a_folder_of_windows(tmp_path):
    (tmp_path / ".project_root").write_text(r"c:\src\my app")
    session = GeminiCli(cwd=r"C:\src\My App").header().shell("make")
    assert identify(session.read(tmp_path / "chats").session.cwd).key == identify(session.cwd).key


def test_folders_of_one_name_on_two_drives_are_two_projects():
    assert identify(r"C:\src\api").key != identify(r"D:\src\api").key


def test_under_wsl_a_folder_of_windows_is_the_checkout_on_its_drive(tmp_path, monkeypatch):
    monkeypatch.setattr(project, "_WSL_DRIVES", str(tmp_path))
    (tmp_path / "c").mkdir()
    repository(tmp_path / "c" / "shop", "https://example.com/team/shop.git")
    assert identify(r"C:\shop").key == "remote:example.com/team/shop"
