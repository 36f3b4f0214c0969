"""What is too large, too deep or no file at all is turned down by a process with little memory."""

import gzip
import json
import os
import resource
import sqlite3
import subprocess
import time
from contextlib import closing

import pytest

from tests.support import shop, stories
from tests.support.command import finish
from tests.support.git import repository
from tests.support.reports import SOLVED, report
from tests.support.stories import ERROR, FAILING
from tests.support.transcripts import ClaudeCode, OpenCode

MIB = 1 << 20
CAP_BYTES = 400 * MIB
#: Ten aliases to a line, each of the line before.
ALIASES = "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 10}]\n" for n in range(15))
DOTTED_KEY = "a." * 100_000 + "a = 1"


def cap_memory():
    resource.setrlimit(resource.RLIMIT_AS, (CAP_BYTES, CAP_BYTES))


@pytest.fixture
def capped(oncebitten):
    """Gives all that the command printed."""

    def run(*words, status=0, stdin=os.devnull, **options):
        # Each thread's own arena would count as memory.
        environment = os.environ | {"MALLOC_ARENA_MAX": "1"}
        with (
            open(stdin, "rb") as given,
            oncebitten.start(
                *words, stdin=given, env=environment, preexec_fn=cap_memory, **options
            ) as process,
        ):
            try:
                return b"".join(filter(None, finish(process, status))).decode()
            finally:
                process.kill()

    return run


def put(path, content):
    """Content is text, or one of the makers below."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content) if isinstance(content, str) else content(path)
    return path


def huge(path, start=b"", end=b"", size=3 << 30):
    """It takes no room on disk."""
    with path.open("wb") as file:
        file.write(start)
        file.truncate(size)
        file.seek(size)
        file.write(end)


def device(path):
    path.symlink_to("/dev/zero")


def assert_told(said, reasons):
    for name, reason in reasons.items():
        assert any(name in line and reason in line for line in said.split("\n")), (name, said)


def put_all(folder, cases):
    """Each case is a file's name, its content, and the reason that it should be given."""
    for name, content, _ in cases:
        put(folder / name, content)
    return {name: reason for name, _, reason in cases}


def test_transcripts(capped, tmp_path):
    good = stories.fixed().lines()
    long_command = ClaudeCode("long").bash("ls; " * MIB)

    def long_line(path):
        huge(path, b"".join(good[:3]), b"".join([b"\n", *good[3:]]), 500 * MIB)

    def long_row(path):
        with closing(sqlite3.connect(path)) as database, database:
            OpenCode().prompt("Go").store(database)
            database.execute("UPDATE part SET data = zeroblob(34000000)")

    reasons = put_all(
        tmp_path,
        [
            ("line", long_line, "1 line longer than 32 MiB"),
            ("row", long_row, "1 row longer than 32 MiB"),
            ("whole", lambda path: huge(path, b"{\n" * 2, size=300 * MIB), "larger than 256 MiB"),
            ("tight", lambda path: huge(path, b"{\n" * 2, size=250 * MIB), "memory that is free"),
            ("command", long_command.write, "longer than 1,048,576 characters"),
            ("deep", good[0].decode() + '{"type":' * 100_000 + "\n", "no readable record"),
            ("packed", lambda path: path.write_bytes(gzip.compress(bytes(MIB))), "compressed"),
            ("pipe", os.mkfifo, "not a plain file"),
            ("device", device, "not a plain file"),
        ],
    )
    said = capped("learn", *(tmp_path / name for name in reasons), "--debug")
    assert_told(said, {f"/{name}:": reason for name, reason in reasons.items()})
    assert "1 fix" in said


@pytest.mark.parametrize(
    "words",
    [
        ("explain", "make", "--error", "-"),
        ("capture", "make", "--error", "-"),
        ("brief", "-"),
        ("redact",),
    ],
    ids=lambda words: words[0],
)
def test_endless_stdin(capped, words):
    assert "stdin is larger than 64 MiB" in capped(*words, stdin="/dev/zero", status=2)


def test_a_line_to_explain(capped, tmp_path):
    rows = [{"command": "ls; " * MIB}, {"command": FAILING, "output": ERROR}]
    huge(tmp_path / "rows", b"{", "\n".join(["", *map(json.dumps, rows)]).encode(), CAP_BYTES)
    said = capped("explain", "--jsonl", stdin=tmp_path / "rows", status=2)
    assert_told(said, {"line 1": "longer than 64 MiB", "line 2": "1,048,576", "headline": ERROR})


def test_an_mcp_message(capped, tmp_path):
    huge(tmp_path / "messages", b"{", b"\n", CAP_BYTES)
    assert "a message longer than 64 MiB" in capped("mcp", stdin=tmp_path / "messages")


def test_the_output_of_a_command_that_is_run(capped, oncebitten):
    script = f'yes {"x" * 4000} | head -c {CAP_BYTES}; echo; echo "{ERROR}"; exit 1'
    capped("run", "--", "sh", "-c", script, status=1, stdout=subprocess.DEVNULL)
    assert [failure["headline"] for failure in oncebitten.json("list")] == [ERROR]


def test_a_hook_event_and_the_transcript_that_it_names(hook, tmp_path):
    huge(tmp_path / "event", b"{", size=CAP_BYTES)
    with (tmp_path / "event").open("rb") as event:
        process = hook.start("codex", stdin=event, preexec_fn=cap_memory)
    assert b"stdin is over 32 MiB" in finish(process)[1]
    call = {"tool_name": "Bash", "tool_input": {"command": "make"}, "tool_use_id": "c1"}
    for make in (huge, os.mkfifo, device):
        transcript = str(put(tmp_path / make.__name__, make))
        event = hook.event("PostToolUse", **call, transcript_path=transcript)
        assert hook(event, "codex", preexec_fn=cap_memory) == ("", "")


