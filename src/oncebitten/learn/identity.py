"""Ids that come out the same wherever and however often a thing is seen."""

from __future__ import annotations

from oncebitten.model.session import Session
from oncebitten.text.digest import digest

#: A call id this long is random, so it names the call in a resumed or forked session too.
_UNIQUE_ID_CHARS = 20


def short_id(*parts: str) -> str:
    return digest("\0".join(parts))[:16]


def pattern_id(project_id: int, fingerprint: str) -> str:
    return short_id(str(project_id), fingerprint)


def session_id(session: Session) -> str:
    return short_id(session.client, session.id)


def call_id(session: Session, client_call_id: str) -> str:
    if len(client_call_id) >= _UNIQUE_ID_CHARS:
        return short_id(client_call_id)
    return short_id(session.client, session.id, client_call_id)
