"""Store a host's upload on the server. No path that it names is opened, or kept as one."""

from __future__ import annotations

from sqlalchemy import Connection

from oncebitten.ingest.intake import ingest
from oncebitten.ingest.uploads import format as upload_format
from oncebitten.ingest.uploads.checks import Sender, admit
from oncebitten.ingest.uploads.format import Received
from oncebitten.ingest.uploads.sessions import claims_of, head_ids, own_ids_of, replace_sessions
from oncebitten.ingest.uploads.verdicts import replace_verdicts
from oncebitten.store import claims, outbox
from oncebitten.store.database import Database, insert
from oncebitten.store.schema import upload_counts


def receive(
    database: Database, body: bytes, now: float, *, agent: str | None, is_admin: bool
) -> Received:
    """Store an upload, all or nothing. The caller synthesizes.

    Raises InputError for a malformed body, and with `agent` ForbiddenError for another's data.
    """
    upload = upload_format.read(body)
    sender = Sender(upload.host, agent, is_admin)
    if not (upload.sessions or upload.patterns or upload.approvals):
        return Received(agent=agent)
    with database.read() as connection:
        link = outbox.link_of(connection)
    if link and (link.host, link.probe) == (upload.host, upload.probe):
        return Received(agent=agent, is_same_store=True)
    admitted = admit(upload, sender, now)

    def store(connection: Connection) -> Received:
        if upload.patterns or upload.approvals:
            claims.require_all(connection)
        received = Received(agent=agent)
        own_ids = own_ids_of(connection, admitted.projects, sender.host)
        with ingest(connection, now) as intake:
            replace_sessions(intake, admitted.arrivals, own_ids, sender, received)
        replace_verdicts(connection, admitted, head_ids(connection, own_ids), sender, received)
        received.uploads = count_upload(connection, sender.host)
        return received

    return claims.write(database, claims_of(admitted.arrivals, sender), store)


# The count of each host's stored uploads, from which a host can tell that the server lost some.


def count_upload(connection: Connection, host: str) -> int:
    """Increment the host's count, and return it."""
    first = insert(connection, upload_counts).values(host=host, uploads=1)
    more = first.on_conflict_do_update(
        index_elements=["host"], set_={"uploads": upload_counts.c.uploads + 1}
    )
    return int(connection.execute(more.returning(upload_counts.c.uploads)).scalar_one())
