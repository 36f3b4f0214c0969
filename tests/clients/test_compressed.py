import sys
import tracemalloc
from importlib import import_module

import pytest

from oncebitten.clients.transcripts import find
from tests.support.transcripts import Codex, Reading

zstd = import_module("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")


@pytest.fixture
def plain(tmp_path):
    story = Codex().header().exec_command("make", "make: cc: command not found", 2)
    return story.write(tmp_path / "rollout.jsonl")


def packed(plain, content):
    path = plain.with_name(f"{plain.name}.zst")
    path.write_bytes(content)
    return path


def test_session_counts_once_before_during_and_after_its_compression(oncebitten, tmp_path, plain):
    assert oncebitten.json("learn", tmp_path)["failures"] == 1
    frames = b"".join(map(zstd.compress, plain.read_bytes().splitlines(keepends=True)))
    path = packed(plain, frames)
    assert list(find([tmp_path])) == [plain]
    plain.unlink()
    assert Reading(path).commands == ["make"]
    again = oncebitten.json("learn", tmp_path)
    assert (again["sessions"], again["calls"], again["failures"], again["skipped"]) == (0, 0, 0, [])


def test_cut_or_damaged_file_is_skipped_with_the_reason(plain):
    whole = zstd.compress(plain.read_bytes())
    assert "cut short" in str(Reading(packed(plain, whole[:-9])).items)
    assert "damaged" in str(Reading(packed(plain, whole[:4] + b"\xff" * 99)).items)


def test_bomb_is_skipped_in_bounded_memory(plain):
    path = packed(plain, zstd.compress(plain.read_bytes()) + zstd.compress(bytes(16 << 20)) * 64)
    tracemalloc.start()
    try:
        skipped, peak = Reading(path).items, tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert "times its size" in str(skipped)
    assert peak < 100 << 20
