"""Send a host's outbox to its server. An item leaves the outbox only once it is acknowledged."""

from __future__ import annotations

import os
import time
from collections import Counter
from collections.abc import Iterator, Sequence

import msgspec

from oncebitten.errors import OncebittenError
from oncebitten.model.pattern import HOUR_S
from oncebitten.pipeline.hosts.packing import Parcel, body_of, pack
from oncebitten.pipeline.reports.drafting import is_alike
from oncebitten.store import exports
from oncebitten.store.database import Database
from oncebitten.store.fleet import outbox, uploads
from oncebitten.store.fleet.outbox import Item, Link
from oncebitten.store.fleet.remote import CHECK_URL, RefusedError, Remote
from oncebitten.store.fleet.uploads import Received, SessionPart
from oncebitten.text.digest import short_id

_BATCH_ITEMS = 200
_BATCH_BYTES = 1 << 20
#: No batch is begun later. The hook's learner has five minutes for all its work.
_BUDGET_S = 120.0
#: Finding one item that is refused takes several requests.
_MAX_REFUSALS = 20
#: These may be the fault of one item.
_SELECTIVE = (403, 413, 422, 500)


class Push:
    """One run. Its counts hold also when it ends in a fault."""

    def __init__(self, database: Database, remote: Remote, host: str, now: float) -> None:
        self._database, self._remote, self._now = database, remote, now
        self._link = Link(remote.url, host, 0, os.urandom(8).hex())
        self._token_hash = short_id(host + remote.token)
        self._deadline = time.monotonic() + _BUDGET_S
        #: The answer to an empty upload, once one was needed.
        self._standing: Received | None = None
        self._singled_out, self._has_lost = 0, False
        self.sessions = self.verdicts = self.dropped = 0
        self.refusals: Counter[str] = Counter()
        self.is_resending = False

    def queue(self, *, resend: bool = False) -> None:
        """Everything, if this server has not been sent to before."""
        with self._database.write() as connection:
            link = outbox.link_of(connection)
            if (
                link
                and link[:2] == self._link[:2]
                and outbox.is_watching(connection)
                and not resend
            ):
                self._link = self._link._replace(uploads=link.uploads)
            else:
                outbox.watch(connection)
            outbox.save_link(connection, self._link)

    def run(self) -> None:
        self._send_due()
        if self._has_lost:
            self.is_resending = True
            self._send_due()

    def _send_due(self) -> None:
        for of_sessions in (True, False):
            with self._database.read() as connection:
                items = outbox.due(connection, of_sessions, self._token_hash, self._now - HOUR_S)
            for start in range(0, len(items), _BATCH_ITEMS):
                if self._is_spent():
                    return
                with self._database.read() as connection:
                    parcels = pack(connection, items[start : start + _BATCH_ITEMS])
                for batch in _batches(parcels):
                    self._send(batch)

    def _is_spent(self) -> bool:
        return time.monotonic() > self._deadline or self._singled_out >= _MAX_REFUSALS

    def _send(self, batch: Sequence[Parcel]) -> None:
        batch = self._without_others(batch)
        if not batch or self._is_spent():
            return
        try:
            received = self._post(batch)
        except RefusedError as error:
            if error.status not in _SELECTIVE:
                raise
            self._narrow(batch, error)
        else:
            self._acknowledge([parcel.item for parcel in batch], received)

    def _narrow(self, batch: Sequence[Parcel], error: RefusedError) -> None:
        # If this is refused too, the fault is the token's or the server's, and ends the run.
        self._standing = self._standing or self._post([])
        if len(own := self._without_others(batch)) < len(batch):
            self._send(own)
        elif len(batch) > 1:
            self._send(batch[: len(batch) // 2])
            self._send(batch[len(batch) // 2 :])
        else:
            self._singled_out += 1
            self._refuse([batch[0].item], f"{error.status}, {error.detail or 'with no reason'}")

    def _without_others(self, batch: Sequence[Parcel]) -> Sequence[Parcel]:
        """Another agent's sessions wait for a token that may send them."""
        if not (agent := self._standing and self._standing.agent):
            return batch
        own, others = [], dict[str, list[Item]]()
        for parcel in batch:
            name = isinstance(parcel.part, SessionPart) and parcel.part.agent
            if name and not is_alike(name, agent):
                others.setdefault(name, []).append(parcel.item)
            else:
                own.append(parcel)
        for name, items in others.items():
            self._refuse(items, f"the agent is {name}, and the token is {agent}'s")
        return own

    def _post(self, batch: Sequence[Parcel]) -> Received:
        body = body_of(batch, self._link.host, self._link.probe)
        answer = self._remote.post_json(uploads.PATH, body)
        try:
            received = msgspec.convert(answer, Received)
        except msgspec.ValidationError:
            received = Received()
        if batch and not (received.uploads or received.is_same_store):
            raise OncebittenError(
                f"{self._remote.url} did not acknowledge the upload.\n{CHECK_URL}"
            )
        return received

    def _acknowledge(self, items: Sequence[Item], received: Received) -> None:
        with self._database.write() as connection:
            if 0 < received.uploads <= self._link.uploads:
                self._has_lost = True
                outbox.watch(connection)
            outbox.acknowledge(connection, items)
            self._link = self._link._replace(uploads=received.uploads)
            outbox.save_link(connection, self._link)
        self.sessions += received.sessions
        self.verdicts += received.verdicts
        self.dropped += received.dropped

    def _refuse(self, items: Sequence[Item], reason: str) -> None:
        with self._database.write() as connection:
            outbox.refuse(connection, items, reason, self._token_hash, self._now)
        self.refusals[reason] += len(items)


def _batches(parcels: Sequence[Parcel]) -> Iterator[list[Parcel]]:
    batch, size = list[Parcel](), 0
    for parcel in parcels:
        own_size = len(exports.encoded(parcel.part))
        if batch and size + own_size > _BATCH_BYTES:
            yield batch
            batch, size = [], 0
        batch.append(parcel)
        size += own_size
    yield batch
