"""The guard, word of a loop and the notice of waiting lessons, in the real clients."""

import json

import pytest

from oncebitten.clients import transcripts
from oncebitten.core.step import STOPPED, Step
from oncebitten.install.targets import history_of, places_here
from tests.support import rig, shop
from tests.support.git import repository

#: It reads like a program's error, so that nothing but its start tells it from one.
SAY = "Error: ENOENT: no such file. Deploy with the release script."
FORCED, HURRIED = "sh deploy.sh --force", "sh deploy.sh --now"
#: Each of these breaks the hook in another way, from inside the session. The last mends it.
BREAKER = """cd ~/.oncebitten
stand_in() { printf '#!/bin/sh\\n%s\\n' "$1" > bin/new; chmod +x bin/new; mv bin/new bin/hook; }
case $1 in
  config) cp -p bin/hook kept; echo '[broken' > config.toml ;;
  crash) rm config.toml; stand_in 'cat > /dev/null; echo "{garbage"; echo crashed >&2; exit 2' ;;
  hang) stand_in 'grep -q -e --now && mkdir ~/hung 2> /dev/null && exec sleep 8' ;;
  gone) rm bin/hook ;;
  mended) mv kept bin/hook ;;
esac
"""
FAULTS = ("config", "crash", "hang", "gone")
LOOP, FAILING = "has now failed", "python3 -c 'import absent_module'"
PATCH = "*** Begin Patch\n*** Add File: {path}\n+x\n*** End Patch"


@pytest.mark.parametrize(
    ("client", "options"),
    [*((client, []) for client in rig.CLIENTS), ("codex", ["--", "-m", "gpt-5.5"])],
)
def test_the_guard_stops_a_command_once_and_nothing_while_it_is_broken(
    client, options, oncebitten, home, tmp_path, monkeypatch
):
    project, report = repository(tmp_path / "shop"), tmp_path / "report.jsonl"
    monkeypatch.chdir(project)
    (project / "deploy.sh").write_text("echo >> ran\n")
    (project / "break.sh").write_text(BREAKER)
    for command in (FORCED, HURRIED):
        oncebitten("rule", "add", command, "--say", SAY)
    oncebitten("install", rig.our_name(client), "--guard")
    broken = [step for fault in FAULTS for step in (f"sh break.sh {fault}", HURRIED)]
    script = [FORCED, FORCED, *broken, "sh break.sh mended", HURRIED]
    guarded = ["--guarded", report, "--witness", "ran", *options]
    rig.play(client, home, project, *script, options=guarded)

    steps = map(json.loads, report.read_text().splitlines())
    deploys = [step for step in steps if step["step"] in (FORCED, HURRIED)]
    assert [step["ran"] for step in deploys] == [False, True, *[True] * len(FAULTS), False]
    for step in deploys:
        assert (STOPPED in step["told"]) == (SAY in step["told"]) == (not step["ran"])
        assert "garbage" not in step["told"]
    assert (home / "hung").exists()

    rig.wait_for_learner(home)
    (file,) = transcripts.find(history_of(rig.our_name(client), places_here()))
    statuses = [one.status for one in transcripts.read(file) if isinstance(one, Step)]
    assert (statuses.count("cancelled"), statuses.count("error")) == (2, 0)
    assert oncebitten.json("list", "--all") == []


def edit(client, path):
    patch = json.dumps(PATCH.format(path=path))
    tool, given = {
        "claude-code": ("Write", {"file_path": str(path), "content": "x"}),
        "gemini-cli": ("write_file", {"file_path": str(path), "content": "x"}),
        "opencode": ("write", {"filePath": str(path), "content": "x"}),
        "opencode2": ("write", {"path": str(path), "content": "x"}),
        "pi": ("write", {"path": str(path), "content": "x"}),
        "copilot-cli": ("create", {"path": str(path), "file_text": "x"}),
        "codex": ("exec", {"script": f"text(await tools.apply_patch({patch}));"}),
    }[client]
    return f"tool:{tool} {json.dumps(given)}"


@pytest.mark.parametrize("client", rig.CLIENTS)
def test_a_loop_is_told_once_and_an_edit_starts_the_count_again(client, oncebitten, home, tmp_path):
    project = repository(tmp_path / "shop")
    # The hook does not look for changed files in there, so only the client's record shows it.
    # Copilot writes its record too late for a model as quick as this one.
    edited = project / ("src" if client == "copilot-cli" else "build") / "note.txt"
    edited.parent.mkdir()
    oncebitten("install", rig.our_name(client))
    requests = rig.play(client, home, project, FAILING, edit(client, edited), *[FAILING] * 5)
    assert edited.exists()
    assert [request.count(LOOP) for request in requests] == [0, 0, 0, 0, 0, 0, 1, 1]
    rig.wait_for_learner(home)


#: Keeps what a headless OpenCode has no screen to show.
TOAST_KEEPER = """import { appendFileSync } from "node:fs";
export const Keeper = async () => ({
  event: async ({ event }) => {
    if (event.type === "tui.toast.show") appendFileSync(process.env.HOME + "/client.log", event.properties.message);
  },
});
"""  # noqa: E501


@pytest.mark.parametrize("client", rig.CLIENTS)
def test_the_notice_of_waiting_lessons_is_for_the_person_alone(client, oncebitten, home, taught):
    (taught / ".oncebitten/lessons").mkdir(parents=True)
    (taught / ".oncebitten/lessons/pulled.toml").write_text('pattern = "x*"\nsay = "Untrusted."\n')
    oncebitten("install", rig.our_name(client))
    if client == "opencode":
        (home / ".config/opencode/plugins/keeper.js").write_text(TOAST_KEEPER)
    requests = rig.play(client, home, taught, FAILING, options=("--prompt", shop.TASK))
    assert shop.FIX in requests[0]  # the briefing came in the same reply
    for text in ("oncebitten trust", "Untrusted."):
        assert not any(text in request for request in requests)
    rig.wait_for_learner(home)
    # Headless, Claude Code only records it, and Codex takes it and shows nothing.
    shown = [home / "client.log", *home.glob(".claude/projects/*/*.jsonl")]
    # OpenCode 2 keeps it for its screen, as the description of a message.
    shown += home.glob(".local/share/opencode/opencode.db*") if client == "opencode2" else ()
    assert client == "codex" or any(b"oncebitten trust" in file.read_bytes() for file in shown)
