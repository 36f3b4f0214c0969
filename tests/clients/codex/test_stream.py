from tests.support.transcripts import read_records

STARTED = {"type": "thread.started", "thread_id": "t1"}


def command(event, item_id, line, **fields):
    item = {"id": item_id, "type": "command_execution", "command": line, **fields}
    return {"type": f"item.{event}", "item": item}


def test_commands_are_unquoted_and_in_starting_order(tmp_path):
    usage = {"input_tokens": 210, "cached_input_tokens": 200, "output_tokens": 5}
    reading = read_records(
        tmp_path,
        STARTED,
        command("started", "item_1", "/bin/bash -lc 'serve --port 1'"),
        command("completed", "item_2", "bash -lc \"echo 'a'\"", aggregated_output="a", exit_code=3),
        command("completed", "item_3", "echo $HOME | sh -c cat", status="declined"),
        {"type": "turn.completed", "usage": usage},
    )
    assert reading.commands == ["serve --port 1", "echo 'a'", "echo $HOME | sh -c cat"]
    assert [step.status for step in reading.steps] == ["unknown", "error", "cancelled"]
    assert (reading.session.id, reading.session.input_tokens) == ("t1", 10)


def test_resumed_run_may_reuse_an_item_id(tmp_path):
    first, second = (command("completed", "item_1", line, exit_code=0) for line in "ab")
    assert read_records(tmp_path, STARTED, first, STARTED, second).commands == ["a", "b"]
