import pytest

from oncebitten.fixes.approval import remedy_of_text
from oncebitten.lessons.feedback import markers_of


@pytest.mark.parametrize(
    ("advice", "follows", "near_miss"),
    [
        ("Run it as `uv run python`.", "uv run python x.py | tail", "uv run pytest"),
        ("Use `cat -v` in place of `-A`.", "cat -vet x", "cat -vA x"),
        ("Drop the `rtk` prefix, and run `bun` directly.", "bun test", "rtk bun test"),
        ("Run it without `--short`.", "make status", "make status --short"),
        ("Run it from `web`.", "cd web && make", "ls web"),
        ("Set `GOCACHE` to a temporary folder.", "GOCACHE=/tmp/x go test", "go test"),
        ("Run `rm -rf tmp/job-*` first.", "rm -rf tmp/job-a1", "rm -rf build"),
        ("Run `biome format --write FILES` first.", "biome format --write a.ts", "biome format a"),
        (
            "Use `gh api` in place of `gh pr edit`, as in `gh api x -X PATCH`.",
            "gh api y",
            "gh pr edit",
        ),
        ("Don't use `pip install`; use `uv add`.", "uv add httpx", "pip install httpx"),
        (
            "uv run python deploy/render.py",
            "uv run python deploy/render.py",
            "python deploy/render.py",
        ),
        ("Use pnpm install instead of npm.", "pnpm install", "npm install"),
    ],
)
def test_a_command_follows_advice_by_having_its_words(advice, follows, near_miss):
    markers = markers_of(remedy_of_text(advice), "make")
    assert (markers.are_in(follows, "make"), markers.are_in(near_miss, "make")) == (True, False)


@pytest.mark.parametrize(
    "advice", ["Quote the argument with `*`, `?` or `[`.", "Ask the owner.", ""]
)
def test_advice_that_names_no_command_is_never_seen_to_be_followed(advice):
    assert not markers_of(remedy_of_text(advice), "ls").are_in("ls '*' the ?", "ls")
