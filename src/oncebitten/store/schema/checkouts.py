"""What the sweep has seen in checkouts."""

from sqlalchemy import JSON, Boolean, Column, ForeignKey, Integer, Table, Text

from oncebitten.store.schema.base import Moment, metadata

#: By host, because a file that git does not track may be in one host's checkout alone.
checkout_baselines = Table(
    "checkout_baselines",
    metadata,
    Column("project_id", Integer, ForeignKey("projects.id"), primary_key=True),
    Column("host", Text, primary_key=True),
    Column("fingerprint", Text, primary_key=True),
    Column("matched_at", Moment, nullable=False),
    Column("files", JSON, nullable=False),
    Column("versions", JSON, nullable=False),
    Column("found_stale", Boolean, nullable=False),
    Column("advised_files", JSON, nullable=False),
)
