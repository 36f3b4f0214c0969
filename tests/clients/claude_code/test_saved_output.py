import os

import pytest

from oncebitten.clients.claude_code.saved_output import with_its_end
from tests.support.hook import NO_YAML
from tests.support.transcripts import ClaudeCode

COMMAND = "python3 report.py 2>&1 | tee report.log"
WHOLE = "".join(f"rendered page {number}\n" for number in range(9000)) + NO_YAML
START = WHOLE[:30_000]


@pytest.fixture
def saved(tmp_path):
    path = tmp_path / "s1/tool-results/b1.txt"
    path.parent.mkdir(parents=True)
    path.write_text(WHOLE)
    return path


@pytest.mark.parametrize("transcript", ["s1.jsonl", "s1/subagents/agent-a.jsonl"])
def test_whole_lines_of_both_ends_are_given_though_the_history_was_moved(
    tmp_path, saved, transcript
):
    output = with_its_end(START, "C:\\old\\tool-results\\b1.txt", str(tmp_path / transcript))
    assert output.endswith(NO_YAML)
    assert len(output) < 61_000
    assert set(output.split("\n")) - set(WHOLE.split("\n")) == {"..."}


def test_output_that_is_little_longer_is_given_whole(tmp_path, saved):
    saved.write_text(WHOLE[:40_000])
    assert with_its_end(START, str(saved), str(tmp_path / "s1.jsonl")) == WHOLE[:40_000]


@pytest.mark.parametrize("kind", ["elsewhere", "link", "pipe", "gone"])
def test_only_a_plain_file_in_the_sessions_folder_is_read(tmp_path, saved, kind):
    other = saved.rename(tmp_path / "b1.txt")
    if kind == "link":
        saved.symlink_to(other)
    elif kind == "pipe":
        os.mkfifo(saved)
    named = other if kind == "elsewhere" else saved
    assert with_its_end(START, str(named), str(tmp_path / "s1.jsonl")) == START


def test_hook_and_learn_find_the_same_failure_at_the_end(hook, oncebitten, tmp_path, saved):
    response = {"stdout": START, "persistedOutputPath": str(saved)}
    story = ClaudeCode(cwd=str(hook.project)).call("Bash", {"command": COMMAND})
    story.result("<persisted-output>\nrendered\n</persisted-output>", toolUseResult=response)
    transcript = story.write(tmp_path / "s1.jsonl")
    hook(hook.success(COMMAND, "", transcript_path=str(transcript)) | {"tool_response": response})
    assert len(hook.captures()) == 1
    oncebitten("learn", transcript)
    assert [one["occurrences"] for one in oncebitten.json("patterns", "--all")] == [2]
