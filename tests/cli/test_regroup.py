import pytest

from oncebitten.core.step import Step
from oncebitten.diagnose import describe, fingerprint
from tests.support.captures import capture, capture_step, edit, hint
from tests.support.projects import Checkout
from tests.support.stories import (
    ERROR,
    FAILING,
    PUSH,
    REJECTED,
    failed,
    fixed,
    forced,
    session,
    write_history,
)

pytestmark = pytest.mark.usefixtures("database")

OTHER = "error: the renderer has no template called page"
LXML = ERROR.replace("yaml", "lxml")


def by_symptom(oncebitten):
    return {row["symptom"]: row for row in oncebitten.json("patterns", "--all")}


def change_rule(monkeypatch, template, *, version=0):
    """Have fingerprints made from `template` of what they were made from."""
    monkeypatch.setattr(
        describe,
        "fingerprint",
        lambda kind, text, suffix: fingerprint.fingerprint(kind, template(text), suffix),
    )
    monkeypatch.setattr(fingerprint, "VERSION", fingerprint.VERSION + version)


def without_module(text):
    return text.partition("'")[0]


def use_new_store(monkeypatch, home):
    monkeypatch.setenv("ONCEBITTEN_HOME", str(home / "other"))
    monkeypatch.delenv("ONCEBITTEN_DATABASE_URL", raising=False)


@pytest.fixture
def merged(oncebitten, tmp_path):
    oncebitten("learn", write_history(tmp_path, fixed(0), failed(1).bash(FAILING, OTHER, 1)))
    rows = by_symptom(oncebitten)
    return oncebitten.json("merge", rows[ERROR]["id"], rows[OTHER]["id"])


def test_merged_pattern_counts_a_session_once_and_hints_at_either_error(oncebitten, merged):
    assert (merged["occurrences"], len(merged["failure_ids"])) == (2, 3)
    assert "uv run" in hint(output=OTHER, cwd="/src/app")
    capture(output=OTHER, cwd="/src/app")
    (row,) = oncebitten.json("patterns", "--all")
    assert (row["id"], row["occurrences"]) == (merged["id"], 3)


def test_undo_restores_both_patterns(oncebitten, merged):
    assert [row["occurrences"] for row in oncebitten.json("merge", "--undo", merged["id"])] == [
        2,
        1,
    ]
    assert hint(output=OTHER, cwd="/src/app") == ""


def test_correction_of_one_pattern_is_pooled_and_taken_back_from_both(oncebitten):
    first, second = capture(), capture(output=OTHER)
    oncebitten("correct", by_symptom(oncebitten)[ERROR]["id"], "--correction", "uv sync")
    joined = oncebitten.json("merge", second, first)
    assert "uv sync" in hint(output=OTHER)
    assert oncebitten.json("show", second)["correction"] == "uv sync"
    oncebitten("correct", joined["id"], "--correction", "")
    assert hint() == hint(output=OTHER) == ""


def test_merge_lasts_through_new_rules_and_an_export(oncebitten, merged, home, monkeypatch):
    oncebitten("correct", merged["id"], "--correction", "uv sync")
    capture(output=OTHER, cwd="/src/app")
    backup = oncebitten("export", "--all").stdout
    change_rule(monkeypatch, str.upper, version=1)
    assert oncebitten.json("reindex")["regrouped"] == 4
    assert [row["occurrences"] for row in oncebitten.json("patterns", "--all")] == [3]
    use_new_store(monkeypatch, home)
    oncebitten("import", "-", stdin=backup)
    assert [row["occurrences"] for row in oncebitten.json("patterns", "--all")] == [3]
    assert "uv sync" in hint(output=OTHER, cwd="/src/app")


def test_merge_that_makes_no_sense_is_refused(oncebitten):
    one, weak, elsewhere = capture(), capture("make", ""), capture(cwd="/src/web")
    for words, reason in (
        ([one], "two ids"),
        ([one, one], "already"),
        ([one, weak], "too little"),
        ([one, elsewhere], "web"),
        (["--undo", one], "not a merged"),
    ):
        assert reason in oncebitten("merge", *words, status=2).stderr


