from itertools import chain

import pytest

from oncebitten.clients import session_builder
from oncebitten.core.session import Session
from tests.support.transcripts import ClaudeCode, read_bytes


@pytest.mark.parametrize("max_held_chars", [0, 1500, 10**6])
def test_interleaved_sessions_come_out_whole_however_little_is_held(
    tmp_path, monkeypatch, max_held_chars
):
    monkeypatch.setattr(session_builder, "MAX_HELD_CHARS", max_held_chars)
    files = [ClaudeCode(name).bash(f"{name}1").bash(f"{name}2").lines() for name in "abc"]
    reading = read_bytes(tmp_path, *chain(*zip(*files, strict=True)), b"bad\n")
    names = [item.id if isinstance(item, Session) else item.command for item in reading.items[:-1]]
    assert names == ["a1", "a2", "a", "b1", "b2", "b", "c1", "c2", "c"]
    assert reading.reasons == ["1 line with no readable record (line 13)"]
