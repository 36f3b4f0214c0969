import pytest

from oncebitten.core.step import Step
from oncebitten.ingest.transcripts.learn import learn
from tests.support.captures import capture, capture_step, edit
from tests.support.stories import ERROR, FAILING, FIX, NOW, failed, session
from tests.support.transcripts import GeminiCli

either_order = pytest.mark.parametrize("order", [1, -1], ids=["hook first", "transcript first"])


def hooked(story, **more):
    call = {"client": "claude-code", "session_id": story.session_id, "call_id": story.call_id}
    return lambda: capture(cwd=story.cwd, **call | more)


def both(store, order, hook, story):
    for see in (hook, lambda: story.write(store.folder / "chats/parent/story.jsonl"))[::order]:
        see()
        store.learn()


@either_order
def test_call_counts_once_and_its_capture_gets_the_fix(store, oncebitten, order):
    story = failed()
    both(store, order, hooked(story), story.bash(FIX, "done"))
    (failure,) = oncebitten.json("list", "--all")
    assert failure["path"].endswith(".md")
    assert "uv run" in failure["correction"]
    assert [pattern.occurrences for pattern in store.patterns()] == [1]


@either_order
@pytest.mark.parametrize("kind", ["main", "subagent"])
def test_calls_with_no_id_are_matched_by_command_in_order(store, order, kind):
    story = GeminiCli("child").header(kind=kind).prompt("Render")
    story.shell(FAILING, ERROR, 1).shell(FIX, "done").shell(FAILING, ERROR, 1)
    call = {"client": "gemini-cli", "session_id": "child" if kind == "main" else "parent"}
    both(store, order, lambda: [capture(at=NOW + n, **call) for n in (1, 2)], story)
    store.learn(story.prompt("More"), name="chats/parent/story")
    assert [(f.at, bool(f.fix)) for f in store.failures()] == [(NOW + 2, False), (NOW + 1, True)]


@either_order
def test_both_parts_of_a_chain_stay_and_one_gets_the_fix(store, order):
    chain, output = "foo; bar", "bash: foo: command not found\nbash: bar: command not found"
    story = session().bash(chain, output, 127)
    step = Step(command=chain, output=output, status="error", exit_code=127, call_id=story.call_id)
    both(
        store, order, lambda: capture_step(step, "claude-code", story.session_id), story.bash(chain)
    )
    assert sorted(failure.command for failure in store.failures()) == ["bar", "foo"]
    assert sum(failure.fix is not None for failure in store.failures()) == 1


def test_fix_outlasts_an_edit_and_a_deleted_capture_is_not_learned_again(store):
    story = failed()
    path = hooked(story)()
    assert store.learn(story.bash(FIX, "done")) == (1, 2, 0, 1)
    edit(path, "## Error Output", "Notes.\n\n## Error Output")
    store.learn()
    assert store.failures()[0].fix
    path.unlink()
    store.learn(story.bash("ls"))
    assert store.failures() == store.patterns() == []


def test_correction_survives_its_failure_being_captured(store, oncebitten):
    story = failed()
    store.learn(story)
    oncebitten("correct", store.failures()[0].id, "--correction", "uv sync")
    hooked(story)()
    assert [row["correction"] for row in oncebitten.json("list", "--all")] == ["uv sync"]


def test_file_read_for_one_session_is_read_again_for_the_rest(store):
    story = failed()
    file = story.write(store.folder / "story.jsonl")
    learn(store.database, [file], NOW, agent="builder", only_session=story.session_id)
    assert store.patterns()[0].agents == ("builder",)
    progress = []
    learn(store.database, [file], NOW, on_progress=progress.append)
    assert progress == [0, file.stat().st_size]
