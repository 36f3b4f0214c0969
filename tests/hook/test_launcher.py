import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import oncebitten
from oncebitten.hook import launcher
from oncebitten.install.targets import CLIENTS
from tests.support import shop
from tests.support.command import finish
from tests.support.hook import NO_YAML

SLOW = {"re", "json", "typing", "dataclasses", "enum", "hashlib", "pathlib", "socket", "sqlite3"}
#: Runs the launcher, and names the modules that are loaded when it ends.
LISTING_MODULES = """
import posix, sys
leave = posix._exit
posix._exit = lambda status: (print(*sys.modules, file=sys.stderr, flush=True), leave(status))
del sys.argv[0]
exec(open(sys.argv[0], "rb").read())
"""


def imports(hook, event, client="claude-code"):
    done = subprocess.run(
        [sys.executable, "-IS", "-c", LISTING_MODULES, hook.program, client],
        input=json.dumps(event),
        env=hook.environment,
        capture_output=True,
        text=True,
    )
    return set(done.stderr.split())


def test_a_failure_imports_nothing_slow_even_with_a_config(hook):
    hook.configure("[learnings.redaction]\ncustom_patterns = ['tenant-\\d+']\n")
    hook(hook.failure())
    loaded = imports(hook, hook.failure("A=1 python app.py --password hunter22 | tail"))
    assert "oncebitten.ingest.captures.live" in loaded
    assert not loaded & SLOW


def test_a_call_that_the_guard_passes_loads_only_part_of_os(hook):
    call = {"tool_name": "Bash", "tool_input": {"command": "make"}}
    loaded = imports(hook, hook.event("PreToolUse", **call))
    assert "oncebitten.lessons.stops" in loaded
    assert not loaded & {*SLOW, "_collections_abc", "oncebitten.redact", "oncebitten.core.shell"}


def test_a_success_loads_no_error_rule(hook):
    loaded = imports(hook, hook.success("pytest | tail", "tests/test_a.py ....\n4 passed in 0.1s"))
    assert "oncebitten.diagnose.verdict" in loaded
    assert not loaded & {*SLOW, "os", "oncebitten.diagnose.rules", "oncebitten.hook.guard"}


def test_a_success_after_a_failure_loads_nothing_slow_and_nor_does_a_loop(hook):
    hook(hook.failure())
    assert not imports(hook, hook.success("make", "done")) & {*SLOW, "oncebitten.config"}
    event = hook.failure(transcript_path="chat.jsonl")
    *_, fourth = (imports(hook, event) for _ in range(4))
    assert "oncebitten.clients.recent_calls" in fourth
    assert not fourth & SLOW


def test_a_call_that_the_guard_lets_pass_loads_no_diagnosis(hook):
    call = {"tool_name": "Bash", "tool_input": {"command": "make | tail"}, "tool_use_id": "1"}
    event = hook.event("PreToolUse", transcript_path="chat.jsonl", **call)
    loaded = imports(hook, event, "codex")
    assert "oncebitten.hook.guard" in loaded
    assert not loaded & {*SLOW, "oncebitten.diagnose", "oncebitten.hook.events"}


def test_a_briefing_imports_nothing_slow_and_a_later_prompt_next_to_nothing(hook, oncebitten):
    shop.teach(oncebitten, hook.project)
    first, later = (imports(hook, hook.prompt(shop.TASK)) for _ in range(2))
    again = imports(hook, hook.event("SessionStart", source="compact"))
    assert "oncebitten.lessons.briefings" in first & again
    assert not (first | again) & {*SLOW, "oncebitten.diagnose.rules"}
    assert "oncebitten.store.session_records" in later
    assert not later & {*SLOW, "oncebitten.config", "oncebitten.lessons", "oncebitten.diagnose"}


def test_looking_for_geminis_compression_imports_nothing_slow(hook, home):
    fields = {"transcript_path": str(home / "chat.jsonl")}
    first = imports(hook, hook.event("BeforeAgent", prompt="Go.", **fields), "gemini-cli")
    call = imports(hook, hook.event("AfterTool", **fields), "gemini-cli")
    assert "oncebitten.hook.bookmarks" in first & call
    assert not first & SLOW
    assert not call & {*SLOW, "oncebitten.config", "oncebitten.lessons"}


def test_the_command_and_the_launcher_capture_alike(hook, oncebitten):
    event = hook.success("python app.py 2>&1 | tail", NO_YAML)
    hook(event)
    process = oncebitten.start("hook", "claude-code", "--new-flag", stdin=subprocess.PIPE)
    process.stdin.write(json.dumps(event).encode())
    assert finish(process) == (b"", b"")
    first, second = hook.captures()
    assert first["fingerprint"] == second["fingerprint"]


def test_it_runs_from_an_awkward_path_follows_an_upgrade_and_is_silent_once_removed(hook, home):
    place = home / 'it\'s my "tools"'
    package = shutil.copytree(Path(oncebitten.__file__).parent, place / "oncebitten")
    (place / "python").symlink_to(sys.executable)
    write = f"from oncebitten.hook import launcher; launcher.write({str(hook.store)!r})"
    subprocess.run([place / "python", "-S", "-c", write], cwd=place, check=True)
    hook.program = launcher.path_in(str(hook.store))
    del hook.environment["ONCEBITTEN_HOME"]
    assert hook(hook.failure()) == ("", "")
    assert len(hook.captures()) == 1

    (package / "__init__.py").write_text("import posix; posix.write(2, b'upgraded')")
    assert hook(hook.failure()) == ("", "upgraded")

    shutil.rmtree(package)
    assert hook(hook.failure()) == ("", "")
    assert len(hook.captures()) == 2


def test_a_damaged_bundle_is_done_without(hook):
    hook.program = launcher.write(str(hook.store))
    assert launcher.is_current(str(hook.store))
    (bundle,) = hook.store.glob("bin/bundle-*")
    bundle.write_bytes(bundle.read_bytes()[:5000])
    assert hook(hook.failure()) == ("", "")
    assert len(hook.captures()) == 1


def test_the_learner_rebuilds_a_bundle_that_is_out_of_date(hook):
    hook.program = launcher.write(str(hook.store))
    for bundle in hook.store.glob("bin/bundle-*"):
        bundle.unlink()
    assert not launcher.is_current(str(hook.store))
    hook(hook.event("Stop"))
    hook.wait_until_idle()
    assert launcher.is_current(str(hook.store))


@pytest.mark.parametrize("client", CLIENTS)
def test_no_clients_failure_imports_anything_slow(hook, client):
    event = CLIENTS[client].failure_event("python app.py", NO_YAML, str(hook.project))
    hook(event, client)
    assert not imports(hook, event | {"session_id": "s"}, client) & SLOW
    assert hook.captures()[0]["client"] == client
