import pytest

from oncebitten.lessons.terms import suggest

TERMS = (
    ("bun", ("npm",)),
    ("bun install", ("npm install",)),
    ("yarn install", ("npm install",)),
    ("uv run python", ("python", "No module named")),
    ("git push", ("git push -f",)),
)


@pytest.mark.parametrize(
    ("command", "headline", "term"),
    [
        ("NPM  install left-pad", "", "bun install"),
        ("/usr/bin/npm test", "No module named x", "bun"),
        ("./job", "No module named x", "uv run python"),
        ("git push -f origin", "", "git push"),
        ("pnpm install", "", None),
        ("cat npm.md npm/a npm-debug", "", None),
        ("uv run python a.py", "No module named x", None),
    ],
)
def test_longest_whole_synonym_gives_a_term_that_was_not_used(command, headline, term):
    found = suggest(TERMS, command, headline)
    assert (found and found[0]) == term
