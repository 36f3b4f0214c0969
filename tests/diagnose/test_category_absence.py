import pytest

from oncebitten.diagnose.problems import find_problem


@pytest.mark.parametrize(
    ("message", "tag"),
    [
        ("library 'vips' was not found", "missing-module"),
        ("can't find package yaml", "missing-module"),
        ("in module shop: the program 'dot' is missing", "missing-command"),
        ("no such variable: total", "type"),
        ("undefined macro SEATS", "type"),
        ("'Money' is not defined", "type"),
        ("target docs does not exist", "usage"),
        ("unable to locate the settings file", "missing-file"),
        ("can't locate revision 'next'", "not-found"),
        ("the order is undefined", "unknown"),
    ],
)
def test_the_sort_of_thing_that_is_absent_decides_the_meaning(message, tag):
    assert find_problem(f"error: {message}", exit_code=1).tags[:1] == (tag,)
