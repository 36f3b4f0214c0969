from oncebitten.lessons.learnings import learnings_of
from tests.support.sessions import failures_of, sh

NO_YAML = sh("python app.py", "ModuleNotFoundError: No module named 'yaml'", 1)


def test_each_distinct_error_is_one_learning():
    failures = failures_of(
        NO_YAML,
        sh("pip install yaml-tools"),
        NO_YAML,
        sh("pip install pyyaml"),
        sh("python app.py", "ok"),
        sh("make docs", "make: *** No rule to make target 'docs'.  Stop.", 2),
    )
    fixed, unfixed = learnings_of(failures, "builder")
    assert fixed.symptom == "ModuleNotFoundError: No module named 'yaml'"
    assert fixed.context == "python app.py (in /src/app)"
    assert fixed.tried == ("Ran `pip install yaml-tools`",)
    assert fixed.solution == "Run `pip install pyyaml` first."
    assert fixed.tags[0] == "runtime:import"
    assert (unfixed.solution, unfixed.confidence) == (None, 0.1)


def test_an_unchanged_pass_is_tagged_flaky():
    (learning,) = learnings_of(failures_of(NO_YAML, sh("python app.py", "ok")), "builder")
    assert "flaky" in learning.tags