def test_capture_files(capped, home):
    front = "---\ncommand: make\n{}\n---\n".format
    reasons = put_all(
        home / "given",
        [
            ("learning-huge.md", huge, "larger than 16 MiB"),
            ("learning-pipe.md", os.mkfifo, "not a plain file"),
            ("learning-device.md", device, "not a plain file"),
            ("learning-deep.md", front("a: " + "[" * 99 + "]" * 99), "more than 20 deep"),
            ("learning-lines.md", front("a: b\n" * 100_000), "10,000 lines"),
            ("learning-values.md", front(f"a: [{'b, ' * 100_000}]"), "10,000 lines or values"),
            ("learning-aliases.md", front(f"{ALIASES}exit_code: *a15"), "must be one value"),
            (f"learning-{0:032x}-1771165822000.md", huge, "larger than 16 MiB"),
        ],
    )
    assert_told(capped("import", home / "given", "--debug"), reasons)


def test_completion_reports(capped, home):
    reasons = put_all(
        home / "outbox",
        [
            ("COMP-huge.md", huge, "larger than 1 MiB"),
            ("COMP-pipe.md", os.mkfifo, "not a plain file"),
            ("COMP-device.md", device, "not a plain file"),
            ("COMP-deep.md", report().replace("[]", "[" * 100_000), "errors_encountered"),
            ("COMP-aliases.md", f"---\n{ALIASES}errors_encountered: *a15\n---", "errors_enc"),
            ("COMP-many.md", report(*[SOLVED] * 101), "more than 100"),
        ],
    )
    assert_told(capped("sync", home / "outbox", "--debug"), reasons)


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (huge, "larger than 4 MiB"),
        (os.mkfifo, "not a plain file"),
        (DOTTED_KEY, "more than 100 parts"),
        ("a = " + "[" * 100_000, "not valid TOML"),
    ],
    ids=["huge", "pipe", "dotted", "deep"],
)
def test_a_config(capped, home, content, reason):
    put(home / ".oncebitten" / "config.toml", content)
    assert_told(capped("explain", "make", status=2), {"config.toml": reason})


def test_term_files(capped, home):
    reasons = put_all(
        home / ".oncebitten" / "kg",
        [
            ("huge.md", huge, "larger than 4 MiB"),
            ("pipe.md", os.mkfifo, "not a plain file"),
            ("many.md", "synonyms:: " + "a, " * 201, "more than 200"),
        ],
    )
    assert_told(capped("capture", "make"), reasons)


@pytest.mark.parametrize(
    ("content", "reason", "status"),
    [
        (huge, "larger than 128 MiB", 1),
        (os.mkfifo, "not a plain file", 1),
        ('{"a":' * 100_000, "more than 100 deep", 2),
    ],
    ids=["huge", "pipe", "deep"],
)
def test_a_clients_settings(capped, home, content, reason, status):
    put(home / ".claude" / "settings.json", content)
    assert_told(capped("install", "claude-code", status=status), {"settings.json": reason})


@pytest.mark.parametrize(
    ("content", "reason", "status"),
    [(huge, "line 1: not a record", 2), (device, "not a plain file", 2), (os.mkfifo, "empty", 0)],
    ids=["huge", "device", "pipe"],
)
def test_an_export(capped, home, content, reason, status):
    assert_told(capped("import", put(home / "given", content), status=status), {"given": reason})


def test_endless_stdin_is_no_export(capped):
    assert "stdin: line 1" in capped("import", "-", stdin="/dev/zero", status=2)


def test_a_checkouts_files(capped, oncebitten, tmp_path):
    root = repository(tmp_path / "app")
    session = ClaudeCode(cwd=str(root), at=time.time() - 60).bash(FAILING, ERROR, 1)
    session.bash("pip install pyyaml").bash(FAILING, "done")
    oncebitten("learn", session.write(tmp_path / "session.jsonl"))
    reasons = put_all(
        root,
        [
            ("uv.lock", huge, "larger than 16 MiB"),
            ("pdm.lock", os.mkfifo, "not a plain file"),
            ("poetry.lock", DOTTED_KEY, "more than 100 parts"),
            ("Pipfile.lock", "[" * 100_000, "nested too deeply"),
        ],
    )
    assert_told(capped("sweep", "--debug", cwd=root), reasons)


@pytest.mark.parametrize(
    ("content", "reason"), [(huge, "larger than 16 MiB"), (os.mkfifo, "not a plain file")]
)
def test_a_file_of_lessons(capped, oncebitten, tmp_path, monkeypatch, content, reason):
    root = shop.make(tmp_path / "app")
    monkeypatch.chdir(root)
    oncebitten("init")
    shop.teach(oncebitten, root)
    put(root / "LEARNINGS.md", content)
    assert_told(capped("synthesize"), {"LEARNINGS.md": reason})


@pytest.mark.parametrize("content", [huge, os.mkfifo, device])
def test_gits_files(hook, content):
    put(hook.project / ".git" / "HEAD", "ref: refs/heads/main\n")
    for name in ("config", "commondir"):
        put(hook.project / ".git" / name, content)
    assert hook(hook.failure(), preexec_fn=cap_memory) == ("", "")
    assert hook.captures()[0]["project"] == f"git:{hook.project}/.git"
