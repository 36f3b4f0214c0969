"""Made-up reports of 200 agents, and a store filled with a million of their learnings."""

import json
import random
import time
from datetime import UTC, datetime

from sqlalchemy import text

from oncebitten.core.session import Report
from oncebitten.ingest.reports.batch import ingest_reports
from oncebitten.store import schema
from oncebitten.store.database import Database

AGENTS = [f"agent-{number}" for number in range(200)]
PROJECTS = [f"project-{number}" for number in range(10)]
_SYLLABLES = [a + b for a in "bdfgklmnprstvz" for b in "aiou"]
_TOPICS = ["billing", "search", "checkout", "login", "export", "ledger", "cache", "upload"]
#: An error, its command, and two fixes.
_KINDS = (
    (
        "ModuleNotFoundError: No module named '{name}'",
        "python tools/{topic}.py",
        ("uv add {name}", "uv run --with {name} python tools/{topic}.py"),
    ),
    (
        "Error: Cannot find module '@shop/{name}'",
        "node scripts/{topic}.js",
        ("npm install @shop/{name}", "npm run build -w {name}"),
    ),
    (
        "bash: {name}: command not found",
        "{name} check {topic}",
        ("npx {name} check {topic}", "mise exec -- {name} check {topic}"),
    ),
    (
        'ERROR:  relation "{name}" does not exist',
        "psql -f {topic}.sql",
        ("alembic upgrade head", "psql -f schema/{name}.sql"),
    ),
)


def name_of(pattern: int) -> str:
    return "".join(_SYLLABLES[pattern // 56**place % 56] for place in range(3))


def project_of(pattern: int) -> str:
    return PROJECTS[pattern % len(PROJECTS)]


def task_about(pattern: int) -> str:
    return f"Make the {_TOPICS[pattern // 10 % 8]} job use {name_of(pattern)}, and add a test"


def error(pattern: int, fix: int | None) -> dict[str, str]:
    line, command, fixes = _KINDS[pattern // 10 % 4]
    names = {"name": name_of(pattern), "topic": _TOPICS[pattern // 10 % 8]}
    found = {"error": line.format(**names), "command": command.format(**names)}
    return found if fix is None else found | {"solution": fixes[fix].format(**names)}


def report(number: object, agent: str, pattern: int, errors: list[dict], at: float) -> dict:
    fields = {
        "task_id": f"T-{number}",
        "task": task_about(pattern),
        "project": project_of(pattern),
        "work_type": "feature",
        "outcome": "partial",
        "finished_at": datetime.fromtimestamp(at, UTC).isoformat(),
        "cost": 0.004,
        "tokens": 48210,
        "turns": 31,
        "tools_used": ["Bash", "Edit"],
        "files_modified": [f"src/{name_of(pattern)}.py"],
        "errors_encountered": errors,
    }
    lines = "".join(f"{name}: {json.dumps(value)}\n" for name, value in fields.items())
    return {"name": f"COMP-{number}.md", "agent": agent, "content": f"---\n{lines}---\nDone.\n"}


def random_report(dice: random.Random, number: object, agent: str, patterns: int) -> dict:
    """With one or two errors, most of them solved."""
    first = dice.randrange(patterns)
    met = [first, (first + 10 * dice.randrange(1, 99)) % patterns][: dice.choice((1, 2))]
    errors = [error(one, dice.choice((0, 0, 1, None))) for one in met]
    return report(number, agent, first, errors, time.time())


def fill(database: Database, learnings: int, patterns: int) -> None:
    """Ingest one report for each pattern, with three errors, and copy the rows back in time.

    Every pattern then has two fixes and may be briefed, and a quarter are validated.
    """
    now = time.time()

    def made(pattern: int) -> Report:
        met = [(pattern + step) % patterns for step in (0, 10, 20)]
        fixes = 0, 1, 0 if met[2] // 40 % 4 == 0 else None
        errors = [error(one, fix) for one, fix in zip(met, fixes, strict=True)]
        at = now - 3600 - (patterns - pattern) * 4
        return Report(**report(f"seed-{pattern}", AGENTS[pattern % 200], pattern, errors, at))

    done = ingest_reports(database, map(made, range(patterns)), now)
    assert not done.warnings, done.warnings[:3]
    copies = -(-learnings // (3 * patterns)) - 1
    with database.write() as connection:
        for name in ("sessions", "failures", "session_learnings", "spending", "reports"):
            columns = schema.metadata.tables[name].c
            values = ", ".join(_in_copy(name, column) for column in columns)
            names = ", ".join(f'"{column.name}"' for column in columns)
            source = f"{name}, generate_series(1, {copies}) AS copy"
            connection.execute(text(f"INSERT INTO {name} ({names}) SELECT {values} FROM {source}"))
        connection.execute(text("ANALYZE"))


def _in_copy(table: str, column) -> str:
    name = f'{table}."{column.name}"'
    if column.name in ("id", "session_id", "call_key", "place", "digest", "report_id"):
        return f"left(md5({name} || copy), 16)"
    if column.name == "agent_name":
        return f"'agent-' || (split_part({name}, '-', 2)::int + 11 * copy) % 200"
    if isinstance(column.type, schema.Moment):
        return f"{name} - copy * interval '40 hours'"
    return name