def test_unchanged_rules_change_nothing(oncebitten, tmp_path):
    chain, output = f"cat a.txt; {FAILING}", f"cat: a.txt: No such file or directory\n{ERROR}"
    story = (
        session().bash(chain, output, 1).bash("gh api repos/a/b/c", "gh: Not Found (HTTP 404)", 1)
    )
    story.tool("Read", {"file_path": "/src/app/a.py", "limit": 5}, error="File does not exist.")
    oncebitten("learn", write_history(tmp_path, story))
    capture_step(Step(command=chain, output=output, status="error", exit_code=1, cwd="/src/app"))
    done = oncebitten.json("reindex")
    assert (done["failures"], done["changed"]) == (5, 0)


def test_dry_run_counts_and_changes_nothing(oncebitten, monkeypatch):
    path = capture()
    before = oncebitten.json("list"), path.read_text()
    change_rule(monkeypatch, str.upper)
    assert oncebitten.json("reindex", "--dry-run")["regrouped"] == 1
    assert (oncebitten.json("list"), path.read_text()) == before


def test_each_part_of_a_split_pattern_keeps_its_correction(oncebitten, monkeypatch):
    with monkeypatch.context() as earlier:
        change_rule(earlier, without_module)
        path = capture()
        capture(output=LXML)
        oncebitten("correct", oncebitten.json("patterns")[0]["id"], "--correction", "uv sync")
    oncebitten("reindex")
    edit(path, "## Error", "A note.\n\n## Error")
    assert len(oncebitten.json("patterns")) == 2
    assert ("uv sync" in hint(), "uv sync" in hint(output=LXML)) == (True, True)


def test_patterns_that_join_keep_both_corrections(oncebitten, monkeypatch):
    capture()
    capture(output=LXML)
    for day, (symptom, text) in enumerate(((ERROR, "add yaml"), (LXML, "add lxml")), 1):
        words = "--correction", text, "--as-of", f"2026-04-0{day}"
        oncebitten("correct", by_symptom(oncebitten)[symptom]["id"], *words)
    change_rule(monkeypatch, without_module)
    oncebitten("reindex")
    assert [row["solution"] for row in oncebitten.json("patterns")] == ["add lxml"]
    assert {row["correction"] for row in oncebitten.json("list")} == {"add lxml"}
    exported = oncebitten("export").stdout
    assert "add yaml" in exported


def test_learn_regroups_an_older_version_unasked(oncebitten, tmp_path, monkeypatch):
    history = write_history(tmp_path, forced(0), failed(1))
    oncebitten("learn", history)
    for row in oncebitten.json("list", "--all"):
        words = ("approve", "--yes") if row["withheld"] else ("correct", "--correction", "uv sync")
        oncebitten(*words, row["id"])
    waiting = capture(cwd="/src/app")
    old = by_symptom(oncebitten)[ERROR]["fingerprint"]
    capture(cwd="/src/app")
    change_rule(monkeypatch, str.upper, version=1)
    oncebitten("learn", history)
    assert "uv sync" in hint(cwd="/src/app")
    assert "--force" in hint(PUSH, REJECTED, "/src/app")
    assert old not in waiting.read_text()
    assert sorted(row["occurrences"] for row in oncebitten.json("patterns", "--all")) == [1, 3]


@pytest.mark.parametrize("is_trusted", [True, False])
def test_rewritten_file_neither_loses_nor_gains_trust(
    oncebitten, tmp_path, home, monkeypatch, is_trusted
):
    checkout = Checkout(tmp_path / "shop", home)
    (checkout.root / ".oncebitten/learnings").mkdir(parents=True)
    monkeypatch.chdir(checkout.root)
    edit(capture(), 'correction: ""', "correction: uv sync")
    checkout.commit()
    if is_trusted:
        checkout.trust()
    oncebitten("list")
    change_rule(monkeypatch, str.upper)
    assert oncebitten.json("reindex")["regrouped"] == 1
    assert ("uv sync" in hint()) == is_trusted
