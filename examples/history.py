"""An example history: four made-up weeks of four clients' sessions in a made-up project.

    python -m examples.history FOLDER

They are written in the clients' own formats, and end in the hour before now.
"""

from __future__ import annotations

import json
import sys
import time
from pathlib import Path

from oncebitten.core.pattern import DAY_S
from tests.support.transcripts import ClaudeCode, Codex, GeminiCli, OpenCode, Transcript

ROOT = "/example/example-shop"
#: From so many days ago the agents skip their search, as they would if told the fix.
HOOKED_DAYS = 10

NO_YAML = f"""Traceback (most recent call last):
  File "{ROOT}/scripts/seed.py", line 3, in <module>
    import yaml
ModuleNotFoundError: No module named 'yaml'"""
NO_DATABASE = """psql: error: connection to server at "localhost" (127.0.0.1), port 5432 failed: \
Connection refused"""
NO_PACKAGE = f"""npm error code ENOENT
npm error enoent Could not read package.json: Error: ENOENT: no such file or directory, \
open '{ROOT}/package.json'"""
NO_KEY = "payments.AuthenticationError: Invalid API key for the sandbox account"
NO_REGISTRY = "Error response from daemon: registry.example.com: 503 Service Unavailable"
REJECTED = """ ! [rejected] preview -> preview (non-fast-forward)
error: failed to push some refs to 'origin'"""
MIGRATE = "psql -h localhost -f db/migrate.sql"
PAY = "uv run python scripts/checkout.py"
PULL = "docker pull registry.example.com/shop"

#: A call is a command, its output and its status. An episode is a failing call, the search for
#: its cause, and then the calls that got past it.
EPISODES = {
    # Fixed by a changed command.
    "seed": (
        ("python scripts/seed.py", NO_YAML, 1),
        [
            ("grep -i yaml pyproject.toml", '"pyyaml>=6",', 0),
            ("which python", "/usr/bin/python", 0),
            ("ls -a", ".venv\npyproject.toml\nscripts\nuv.lock\nweb", 0),
        ],
        [("uv run python scripts/seed.py", "Seeded 40 products", 0)],
    ),
    # Fixed by a set-up step.
    "migrate": (
        (MIGRATE, NO_DATABASE, 2),
        [
            ("docker ps", "CONTAINER ID   IMAGE", 0),
            ("cat compose.yaml", "services:\n  db:\n    image: postgres", 0),
        ],
        [("docker compose up -d db", "Container db Started", 0), (MIGRATE, "ALTER TABLE", 0)],
    ),
    # Fixed by running in another folder.
    "build": (
        ("npm run build", NO_PACKAGE, 254),
        [("find . -name package.json", "./web/package.json", 0)],
        [("cd web && npm run build", "built in 1.2s", 0)],
    ),
    # Fixed in a way that can destroy work, which is withheld until a person approves it.
    "push": (
        ("git push origin preview", REJECTED, 1),
        [],
        [("git push origin preview --force", "forced update", 0)],
    ),
    # Never fixed.
    "pay": ((PAY, NO_KEY, 1), [], [("ls config", "shop.toml", 0), (PAY, NO_KEY, 1)]),
    # An outage, which three sessions meet within an hour.
    "pull": ((PULL, NO_REGISTRY, 1), [], []),
}

#: Days ago, the client, the task, and the episodes.
SESSIONS = [
    (27, ClaudeCode, "Seed the catalogue", "seed"),
    (26, Codex, "Add a column for the gift note", "migrate seed"),
    (25, ClaudeCode, "Show the discount in the cart", "build"),
    (24, GeminiCli, "Seed the new gift cards", "seed migrate"),
    (23.9, Codex, "Try a refund in the sandbox", "pay"),
    (21, ClaudeCode, "Index the orders by date", "migrate seed build"),
    (20, OpenCode, "Publish a preview of the cart", "build push"),
    (19, Codex, "Import the winter range", "seed migrate"),
    (18.9, ClaudeCode, "Charge for gift wrapping", "seed pay"),
    (17, GeminiCli, "Translate the checkout", "build"),
    (16, Codex, "Split names into two columns", "migrate seed"),
    (14, ClaudeCode, "Round prices to the cent", "seed pay"),
    (13, OpenCode, "Publish a preview of the search", "build push seed"),
    (12, Codex, "Archive last year's orders", "migrate"),
    (9, ClaudeCode, "Add sizes to the catalogue", "seed migrate"),
    (8, GeminiCli, "Shrink the product photos", "build"),
    (6, Codex, "Retry a declined card", "pay"),
    (5, OpenCode, "Publish a preview of the wish list", "push"),
    (3, ClaudeCode, "Seed the spring range", "seed"),
    (2, Codex, "Prepare the release", "build"),
    (0.03, ClaudeCode, "Rebuild the image", "pull"),
    (0.02, Codex, "Run the smoke tests", "pull"),
    (0.01, GeminiCli, "Check the staging site", "pull"),
]


def sessions(now: float, root: str = ROOT) -> list[Transcript]:
    """The oldest first."""
    found = []
    for number, (days_ago, client, task, episodes) in enumerate(SESSIONS, 1):
        session = client(f"example-{number:02}", cwd=root, at=now - days_ago * DAY_S)
        if client is Codex:
            session.header()
        elif client is GeminiCli:
            session.header(directories=[root])
        session.prompt(task)
        shell = getattr(session, {Codex: "exec_command", GeminiCli: "shell"}.get(client, "bash"))
        for name in episodes.split():
            failure, search, sequel = EPISODES[name]
            calls = (failure, *(search if days_ago > HOOKED_DAYS else ()), *sequel)
            for command, output, status in calls:
                shell(command, output.replace(ROOT, root), status)
        found.append(session)
    return found


def write(session: Transcript, folder: Path) -> Path:
    if not isinstance(session, OpenCode):
        return session.write(folder / f"{session.session_id}.jsonl")
    # Only its export says in which folder it ran.
    path = folder / f"{session.session_id}.json"
    path.write_text(json.dumps(session.document()))
    return path


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("usage: python -m examples.history FOLDER")
    for session in sessions(time.time()):
        write(session, Path(sys.argv[1]))
