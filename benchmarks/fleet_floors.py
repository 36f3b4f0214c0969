"""What the fleet's figures are set beside: PostgreSQL by itself, and a route that does nothing."""

import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import fleet_data
from sqlalchemy import text

from oncebitten.store import schema
from oncebitten.store.database import Database

_REPORTS = 4000
_CONNECTIONS = 2


def bare_inserts(database: Database, batch: int) -> float:
    """Reports a second, where PostgreSQL only inserts copies of the latest ones' rows."""
    ready = threading.Barrier(_CONNECTIONS)

    def insert(copy: int) -> float:
        with database.read() as connection:
            driver = connection.connection.driver_connection
            reports = connection.execute(text(_chosen(batch))).rowcount
            for name in fleet_data.TABLES:
                connection.execute(text(_staged(name, copy)))
            driver.commit()
            ready.wait()
            began = time.monotonic()
            for number in range(-(-reports // batch)):
                for name in fleet_data.TABLES:
                    rows = f"SELECT (row).* FROM staged_{name} WHERE batch = {number}"
                    driver.execute(f"INSERT INTO {name} {rows}")
                driver.commit()
            return reports / (time.monotonic() - began)

    with ThreadPoolExecutor(_CONNECTIONS) as pool:
        return sum(pool.map(insert, range(_CONNECTIONS)))


def _chosen(batch: int) -> str:
    return f"""
        CREATE TEMPORARY TABLE chosen AS
        SELECT id AS chosen_id, (row_number() OVER () - 1) / {batch} AS batch
        FROM (SELECT id FROM sessions ORDER BY ended_at DESC LIMIT {_REPORTS}) AS latest"""


def _staged(name: str, copy: int) -> str:
    columns, key = schema.metadata.tables[name].c, "id" if name == "sessions" else "session_id"
    values = ", ".join(
        f"left(md5(\"{one.name}\" || 'floor {copy}'), 16) AS {one.name}"
        if one.name in fleet_data.IDS
        else f'"{one.name}"'
        for one in columns
    )
    return f"""
        CREATE TEMPORARY TABLE staged_{name} AS
        SELECT batch, json_populate_record(NULL::{name}, to_json(copy)) AS row
        FROM (SELECT batch, {values} FROM {name} JOIN chosen ON chosen_id = {key}) AS copy
        ORDER BY batch;
        CREATE INDEX ON staged_{name} (batch);
        ANALYZE staged_{name}"""


@contextmanager
def empty_route(port: int) -> Iterator[None]:
    """Serve `POST /` with the server's own libraries, in a process of its own."""
    with subprocess.Popen([sys.executable, __file__, str(port)]) as process:
        try:
            yield
        finally:
            process.kill()


if __name__ == "__main__":
    import uvicorn
    from fastapi import FastAPI

    app = FastAPI()

    @app.post("/")
    async def nothing() -> dict:
        return {}

    uvicorn.run(app, port=int(sys.argv[1]), log_level="error", timeout_keep_alive=600)
