"""The pieces that the generated pages are put together from."""

from collections.abc import Iterable, Sequence


def table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = (heads, ["---"] * len(heads), *rows)
    cells = ([cell.replace("|", r"\|") for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |".replace("  |", " |") for line in cells)


def code(*names: object) -> str:
    return ", ".join(f"`{name}`" for name in names)


def joined(*parts: str) -> str:
    """A page, with a blank line between its parts."""
    return "\n\n".join(part.strip() for part in parts if part.strip()) + "\n"
