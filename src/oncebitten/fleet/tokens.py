"""Make, find and revoke the server's tokens."""

from __future__ import annotations

import secrets
import time

from sqlalchemy import Connection, func, select

from oncebitten.core.digest import digest
from oncebitten.core.errors import InputError
from oncebitten.core.token import Role, Token
from oncebitten.fixes.reported import safe_name
from oncebitten.redact import DEFAULT
from oncebitten.store.database import Database
from oncebitten.store.schema import tokens

#: The redactor recognises tokens by this.
PREFIX = "oncebitten_"
#: How long a server may use its cache of tokens without checking the database.
TRUSTED_FOR_S = 0.25
_ID_BYTES = 6
_SECRET_BYTES = 24

_COLUMNS = ["agent_name" if name == "agent" else name for name in Token.__dataclass_fields__]
_ALL = select(*(tokens.c[name] for name in _COLUMNS))
_COUNTS = select(func.count(), func.count(tokens.c.revoked_at))


def create(
    database: Database, role: Role, agent: str | None, note: str, now: float
) -> tuple[Token, str]:
    """Return a new token and its secret, which is not stored.

    The secret begins with the id, so that a leak can be traced.
    """
    check(role, agent)
    token = Token(secrets.token_hex(_ID_BYTES), role, agent, safe_name(note, DEFAULT), now)
    secret = PREFIX + token.id + secrets.token_hex(_SECRET_BYTES)
    with database.write() as connection:
        _insert_token(connection, token, digest(secret))
    return token, secret


def check(role: Role, agent: str | None) -> None:
    if agent is not None and role == "admin":
        raise InputError(
            "an admin token can make any other, so it can't be bound to an agent.\n"
            "Leave the agent out, or give the role `write`."
        )
    if agent is not None and (not agent or safe_name(agent, DEFAULT) != agent):
        raise InputError(
            "the agent's name would not be stored as it is given.\n"
            "Give a short name on one line, which does not look like a secret."
        )


def list_tokens(database: Database) -> list[Token]:
    """Oldest first, the revoked ones too."""
    if not database.exists():
        return []
    with database.read() as connection:
        return _all_tokens(connection)


def has_admin(database: Database) -> bool:
    return any(one.role == "admin" and not one.revoked_at for one in list_tokens(database))


def id_in(given: str) -> str:
    """A token's id, given either the id or the whole token."""
    given = given.strip()
    return given.removeprefix(PREFIX)[: 2 * _ID_BYTES] if given.startswith(PREFIX) else given


def is_id(text: str) -> bool:
    return len(text) == 2 * _ID_BYTES and text.isascii() and text.isalnum()


def revoke(database: Database, token_id: str, now: float) -> Token | None:
    """Revoke a token, and wait until no server accepts it. None if there is no such token."""
    if not (is_id(token_id) and database.exists()):
        return None
    with database.write() as connection:
        _mark_revoked(connection, token_id, now)
        token = _tokens_having(connection, "id", token_id)
    if token:
        time.sleep(TRUSTED_FOR_S)
    return token


def with_digest(database: Database, secret_digest: str) -> Token | None:
    with database.read() as connection:
        return _tokens_having(connection, "digest", secret_digest)


def version(database: Database) -> tuple[int, ...]:
    with database.read() as connection:
        return _stored_version(connection)


# The server's tokens, as rows.


def _insert_token(connection: Connection, token: Token, digest: str) -> None:
    values = (getattr(token, name) for name in Token.__dataclass_fields__)
    connection.execute(tokens.insert(), dict(zip(_COLUMNS, values, strict=True), digest=digest))


def _all_tokens(connection: Connection) -> list[Token]:
    """Oldest first."""
    return [Token(*row) for row in connection.execute(_ALL.order_by("created_at", "id"))]


def _tokens_having(connection: Connection, column: str, value: str) -> Token | None:
    row = connection.execute(_ALL.where(tokens.c[column] == value)).first()
    return Token(*row) if row else None


def _mark_revoked(connection: Connection, token_id: str, now: float) -> None:
    where = tokens.c.id == token_id, tokens.c.revoked_at.is_(None)
    connection.execute(tokens.update().where(*where).values(revoked_at=now))


def _stored_version(connection: Connection) -> tuple[int, ...]:
    """A value that changes whenever a token is made or revoked."""
    return tuple(connection.execute(_COUNTS).one())
