import re

import pytest

from fitting.examples import STORIES
from tests.support.sessions import History, sh


def step(call):
    return sh(call["command"], call["output"], call["exit_code"])


@pytest.mark.parametrize("story", STORIES, ids=lambda story: story["name"])
def test_a_plain_case_gets_its_hint_or_none(story):
    hint = History().session(*map(step, story["earlier"][0])).hint(step(story["now"]))
    if story["expect"] == "silent":
        assert hint is None
    else:
        assert re.search(story["accept"][0], hint)
