import pytest

from oncebitten.ingest.transcripts import reader
from tests.support.stories import failed
from tests.support.transcripts import START, ClaudeCode


def test_several_workers_give_what_one_does_in_the_same_order(tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "MIN_SHARED_BYTES", 0)
    files = [
        ClaudeCode(f"s{n}")
        .bash(f"run{n}", f"bash: run{n}: command not found", 127)
        .write(tmp_path / f"{n}")
        for n in range(40)
    ]

    def read(count):
        return [
            (file, [item.analysis.failures[0].problem.headline for item in items])
            for file, items in reader.read_files(files, START, count)
        ]

    assert read(2) == read(1)
    assert [file for file, _ in read(1)] == files


@pytest.mark.parametrize("count", [1, 2])
def test_files_can_be_had_in_the_order_of_their_first_calls(tmp_path, monkeypatch, count):
    monkeypatch.setattr(reader, "MIN_SHARED_BYTES", 0)
    files = {day: failed(day).write(tmp_path / f"{9 - day}") for day in (5, 8, 2)}
    read = reader.read_files(list(files.values()), START, count, oldest_first=True)
    assert [file for file, _ in read] == [files[2], files[5], files[8]]
