"""Learn from what sessions did with the advice that there was."""

from __future__ import annotations

from sqlalchemy import Connection

from oncebitten.learn.analysis import Analysis


class Feedback:
    """For one run over sessions, which come oldest first."""

    def take(
        self, connection: Connection, analysis: Analysis, session_id: str, seen: set[str]
    ) -> None:
        """From a session that was just stored under this id. `seen`: calls known before."""
