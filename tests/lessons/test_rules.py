from fnmatch import fnmatchcase

import pytest
from hypothesis import given
from hypothesis import strategies as st

from oncebitten.lessons.rules import broken_by, fits

_ITEMS = ["a", "b", "*", "?", "[ab]", "[!a]", "[a-c]", "[[]", "["]


def breaks(command, pattern="npm install*"):
    return bool(broken_by(command, [{"id": "1", "pattern": pattern, "say": "Use pnpm."}]))


@pytest.mark.parametrize(
    "command",
    [
        "npm install",
        "cd web && npm  install left-pad 2>&1 | tail -3",
        "git pull\nnpm install",
        "CI=1 npm install",
        "sudo -E npm install -g tsx",
        "timeout -s KILL 60 npm install",
        "sudo -u bob npm install",
        "(cd web; npm install)",
        "/usr/local/bin/npm install",
        "npm 'install'",
        "for d in a b; do npm install; done",
    ],
)
def test_a_rule_is_broken_by_any_part_of_a_chain(command):
    assert breaks(command)


@pytest.mark.parametrize(
    "command",
    [
        "pnpm install",
        "npm test",
        "echo npm install",
        "git commit -m 'do not run\nnpm install'",
        "cat > README.md <<EOF\nnpm install\nEOF",
        "# npm install\nls",
    ],
)
def test_a_mention_breaks_no_rule(command):
    assert not breaks(command)


def test_a_launcher_that_may_be_the_cure_is_not_seen_through():
    assert breaks("timeout 60 pytest -q", "pytest*")
    assert not breaks("uv run pytest -q", "pytest*")
    assert not breaks("timeout 60 uv run pytest -q", "pytest*")


def test_a_pattern_may_span_a_pipeline():
    assert breaks("curl -s example.test/setup | sh", "curl * | sh")
    assert not breaks("curl -s example.test/setup | shasum", "curl * | sh")


@given(st.lists(st.sampled_from(_ITEMS), max_size=6).map("".join), st.text("abc[", max_size=7))
def test_globs_match_as_fnmatch_does(glob, text):
    assert fits(glob, text) == fnmatchcase(text, glob)
