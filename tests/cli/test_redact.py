import pytest

from tests.support.captures import capture, edit, files_holding, hint
from tests.support.fakes import Fakes
from tests.support.projects import CONFIG, Checkout
from tests.support.stories import ERROR, FAILING, fixed, write_history
from tests.support.transcripts import ClaudeCode

SECRET = "ACME-73914628"
PATTERN = "[learnings.redaction]\ncustom_patterns = ['ACME-\\d{8}']\n"


@pytest.fixture
def shop(oncebitten, home, monkeypatch):
    checkout = Checkout(home / "shop", home)
    checkout.commit()
    checkout.init()
    monkeypatch.chdir(checkout.root)
    return checkout


def test_stdin_is_filtered_to_stdout(oncebitten, shop):
    shop.write(CONFIG, PATTERN)
    given = f"one {SECRET}\ntwo\0 {Fakes().github_token()}\n"
    out = oncebitten("redact", stdin=given).stdout
    assert out.startswith("one [REDACTED:custom]\ntwo\0 [REDACTED:")
    assert out.endswith("]\n")
    assert "--stored" in oncebitten("redact", "--dry-run", status=2).stderr


def test_new_pattern_leaves_no_trace_in_the_store(oncebitten, database, shop, home, tmp_path):
    error = f"error: account {SECRET} is not known"
    story = ClaudeCode(cwd=str(shop.root)).prompt(f"{'word ' * 97}cut {SECRET} and more words")
    story.bash("ship", error, 1).bash(f"ship {SECRET}", error, 1)
    story.bash(FAILING, ERROR, 1).bash(f"{FAILING} --cache-key {SECRET}", "done")
    oncebitten("learn", write_history(tmp_path, story))
    path = capture(f"ship {SECRET}", error)
    edit(path, "tool:", f"# see {SECRET}\nticket: {SECRET} is mine\ntool:")
    edit(path, 'correction: ""', f'correction: "Ask about {SECRET}" # or {SECRET}')
    path.write_text(f"{path.read_text()}\n## Notes\n\nMine is {SECRET}.\n")
    oncebitten("correct", oncebitten.json("patterns")[0]["id"], "--correction", f"Not {SECRET}")
    assert SECRET in hint()
    shop.write(CONFIG, PATTERN)
    assert oncebitten.json("redact", "--stored", "--dry-run")["files"] == [str(path)]
    assert SECRET in hint()
    assert oncebitten.json("redact", "--stored")["remedies_dropped"] == 1
    assert files_holding(home, SECRET[:8]) == []
    assert SECRET[:8] not in oncebitten("export", "--all").stdout
    assert hint() == ""
    assert "recorded a correction" in hint("ship", error)
    assert all(kept in path.read_text() for kept in ("# see ", "is mine", "## Notes\n\nMine is "))
    assert oncebitten("list").stderr == ""
    assert "No secret" in oncebitten("redact", "--stored").stdout


def test_secret_known_by_its_context_goes_where_it_stands_bare(oncebitten, database, shop, home):
    shop.write(CONFIG, "")
    path = capture("ship --badge zq81vw4k", "error: no")
    oncebitten("correct", oncebitten.json("patterns")[0]["id"], "--correction", "Renew zq81vw4k")
    shop.write(CONFIG, "[learnings.redaction]\ncustom_patterns = ['(?<=badge )\\w+']\n")
    oncebitten("redact", "--stored")
    assert (files_holding(home, "zq81vw4k"), "--badge" in path.read_text()) == ([], True)


def test_one_projects_pattern_leaves_another_alone(oncebitten, database, shop, tmp_path):
    oncebitten("learn", write_history(tmp_path, fixed()))
    path = capture(f"ship {SECRET}", cwd="/src/web")
    before = path.read_bytes(), oncebitten.json("list", "--all")
    shop.write(CONFIG, PATTERN)
    oncebitten("redact", "--stored")
    assert (path.read_bytes(), oncebitten.json("list", "--all")) == before


def test_broken_file_is_redacted_and_a_link_is_not_followed(oncebitten, shop, tmp_path):
    token = Fakes().github_token()
    broken = shop.write(".oncebitten/learnings/learning-a.md", f"no front matter {token}\n")
    target = shop.write(tmp_path / "keys", token)
    (broken.parent / "learning-b.md").symlink_to(target)
    assert "learning-b.md" in oncebitten("redact", "--stored", status=1).stderr
    assert (token in broken.read_text(), target.read_text()) == (False, token)


def test_fix_to_a_tools_argument_is_not_taken_for_a_password(oncebitten, tmp_path):
    story = ClaudeCode().tool(
        "mcp__desk__list",
        {"query": "open tickets", "team": "Troy"},
        error="Error: team 'Troy' was not found in this workspace",
    )
    story.tool("mcp__desk__list", {"query": "open tickets", "team": "Sparta"}, "none")
    oncebitten("learn", write_history(tmp_path, story))
    assert "Sparta" in oncebitten.json("list", "--all")[0]["correction"]
    assert oncebitten.json("redact", "--stored")["failures"] == 0


def test_a_file_name_is_refused_with_the_way_to_give_one(oncebitten):
    assert "redact < FILE" in oncebitten("redact", "build.log", status=2).stderr
