"""Time a cycle's publishing, and the retention, on the fleet's data in a private PostgreSQL.

The floor of publishing is wording every file afresh. That of folding is deleting the same rows.
"""

from __future__ import annotations

import argparse
import os
import random
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import fleet_data
from fleet import POSTGRESQL, postgresql, scalar
from sqlalchemy import text

from oncebitten.core.files import home_folder
from oncebitten.core.session import Report
from oncebitten.curation.retention import fold_old
from oncebitten.ingest.reports.batch import ingest_reports
from oncebitten.lessons.publish.files import publish
from oncebitten.lessons.synthesis import refresh
from oncebitten.store.database import Database
from oncebitten.store.fast.projects import project_ids

#: Few, so that each has come back often enough to be folded.
_REPEATED_PATTERNS = 40
_FOLDED_TABLES = ("failures", "session_learnings", "pruned")


@contextmanager
def timed(label: str) -> Iterator[list[str]]:
    notes, began, used = [], time.monotonic(), time.process_time()
    yield notes
    times = f"{time.monotonic() - began:.2f} s, {time.process_time() - used:.2f} s of CPU"
    print(f"{label}: {', '.join([times, *notes])}", flush=True)


def publishing(database: Database, patterns: int) -> None:
    def run(label: str) -> None:
        refresh(database, time.time())
        with timed(label) as notes:
            files = publish(database).files
            written = sum(file.change != "unchanged" for file in files)
            notes.append(f"{written:,} of {len(files):,} files written")

    run("First publishing")
    run("With nothing new")
    for seals in Path(home_folder()).glob("cycles/seals-*"):
        seals.unlink()
    run("With nothing new, worded afresh")
    dice = random.Random(0)
    for many in (10, patterns):
        made = (
            fleet_data.random_report(dice, f"{many}-{n}", dice.choice(fleet_data.AGENTS), patterns)
            for n in range(many)
        )
        ingest_reports(database, (Report(**one) for one in made), time.time())
        run(f"After {many:,} reports")


def retention(database: Database) -> None:
    def describe(label: str) -> None:
        for name in _FOLDED_TABLES:
            fleet_data.run_alone(database, f"VACUUM FULL ANALYZE {name}")
        sizes = " + ".join(f"pg_total_relation_size('{name}')" for name in _FOLDED_TABLES)
        rows = scalar(database, "SELECT count(*) FROM session_learnings")
        counted = scalar(database, "SELECT sum(weight) FROM session_learnings")
        whole = scalar(database, "SELECT pg_database_size(current_database())")
        print(f"{label}: {counted:,} learnings in {rows:,} rows; with their failures", end=" ")
        print(f"{scalar(database, f'SELECT {sizes}') / 1e6:.0f} MB, of {whole / 1e6:.0f} MB")

    Path(home_folder()).mkdir(exist_ok=True)
    Path(home_folder(), "config.toml").write_text("[retention]\ndays = 30\n")
    describe("Before")
    with database.write() as connection, timed("Deleting every failure and learning"):
        chosen, trial = project_ids(connection, None), connection.begin_nested()
        connection.execute(text("DELETE FROM failures"))
        connection.execute(text("DELETE FROM session_learnings"))
        trial.rollback()
    folded = -1
    while folded:
        with timed("Folding") as notes:
            folded = fold_old(database, chosen, time.time())
            notes.append(f"{folded:,} learnings")
    describe("After")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("part", choices=("publishing", "retention"))
    parser.add_argument("--learnings", type=int, default=1_000_000)
    parser.add_argument("--patterns", type=int, default=20_000, help="of publishing")
    given = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as home,
        postgresql.private_server(**POSTGRESQL) as server,
    ):
        for name in [name for name in os.environ if name.startswith("ONCEBITTEN_")]:
            del os.environ[name]
        os.environ |= {"HOME": home, "ONCEBITTEN_DATABASE_URL": server.new_database_url()}
        os.chdir(home)
        with closing(Database()) as database:
            if given.part == "publishing":
                fleet_data.fill(database, given.learnings, given.patterns)
                publishing(database, given.patterns)
            else:
                fleet_data.fill(database, given.learnings, _REPEATED_PATTERNS)
                retention(database)


if __name__ == "__main__":
    main()
