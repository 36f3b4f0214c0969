"""What `make demo` runs: the installed hook, answering Claude Code's events in a made-up home."""

from __future__ import annotations

import json
import subprocess
import tempfile
import textwrap
from pathlib import Path

from examples import history, practice

_WIDTH = 96
_TASK = "Seed the winter range"
_SEED = "python scripts/seed.py"


class Client:
    """It stands in for Claude Code, and runs the commands that `install` put in its settings."""

    def __init__(self, home: Path) -> None:
        self.home = home
        self.shop = practice.fill(home)

    def shell(self, command: str, stdin: str = "") -> str:
        return subprocess.run(
            ["sh", "-c", command],
            cwd=self.shop,
            env=practice.environment(self.home),
            input=stdin,
            stdout=subprocess.PIPE,
            text=True,
            check=True,
        ).stdout

    def show_reply(self, event: str, session: str, **fields: object) -> None:
        settings = json.loads((self.home / ".claude/settings.json").read_text())
        command = settings["hooks"][event][0]["hooks"][0]["command"]
        sent = {"hook_event_name": event, "session_id": session, "cwd": str(self.shop), **fields}
        reply = json.loads(self.shell(command, json.dumps(sent)))["hookSpecificOutput"]
        quote(reply.get("additionalContext") or reply["permissionDecisionReason"])


def quote(text: str) -> None:
    for line in filter(None, text.splitlines()):
        print(textwrap.fill(line, _WIDTH, initial_indent="  │ ", subsequent_indent="  │ "))


def bash(command: str) -> dict[str, object]:
    return {"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": "call-1"}


def main(home: Path) -> None:
    client = Client(home)
    print("The history is made up, and so are the agents' calls. oncebitten's answers are real.")
    print("\n$ oncebitten learn")
    print(client.shell("oncebitten learn").partition("\n\n")[0])
    print("$ oncebitten install claude-code --guard")
    client.shell("oncebitten install claude-code --guard")

    print(f"\nA HINT. An agent runs `{history.MIGRATE}`, which fails:")
    error = f"Exit code 2\n{history.NO_DATABASE}"
    client.show_reply("PostToolUseFailure", "first", **bash(history.MIGRATE), error=error)

    print(f'\nA BRIEFING. Another is asked to "{_TASK}", and is warned before it starts:')
    client.show_reply("UserPromptSubmit", "second", prompt=_TASK)

    print(f"\nA STOP. It sends `{_SEED}` all the same:")
    client.show_reply("PreToolUse", "second", **bash(_SEED))

    print("\n`make practice` opens a shell in this made-up home. `make report` shows it as a page.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch).resolve())
