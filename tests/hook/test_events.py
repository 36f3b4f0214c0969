"""Briefings, through the launcher."""

import json

import pytest

from oncebitten.store import session_records
from tests.support import shop
from tests.support.fakes import Fakes
from tests.support.git import repository
from tests.support.projects import CONFIG, Checkout
from tests.support.shop import ERROR, FAILING, FIX, TASK

NOTIFICATION = "<task-notification>\n<summary>render ended</summary>\n</task-notification>"
SUMMARY_REPLY = {
    "type": "gemini",
    "content": [{"text": "Got it. Thanks for the additional context!"}],
}


@pytest.fixture
def taught(hook, oncebitten):
    shop.teach(oncebitten, hook.project)
    return hook


@pytest.mark.parametrize(
    ("client", "name"),
    [
        ("claude-code", "UserPromptSubmit"),
        ("codex", "UserPromptSubmit"),
        ("gemini-cli", "BeforeAgent"),
    ],
)
def test_only_the_first_prompt_is_briefed_and_the_reply_holds_nothing_else(taught, client, name):
    event = taught.event(name, prompt=TASK)
    reply = json.loads(taught(event, client)[0])
    assert FIX in reply["hookSpecificOutput"].pop("additionalContext")
    assert reply == {"hookSpecificOutput": {"hookEventName": name}}
    assert taught(event, client) == ("", "")


def test_each_compaction_brings_the_briefing_back_once(taught):
    briefing = taught.hint(taught.prompt(TASK))
    for _ in range(2):
        assert taught.hint(taught.event("SessionStart", source="compact")) == briefing
        assert taught.hint(taught.prompt(TASK)) is None
    assert FIX in briefing


def test_a_plain_start_is_noted_and_leaves_the_briefing_to_the_prompt(taught):
    assert taught.hint(taught.event("SessionStart", source="startup")) is None
    assert list(session_records.lines_of(str(taught.store), "now")) == ["start"]
    assert FIX in taught.hint(taught.prompt(TASK))


def test_a_notification_does_not_use_up_the_briefing(taught):
    assert taught.hint(taught.prompt(NOTIFICATION)) is None
    assert FIX in taught.hint(taught.prompt(f"<my_task>{TASK}</my_task>"))


def test_an_editors_context_does_not_crowd_out_the_task(taught):
    context = f"<ide_selection>{'cart total ' * 100_000}</ide_selection>"
    assert FIX in taught.hint(taught.prompt(f"{context}\n{TASK}"))


def test_a_sub_agent_has_a_briefing_of_its_own(taught):
    assert FIX in taught.hint(taught.prompt(TASK), "codex")
    assert FIX in taught.hint(taught.prompt(TASK, agent_id="child"), "codex")


def test_the_prompt_reaches_no_file_and_no_debug_line(taught):
    token = Fakes(1).github_token()
    stdout, stages = taught(taught.prompt(f"{TASK} {token}"), "claude-code", "--debug")
    assert FIX in stdout
    stored = b"".join(file.read_bytes() for file in taught.store.rglob("*") if file.is_file())
    for word in (token[4:20], "catalogue"):
        assert word.encode() not in stored + stages.encode()


@pytest.mark.parametrize("prompt", [None, [1], "\ud83c\0"])
def test_an_odd_prompt_gets_what_holds_for_any_task(taught, prompt):
    assert FIX in taught.hint(taught.prompt(prompt))


def test_a_prompt_without_a_session_is_passed_over(taught):
    assert taught(taught.prompt(TASK, session_id="")) == ("", "")


@pytest.mark.parametrize("broken", ["snapshot", "config.toml", "sessions"])
def test_a_broken_store_says_nothing_to_the_model(taught, broken):
    (taught.store / broken).write_text("[broken")
    stdout, stderr = taught(taught.prompt(TASK))
    assert (stdout, stderr.count("\n")) == ("", 1)
    assert broken in stderr


def test_briefings_can_be_turned_off_and_hints_stay(taught):
    taught.configure("[briefing]\nenabled = false\n")
    assert taught.hint(taught.prompt(TASK)) is None
    assert taught.hint(taught.event("SessionStart", source="compact")) is None
    assert FIX in taught.hint(taught.failure(FAILING, f"render.py: error: {ERROR}"))


def test_geminis_compression_is_found_in_its_transcript(taught, home):
    def record(value):
        with open(home / "chat.jsonl", "a") as file:
            file.write(json.dumps(value, separators=(",", ":")) + "\n")

    def told(name, output="ok", **fields):
        call = {"tool_name": "run_shell_command", "tool_input": {"command": FAILING}}
        fields |= call | {"tool_response": {"llmContent": f"Output: {output}"}}
        event = taught.event(name, transcript_path=str(home / "chat.jsonl"), **fields)
        return taught.hint(event, "gemini-cli")

    record(SUMMARY_REPLY)
    briefing = told("BeforeAgent", prompt=TASK)
    assert FIX in briefing
    record({"result": json.dumps(SUMMARY_REPLY, separators=(",", ":"))})
    assert (told("PreCompress"), told("AfterTool")) == (None, None)
    record(SUMMARY_REPLY)
    assert [told("AfterTool"), told("AfterTool")] == [briefing, None]
    record(SUMMARY_REPLY)
    assert [told("BeforeAgent", prompt="Go on."), told("AfterTool")] == [briefing, None]
    record(SUMMARY_REPLY)
    hint, _, rest = told("AfterTool", f"render.py: error: {ERROR}\nExit Code: 2").partition("\n\n")
    assert FIX in hint
    assert rest == briefing


@pytest.mark.parametrize("namesakes", [1, 2])
def test_the_redaction_of_a_named_project_holds_with_the_folders(hook, home, namesakes):
    Checkout(hook.project, home).write(CONFIG, "[learnings.redaction]\ncustom_patterns = ['Pia']")
    for number in range(namesakes):
        checkout = Checkout(home / str(number) / "billing", home)
        checkout.commit()
        checkout.init()
        checkout.write(CONFIG, f"[learnings.redaction]\ncustom_patterns = ['Quentin{number}']")
    command = f"python app.py Pia Quentin0 Quentin{namesakes - 1}"
    assert hook(hook.failure(command), "claude-code", "--project", "billing") == ("", "")
    [capture] = home.rglob("learning-*.md")
    text = capture.read_text()
    assert ("app.py" in text, "Pia" in text, "Quentin" in text) == (True, False, False)


def test_the_person_is_told_once_of_lessons_that_wait_for_trust(hook):
    folder = repository(hook.project) / ".oncebitten" / "lessons"
    assert hook(hook.prompt("Go.")) == ("", "")
    folder.mkdir(parents=True)
    (folder / "pulled.toml").write_text('pattern = "make*"\nsay = "Untrusted."\n')
    assert hook(hook.failure(agent_id="a1")) == ("", "")
    for event in (hook.failure(), hook.prompt("Go.", session_id="next")):
        ((channel, notice),) = json.loads(hook(event)[0]).items()
        assert (channel, "1 file" in notice, "pulled" in notice) == ("systemMessage", True, False)
        assert hook(event) == ("", "")


def test_a_rule_is_briefed_again_after_a_compaction_and_is_no_injection(taught, oncebitten):
    oncebitten("rule", "add", "npm install*", "--say", "Use pnpm.", "--global")
    briefing = taught.hint(taught.prompt(TASK))
    assert "Use pnpm." in briefing
    assert taught.hint(taught.event("SessionStart", source="compact")) == briefing
    names = session_records.lines_of(str(taught.store), "now")
    assert [name[:15] for name in names if name.startswith("briefing")] == ["briefing sha256"]
