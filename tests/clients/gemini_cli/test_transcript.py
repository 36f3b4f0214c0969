import pytest

from oncebitten.clients.gemini_cli.compression import THANKS
from tests.support.transcripts import GeminiCli, Reading, read_document


@pytest.fixture
def session():
    return GeminiCli().header()


def test_rewritten_messages_count_once(tmp_path, session):
    reading = session.prompt("Fix it").shell("make", "no rule", 2).shell("ls").read(tmp_path)
    outcomes = [(step.status, step.exit_code, step.output, step.turn) for step in reading.steps]
    assert outcomes == [("error", 2, "no rule", 1), ("ok", 0, "", 2)]
    assert (reading.session.input_tokens, reading.session.cache_read_tokens) == (20, 400)


def test_what_a_compression_writes_is_neither_prompt_nor_turn(tmp_path, session):
    session.prompt("Fix it").shell("make").prompt("And test it").shell("make test")
    for said, reply in (("The user wants a fix.", THANKS), ("And test it", "It passes.")):
        session.prompt(said).add({"id": said, "type": "gemini", "content": [{"text": reply}]})
    reading = session.prompt("Now lint").shell("make lint").read(tmp_path)
    assert [(step.prompt, step.turn) for step in reading.steps] == [(1, 1), (2, 2), (3, 3)]


def test_older_document_reads_as_the_lines_do(tmp_path, session):
    lines = session.prompt("Fix it").shell("make", "no rule", 2).read(tmp_path)
    document = read_document(tmp_path, session.document())
    assert (vars(document.step), document.session) == (vars(lines.step), lines.session)


def test_opening_context_gives_the_directory_and_is_no_prompt(tmp_path, session):
    session.prompt("<session_context>\n- **Workspace Directories:**\n  - /w\n</session_context>")
    reading = session.prompt("Fix it").shell("ls", dir_path="lib").read(tmp_path)
    assert (reading.session.task, reading.step.prompt, reading.step.cwd) == ("Fix it", 1, "/w/lib")


@pytest.mark.parametrize(("marker", "cwd"), [("/src/app", "/src/app"), ("/other", "")])
def test_project_marker_is_used_if_it_has_the_sessions_hash(tmp_path, session, marker, cwd):
    (tmp_path / ".project_root").write_text(marker)
    assert session.read(tmp_path / "chats").session.cwd == cwd


@pytest.mark.parametrize(("path", "cwd"), [("/src/app/a/b.py", "/src/app"), ("/src/apple", "")])
def test_mentioned_path_reveals_the_hashed_directory(tmp_path, session, path, cwd):
    assert session.tool("read_file", {"file_path": path}, "").read(tmp_path).step.cwd == cwd


def test_subagent_belongs_to_the_session_it_is_filed_under(tmp_path):
    path = GeminiCli("a1").header(kind="subagent").write(tmp_path / "chats" / "s1" / "a1.jsonl")
    assert Reading(path).session.parent_id == "s1"


@pytest.mark.parametrize("status", ["error", "cancelled"])
def test_status_of_a_call_that_did_not_succeed_is_kept(tmp_path, session, status):
    step = session.tool("replace", {"file_path": "a.py"}, "No", status).read(tmp_path).step
    assert (step.kind, step.paths, step.status, step.output) == ("edit", ("a.py",), status, "No")
