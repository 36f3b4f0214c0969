"""A snapshot that was amended again and again holds what one written whole would."""

import os
import random

import pytest

from oncebitten.core.errors import OncebittenError
from oncebitten.store import snapshot_writer
from oncebitten.store.snapshot import Snapshot
from oncebitten.store.snapshot_writer import amend, encoded, held_version, in_one_table
from tests.support.snapshots import held_entries

NAME = "snapshot"
MANY = {f"key {number}": "advice " * 20 for number in range(3000)}


def version(number):
    return f"{number:016x}"


@pytest.mark.parametrize("seed", range(3))
def test_any_changes_add_up_and_a_reader_never_sees_part_of_one(tmp_path, monkeypatch, seed):
    home, draw, known, replace = str(tmp_path), random.Random(seed), {}, os.replace
    snapshot_writer.write(home, known)

    def watched(*paths):
        replace(*paths)
        assert held_entries(home) == known

    monkeypatch.setattr(os, "replace", watched)
    for number in range(40):
        keys = (f"é\0{draw.randrange(300)}" for _ in range(draw.choice((0, 1, 5, 80))))
        changes = {key: draw.choice((None, [number], "x" * draw.randrange(400))) for key in keys}
        before = known
        known = {key: value for key, value in (known | changes).items() if value is not None}
        with Snapshot(home) as reader:
            amend(home, NAME, encoded(changes), version(number))
            assert {key: reader.get(key) for key in changes} == {k: before.get(k) for k in changes}
        assert held_version(home, NAME) == version(number)
    (tmp_path / "copy").write_bytes(b"".join(in_one_table(home, NAME)))
    assert held_entries(home, "copy") == known


def test_a_small_change_leaves_the_large_file_alone(tmp_path):
    snapshot_writer.write(str(tmp_path), MANY)
    base = (tmp_path / NAME).read_bytes()
    amend(str(tmp_path), NAME, encoded({"key 1": None, "new": 1}), version(1))
    assert (tmp_path / NAME).read_bytes() == base
    assert (tmp_path / "snapshot.changes").stat().st_size < len(base) / 1000


def test_a_table_that_grew_from_nothing_has_small_buckets(tmp_path):
    snapshot_writer.write(str(tmp_path), {})
    for number in range(30):
        some = dict(list(MANY.items())[number * 100 :][:100])
        amend(str(tmp_path), NAME, encoded(some), version(number))
    with Snapshot(str(tmp_path)) as held:
        assert held.base.count() > len(MANY) / 5


@pytest.mark.parametrize("name", [NAME, "snapshot.changes"])
def test_what_something_else_wrote_to_is_neither_amended_nor_served(tmp_path, name):
    snapshot_writer.write(str(tmp_path), MANY)
    amend(str(tmp_path), NAME, encoded({"key 1": None}), version(1))
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:50])
    assert held_version(str(tmp_path), NAME) == ""
    with Snapshot(str(tmp_path)) as held, pytest.raises(OncebittenError, match="is damaged"):
        held.get("key 2")
