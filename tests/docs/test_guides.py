"""The guides' commands run, and print what the guides show."""

import pytest

from tests.support.guides import follow, matches
from tests.support.shared import REPOSITORY

pytestmark = pytest.mark.slow

#: The fleet's guide needs servers, and has a test of its own.
GUIDES = [page for page in REPOSITORY.glob("docs/guides/*.md") if page.name != "run-a-fleet.md"]
GUIDES += [REPOSITORY / "README.md", REPOSITORY / "docs/data-and-secrets.md"]


@pytest.mark.parametrize("page", sorted(GUIDES), ids=lambda page: page.name)
def test_a_guide_shows_what_its_commands_print(page, home):
    follow(page, home)


@pytest.mark.parametrize(
    ("block", "fault"),
    [("$ echo real\nmade up\n", "but printed:\nreal"), ("$ false\n", "exited with 1")],
)
def test_a_wrong_guide_is_noticed(block, fault, home, tmp_path, monkeypatch):
    monkeypatch.delenv("UPDATE_GUIDES", raising=False)
    (tmp_path / "page.md").write_text(f"```console\n{block}```\n")
    with pytest.raises(AssertionError, match=fault):
        follow(tmp_path / "page.md", home)


def test_output_is_renewed_and_the_rest_is_kept(home, tmp_path, monkeypatch):
    monkeypatch.setenv("UPDATE_GUIDES", "1")
    page, text = (
        tmp_path / "page.md",
        "A\n```console\n$ cat > a <<'END'\n$ x\nEND\n$ cat a \\\n  a | wc -l\n{}\n$ pwd\n{}\n```\n",
    )
    page.write_text(text.format("7", "…"))
    follow(page, home)
    assert page.read_text() == text.format("2", "…")


def test_only_what_passes_with_time_may_differ():
    assert matches("16ebbc3a last 2026-03-01\n…\nend", "0c0ffee0  last 2027-01-02\na\nb\nend\n")
    assert not matches("16ebbc3a", "0c0ffee0", typed="oncebitten show 16ebbc3a")
    assert not matches("11 times", "12 times")
    assert not matches("", "a warning")
