from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from oncebitten.core.text import clean
from oncebitten.diagnose.steps import diagnose
from tests.support.sessions import sh

OUTPUTS = (Path(__file__).parent / "snapshots/outputs.txt").read_text(encoding="utf-8")
SYNTAX = [*" \n\t'\"`$\\(){}<>|;:#=\0\r\x1b\ud83c", " && ", " || ", " | tail", "<<E", "2>&1"]
WORDS = ["echo ", "sudo ", "set -e", "git ", "ls ", "acme ", "a.py", "--token ", "A=", "-v"]
NOISE = st.sampled_from(SYNTAX + WORDS) | st.text(max_size=3)
# Pieces of real outputs, cut anywhere, get past the rules' cues as random text never would.
SCRAPS = st.builds(
    lambda start, size: OUTPUTS[start : start + size],
    st.integers(0, len(OUTPUTS)),
    st.integers(1, 200),
)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(
    st.lists(NOISE, max_size=12).map("".join),
    st.lists(SCRAPS | NOISE, max_size=8).map("".join),
    st.sampled_from([0, 1, 127]),
)
def test_any_text_gives_a_printable_headline_or_no_failure(command, output, exit_code):
    if problem := diagnose(sh(command, output, exit_code)()).problem:
        assert problem.headline
        assert clean(problem.headline) == problem.headline
