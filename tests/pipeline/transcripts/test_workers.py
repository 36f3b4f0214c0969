from oncebitten.pipeline.transcripts import workers
from tests.support.transcripts import START, ClaudeCode


def test_several_workers_give_what_one_does_in_the_same_order(tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "MIN_SHARED_BYTES", 0)
    files = [
        ClaudeCode(f"s{n}")
        .bash(f"run{n}", f"bash: run{n}: command not found", 127)
        .write(tmp_path / f"{n}")
        for n in range(40)
    ]

    def read(count):
        return [
            (file, [item.analysis.failures[0].problem.headline for item in items])
            for file, items in workers.read_files(files, START, count)
        ]

    assert read(2) == read(1)
    assert [file for file, _ in read(1)] == files
