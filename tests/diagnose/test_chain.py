import pytest

from oncebitten.diagnose.steps import diagnose
from tests.support.sessions import sh

TRACE = (
    "Traceback (most recent call last):\n  File \"/a/{}\", line 2, in <module>\nKeyError: 'id'\n"
)


@pytest.mark.parametrize(
    ("command", "output", "exit_code", "position"),
    [
        ("cd api && make", "bash: line 1: cd: api: No such file or directory", 1, 1),
        ("cd api && make", "(eval):cd:1: no such file or directory: api", 1, 1),
        ("cd api && acme deploy", "something went badly", 1, 2),
        ("pwd && fooc x && barc y", "zsh:1: command not found: barc", 127, 3),
        ("make a && make docs && ls", "make: *** No rule to make target 'docs'.  Stop.", 2, 2),
        ("python a.py && python load.py", TRACE.format("load.py"), 1, 2),
        ("python load.py && python b.py", TRACE.format("load.py"), 1, 1),
        ("acme up && echo started && zorp go && echo ended", "started\nit broke", 1, 3),
        ("acme up && echo started && zorp go", "it broke", 1, 1),
        ("acme up; zorp go", "it broke", 1, 2),
        ("acme up || zorp go", "it broke", 1, 2),
        ("set -e; cargo build; zorp go", "error[E0425]: cannot find value `x`", 101, 2),
        ("cargo build 2>&1 | tail; ls", "error[E0425]: cannot find value `x` in this scope", 0, 1),
        (
            "git add out/app.css && git commit -m 'ignored paths: out'",
            "The following paths are ignored by one of your .gitignore files:\nout",
            1,
            1,
        ),
        ("acme --version && acme up", "acme 1.2\nacme: error: no seats", 1, 2),
        ("acme up && zorp go && acme down", "Zorp could not find its settings", 1, 2),
        ("acme list && zorp go", "it broke", 1, None),
        ("yq . a.yaml && yq . b.yaml && zorp go", "Error: bad file 'b.yaml'", 1, 2),
        ("acme test && zorp test", "", 3, None),
        ("acme up && zorp go", "it broke", 1, None),
        ("acme up && zorp go", "", 3, None),
    ],
)
def test_finds_the_failing_part_or_says_that_it_cannot(command, output, exit_code, position):
    assert diagnose(sh(command, output, exit_code)()).position == position


def test_the_whole_chain_is_kept_where_the_part_is_unknown():
    assert diagnose(sh("acme up && zorp go", "no", 1)()).failed_command == "acme up && zorp go"


def test_the_stage_that_speaks_is_the_program():
    found = diagnose(sh("sed -n 1p f | cat -A | head", "cat: illegal option -- A")())
    assert found.program == "cat"
