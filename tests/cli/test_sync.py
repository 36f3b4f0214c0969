from tests.support.reports import REFUSED, SOLVED, Fleet, report
from tests.support.stories import ERROR, FAILING, FIX

AS_OF = ("--as-of", "2026-03-01T12:00:00Z")


def test_sync_counts_reports_and_names_the_file_of_each_warning(oncebitten, tmp_path):
    fleet = Fleet(None, tmp_path)
    fleet.write(report(REFUSED))
    path = fleet.write(report(task_id="T-2", cost="a lot"), name="2")
    message = "cost is not an amount in US dollars, such as 1.42. It was left out"
    assert oncebitten.json("sync", tmp_path) == {
        "ingested": 2,
        "unchanged": 0,
        "warnings": [{"path": str(path), "message": message}],
    }
    assert oncebitten("sync", tmp_path).output == "Nothing new: 2 reports unchanged.\n"


def test_reported_solution_is_the_next_hint(oncebitten, tmp_path):
    Fleet(None, tmp_path).write(report(SOLVED, project=None))
    oncebitten("sync", tmp_path, "--project", "shop", *AS_OF)
    failing = ("capture", FAILING, "--error", ERROR, "--exit-code", 1)
    assert FIX in oncebitten(*failing, "--project", "shop", *AS_OF).output


def test_project_in_another_case_is_the_same_project(oncebitten, tmp_path):
    for name in ("shop", "Shop"):
        Fleet(None, tmp_path).write(report(REFUSED, project=name, task_id=name), name=name)
    oncebitten("sync", tmp_path)
    assert [one["occurrences"] for one in oncebitten.json("patterns", "--all")] == [2]


def test_missing_path_is_an_error_and_an_empty_folder_makes_no_store(oncebitten, tmp_path, home):
    assert "does not exist" in oncebitten("sync", tmp_path / "gone", status=2).stderr
    assert "No report was found" in oncebitten("sync", tmp_path).output
    assert list(home.iterdir()) == []


def test_a_report_may_name_a_folder_that_the_store_lacks(oncebitten, home):
    (home / "shop").mkdir()
    report = f"---\nproject: {home}/shop\nerrors_encountered: [\"No module named 'yaml'\"]\n---\n"
    (home / "COMP-1.md").write_text(report)
    oncebitten("sync", home)
    assert [one["project"] for one in oncebitten.json("patterns", "--all")] == ["shop"]
