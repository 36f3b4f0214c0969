"""A made-up home in which to follow the guides, and in which their tests run.

    python -m examples.practice           a shell in a temporary one; `make practice` runs this
    python -m examples.practice FOLDER    only fills that folder

It has the git repository `~/shop`, and four weeks of its agents' history where each client keeps
it. Nothing of the real home is read or changed.
"""

from __future__ import annotations

import os
import sqlite3
import subprocess
import sys
import sysconfig
import tempfile
import time
from contextlib import closing
from pathlib import Path

from examples import history
from tests.support.transcripts import ClaudeCode, Codex, GeminiCli, OpenCode

REMOTE = "https://git.example.com/acme/shop.git"

_FILES = {
    ".gitconfig": "[user]\nname = Me\nemail = me@example.com\n[init]\ndefaultBranch = main\n",
    ".config/opencode/opencode.json": "{}\n",
    "shop/AGENTS.md": "# The shop\n",
    "shop/compose.yaml": "services:\n  db:\n    image: postgres\n",
    "shop/db/migrate.sql": "ALTER TABLE orders ADD gift_note text;\n",
    "shop/pyproject.toml": '[project]\nname = "shop"\ndependencies = ["pyyaml>=6"]\n',
    "shop/scripts/checkout.py": "import payments\n",
    "shop/scripts/seed.py": "import yaml\n",
    "shop/web/package.json": '{"scripts": {"build": "vite build"}}\n',
}
_TRANSCRIPT_FOLDERS = {
    ClaudeCode: ".claude/projects/shop",
    Codex: ".codex/sessions",
    GeminiCli: ".gemini/tmp/shop/chats",
}


def environment(home: Path) -> dict[str, str]:
    """With no client on the PATH, and none of the user's own variables."""
    path = os.pathsep.join((sysconfig.get_path("scripts"), "/usr/bin", "/bin"))
    return {"HOME": str(home), "PATH": path, "LANG": "C.UTF-8", "TZ": "UTC"}


def fill(home: Path) -> Path:
    """Gives the project's folder."""
    for name, text in _FILES.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(text, encoding="utf-8")
    shop = home / "shop"
    for words in ("init", "add .", "commit --message=Start", f"remote add origin {REMOTE}"):
        command = ["git", *words.split()]
        subprocess.run(command, cwd=shop, env=environment(home), check=True, capture_output=True)

    opencode = home / ".local/share/opencode/opencode.db"
    opencode.parent.mkdir(parents=True)
    with closing(sqlite3.connect(opencode)) as database:
        for session in history.sessions(time.time(), root=str(shop)):
            if isinstance(session, OpenCode):
                session.store(database)
            else:
                history.write(session, home / _TRANSCRIPT_FOLDERS[type(session)])
    return shop


def open_shell() -> None:
    with tempfile.TemporaryDirectory(prefix="practice-") as scratch:
        home = Path(scratch).resolve()
        variables = environment(home) | {"PS1": r"(practice) \w$ "}
        variables["TERM"] = os.environ.get("TERM", "dumb")
        print("This shell has a made-up home, which `exit` removes. Start with `oncebitten learn`.")
        subprocess.run(["bash", "--norc"], cwd=fill(home), env=variables, check=False)


if __name__ == "__main__":
    if len(sys.argv) == 1:
        open_shell()
    elif len(sys.argv) > 2 or (Path(sys.argv[1]).exists() and os.listdir(sys.argv[1])):
        sys.exit("usage: python -m examples.practice [FOLDER], where the folder is new or empty")
    else:
        fill(Path(sys.argv[1]).resolve())
