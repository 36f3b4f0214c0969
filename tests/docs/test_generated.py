import re

import pytest

from docs.generate import NAMES, path_of, text_of
from docs.generate._shapes import Shape
from docs.generate.settings import VARIABLES
from oncebitten.fleet.executor.run import of_task
from oncebitten.fleet.task import Task
from oncebitten.ingest.once_per_session import RUN_VARIABLE
from tests.support.shared import REPOSITORY


@pytest.mark.parametrize("name", NAMES)
def test_a_generated_page_is_up_to_date(name):
    assert path_of(name).read_text("utf-8") == text_of(name), "Run `make docs`."


def test_settings_name_each_variable_that_a_user_sets():
    ours = {"ONCEBITTEN_PASSED", "ONCEBITTEN_COMPLETE"}
    given_to_an_agent = {*of_task("agent", Task(task="Build"), 1), RUN_VARIABLE}
    given_to_an_agent |= {f"ONCEBITTEN_{name}_FILE" for name in ("PROMPT", "TASK", "REPORT")}
    source = "".join(file.read_text("utf-8") for file in (REPOSITORY / "src").rglob("*.py"))
    named = set(re.findall(r"ONCEBITTEN_[A-Z_]+|NO_COLOR", source))
    assert named - ours - given_to_an_agent <= set(VARIABLES) <= named


def test_a_shape_tells_fields_from_keys_that_are_data():
    shape = Shape()
    shape.add_example({"by_agent": {"codex": 1}, "seen": None})
    shape.add_example({"by_agent": {"claude-code": 2}, "seen": "2026-03-06T09:00:00Z"})
    shape.add_schema({"properties": {"seen": {"type": "number"}, "cost": {"type": "number"}}})
    assert shape.at("by_agent").parts == {"*": Shape(["number"])}
    assert [shape.at(name).kinds for name in ("seen", "cost")] == [["string"], ["number"]]
