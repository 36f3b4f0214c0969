"""Give their fields to the fixes that release 0.1.0 stored as sentences."""

from __future__ import annotations

from sqlalchemy import JSON, Connection, Text, bindparam, column, select, table

from oncebitten.fixes.prose import taken_apart
from oncebitten.store.sql import in_lists

#: As revision 0012 has it, since a migration runs this.
_FAILURES = table("failures", column("id", Text), column("command", Text), column("fix", JSON))


def take_apart_old_fixes(connection: Connection) -> None:
    """Split old fixes into fields.

    Each keeps its wording and commands, since approvals and rejections refer to those.
    """
    own = _FAILURES.c
    ids = connection.scalars(select(own.id).where(own.fix.is_not(None))).all()
    for some in in_lists(ids):
        rows = [
            {"key": key, "fix": fix | {"remedy": vars(taken_apart(fix["remedy"], command))}}
            for key, command, fix in connection.execute(select(_FAILURES).where(own.id.in_(some)))
            if isinstance(fix, dict) and fix.get("remedy") and "kind" not in fix["remedy"]
        ]
        if rows:
            connection.execute(_FAILURES.update().where(own.id == bindparam("key")), rows)
