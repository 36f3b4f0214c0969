"""Stable ids for sessions, calls, errors and patterns."""

from __future__ import annotations

from oncebitten.core.digest import short_id
from oncebitten.core.session import Session

#: A call id this long is random, so it names the call in a resumed or forked session too.
_UNIQUE_ID_CHARS = 20
#: Stored ids depend on this list, so it never grows. A report that names any other client waits
#: for its transcript as one that names none does.
_CLIENTS_IN_REPORT_IDS = ("claude-code", "codex", "gemini-cli", "opencode")


def pattern_id(project_id: int, fingerprint: str) -> str:
    return short_id(str(project_id), fingerprint)


def session_id(session: Session) -> str:
    return short_id(session.client, session.id)


def report_session_id(agent: str, name: str, session_id: str = "", client: str = "") -> str:
    """The id of a completion report's session, from its agent and its file's name.

    Pass the `session_id` and `client` that the report will give, if it will. What is recorded
    under this id stays with the session, also when its transcript gives it another.
    """
    if session_id:
        return short_id(client if client in _CLIENTS_IN_REPORT_IDS else "report", session_id)
    return short_id("report", agent, name)


def error_key(session_id: str, template: str) -> str:
    """Stands for an error of a session, whether its report or its transcript tells of it."""
    return short_id(session_id, "error", template)


def call_id(session: Session, client_call_id: str) -> str:
    if len(client_call_id) >= _UNIQUE_ID_CHARS:
        return short_id(client_call_id)
    return short_id(session.client, session.id, client_call_id)
