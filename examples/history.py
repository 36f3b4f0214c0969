"""An example history: six made-up sessions of Claude Code and Codex in a made-up project.

    python -m examples.history FOLDER

They are written in the clients' own formats, and dated over the last week.
"""

from __future__ import annotations

import sys
import time
from pathlib import Path

from oncebitten.model.pattern import DAY_S
from tests.support.transcripts import ClaudeCode, Codex, Transcript

ROOT = "/example/example-shop"

NO_YAML = f"""Traceback (most recent call last):
  File "{ROOT}/scripts/seed.py", line 3, in <module>
    import yaml
ModuleNotFoundError: No module named 'yaml'"""
NO_DATABASE = """psql: error: connection to server at "localhost" (127.0.0.1), port 5432 failed: \
Connection refused"""
NO_PACKAGE = f"""npm error code ENOENT
npm error enoent Could not read package.json: Error: ENOENT: no such file or directory, \
open '{ROOT}/package.json'"""
WRONG_TOTAL = """FAILED tests/test_cart.py::test_discount - assert 90 == 81
1 failed, 11 passed in 0.41s"""
MIGRATE = "psql -h localhost -f db/migrate.sql"


def sessions(now: float) -> list[Transcript]:
    def claude_code(days_ago: int, task: str) -> ClaudeCode:
        return ClaudeCode(f"example-{days_ago}", cwd=ROOT, at=now - days_ago * DAY_S).prompt(task)

    def codex(days_ago: int, task: str) -> Codex:
        return (
            Codex(f"example-{days_ago}", cwd=ROOT, at=now - days_ago * DAY_S).header().prompt(task)
        )

    return [
        # Fixed by a changed command.
        claude_code(6, "Seed the catalogue")
        .bash("python scripts/seed.py", NO_YAML, 1)
        .bash("grep -i yaml pyproject.toml", '"pyyaml>=6",')
        .bash("uv run python scripts/seed.py", "Seeded 40 products"),
        # Fixed by a set-up step.
        codex(5, "Add a column for the gift note")
        .exec_command(MIGRATE, NO_DATABASE, 2)
        .exec_command("cat compose.yaml", "services:\n  db:\n    image: postgres")
        .exec_command("docker compose up -d db", "Container example-shop-db-1  Started")
        .exec_command(MIGRATE, "ALTER TABLE"),
        # Fixed by running in another folder. Then a bug, whose fix is no use to another session.
        claude_code(4, "Show the discount in the cart")
        .bash("npm run build", NO_PACKAGE, 254)
        .bash("cd web && npm run build", "built in 1.2s")
        .bash("uv run pytest -q", WRONG_TOTAL, 1)
        .edit(f"{ROOT}/shop/cart.py", "total - discount", "total * (1 - discount)")
        .bash("uv run pytest -q", "12 passed in 0.39s"),
        # The pipe hides the first failure's status.
        codex(3, "Seed the new gift cards")
        .exec_command("python scripts/seed.py 2>&1 | tail -5", NO_YAML)
        .exec_command("ls -a", ".venv\npyproject.toml\nscripts\nuv.lock\nweb")
        .exec_command("uv run python scripts/seed.py 2>&1 | tail -5", "Seeded 43 products"),
        # A search that finds nothing is no failure.
        claude_code(2, "Index the orders by date")
        .bash("grep -r orders_by_date db", "", 1)
        .bash(MIGRATE, NO_DATABASE, 2)
        .bash("docker compose up -d db", "Container example-shop-db-1  Started")
        .bash(MIGRATE, "CREATE INDEX"),
        codex(1, "Prepare the release")
        .exec_command("python scripts/seed.py", NO_YAML, 1)
        .exec_command("uv run python scripts/seed.py", "Seeded 43 products")
        .exec_command("npm run build", NO_PACKAGE, 254)
        .exec_command("cd web && npm run build", "built in 1.1s"),
    ]


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("usage: python -m examples.history FOLDER")
    for session in sessions(time.time()):
        session.write(Path(sys.argv[1], f"{session.session_id}.jsonl"))
