"""What a host has yet to send to its server, and what a server keeps of its hosts."""

from sqlalchemy import BigInteger, Column, Double, Integer, Table, Text, text

from oncebitten.store.schema.base import metadata

#: One row, for as long as this store is a host's.
outbox_link = Table(
    "outbox_link",
    metadata,
    Column("url", Text, primary_key=True),
    Column("host", Text, nullable=False),
    # How many uploads of this host the server had taken at the last one.
    Column("uploads", BigInteger, nullable=False),
    # New in each run. A server that finds it in its own store shares that with the host.
    Column("probe", Text, nullable=False),
)

#: What has changed since the server last acknowledged it. The triggers are in `store.fleet`.
outbox = Table(
    "outbox",
    metadata,
    Column("kind", Text, primary_key=True),
    # 0 for a session.
    Column("project_id", Integer, primary_key=True, autoincrement=False),
    # A session's id, a pattern's fingerprint or an approval's seal.
    Column("subject", Text, primary_key=True),
    Column("changes", BigInteger, nullable=False, server_default="1"),
    # Unix seconds, as a trigger can write them.
    Column("since", Double, nullable=False),
    Column("refusal", Text, nullable=False, server_default=text("''")),
    # A hash of the token that was refused, and when.
    Column("refused_token", Text, nullable=False, server_default=text("''")),
    Column("refused_at", Double, nullable=False, server_default="0"),
)

#: A count that has gone back tells a host that the server has lost uploads.
upload_counts = Table(
    "upload_counts",
    metadata,
    Column("host", Text, primary_key=True),
    Column("uploads", BigInteger, nullable=False),
)

#: Who sent each correction, mark, merge and approval, and so may take it back.
upload_authors = Table(
    "upload_authors",
    metadata,
    Column("subject", Text, primary_key=True),
    Column("project_id", Integer, primary_key=True, autoincrement=False),
    Column("slot", Text, primary_key=True),
    Column("host", Text, nullable=False),
    # Empty for a token that is no one agent's.
    Column("agent_name", Text, nullable=False),
    # A hash of what was sent. What has since been put in its place is not the author's.
    Column("seal", Text, nullable=False),
)
