import pytest

from tests.support.transcripts import read_records

INIT = {"type": "init", "session_id": "s1"}
CALL = {"type": "tool_use", "tool_id": "c1", "tool_name": "run_shell_command", "parameters": {}}


@pytest.mark.parametrize(
    ("fields", "outcome"),
    [
        ({"output": "no rule"}, ("unknown", None, "no rule")),
        ({"output": ""}, ("ok", 0, "")),
        ({"output": "Command exited with code: 3"}, ("error", 3, "")),
        ({"status": "error", "error": {"message": "Bad path"}}, ("error", None, "Bad path")),
    ],
)
def test_success_is_not_taken_for_an_exit_code(tmp_path, fields, outcome):
    result = {"type": "tool_result", "tool_id": "c1", "status": "success", **fields}
    step = read_records(tmp_path, INIT, CALL, result).step
    assert (step.status, step.exit_code, step.output) == outcome


def test_pieces_of_a_reply_are_one_turn_and_the_result_has_the_totals(tmp_path):
    piece = {"type": "message", "role": "assistant", "content": "a"}
    result = {
        "type": "result",
        "error": {"type": "FatalTurnLimitedError"},
        "stats": {"input_tokens": 210, "cached": 200},
    }
    prompt = {"type": "message", "role": "user", "content": "Fix it"}
    session = read_records(tmp_path, INIT, prompt, piece, piece, CALL, result).session
    assert (session.task, session.turns, session.input_tokens) == ("Fix it", 1, 10)
    assert session.hit_turn_limit
