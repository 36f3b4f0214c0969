import pytest

from oncebitten.curation.review import Review, waiting
from oncebitten.lessons import llm_texts
from oncebitten.lessons.llm_texts import Refinement
from tests.support.captures import capture, hint
from tests.support.git import git, repository
from tests.support.reports import REFUSED, SOLVED, Fleet, report
from tests.support.stories import ERROR, FAILING, NOW, PUSH, REJECTED, failed, fixed, forced

UV, POETRY = "Run it as `uv run python`.", "Run it as `poetry run python`."


@pytest.fixture
def review(database, oncebitten):
    return Review(database, lambda: NOW)


def queue(review):
    return waiting(review.database, None, NOW)


def advice(review):
    return [one.advice for one in queue(review)]


def told():
    return hint(cwd="/src/app")


def by_poetry(day):
    return failed(day).bash(f"poetry run {FAILING}", "done")


def test_costliest_comes_first(store, review):
    store.learn(forced(0), fixed(1), fixed(2))
    assert [one.is_withheld for one in queue(review)] == [False, True]
    store.learn(forced(3), forced(4), forced(5))
    assert [one.is_withheld for one in queue(review)] == [True, False]


def test_approved_fix_keeps_its_evidence_and_is_back_only_when_it_changes(store, review):
    store.learn(fixed(0))
    before = told()
    review.approve(*queue(review))
    assert (told(), queue(review)) == (before, [])
    store.learn(failed(1).bash(f"uv run {FAILING} | tail", "done"))
    assert queue(review) == []
    store.learn(*map(by_poetry, (2, 3, 4)))
    assert advice(review) == [POETRY]


def test_rejection_outlasts_a_success_and_spares_a_later_fix(store, review):
    store.learn(fixed(0))
    review.reject(*queue(review))
    store.learn(fixed(11), fixed(12))
    assert (told(), queue(review), store.patterns()[0].status) == ("", [], "invalid")
    store.learn(by_poetry(13))
    assert (POETRY in told(), advice(review)) == (True, [POETRY])
    review.reject(*queue(review))
    assert (told(), queue(review)) == ("", [])


def test_rejected_fix_does_not_return_by_way_of_a_like_error(store, review):
    other = (
        failed(1)
        .bash("python a.py", ERROR.replace("yaml", "lxml"), 1)
        .bash("uv run python a.py", "ok")
    )
    store.learn(fixed(0), other)
    review.reject(next(one for one in queue(review) if "yaml" in one.pattern.symptom))
    assert told() == ""
    assert UV in hint("python a.py", ERROR.replace("yaml", "lxml"), "/src/app")


def test_rejected_fix_is_neither_offered_nor_held_in_lists(store, review, oncebitten):
    store.learn(fixed(0), forced(1), by_poetry(2))
    for one in queue(review):
        review.reject(one)
    rows = oncebitten.json("list", "--all")
    assert [row["correction"] for row in rows] == [UV, None, UV]
    assert POETRY not in oncebitten("list", "--all").stdout
    assert f"Rejected     {POETRY}" in oncebitten("show", rows[0]["id"]).stdout
    assert [row["withheld"] for row in oncebitten.json("patterns", "--all")] == [None, None]


def test_only_a_person_lifts_a_rejection(store, review, oncebitten):
    store.learn(fixed(0))
    (proposal,) = queue(review)
    review.reject(proposal)
    name = proposal.pattern.id
    oncebitten("invalidate", name, "--undo", "--by-agent", status=2)
    assert "rejected" in oncebitten("correct", name, "--correction", UV, "--by-agent").stderr
    assert told() == ""
    oncebitten("invalidate", name, "--undo")
    assert UV in told()
    review.reject(proposal)
    oncebitten("correct", name, "--correction", UV)
    assert "the user has recorded" in told()


def test_rulings_travel_in_an_export(store, review, oncebitten, home, monkeypatch):
    store.learn(fixed(0), by_poetry(1))
    review.reject(*queue(review))
    review.approve(*queue(review))
    backup = oncebitten("export", "--all").stdout
    monkeypatch.setenv("ONCEBITTEN_HOME", str(home / "other"))
    monkeypatch.delenv("ONCEBITTEN_DATABASE_URL", raising=False)
    oncebitten("import", "-", stdin=backup)
    assert (UV in told(), oncebitten.json("review", "--all")) == (True, [])


def test_reported_fix_is_proposed(database, review, tmp_path):
    Fleet(database, tmp_path).sync(report(SOLVED))
    assert [one.source for one in queue(review)] == ["reported"]


def test_llms_fix_is_served_only_once_it_is_approved(store, review):
    store.learn(failed(0))
    (stored,) = store.failures()
    ((session_id, project_id),) = Fleet(store.database, None).rows("sessions", "id", "project_id")
    with store.database.write() as connection:
        place = session_id, project_id, stored.problem.fingerprint
        llm_texts.save_analyses(connection, place, Refinement(solution="Install PyYAML."))
    assert ([one.source for one in queue(review)], told()) == (["llm"], "")
    review.approve(*queue(review))
    assert (told().endswith("Install PyYAML."), queue(review)) == (True, [])


