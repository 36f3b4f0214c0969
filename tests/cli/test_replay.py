def test_closes_with_the_repeats_that_would_have_been_answered(oncebitten, history):
    shown = oncebitten("replay", history).stdout
    assert "uv run" in shown
    assert shown.endswith("2 of 2 repeats would have been answered at once.\n")


def test_ignores_what_the_store_knows(learned, history):
    assert learned.jsonl("replay", history, "--project", "app")[0]["hint"] is None
