from statistics import median

from oncebitten.lessons.token_counts import estimate_tokens
from tests.support.tokens import real_tokens


def test_estimate_is_above_a_real_count_of_tools_errors_and_not_far_above(request):
    text = (request.config.rootpath / "tests/diagnose/snapshots/outputs.txt").read_text()
    text = " ".join(text.split())
    pieces = [text[start : start + 1000] for start in range(0, len(text) - 1000, 1000)]
    ratios = [estimate_tokens(piece) / real_tokens(piece) for piece in pieces]
    assert 1 <= min(ratios) <= median(ratios) < 1.6
    assert any(len(piece) / 4 < real_tokens(piece) for piece in pieces)
