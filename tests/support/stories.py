"""Sessions that meet one known error, for tests of what happens after the reading."""

from pathlib import Path

from oncebitten.core.pattern import DAY_S
from tests.support.transcripts import START, ClaudeCode

FAILING = "python tools/render.py"
ERROR = "ModuleNotFoundError: No module named 'yaml'"
FIX = f"uv run {FAILING}"
PUSH = "git push origin main"
REJECTED = "error: failed to push some refs\n ! [rejected] main -> main (non-fast-forward)"
#: Ten days after `START`.
NOW = START + 10 * DAY_S


def session(day: float = 0, cwd: str = "/src/app") -> ClaudeCode:
    """An empty session, whose id is long enough to make its calls' ids unique as real ones are."""
    return ClaudeCode(f"session-of-the-day-{day}", cwd=cwd, at=START + day * DAY_S).prompt("Render")


def failed(day: float = 0, cwd: str = "/src/app") -> ClaudeCode:
    return session(day, cwd).bash(FAILING, ERROR, 1)


def fixed(day: float = 0, cwd: str = "/src/app") -> ClaudeCode:
    return failed(day, cwd).bash(FIX, "done")


def forced(day: float = 0, cwd: str = "/src/app", push: str = PUSH) -> ClaudeCode:
    """Its fix can destroy data."""
    return session(day, cwd).bash(push, REJECTED, 1).bash(f"{push} --force", "forced update")


def write_history(folder: Path, *sessions: ClaudeCode) -> Path:
    for one in sessions:
        one.write(folder / f"{one.session_id}.jsonl")
    return folder


def resumed(original: ClaudeCode, day: float) -> ClaudeCode:
    """A later session that starts with the original's calls, under new record ids and times."""
    copy = session(day, original.cwd)
    for record in original.records:
        copy._message(record["type"], record["message"])
    return copy