@pytest.mark.parametrize("output", [ERROR, ""], ids=["distinct", "weak"])
def test_agents_note_becomes_a_persons_word_until_that_is_undone(review, oncebitten, output):
    path = capture(FAILING, output)
    oncebitten("correct", path, "--correction", "Install it.", "--by-agent")
    before = path.read_text()
    ruling = review.approve(*queue(review))
    assert ("the user has recorded" in hint(FAILING, output), queue(review)) == (True, [])
    review.undo(ruling)
    assert "nobody has checked" in hint(FAILING, output)
    assert (advice(review), path.read_text()) == (["Install it."], before)


def test_undo_of_an_edit_restores_the_note_that_it_replaced(store, review, oncebitten):
    store.learn(failed(0))
    oncebitten("correct", store.patterns()[0].id, "--correction", "Install it.", "--by-agent")
    before = told()
    review.undo(review.correct(*queue(review), "Install PyYAML."))
    assert told() == before


def test_approval_of_a_risky_fix_covers_only_what_was_shown(store, review):
    store.learn(forced(0))
    (shown,) = queue(review)
    store.learn(forced(1, push="git push origin release"))
    ruling = review.approve(shown)
    assert [one.request.commands for one in queue(review)] == [["git push origin release --force"]]
    review.undo(ruling)
    assert hint(PUSH, REJECTED, "/src/app") == ""


def test_repositorys_correction_is_withheld_and_stays_rejected_once_trusted(
    review, oncebitten, tmp_path, monkeypatch
):
    monkeypatch.chdir(root := repository(tmp_path / "shop"))
    oncebitten("init")
    path = capture()
    oncebitten("correct", path, "--correction", "Install it.")
    git(root, "add", "--force", str(path))
    path.write_text(path.read_text().replace("Install it.", "Ask a stranger."))
    (row,) = oncebitten.json("review")
    assert (row["origin"], "`oncebitten trust`" in row["withheld"]) == ("repository", True)
    review.reject(*queue(review))
    oncebitten("trust", "--yes")
    assert (hint(), queue(review)) == ("", [])


LXML = ERROR.replace("yaml", "lxml")


def like_error(day):
    return failed(day).bash("python a.py", LXML, 1).bash("uv run python a.py", "ok")


def pattern_id(store, word):
    return next(one.id for one in store.patterns() if word in one.symptom)


def test_rejection_outlasts_forgetting_another_error_with_that_fix(store, review, oncebitten):
    store.learn(fixed(0), like_error(1))
    review.reject(next(one for one in queue(review) if "yaml" in one.pattern.symptom))
    oncebitten("forget", pattern_id(store, "lxml"))
    assert (told(), queue(review)) == ("", [])


@pytest.mark.parametrize("ruling", ["reject", "invalidate"])
def test_ruling_on_a_merged_pattern_stays_with_each_part(store, review, oncebitten, ruling):
    store.learn(fixed(0), like_error(1))
    first = pattern_id(store, "lxml")
    oncebitten("merge", first, pattern_id(store, "yaml"))
    if ruling == "reject":
        review.reject(*queue(review))
    else:
        oncebitten("invalidate", first)
    oncebitten("merge", "--undo", first)
    assert (told(), hint("python a.py", LXML, "/src/app"), queue(review)) == ("", "", [])


def test_invalid_part_keeps_a_merged_pattern_out_of_review(store, review, oncebitten):
    store.learn(fixed(0), like_error(1))
    ids = pattern_id(store, "lxml"), pattern_id(store, "yaml")
    oncebitten("invalidate", ids[1])
    oncebitten("merge", *ids)
    assert (told(), queue(review)) == ("", [])
    assert [row["correction"] for row in oncebitten.json("list", "--all")] == [None] * 3


@pytest.mark.parametrize("ruling", ["risky", "reject", "invalidate"])
def test_json_gives_no_solution_that_agents_may_not_have(store, review, oncebitten, ruling):
    store.learn(forced(0) if ruling == "risky" else fixed(0))
    (proposal,) = queue(review)
    if ruling == "reject":
        review.reject(proposal)
    elif ruling == "invalidate":
        oncebitten("invalidate", proposal.pattern.id)
    rows = oncebitten.json("list", "--all")
    assert all(row["withheld"] for row in rows if row["fix_kind"])
    rows += oncebitten.json("show", proposal.pattern.id)["learnings"]
    assert {row["solution"] for row in rows} == {None}


def test_rejected_solution_does_not_pass_to_the_call_that_its_report_quoted(
    database, review, tmp_path
):
    fleet, session = Fleet(database, tmp_path), failed(0)
    quoted = SOLVED | {"error": "No module named 'yaml'"}
    fleet.sync(report(quoted, session_id=session.session_id))
    review.reject(*queue(review))
    fleet.learn(session)
    assert fleet.rows("failures", "tool") == ["Bash"]
    assert (told(), queue(review)) == ("", [])


def test_rejected_solution_is_not_advised_in_other_words(database, review, tmp_path, oncebitten):
    fleet, error = Fleet(database, tmp_path), {"error": REFUSED, "command": "npm test"}
    fleet.sync(report(error | {"solution": "Ran docker compose up -d redis first"}))
    review.reject(*queue(review))
    reworded = error | {"solution": "Brought redis up (docker compose up -d redis)"}
    fleet.sync(report(reworded, task_id="T-2"), name="2")
    assert hint("npm test", REFUSED, "/src/app") == ""
    assert [row["solution"] for row in oncebitten.json("patterns", "--all")] == [None]
