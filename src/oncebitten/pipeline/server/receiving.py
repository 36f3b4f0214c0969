"""Store a host's upload on the server. No path that it names is opened, or kept as one."""

from __future__ import annotations

from oncebitten.pipeline.server.admitting import Sender, admit
from oncebitten.pipeline.server.placing import project_ids_of
from oncebitten.pipeline.server.replacing import replace_sessions
from oncebitten.pipeline.server.verdicts import replace_verdicts
from oncebitten.store.database import Database
from oncebitten.store.fleet import outbox, uploads
from oncebitten.store.fleet.upload_counts import count_upload
from oncebitten.store.fleet.uploads import Received


def receive(
    database: Database, body: bytes, now: float, *, agent: str | None, is_admin: bool
) -> Received:
    """All of it or none. The caller synthesizes.

    Raises InputError for a malformed body, and with `agent` ForbiddenError for another's data.
    """
    upload = uploads.read(body)
    sender = Sender(upload.host, agent, is_admin)
    received = Received(agent=agent)
    if not (upload.sessions or upload.patterns or upload.approvals):
        return received
    with database.read() as connection:
        link = outbox.link_of(connection)
    if link and (link.host, link.probe) == (upload.host, upload.probe):
        return Received(agent=agent, is_same_store=True)
    admitted = admit(upload, sender, now)
    with database.write() as connection:
        project_ids = project_ids_of(connection, admitted.projects, sender.host)
        replace_sessions(connection, admitted.arrivals, project_ids, sender, received, now)
        replace_verdicts(connection, admitted, project_ids, sender, received)
        received.uploads = count_upload(connection, sender.host)
    return received
