"""The server's tokens."""

from sqlalchemy import Column, Table, Text

from oncebitten.store.schema.base import Moment, metadata

#: A revoked one stays, so that its id still says whose it was.
tokens = Table(
    "tokens",
    metadata,
    Column("id", Text, primary_key=True),
    # SHA-256 of the secret, which is too random to need a slow hash.
    Column("digest", Text, nullable=False, unique=True),
    Column("role", Text, nullable=False),
    Column("agent_name", Text),
    Column("note", Text, nullable=False),
    Column("created_at", Moment, nullable=False),
    Column("revoked_at", Moment),
)
