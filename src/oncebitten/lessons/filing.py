"""Replace some sources' items, and add up again only the keys under which something changed."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import Any

import msgspec
from sqlalchemy import Connection, select

from oncebitten.lessons.entries import Item, as_part, project_of, sum_for, whole_of
from oncebitten.store import snapshot_rows
from oncebitten.store.database import upsert
from oncebitten.store.listed import first_of_each, listed, remove_all
from oncebitten.store.schema import snapshot_items
from oncebitten.store.snapshot_rows import as_json, id_of
from oncebitten.store.sql import in_lists, rows_among

_KEYS_AT_ONCE = 2000
#: A rank is stored whole, and is often a time in seconds.
_RANK_SCALE = 1000
_OF_SOURCES = "SELECT source_id, key_id, key, content FROM snapshot_items WHERE source_id IN :among"


class Filing:
    """Makes one version of the snapshot: `swap` as often as needed, and then `finish`."""

    def __init__(self, connection: Connection, *, anew: bool) -> None:
        """With `anew`, nothing that was filed before is kept."""
        self._connection, self._anew = connection, anew
        self._changed: set[str] = set()
        if anew:
            connection.execute(snapshot_items.delete())

    def swap(self, sources: Iterable[str], items: Iterable[Item]) -> None:
        """Make these all the items of the sources."""
        self._swap(sources, map(as_part, items))

    def finish(self) -> None:
        for keys in in_lists([key for key in self._changed if whole_of(key)], _KEYS_AT_ONCE):
            self._changed.difference_update(keys)
            sums = ((key, whole_of(key), value) for key, value in self._sums(keys))
            self._swap(keys, [Item(key, whole, one) for key, whole, one in sums if whole and one])
        entries = ((key, project_of(key, value), value) for key, value in self._sums(self._changed))
        snapshot_rows.save(self._connection, entries, anew=self._anew)

    def _swap(self, sources: Iterable[str], items: Iterable[Item]) -> None:
        given = defaultdict(list)
        for source, key, value in items:
            given[source, key].append(value)
        ids = {source: id_of(source) for source in sources}
        stored = rows_among(self._connection, _OF_SOURCES, () if self._anew else ids.values())
        before, rows = {(row[0], row[1]): row[2:] for row in stored}, []
        for (source, key), values in given.items():
            place, content = (ids[source], id_of(key)), as_json(values)
            if before.pop(place, ("", ""))[1] != content:
                rank = round(max(map(sum_for(key).rank, values)) * _RANK_SCALE)
                row = {"source_id": place[0], "key_id": place[1], "rank": rank}
                rows.append(row | {"key": as_json(key), "content": content})
                self._changed.add(key)
        self._changed.update(msgspec.json.decode(key) for key, _ in before.values())
        remove_all(self._connection, snapshot_items, before)
        upsert(self._connection, snapshot_items, rows)

    def _sums(self, keys: Collection[str]) -> Iterator[tuple[str, Any]]:
        """Each key with what its items add up to, or None."""
        by_most = defaultdict(list)
        for key in keys:
            by_most[sum_for(key).most].append(key)
        for most, alike in by_most.items():
            for some in in_lists(alike, _KEYS_AT_ONCE):
                ids = [id_of(key) for key in some]
                heard = self._heard(ids, most)
                for key, key_id in zip(some, ids, strict=True):
                    values = [one for text in heard[key_id] for one in msgspec.json.decode(text)]
                    yield key, sum_for(key).add(values) if values else None

    def _heard(self, key_ids: list[int], most: int) -> dict[int, list[str]]:
        connection, found = self._connection, defaultdict(list)
        places = listed(connection, [snapshot_items.c.key_id], zip(key_ids))
        source, item = first_of_each(
            connection, places, snapshot_items, lambda c: (c.rank.desc(), c.source_id.desc()), most
        )
        query = select(item.key_id, item.source_id, item.content).select_from(source)
        for key_id, _, content in sorted(map(tuple, connection.execute(query))):
            found[key_id].append(content)
        return found
