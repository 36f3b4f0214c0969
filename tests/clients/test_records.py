import gzip
import json
import os
import tracemalloc

import pytest

from tests.support.transcripts import ClaudeCode, Reading, read_bytes

MIB = 1024 * 1024


@pytest.fixture
def lines():
    return ClaudeCode().bash("first", "é").bash("last", "MARK", 1).lines()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16-le", "utf-16-be"])
def test_windows_encodings_and_line_ends_are_read(tmp_path, encoding):
    transcript = ClaudeCode().bash("make", "ошибка 🙂" * 50_000)
    text = "".join(json.dumps(line, ensure_ascii=False) + "\r\n" for line in transcript.records)
    mark = "\ufeff" if "16" in encoding else ""
    reading = read_bytes(tmp_path, (mark + text).encode(encoding))
    assert (reading.step.output, reading.reasons) == ("ошибка 🙂" * 50_000, [])


@pytest.mark.parametrize(
    ("written", "output"),
    [
        (b"a\xffb", "a\ufffdb"),
        (rb"a\ud83cb\udf89", "a\ufffdb\ufffd"),
        (rb"\ud83c\ud83c\udf89 \\ud83c", "\ufffd🎉 \\ud83c"),
        (b"a\x1bb", "a\x1bb"),
    ],
)
def test_broken_characters_do_not_cost_the_call(tmp_path, lines, written, output):
    reading = read_bytes(tmp_path, b"".join(lines).replace(b"MARK", written))
    assert (reading.steps[1].output, reading.reasons) == (output, [])


def test_truncated_last_line_is_named(tmp_path, lines):
    reading = read_bytes(tmp_path, b"".join(lines)[:-20])
    assert [step.status for step in reading.steps] == ["ok", "unknown"]
    assert reading.reasons == ["1 line cut short (line 4)"]


@pytest.mark.parametrize(
    "bad",
    [b"{", b'{"a": "secret', b"secret", b"42", b"[1]", b"\xff\x00", b'{"a":' * 100_000],
    ids=lambda bad: repr(bad[:12]),
)
def test_corrupt_lines_are_counted_not_quoted(tmp_path, lines, bad):
    reading = read_bytes(tmp_path, bad + b"\n", *lines[:2], bad + b"\n", *lines[2:])
    assert reading.commands == ["first", "last"]
    assert reading.reasons == ["2 lines with no readable record (first at line 1)"]


@pytest.mark.parametrize("harmless", [b"\n \r\n", b'{"type":"new","cwd":[1]}\n', b"\0\0\0"])
def test_blank_lines_and_unknown_records_are_no_damage(tmp_path, lines, harmless):
    reading = read_bytes(tmp_path, harmless, *lines[:2], harmless, *lines[2:])
    assert (reading.commands, reading.reasons) == (["first", "last"], [])


def test_records_run_together_are_both_read(tmp_path, lines):
    reading = read_bytes(tmp_path, lines[0], lines[1].rstrip(), *lines[2:])
    assert (reading.commands, reading.reasons) == (["first", "last"], [])


def test_field_of_the_wrong_type_costs_only_itself(tmp_path):
    transcript = ClaudeCode().call("Bash", {"command": "make"}, timestamp=7).result("ok")
    reading = transcript.read(tmp_path)
    assert (reading.step.command, reading.step.at) == ("make", None)
    assert reading.reasons == ["1 line with a field of the wrong type (line 1)"]


def test_flag_written_as_text_keeps_its_meaning(tmp_path):
    reading = ClaudeCode().call("Bash", {}).result("no", is_error="true").read(tmp_path)
    assert (reading.step.status, reading.reasons) == ("error", [])


def test_deeply_nested_argument_is_dropped(tmp_path):
    arguments = {"command": "make", "deep": json.loads("[" * 200 + "]" * 200)}
    assert ClaudeCode().call("Bash", arguments).read(tmp_path).step.input == {"command": "make"}


def test_line_of_20_mb_is_read(tmp_path):
    assert len(ClaudeCode().bash("cat", "x" * 20 * MIB).read(tmp_path).step.output) == 20 * MIB


def test_line_of_500_mb_is_skipped_in_bounded_memory(tmp_path, lines):
    path = tmp_path / "sparse.jsonl"
    with path.open("wb") as file:
        file.writelines(lines[:2])
        file.seek(500 * MIB, os.SEEK_CUR)
        file.writelines([b"\n", *lines[2:]])
    tracemalloc.start()
    reading = Reading(path)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert reading.commands == ["first", "last"]
    assert reading.reasons == ["1 line longer than 32 MiB (line 3)"]
    assert peak < 80 * MIB


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "empty"),
        (b"\xef\xbb\xbf\n", "empty"),
        (b"Dear diary\n", "not a transcript of a known client"),
        (b'{\n"name": "app",\n"type": "module"\n}', "not a transcript of a known client"),
        (b'{\n"sessionId": "s1",\n"messages": [', "not a transcript, or not valid JSON"),
        (gzip.compress(b"{}", mtime=0), "compressed; unpack it first"),
    ],
)
def test_file_that_is_no_transcript_is_skipped_whole(tmp_path, content, reason):
    reading = read_bytes(tmp_path, content)
    assert (len(reading.items), reading.reasons) == (1, [reason])


def test_missing_file_is_skipped(tmp_path):
    assert Reading(tmp_path / "gone").reasons == ["can't be read: no such file or directory"]


def test_pipe_is_not_waited_on(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    assert Reading(tmp_path / "pipe").reasons == ["can't be read: not a plain file"]
