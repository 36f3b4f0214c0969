"""The store's clock, to which every time from the future is set back before it is stored."""

from __future__ import annotations

import time

from sqlalchemy import Connection


def present(connection: Connection, now: float) -> float:
    """The latest time at which anything can have happened.

    A `now` that was set back does not lower it: what came after that time really came later.
    """
    return max(now, time.time()) + skew_s(connection)


def skew_s(connection: Connection) -> float:
    """How far the store's clock is ahead of this machine's. Hosts that share one go by its own."""
    if connection.dialect.name == "sqlite":
        return 0.0
    asked_at = time.time()
    reply = connection.exec_driver_sql("SELECT extract(epoch FROM clock_timestamp())")
    theirs = float(reply.scalar_one())
    # Exactly 0 where the clocks agree, however long the answer took.
    return theirs - min(max(theirs, asked_at), time.time())
