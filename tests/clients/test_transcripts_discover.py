import os

from oncebitten.clients.transcripts import find


def create(root, *names):
    paths = [root / name for name in names]
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    return paths


def test_walk_leaves_out_the_clients_side_files(tmp_path):
    wanted = create(
        tmp_path,
        ".claude/projects/p/s/subagents/agent-1.jsonl",
        ".claude/projects/p/s.jsonl",
        ".gemini/tmp/p/chats/session-1.json",
        "opencode/opencode.db",
        "runs/no-extension",
    )
    create(
        tmp_path,
        ".claude/projects/p/memory/MEMORY.md",
        ".claude/projects/p/s/subagents/agent-1.meta.json",
        ".claude/projects/p/s/tool-results/1.txt",
        ".gemini/tmp/bin/rg",
        ".gemini/tmp/p/shell_history",
        "opencode/auth.json",
        "opencode/log/1.log",
        "opencode/opencode.db-wal",
        "opencode/snapshot/1/HEAD",
    )
    assert list(find([tmp_path])) == wanted


def test_file_named_directly_is_always_tried(tmp_path):
    paths = [tmp_path / "gone", *create(tmp_path, "run.log")]
    assert list(find(paths)) == paths


def test_links_are_followed_but_nothing_is_found_twice(tmp_path):
    inside, _ = create(tmp_path, "a/1.jsonl", "b/2.jsonl")
    for name, target in {"loop": ".", "self": "self", "copy": "1.jsonl", "out": "../b"}.items():
        (tmp_path / "a" / name).symlink_to(target)
    found = find([tmp_path / "a", inside, tmp_path / "a"])
    assert list(found) == [inside, tmp_path / "a/out/2.jsonl"]


def test_walk_leaves_out_pipes_and_devices(tmp_path):
    os.mkfifo(tmp_path / "pipe.jsonl")
    (tmp_path / "device.jsonl").symlink_to(os.devnull)
    assert list(find([tmp_path])) == []
