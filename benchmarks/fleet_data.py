"""Made-up reports of 200 agents, and a store filled with a million of their learnings."""

import json
import random
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime
from functools import partial
from multiprocessing import get_context

from sqlalchemy import Connection, text

from oncebitten.core.session import Report
from oncebitten.ingest.reports.batch import ingest_reports
from oncebitten.store import schema
from oncebitten.store.database import Database

AGENTS = [f"agent-{number}" for number in range(200)]
PROJECTS = [f"project-{number}" for number in range(10)]
#: Those that a report has rows in, and their columns that differ in a copy.
TABLES = ("sessions", "failures", "session_learnings", "spending", "reports")
IDS = ("id", "session_id", "call_key", "place", "digest", "report_id")
_CORES = 2
# Building an index afterwards is many times quicker than keeping it up. Each of these queries gives
# the statement that drops something, and the one that makes it again.
_SEARCH_INDEX = """
    SELECT 'DROP INDEX ' || indexname, indexdef FROM pg_indexes
    WHERE tablename = ANY(:tables) AND indexdef ~ 'USING gin'"""
_FOREIGN_KEYS = """
    SELECT 'ALTER TABLE ' || conrelid::regclass || ' DROP CONSTRAINT ' || conname,
        'ALTER TABLE ' || conrelid::regclass || ' ADD CONSTRAINT ' || conname || ' '
            || pg_get_constraintdef(oid) || ' NOT VALID'
    FROM pg_constraint WHERE contype = 'f' AND conrelid::regclass::text = ANY(:tables)"""
_INDEXES = """
    SELECT 'DROP INDEX ' || indexname, indexdef FROM pg_indexes
    WHERE tablename = ANY(:tables) AND indexname !~ '^(pk|uq)_'"""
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


def new_lesson(pattern: int) -> list[dict]:
    """Just enough reports of one error, with its fix, for it to be briefed."""
    errors, now = [error(pattern, 0)], time.time()
    return [report(f"new-{pattern}-{one}", one, pattern, errors, now) for one in AGENTS[:3]]


def fill(database: Database, learnings: int, patterns: int) -> None:
    """Ingest one report for each pattern, with three errors, and copy the rows back in time.

    Every pattern then has two fixes and may be briefed, and a quarter are validated.
    """
    with database.write() as connection:
        slow_index = _drop(connection, _SEARCH_INDEX)
    seed = partial(_seed, patterns, time.time())
    seed(range(len(PROJECTS)))
    rest = range(len(PROJECTS), patterns)
    with ProcessPoolExecutor(_CORES, get_context("spawn")) as pool:
        list(pool.map(seed, (rest[at : at + 500] for at in range(0, len(rest), 500))))
    with database.write() as connection:
        keys, indexes = _drop(connection, _FOREIGN_KEYS), _drop(connection, _INDEXES)
    copies = -(-learnings // (3 * patterns)) - 1
    steps = [_copying(name, copies) for name in sorted(TABLES)], slow_index + indexes
    with ThreadPoolExecutor(_CORES) as pool:
        for statements in steps:
            list(pool.map(partial(run_alone, database), statements))
        for statement in keys:
            run_alone(database, statement)
        list(pool.map(partial(run_alone, database), (f"VACUUM ANALYZE {name}" for name in TABLES)))
    run_alone(database, "ANALYZE projects")
    run_alone(database, "CHECKPOINT")


def _seed(patterns: int, now: float, chosen: range) -> None:
    def made(pattern: int) -> Report:
        met = [(pattern + step) % patterns for step in (0, 10, 20)]
        fixes = 0, 1, 0 if met[2] // 40 % 4 == 0 else None
        errors = [error(one, fix) for one, fix in zip(met, fixes, strict=True)]
        at = now - 3600 - (patterns - pattern) * 4
        return Report(**report(f"seed-{pattern}", AGENTS[pattern % 200], pattern, errors, at))

    with closing(Database()) as database:
        done = ingest_reports(database, map(made, chosen), now)
    assert not done.warnings, done.warnings[:3]


def _drop(connection: Connection, query: str) -> list[str]:
    """Drop what the query lists, and return the statements that make it again."""
    found = connection.execute(text(query), {"tables": list(TABLES)}).all()
    for drop, _ in found:
        connection.exec_driver_sql(drop)
    return [make for _, make in found]


def run_alone(database: Database, statement: str) -> None:
    with database.read() as connection:
        # VACUUM runs in no transaction, and this one has yet to begin.
        driver = connection.connection.driver_connection
        driver.autocommit = True
        driver.execute("SET maintenance_work_mem = '1GB'")
        driver.execute(statement)
        driver.autocommit = False


def _copying(name: str, copies: int) -> str:
    columns = schema.metadata.tables[name].c
    values = ", ".join(_in_copy(name, column) for column in columns)
    names = ", ".join(f'"{column.name}"' for column in columns)
    source = f"{name}, generate_series(1, {copies}) AS copy"
    return f"INSERT INTO {name} ({names}) SELECT {values} FROM {source}"


def _in_copy(table: str, column) -> str:
    name = f'{table}."{column.name}"'
    if column.name in IDS:
        return f"left(md5({name} || copy), 16)"
    if column.name == "agent_name":
        return f"'agent-' || (split_part({name}, '-', 2)::int + 11 * copy) % 200"
    if isinstance(column.type, schema.Moment):
        return f"{name} - copy * interval '40 hours'"
    return name
