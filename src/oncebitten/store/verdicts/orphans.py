"""Select the rows about an error that their project no longer has."""

from __future__ import annotations

from sqlalchemy import ColumnElement, Table, exists

from oncebitten.store.schema import failures


def is_orphan(table: Table) -> ColumnElement[bool]:
    same = (failures.c[name] == table.c[name] for name in ("project_id", "fingerprint"))
    return ~exists().where(*same)
