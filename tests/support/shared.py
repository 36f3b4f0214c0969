"""The real transcripts and samples that are kept beside the repository, not in it."""

import os
from pathlib import Path

import pytest

_SHARED = Path(__file__).resolve().parents[2].parent / "shared"


def shared(relative: str) -> Path:
    """A path under ../shared. If it is missing, the test is skipped, or fails in CI."""
    path = _SHARED / relative
    if not path.exists():
        reason = f"needs ../shared/{relative}"
        if os.environ.get("CI"):
            pytest.fail(reason)
        pytest.skip(reason)
    return path
