"""The server's tokens, as rows."""

from __future__ import annotations

from sqlalchemy import Connection, func, select

from oncebitten.model.token import Token
from oncebitten.store.schema.tokens import tokens

_COLUMNS = ["agent_name" if name == "agent" else name for name in Token.__dataclass_fields__]
_ALL = select(*(tokens.c[name] for name in _COLUMNS))
_COUNTS = select(func.count(), func.count(tokens.c.revoked_at))


def add(connection: Connection, token: Token, digest: str) -> None:
    values = (getattr(token, name) for name in Token.__dataclass_fields__)
    connection.execute(tokens.insert(), dict(zip(_COLUMNS, values, strict=True), digest=digest))


def all_tokens(connection: Connection) -> list[Token]:
    """Oldest first."""
    return [Token(*row) for row in connection.execute(_ALL.order_by("created_at", "id"))]


def having(connection: Connection, column: str, value: str) -> Token | None:
    row = connection.execute(_ALL.where(tokens.c[column] == value)).first()
    return Token(*row) if row else None


def revoke(connection: Connection, token_id: str, now: float) -> None:
    where = tokens.c.id == token_id, tokens.c.revoked_at.is_(None)
    connection.execute(tokens.update().where(*where).values(revoked_at=now))


def version(connection: Connection) -> tuple[int, ...]:
    """It changes whenever a token is made or revoked."""
    return tuple(connection.execute(_COUNTS).one())
