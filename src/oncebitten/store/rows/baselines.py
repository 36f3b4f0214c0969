"""What sweeps saw in a checkout, as rows."""

from __future__ import annotations

from collections.abc import Mapping

from sqlalchemy import Connection, select

from oncebitten.model.trace import Baseline
from oncebitten.store.database import upsert
from oncebitten.store.schema.checkouts import checkout_baselines


def of_project(connection: Connection, project_id: int, host: str) -> dict[str, Baseline]:
    """By fingerprint."""
    query = select(checkout_baselines).filter_by(project_id=project_id, host=host)
    return {
        row.fingerprint: Baseline(
            row.matched_at,
            frozenset(row.files),
            row.versions,
            row.found_stale,
            frozenset(row.advised_files),
        )
        for row in connection.execute(query)
    }


def replace(
    connection: Connection, project_id: int, host: str, baselines: Mapping[str, Baseline]
) -> None:
    place = {"project_id": project_id, "host": host}
    connection.execute(checkout_baselines.delete().filter_by(**place))
    rows = [
        place
        | {"fingerprint": fingerprint, "matched_at": seen.matched_at, "versions": seen.versions}
        | {"files": sorted(seen.files), "advised_files": sorted(seen.advised_files)}
        | {"found_stale": seen.found_stale}
        for fingerprint, seen in baselines.items()
        if seen.files or seen.versions or seen.advised_files
    ]
    upsert(connection, checkout_baselines, rows)
