"""The pages that people read, and the examples in them."""

import re
import textwrap
from pathlib import Path

from tests.support.shared import REPOSITORY

PAGES = sorted(
    page for glob in ("*.md", "docs/**/*.md", "skills/*/*.md") for page in REPOSITORY.glob(glob)
)
_BLOCK = re.compile(r"(?ms)^( *)(`{3,})(\w*)\n(.*?)^\1\2$")


def blocks(page: Path | str, *kinds: str) -> list[str]:
    """Its fenced blocks of those kinds."""
    found = _BLOCK.findall((REPOSITORY / page).read_text("utf-8"))
    return [textwrap.dedent(body) for _, _, kind, body in found if kind in kinds]


def prose(page: Path) -> str:
    return _BLOCK.sub("", page.read_text("utf-8"))
