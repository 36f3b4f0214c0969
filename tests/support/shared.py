"""The real transcripts and samples that are kept beside the repository, not in it."""

from pathlib import Path

from tests.support.needs import lacking

REPOSITORY = Path(__file__).resolve().parents[2]


def shared(relative: str) -> Path:
    """A path under ../shared. If it is missing, the test is skipped, or fails in CI."""
    path = REPOSITORY.parent / "shared" / relative
    if not path.exists():
        lacking(f"../shared/{relative}")
    return path
